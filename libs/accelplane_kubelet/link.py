"""Keeps one resource's socket in place and the kubelet listening to it.

A restarted kubelet admits waiting pods after about a second, and fails for good those whose
plugin is not back by then. So every step here is woken by an event, and first retries take
milliseconds.
"""

from collections.abc import Callable
from typing import NamedTuple

import anyio
from grpclib.exceptions import GRPCError

from accelplane_kubelet import protocol
from accelplane_kubelet.device_plugin import DevicePlugin, Send
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, explain, serve
from accelplane_kubelet.sockets import Listener, identity, listen
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.wakeup import Wakeup

_FIRST_RETRY_SECONDS = 0.002
_LONGEST_RETRY_SECONDS = 1.0
_REGISTER_SECONDS = 12.0  # the kubelet may spend 10 of them dialling us
_STREAM_SECONDS = (3.0, 60.0)  # how long the kubelet gets to open its stream: at first, at most


class Problem(NamedTuple):
    reason: str
    remedy: str


class _Attempt:
    """One registration. The first stream that opens after it began is the kubelet's."""

    def __init__(self) -> None:
        self.opened = anyio.Event()
        self.ended = anyio.Event()


class Link:
    def __init__(self, kubelet: Kubelet, plugin: DevicePlugin, changed: Callable[[], None]) -> None:
        self.path = kubelet.plugin_dir / protocol.endpoint_of(plugin.resource)
        self.linked = False
        """The kubelet has our list and is waiting for changes."""
        self.problem: Problem | None = None
        self._kubelet = kubelet
        self._plugin = plugin
        self._changed = changed
        self._listener: Listener | None = None
        self._attempt: _Attempt | None = None
        self._directory_changed = Wakeup()

    def owns_socket(self) -> bool:
        return self._listener is not None and self._listener.is_reachable()

    async def run(self) -> None:
        retry = Backoff(_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
        with self._kubelet.watcher.watch(self._kubelet.plugin_dir, self._directory_changed.set):
            while True:
                if (error := await self._listen()) is None:
                    retry.reset()
                    continue
                self._fail(
                    f"cannot listen on {self.path}: {error.strerror}",
                    "start the kubelet, and check --kubelet-dir and that we may write there",
                )
                with anyio.move_on_after(retry.next()):
                    await self._directory_changed.wait()

    async def _listen(self) -> OSError | None:
        """Serve until the socket is taken away. Returns the error if it cannot be made."""
        routes = [*self._plugin.routes(), protocol.LIST_AND_WATCH.route(self._list_and_watch)]
        try:
            with listen(self.path) as self._listener:
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(serve, self._listener, routes)
                    while self.owns_socket():
                        await self._follow_kubelet()
                    tasks.cancel_scope.cancel()
        except OSError as error:
            return error
        finally:
            self._listener = None
        return None

    async def _follow_kubelet(self) -> None:
        """Stay registered, until the kubelet's socket or ours is no longer the same."""
        known = identity(self._kubelet.socket)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._stay_registered)
            while self.owns_socket() and identity(self._kubelet.socket) == known:
                await self._directory_changed.wait()
            tasks.cancel_scope.cancel()
        self._unlink("its socket or ours was removed or replaced")

    async def _stay_registered(self) -> None:
        retry = Backoff(_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS)
        patience = Backoff(*_STREAM_SECONDS)
        while True:
            if identity(self._kubelet.socket) is None:  # its return is an event, so do not spin
                self._fail_absent()
                await anyio.sleep(_LONGEST_RETRY_SECONDS)
                continue
            attempt = self._attempt = _Attempt()
            if await self._register() and await self._opened(attempt, patience.next()):
                since = anyio.current_time()
                self._link()
                await attempt.ended.wait()
                self._unlink("it closed the device stream")
                patience.reset()
                if anyio.current_time() - since > _LONGEST_RETRY_SECONDS:
                    retry.reset()
            await anyio.sleep(retry.next())

    async def _register(self) -> bool:
        request = pb.RegisterRequest(
            version=protocol.VERSION,
            endpoint=self.path.name,
            resource_name=self._plugin.resource,
            options=self._plugin.options,
        )
        try:
            async with UnixChannel(self._kubelet.socket) as channel:
                await protocol.REGISTER.call(channel, request, timeout=_REGISTER_SECONDS)
        except (FileNotFoundError, ConnectionRefusedError):
            self._fail_absent()
        except CALL_ERRORS as error:
            verb = "refused" if isinstance(error, GRPCError) else "did not answer"
            self._fail(f"the kubelet {verb}: {explain(error)}", "see the kubelet's log")
        else:
            return True
        return False

    async def _opened(self, attempt: _Attempt, seconds: float) -> bool:
        with anyio.move_on_after(seconds):
            await attempt.opened.wait()
            return True
        self._fail("the kubelet did not ask for the devices", "see the kubelet's log")
        return False

    async def _list_and_watch(self, _: pb.Empty, send: Send) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt is None:
            return await self._plugin.stream_lists(send)

        async def send_and_tell(listing: pb.ListAndWatchResponse) -> None:
            await send(listing)
            attempt.opened.set()

        try:
            await self._plugin.stream_lists(send_and_tell)
        finally:
            attempt.opened.set()
            attempt.ended.set()

    def _link(self) -> None:
        self.linked, self.problem = True, None
        resource = self._plugin.resource
        self._kubelet.registrations.add(resource)
        self._kubelet.bus.report("info", "kubelet.registered", resource=resource)
        self._changed()

    def _unlink(self, reason: str) -> None:
        if self.linked:
            self.linked = False
            self._kubelet.bus.report(
                "info", "kubelet.lost", resource=self._plugin.resource, reason=reason
            )
            self._changed()

    def _fail_absent(self) -> None:
        reason = f"no kubelet listens on {self._kubelet.socket}"
        self._fail(reason, "start the kubelet, or check --kubelet-dir")

    def _fail(self, reason: str, remedy: str) -> None:
        if self.problem != (problem := Problem(reason, remedy)):
            self.problem = problem
            self._kubelet.bus.report(
                "warning",
                "kubelet.waiting",
                resource=self._plugin.resource,
                reason=reason,
                remedy=remedy,
            )
            self._changed()
