import anyio

from accelplane_agent.gpu import protocol
from accelplane_agent.gpu.proto import levelzero_pb2 as pb
from accelplane_sim.hardware import Gpu, Machine
from tests.kubelet.peer import Server, background
from tests.support.waiting import eventually

GIB = 2**30


async def test_the_plugin_keeps_the_feature_file_and_takes_it_along(tmp_path, start_service):
    machine, features = Machine(tmp_path / "host"), tmp_path / "features.d"
    features.mkdir()
    told = machine.plug(Gpu(tiles=2, numa_node=0))
    machine.plug(Gpu(memory_bytes=8 * GIB, numa_node=1))
    file = features / "intel-gpu-resources.txt"

    async def memory(card):
        return pb.DeviceMemoryAmount(memory_size=20 * GIB * (card.bdf_address == told))

    async def health(_):
        return pb.DeviceHealth(memory_ok=True, bus_ok=True, soc_ok=True)

    async def heat(_):
        return pb.DeviceTemperature()

    async def shows(gib):
        await eventually(lambda: file.exists() and f"max={gib * GIB}\n" in file.read_text())

    plugin = start_service(
        *("plugin", "gpu", "-resource-manager", "-shared-dev-num=300", "-health-management"),
        *(f"--host-root={machine.root}", f"--kubelet-dir={tmp_path}", f"--cdi-dir={tmp_path}"),
        *(f"--features-dir={features}", f"--levelzero-socket={tmp_path / 'sidecar.sock'}"),
        "--rescan-interval=100ms",
        env={"GPU_MEMORY_RESERVED": str(GIB), "GPU_MEMORY_OVERRIDE": "2Gi"},
    )
    await shows(15 + 7)
    assert file.stat().st_mode & 0o777 == 0o644
    assert file.read_text().replace("gpu.intel.com/", "").split() == [
        "cards=card0.card1",
        "gpu-numbers=0.1",
        f"memory.max={22 * GIB}",
        "millicores=2000",
        "numa-gpu-map=0-0_1-1",
        "tiles=3",
    ]
    machine.plug(Gpu(memory_bytes=0))
    await shows(15 + 7 + 2)
    routes = [
        protocol.GET_DEVICE_MEMORY_AMOUNT.route(memory),
        protocol.GET_DEVICE_HEALTH.route(health),
        protocol.GET_DEVICE_TEMPERATURE.route(heat),
    ]
    async with background() as tasks:
        await Server(tasks, tmp_path / "sidecar.sock", routes).start()
        await shows(20 + 7 + 2)
    assert await anyio.to_thread.run_sync(plugin.stop) == 0
    assert not list(features.iterdir())


def test_the_resource_manager_needs_shares(tmp_path, start_service):
    places = (f"--host-root={tmp_path}", f"--kubelet-dir={tmp_path}")
    plugin = start_service("plugin", "gpu", "-resource-manager", *places)
    assert plugin.process.wait(60) == 1
    assert "set sharedDevNum above 1" in plugin.log_file.read_text()
