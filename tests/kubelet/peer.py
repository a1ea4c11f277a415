"""The kubelet's side of the device plugin protocol, as far as a plugin can tell."""

import asyncio
from contextlib import asynccontextmanager, suppress

import anyio
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_kubelet import protocol
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, serve
from accelplane_kubelet.sockets import listen
from tests.support.waiting import eventually


class Server:
    """Serves routes on a path, between `start` and `stop`."""

    def __init__(self, tasks, path, routes):
        self.path = path
        self._tasks = tasks
        self._routes = routes
        self._running = None

    async def start(self):
        await self._tasks.start(self._run)

    async def stop(self):
        ended = self._ended
        self._running.cancel_scope.cancel()
        await ended.wait()

    async def _run(self, task_status):
        self._ended = anyio.Event()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with listen(self.path) as listener:
            async with anyio.create_task_group() as self._running:
                self._running.start_soon(serve, listener, self._routes)
                task_status.started()
        self._ended.set()


class Connection:
    """One registration, with every list that its stream has brought."""

    def __init__(self, request, path):
        self.request = request
        self.channel = UnixChannel(path)
        self.lists = []
        self.open = True

    async def follow(self):
        try:
            with suppress(*CALL_ERRORS):
                async with protocol.LIST_AND_WATCH.call(self.channel, pb.Empty()) as replies:
                    async for reply in replies:
                        self.lists.append(list(reply.devices))
        finally:
            self.open = False
            self.channel.close()

    def health(self):
        return {device.id: device.health for device in self.lists[-1]} if self.lists else None

    async def allocate(self, *containers):
        request = pb.AllocateRequest(container_requests=[{"device_ids": ids} for ids in containers])
        return (await protocol.ALLOCATE.call(self.channel, request, timeout=30)).container_responses

    async def prefer(self, available, size, required=()):
        wish = pb.ContainerPreferredAllocationRequest(
            available_device_ids=available, must_include_device_ids=required, allocation_size=size
        )
        request = pb.PreferredAllocationRequest(container_requests=[wish])
        reply = await protocol.GET_PREFERRED_ALLOCATION.call(self.channel, request, timeout=30)
        return list(reply.container_responses[0].device_ids)


class KubeletPeer(Server):
    def __init__(self, tasks, directory):
        self.plugin_dir = directory / "device-plugins"
        routes = [protocol.REGISTER.route(self._register)]
        super().__init__(tasks, self.plugin_dir / "kubelet.sock", routes)
        self.connections = []
        self.refuse = set()
        self.ignore = set()
        """Resources whose registration is granted, with no stream to follow."""
        self.holders = protocol.LIST_POD_RESOURCES.reply()
        lister = [protocol.LIST_POD_RESOURCES.route(self._list_holders)]
        self._pod_resources = Server(tasks, directory / protocol.POD_RESOURCES_SOCKET, lister)

    async def start(self):
        await self._pod_resources.start()
        await super().start()

    async def stop(self):
        await super().stop()
        await self._pod_resources.stop()

    async def _list_holders(self, _):
        return self.holders

    async def restart(self):
        await self.stop()
        for entry in self.plugin_dir.iterdir():
            entry.unlink(missing_ok=True)
        await self.start()

    def sockets(self):
        return sorted({path.name for path in self.plugin_dir.iterdir()} - {"kubelet.sock"})

    def current(self):
        """The open connection of each resource, once it has brought a list."""
        return {c.request.resource_name: c for c in self.connections if c.open and c.lists}

    async def connection(self, resource, after=None):
        def found():
            connection = self.current().get(resource)
            return connection is not after and connection

        return await eventually(found, f"a stream of {resource}")

    async def shows(self, resource, health):
        """Wait until the resource's list is `health`, a dict or a list of healthy ids."""
        wanted = health if isinstance(health, dict) else dict.fromkeys(health, "Healthy")

        def found():
            connection = self.current().get(resource)
            return connection and connection.health() == wanted and connection

        return await eventually(found, f"{resource} to list {wanted}")

    async def _register(self, request):
        if request.resource_name in self.refuse:
            raise GRPCError(Status.UNKNOWN, "not today")
        path = self.plugin_dir / request.endpoint
        try:
            async with UnixChannel(path) as channel:
                options = await protocol.GET_OPTIONS.call(channel, pb.Empty(), timeout=10)
        except CALL_ERRORS as error:
            raise GRPCError(Status.UNKNOWN, f"failed to dial: {error}") from None
        assert options == request.options
        self.connections.append(Connection(request, path))
        if request.resource_name not in self.ignore:
            self._running.start_soon(self.connections[-1].follow)
        return pb.Empty()


@asynccontextmanager
async def background():
    """A task group that is cancelled when the block ends."""
    async with anyio.create_task_group() as tasks:
        yield tasks
        tasks.cancel_scope.cancel()


@asynccontextmanager
async def held_open(manager):
    """For fixtures: pytest-asyncio ends one in another task, which a task group does not allow."""
    done, result = asyncio.Event(), asyncio.get_running_loop().create_future()

    async def hold():
        async with manager as value:
            result.set_result(value)
            await done.wait()

    holder = asyncio.create_task(hold())
    await asyncio.wait([holder, result], return_when=asyncio.FIRST_COMPLETED)
    try:
        yield result.result()
    finally:
        done.set()
        await holder
