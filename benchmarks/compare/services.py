"""Both sides' webhooks and operators, on one real control plane."""

import base64
import functools
import http.client
import json
import random
import ssl
import time
from contextlib import closing, suppress

import jsonpatch

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_runtime.pki import Authority
from benchmarks.compare import pod_cases, pod_rules, resource_cases, resource_rules
from benchmarks.compare.tally import Tally
from benchmarks.measure import launched
from tests.support import pods
from tests.support.cluster import running_cluster
from tests.support.waiting import wait_for

THEIR_PORT, OUR_PORT = 9443, 9444
DAEMON_SETS = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets"
QUIET_SECONDS = 4


def compare(args, folder, parts):
    """Yields a tally for each kind of input."""
    authority, ca_file = Authority.create("compare"), folder / "ca.crt"
    ca_file.write_bytes(authority.certificate)
    cert_dir = folder / "k8s-webhook-server/serving-certs"
    authority.issue("webhook", hosts=["127.0.0.1"]).write(cert_dir)
    with running_cluster(folder / "cluster") as cluster:
        cluster.apply(*manifests.crds(), *manifests.accounts(), *pod_cases.cluster_objects())
        access = f"--kubeconfig={cluster.kubeconfig}"
        env = {"TMPDIR": str(folder), "DEVICEPLUGIN_NAMESPACE": NAMESPACE}
        env["DEVICEPLUGIN_SECRET"] = "pull-secret"
        webhook = ["webhook", access, f"--listen=127.0.0.1:{OUR_PORT}", f"--cert-dir={cert_dir}"]
        with (
            launched([*args.operator, access], folder / "operator.log", env),
            launched([*args.ours, *webhook], folder / "webhook.log"),
            closing(Webhook(THEIR_PORT, ca_file)) as theirs,
            closing(Webhook(OUR_PORT, ca_file)) as ours,
        ):
            for side in (theirs, ours):
                wait_for(side.knows_the_mappings, "a webhook to know the mappings", interval=0.5)
            yield from reviews(args, parts, ours, theirs)
            if "daemonsets" not in parts:
                return
            chance = random.Random(args.seed)
            resources = [resource_cases.runnable(chance, n) for n in range(args.daemonsets)]
            cluster.apply(*resources)
            their_sets = daemon_sets(cluster, len(resources))
        cluster.request("DELETE", DAEMON_SETS)
        wait_for(lambda: not cluster.get(DAEMON_SETS)["items"], "the DaemonSets to go")
        controller = [*args.ours, "controller", access, "--controllers=operator"]
        with launched(controller, folder / "controller.log", env):
            our_sets = daemon_sets(cluster, len(resources))
    tally = Tally("DaemonSets", resource_rules.DAEMON_SET_RULES)
    for resource in resources:
        name = resource["metadata"]["name"]
        tally.judge(resource, our_sets[name], lambda _, name=name: their_sets[name])
    yield tally


def reviews(args, parts, ours, theirs):
    for part, title, generate, method, rules in (
        ("pods", "FPGA pods", pod_cases.fpga_pod, Webhook.fpga, pod_rules.FPGA_RULES),
        ("pods", "SGX pods", pod_cases.sgx_pod, Webhook.sgx, pod_rules.SGX_RULES),
        (
            "resources",
            "Resources",
            resource_cases.any_resource,
            Webhook.resource,
            resource_rules.RULES,
        ),
    ):
        if part in parts:
            tally, chance = Tally(title, rules), random.Random(args.seed)
            for _ in range(getattr(args, part)):
                case = generate(chance)
                tally.judge(case, method(ours, case), functools.partial(method, theirs))
            yield tally


def daemon_sets(cluster, count):
    """By owner, once they have stopped changing: the reference needs two passes for some."""

    def current():
        return {
            item["metadata"]["ownerReferences"][0]["name"]: resource_rules.essentials(item)
            for item in cluster.get(DAEMON_SETS)["items"]
        }

    def settled():
        before = current()
        time.sleep(QUIET_SECONDS)
        return len(before) == count and before == current() and before

    return wait_for(settled, f"{count} DaemonSets", timeout=300)


class Webhook:
    """Asks as the API server would. Answers are kept, since the reference's vary at random."""

    def __init__(self, port, ca_file):
        tls = ssl.create_default_context(cafile=ca_file)
        self._connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)
        self._answers = {}

    def close(self):
        self._connection.close()

    def knows_the_mappings(self):
        self.close()
        self._answers.clear()
        with suppress(OSError):
            return all(
                "object" in self.fpga(pod_cases.placed(pods.pod(pods.container({name: 1})), space))
                for space, mappings in pod_cases.MAPPINGS.items()
                for name in mappings
            )

    def fpga(self, pod):
        return self._review("/pods", pod)

    def sgx(self, pod):
        return self._review("/mutate--v1-pod", pod)

    def resource(self, resource):
        route = f"deviceplugin-intel-com-v1-{resource['kind'].lower()}"
        defaulted = self._review(f"/mutate-{route}", resource)
        if "object" not in defaulted:
            return defaulted
        return self._review(f"/validate-{route}", defaulted["object"])

    def _review(self, route, manifest):
        group, _, version = manifest["apiVersion"].rpartition("/")
        api = {"group": group, "version": version}
        request = {
            "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
            "kind": api | {"kind": manifest["kind"]},
            "resource": api | {"resource": manifest["kind"].lower() + "s"},
            "namespace": manifest["metadata"].get("namespace", ""),
            "operation": "CREATE",
            "object": manifest,
        }
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
        key = route, json.dumps(review | {"request": request})
        if key not in self._answers:
            self._connection.request("POST", *key, {"Content-Type": "application/json"})
            response = json.load(self._connection.getresponse())["response"]
            self._answers[key] = outcome(manifest, response)
        return self._answers[key]


def outcome(manifest, response):
    if not response["allowed"]:
        status = response["status"]
        # The API server raises any lower code to 400.
        return {"denied": status["message"], "code": max(status.get("code", 0), 400)}
    try:
        patch = json.loads(base64.b64decode(response.get("patch", "")) or "[]")
        patched = jsonpatch.apply_patch(manifest, patch)
    except (ValueError, jsonpatch.JsonPatchException):
        return {"broken patch": True}
    return {"object": patched, "warnings": response.get("warnings", [])}
