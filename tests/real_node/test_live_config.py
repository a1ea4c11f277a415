from accelplane_sim.hardware import Gpu
from tests.real_node.bench import container

GPU = "gpu.intel.com/i915"


def test_a_new_share_count_leaves_running_pods_alone(node, real, start_agent, configure):
    real.machine.plug(Gpu())
    agent = start_agent(gpu={"sharedDevNum": 2})
    real.wait_for_allocatable({GPU: 2})
    before = {name: real.run(name, container("user", {GPU: 1})) for name in ("one", "two")}
    real.create("three", container("user", {GPU: 1}))

    configure(gpu={"sharedDevNum": 3})
    real.wait_for_allocatable({GPU: 3})
    before["three"] = real.wait_until_running("three")
    configure(gpu={"sharedDevNum": 1})
    real.wait_for_allocatable({GPU: 1})

    for name, status in before.items():
        node.exec(name, "test", "-c", "/dev/dri/renderD128")
        assert real.status(name)["containerStatuses"] == status["containerStatuses"]
    assert len(agent.records("kubelet.registered")) == 1
