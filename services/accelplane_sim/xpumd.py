"""A stand-in for xpumd, the daemon that tells the agent about its GPUs' health."""

from collections.abc import Awaitable, Callable
from pathlib import Path

import anyio

from accelplane_agent.gpu.proto import xpumd_pb2 as pb
from accelplane_agent.gpu.protocol import WATCH_DEVICE_HEALTH
from accelplane_devices.bundle.notes import Notes, read_notes
from accelplane_devices.host import Host
from accelplane_kubelet.rpc import serve
from accelplane_kubelet.sockets import listen
from accelplane_sim.hardware import Gpu, Machine

_POLL_SECONDS = 0.2  # the machine's state is on disk, where any process may change it
_REPEAT_SECONDS = 5

_WELL = pb.HealthStatus(name="memory", severity=pb.SEVERITY_OK)
_FAILED = pb.HealthStatus(
    name="memory", severity=pb.SEVERITY_FAILED, reason="simulated", message="a simulated failure"
)


async def serve_xpumd(socket: Path, machine: Machine) -> None:
    async def watch(
        _: pb.WatchDeviceHealthRequest, send: Callable[[pb.DeviceHealthResponse], Awaitable[None]]
    ) -> None:
        while True:
            report = _report(machine)
            await send(report)
            with anyio.move_on_after(_REPEAT_SECONDS):
                while _report(machine) == report:  # noqa: ASYNC110
                    await anyio.sleep(_POLL_SECONDS)

    with listen(socket) as listener:
        await serve(listener, [WATCH_DEVICE_HEALTH.route(watch)])


def _report(machine: Machine) -> pb.DeviceHealthResponse:
    if notes := read_notes(Host(machine.root)):
        return _as_recorded(notes)
    failed = machine.failed()
    return pb.DeviceHealthResponse(
        devices=[
            pb.DeviceHealth(
                info=pb.DeviceInformation(pci=pb.PciInfo(bdf=address)),
                health=[_FAILED if address in failed else _WELL],
            )
            for address, spec in machine.devices().items()
            if isinstance(spec, Gpu)
        ]
    )


def _as_recorded(notes: Notes) -> pb.DeviceHealthResponse:
    report = pb.DeviceHealthResponse()
    for address, entries in notes.gpu_health.items():
        device = report.devices.add(info=pb.DeviceInformation(pci=pb.PciInfo(bdf=address)))
        for name, severity, reason in entries:
            device.health.add(name=name, severity=severity, reason=reason)
    return report
