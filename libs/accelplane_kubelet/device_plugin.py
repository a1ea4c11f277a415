"""The DevicePlugin service of one resource."""

import time
from collections.abc import Awaitable, Callable, Sequence

from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_devices.model import CdiDevice
from accelplane_kubelet import protocol
from accelplane_kubelet.cdi import write_spec
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.offer import Offer, Refusal
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import Route
from accelplane_kubelet.steering import Steering, advice
from accelplane_runtime.logs import log
from accelplane_runtime.wakeup import Wakeup

Send = Callable[[pb.ListAndWatchResponse], Awaitable[None]]


class DevicePlugin:
    def __init__(self, kubelet: Kubelet, offer: Offer, steering: Steering | None) -> None:
        self.offer = offer
        self.resource = offer.resource
        self.options = pb.DevicePluginOptions(
            get_preferred_allocation_available=offer.family.prefer is not None
        )
        self._kubelet = kubelet
        self._steering = steering
        self._streams: set[Wakeup] = set()
        self._unwritten: set[str] = set()
        kubelet.allocations.add(self.resource, "refused", amount=0)  # so that the first one shows

    def replace(self, offer: Offer) -> None:
        self.offer = offer
        for stream in self._streams:
            stream.set()

    def routes(self) -> list[Route]:
        """All but ListAndWatch, which the link routes since the stream is its sign of life."""
        return [
            protocol.GET_OPTIONS.route(self._get_options),
            protocol.GET_PREFERRED_ALLOCATION.route(self._prefer),
            protocol.ALLOCATE.route(self._allocate),
            protocol.PRE_START_CONTAINER.route(self._pre_start),
        ]

    async def stream_lists(self, send: Send) -> None:
        """Send the list, then each change. A slow reader skips to the latest."""
        changed = Wakeup()
        self._streams.add(changed)
        try:
            sent = None
            while True:
                if (listing := self.offer.listing) != sent:
                    await send(listing)
                    sent = listing
                await changed.wait()
        finally:
            self._streams.remove(changed)

    async def _get_options(self, _: pb.Empty) -> pb.DevicePluginOptions:
        return self.options

    async def _pre_start(self, _: pb.PreStartContainerRequest) -> pb.PreStartContainerResponse:
        raise GRPCError(Status.UNKNOWN, f"{self.resource} needs no PreStartContainer call")

    async def _prefer(
        self, request: pb.PreferredAllocationRequest
    ) -> pb.PreferredAllocationResponse:
        response = pb.PreferredAllocationResponse()
        for container in request.container_requests:
            offer = self.offer
            available = list(container.available_device_ids)
            wish = (available, list(container.must_include_device_ids), container.allocation_size)
            try:
                ids: Sequence[str] = offer.prefer(*wish)
            except Refusal as refusal:
                raise self._refuse(refusal) from None
            if self._steering and ids:
                steered = await advice(self._steering.prefer(offer, *wish), self.resource)
                ids = steered or ids
            response.container_responses.add(device_ids=ids)
        return response

    async def _allocate(self, request: pb.AllocateRequest) -> pb.AllocateResponse:
        began = time.perf_counter()
        wanted = [list(container.device_ids) for container in request.container_requests]
        offer = self.offer
        try:
            answers = [await self._answer(offer, ids) for ids in wanted]
            for ids in wanted:
                self.offer.devices_of(ids)  # it may have left for another pool while we waited
        except Refusal as refusal:
            self._kubelet.allocations.add(self.resource, "refused")
            raise self._refuse(refusal) from None
        for ids in wanted:
            self._kubelet.on_grant(self.resource, tuple(ids))
        self._kubelet.allocations.add(self.resource, "granted")
        self._kubelet.allocate_seconds.observe(time.perf_counter() - began, self.resource)
        return pb.AllocateResponse(container_responses=answers)

    async def _answer(self, offer: Offer, ids: Sequence[str]) -> pb.ContainerAllocateResponse:
        allocation = offer.allocate(offer.devices_of(ids))
        answer = pb.ContainerAllocateResponse(
            envs=allocation.env, annotations=allocation.annotations
        )
        for node in allocation.nodes:
            answer.devices.add(container_path=node, host_path=node, permissions="rw")
        for mount in allocation.mounts:
            answer.mounts.add(
                container_path=mount.path, host_path=mount.path, read_only=mount.read_only
            )
        for name in filter(None, map(self._cdi_name, allocation.cdi)):
            answer.cdi_devices.add(name=name)
        if self._steering:
            extra = await advice(self._steering.environment(offer, ids), self.resource)
            answer.envs.update(extra or {})
        return answer

    def _cdi_name(self, device: CdiDevice) -> str | None:
        directory = self._kubelet.cdi_dir
        try:
            name = write_spec(directory, device)
        except OSError as error:
            reason = f"cannot write the CDI spec of {device.name} in {directory}: {error.strerror}"
            remedy = "mount the host's /var/run/cdi there, writable, or set --cdi-dir"
            if device.essential:
                raise Refusal(f"{reason}; {remedy}") from error
            if device.name not in self._unwritten:
                self._unwritten.add(device.name)
                log.warning(
                    "cdi.unwritten",
                    resource=self.resource,
                    device=device.name,
                    reason=reason,
                    remedy=remedy,
                )
            return None
        self._unwritten.discard(device.name)
        return name

    def _refuse(self, refusal: Refusal) -> GRPCError:
        self._kubelet.bus.report(
            "warning", "allocation.refused", resource=self.resource, reason=str(refusal)
        )
        return GRPCError(Status.UNKNOWN, str(refusal))
