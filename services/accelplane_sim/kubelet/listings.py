"""The kubelet's two listings, `/pods` and PodResources, and the faults that they can be given."""

import ssl
from collections.abc import Callable, Coroutine, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import anyio
import msgspec
from aiohttp import web
from anyio.abc import TaskStatus
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_api.objects import Manifest
from accelplane_kube.client import Api
from accelplane_kube.errors import ApiError
from accelplane_kubelet import protocol
from accelplane_kubelet.proto import deviceplugin_pb2
from accelplane_kubelet.proto import podresources_pb2 as pb
from accelplane_kubelet.rpc import Unary, serve
from accelplane_kubelet.sockets import listen
from accelplane_runtime.flags import Address
from accelplane_runtime.http import serve_http
from accelplane_runtime.pki import Authority
from accelplane_runtime.wakeup import Wakeup
from accelplane_sim.kubelet.admission import Admission
from accelplane_sim.kubelet.allocation import is_sidecar
from accelplane_sim.kubelet.plugins import Resource
from accelplane_sim.orders import Behaviour, Endpoint

_BURST, _CALLS_PER_SECOND = 10, 100  # a real kubelet's limit on PodResources
_TRUSTED_SECONDS = 120  # and how long it keeps a verdict on a token
# Field 1 of this reply is text, where a pod belongs.
_GARBLED_LIST = Unary(
    protocol.LIST_POD_RESOURCES.path, pb.ListPodResourcesRequest, deviceplugin_pb2.RegisterRequest
)


class Switch:
    """How one endpoint behaves. It outlasts the kubelet's restarts."""

    def __init__(self) -> None:
        self.behaviour: Behaviour = "ok"
        self._turned = Wakeup()
        self._in_force = anyio.Event()

    async def turn(self, behaviour: Behaviour, *, wait: bool) -> None:
        self.behaviour, self._in_force = behaviour, anyio.Event()
        self._turned.set()
        with anyio.move_on_after(10 if wait else 0):
            await self._in_force.wait()

    async def follow(self, run: Callable[..., Coroutine[Any, Any, Any]]) -> None:
        """Runs `run(behaviour)`, which reports when it listens, anew after each turn."""
        while True:
            async with anyio.create_task_group() as tasks:
                if self.behaviour != "refuse":
                    await tasks.start(run, self.behaviour)
                self._in_force.set()
                await self._turned.wait()
                tasks.cancel_scope.cancel()


class Listings:
    def __init__(
        self,
        api: Api,
        node: str,
        directory: Path,
        admission: Admission,
        offered: Mapping[str, Resource],
    ) -> None:
        self._api = api
        self._node = node
        self._directory = directory
        self._admission = admission
        self._offered = offered
        self._trusted: dict[str, float] = {}
        self._full_at = 0.0

    async def run(self, at: Address | None, switches: dict[Endpoint, Switch]) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(switches["pod-resources"].follow, self._serve_resources)
            if at is not None:
                tasks.start_soon(
                    switches["pods"].follow, partial(self._serve_pods, at, self._tls())
                )

    def _tls(self) -> ssl.SSLContext:
        """As a kubelet makes for itself: not from the cluster's CA, and naming only the node."""
        authority = Authority.create("kubelet-ca")
        own = authority.issue("kubelet", hosts=[self._node])
        chain = own._replace(certificate=own.certificate + authority.certificate)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*chain.write(self._directory / "pki", "kubelet"))
        return context

    async def _serve_pods(
        self,
        at: Address,
        tls: ssl.SSLContext,
        behaviour: Behaviour,
        *,
        task_status: TaskStatus[Address],
    ) -> None:
        async def answer(request: web.Request) -> web.Response:
            if behaviour == "hang":
                await anyio.sleep(_TRUSTED_SECONDS)
            if behaviour == "garbage":
                return web.json_response({"kind": "Status", "message": "not a list of pods"})
            if behaviour == "403" or not await self._may_list(request):
                raise web.HTTPForbidden
            pods = [pod for pod, _ in self._admission.known()]
            body = msgspec.json.encode({"kind": "PodList", "apiVersion": "v1", "items": pods})
            return web.Response(body=body, content_type="application/json")

        app = web.Application()
        app.router.add_get("/pods", answer)
        await serve_http(app, at, tls, task_status=task_status)

    async def _may_list(self, request: web.Request) -> bool:
        """The API server says who has the token, and whether they may `get` `nodes/pods`."""
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if anyio.current_time() < self._trusted.get(token, 0):
            return True
        try:
            who = await self._review("authentication", "tokenreviews", {"token": token})
            user = who.get("user", {})
            what = {"verb": "get", "resource": "nodes", "subresource": "pods", "name": self._node}
            question = {"user": user.get("username"), "groups": user.get("groups")}
            verdict = await self._review(
                "authorization", "subjectaccessreviews", question | {"resourceAttributes": what}
            )
        except ApiError:
            return False
        if allowed := bool(who.get("authenticated") and verdict.get("allowed")):
            self._trusted = {token: anyio.current_time() + _TRUSTED_SECONDS}
        return allowed

    async def _review(self, group: str, plural: str, spec: Manifest) -> Manifest:
        answer = await self._api.send("POST", f"/apis/{group}.k8s.io/v1/{plural}", {"spec": spec})
        return dict(answer.get("status", {}))

    async def _serve_resources(
        self, behaviour: Behaviour, *, task_status: TaskStatus[None]
    ) -> None:
        async def answer(_: pb.ListPodResourcesRequest) -> pb.ListPodResourcesResponse:
            if behaviour == "hang":
                await anyio.sleep_forever()
            if behaviour == "403":
                raise GRPCError(Status.PERMISSION_DENIED, "forbidden")
            self._spend_a_call()
            return self._resources()

        async def garble(_: pb.ListPodResourcesRequest) -> deviceplugin_pb2.RegisterRequest:
            return deviceplugin_pb2.RegisterRequest(version="not a pod")

        route = protocol.LIST_POD_RESOURCES.route(answer)
        others = (
            [protocol.GET_ALLOCATABLE_RESOURCES.route(self._allocatable)]
            if behaviour == "ok"
            else []
        )
        socket = self._directory / protocol.POD_RESOURCES_SOCKET
        socket.parent.mkdir(parents=True, exist_ok=True)
        with listen(socket) as listener:
            task_status.started()
            await serve(
                listener,
                [_GARBLED_LIST.route(garble) if behaviour == "garbage" else route, *others],
            )

    async def _allocatable(
        self, _: pb.AllocatableResourcesRequest
    ) -> pb.AllocatableResourcesResponse:
        reply = pb.AllocatableResourcesResponse()
        for name, resource in self._offered.items():
            reply.devices.add(resource_name=name, device_ids=sorted(resource.healthy))
        return reply

    def _spend_a_call(self) -> None:
        now = anyio.current_time()
        if self._full_at - now > (_BURST - 1) / _CALLS_PER_SECOND:
            raise GRPCError(Status.RESOURCE_EXHAUSTED, "rejected by rate limit")
        self._full_at = max(self._full_at, now) + 1 / _CALLS_PER_SECOND

    def _resources(self) -> pb.ListPodResourcesResponse:
        reply = pb.ListPodResourcesResponse()
        for pod, grants in self._admission.known():
            listed = reply.pod_resources.add(name=pod.key.name, namespace=pod.key.namespace)
            sidecars = filter(is_sidecar, pod.spec.get("initContainers", ()))
            for container in (*sidecars, *pod.spec["containers"]):
                entry = listed.containers.add(name=container["name"])
                for grant in grants:
                    if grant.container == container["name"]:
                        entry.devices.add(resource_name=grant.resource, device_ids=grant.ids)
        return reply
