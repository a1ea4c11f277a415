"""Asks the agent's source of GPU health once, where the agent would keep asking."""

from pathlib import Path
from typing import NamedTuple

import anyio

from accelplane_agent.gpu import protocol
from accelplane_agent.gpu.levelzero import list_indices, read_card
from accelplane_agent.gpu.proto.xpumd_pb2 import WatchDeviceHealthRequest
from accelplane_agent.gpu.sources import with_faults
from accelplane_cli.doctor.report import Check
from accelplane_devices.bundle.notes import HealthEntry
from accelplane_devices.gpu.health import level_zero_fault, wsl_devices, xpumd_fault
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Scan
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, explain

_PATIENCE_SECONDS = 3.0
_Entries = dict[str, list[HealthEntry]]


class GpuHealth(NamedTuple):
    scan: Scan
    checks: tuple[Check, ...] = ()
    entries: _Entries = {}  # noqa: RUF012
    """What xpumd said, by PCI address."""


async def with_health(
    settings: GpuSettings, scan: Scan, sidecar: Path, recorded: _Entries
) -> GpuHealth:
    """`recorded` is what xpumd said on the node that this one was rebuilt from."""
    if settings.wsl:
        return await _from_wsl(settings, sidecar)
    if settings.health_management and scan.devices:
        return await _from_level_zero(settings, scan, sidecar)
    if not (settings.xpumd_endpoint and scan.devices):
        return _with_entries(scan, recorded)
    try:
        return _with_entries(scan, await _ask_xpumd(Path(settings.xpumd_endpoint)))
    except (*CALL_ERRORS, StopAsyncIteration) as error:
        return GpuHealth(scan, _silent("xpumd", settings.xpumd_endpoint, explain(error)))


async def _ask_xpumd(socket: Path) -> _Entries:
    with anyio.fail_after(_PATIENCE_SECONDS):
        async with (
            UnixChannel(socket) as channel,
            protocol.WATCH_DEVICE_HEALTH.call(channel, WatchDeviceHealthRequest()) as replies,
        ):
            first = await anext(replies)
    return {
        device.info.pci.bdf.strip().lower(): [(e.name, e.severity, e.reason) for e in device.health]
        for device in first.devices
    }


def _with_entries(scan: Scan, entries: _Entries) -> GpuHealth:
    faulty = with_faults(scan, lambda address: xpumd_fault(entries.get(address, ())))
    return GpuHealth(faulty, entries=entries)


async def _from_level_zero(settings: GpuSettings, scan: Scan, socket: Path) -> GpuHealth:
    faults = {}
    checks: tuple[Check, ...] = ()
    async with UnixChannel(socket) as channel:
        for address in filter(None, {device.pci_address for device in scan.devices}):
            readings, failure = await read_card(channel, address)
            faults[address] = level_zero_fault(settings, readings)
            if failure:
                checks = _silent("the Level Zero sidecar", socket, failure)
    return GpuHealth(with_faults(scan, faults.get), checks)


async def _from_wsl(settings: GpuSettings, socket: Path) -> GpuHealth:
    async with UnixChannel(socket) as channel:
        indices = await list_indices(channel)
    if isinstance(indices, str):
        return GpuHealth(Scan(), _silent("the Level Zero sidecar", socket, indices))
    return GpuHealth(Scan(wsl_devices(settings, indices)))


def _silent(source: str, socket: Path | str, why: str) -> tuple[Check, ...]:
    reason = f"{source} does not answer, so a GPU's fault would go unseen: {why}"
    remedy = f"check that {source} runs and serves {socket}"
    return (Check("gpu health", "problem", "source_silent", reason, remedy),)
