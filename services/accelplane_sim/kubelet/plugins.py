"""The kubelet's side of registration: which plugin serves which resource, with which devices."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from anyio.abc import TaskGroup, TaskStatus
from grpclib.client import Channel
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_api.names import is_object_name, is_resource_type
from accelplane_kubelet import protocol
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, explain, serve
from accelplane_kubelet.sockets import listen
from accelplane_runtime.logs import log

_DIAL_SECONDS = 10
_FORGET_SECONDS = 300


@dataclass
class Plugin:
    channel: Channel
    options: pb.DevicePluginOptions
    has_listed: bool = False
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


@dataclass
class Resource:
    """It outlives its plugin by five minutes, with every device unhealthy."""

    devices: dict[str, pb.Device] = field(default_factory=dict)
    plugin: Plugin | None = None
    lost_at: float = field(default_factory=time.monotonic)

    @property
    def capacity(self) -> int:
        alone_for = 0 if self.plugin else time.monotonic() - self.lost_at
        return len(self.devices) if alone_for < _FORGET_SECONDS else 0

    @property
    def healthy(self) -> set[str]:
        if self.plugin is None or not self.plugin.has_listed:
            return set()
        return {name for name, device in self.devices.items() if device.health == protocol.HEALTHY}


class Plugins:
    """`known` are the resources from before a restart: empty until their plugins are back."""

    def __init__(
        self, directory: Path, known: Iterable[str], on_change: Callable[[], None]
    ) -> None:
        self.resources = {name: Resource() for name in known}
        self._directory = directory
        self._on_change = on_change

    async def serve(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Deleting the plugins' sockets is how a kubelet tells them to register again."""
        self._directory.mkdir(parents=True, exist_ok=True)
        for path in self._directory.iterdir():
            if path.is_socket():
                path.unlink(missing_ok=True)
        async with anyio.create_task_group() as streams:
            with listen(self._directory / protocol.REGISTRATION_SOCKET) as listener:
                task_status.started()
                register = protocol.REGISTER.route(lambda asked: self._register(asked, streams))
                await serve(listener, [register])

    async def _register(self, request: pb.RegisterRequest, streams: TaskGroup) -> pb.Empty:
        reason = _objection(request) or await streams.start(self._attend, request)
        if reason is not None:
            log.warning("kubelet.plugin_refused", resource=request.resource_name, reason=reason)
            raise GRPCError(Status.UNKNOWN, reason)
        return pb.Empty()

    async def _attend(
        self, request: pb.RegisterRequest, *, task_status: TaskStatus[str | None]
    ) -> None:
        """Dial the plugin back, report why that failed or None, then follow its devices."""
        async with UnixChannel(self._directory / request.endpoint) as channel:
            try:
                options = await protocol.GET_OPTIONS.call(
                    channel, pb.Empty(), timeout=_DIAL_SECONDS
                )
            except CALL_ERRORS as error:
                task_status.started(f"failed to dial device plugin: {explain(error)}")
                return
            plugin = Plugin(channel, options)
            resource = self.resources.setdefault(request.resource_name, Resource())
            if resource.plugin is not None:
                resource.plugin.scope.cancel()
                plugin.has_listed = resource.plugin.has_listed
            resource.plugin = plugin
            log.info("kubelet.plugin_registered", resource=request.resource_name)
            task_status.started(None)
            with plugin.scope:
                reason = await self._follow(plugin, resource)
                if resource.plugin is plugin:
                    resource.plugin, resource.lost_at = None, time.monotonic()
                    log.info("kubelet.plugin_lost", resource=request.resource_name, reason=reason)
                    self._on_change()

    async def _follow(self, plugin: Plugin, resource: Resource) -> str:
        """Keep `resource` up to date until the stream ends, and say why it did."""
        try:
            async with protocol.LIST_AND_WATCH.call(plugin.channel, pb.Empty()) as replies:
                async for reply in replies:
                    resource.devices = {device.id: device for device in reply.devices}
                    plugin.has_listed = True
                    self._on_change()
        except CALL_ERRORS as error:
            return explain(error)
        return "the plugin ended its stream"


def _objection(request: pb.RegisterRequest) -> str | None:
    if request.version != protocol.VERSION:
        return f"requested API version {request.version!r} is not supported by kubelet"
    domain, _, name = request.resource_name.partition("/")
    reserved = domain.endswith("kubernetes.io") or domain.startswith("requests.")
    if reserved or not (is_object_name(domain) and is_resource_type(name)):
        return f"the ResourceName {request.resource_name!r} is invalid"
    if "/" in request.endpoint:
        return f"the endpoint {request.endpoint!r} is not a file name"
    return None
