"""The in-process transport, for services that share an event loop."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
import anyio.lowlevel

from accelplane_bus import subjects
from accelplane_bus.transport import Connection, Dropped, Receive


class Hub:
    """Messages cross it as the same bytes that NATS would carry."""

    address = "in-process"

    def __init__(self) -> None:
        self._connections: list[_HubConnection] = []

    @asynccontextmanager
    async def connect(self, receive: Receive, dropped: Dropped) -> AsyncIterator[Connection]:
        connection = _HubConnection(self._connections, receive)
        self._connections.append(connection)
        try:
            yield connection
        finally:
            self._connections.remove(connection)


class _HubConnection:
    def __init__(self, peers: list["_HubConnection"], receive: Receive) -> None:
        self._peers = peers
        self._receive = receive
        self._patterns: set[str] = set()

    async def subscribe(self, pattern: str) -> None:
        self._patterns.add(pattern)

    async def unsubscribe(self, pattern: str) -> None:
        self._patterns.discard(pattern)

    async def publish(self, subject: str, payload: bytes) -> None:
        for peer in self._peers:
            for pattern in peer._patterns:
                if subjects.matches(pattern, subject):
                    peer._receive(pattern, subject, payload)
        await anyio.lowlevel.cancel_shielded_checkpoint()

    async def lost(self) -> str:
        await anyio.sleep_forever()
        raise AssertionError("an in-process link does not break")
