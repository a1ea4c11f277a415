"""A family has one server on a node, whoever else runs there."""

import anyio.to_thread

from accelplane_agent.tenancy import Tenancy
from accelplane_kubelet.sockets import is_live, listen
from accelplane_sim.hardware import Fpga, Npu
from tests.agent.names import AF, NPU, REGION
from tests.support.waiting import eventually


async def test_the_agent_yields_to_a_plugin_and_takes_the_family_back(rig):
    rig.machine.plug(Fpga())
    rig.machine.plug(Npu())
    agent = rig.agent()
    await rig.kubelet.shows(AF, ["dfl-port.0"])
    for times, end in enumerate(("stop", "kill"), start=1):
        npu = await rig.kubelet.shows(NPU, ["accel0-0"])
        plugin = rig.plugin("fpga", "-mode", "region")
        await rig.kubelet.shows(REGION, ["dfl-fme.0"])
        said = await rig.logged(agent, "family.standing_by", times, family="fpga")
        assert "plugin fpga" in said["reason"]
        assert rig.kubelet.current().keys() == {NPU, REGION}
        assert npu.open

        await rig.kubelet.restart()
        await rig.kubelet.shows(REGION, ["dfl-fme.0"])
        await rig.kubelet.shows(NPU, ["accel0-0"])
        assert rig.kubelet.current().keys() == {NPU, REGION}
        assert len(agent.records("family.resumed")) == times - 1

        await anyio.to_thread.run_sync(getattr(plugin, end))
        await rig.kubelet.shows(AF, ["dfl-port.0"])
        await rig.logged(agent, "family.resumed", times)


async def test_a_second_agent_stands_by_until_the_first_has_gone(rig):
    rig.machine.plug(Npu())
    first = rig.agent()
    await rig.kubelet.shows(NPU, ["accel0-0"])
    second = rig.agent("--health-listen=127.0.0.1:0", config="npu: {sharedDevNum: 2}")
    await rig.logged(second, "family.standing_by", family="npu")
    assert second.get("/readyz")[0] == 200  # or a rolling update would never end
    await anyio.to_thread.run_sync(first.stop)
    await rig.kubelet.shows(NPU, ["accel0-0", "accel0-1"])


async def test_another_programs_socket_is_left_alone_also_over_a_kubelet_restart(rig):
    rig.machine.plug(Fpga())
    rig.machine.plug(Npu())
    theirs = rig.kubelet.plugin_dir / "fpga.intel.com-region-0123.sock"
    with listen(theirs):
        agent = rig.agent()
        said = await rig.logged(agent, "family.standing_by", family="fpga")
        assert theirs.name in said["reason"]
        await rig.kubelet.shows(NPU, ["accel0-0"])
        await rig.kubelet.restart()
        await rig.kubelet.shows(NPU, ["accel0-0"])
    with listen(theirs):
        assert not any(c.request.resource_name == AF for c in rig.kubelet.connections)
    await rig.kubelet.shows(AF, ["dfl-port.0"])

    with listen(theirs):
        await eventually(lambda: AF not in rig.kubelet.current())
        assert is_live(theirs)


def test_the_lock_needs_no_file_and_follows_a_new_directory(tmp_path):
    directory = tmp_path / "device-plugins"
    first, second, other = (
        Tenancy(directory, family, lambda _: False, dedicated=False)
        for family in ("gpu", "gpu", "npu")
    )
    assert first.obstacle().state == "waiting"
    for _ in range(2):
        directory.mkdir()
        assert (first.obstacle(), other.obstacle()) == (None, None)
        assert second.obstacle().state == "standing_by"
        directory.rmdir()  # so it was empty
    for tenancy in (first, second, other):
        tenancy.close()
