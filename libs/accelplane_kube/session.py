"""Authenticated connections to the API server, kept working while credentials rotate."""

import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import aiohttp
import anyio

from accelplane_kube.credentials import Credentials
from accelplane_kube.errors import ApiError
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.logs import log

MAX_OBJECT_BYTES = 16 * 1024 * 1024  # etcd holds 1.5 MiB per object unless told otherwise
_RELOAD_SECONDS = 60

_Opened = TypeVar("_Opened")


@contextmanager
def transport_errors() -> Iterator[None]:
    try:
        yield
    except aiohttp.WSServerHandshakeError as error:  # its own text would quote our headers
        raise ApiError(error.status, "the WebSocket was refused") from None
    except TimeoutError as error:
        raise ApiError(0, "the API server did not answer in time") from error
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        raise ApiError(0, f"cannot reach the API server: {describe(error)}") from error


class _Response(aiohttp.ClientResponse):
    """Drops a connection that cannot be used again. Closing TLS in good order would hold the
    socket and its buffers for 30 s if the server has gone silent.
    """

    def close(self) -> None:
        self._drop_connection()
        super().close()

    def release(self) -> Any:
        self._drop_connection()  # one whose answer was read to the end is in the pool by now
        return super().release()

    def _drop_connection(self) -> None:
        if self.connection and self.connection.transport:
            self.connection.transport.abort()


def _open_http(credentials: Credentials) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=credentials.open_connector(),
        response_class=_Response,
        trust_env=credentials.trust_env,
    )


class Session:
    """Credentials are read again every minute, and at once after a 401."""

    def __init__(
        self, load: Callable[[], Awaitable[Credentials]], first: Credentials, agent: str
    ) -> None:
        self._load = load
        self._agent = agent
        self._credentials = first
        self._loaded_at = time.monotonic()
        self._load_error: str | None = None
        self._reloading = anyio.Lock()
        try:
            self._http = _open_http(first)
        except OSError as error:
            raise UserError(
                f"the API server's CA or our certificate is unusable: {error}"
            ) from None

    async def close(self) -> None:
        with anyio.move_on_after(0.3, shield=True):
            await self._http.close()

    @asynccontextmanager
    async def response(
        self,
        method: str,
        path: str,
        query: Mapping[str, str],
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """A 2xx response whose body is still to be read. The caller sets the deadline."""

        async def send(url: str, options: dict[str, Any]) -> aiohttp.ClientResponse:
            response = await self._http.request(
                method,
                url,
                data=body,
                timeout=aiohttp.ClientTimeout(),
                allow_redirects=False,
                **options,
            )
            if response.status >= 300:
                async with response:
                    raise ApiError.from_body(response.status, await response.content.read(65536))
            return response

        with self._doubting_the_pool():
            async with await self._authorised(send, path, query, headers or {}) as response:
                yield response

    @asynccontextmanager
    async def websocket(
        self, path: str, query: Mapping[str, str]
    ) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        async def send(url: str, options: dict[str, Any]) -> aiohttp.ClientWebSocketResponse:
            with anyio.fail_after(10):
                socket: aiohttp.ClientWebSocketResponse = await self._http.ws_connect(
                    url,
                    origin=self._credentials.server,
                    autoping=False,
                    max_msg_size=MAX_OBJECT_BYTES,
                    **options,
                )
            return socket

        with self._doubting_the_pool():
            socket = await self._authorised(send, path, query, {})
            try:
                yield socket
            finally:
                with anyio.move_on_after(0.2, shield=True):
                    await socket.close()

    @contextmanager
    def _doubting_the_pool(self) -> Iterator[None]:
        """When one connection gives no answer, the idle ones may be dead too. Drop them.

        Otherwise each would cost a later call its whole deadline. A deadline arrives here as a
        cancellation. aiohttp has no public way to do this that spares the connections in use.
        """
        try:
            yield
        except BaseException as error:
            if self._http.connector and not (isinstance(error, ApiError) and error.status):
                for idle in self._http.connector._conns.values():
                    for protocol, _ in idle:
                        if protocol.transport:
                            protocol.transport.abort()
            raise

    async def _authorised(
        self,
        send: Callable[[str, dict[str, Any]], Awaitable[_Opened]],
        path: str,
        query: Mapping[str, str],
        headers: Mapping[str, str],
    ) -> _Opened:
        async def attempt() -> _Opened:
            credentials = self._credentials
            sent = {"User-Agent": self._agent, "Accept": "application/json", **headers}
            if credentials.authorization:
                sent["Authorization"] = credentials.authorization
            options = {"params": query, "headers": sent, **credentials.request_options}
            with transport_errors():
                return await send(credentials.server + path, options)

        began = time.monotonic()
        await self._reload_unless_since(began - _RELOAD_SECONDS)
        used = self._credentials
        try:
            return await attempt()
        except ApiError as error:
            if error.status == 401:
                await self._reload_unless_since(began)
            if error.status not in (0, 401) or self._credentials[:3] == used[:3]:
                raise
        return await attempt()

    async def _reload_unless_since(self, moment: float) -> None:
        if self._loaded_at > moment:
            return
        async with self._reloading:
            if self._loaded_at > moment:
                return
            self._loaded_at = -math.inf
            try:
                await self._replace(await self._load())
                self._load_error = None
            except (UserError, OSError) as error:  # half written, perhaps; the old ones may do
                if str(error) != self._load_error:
                    log.warning("credentials.unreadable", reason=str(error))
                self._load_error = str(error)
            self._loaded_at = time.monotonic()

    async def _replace(self, credentials: Credentials) -> None:
        old = self._http
        if credentials.tls_material != self._credentials.tls_material:
            self._http = _open_http(credentials)
        self._credentials = credentials
        if old is not self._http:
            await old.close()
