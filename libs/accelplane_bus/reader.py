"""The reader's side of retained state: a copy per owner, and whether it can be trusted."""

import math
import os
import time
from collections.abc import Callable, Iterator
from typing import Generic

import msgspec

from accelplane_bus import subjects
from accelplane_bus.endpoint import Endpoint, Message
from accelplane_bus.messages import (
    MAX_PARTS,
    UNREADABLE,
    Alive,
    Ask,
    Closed,
    Part,
    Topic,
    Update,
    Value,
    decode_frame,
    encode,
)
from accelplane_bus.transport import Dropped

_MAX_OWNERS = 20_000
_MAX_LIVES_PER_OWNER = 16  # a node has at most an agent and one plugin per family


class Replica(Generic[Value]):
    """What one life of one owner has published. A value is replaced, never changed in place."""

    def __init__(self, owner: str) -> None:
        self.owner = owner
        self.values: dict[str, Value] = {}
        self.version = 0
        self.heard_at = time.monotonic()
        self._fresh_until = -math.inf
        self._seq: int | None = None  # None while an update is known to be missing
        self._parts: list[bytes] = []
        self._resend_asked_at = -math.inf

    @property
    def fresh(self) -> bool:
        return time.monotonic() < self._fresh_until


class StateReader(Endpoint, Generic[Value]):
    """Follows every owner of a topic."""

    def __init__(self, topic: Topic[Value], wake: Callable[[], None], dropped: Dropped) -> None:
        self.followers: list[Callable[[str], None]] = []
        """Each is told whose state has changed or become fresh."""
        self.patterns = (subjects.state(topic.name),)
        self.due = -math.inf
        self._topic = topic
        self._decode = msgspec.json.Decoder(topic.value_type).decode
        self._wake = wake
        self._dropped = dropped
        self._id = os.urandom(8).hex()
        self._owners: dict[str, dict[str, Replica[Value]]] = {}
        self._questions: dict[str | None, bool] = {None: True}  # whom to ask, and to resend?

    def replicas(self, owner: str | None = None) -> list[Replica[Value]]:
        """Of all owners or of one, stale ones included. Several processes may share a name."""
        lives = self._owners.values() if owner is None else [self._owners.get(owner, {})]
        return [replica for by_epoch in lives for replica in by_epoch.values()]

    def newest(self) -> Replica[Value] | None:
        """For owners that copy one source: the fresh replica that has seen the most of it."""
        fresh = (replica for replica in self.replicas() if replica.fresh)
        return max(fresh, key=lambda replica: replica.version, default=None)

    def connected(self) -> None:
        self._questions = {None: True}

    def outgoing(self) -> Iterator[Message]:
        now = time.monotonic()
        if now >= self.due:
            self.due = now + self._topic.ask_every
            self._questions.setdefault(None, False)
            for known in list(self._owners):
                self._forget(known, now)
        questions, self._questions = self._questions, {}
        for owner, resend in questions.items():
            ask = Ask(v=1, reader=self._id, at=now, resend=resend)
            yield subjects.ask(self._topic.name, owner), encode(ask)

    def receive(self, subject: str, payload: bytes) -> None:
        frame = decode_frame(payload)
        replica = self._replica(subjects.name_at(subject, 3), frame.epoch)
        if replica is None:
            self._dropped("queue_full")
            return
        replica.heard_at = time.monotonic()
        match frame:
            case Update():
                self._update(replica, frame)
            case Part():
                self._part(replica, frame)
            case Alive():
                self._alive(replica, frame)
            case Closed():
                replica._fresh_until = -math.inf
                self._on_change(replica.owner)

    def _on_change(self, owner: str) -> None:
        for follower in self.followers:
            follower(owner)

    def _replica(self, owner: str, epoch: str) -> Replica[Value] | None:
        if owner not in self._owners and len(self._owners) >= _MAX_OWNERS:
            return None
        lives = self._owners.setdefault(owner, {})
        if epoch not in lives:
            if len(lives) >= _MAX_LIVES_PER_OWNER:
                del lives[min(lives, key=lambda known: lives[known].heard_at)]
            lives[epoch] = Replica(owner)
        return lives[epoch]

    def _update(self, replica: Replica[Value], update: Update) -> None:
        if replica._seq is not None and update.seq <= replica._seq:
            return
        if not update.whole and update.seq - 1 != replica._seq:
            self._missed(replica)
            return
        try:
            values = {key: self._decode(value) for key, value in update.put.items()}
        except UNREADABLE:
            self._missed(replica)
            raise
        if update.whole:
            replica.values.clear()
        replica.values.update(values)
        for key in update.delete:
            replica.values.pop(key, None)
        replica.version, replica._seq = update.version, update.seq
        if update.whole and not replica.fresh:
            self._ask(replica.owner, resend=False)
        self._on_change(replica.owner)

    def _part(self, replica: Replica[Value], part: Part) -> None:
        if part.index == 0:
            replica._parts = []
        if part.index != len(replica._parts) or part.count > MAX_PARTS or part.index >= part.count:
            replica._parts = []
            self._missed(replica)
            return
        replica._parts.append(part.data)
        if len(replica._parts) == part.count:
            whole, replica._parts = b"".join(replica._parts), []
            self._update(replica, msgspec.json.decode(whole, type=Update))

    def _alive(self, replica: Replica[Value], alive: Alive) -> None:
        if alive.seq != replica._seq:
            self._missed(replica)
        elif (asked_at := alive.asked.get(self._id)) is not None:
            was_fresh = replica.fresh
            valid_for = min(alive.valid_for, self._topic.stale_after)
            replica._fresh_until = min(asked_at, replica.heard_at) + valid_for
            if replica.fresh and not was_fresh:
                self._forget(replica.owner, replica.heard_at)
                self._on_change(replica.owner)

    def _missed(self, replica: Replica[Value]) -> None:
        replica._seq, replica._fresh_until = None, -math.inf
        if replica.heard_at - replica._resend_asked_at >= self._topic.ask_every:
            replica._resend_asked_at = replica.heard_at
            self._ask(replica.owner, resend=True)

    def _ask(self, owner: str, *, resend: bool) -> None:
        self._questions[owner] = resend or self._questions.get(owner, False)
        self._wake()

    def _forget(self, owner: str, now: float) -> None:
        """Drop the owner's lives that are long silent, or whose keys a fresh life now holds."""
        lives = self._owners[owner]
        taken_over = {key for replica in lives.values() if replica.fresh for key in replica.values}
        for epoch, replica in list(lives.items()):
            replaced = replica.values and replica.values.keys() <= taken_over
            if not replica.fresh and (
                replaced or now - replica.heard_at > self._topic.forget_after
            ):
                del lives[epoch]
                self._on_change(owner)
        if not lives:
            del self._owners[owner]
