"""The webhook as an HTTPS server, spoken to directly."""

import base64
import json
from contextlib import closing

from accelplane_webhook.review import MAX_BODY_BYTES
from tests.support.pods import AF_NLB0, container, function, pod
from tests.support.proxy import TcpProxy

PODS = {"group": "", "version": "v1", "resource": "pods"}


def review(namespace, manifest, **fields):
    request = {"uid": "u-1", "resource": PODS, "namespace": namespace, "object": manifest, **fields}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def test_each_bad_request_gets_a_clear_answer_and_the_next_is_served(stack):
    stack.cluster.apply(function("f", stack.namespace))
    stack.start_webhook()
    asking = pod(container({"f": 1}))
    good = review(stack.namespace, asking)
    deep = json.dumps(good).replace('"spec": {', '"spec": {"x": ' + "[" * 200_000, 1)
    refused = [
        (b"", 400, "not an admission.k8s.io/v1 AdmissionReview"),
        (b'{"request": \xff', 400, "JSON is malformed"),
        (deep, 400, "AdmissionReview"),
        ({"kind": "AdmissionReview"}, 400, "missing required field `request`"),
        (good | {"kind": "Pod"}, 400, "$.kind"),
        (good | {"apiVersion": "admission.k8s.io/v1beta1"}, 400, "$.apiVersion"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "limit of 8 MiB"),
        ((b" " * 2**20 for _ in range(9)), 413, "limit of 8 MiB"),
    ]
    denied = [
        (review("a", asking, resource=PODS | {"resource": "services"}), "unexpected resource type"),
        (review("a", asking, kind={"kind": "Service"}), "unexpected resource type"),
        (review("a", asking | {"kind": "Service"}), "unexpected resource type"),
        (review("a", None), "cannot decode the object"),
        (review("a", {"spec": {"containers": "none"}}), "cannot decode the object"),
        (review("../../secrets?", asking), '"../../secrets?" is not a namespace name'),
        (review("a", pod(container({"\x1b[2J" + "x" * 10**6: 1}))), 'container "main": no such'),
    ]
    for body, status, text in refused:
        answer = stack.post(body)
        assert (answer[0], text in answer[1]) == (status, True), answer
        assert stack.post(good)[1]["allowed"]
    for body, text in denied:
        _, response = stack.post(body)
        assert (response["uid"], response["allowed"]) == ("u-1", False)
        assert response["status"]["message"].startswith(text)
        assert len(response["status"]["message"]) < 1000
    assert not [line for line in stack.webhook.records() if line["level"] == "error"]

    large = review(stack.namespace, asking, oldObject={"padding": "x" * 7 * 2**20})
    _, response = stack.post(large)
    assert response["patchType"] == "JSONPatch"
    assert AF_NLB0.split("/")[1] in base64.b64decode(response["patch"]).decode()
    unchanged = review(stack.namespace, pod(container({AF_NLB0: 1})))
    assert stack.post(unchanged) == (200, {"uid": "u-1", "allowed": True})


def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(stack):
    def served():
        with closing(stack.connect()) as connection:
            connection.connect()
            return connection.sock.getpeercert()["subject"][-1][0][1]

    webhook = stack.start_webhook()
    assert served() == "first"
    stack.authority.issue("second", hosts=["127.0.0.1"]).write(stack.cert_dir)
    assert served() == "second"

    third = stack.authority.issue("third", hosts=["127.0.0.1"])
    for broken in (b"garbage", third.certificate):  # the latter does not match the key yet
        (stack.cert_dir / "tls.crt").write_bytes(broken)
        assert served() == "second"
    webhook.wait_for("certificate.rejected", count=2)
    (stack.cert_dir / "tls.key").write_bytes(b"\xef\xbb\xbf" + third.key.replace(b"\n", b"\r\n"))
    assert served() == "third"


def test_it_is_ready_only_once_it_can_read_and_never_calls_an_outage_unknown(stack):
    stack.cluster.apply(function("f", stack.namespace))
    asking = review(stack.namespace, pod(container({"f": 1})))
    with TcpProxy(stack.cluster.url) as proxy:
        proxy.refusing = True
        webhook = stack.start_webhook(server=proxy.url)
        assert (webhook.get("/healthz")[0], webhook.get("/readyz")[0]) == (200, 503)
        status = stack.post(asking)[1]["status"]
        assert (status["code"], status["message"][:24]) == (503, "cannot read the mappings")
        assert stack.post(review(stack.namespace, pod(container({}))))[1]["allowed"]
        proxy.refusing = False
        webhook.wait_for("webhook.ready")
        assert webhook.get("/readyz")[0] == 200
        proxy.silence()
        assert stack.post(asking)[1]["allowed"]


def test_a_missing_certificate_is_one_clear_line(start_service, tmp_path):
    webhook = start_service("webhook", "--cert-dir", tmp_path, "--listen=127.0.0.1:0")
    assert webhook.process.wait(60) == 1
    (record,) = webhook.records()
    assert f"no usable certificate in {tmp_path}" in record["reason"]
    assert "exception" not in record
