"""The owner's side of retained state."""

import math
import os
import time
from collections.abc import Callable, Iterator
from typing import Generic

import msgspec

from accelplane_bus import subjects
from accelplane_bus.endpoint import Endpoint, Message
from accelplane_bus.messages import (
    MAX_PART_BYTES,
    MAX_PARTS,
    Alive,
    Closed,
    Part,
    Topic,
    Update,
    Value,
    decode_ask,
    encode,
)
from accelplane_bus.transport import Dropped

_MAX_WAITING_READERS = 256


class StateWriter(Endpoint, Generic[Value]):
    """Holds the whole state, and sends changes as they come and all of it on every reconnect.

    Changes to one key merge while they wait, so a slow or absent bus costs no memory.
    """

    def __init__(
        self, topic: Topic[Value], owner: str, wake: Callable[[], None], dropped: Dropped
    ) -> None:
        self.patterns = (subjects.ask(topic.name), subjects.ask(topic.name, owner))
        self._topic = topic
        self._subject = subjects.state(topic.name, owner)
        self._wake = wake
        self._dropped = dropped
        self._epoch = os.urandom(8).hex()
        self._seq = 0
        self._version = self._sent_version = 0
        self._current_as_of = math.inf
        self._values: dict[str, msgspec.Raw] = {}
        self._changed: set[str] = set()
        self._resend = True
        self._asked: dict[str, float] = {}

    def put(self, key: str, value: Value) -> None:
        encoded = msgspec.Raw(encode(value))
        if self._values.get(key) != encoded:
            self._values[key] = encoded
            self._touch(key)

    def delete(self, key: str) -> None:
        if self._values.pop(key, None) is not None:
            self._touch(key)

    def confirm(self, version: int, as_of: float) -> None:
        """For a copy of another source: it is at `version`, and held every change up to `as_of`.

        `as_of` is a `time.monotonic`. From the first call on, readers take the state as stale once
        the topic's `stale_after` has passed since that time.
        """
        self._version = version
        self._current_as_of = as_of

    def receive(self, subject: str, payload: bytes) -> None:
        ask = decode_ask(payload)
        if len(self._asked) >= _MAX_WAITING_READERS and ask.reader not in self._asked:
            self._dropped("queue_full")
            return
        self._asked[ask.reader[:64]] = ask.at
        self._resend |= ask.resend
        self._wake()

    def connected(self) -> None:
        self._resend = True

    def outgoing(self) -> Iterator[Message]:
        # Both are made before either is sent, so that the answer describes this very update.
        frames = self._update() + self._answer()
        return ((self._subject, frame) for frame in frames)

    def farewell(self) -> Message:
        return self._subject, encode(Closed(v=1, epoch=self._epoch, seq=self._seq))

    def _touch(self, key: str) -> None:
        self._changed.add(key)
        if len(self._changed) > 2 * len(self._values) + 100:  # keys came and went, unsent
            self._resend, self._changed = True, set()
        self._wake()

    def _update(self) -> list[bytes]:
        whole = self._resend
        if not (whole or self._changed or self._version != self._sent_version):
            return []
        keys = list(self._values) if whole else sorted(self._changed)
        self._resend, self._changed, self._sent_version = False, set(), self._version
        self._seq += 1
        payload = encode(
            Update(
                v=1,
                epoch=self._epoch,
                seq=self._seq,
                whole=whole,
                version=self._version,
                put={key: self._values[key] for key in keys if key in self._values},
                delete=[key for key in keys if key not in self._values],
            )
        )
        return [payload] if len(payload) <= MAX_PART_BYTES else self._parts(payload)

    def _parts(self, payload: bytes) -> list[bytes]:
        starts = range(0, len(payload), MAX_PART_BYTES)
        if len(starts) > MAX_PARTS:  # readers see the gap, and take the state as stale
            self._dropped("too_large")
            return []
        return [
            encode(
                Part(
                    v=1,
                    epoch=self._epoch,
                    seq=self._seq,
                    index=index,
                    count=len(starts),
                    data=payload[start : start + MAX_PART_BYTES],
                )
            )
            for index, start in enumerate(starts)
        ]

    def _answer(self) -> list[bytes]:
        if not self._asked:
            return []
        asked, self._asked = self._asked, {}
        age = max(0.0, time.monotonic() - self._current_as_of)
        valid_for = max(0.0, self._topic.stale_after - age)
        return [
            encode(Alive(v=1, epoch=self._epoch, seq=self._seq, asked=asked, valid_for=valid_for))
        ]
