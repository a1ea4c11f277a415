"""One watch, with a way to tell a quiet connection from a dead one.

A plain HTTP watch says nothing for a minute at a time, so a dead one looks healthy for that long.
The API server also serves watches over WebSocket, and answers pings there in line with the events.
So each pong proves that everything sent before it has arrived.
"""

import random
import time
from collections.abc import Callable, Mapping

import anyio
import msgspec
from aiohttp import ClientWebSocketResponse, WSMsgType

from accelplane_kube.client import decode
from accelplane_kube.errors import ApiError
from accelplane_kube.session import MAX_OBJECT_BYTES, Session, transport_errors

_MIN_PONG_SECONDS = 5
_PLAIN_IDLE_SECONDS = 75  # the server sends a bookmark every minute


class WatchEvent(msgspec.Struct):
    type: str
    object: msgspec.Raw


async def watch(
    session: Session,
    path: str,
    query: Mapping[str, str],
    *,
    ping_every: float,
    on_event: Callable[[WatchEvent], None],
    on_current: Callable[[float], None],
) -> None:
    """Return when the server ends the watch in good order; raise ApiError on any other end.

    `on_current` is given a `time.monotonic` up to which no event is missing. Behind a proxy that
    refuses WebSockets the watch is a plain one, and it is never called.
    """
    seconds = str(random.randint(300, 600))
    query = {**query, "watch": "true", "allowWatchBookmarks": "true", "timeoutSeconds": seconds}

    def deliver(message: bytes) -> None:
        event = decode(message, WatchEvent)
        if event.type == "ERROR":
            raise ApiError.from_body(0, bytes(event.object))
        on_event(event)

    upgraded = False
    try:
        with transport_errors():
            async with session.websocket(path, query) as socket:
                upgraded = True
                await _follow_socket(socket, ping_every, deliver, on_current)
    except ApiError as error:
        if upgraded or error.status in (0, 401, 404, 410, 429):
            raise
        with transport_errors():
            await _follow_stream(session, path, query, deliver)


async def _follow_socket(
    socket: ClientWebSocketResponse,
    ping_every: float,
    deliver: Callable[[bytes], None],
    on_current: Callable[[float], None],
) -> None:
    patience = max(ping_every, _MIN_PONG_SECONDS)
    pinged_at: float | None = None
    # Not at once, or the pong could overtake the events that we missed while away.
    due = time.monotonic() + ping_every
    while True:
        if pinged_at is None and time.monotonic() >= due:
            pinged_at = time.monotonic()
            due = pinged_at + patience
            await socket.ping()
        try:
            message = await socket.receive(timeout=max(due - time.monotonic(), 0.05))
        except TimeoutError:
            if pinged_at is None:
                continue
            raise ApiError(0, f"the watch was silent for {patience:g} s") from None
        match message.type:
            case WSMsgType.TEXT:
                deliver(message.data.encode())
            case WSMsgType.BINARY:
                deliver(message.data)
            case WSMsgType.PING:
                await socket.pong(message.data)
            case WSMsgType.PONG if pinged_at is not None:
                on_current(pinged_at)
                due = pinged_at + ping_every
                pinged_at = None
            case WSMsgType.CLOSE:
                return
            case WSMsgType.CLOSED | WSMsgType.CLOSING | WSMsgType.ERROR:
                raise ApiError(0, "the watch's connection broke")


async def _follow_stream(
    session: Session, path: str, query: Mapping[str, str], deliver: Callable[[bytes], None]
) -> None:
    with anyio.fail_after(_PLAIN_IDLE_SECONDS) as idle:
        async with session.response("GET", path, query) as response:
            unfinished = b""
            async for chunk in response.content.iter_any():
                idle.deadline = anyio.current_time() + _PLAIN_IDLE_SECONDS
                *lines, unfinished = (unfinished + chunk).split(b"\n")
                if len(unfinished) > MAX_OBJECT_BYTES:
                    raise ApiError(0, f"a watch event is over {MAX_OBJECT_BYTES} bytes")
                for line in filter(None, lines):
                    deliver(line)
