"""The way from the API server's service proxy to a controller that is not in a pod.

The proxy dials only the address of a pod behind the Service, and never loopback. So the cluster
gets a pod that no node runs, with an address that exists nowhere, and the API server is told to
make its connections into the cluster through `Tunnel`. The command line needs no special case.
"""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream, UNIXSocketStream
from anyio.streams.buffered import BufferedByteReceiveStream

from accelplane_api import view
from accelplane_api.manifests.viewer import viewer_service
from accelplane_api.names import NAMESPACE
from accelplane_runtime.flags import Address
from accelplane_sim.access import Admin

_POD = "accelplane-controller"
_POD_ADDRESS = Address("192.0.2.80", view.PORT)  # from a range that is kept for documentation
_PROXY = f"/api/v1/namespaces/{NAMESPACE}/services/{view.SERVICE}:{view.PORT_NAME}/proxy"
_MAX_HEAD_BYTES = 8192
_HUNG_UP = (
    OSError,
    anyio.BrokenResourceError,
    anyio.IncompleteRead,
    anyio.DelimiterNotFound,
)


class Tunnel:
    """An HTTP CONNECT proxy that leads only to `controller`, the address of its viewer port.

    It has to share a network namespace with the API server. Its socket is an abstract one, since
    the API server cannot dial a path of more than 107 bytes.
    """

    def __init__(self, controller: Address) -> None:
        self.controller = controller
        self._name = f"accelplane-sim-{os.urandom(8).hex()}"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"\0{self._name}")
        self._listener.listen()
        self._listener.setblocking(False)

    def close(self) -> None:
        self._listener.close()

    def api_server_flags(self, directory: Path) -> dict[str, Path]:
        """Writes the file that they name into `directory`."""
        connection = {
            "proxyProtocol": "HTTPConnect",
            "transport": {"uds": {"udsName": f"@{self._name}"}},
        }
        config = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": "cluster", "connection": connection}],
        }
        path = directory / "egress.json"
        path.write_text(json.dumps(config))
        return {"egress-selector-config-file": path}

    async def serve(self) -> None:
        async with anyio.create_task_group() as tasks:
            while True:
                await anyio.wait_readable(self._listener)
                with suppress(BlockingIOError, ConnectionError):
                    connection, _ = self._listener.accept()
                    tasks.start_soon(self._carry, await UNIXSocketStream.from_socket(connection))

    async def _carry(self, near: UNIXSocketStream) -> None:
        async with near:
            with suppress(*_HUNG_UP):
                requests = BufferedByteReceiveStream(near)
                head = await requests.receive_until(b"\r\n\r\n", _MAX_HEAD_BYTES)
                if not head.startswith(f"CONNECT {_POD_ADDRESS} ".encode()):
                    await near.send(b"HTTP/1.1 502 Simulated nodes run nothing to talk to\r\n\r\n")
                    return
                try:
                    far = await anyio.connect_tcp(*self.controller)
                except OSError:
                    await near.send(b"HTTP/1.1 502 The controller is not running\r\n\r\n")
                    return
                async with far:
                    await near.send(b"HTTP/1.1 200 OK\r\n\r\n")
                    async with anyio.create_task_group() as both:
                        both.start_soon(_copy, requests, far, both.cancel_scope)
                        both.start_soon(_copy, far, near, both.cancel_scope)


async def _copy(source: ByteReceiveStream, sink: ByteSendStream, both: anyio.CancelScope) -> None:
    with suppress(*_HUNG_UP):
        async for chunk in source:
            await sink.send(chunk)
    both.cancel()


def install(admin: Admin) -> None:
    """The Service and its pod, once the accounts are there.

    The controller manager cannot make Endpoints for a pod with no node, so they are made here.
    """
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": _POD, "namespace": NAMESPACE},
        "spec": {
            "schedulerName": "none",
            "serviceAccountName": view.ACCOUNT,
            "containers": [{"name": "controller", "image": "none"}],
        },
    }
    admin.apply(pod)
    status = {"phase": "Running", "podIP": _POD_ADDRESS.host}
    admin.call("PATCH", f"{admin.collection(pod)}/{_POD}/status", {"status": status})
    service = viewer_service(NAMESPACE, {})
    admin.apply(service)
    target = {"kind": "Pod", "namespace": NAMESPACE, "name": _POD}
    subset = {
        "addresses": [{"ip": _POD_ADDRESS.host, "targetRef": target}],
        "ports": [{"name": view.PORT_NAME, "port": view.PORT}],
    }
    admin.apply(
        {
            "apiVersion": "v1",
            "kind": "Endpoints",
            "metadata": service["metadata"],
            "subsets": [subset],
        }
    )


def waiting_for_viewer(admin: Admin) -> str | None:
    """We send no token, so the controller's refusal is the sign that the way is open."""
    status, answer = admin.request("GET", _PROXY + view.NODES_ROUTE)
    return None if status == 403 else f"the way to the controller ({answer})"
