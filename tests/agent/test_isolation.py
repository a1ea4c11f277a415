"""The agent inside this process, where a scan can be made to raise or hang, with a bus to read."""

import argparse
import threading
from contextlib import asynccontextmanager
from dataclasses import replace

from accelplane_agent import agent, lookout, scanner, service, worker
from accelplane_agent.damping import WINDOW_SECONDS, Damper
from accelplane_bus import Hub, open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_devices import Device, Scan, load_family, sysfs
from accelplane_runtime.metrics import Metrics
from accelplane_runtime.monitor import Monitor
from accelplane_sim.hardware import Gpu, Npu, Qat
from tests.agent.names import I915, NPU
from tests.kubelet.peer import background
from tests.support.waiting import eventually


@asynccontextmanager
async def running(rig, monkeypatch, npu_scan):
    """Yields a function that gives a family's inventory as a reader of the bus has it."""
    npu = replace(load_family("npu"), scan=npu_scan)
    monkeypatch.setattr(agent, "load_family", lambda n: npu if n == "npu" else load_family(n))
    parser = argparse.ArgumentParser()
    service.add_arguments(parser)
    args = parser.parse_args([*rig.flags(), "--rescan-interval=50ms"])
    hub, monitor = Hub(), Monitor()
    listener = open_bus(hub, "test", Metrics())
    async with background() as tasks, listener.reader(INVENTORY) as reader:
        tasks.start_soon(listener.run)
        tasks.start_soon(service.serve, args, open_bus(hub, "agent", monitor.metrics), monitor)

        async def inventory(family, state):
            def found():
                values = (replica.values.get(family) for replica in reader.replicas("node-1"))
                return next((each for each in values if each and each.state == state), None)

            return await eventually(found, f"{family} to be {state}")

        yield inventory


async def test_a_scan_that_raises_or_hangs_stops_nothing_else(rig, monkeypatch):
    monkeypatch.setattr(scanner, "FIRST_PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(worker, "_BEATS_PER_SCAN", 1)
    trouble, released = None, threading.Event()

    def scan(*arguments):
        if trouble == "hangs":
            released.wait()
        if trouble:
            raise OSError("a bug")
        return load_family("npu").scan(*arguments)

    rig.machine.plug(Npu())
    async with running(rig, monkeypatch, scan) as inventory:
        npu = await rig.kubelet.shows(NPU, ["accel0-0"])
        for cards, words in enumerate(("OSError: a bug", "hangs"), start=1):
            await inventory("npu", "serving")
            trouble = words
            failing = await inventory("npu", "failing")
            assert (words in failing.reason, len(failing.devices)) == (True, 1)
            rig.machine.plug(Gpu())
            await rig.kubelet.shows(I915, [f"card{n}-0" for n in range(cards)])
            assert (await npu.allocate(["accel0-0"]))[0].devices
            trouble = None
        rig.machine.plug(Npu())  # while the hung thread is still there
        await rig.kubelet.shows(NPU, ["accel0-0", "accel1-0"])
        released.set()


async def test_a_file_that_hangs_hides_no_silent_fault_of_another_family(rig, monkeypatch):
    monkeypatch.setattr(lookout, "FIRST_PATIENCE_SECONDS", 0.5)
    monkeypatch.setattr(worker, "_BEATS_PER_SCAN", 10**9)
    hanging, released, content = threading.Event(), threading.Event(), sysfs._content
    npu, qat = rig.machine.plug(Npu()), rig.machine.plug(Qat(vfs=1))

    def read(path, limit):
        if hanging.is_set() and path.endswith(f"{npu}/numa_node"):
            released.wait()
        return content(path, limit)

    monkeypatch.setattr(sysfs, "_content", read)
    async with running(rig, monkeypatch, load_family("npu").scan) as inventory:
        [function] = (await inventory("qat", "serving")).devices
        await inventory("npu", "serving")
        hanging.set()
        assert "hangs" in (await inventory("npu", "failing")).reason
        rig.machine.fail(qat)
        await rig.kubelet.shows(function.resource, {function.name: "Unhealthy"})
        released.set()
        await inventory("npu", "serving")


async def test_the_inventory_on_the_bus_has_devices_and_findings(rig, monkeypatch):
    devices = (
        Device(name="good", resource=NPU, ids=("a", "b"), fault="hot", attributes={"k": "v"}),
        Device(name="long", resource=NPU + "x" * 55, ids=("c",)),
        Device(name="odd\udcff", resource=NPU, ids=("odd\udcff",)),
    )
    address = rig.machine.plug(Gpu(bound=False))
    async with running(rig, monkeypatch, lambda *_: Scan(devices)) as inventory:
        await rig.kubelet.shows(NPU, {"a": "Unhealthy", "b": "Unhealthy"})
        npu = await inventory("npu", "serving")
        [good] = npu.devices
        assert (good.shares, good.healthy, good.reason) == (2, False, "hot")
        assert (good.attributes, npu.settings["sharedDevNum"]) == ({"k": "v"}, 1)
        assert [finding.code for finding in npu.findings] == ["unusable_name"] * 2
        [unbound] = (await inventory("gpu", "idle")).findings
        assert (unbound.code, unbound.pci_address) == ("no_driver", address)
        await rig.kubelet.stop()
        assert (await inventory("npu", "waiting")).reason


async def test_a_held_device_that_left_before_our_start_is_named(rig, monkeypatch):
    rig.machine.plug(Npu())
    containers = [{"name": "main", "devices": [{"resource_name": NPU, "device_ids": ["accel7-1"]}]}]
    rig.kubelet.holders.pod_resources.add(namespace="a", name="p", containers=containers)
    async with running(rig, monkeypatch, load_family("npu").scan) as inventory:

        async def holdings():
            return (await inventory("npu", "serving")).holdings

        assert [(each.pod, each.device) for each in await eventually(holdings)] == [("p", "accel7")]


def test_only_a_device_that_keeps_failing_is_held_back():
    flapping = []
    damper = Damper(10, flapping.append)

    def offered(now, fault=None):
        [device] = damper.apply([Device(name="a", resource=NPU, ids=("a",), fault=fault)], now)
        return device.fault is None

    for now in (0, 2):
        assert (offered(now, "hot"), offered(now + 0.5, "hot"), offered(now + 1)) == (0, 0, 1)
    assert not any((offered(4, "hot"), offered(5), offered(14), offered(14.5, "hot"), offered(15)))
    assert (damper.due, offered(24.9), offered(25), len(flapping)) == (25, False, True, 1)
    later = 25 + WINDOW_SECONDS
    assert (offered(later, "hot"), offered(later + 1)) == (False, True)
