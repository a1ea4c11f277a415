"""The agent as a real process, between fake hardware and a kubelet's gRPC."""

import json
import os
import shutil
import signal

import anyio
import anyio.to_thread
import pytest
import yaml
from grpclib.exceptions import GRPCError

from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_runtime.metrics import Metrics
from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from tests.agent.names import AF, I915, NPU, REGION
from tests.kubelet.peer import background
from tests.support.waiting import eventually


async def test_every_family_is_served_with_no_configuration(rig):
    for spec in (Fpga(), Gpu(), Qat(), Sgx(), Dsa(), Iaa(), Dlb(), Npu()):
        rig.machine.plug(spec)
    agent = rig.agent("--health-listen=127.0.0.1:0")
    await rig.logged(agent, "health.listening")
    await eventually(lambda: len(rig.kubelet.current()) == 11)
    served = rig.kubelet.current()
    assert {name.partition(".")[0] for name in served} == {
        *("fpga", "gpu", "qat", "sgx", "dsa", "iaa", "dlb", "npu")
    }
    for name, connection in served.items():
        assert connection.request.version == "v1beta1"
        assert connection.request.endpoint == name.replace("/", "-") + ".sock"
        options = connection.request.options
        assert options.get_preferred_allocation_available == name.startswith(("gpu", "qat"))
        assert not options.pre_start_required
        [answer] = await connection.allocate([connection.lists[0][0].id])
        assert answer.devices
        assert all((rig.machine.root / node.host_path[1:]).exists() for node in answer.devices)
    await eventually(lambda: agent.get("/readyz") == (200, "ok\n"))
    assert agent.metric(f'accelplane_devices{{health="healthy",resource="{AF}"}}') == 1
    assert agent.metric(f'accelplane_allocations_total{{outcome="granted",resource="{AF}"}}') == 1
    assert agent.metric('accelplane_family_state{family="qat",state="serving"}') == 1

    assert await anyio.to_thread.run_sync(agent.stop) == 0
    assert rig.kubelet.sockets() == []
    await eventually(lambda: not rig.kubelet.current())
    assert [r for r in agent.records() if r["level"] != "info"] == []


async def test_a_region_is_allocated_with_its_hook(rig):
    rig.machine.plug(Fpga(ports=2))
    rig.agent(config="fpga: {mode: region}")
    [answer] = await (await rig.kubelet.shows(REGION, ["dfl-fme.0"])).allocate(["dfl-fme.0"])
    assert [(d.host_path, d.container_path, d.permissions) for d in answer.devices] == [
        ("/dev/dfl-port.0", "/dev/dfl-port.0", "rw"),
        ("/dev/dfl-port.1", "/dev/dfl-port.1", "rw"),
    ]
    assert answer.annotations == {"com.intel.fpga.mode": "fpga.intel.com/region"}
    assert [device.name for device in answer.cdi_devices] == ["intel.cdi.k8s.io/fpga=dfl-fme.0"]
    hook = {"hookName": "createRuntime", "path": "/opt/intel/fpga-sw/intel-fpga-crihook"}
    assert yaml.safe_load((rig.root / "cdi/intel.cdi.k8s.io-fpga-dfl-fme.0.yaml").read_text()) == {
        "cdiVersion": "0.5.0",
        "kind": "intel.cdi.k8s.io/fpga",
        "devices": [{"name": "dfl-fme.0", "containerEdits": {"hooks": [hook]}}],
    }


async def test_devices_come_and_go_by_events_alone(rig):
    agent = rig.agent()
    assert (await rig.logged(agent, "agent.nothing_found"))["remedy"]
    assert rig.kubelet.sockets() == []
    for _ in range(3):  # the first time, neither /dev/dri nor /sys/class/drm exists
        first = rig.machine.plug(Gpu())
        await rig.kubelet.shows(I915, ["card0-0"])
        second = rig.machine.plug(Gpu())
        connection = await rig.kubelet.shows(I915, ["card0-0", "card1-0"])
        rig.machine.unplug(first)
        await rig.kubelet.shows(I915, ["card1-0"])
        rig.machine.unplug(second)
        await eventually(lambda: not rig.kubelet.sockets() and not rig.kubelet.current())
        assert connection.lists[-1] == []
        shutil.rmtree(rig.machine.root / "dev/dri")


async def test_health_changes_are_told_once_each_and_flapping_is_damped(rig):
    card = rig.machine.plug(Fpga())
    agent = rig.agent(rescan="100ms")
    connection = await rig.kubelet.shows(AF, ["dfl-port.0"])
    for _ in range(5):
        rig.machine.fail(card)
        await rig.kubelet.shows(AF, {"dfl-port.0": "Unhealthy"})
        with pytest.raises(GRPCError, match=r"with unhealthy device dfl-port\.0"):
            await connection.allocate(["dfl-port.0"])
        rig.machine.heal(card)
        await rig.kubelet.shows(AF, ["dfl-port.0"])
    about = {"node": "node-1", "resource": AF, "device": "dfl-port.0"}
    assert len(connection.lists) == 11
    assert len(agent.records("device.healthy", **about)) == 5
    assert ["crashed" in r["reason"] for r in agent.records("device.unhealthy")] == [True] * 5
    assert len(agent.records("device.flapping", **about)) == 1
    assert len(agent.records("family.idle", family="gpu")) == 1


async def test_a_bad_device_is_named_once_and_the_others_are_offered(rig):
    rig.machine.plug(Fpga(ports=2))
    afu_id = next(rig.machine.root.glob("sys/devices/**/dfl-port.0/afu_id"))
    good = afu_id.read_text()
    afu_id.write_bytes(b"\xff\x1b[2J")
    agent = rig.agent(rescan="50ms")
    await rig.kubelet.shows(AF, ["dfl-port.1"])
    rig.machine.plug(Fpga())
    await rig.kubelet.shows(AF, ["dfl-port.1", "dfl-port.2"])
    afu_id.write_text(good)
    await rig.kubelet.shows(AF, ["dfl-port.0", "dfl-port.1", "dfl-port.2"])
    [skipped] = agent.records("device.skipped", device="dfl-port.0")
    assert "afu_id" in skipped["reason"]
    assert skipped["remedy"]


async def test_it_waits_for_a_late_kubelet_and_outlives_its_restarts(rig):
    await rig.kubelet.stop()
    shutil.rmtree(rig.kubelet_dir)
    rig.machine.plug(Fpga())
    rig.machine.plug(Npu())
    agent = rig.agent("--health-listen=127.0.0.1:0")
    await rig.logged(agent, "health.listening")
    status, text = agent.get("/readyz")
    assert (status, "device-plugins: No such file" in text) == (503, True)
    assert "--kubelet-dir" in (await rig.logged(agent, "kubelet.waiting", family="npu"))["remedy"]

    await rig.kubelet.start()
    descriptors = []
    for _ in range(20):
        await rig.kubelet.shows(AF, ["dfl-port.0"])
        await rig.kubelet.shows(NPU, ["accel0-0"])
        descriptors.append(len(os.listdir(f"/proc/{agent.process.pid}/fd")))
        await rig.kubelet.restart()
    assert min(descriptors[-5:]) <= max(descriptors[:5])
    await rig.kubelet.shows(NPU, ["accel0-0"])
    await eventually(lambda: agent.get("/readyz")[0] == 200)
    assert not agent.records("library.message")


async def test_a_killed_agents_sockets_are_replaced(rig):
    rig.machine.plug(Npu())
    first = rig.agent()
    connection = await rig.kubelet.shows(NPU, ["accel0-0"])
    first.process.send_signal(signal.SIGKILL)
    first.process.wait()
    assert rig.kubelet.sockets() == ["npu.intel.com-accel.sock"]
    rig.agent()
    await rig.kubelet.connection(NPU, after=connection)


async def test_no_large_library_is_loaded_unless_it_is_used(rig, tmp_path):
    listing = tmp_path / "modules.json"
    (tmp_path / "sitecustomize.py").write_text(
        "import atexit, json, pathlib, sys\n"
        f"path = pathlib.Path({str(listing)!r})\n"
        "atexit.register(lambda: path.write_text(json.dumps(list(sys.modules))))\n"
    )
    rig.machine.plug(Fpga())
    agent = rig.agent(env={"PYTHONPATH": str(tmp_path)})
    await (await rig.kubelet.shows(AF, ["dfl-port.0"])).allocate(["dfl-port.0"])
    await rig.logged(agent, "agent.started")
    await anyio.to_thread.run_sync(agent.stop)
    loaded = set(json.loads(listing.read_text()))
    assert "grpclib" in loaded
    assert not loaded & {
        "aiohttp",
        "kubernetes_asyncio",
        "nats",
        "prometheus_client",
        "yaml",
        "rich",
    }


async def test_a_host_root_that_is_missing_is_refused(rig):
    agent = rig.agent(f"--host-root={rig.root / 'nowhere'}")
    assert await anyio.to_thread.run_sync(agent.process.wait) == 1
    assert "nowhere is no directory" in agent.records("service.failed")[0]["reason"]


async def test_the_bus_hears_what_happened_before_it_was_reached(rig, nats):
    bus = open_bus(nats.url, "test", Metrics())
    rig.machine.plug(Npu())
    async with background() as tasks, bus.reader(INVENTORY) as reader:
        with bus.events(keep=lambda event: event.event == "device.added") as events:
            tasks.start_soon(bus.run)
            await eventually(lambda: bus.connected)
            agent = rig.agent(f"--bus={nats.url}")
            event = await anext(aiter(events))
        assert (event.node, event.resource, event.device) == ("node-1", NPU, "accel0")
        [replica] = await eventually(lambda: [r for r in reader.replicas("node-1") if r.fresh])
        await eventually(lambda: replica.values["npu"].state == "serving")
        assert len(replica.values) == 8
    nats.stop()
    await rig.logged(agent, "bus.unreachable")
    await rig.kubelet.restart()
    assert await (await rig.kubelet.shows(NPU, ["accel0-0"])).allocate(["accel0-0"])


async def test_sigterm_ends_it_while_a_scan_hangs(rig, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import dataclasses, threading\n"
        "from accelplane_devices import npu\n"
        "npu.FAMILY = dataclasses.replace(npu.FAMILY, scan=lambda *_: threading.Event().wait())\n"
    )
    rig.machine.plug(Gpu())
    agent = rig.agent(env={"PYTHONPATH": str(tmp_path)})
    await rig.kubelet.shows(I915, ["card0-0"])
    assert "hangs" in (await rig.logged(agent, "scan.failed", family="npu"))["reason"]
    assert await anyio.to_thread.run_sync(agent.stop) == 0
    assert rig.kubelet.sockets() == []
