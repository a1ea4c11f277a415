"""What the answers of Level Zero and xpumd mean. Asking them is the agent's job.

A fault's text holds no reading, so it stays the same for as long as the fault does.
"""

import math
from collections.abc import Iterable

import msgspec

from accelplane_devices.gpu.settings import DOMAIN, GpuSettings
from accelplane_devices.model import Device, Mount
from accelplane_devices.settings import share_ids

_SEVERITIES = {2: "warning", 3: "critical", 4: "failed"}
_LONGEST_TEXT = 200


class Readings(msgspec.Struct, frozen=True, kw_only=True):
    """One GPU as Level Zero sees it. None is unknown: no answer, or one with an error code."""

    memory_ok: bool | None = None
    bus_ok: bool | None = None
    soc_ok: bool | None = None
    global_temperature: float | None = None
    gpu_temperature: float | None = None
    memory_temperature: float | None = None


def level_zero_fault(settings: GpuSettings, readings: Readings) -> str | None:
    parts = {"memory": readings.memory_ok, "bus": readings.bus_ok, "SoC": readings.soc_ok}
    sensors = (
        ("global", readings.global_temperature, settings.temp_limit),
        ("GPU", readings.gpu_temperature, settings.gpu_temp_limit),
        ("memory", readings.memory_temperature, settings.memory_temp_limit),
    )
    faults = [f"Level Zero reports a {part} fault" for part, ok in parts.items() if ok is False]
    faults += [
        f"the {sensor} temperature is above its limit of {limit} C"
        for sensor, degrees, limit in sensors
        if degrees is not None and math.isfinite(degrees) and int(degrees) > limit
    ]
    return "; ".join(faults) or None


def xpumd_fault(entries: Iterable[tuple[str, int, str]]) -> str | None:
    """From the name, severity and reason of each of a GPU's health entries."""
    faults = {
        f"{name} {_SEVERITIES.get(severity, 'failed')}{f' ({reason})' if reason else ''}"
        for name, severity, reason in entries
        if severity >= min(_SEVERITIES)
    }
    return f"xpumd reports {', '.join(sorted(faults))}"[:_LONGEST_TEXT] if faults else None


def wsl_devices(settings: GpuSettings, indices: Iterable[int]) -> tuple[Device, ...]:
    """WSL has no sysfs for GPUs: one node serves them all, and Level Zero's index picks one."""
    return tuple(
        Device(
            name=f"card{index}",
            resource=f"{DOMAIN}/dxg",
            ids=share_ids(f"card{index}", settings.shared_dev_num),
            nodes=(f"{settings.prefix}/dev/dxg",),
            mounts=(Mount("/usr/lib/wsl"),),
            attributes={"index": str(index)},
        )
        for index in sorted(set(indices))
    )
