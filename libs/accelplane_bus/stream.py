"""Listening to events."""

from collections import deque
from collections.abc import Callable
from typing import Self

import msgspec

from accelplane_bus import subjects
from accelplane_bus.endpoint import Endpoint
from accelplane_bus.messages import MAX_EVENT_BYTES, Event, decode_event
from accelplane_bus.transport import Dropped
from accelplane_runtime.wakeup import Wakeup

MAX_UNREAD_EVENTS = 1000


class EventStream(Endpoint):
    """Events in the order heard. A slow listener loses the oldest, and stalls nobody."""

    def __init__(
        self, service: str | None, keep: Callable[[Event], bool], dropped: Dropped
    ) -> None:
        self.patterns = (subjects.EVENTS if service is None else subjects.events_of(service),)
        self.missed = 0
        self._keep = keep
        self._dropped = dropped
        self._unread: deque[Event] = deque(maxlen=MAX_UNREAD_EVENTS)
        self._arrived = Wakeup()

    def receive(self, subject: str, payload: bytes) -> None:
        if len(payload) > MAX_EVENT_BYTES:
            self._dropped("too_large")
            return
        # The server checks who may use a subject, so that is what says where an event is from.
        service, node = subjects.name_at(subject, 2), subjects.name_at(subject, 3)
        event = msgspec.structs.replace(decode_event(payload), service=service, node=node or None)
        if not self._keep(event):
            return
        if len(self._unread) == MAX_UNREAD_EVENTS:
            self.missed += 1
            self._dropped("slow_reader")
        self._unread.append(event)
        self._arrived.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._unread:
            await self._arrived.wait()
        return self._unread.popleft()
