"""One service's end of the bus.

Only `run` touches the network. Everything else returns at once and works the same whether the
bus is up, down or absent.
"""

import math
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio

from accelplane_bus import subjects
from accelplane_bus.endpoint import Endpoint, Message
from accelplane_bus.hub import Hub
from accelplane_bus.messages import MAX_EVENT_BYTES, UNREADABLE, Event, Topic, Value, encode
from accelplane_bus.nats_transport import NatsTransport
from accelplane_bus.reader import StateReader
from accelplane_bus.stream import EventStream
from accelplane_bus.transport import Connection, LinkDown, Transport
from accelplane_bus.writer import StateWriter
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.errors import describe
from accelplane_runtime.logs import Level, context_fields, log, timestamp
from accelplane_runtime.metrics import Metrics
from accelplane_runtime.wakeup import Wakeup

MAX_UNSENT_EVENTS = 1000
_DROP_REASONS = ("disconnected", "queue_full", "refused", "slow_reader", "too_large", "unreadable")
_BATCH_SECONDS = 0.01  # events in a burst share one write


def open_bus(
    target: str | Hub | None,
    service: str,
    metrics: Metrics | None = None,
    cert_dir: Path | None = None,
) -> "Bus":
    """A bus over NATS (a URL), within this process (a hub), or none at all."""
    metrics = metrics or Metrics()
    if isinstance(target, str):
        return Bus(NatsTransport(target, service, cert_dir) if target else None, service, metrics)
    return Bus(target, service, metrics)


class Bus:
    def __init__(self, transport: Transport | None, service: str, metrics: Metrics) -> None:
        self.configured = transport is not None
        self.connected = False
        self._transport = transport
        self._service = service
        self._endpoints: list[Endpoint] = []
        self._readers: dict[Topic[Any], StateReader[Any]] = {}
        self._unsent: deque[Message] = deque(maxlen=MAX_UNSENT_EVENTS)
        self._work = Wakeup()
        self._drops = metrics.counter("bus_dropped_total", "Bus messages lost.", ["reason"])
        if transport is not None:
            for reason in _DROP_REASONS:  # Prometheus cannot see a series rise from nothing
                self._drops.add(reason, amount=0)
            metrics.gauge(
                "bus_connected", "1 while the bus is reachable.", [], lambda: {(): self.connected}
            )

    def report(self, level: Level, event: str, /, **fields: Any) -> None:
        """Write one log line, and put the same record on the bus."""
        getattr(log, level)(event, **fields)
        if self._transport is None:
            return
        fields = context_fields() | fields
        fields.pop("service", None)
        message = Event.of(timestamp(), level, self._service, event, fields)
        payload = encode(message)
        if len(payload) > MAX_EVENT_BYTES:
            self._drops.add("too_large")
        else:
            self._send((subjects.event(self._service, message.node), payload))

    @contextmanager
    def events(
        self, service: str | None = None, keep: Callable[[Event], bool] = lambda _: True
    ) -> Iterator[EventStream]:
        """Events from now on, of all services or of one. `keep` filters before they queue."""
        stream = EventStream(service, keep, self._drops.add)
        with self._attached(stream):
            yield stream

    @asynccontextmanager
    async def writer(self, topic: Topic[Value], owner: str) -> AsyncIterator[StateWriter[Value]]:
        """Own state under a name. After the block, readers keep it and take it as stale."""
        writer = StateWriter(topic, owner, self._work.set, self._drops.add)
        try:
            with self._attached(writer):
                yield writer
        finally:
            if self.connected:
                self._send(writer.farewell())

    @asynccontextmanager
    async def reader(
        self, topic: Topic[Value], on_change: Callable[[str], None] = lambda _: None
    ) -> AsyncIterator[StateReader[Value]]:
        """`on_change` is told whose state changes or becomes fresh from now on.

        Blocks that are open on one topic share one copy, so it may hold state from the start.
        """
        if (reader := self._readers.get(topic)) is None:
            reader = self._readers[topic] = StateReader(topic, self._work.set, self._drops.add)
            self._attach(reader)
        reader.followers.append(on_change)
        try:
            yield reader
        finally:
            reader.followers.remove(on_change)
            if not reader.followers:
                self._detach(self._readers.pop(topic))

    async def run(self) -> None:
        """Keep the link up until cancelled. With no bus, return at once."""
        if self._transport is None:
            return
        backoff = Backoff(0.1, 2.0)
        complained = False
        while True:
            began = time.monotonic()
            try:
                async with self._transport.connect(self._receive, self._drops.add) as connection:
                    log.info("bus.connected", address=self._transport.address)
                    complained = False
                    await self._serve(connection)
            except* LinkDown as down:
                if not complained:
                    log.warning(
                        "bus.unreachable", address=self._transport.address, reason=describe(down)
                    )
                complained = True
            if time.monotonic() - began > 10:
                backoff.reset()
            await anyio.sleep(backoff.next())

    @contextmanager
    def _attached(self, endpoint: Endpoint) -> Iterator[None]:
        self._attach(endpoint)
        try:
            yield
        finally:
            self._detach(endpoint)

    def _attach(self, endpoint: Endpoint) -> None:
        self._endpoints = [*self._endpoints, endpoint]  # a new list, as `run` may be in the old one
        self._work.set()

    def _detach(self, endpoint: Endpoint) -> None:
        self._endpoints = [other for other in self._endpoints if other is not endpoint]
        self._work.set()

    def _send(self, message: Message) -> None:
        if len(self._unsent) == MAX_UNSENT_EVENTS:
            self._drops.add("queue_full")
        self._unsent.append(message)
        self._work.set()

    def _receive(self, pattern: str, subject: str, payload: bytes) -> None:
        for endpoint in self._endpoints:
            if pattern in endpoint.patterns:
                try:
                    endpoint.receive(subject, payload)
                except UNREADABLE:
                    self._drops.add("unreadable")

    async def _serve(self, connection: Connection) -> None:
        self.connected = True
        for endpoint in self._endpoints:
            endpoint.connected()
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._pump, connection)
                raise LinkDown(await connection.lost())
        except anyio.get_cancelled_exc_class():
            with anyio.move_on_after(0.2, shield=True), suppress(LinkDown):
                await anyio.sleep(0.01)  # for the other tasks' last words
                await self._flush(connection)
            raise
        finally:
            self.connected = False

    async def _pump(self, connection: Connection) -> None:
        subscribed: set[str] = set()
        while True:
            endpoints = self._endpoints
            wanted = {pattern for endpoint in endpoints for pattern in endpoint.patterns}
            for pattern in wanted - subscribed:
                await connection.subscribe(pattern)
            for pattern in subscribed - wanted:
                await connection.unsubscribe(pattern)
            subscribed = wanted
            for endpoint in endpoints:
                for message in endpoint.outgoing():
                    await connection.publish(*message)
            if self._unsent:
                await self._flush(connection)
                await anyio.sleep(_BATCH_SECONDS)
            due = min((endpoint.due for endpoint in endpoints), default=math.inf)
            with anyio.move_on_after(due - time.monotonic()):
                await self._work.wait()

    async def _flush(self, connection: Connection) -> None:
        """Send the events that wait now. Later ones take their turn after state."""
        for _ in range(len(self._unsent)):
            message = self._unsent.popleft()
            try:
                await connection.publish(*message)
            except LinkDown:
                self._drops.add("disconnected")
                raise
