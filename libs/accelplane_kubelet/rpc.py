"""gRPC on Unix sockets. A method is declared once, and serves and calls with the same types.

    GREET = Unary("/demo.Greeter/Greet", Question, Answer)

    with listen(path) as listener:
        await serve(listener, [GREET.route(greet)])

    async with UnixChannel(path) as channel:
        answer = await GREET.call(channel, Question(), timeout=5)

A handler refuses a call by raising `GRPCError`. A call that fails raises one of `CALL_ERRORS`.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import anyio
from google.protobuf.message import DecodeError, Message
from grpclib import client
from grpclib.client import Channel
from grpclib.const import Cardinality, Handler, Status
from grpclib.exceptions import GRPCError, ProtocolError, StreamTerminatedError
from grpclib.protocol import H2Protocol
from grpclib.server import Server, Stream
from h2.exceptions import H2Error

from accelplane_kubelet.sockets import Listener, dial
from accelplane_runtime.errors import describe

Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)

CALL_ERRORS = (OSError, GRPCError, StreamTerminatedError, ProtocolError, DecodeError)
"""A missed deadline is a `TimeoutError`, which is an `OSError`."""

_UNWIND_SECONDS = 0.2
_ACCEPT_RETRY_SECONDS = 0.1


def explain(error: BaseException) -> str:
    """One of `CALL_ERRORS` as one line for a `reason` field."""
    if isinstance(error, GRPCError):
        return f"{error.status.name}: {error.message or 'no message'}"
    return describe(error)


class UnixChannel(Channel):
    """Dials on first use, and again after a lost connection. Close it, or use `async with`."""

    def __init__(self, path: Path) -> None:
        super().__init__("localhost")
        self._socket_path = path

    async def _create_connection(self) -> H2Protocol:
        _, protocol = await self._loop.create_unix_connection(
            self._protocol_factory, sock=dial(self._socket_path)
        )
        return protocol


@dataclass(frozen=True)
class Route:
    path: str
    handler: Handler

    def __mapping__(self) -> dict[str, Handler]:
        return {self.path: self.handler}


@dataclass(frozen=True)
class Unary(Generic[Request, Reply]):
    path: str
    request: type[Request]
    reply: type[Reply]

    def route(self, answer: Callable[[Request], Awaitable[Reply]]) -> Route:
        async def handle(stream: Stream[Request, Reply]) -> None:
            await stream.send_message(await answer(_present(await stream.recv_message())))

        return Route(self.path, Handler(handle, Cardinality.UNARY_UNARY, self.request, self.reply))

    async def call(
        self, channel: Channel, request: Request, *, timeout: float | None = None
    ) -> Reply:
        call = channel.request(
            self.path, Cardinality.UNARY_UNARY, self.request, self.reply, timeout=timeout
        )
        async with _begun(call, request) as stream:
            reply = await stream.recv_message()
        return _present(reply)


@dataclass(frozen=True)
class Streaming(Generic[Request, Reply]):
    """One request, then any number of replies."""

    path: str
    request: type[Request]
    reply: type[Reply]

    def route(
        self, answer: Callable[[Request, Callable[[Reply], Awaitable[None]]], Awaitable[None]]
    ) -> Route:
        """`answer(request, send)` ends the stream by returning. A lost peer cancels it."""

        async def handle(stream: Stream[Request, Reply]) -> None:
            await answer(_present(await stream.recv_message()), stream.send_message)

        return Route(self.path, Handler(handle, Cardinality.UNARY_STREAM, self.request, self.reply))

    @asynccontextmanager
    async def call(self, channel: Channel, request: Request) -> AsyncIterator[AsyncIterator[Reply]]:
        """`async with METHOD.call(...) as replies: async for reply in replies`."""
        call = channel.request(self.path, Cardinality.UNARY_STREAM, self.request, self.reply)
        async with _begun(call, request) as stream:
            ended = False

            async def receive() -> Reply | None:
                nonlocal ended
                reply = await stream.recv_message()
                ended = reply is None
                return reply

            yield _Replies(receive)
            if not ended:  # grpclib would wait for the server to finish
                await stream.cancel()


@dataclass(frozen=True)
class _Replies(Generic[Reply]):
    receive: Callable[[], Awaitable[Reply | None]]

    def __aiter__(self) -> "_Replies[Reply]":
        return self

    async def __anext__(self) -> Reply:
        if (reply := await self.receive()) is None:
            raise StopAsyncIteration
        return reply


@asynccontextmanager
async def _begun(
    call: client.Stream[Request, Reply], request: Request
) -> AsyncIterator[client.Stream[Request, Reply]]:
    """On a connection that has only just closed, grpclib trips over the parts it has deleted."""
    try:
        with _own_cancellations_only():
            async with call:
                await call.send_message(request, end=True)
                yield call
    except (AttributeError, H2Error) as error:
        if isinstance(error, H2Error) or error.name in ("_transport", "_frame_dispatch_table"):
            raise StreamTerminatedError("Connection lost") from error
        raise


@contextmanager
def _own_cancellations_only() -> Iterator[None]:
    """grpclib ends a call by cancelling the caller's task, and never takes that back.

    A timeout around the call that came later would then pass for a cancellation from outside, and
    end the whole task tree.
    """
    task = asyncio.current_task()
    assert task is not None
    before = task.cancelling()
    try:
        yield
    except Exception:
        while task.cancelling() > before:
            task.uncancel()
        raise


def _present(message: Reply | None) -> Reply:
    if message is None:
        raise GRPCError(Status.INTERNAL, "the peer sent no message")
    return message


async def serve(listener: Listener, routes: Iterable[Route]) -> None:
    """Serve until cancelled, then close every connection, so that peers see their streams end.

    The accept loop is ours because grpclib's own server leaves connections open when it closes,
    and from Python 3.12 on waits for them for ever.
    """
    server = Server(list(routes))
    loop = asyncio.get_running_loop()
    peers: list[tuple[asyncio.BaseTransport, H2Protocol]] = []
    try:
        while True:
            await anyio.wait_readable(listener.socket)
            try:
                connection, _ = listener.socket.accept()
            except OSError:  # out of descriptors, for now
                await anyio.sleep(_ACCEPT_RETRY_SECONDS)
                continue
            peers = [peer for peer in peers if not peer[0].is_closing()]
            peers.append(await loop.connect_accepted_socket(server._protocol_factory, connection))
    finally:
        for _, protocol in peers:
            protocol.processor.close()
        with anyio.move_on_after(_UNWIND_SECONDS, shield=True):
            for handler in server._handlers:
                await handler.wait_closed()
            await anyio.lowlevel.checkpoint()  # a transport closes its socket on the next turn
