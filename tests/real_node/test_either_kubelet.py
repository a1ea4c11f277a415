"""Scenarios that the real kubelet and the simulated one must both pass, with the same agent."""

import sys

import pytest

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from tests.real_node.bench import SimulatedBench, container
from tests.real_node.mappings import ARRIA10, ARRIA10_NLB0, NLB0
from tests.support.sim import running_simulator
from tests.support.waiting import wait_for

NPU = "npu.intel.com/accel"
DLB = "dlb.intel.com/pf"
REJECTED = "UnexpectedAdmissionError"
XPUMD_SOCKET = "/run/xpumd.sock"
XPUMD = """
import anyio, pathlib, sys
from accelplane_sim.hardware import Machine
from accelplane_sim.xpumd import serve_xpumd
anyio.run(serve_xpumd, pathlib.Path(sys.argv[1]), Machine(sys.argv[2]))
"""


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    with running_simulator(tmp_path_factory.mktemp("sim"), nodes=[{"name": "node"}]) as running:
        yield running


@pytest.fixture
def on_simulated_kubelet(simulator):
    bench = SimulatedBench(simulator, "node")
    yield bench
    bench.clear()


@pytest.fixture(scope="module")
def xpumd(node):
    process = node.sandbox.start(sys.executable, "-c", XPUMD, XPUMD_SOCKET, node.machine.root)
    wait_for(node.sandbox.path(XPUMD_SOCKET).exists, "xpumd")
    yield
    process.kill()
    process.wait()


@pytest.fixture
def on_real_kubelet(real, xpumd, start_agent):
    start_agent("--rescan-interval=500ms", gpu={"xpumdEndpoint": XPUMD_SOCKET})
    return real


@pytest.fixture(params=["real", "simulated"])
def bench(request):
    return request.getfixturevalue(f"on_{request.param}_kubelet")


@pytest.mark.timeout(600)
def test_twenty_kubelet_restarts_reject_no_waiting_pod_and_capacity_returns(bench):
    # One for each pod: just after its start, a kubelet may still count those of deleted pods.
    bench.machine.plug(Qat(vfs=21))
    bench.machine.plug(Sgx())
    limits = {"qat.intel.com/cy": 1, "sgx.intel.com/enclave": 1}
    amounts = {"qat.intel.com/cy": 21, "sgx.intel.com/enclave": 110, "sgx.intel.com/provision": 110}
    bench.wait_for_allocatable(amounts)
    (before,) = bench.run("survivor", container("user", limits))["containerStatuses"]
    held = bench.device_nodes("survivor", "user")
    # The Node keeps its old figures while the kubelet is away, so we spoil them.
    spoilt = dict.fromkeys(("capacity", "allocatable"), dict.fromkeys(amounts, "999"))

    for number in range(20):
        bench.stop_kubelet()
        bench.patch_status(spoilt)
        bench.create(pod := f"waiting-{number}", container("user", limits), nodeName=bench.name)

        bench.start_kubelet()

        bench.wait_until_running(pod)
        bench.wait_for_allocatable(amounts)
        assert bench.counts("capacity") == amounts
        nodes = bench.device_nodes(pod, "user")
        assert (len(nodes), nodes & held) == (3, {"/dev/vfio/vfio", "/dev/sgx_enclave"})
        bench.delete(pod)

    (after,) = bench.wait_until_running("survivor")["containerStatuses"]
    assert (after["state"], after["restartCount"]) == (before["state"], 0)


def test_devices_that_come_go_fail_and_heal_reach_the_node_again_and_again(bench):
    specs = [
        Fpga(interface_id=ARRIA10, afu_id=NLB0),
        Gpu(),
        Qat(vfs=1),
        Dsa(dedicated=1, shared=0),
        Iaa(dedicated=0, shared=1),
        Dlb(),
        Npu(),
    ]
    with_health = [ARRIA10_NLB0, "gpu.intel.com/i915", "qat.intel.com/cy"]
    others = ["dsa.intel.com/wq-user-dedicated", "iaa.intel.com/wq-user-shared", DLB, NPU]
    one_each = dict.fromkeys(with_health + others, 1)
    sgx = {"sgx.intel.com/enclave": 110, "sgx.intel.com/provision": 110}
    two_each = dict.fromkeys(one_each, 2) | sgx
    for spec in specs:
        bench.machine.plug(spec)
    bench.wait_for_allocatable(one_each)

    for _ in range(3):
        names = [bench.machine.plug(spec) for spec in [*specs, Sgx()]]
        bench.wait_for_allocatable(two_each)
        for _ in range(2):
            for name in names:
                bench.machine.fail(name)
            bench.wait_for_allocatable(one_each)
            assert [bench.counts("capacity")[resource] for resource in with_health] == [2, 2, 2]
            for name in names:
                bench.machine.heal(name)
            bench.wait_for_allocatable(two_each)
        for name in names:
            bench.machine.unplug(name)
        bench.wait_for_allocatable(one_each)
        assert bench.counts("capacity") == one_each


def test_a_container_takes_over_an_init_containers_device_but_not_a_sidecars(bench):
    for _ in range(2):
        bench.machine.plug(Npu())
    bench.wait_for_allocatable({NPU: 2})
    sidecar = container("sidecar", {NPU: 1}) | {"restartPolicy": "Always"}
    init = container("init", {NPU: 1}, ends=True)

    bench.run("pod", container("main", {NPU: 1}), initContainers=[sidecar, init])

    nodes = {name: bench.device_nodes("pod", name) for name in ("sidecar", "init", "main")}
    assert nodes["main"] == nodes["init"]
    assert sorted([*nodes["sidecar"], *nodes["main"]]) == ["/dev/accel/accel0", "/dev/accel/accel1"]


def test_a_pod_is_rejected_while_no_device_is_free(bench):
    bench.machine.plug(Dlb())
    bench.wait_for_allocatable({DLB: 1})
    bench.run("holder", container("user", {DLB: 1}))

    bench.create("late", container("user", {DLB: 1}), nodeName=bench.name)  # past the scheduler

    status = bench.outcome("late")
    assert (status["phase"], status.get("reason")) == ("Failed", REJECTED)
    assert status["message"] == (
        "Pod was rejected: Allocate failed due to requested number of devices unavailable for "
        "dlb.intel.com/pf. Requested: 1, Available: 0, which is unexpected"
    )

    bench.delete("holder")
    bench.run("next", container("user", {DLB: 1}))
    assert bench.device_nodes("next", "user") == {"/dev/dlb0"}
