"""QuickAssist virtual functions, for user-space drivers such as DPDK and qatlib."""

import heapq
from collections.abc import Sequence

from accelplane_devices.environment import numbered_addresses, resource_variable
from accelplane_devices.model import Allocation, Device, Family, allocation_of
from accelplane_devices.preference import split_request
from accelplane_devices.qat.discovery import scan
from accelplane_devices.qat.settings import QatSettings


def allocate(_: QatSettings, devices: Sequence[Device]) -> Allocation:
    env = numbered_addresses("QAT", devices)
    if devices:
        env[resource_variable(devices[0].resource, "DEVICES")] = ",".join(env.values())
    return allocation_of(devices, env=env)


def prefer(
    settings: QatSettings, available: Sequence[str], must_include: Sequence[str], size: int
) -> list[str]:
    chosen, free, wanted = split_request(available, must_include, size)
    if settings.allocation_policy == "none":
        return [*chosen, *free[:wanted]]
    key = _slot_first if settings.allocation_policy == "balanced" else str
    return chosen + heapq.nsmallest(wanted, free, key=key)


def _slot_first(address: str) -> str:
    """Device and function, then bus, then domain: the same slot of each card in turn."""
    return ":".join(reversed(address.split(":")))


FAMILY = Family(
    name="qat",
    settings=QatSettings,
    scan=scan,
    allocate=allocate,
    prefer=prefer,
    watch=("/dev/vfio", "/dev"),
    subsystems=("pci", "vfio", "uio"),
)
