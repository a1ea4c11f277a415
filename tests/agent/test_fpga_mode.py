"""The Node's mode annotation, on a real API server."""

import socket

import pytest

from accelplane_sim.hardware import Fpga, Npu
from tests.agent.names import AF, NPU, REGION

MODE = "fpga.intel.com/device-plugin-mode"


@pytest.fixture
def annotated(cluster, request):
    name = f"agent-{request.node.name.replace('_', '-')[:40].strip('-')}"

    def annotate(mode):
        metadata = {"name": name, "annotations": {MODE: mode}}
        cluster.apply({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
        return name

    yield annotate
    cluster.request("DELETE", f"/api/v1/nodes/{name}")


async def test_the_annotation_is_read_once_an_fpga_is_there(rig, cluster, annotated):
    name = annotated("region")

    def reads():
        ours = (e for e in cluster.audit() if e.get("userAgent") == "accelplane-agent")
        return [e["verb"] for e in ours if e.get("objectRef", {}).get("name") == name]

    agent = rig.agent(f"--node-name={name}", f"--kubeconfig={cluster.kubeconfig}")
    await rig.logged(agent, "agent.nothing_found")
    assert reads() == []
    for cards in (["dfl-fme.0"], ["dfl-fme.0", "dfl-fme.1"]):
        rig.machine.plug(Fpga())
        await rig.kubelet.shows(REGION, cards)
    assert {each.request.resource_name for each in rig.kubelet.connections} == {REGION}
    assert reads() == ["get"]


async def test_a_mistyped_annotation_is_named_and_the_flag_stands(rig, cluster, annotated):
    rig.machine.plug(Fpga())
    flags = ("-node-name", annotated("regoin"), "-kubeconfig", cluster.kubeconfig)
    plugin = rig.plugin("fpga", "-mode=regiondevel", *flags)
    await rig.kubelet.shows(REGION, ["dfl-fme.0"])
    assert "'regoin'" in plugin.records("fpga.mode_refused")[0]["reason"]


async def test_an_api_server_that_hangs_keeps_no_device_back(rig, cluster):
    rig.machine.plug(Fpga())
    rig.machine.plug(Npu())
    with socket.create_server(("127.0.0.1", 0)) as mute:
        master = f"https://127.0.0.1:{mute.getsockname()[1]}"
        agent = rig.agent(f"--kubeconfig={cluster.kubeconfig}", f"--master={master}")
        await rig.kubelet.shows(NPU, ["accel0-0"])
        await rig.kubelet.shows(AF, ["dfl-port.0"])
    assert "TimeoutError" in agent.records("fpga.mode_unknown")[0]["reason"]
