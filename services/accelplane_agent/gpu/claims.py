"""What the node's containers ask of one GPU resource, and which of them the kubelet is admitting.

The kubelet does not say whom a call is for. But it admits one pod at a time and serves its
containers in order, so the call is for the first container that has nothing yet.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from accelplane_api.node_labels import MEMORY, MILLICORES, TILES
from accelplane_api.pods import Container
from accelplane_api.quantity import parse_quantity
from accelplane_devices.gpu import gas
from accelplane_devices.gpu.placement import Amounts
from accelplane_devices.model import without_share
from accelplane_kubelet.pod_resources import Held, Holders
from accelplane_kubelet.pods import ListedPod


class Claim(NamedTuple):
    container: Container
    position: int | None
    """In `spec.containers`; None for an init container or a sidecar."""
    lasts: bool
    """False for an ordinary init container, whose ids the kubelet passes on to later ones."""
    shares: int
    demand: Amounts
    """For each share."""
    ids: tuple[str, ...]
    """Empty until it has been served, and after our restart for an ordinary init container."""


class Tenant(NamedTuple):
    pod: ListedPod
    claims: list[Claim]
    """In the order in which the kubelet serves them."""
    waiting: list[Claim]

    @property
    def annotations(self) -> Mapping[str, str]:
        return self.pod.metadata.annotations or {}

    def load(self) -> dict[str, Amounts]:
        """By card. An init container counts while it may still run, and only for its excess."""
        load: dict[str, Amounts] = {}
        lasting = [(share, c.demand) for c in self.claims if c.lasts for share in c.ids]
        for share, demand in lasting:
            load[without_share(share)] = load.get(without_share(share), Amounts()).plus(demand)
        if self.pod.status.phase == "Pending" and not self.waiting:
            for claim in (claim for claim in self.claims if not claim.lasts):
                for share in claim.ids or [share for share, _ in lasting[: claim.shares]]:
                    card = without_share(share)
                    load[card] = load.get(card, Amounts()).at_least(claim.demand)
        return load


class Admissions:
    """Remembers, by pod UID, the little that the kubelet does not list."""

    def __init__(self) -> None:
        self._served: dict[str, dict[tuple[str, str], tuple[str, ...]]] = {}
        self._arrivals: dict[str, int] = {}
        self._listings = 0

    def tenants(self, pods: Iterable[ListedPod], holders: Holders, resource: str) -> list[Tenant]:
        """Given a listing that has succeeded: pods that it lacks are forgotten."""
        present = [pod for pod in pods if pod.key in holders and not pod.has_ended]
        self._listings += 1
        uids = [pod.metadata.uid for pod in present]
        self._arrivals = {uid: self._arrivals.get(uid, self._listings) for uid in uids}
        self._served = {uid: self._served[uid] for uid in uids if uid in self._served}
        tenants = (self._tenant(pod, holders[pod.key], resource) for pod in present)
        return [tenant for tenant in tenants if tenant.claims]

    def current(self, tenants: Iterable[Tenant], shares: int) -> Tenant | None:
        """The pod whose first waiting claim is the one that a call for `shares` ids is about.

        A pod that was rejected looks as if it were waiting, for a while. It came earlier.
        """
        candidates = []
        for tenant in tenants:
            waiting = tenant.waiting
            while waiting and not waiting[0].lasts and waiting[0].shares != shares:
                waiting = waiting[1:]  # served while we could not look
            leaving = tenant.pod.metadata.deletion_timestamp is not None
            if waiting and waiting[0].shares == shares and not leaving:
                candidates.append(tenant._replace(waiting=waiting))
        return min(candidates, key=self._order, default=None)

    def serve(self, tenant: Tenant, resource: str, ids: Iterable[str]) -> None:
        served = self._served.setdefault(tenant.pod.metadata.uid, {})
        served[tenant.waiting[0].container.name, resource] = tuple(ids)

    def _order(self, tenant: Tenant) -> tuple[object, ...]:
        arrival = self._arrivals[tenant.pod.metadata.uid]
        return -arrival, gas.bound_at(tenant.annotations), tenant.pod.key

    def _tenant(self, pod: ListedPod, listed: Mapping[str, Held], resource: str) -> Tenant:
        remembered = self._served.get(pod.metadata.uid, {})
        claims = []
        for container, position, lasts in _in_starting_order(pod):
            if shares := _asked(container, resource):
                demand = Amounts(*(_asked(container, name) for name in (MEMORY, MILLICORES, TILES)))
                if container.name in listed:
                    ids = listed[container.name].get(resource, ())
                else:
                    ids = remembered.get((container.name, resource), ())
                claims.append(Claim(container, position, lasts, shares, demand.split(shares), ids))
        done = max((number for number, claim in enumerate(claims, 1) if claim.ids), default=0)
        admitted = pod.status.start_time is not None
        waiting = [c for c in claims[done:] if c.container.name in listed or not admitted]
        return Tenant(pod, claims, waiting)


def _in_starting_order(pod: ListedPod) -> Iterator[tuple[Container, int | None, bool]]:
    for container in pod.spec.init_containers or ():
        yield container, None, container.restart_policy == "Always"
    for position, container in enumerate(pod.spec.containers or ()):
        yield container, position, True


def _asked(container: Container, resource: str) -> int:
    if quantity := container.limits.get(resource) or container.requests.get(resource):
        with suppress(ValueError):
            return min(max(math.ceil(parse_quantity(quantity)), 0), 2**63)
    return 0
