"""Nodes and pods, as far as they bear on who gets which device."""

from collections import Counter
from collections.abc import Iterable, Mapping
from math import ceil

import msgspec

from accelplane_api.names import FAMILY_NAMES
from accelplane_api.objects import Metadata, Object
from accelplane_api.pods import Resources
from accelplane_api.quantity import Quantity, parse_quantity

DOMAINS = tuple(f"{family}.intel.com" for family in FAMILY_NAMES)
REJECTED = "UnexpectedAdmissionError"
"""A pod's `status.reason` when its kubelet could not give it a device."""


def family_of(resource: str) -> str | None:
    """`gpu` for `gpu.intel.com/i915`. None for a resource that is not ours."""
    domain, slash, _ = resource.partition("/")
    return domain.partition(".")[0] if slash and domain in DOMAINS else None


def our_amounts(quantities: Mapping[str, Quantity]) -> Counter[str]:
    """Our resources among them, without those of amount 0. Raises ValueError."""
    ours = {name: ceil(parse_quantity(q)) for name, q in quantities.items() if family_of(name)}
    return +Counter(ours)


class Part(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class Consumer(Part, frozen=True, kw_only=True):
    """A container."""

    name: str = ""
    resources: Resources | None = None
    restart_policy: str | None = None

    @property
    def amounts(self) -> Counter[str]:
        given = self.resources or Resources()
        return our_amounts((given.requests or {}) | (given.limits or {}))


class Consumers(Part, frozen=True, kw_only=True):
    """A pod's spec."""

    node_name: str = ""
    containers: tuple[Consumer, ...] = ()
    init_containers: tuple[Consumer, ...] = ()

    @property
    def demand(self) -> Counter[str]:
        """The most of each of our resources that is in use at one time, as the scheduler counts."""
        sidecars, peak = Counter[str](), Counter[str]()
        for container in self.init_containers:
            peak |= sidecars + container.amounts
            if container.restart_policy == "Always":
                sidecars += container.amounts
        return peak | _total([sidecars, *(container.amounts for container in self.containers)])


def _total(amounts: Iterable[Counter[str]]) -> Counter[str]:
    return sum(amounts, Counter[str]())


class Owner(Part, frozen=True, kw_only=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    controller: bool = False


class Identity(Metadata, frozen=True, kw_only=True):
    uid: str = ""
    owner_references: tuple[Owner, ...] = ()
    deletion_timestamp: str | None = None

    @property
    def recreator(self) -> Owner | None:
        """The pod's controller, if it is of a kind that is known to replace a deleted pod."""
        controllers = (owner for owner in self.owner_references if owner.controller)
        return next((o for o in controllers if (o.api_version, o.kind) in _RECREATORS), None)


_RECREATORS = {
    ("v1", "ReplicationController"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
}


class Outcome(Part, frozen=True, kw_only=True):
    """A pod's status."""

    phase: str = ""
    reason: str = ""
    message: str = ""


class Workload(Object, frozen=True, kw_only=True):
    """A pod."""

    metadata: Identity = Identity()
    spec: Consumers = Consumers()
    status: Outcome = Outcome()
