"""GPU health and WSL, with xpumd and the Level Zero sidecar as real gRPC servers."""

import anyio

from accelplane_agent.gpu import protocol
from accelplane_agent.gpu.proto import levelzero_pb2, xpumd_pb2
from accelplane_sim.hardware import Gpu
from tests.agent.names import I915
from tests.kubelet.peer import Server
from tests.support.waiting import eventually

WELL = {"memory_ok": True, "bus_ok": True, "soc_ok": True}


async def unhealthy(rig, *cards, of=2):
    health = {f"card{n}-0": "Unhealthy" if n in cards else "Healthy" for n in range(of)}
    await rig.kubelet.shows(I915, health)


class Xpumd(Server):
    def __init__(self, rig):
        routes = [protocol.WATCH_DEVICE_HEALTH.route(self._watch)]
        super().__init__(rig.tasks, rig.root / "xpumd" / "info.sock", routes)
        self.severities = {}
        self.frozen = False
        self.streams = 0

    async def _watch(self, _, send):
        self.streams += 1
        sent = None
        while True:
            if self.severities != sent and not self.frozen:
                sent = dict(self.severities)
                devices = [
                    {
                        "info": {"pci": {"bdf": at}},
                        "health": [{"name": "memory", "severity": level}],
                    }
                    for at, level in sent.items()
                ]
                no_address = {"health": [{"severity": 4}]}
                await send(xpumd_pb2.DeviceHealthResponse(devices=[no_address, *devices]))
            await anyio.sleep(0.01)


class Sidecar(Server):
    def __init__(self, rig):
        routes = [
            protocol.GET_DEVICE_HEALTH.route(self._health),
            protocol.GET_DEVICE_TEMPERATURE.route(self._temperature),
            protocol.GET_INTEL_INDICES.route(self._indices),
        ]
        super().__init__(rig.tasks, rig.sidecar_socket, routes)
        self.health, self.heat, self.hung, self.indices = {}, {}, set(), {}

    async def _health(self, card):
        if card.bdf_address in self.hung:
            await anyio.sleep_forever()
        return levelzero_pb2.DeviceHealth(**self.health.get(card.bdf_address, WELL))

    async def _temperature(self, card):
        return levelzero_pb2.DeviceTemperature(**self.heat.get(card.bdf_address, {"gpu": -999}))

    async def _indices(self, _):
        return levelzero_pb2.DeviceIndices(**self.indices)


async def test_xpumd_is_followed_through_its_absence_restarts_and_silence(rig):
    first, second = rig.machine.plug(Gpu()), rig.machine.plug(Gpu())
    xpumd = Xpumd(rig)
    agent = rig.plugin("gpu", f"-xpumd-endpoint={xpumd.path}", rescan="50ms")
    await unhealthy(rig)
    await rig.logged(agent, "gpu.source_silent", source="xpumd")

    xpumd.severities = {first: 1, second.upper(): 2}
    await xpumd.start()
    await unhealthy(rig, 1)
    said = await rig.logged(agent, "device.unhealthy", device="card1")
    assert said["reason"] == "xpumd reports memory warning"
    xpumd.severities = {first: 3}  # a reply that leaves a card out says nothing about it
    await unhealthy(rig, 0, 1)
    xpumd.severities = {first: 3, second: 0}
    await unhealthy(rig, 0)

    streams = xpumd.streams
    await eventually(lambda: xpumd.streams > streams + 1)  # a quiet xpumd is not a dead one
    assert not agent.records("gpu.health_expired")

    await xpumd.stop()
    await unhealthy(rig)
    assert (await rig.logged(agent, "gpu.health_expired"))["pci_addresses"] == [first]
    await xpumd.start()
    await unhealthy(rig, 0)
    xpumd.frozen = True
    await unhealthy(rig)


async def test_level_zero_health_is_read_per_card_and_an_error_means_unknown(rig):
    first, second = rig.machine.plug(Gpu()), rig.machine.plug(Gpu())
    sidecar = Sidecar(rig)
    await sidecar.start()
    sidecar.health[first] = WELL | {"bus_ok": False}
    agent = rig.agent(config="gpu: {healthManagement: true, memoryTempLimit: 80}", rescan="50ms")
    await unhealthy(rig, 0)

    sidecar.health[first] = {"error": {"errorcode": 7, "description": "no sysman"}}
    await unhealthy(rig)
    assert "no sysman" in (await rig.logged(agent, "gpu.source_silent", device="card0"))["reason"]

    sidecar.hung.add(first)
    sidecar.heat[second] = {"memory": 81}
    await unhealthy(rig, 1)
    rig.machine.plug(Gpu())
    await unhealthy(rig, 1, of=3)
    sidecar.heat[second] = {"memory": 80.9}
    await unhealthy(rig, of=3)

    await sidecar.stop()
    await rig.logged(agent, "gpu.source_silent", device="card1")
    sidecar.heat[second] = {"overall": 101}
    sidecar.hung.clear()
    await sidecar.start()
    await unhealthy(rig, 1, of=3)
    rig.config.write_text("gpu: {healthManagement: false}")
    await unhealthy(rig, of=3)


async def test_wsl_gpus_come_from_the_sidecar_and_outlast_it(rig):
    sidecar = Sidecar(rig)
    agent = rig.plugin("gpu", "-wsl", rescan="50ms")
    await rig.logged(agent, "device.skipped", code="no_sidecar")
    sidecar.indices = {"indices": [10, 2]}
    await sidecar.start()
    connection = await rig.kubelet.shows("gpu.intel.com/dxg", ["card2-0", "card10-0"])

    sidecar.indices = {"error": {"errorcode": 1}}
    await rig.logged(agent, "gpu.source_silent")
    [answer] = await connection.allocate(["card10-0", "card2-0"])
    assert answer.envs == {"ZE_AFFINITY_MASK": "2,10"}
    assert [node.host_path for node in answer.devices] == ["/dev/dxg"]
    assert [(mount.host_path, mount.read_only) for mount in answer.mounts] == [
        ("/usr/lib/wsl", True)
    ]
    sidecar.indices = {"indices": [2]}
    await rig.kubelet.shows("gpu.intel.com/dxg", ["card2-0"])
    assert [len(each) for each in connection.lists] == [2, 1]
