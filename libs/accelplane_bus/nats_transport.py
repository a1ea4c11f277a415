"""The NATS transport. Core NATS is enough, since the bus stores nothing on the server.

The client's own reconnecting is off: it buffers out of our sight and gives up in the end. The bus
makes a new connection instead, and says everything again.
"""

import ssl
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import anyio

from accelplane_bus.transport import Connection, Dropped, LinkDown, Receive
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.imports import hidden
from accelplane_runtime.logs import log
from accelplane_runtime.tls import trust

if TYPE_CHECKING:
    from nats.aio.client import Client
    from nats.aio.subscription import Subscription

_CONNECT_SECONDS = 5
_PING_SECONDS = 3  # a silent server is given up on at the third unanswered ping
_FLUSH_SECONDS = 0.5
_INBOX_BYTES = 48 * 1024 * 1024  # per subscription: the largest update, in base64
_INBOX_MESSAGES = 20_000


class NatsTransport:
    def __init__(self, url: str, name: str, cert_dir: Path | None = None) -> None:
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0
        except ValueError:
            usable = False
        if not usable:  # the URL is not quoted back, as it may hold a password
            raise UserError("--bus must be nats://HOST:PORT or tls://HOST:PORT; omit it for no bus")
        self.address = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        self._url = parts._replace(scheme="tls").geturl() if cert_dir else url
        self._cert_dir = cert_dir
        self._name = name

    @asynccontextmanager
    async def connect(self, receive: Receive, dropped: Dropped) -> AsyncIterator[Connection]:
        connection = _NatsConnection(receive, dropped)
        try:
            await connection.open(self._url, self._name, self._tls())
            yield connection
        finally:
            with anyio.move_on_after(0.3, shield=True):
                await connection.close()

    def _tls(self) -> ssl.SSLContext | None:
        """Read for each connection, so the files may be renewed, or not be there yet."""
        if self._cert_dir is None:
            return None
        try:
            context = trust(self._cert_dir / "ca.crt")
            if (certificate := self._cert_dir / "tls.crt").exists():
                context.load_cert_chain(certificate, self._cert_dir / "tls.key", lambda: b"")
        except OSError as error:
            raise LinkDown(f"no usable certificates in {self._cert_dir}: {error}") from None
        return context


@cache
def _client_class() -> "Callable[[anyio.Event, anyio.Event], Client]":
    with hidden("aiohttp"):  # only for WebSocket URLs, at a cost of 10 MiB
        from nats.aio.client import Client

    class QuietClient(Client):
        def __init__(self, closing: anyio.Event, closed: anyio.Event) -> None:
            super().__init__()
            self._closing, self._closed = closing, closed

        async def _close(self, status: int, do_cbs: bool = True) -> None:
            """Its own tasks call this on a broken link, and the last flush would crash them."""
            self._closing.set()
            with suppress(OSError):
                await super()._close(status, do_cbs)
            self._closed.set()

    return QuietClient


class _NatsConnection:
    def __init__(self, receive: Receive, dropped: Dropped) -> None:
        self._closing, self._closed = anyio.Event(), anyio.Event()
        self._client = _client_class()(self._closing, self._closed)
        self._subscriptions: dict[str, Subscription] = {}
        self._receive = receive
        self._dropped = dropped
        self._last_error: Exception | None = None
        self._refusals: set[str] = set()

    async def open(self, url: str, name: str, tls: ssl.SSLContext | None) -> None:
        with self._failures(), anyio.fail_after(_CONNECT_SECONDS):
            await self._client.connect(
                url,
                name=name,
                tls=tls,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                ping_interval=_PING_SECONDS,
                max_outstanding_pings=2,
                error_cb=self._on_error,
            )
            if stream := getattr(self._client._transport, "_io_writer", None):
                # It makes an EOF close the link. If it is unset under TLS, asyncio logs a warning.
                stream._protocol._over_ssl = True

    async def close(self) -> None:
        try:
            with suppress(Exception):
                await self._client.close()
        finally:
            # The client tidies up only after a flush, which a frozen server never allows.
            for subscription in self._subscriptions.values():
                subscription._stop_processing()
            if stream := getattr(self._client._transport, "_io_writer", None):
                with suppress(AttributeError):  # early Python 3.11, once TLS has closed
                    stream.transport.abort()

    async def subscribe(self, pattern: str) -> None:
        from nats.aio.msg import Msg

        async def deliver(message: Msg) -> None:
            self._receive(pattern, message.subject, message.data)

        with self._failures():
            self._subscriptions[pattern] = await self._client.subscribe(
                pattern,
                cb=deliver,
                pending_bytes_limit=_INBOX_BYTES,
                pending_msgs_limit=_INBOX_MESSAGES,
            )

    async def unsubscribe(self, pattern: str) -> None:
        with self._failures():
            await self._subscriptions.pop(pattern).unsubscribe()

    async def publish(self, subject: str, payload: bytes) -> None:
        if len(payload) > self._client.max_payload:
            self._dropped("too_large")
            return
        with self._failures():
            await self._client.publish(subject, payload)

    async def lost(self) -> str:
        await self._closing.wait()
        with anyio.move_on_after(_FLUSH_SECONDS):  # a frozen server never lets it finish
            await self._closed.wait()
        error = self._client.last_error or self._last_error
        return describe(error) if error else "the server closed the connection"

    async def _on_error(self, error: Exception) -> None:
        from nats.errors import SlowConsumerError

        if isinstance(error, SlowConsumerError):
            self._dropped("slow_reader")
        elif "permissions violation" in (reason := str(error)).lower():
            self._dropped("refused")
            if reason not in self._refusals and len(self._refusals) < 100:
                self._refusals.add(reason)
                log.warning("bus.refused", reason=reason, remedy="grant this NATS user the subject")
        else:
            self._last_error = error

    @contextmanager
    def _failures(self) -> Iterator[None]:
        """Whatever the peer makes the client raise, even one that is not NATS, is a lost link."""
        try:
            yield
        except Exception as error:
            raise LinkDown(describe(self._last_error or error)) from error
