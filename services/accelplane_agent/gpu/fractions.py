"""Steers the kubelet to the cards that a pod's annotations name, or to those where it fits best."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from accelplane_agent.gpu.claims import Admissions, Claim, Tenant
from accelplane_agent.node import Node
from accelplane_devices.gpu import gas
from accelplane_devices.gpu.placement import (
    Amounts,
    Card,
    capacity_of,
    ids_on,
    overdrawn,
    place,
)
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import without_share
from accelplane_kubelet.offer import Offer

_ALLOCATE_FOLLOWS_SECONDS = 2.0


class _Call(NamedTuple):
    """Whom a call of the kubelet's is for, and what the cards carry already."""

    tenant: Tenant
    load: Mapping[str, Amounts]

    @property
    def claim(self) -> Claim:
        return self.tenant.waiting[0]

    def cards(self, offer: Offer, available: Sequence[str] = ()) -> list[Card]:
        free = Counter(map(without_share, set(available)))
        return [
            Card(each.name, capacity_of(each), self.load.get(each.name, Amounts()), free[each.name])
            for each in offer.devices
        ]


class Fractions:
    """A `Steering`. With `resourceManager`, the annotations of GPU Aware Scheduling come first."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._admissions = Admissions()
        self._expected: tuple[tuple[str, frozenset[str]], float, _Call] | None = None

    async def prefer(
        self, offer: Offer, available: Sequence[str], required: Sequence[str], size: int
    ) -> Sequence[str] | None:
        self._expected = None
        if (call := await self._identify(offer, size)) is None:
            return None
        cards = call.cards(offer, [*available, *required])
        if chosen := _choose(
            offer, call.tenant, cards, [without_share(share) for share in required]
        ):
            ids = ids_on(chosen, available, required, size)
        else:
            ids = offer.prefer(available, required, size)
        until = time.monotonic() + _ALLOCATE_FOLLOWS_SECONDS
        self._expected = ((offer.resource, frozenset(ids)), until, call)
        return ids

    async def environment(self, offer: Offer, ids: Sequence[str]) -> Mapping[str, str]:
        """The kubelet may not have asked for a preference, so nothing here depends on one."""
        expected, self._expected = self._expected, None
        asked = (offer.resource, frozenset(ids))
        if expected and expected[0] == asked and time.monotonic() < expected[1]:
            call: _Call | None = expected[2]
        else:
            call = await self._identify(offer, len(ids))
        if call is None:
            return {}
        self._admissions.serve(call.tenant, offer.resource, ids)
        given = [without_share(share) for share in ids]
        named = _named(offer, call.tenant, call.claim)
        if not named:
            self._check_room(call, offer, given)
        elif Counter(named) - Counter(given):
            self._node.bus.report(
                "warning",
                "placement.overruled",
                **_about(call, offer, given),
                reason=f"the kubelet did not give it the cards in {gas.CARDS}, so it has no mask",
                remedy="check that those cards exist, are healthy and have a share left",
            )
        elif mask := _mask(call, offer):
            return {gas.MASK_VARIABLE: mask}
        return {}

    async def _identify(self, offer: Offer, shares: int) -> _Call | None:
        holders = await self._node.pod_resources.list()
        tenants = self._admissions.tenants(await self._node.pods.pods(), holders, offer.resource)
        if (tenant := self._admissions.current(tenants, shares)) is None:
            self._node.bus.report(
                "warning",
                "allocation.unsteered",
                resource=offer.resource,
                reason=f"no listed pod is waiting for {shares} of it",
            )
            return None
        load: dict[str, Amounts] = {}
        for each in tenants:
            for card, amounts in each.load().items():
                load[card] = load.get(card, Amounts()).plus(amounts)
        return _Call(tenant, load)

    def _check_room(self, call: _Call, offer: Offer, given: list[str]) -> None:
        if full := overdrawn(call.cards(offer), call.claim.demand, given):
            self._node.bus.report(
                "warning",
                "placement.overcommitted",
                **_about(call, offer, given),
                reason=f"no single card that it could get has room for it, so {', '.join(full)} "
                "now carries more than its capacity",
                remedy="ask for less, or end a pod on that card; the amounts are not enforced",
            )


def _named(offer: Offer, tenant: Tenant, claim: Claim) -> list[str]:
    if not cast(GpuSettings, offer.settings).resource_manager or claim.position is None:
        return []
    return gas.cards(tenant.annotations, claim.position)[: claim.shares]


def _choose(offer: Offer, tenant: Tenant, cards: list[Card], settled: list[str]) -> list[str]:
    """Empty if the pod has no wishes."""
    claim, *later = tenant.waiting
    if named := _named(offer, tenant, claim):
        return named
    demand = claim.demand
    if not claim.lasts:
        # Its ids go to the next containers with no question asked, so choose for those now.
        heir = next((each for each in later if each.lasts), None)
        if heir and (named := _named(offer, tenant, heir)):
            return (named * claim.shares)[: claim.shares]
        for each in later[: later.index(heir) + 1] if heir else later:
            demand = demand.at_least(each.demand)
    return place(cards, demand, claim.shares, settled) if any(demand) else []


def _about(call: _Call, offer: Offer, given: Sequence[str]) -> dict[str, str]:
    return {
        "namespace": call.tenant.pod.metadata.namespace,
        "pod": call.tenant.pod.metadata.name,
        "container": call.claim.container.name,
        "resource": offer.resource,
        "device": ",".join(dict.fromkeys(given)),
    }


def _mask(call: _Call, offer: Offer) -> str:
    counts = {capacity_of(card).tiles for card in offer.devices}
    if len(counts) != 1 or call.claim.position is None:
        return ""
    variables = {each.name: each.value for each in call.claim.container.env or ()}
    hierarchy = variables.get(gas.HIERARCHY_VARIABLE)
    return gas.tile_mask(call.tenant.annotations, call.claim.position, counts.pop(), hierarchy)
