"""What a Node must be told, given what its agents have published."""

from collections.abc import Iterable, Mapping

import msgspec
from msgspec.structs import force_setattr

from accelplane_api.inventory import FamilyInventory
from accelplane_api.node_labels import EXTENDED_RESOURCES, family_of, why_refused
from accelplane_api.objects import Manifest, Metadata, Object
from accelplane_api.quantity import parse_quantity

RECORD = "accelplane/labels"
"""The annotation that lists what we have set. Nothing else is ever removed."""

_NFD = "nfd.node.kubernetes.io"

Wanted = Mapping[str, Mapping[str, str]]
"""By family. Nothing is known of a family that is not there."""


class _Annotations(msgspec.Struct, frozen=True):
    record: str = msgspec.field(default="", name=RECORD)
    nfd_labels: str | None = msgspec.field(default=None, name=f"{_NFD}/feature-labels")
    nfd_worker: str | None = msgspec.field(default=None, name=f"{_NFD}/worker.version")


class _Metadata(Metadata, frozen=True, kw_only=True):
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    annotations: _Annotations = _Annotations()

    def __post_init__(self) -> None:
        force_setattr(self, "labels", {k: v for k, v in self.labels.items() if family_of(k)})


class _Status(msgspec.Struct, frozen=True):
    capacity: dict[str, str] = {}

    def __post_init__(self) -> None:
        ours = {k: v for k, v in self.capacity.items() if k in EXTENDED_RESOURCES}
        force_setattr(self, "capacity", ours)


class Node(Object, frozen=True, kw_only=True):
    """Keeps only the labels and amounts that can be ours."""

    metadata: _Metadata = _Metadata()
    status: _Status = _Status()

    @property
    def has_nfd(self) -> bool:
        annotations = self.metadata.annotations
        return annotations.nfd_labels is not None or annotations.nfd_worker is not None


def wanted_by(inventories: Iterable[tuple[str, FamilyInventory]]) -> tuple[Wanted, str | None]:
    """From one node's fresh state, with why any part of it is refused."""
    wanted, refusal = {}, None
    for family, inventory in inventories:
        if inventory.labels is None or inventory.state in ("standing_by", "failing"):
            continue
        if reason := why_refused(family, inventory.labels):
            refusal = f"{family[:20]!r}: {reason}"
        else:
            wanted[family] = inventory.labels
    return wanted, refusal


def patch_for(node: Node, wanted: Wanted) -> Manifest | None:
    """A merge patch for the Node's status, which takes its metadata too. None if all is well."""
    values = {name: value for labels in wanted.values() for name, value in labels.items()}
    recorded = set(filter(family_of, node.metadata.annotations.record.split(",")))
    gone = {name for name in recorded - values.keys() if family_of(name) in wanted}
    labels = {name: v for name, v in values.items() if node.metadata.labels.get(name) != v}
    amounts = {
        name: value
        for name, value in values.items()
        if name in EXTENDED_RESOURCES and _amount(node, name) != int(value)
    }
    if node.has_nfd or not (labels or amounts or gone):
        return None
    resources = amounts | dict.fromkeys(gone.intersection(EXTENDED_RESOURCES))
    record = ",".join(sorted((recorded - gone).union(labels, amounts)))
    return {
        "metadata": {
            "resourceVersion": node.metadata.resource_version,  # or the record could lose a name
            "labels": labels | dict.fromkeys(gone),
            "annotations": {RECORD: record or None},
        },
        "status": {"capacity": resources, "allocatable": resources},
    }


def _amount(node: Node, resource: str) -> int | None:
    try:
        return int(parse_quantity(node.status.capacity[resource]))
    except (KeyError, ValueError):
        return None
