"""Admission through the real API server, with the controller and NATS up, down and cut off."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from tests.support.pods import (
    AF_NLB0,
    AF_NLB3,
    INTERFACE,
    NLB0,
    NLB3,
    REGION,
    container,
    function,
    pod,
    region,
)
from tests.support.proxy import TcpProxy
from tests.support.waiting import wait_for

REVOCATION_SECONDS = 5


@pytest.fixture
def running(stack, nats):
    stack.audit_from = len(stack.cluster.audit())
    stack.controller = start_controller(stack, nats)
    stack.start_webhook(bus=nats.url)
    stack.register()
    stack.webhook.wait_for("mappings.feed_fresh")
    return stack


def start_controller(stack, nats, **options):
    return stack.start("controller", "--controllers=mappings", bus=nats.url, **options)


def region_requests(stack, account="accelplane-controller"):
    return [
        (entry["verb"], entry["stage"])
        for entry in stack.cluster.audit()[stack.audit_from :]
        if entry.get("objectRef", {}).get("resource") == "fpgaregions"
        and entry["user"]["username"] == f"system:serviceaccount:{NAMESPACE}:{account}"
    ]


def test_a_pod_gets_its_function_in_its_own_namespace_only(running):
    stack = running
    stack.cluster.apply(
        function("nlb0", stack.namespace), function("nlb3", stack.namespace, "region", NLB3)
    )
    own = {
        "name": "NODE",
        "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "spec.nodeName"}},
    }
    asked = pod(container({"nlb3": 1}, env=[own]), initContainers=[container({"nlb0": 1}, "init")])
    status, created = stack.create(asked, dry_run=False)
    assert status == 201
    assert created["spec"]["initContainers"][0]["resources"] == container({AF_NLB0: 1})["resources"]
    main = created["spec"]["containers"][0]
    assert main["resources"] == container({REGION: 1})["resources"]
    assert main["env"] == [
        {"name": "FPGA_REGION_1", "value": INTERFACE},
        {"name": "FPGA_AFU_1", "value": NLB3},
        own,
    ]
    record = stack.webhook.wait_for("admission.allowed", pod="pod", changed=True)
    assert record["translated"] == {"fpga.intel.com/nlb0": AF_NLB0, "fpga.intel.com/nlb3": REGION}

    status, refused = stack.create(pod(container({"nbl3": 1})))
    assert status == 400
    assert refused["message"].endswith(
        'container "main": no such resource: "fpga.intel.com/nbl3"; '
        f'the nearest mapping names in namespace "{stack.namespace}" are: nlb0, nlb3'
    )
    status, refused = stack.cluster.request("POST", "/api/v1/namespaces/default/pods", asked)
    assert (status, 'namespace "default" has no mappings' in refused["message"]) == (400, True)

    _, enclave = stack.create(pod(container({"sgx.intel.com/epc": "1Mi"}), name="sgx"))
    assert enclave["spec"]["containers"][0]["resources"]["limits"]["sgx.intel.com/enclave"] == "1"


def test_a_mapping_and_its_pod_back_to_back(running, nats):
    stack = running

    def create_both(name):
        mapping = function(name, stack.namespace)
        stack.cluster.apply(mapping)
        outcome = stack.outcome(name, dry_run=False)
        stack.delete(mapping)
        return outcome

    def two_hundred(prefix):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(create_both, [f"{prefix}-{n}" for n in range(200)]))

    assert two_hundred("up") == [AF_NLB0] * 200
    stack.controller.kill()
    nats.stop()
    assert two_hundred("down") == [AF_NLB0] * 200
    assert stack.webhook.get("/readyz") == (200, "ok\n")


def test_the_region_informer_runs_only_while_a_region_mode_mapping_exists(running):
    stack = running
    stack.cluster.apply(function("fixed", stack.namespace))
    stack.wait_until_served_from_memory("fixed", AF_NLB0)
    assert region_requests(stack) == []
    assert set(region_requests(stack, "accelplane-webhook")) == {("list", "ResponseComplete")}

    orchestrated = function("orchestrated", stack.namespace, "region")
    stack.cluster.apply(orchestrated)
    stack.controller.wait_for("informer.started", kind="FpgaRegion")
    stack.wait_until_served_from_memory("orchestrated", REGION)
    opened = [("list", "ResponseComplete"), ("watch", "ResponseStarted")]
    wait_for(lambda: region_requests(stack) == opened, "one watch")

    stack.delete(orchestrated)
    stack.controller.wait_for("informer.stopped", kind="FpgaRegion")
    closed = [*opened, ("watch", "ResponseComplete")]
    wait_for(lambda: region_requests(stack) == closed, "the watch's end", timeout=30)


def test_an_fpga_region_as_the_only_mapping_also_after_a_controller_restart(running, nats):
    stack = running
    card = region("card", stack.namespace)
    for restart in (False, True):
        stack.cluster.apply(card)
        if restart:
            stack.wait_until_served_from_memory("card", REGION)
            stack.controller.kill()
            stack.controller = start_controller(stack, nats)
            stack.controller.wait_for("informer.started", kind="AcceleratorFunction")
        assert stack.outcome("card") == REGION
        wait_for(
            lambda: (
                stack.outcome("card")
                and stack.controller.records("informer.started", kind="FpgaRegion")
            ),
            "the webhook's find to start the informer",
        )
        stack.wait_until_served_from_memory("card", REGION)
        stack.delete(card)
        stack.controller.wait_for("informer.stopped", kind="FpgaRegion")
        wait_for(lambda: "no such resource" in stack.outcome("card"), "revocation")
        assert "no such resource" in stack.outcome(REGION)


@pytest.mark.parametrize("fault", ["frozen controller", "frozen bus", "silent watch"])
def test_an_edit_takes_hold_whatever_has_failed(stack, nats, fault):
    with TcpProxy(stack.cluster.url) as proxy:
        controller = start_controller(stack, nats, server=proxy.url)
        stack.start_webhook(bus=nats.url)
        stack.register()
        stack.cluster.apply(function("f", stack.namespace, afu_id=NLB0))
        stack.wait_until_served_from_memory("f", AF_NLB0)
        victim = {"frozen controller": controller, "frozen bus": nats}.get(fault)
        if victim:
            victim.process.send_signal(signal.SIGSTOP)
        else:
            proxy.refusing = True
            proxy.silence()
        stack.cluster.apply(function("f", stack.namespace, afu_id=NLB3))
        time.sleep(REVOCATION_SECONDS)  # on a slow machine this only gets easier to pass
        assert stack.outcome("f") == AF_NLB3
        assert "no such resource" in stack.outcome(AF_NLB0)
        stack.webhook.wait_for("mappings.feed_stale")

        proxy.refusing = False
        if victim:
            victim.process.send_signal(signal.SIGCONT)
        stack.wait_until_served_from_memory("f", AF_NLB3)


def test_what_a_read_has_seen_is_not_undone_by_an_older_feed(running):
    stack = running
    mapping = function("f", stack.namespace)
    stack.cluster.apply(mapping)
    stack.wait_until_served_from_memory("f", AF_NLB0)
    stack.controller.process.send_signal(signal.SIGSTOP)
    stack.delete(mapping)
    assert "has no mappings" in stack.outcome("other")
    assert "no such resource" in stack.outcome("f")


def test_without_the_region_crd(stack, nats):
    (crd,) = (c for c in manifests.crds() if c["spec"]["names"]["kind"] == "FpgaRegion")
    stack.cluster.kubectl("delete", "crd", crd["metadata"]["name"])
    try:
        controller = start_controller(stack, nats)
        stack.start_webhook(bus=nats.url)
        stack.register()
        for _ in range(2):  # the informer is wanted, given up and wanted again
            mappings = (
                function("fixed", stack.namespace),
                function("free", stack.namespace, "region"),
            )
            stack.cluster.apply(*mappings)
            assert (stack.outcome("fixed"), stack.outcome("free")) == (AF_NLB0, REGION)
            stack.wait_until_served_from_memory("free", REGION)
            stack.delete(mappings[1])
            wait_for(lambda: "no such resource" in stack.outcome("free"))
        logs = (controller.log_file.read_text() + stack.webhook.log_file.read_text()).lower()
        assert logs.count("fpgaregion") == 1
        stack.cluster.apply(mappings[1])
    finally:
        stack.cluster.apply(crd)
    controller.wait_for("informer.started", kind="FpgaRegion")


def test_with_the_webhook_down_only_accelerator_pods_are_refused(stack):
    stack.start_webhook()
    stack.register()
    assert stack.webhook.stop() == 0
    assert stack.create(pod(container({"fpga.intel.com.example.org/x": 1})))[0] == 201
    assert stack.create(pod({"name": "main", "image": "example"}))[0] == 201
    assert "fpga.mutator.webhooks.intel.com" in stack.outcome("anything")
    assert stack.create(pod(container({}), initContainers=[container({"a": 1}, "init")]))[0] == 500


def test_the_crds_take_the_references_mappings_and_only_true_modes(stack, corpus):
    collection = corpus / "control/mappings/mappings-collection.yaml"
    stack.cluster.kubectl("apply", "-n", stack.namespace, "-f", collection)
    stack.start_webhook()
    stack.register()
    assert stack.outcome("arria10.dcp1.2-nlb0-preprogrammed") == AF_NLB0
    for mapping in yaml.safe_load_all(collection.read_text()):
        assert stack.outcome(mapping["metadata"]["name"]).startswith(
            ("fpga.intel.com/af-", "fpga.intel.com/region-")
        )
    bad = yaml.safe_dump(function("bad", stack.namespace, "afx"))
    assert (
        'Unsupported value: "afx"'
        in stack.cluster.kubectl("apply", "-f-", stdin=bad, check=False).stderr
    )
