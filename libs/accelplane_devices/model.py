"""What a device family is: a scan of the host, a choice of devices, and an allocation.

Every path in these values is the host's own (`/dev/dri/card0`), without the host root.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import msgspec

from accelplane_devices.host import Host

Settings = TypeVar("Settings", bound="FamilySettings")


class FamilySettings(
    msgspec.Struct, frozen=True, kw_only=True, rename="camel", forbid_unknown_fields=True
):
    """Base of a family's settings: its section of the config file, and its plugin flags.

    A field `shared_dev_num` is the key `sharedDevNum` and the flag `-shared-dev-num`. Every field
    has a default and is annotated with `msgspec.Meta(description=...)`, which the JSON Schema and
    `--help` show. `__post_init__` raises ValueError for what the types cannot express, and
    normalises what people spell in several ways.
    """


class Mount(msgspec.Struct, frozen=True):
    """A host path, mounted at the same path in the container."""

    path: str
    read_only: bool = True


class CdiDevice(msgspec.Struct, frozen=True, kw_only=True):
    """The CDI device `intel.cdi.k8s.io/<device_class>=<name>`."""

    device_class: str
    name: str
    edits: dict[str, object]
    """The device's `containerEdits`, spelt as in the CDI specification."""
    essential: bool = False
    """The edits carry something that the Allocate answer cannot, so they must not be lost."""


class Device(msgspec.Struct, frozen=True, kw_only=True):
    """One device under one resource. The kubelet books its `ids`, one per share."""

    name: str
    """Stable, and unique within the resource: `card0`, `dfl-port.0`, a PCI address."""
    resource: str
    """In full: `gpu.intel.com/i915`."""
    ids: tuple[str, ...]
    nodes: tuple[str, ...] = ()
    mounts: tuple[Mount, ...] = ()
    cdi: CdiDevice | None = None
    fault: str | None = None
    """Why the device is unhealthy; None while it is healthy."""
    numa_nodes: tuple[int, ...] | None = None
    """Empty if the device belongs to no NUMA node; None if that is not known."""
    pci_address: str | None = None
    model: str | None = None
    """The PCI device id, as `0x56c0`."""
    driver: str | None = None
    memory_bytes: int | None = None
    attributes: dict[str, str] = {}
    """What only this family knows, such as an FPGA's `interface_id`."""


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """Something that a scan saw and did not offer."""

    device: str
    code: str
    """A fixed word for the kind of cause, such as `no_device_node`."""
    reason: str
    remedy: str
    level: Literal["info", "warning"] = "warning"
    """`info` if this is how the node was meant to be: a PF with VFs, a device denied by config."""
    pci_address: str | None = None


class Scan(msgspec.Struct, frozen=True):
    """Both are in a stable order, so two scans of an unchanged host are equal."""

    devices: tuple[Device, ...] = ()
    findings: tuple[Finding, ...] = ()


class Allocation(msgspec.Struct, frozen=True, kw_only=True):
    """What one container gets for one resource."""

    nodes: tuple[str, ...] = ()
    mounts: tuple[Mount, ...] = ()
    cdi: tuple[CdiDevice, ...] = ()
    env: dict[str, str] = {}
    annotations: dict[str, str] = {}


def allocation_of(
    devices: Iterable[Device],
    *,
    env: dict[str, str] | None = None,
    annotations: dict[str, str] | None = None,
) -> Allocation:
    """The nodes, mounts and CDI devices of `devices`, each once, in first-seen order."""
    devices = list(devices)
    cdi = {(d.cdi.device_class, d.cdi.name): d.cdi for d in devices if d.cdi}
    return Allocation(
        nodes=tuple(dict.fromkeys(node for device in devices for node in device.nodes)),
        mounts=tuple(dict.fromkeys(mount for device in devices for mount in device.mounts)),
        cdi=tuple(cdi.values()),
        env=env or {},
        annotations=annotations or {},
    )


def without_share(identifier: str) -> str:
    """`card0` for `card0-12`. An id with no such number is left as it is."""
    stem, dash, share = identifier.rpartition("-")
    return stem if dash and share.isdecimal() else identifier


@dataclass(frozen=True, kw_only=True)
class Family(Generic[Settings]):
    name: str
    settings: type[Settings]

    scan: Callable[[Host, Settings, Scan], Scan]
    """Reads the host, given the previous scan. A bad device is a finding, never an exception."""

    allocate: Callable[[Settings, Sequence[Device]], Allocation] = lambda _, devices: allocation_of(
        devices
    )
    """Given one container's devices, each once, in the order asked for."""

    prefer: Callable[[Settings, Sequence[str], Sequence[str], int], list[str]] | None = None
    """Given the available ids, those that must be included, and how many are wanted."""

    device_of: Callable[[str], str] = without_share
    """The name of the device behind an id. A pod may hold one that no scan of ours has seen."""

    watch: tuple[str, ...] = ("/dev",)
    """The directories that hold its device nodes. They need not exist yet."""

    subsystems: tuple[str, ...] = ()
    """The kernel subsystems whose uevents call for a new scan."""

    changes_silently: bool = True
    """Its sysfs files can change with no event, so they are checked at every rescan interval."""
