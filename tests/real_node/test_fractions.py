"""Fractional GPUs, pools, the ledger and EPC, with the agent's credentials as a pod has them."""

import json
import shutil
import sys

import pytest
import yaml

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_sim.hardware import Gpu, Sgx
from tests.real_node.bench import PODS, container
from tests.support.nats import nats_program
from tests.support.real_node import ADDRESS, BUSYBOX
from tests.support.waiting import wait_for

GPU = "gpu.intel.com/i915"
MEMORY = "gpu.intel.com/memory.max"
EPC = "sgx.intel.com/epc"
AGENT = f"system:serviceaccount:{NAMESPACE}:accelplane-agent"
GIB = 2**30


@pytest.fixture
def start(node, configure, monkeypatch, start_on_node):
    """`start(*flags, gpu={...})` returns an agent that has registered."""
    node.cluster.apply(*manifests.accounts())
    account = node.sandbox.path("/run/secrets/kubernetes.io/serviceaccount")
    account.mkdir(parents=True)
    (account / "token").write_text(node.cluster.token(NAMESPACE, "accelplane-agent") + "\n")
    shutil.copy(node.cluster.ca, account / "ca.crt")

    def start(*flags, api_port=443, **sections):
        env = {
            "HOST_IP": ADDRESS,
            "KUBERNETES_SERVICE_HOST": "10.96.0.1",
            "KUBERNETES_SERVICE_PORT": str(api_port),
        }
        own = (f"--node-name={node.name}", f"--config={configure(**sections)}")
        with monkeypatch.context() as patch:
            for name, value in env.items():
                patch.setenv(name, value)
            agent = start_on_node("agent", *own, "--rescan-interval=300ms", *flags)
        agent.wait_for("kubelet.registered")
        return agent

    yield start
    shutil.rmtree(node.sandbox.path("/run/secrets"))


def agents_pod_requests(node):
    return [
        entry["requestURI"]
        for entry in node.cluster.audit()
        if entry["user"].get("username") == AGENT
        and entry.get("objectRef", {}).get("resource") == "pods"
    ]


def cards_in(view):
    return sorted(path.rpartition("/")[2] for path in view.nodes if "/dri/card" in path)


def annotated_pod(number):
    """Its containers, init containers and annotations, and each container's cards and mask."""
    a, b, tile = f"card{number % 4}", f"card{(number + 1 + number // 4 % 3) % 4}", number // 2 % 2
    one, init = container("one", {GPU: 1}), []
    containers, cards, tiles = [one], a, f"{a}:gt{tile}"
    expected = {"one": ([a], str(tile))}
    match number % 6:
        case 1:
            init = [container("setup", {GPU: 1}, ends=True)]
        case 2:
            init = [container("side", {GPU: 1}) | {"restartPolicy": "Always"}]
        case 3:
            containers = [container("two", {GPU: 1}), container("none"), one]
            cards, tiles = f"{b}||{a}", f"||{tiles}"
            expected |= {"two": ([b], None), "none": ([], None)}
        case 4:
            composite = [{"name": "ZE_FLAT_DEVICE_HIERARCHY", "value": "COMPOSITE"}]
            containers = [container("one", {GPU: 2}) | {"env": composite}]
            cards, tiles = f"{a},{b}", f"{tiles},{b}:gt0+gt1"
            expected = {"one": (sorted([a, b]), f"0.{tile},1.0,1.1")}
    annotations = {
        "gas-ts": str(number),
        "gas-container-cards": cards,
        "gas-container-tiles": tiles,
    }
    return containers, init, annotations, expected


def test_a_burst_of_annotated_pods_gets_its_cards_and_masks_across_a_restart(node, real, start):
    for _ in range(4):
        real.machine.plug(Gpu(tiles=2))
    settings = {"sharedDevNum": 30, "resourceManager": True}
    agent = start(gpu=settings)
    real.wait_for_allocatable({GPU: 120})
    before = agents_pod_requests(node)

    def create(number):
        containers, init, annotations, _ = annotated_pod(number)
        options = {"initContainers": init, "nodeName": node.name, "hostNetwork": True}
        real.create(f"pod-{number}", *containers, annotations=annotations, **options)

    for number in range(15):
        create(number)
    agent.wait_for("allocation.granted")
    assert agent.stop() == 0
    restarted = start(gpu=settings)
    for number in range(15, 30):
        create(number)

    for number in range(30):
        # The kubelet rejects for good a pod whose turn comes while no plugin is there.
        if real.outcome(f"pod-{number}").get("reason") == "UnexpectedAdmissionError":
            real.delete(f"pod-{number}")
            create(number)
    for number in range(30):
        expected = annotated_pod(number)[-1]
        views = {name: real.view(f"pod-{number}", name) for name in expected}
        got = {name: (cards_in(v), v.env.get("ZE_AFFINITY_MASK")) for name, v in views.items()}
        assert got == expected, number
    assert agents_pod_requests(node) == before
    assert not restarted.records("pods.source_changed")


@pytest.mark.parametrize(
    ("sizes", "cards", "restart"), [((10, 10, 6, 6), "0101", None), ((4, 4, 8, 16), "0001", 3)]
)
def test_unannotated_pods_fill_both_cards_exactly(node, real, start, sizes, cards, restart):
    for _ in range(2):
        real.machine.plug(Gpu(memory_bytes=16 * GIB))
    agent = start(gpu={"sharedDevNum": 8})
    real.wait_for_allocatable({GPU: 16})
    real.patch_status({"capacity": {MEMORY: "33Gi"}, "allocatable": {MEMORY: "33Gi"}})
    try:
        for number, (size, card) in enumerate(zip(sizes, cards, strict=True)):
            if number == restart:
                assert agent.stop() == 0
                agent = start(gpu={"sharedDevNum": 8})
            real.create(f"pod-{number}", container("one", {GPU: 1, MEMORY: f"{size}Gi"}))
            assert cards_in(real.view(f"pod-{number}", "one")) == [f"card{card}"]
        assert not agent.records("placement.overcommitted")
        real.create("extra", container("one", {GPU: 1, MEMORY: "1Gi"}))
        assert agent.wait_for("placement.overcommitted")["pod"] == "extra"
    finally:
        real.patch_status({"capacity": {MEMORY: None}, "allocatable": {MEMORY: None}})


# Stands before the real kubelet, and does to each connection what a file says.
FAULTY_PROXY = """
import asyncio, pathlib, ssl, sys
folder, mode_file = sys.argv[1], pathlib.Path(sys.argv[2])
front = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
front.load_cert_chain(f"{folder}/kubelet.crt", f"{folder}/kubelet.key")
back = ssl.create_default_context(cafile=f"{folder}/ca.crt")

async def serve(reader, writer):
    request, mode = await reader.readuntil(b"\\r\\n\\r\\n"), mode_file.read_text()
    if mode == "hang":
        await reader.read()
    elif mode == "garbage":
        writer.write(b'HTTP/1.0 200 OK\\r\\n\\r\\n{"kind": "Status"}')
    else:
        source, sink = await asyncio.open_connection(sys.argv[3], 10250, ssl=back)
        sink.write(request)
        writer.write(await source.read())
    writer.close()

async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 10251, ssl=front)
    mode_file.write_text("ok")
    await server.serve_forever()

asyncio.run(main())
"""


def test_a_failing_kubelet_endpoint_sends_listings_to_the_api_server_for_a_while(
    node, real, start, tmp_path
):
    for _ in range(4):
        real.machine.plug(Gpu())
    settings = {"sharedDevNum": 30, "resourceManager": True}
    agent = start("--kubelet-url=https://127.0.0.1:10251", gpu=settings)
    real.wait_for_allocatable({GPU: 120})
    names = (f"pod-{number}" for number in range(1000))

    def admit_until(**switch):
        """The kubelet is tried again only after a pause, so it may take several pods."""
        count = len(agent.records("pods.source_changed", **switch))

        def switched():
            name, annotations = next(names), {"gas-container-cards": "card3"}
            real.create(name, container("one", {GPU: 1}), annotations=annotations, hostNetwork=True)
            assert agent.wait_for("allocation.granted", pod=name)["device"] == "card3"
            return len(agent.records("pods.source_changed", **switch)) > count

        wait_for(switched, f"a switch to {switch}", interval=1)

    admit_until(source="api_server", cause="unreachable")
    assert f"fieldSelector=spec.nodeName%3D{node.name}" in agents_pod_requests(node)[-1]
    mode = tmp_path / "mode"
    proxy = node.sandbox.start(sys.executable, "-c", FAULTY_PROXY, node.folder, mode, ADDRESS)
    try:
        wait_for(mode.exists, "the proxy")
        for fault, cause in (("garbage", "bad_answer"), ("hang", "timeout")):
            admit_until(source="kubelet")
            mode.write_text(fault)
            admit_until(source="api_server", cause=cause)
            mode.write_text("ok")
        admit_until(source="kubelet")
        stranger = node.sandbox.path("/run/secrets/kubernetes.io/serviceaccount/token")
        role = {"verbs": ["list"], "apiGroups": [""], "resources": ["pods"]}
        stranger.write_text(token_with(node.cluster, role))
        admit_until(source="api_server", cause="denied")
        stranger.write_text(node.cluster.token(NAMESPACE, "accelplane-agent"))
        admit_until(source="kubelet")
    finally:
        proxy.terminate()
        proxy.wait(30)


def token_with(cluster, rule):
    """Of an account with that one right."""
    account = {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
    common = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "pod-lister"}}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "pod-lister"}
    cluster.apply(
        common | {"kind": "ClusterRole", "rules": [rule]},
        common | {"kind": "ClusterRoleBinding", "roleRef": role, "subjects": [account]},
    )
    return cluster.token("default", "default")


def test_with_both_sources_down_a_pod_gets_an_ordinary_allocation(real, start):
    real.machine.plug(Gpu(tiles=2))
    settings = {"sharedDevNum": 2, "resourceManager": True}
    agent = start("--kubelet-url=https://127.0.0.1:10251", api_port=444, gpu=settings)
    real.wait_for_allocatable({GPU: 2})
    annotations = {"gas-container-cards": "card0", "gas-container-tiles": "card0:gt1"}
    real.create("pod", container("one", {GPU: 1}), annotations=annotations)
    view = real.view("pod", "one")
    assert (cards_in(view), view.env.get("ZE_AFFINITY_MASK")) == (["card0"], None)
    reason = agent.wait_for("allocation.unsteered")["reason"]
    assert "the kubelet (unreachable) or the API server" in reason


def test_a_held_device_joins_its_pool_only_after_its_release(real, start, configure):
    real.machine.plug(Gpu(device_id="0x56a0"))
    agent = start(gpu={"sharedDevNum": 2})
    real.wait_for_allocatable({GPU: 2})
    real.run("holder", container("one", {GPU: 1}))
    held = {"namespace": "default", "pod": "holder", "container": "one", "device": "card0"}
    agent.wait_for("allocation.granted", resource=GPU, **held)

    pooled = {"sharedDevNum": 2, "pools": [{"name": "arc", "models": ["0x56a0"]}]}
    configure(gpu=pooled)
    real.wait_for_allocatable({GPU: 1})
    assert agent.stop() == 0
    agent = start(gpu=pooled)
    agent.wait_for("device.skipped", code="awaiting_release")
    assert [each["resource"] for each in agent.records("kubelet.registered")] == [GPU]

    real.delete("holder")
    agent.wait_for("allocation.released", resource=GPU, **held)
    real.wait_for_allocatable({"gpu.intel.com/arc": 2})
    assert not agent.records("allocation.granted")
    real.create("member", container("one", {"gpu.intel.com/arc": 1}))
    assert cards_in(real.view("member", "one")) == ["card0"]


@pytest.fixture
def bus_on_node(node):
    server = node.sandbox.start(nats_program(), "-a", "127.0.0.1", "-p", "4223")
    yield "nats://127.0.0.1:4223"
    server.terminate()
    server.wait(30)


@pytest.mark.usefixtures("webhook")
def test_with_no_nfd_the_sgx_job_is_scheduled_by_its_epc(
    bus_on_node, node, real, start, start_on_node, corpus
):
    real.machine.plug(Sgx(epc_bytes=GIB))
    job = yaml.safe_load((corpus / "control/workloads/intelsgx-job.yaml").read_text())
    spec = job["spec"]["template"]["spec"]
    stand_in = {"image": BUSYBOX, "workingDir": "/", "command": container("one")["command"]}
    real.create("job", spec["containers"][0] | stand_in)
    wait_for(lambda: f"Insufficient {EPC}" in json.dumps(real.status("job")), "the scheduler")

    bus = f"--bus={bus_on_node}"
    start(bus)
    kubeconfig = node.cluster.kubeconfig_for(NAMESPACE, "accelplane-controller")
    start_on_node("controller", "--controllers=nodes", f"--kubeconfig={kubeconfig}", bus)
    assert real.device_nodes("job", "intelsgx-demo-job-1") == {"/dev/sgx_enclave"}

    def epc():
        return node.cluster.get(f"/api/v1/nodes/{node.name}")["status"]["capacity"].get(EPC)

    real.patch_status({"capacity": {EPC: None}})
    wait_for(lambda: epc() == str(GIB), "the amount to be set again")
    node.cluster.request("DELETE", PODS)
    real.machine.unplug("sgx")
    wait_for(lambda: epc() is None, "the amount to go with the device")
