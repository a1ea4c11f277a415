"""The latest events, so that a reader can look back, and lose nothing when it reconnects."""

import os
import time
from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import anyio
import msgspec

from accelplane_api.view import EventBatch

MAX_EVENTS = 5000
MAX_BYTES = 4 * 1024 * 1024
_BATCH = 200

Record = dict[str, Any]


class _Entry(NamedTuple):
    heard_at: float
    encoded: bytes


class Journal:
    """A cursor is this process's name and the number of the next event."""

    def __init__(self) -> None:
        self._name = os.urandom(8).hex()
        self._entries: deque[_Entry] = deque()
        self._bytes = 0
        self._end = 0
        self._whole_since = time.monotonic()
        self._grown = anyio.Event()

    def add(self, record: Record) -> None:
        entry = _Entry(time.monotonic(), msgspec.json.encode(record))
        self._entries.append(entry)
        self._bytes += len(entry.encoded)
        self._end += 1
        while len(self._entries) > MAX_EVENTS or self._bytes > MAX_BYTES:
            self._whole_since, dropped = self._entries.popleft()
            self._bytes -= len(dropped)
        self._grown.set()

    def cursor(self, seconds_ago: float = 0) -> str:
        since = time.monotonic() - seconds_ago
        recent = sum(entry.heard_at > since for entry in self._entries)
        return f"{self._name}:{self._end - recent}"

    def reaches_back(self, seconds: float) -> bool:
        return self._whole_since < time.monotonic() - seconds

    def knows(self, cursor: str) -> bool:
        name, _, number = cursor.partition(":")
        is_number = number.isdecimal() and len(number) < 20
        return name == self._name and is_number and int(number) <= self._end

    def is_at_end(self, cursor: str) -> bool:
        return cursor == f"{self._name}:{self._end}"

    async def wait(self, cursor: str) -> None:
        """Until there is an event after the cursor."""
        while self.is_at_end(cursor):
            if self._grown.is_set():
                self._grown = anyio.Event()
            await self._grown.wait()

    def read(self, cursor: str, keep: Callable[[Record], bool]) -> EventBatch:
        """The next few events after a cursor that it `knows`."""
        offset = int(cursor.partition(":")[2]) - (first := self._end - len(self._entries))
        start = max(offset, 0)
        entries = list(islice(self._entries, start, start + _BATCH))
        records = (msgspec.json.decode(entry.encoded) for entry in entries)
        return EventBatch(
            cursor=f"{self._name}:{first + start + len(entries)}",
            records=tuple(filter(keep, records)),
            gap=offset < 0,
        )
