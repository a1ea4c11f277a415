"""What a node's agent knows about one device family, as it keeps it on the bus."""

from typing import Literal

import msgspec

FamilyState = Literal["serving", "waiting", "idle", "standing_by", "failing"]
"""
serving: the kubelet has the devices of every resource.
waiting: there are devices, and the kubelet has not taken all their resources yet.
idle: the scan found nothing to offer.
standing_by: another process serves the family on this node.
failing: the latest scan failed or has not ended; the devices are those of the last good one.
"""


class _Record(msgspec.Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    pass


class InventoryDevice(_Record, frozen=True, kw_only=True):
    """One device under one resource."""

    name: str
    resource: str
    shares: int = 1
    """How many ids the kubelet can book on it."""
    healthy: bool = True
    reason: str | None = None
    """Why it is unhealthy."""
    nodes: tuple[str, ...] = ()
    numa_nodes: tuple[int, ...] = ()
    pci_address: str | None = None
    model: str | None = None
    driver: str | None = None
    memory_bytes: int | None = None
    attributes: dict[str, str] = {}


class InventoryFinding(_Record, frozen=True, kw_only=True):
    """Something that was seen and is not offered."""

    device: str
    code: str
    reason: str
    remedy: str
    level: Literal["info", "warning"] = "warning"
    pci_address: str | None = None


class Holding(_Record, frozen=True, kw_only=True):
    """What one container holds of one device. The device may have gone since."""

    namespace: str
    pod: str
    container: str
    resource: str
    device: str
    """The `name` of an `InventoryDevice`."""
    shares: int = 1


class FamilyInventory(_Record, frozen=True, kw_only=True):
    family: str
    state: FamilyState
    reason: str | None = None
    """Why the state is not `serving`."""
    remedy: str | None = None
    settings: dict[str, object] = {}
    """The settings in force, spelt as in the config file: `{"mode": "region"}`."""
    devices: tuple[InventoryDevice, ...] = ()
    findings: tuple[InventoryFinding, ...] = ()
    holdings: tuple[Holding, ...] = ()
    """The ledger: who holds the family's devices, as the kubelet last told it."""
    holdings_error: str | None = None
    """Why the kubelet cannot be asked at present; `holdings` may then be out of date."""
    labels: dict[str, str] | None = None
    """What the Node should be labelled with; None while that is not known."""
