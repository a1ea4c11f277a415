"""Which container holds which device ids, from the kubelet's PodResources socket."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from grpclib.client import Channel
from grpclib.const import Status
from grpclib.exceptions import GRPCError, StreamTerminatedError

from accelplane_api.objects import Key
from accelplane_kubelet.proto import podresources_pb2 as pb
from accelplane_kubelet.protocol import LIST_POD_RESOURCES, POD_RESOURCES_SOCKET
from accelplane_kubelet.rpc import CALL_ERRORS, UnixChannel, explain

Held = dict[str, tuple[str, ...]]
"""One container's ids, by resource."""
Holders = dict[Key, dict[str, Held]]
"""Each pod's containers and sidecars. The kubelet leaves ordinary init containers out."""

_CALL_SECONDS = 1.0
_GAP_SECONDS = 0.02  # half of the 100 calls a second that the kubelet allows all its clients


class NoPodResources(Exception):
    pass


class PodResources:
    def __init__(self, kubelet_dir: Path) -> None:
        self.socket = kubelet_dir / POD_RESOURCES_SOCKET
        self._next_turn = -math.inf
        self._kept: UnixChannel | None = None

    @asynccontextmanager
    async def kept_open(self) -> AsyncIterator[None]:
        """Calls inside the block share one connection, which costs more to make than a call."""
        channel = self._kept = UnixChannel(self.socket)
        try:
            yield
        finally:
            self._kept = None
            channel.close()

    async def list(self) -> Holders:
        """Raises NoPodResources."""
        try:
            with anyio.fail_after(_CALL_SECONDS):
                reply = await self._call()
        except CALL_ERRORS as error:
            if self._kept:
                self._kept.close()  # the next call dials again, and may find a new kubelet
            raise NoPodResources(f"cannot list {self.socket}: {explain(error)}") from None
        return {
            Key(pod.namespace, pod.name): {each.name: _held(each) for each in pod.containers}
            for pod in reply.pod_resources
        }

    def age(self) -> float:
        """Seconds since the kubelet made its socket, which it does as it starts."""
        try:
            return abs(time.time() - self.socket.stat().st_mtime)
        except OSError:
            return 0

    async def _call(self) -> pb.ListPodResourcesResponse:
        if self._kept:
            with suppress(StreamTerminatedError, ConnectionError):  # it may have only just closed
                return await self._call_on(self._kept)
        async with UnixChannel(self.socket) as channel:
            return await self._call_on(channel)

    async def _call_on(self, channel: Channel) -> pb.ListPodResourcesResponse:
        while True:
            turn = max(self._next_turn, anyio.current_time())
            self._next_turn = turn + _GAP_SECONDS
            await anyio.sleep_until(turn)
            try:
                return await LIST_POD_RESOURCES.call(channel, pb.ListPodResourcesRequest())
            except GRPCError as error:
                if error.status is not Status.RESOURCE_EXHAUSTED:
                    raise


def _held(container: pb.ContainerResources) -> Held:
    """A resource comes once per NUMA node, and so may an id."""
    ids: dict[str, set[str]] = {}
    for devices in container.devices:
        ids.setdefault(devices.resource_name, set()).update(devices.device_ids)
    return {resource: tuple(sorted(each)) for resource, each in ids.items() if each}
