"""Compares each node's fresh inventory with what has been told, and tells the difference.

It makes at most one look-up and one Event per `GAP_SECONDS`. Work waits as a key, and is done
from the state of that moment, so a backlog costs little memory and never tells old news. In a
backlog, Nodes go before pods.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import anyio

from accelplane_api.inventory import FamilyInventory
from accelplane_api.names import is_object_name
from accelplane_api.objects import NODE, POD, Object, version_number
from accelplane_api.workloads import Identity, Part, Workload, family_of
from accelplane_bus.reader import StateReader
from accelplane_bus.topics import INVENTORY
from accelplane_controller.context import Context
from accelplane_controller.device_events.notices import (
    RECOVERED,
    UNHEALTHY,
    DeviceKey,
    Faults,
    notices,
    read_back,
)
from accelplane_controller.viewer.fleet import families_of
from accelplane_kube.errors import ApiError
from accelplane_kube.events import EVENT, Subject
from accelplane_kube.queue import WorkQueue
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.logs import log

GAP_SECONDS = 0.2
_GONE = "it has left the node, or is no longer offered"


class _Audience(NamedTuple):
    """A node, or with `pod` one of its pods."""

    node: str
    namespace: str = ""
    pod: str = ""


@dataclass
class _Told:
    uid: str = ""
    faults: Faults = field(default_factory=dict)


class _Involved(Part, frozen=True, kw_only=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""


class _PastEvent(Object, frozen=True, kw_only=True):
    involved_object: _Involved = _Involved()
    reason: str = ""
    message: str = ""


class _Node(Object, frozen=True, kw_only=True):
    metadata: Identity = Identity()


class _Health:
    """One node, by its fresh inventories only."""

    def __init__(self, inventories: StateReader[FamilyInventory], node: str) -> None:
        fresh = [
            each.inventory
            for each in families_of(inventories, node)
            if each.silent_seconds is None and each.inventory.state != "standing_by"
        ]
        self.families = {inventory.family for inventory in fresh}
        self.faults: dict[DeviceKey, str | None] = {
            DeviceKey.of(each.resource, each.name): (
                None if each.healthy else each.reason or "no reason was given"
            )
            for inventory in fresh
            for each in inventory.devices
        }
        self.holders: dict[DeviceKey, set[str]] = {}
        self.held: dict[_Audience, set[DeviceKey]] = {}
        present = {device.name for device in self.faults}
        for holding in (holding for inventory in fresh for holding in inventory.holdings):
            device = DeviceKey.of(holding.resource, holding.device)
            if device.name not in present:  # a device that is only offered anew has not failed
                self.faults[device] = _GONE
            self.holders.setdefault(device, set()).add(f"{holding.namespace}/{holding.pod}")
            if is_object_name(holding.namespace) and is_object_name(holding.pod):
                pod = _Audience(node, holding.namespace, holding.pod)
                self.held.setdefault(pod, set()).add(device)

    def concerning(self, audience: _Audience) -> dict[DeviceKey, str | None]:
        if not audience.pod:
            return self.faults
        held = self.held.get(audience, set())
        return {device: self.faults[device] for device in held if device in self.faults}


class DeviceEvents:
    """For one term as leader."""

    def __init__(self, context: Context, inventories: StateReader[FamilyInventory]) -> None:
        self._api = context.api
        self._events = context.events
        self._inventories = inventories
        self._told: dict[str, dict[_Audience, _Told]] = {}
        self._failure: int | None = None

    async def recall(self) -> None:
        """Learn from the cluster's Events what we, or the leader before us, have told."""
        ours = {"fieldSelector": f"reportingComponent={self._api.field_manager}"}
        backoff = Backoff(0.5, 30)
        while True:
            try:
                past = (await self._api.list(EVENT, _PastEvent, selectors=ours)).items
                break
            except ApiError as error:
                self._complain(error)
                await anyio.sleep(backoff.next())
        for event in sorted(past, key=lambda each: version_number(each.metadata.resource_version)):
            if event.reason in (UNHEALTHY, RECOVERED) and (about := read_back(event.message)):
                (node, faults), to = about, event.involved_object
                audience = _Audience(node, to.namespace, to.name if to.namespace else "")
                told = self._told_to(audience, to.uid)
                told.faults = {d: why for d, why in told.faults.items() if d not in faults}
                if event.reason == UNHEALTHY:
                    told.faults |= faults

    async def catch_up(self, audience: _Audience) -> list[_Audience]:
        """Tell one audience its news. For a node, returns the pods that have news too."""
        health = _Health(self._inventories, audience.node)
        if self._has_news(audience, health):
            try:
                await self._tell(audience)
            except ApiError as error:
                self._complain(error)
                raise
        if audience.pod:
            return []
        self._forget_what_has_gone(audience.node, health)
        return [pod for pod in health.held if self._has_news(pod, health)]

    def _has_news(self, audience: _Audience, health: _Health) -> bool:
        told = self._told.get(audience.node, {}).get(audience, _Told()).faults
        faults = health.concerning(audience)
        return any((fault is not None) != (device in told) for device, fault in faults.items())

    async def _tell(self, audience: _Audience) -> None:
        subject = await self._look_up(audience)
        self._failure = None
        health = _Health(self._inventories, audience.node)
        now, told = health.concerning(audience), self._told_to(audience, subject and subject.uid)
        failed = {d: why for d, why in now.items() if why is not None and d not in told.faults}
        healed = {d: why for d, why in told.faults.items() if d in now and now[d] is None}
        told.faults = {d: why for d, why in told.faults.items() if d not in healed} | failed
        holders = {} if audience.pod else health.holders
        news = [
            *notices(audience.node, healed, recovered=True, holders=holders),
            *notices(audience.node, failed, recovered=False, holders=holders),
        ]
        if subject is not None:
            for notice in news:
                self._events.record(subject, *notice)
        await anyio.sleep(GAP_SECONDS * max(1, len(news)))

    async def _look_up(self, audience: _Audience) -> Subject | None:
        if not audience.pod:
            node = await self._api.find(NODE.path(None, audience.node), _Node)
            return Subject(NODE, audience.node, node.metadata.uid) if node else None
        pod = await self._api.find(POD.path(audience.namespace, audience.pod), Workload)
        if pod is None or pod.spec.node_name != audience.node:
            return None
        return Subject(POD, audience.pod, pod.metadata.uid, audience.namespace)

    def _told_to(self, audience: _Audience, uid: str | None) -> _Told:
        """An object that has taken another's name has been told nothing."""
        on_node = self._told.setdefault(audience.node, {})
        if audience not in on_node or on_node[audience].uid != (uid or ""):
            on_node[audience] = _Told(uid or "")
        return on_node[audience]

    def _forget_what_has_gone(self, node: str, health: _Health) -> None:
        on_node = self._told.pop(node, {})
        for audience, told in on_node.items():
            now = health.concerning(audience)
            told.faults = {
                device: reason
                for device, reason in told.faults.items()
                if device in now
                or health.faults.get(device)  # a restarted agent has yet to learn who holds it
                or family_of(device.resource) not in health.families
            }
        remaining = {audience: told for audience, told in on_node.items() if told.faults}
        if remaining and self._inventories.replicas(node):
            self._told[node] = remaining

    def _complain(self, error: ApiError) -> None:
        if error.status != self._failure:
            log.warning("device_events.deferred", reason=str(error))
        self._failure = error.status


async def run_device_events(context: Context) -> None:
    if not context.bus.configured:
        return
    queue: WorkQueue[_Audience] = WorkQueue(first_retry=1)

    def on_change(node: str) -> None:
        if is_object_name(node):
            queue.add(_Audience(node))

    async with context.bus.reader(INVENTORY, on_change) as inventories:
        for replica in inventories.replicas():
            on_change(replica.owner)
        events = DeviceEvents(context, inventories)

        async def work(audience: _Audience) -> None:
            for pod in await events.catch_up(audience):
                queue.add(pod)

        await events.recall()
        await queue.run(work)
