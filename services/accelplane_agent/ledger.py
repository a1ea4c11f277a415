"""Who holds which device ids on this node.

The kubelet is the record, so nothing is lost when we restart. It is asked after each Allocate, and
on a timer while something is held, since it tells nobody of a release.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import anyio

from accelplane_agent.lookout import until_beat
from accelplane_api.objects import Key
from accelplane_bus import Bus
from accelplane_kubelet.pod_resources import Holders, NoPodResources, PodResources
from accelplane_runtime.wakeup import Wakeup

_SETTLE_SECONDS = 0.1  # the kubelet records a grant only once it has our answer
_SECOND_LOOK_SECONDS = 0.5
_LOOKS = 3
_LONGEST_YOUTH_SECONDS = 10.0


class Entry(NamedTuple):
    """The ids that one container holds of one resource."""

    pod: Key
    container: str
    resource: str
    ids: tuple[str, ...]


@dataclass(eq=False)
class _Grant:
    """An Allocate that the kubelet's list does not show."""

    resource: str
    ids: tuple[str, ...]
    earlier_pods: frozenset[Key]
    looks: int = 0
    suspects: frozenset[Key] = frozenset()
    """The pods that came at about that time, one of which got it."""

    def matches(self, entry: Entry) -> bool:
        return entry.resource == self.resource and set(self.ids) <= set(entry.ids)


class Change(NamedTuple):
    granted: list[Entry]
    released: list[Entry]
    anonymous: list[tuple[str, tuple[str, ...]]]
    """The resource and ids of grants that cannot be traced to a container."""


class Ledger:
    def __init__(self, source: PodResources, bus: Bus, interval: float) -> None:
        self.entries: frozenset[Entry] = frozenset()
        self.error: str | None = None
        self.asked = False
        """Whether the first attempt has ended, well or not."""
        self.complete = False
        """Whether an id that is in no entry is known to be free."""
        self._source = source
        self._bus = bus
        self._interval = interval
        self._followers: list[Callable[[Change], None]] = []
        self._pods: frozenset[Key] | None = None
        self._pending: list[_Grant] = []
        self._unlisted: list[_Grant] = []
        self._wanted = Wakeup()

    @contextmanager
    def followed(self, on_change: Callable[[Change], None]) -> Iterator[None]:
        self._followers.append(on_change)
        try:
            yield
        finally:
            self._followers.remove(on_change)

    def refresh(self) -> None:
        """Ask the kubelet soon. Until the first call the ledger does nothing at all."""
        self._wanted.set()

    def expect(self, resource: str, ids: tuple[str, ...]) -> None:
        """An Allocate is being granted."""
        self._pending.append(_Grant(resource, ids, self._pods or frozenset()))
        self._wanted.set()

    def booked(self) -> Iterator[tuple[str, str]]:
        """Each resource and id that is, or may be, in use."""
        holders: list[Entry | _Grant] = [*self.entries, *self._pending, *self._unlisted]
        return ((holder.resource, share) for holder in holders for share in holder.ids)

    async def run(self) -> None:
        await self._wanted.wait()
        while True:
            await self.read()
            with anyio.move_on_after(self._pause()) as pause:
                await self._wanted.wait()
                pause.deadline = math.inf
                await anyio.sleep(_SETTLE_SECONDS)

    def _pause(self) -> float:
        if self._pending:
            return min(_SECOND_LOOK_SECONDS, self._interval + _SETTLE_SECONDS)
        if self.entries or self._unlisted or not self.complete:
            return until_beat(self._interval)
        return math.inf

    async def read(self) -> None:
        before = (self.asked, self.error, self.complete, set(self.booked()), self.entries)
        answered = list(self._pending)
        # A kubelet that has just started lists its pods only bit by bit.
        mature = self._source.age() >= min(2 * self._interval, _LONGEST_YOUTH_SECONDS)
        try:
            holders = await self._source.list()
        except NoPodResources as error:
            self._fail(str(error))
            change = Change([], [], self._give_up_on(answered))
        else:
            change = self._adopt(holders, answered, complete=mature)
        self.asked = True
        after = (self.asked, self.error, self.complete, set(self.booked()), self.entries)
        if any(change) or before != after:
            for on_change in self._followers:
                on_change(change)

    def _fail(self, reason: str) -> None:
        if self.error is None:
            self._bus.report(
                "warning",
                "ledger.unavailable",
                reason=reason,
                remedy="check that the kubelet runs and that its pod-resources folder is mounted",
            )
        self.error, self.complete = self.error or reason, False

    def _adopt(self, holders: Holders, answered: list[_Grant], *, complete: bool) -> Change:
        if self.error is not None:
            self._bus.report("info", "ledger.restored")
        entries = frozenset(
            Entry(pod, container, resource, ids)
            for pod, containers in holders.items()
            for container, held in containers.items()
            for resource, ids in held.items()
            if ".intel.com/" in resource
        )
        if not complete:
            # A pod that is missing may be listed later, but not if another has its ids by now.
            taken = {(entry.resource, share) for entry in entries for share in entry.ids}
            entries |= {
                entry
                for entry in self.entries
                if entry.pod not in holders
                and taken.isdisjoint((entry.resource, share) for share in entry.ids)
            }
        new = entries - self.entries
        # A pod that is made again under its name may get the very same ids.
        granted = {entry for entry in entries if any(each.matches(entry) for each in answered)}
        granted |= {e for e in new if self._pods is not None and self.complete}
        granted |= {e for e in new if any(each.matches(e) for each in self._pending)}
        self._pending = [each for each in self._pending if not any(map(each.matches, granted))]
        released = self.entries - entries
        self.entries, self._pods = entries, frozenset(holders)
        self.error, self.complete = None, complete
        anonymous = self._give_up_on(answered)
        if complete:
            self._unlisted = [each for each in self._unlisted if each.suspects & self._pods]
        return Change(sorted(granted), sorted(released), anonymous)

    def _give_up_on(self, answered: list[_Grant]) -> list[tuple[str, tuple[str, ...]]]:
        """An ordinary init container is never listed, and holds its ids while its pod lasts."""
        anonymous = []
        for grant in answered:
            grant.looks += 1
            if grant.looks >= _LOOKS and grant in self._pending:
                self._pending.remove(grant)
                grant.suspects = (self._pods or frozenset()) - grant.earlier_pods
                if grant.suspects:
                    self._unlisted.append(grant)
                anonymous.append((grant.resource, grant.ids))
        return anonymous
