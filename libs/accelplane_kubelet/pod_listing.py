"""A node's pods: from its kubelet, and from the API server only while the kubelet fails.

Nothing is cached or watched, so an agent that admits no pod makes no request.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import anyio
import anyio.to_thread

from accelplane_api.objects import POD
from accelplane_bus import Bus
from accelplane_kube import credentials
from accelplane_kube.errors import ApiError
from accelplane_kubelet.pods import ListedPod
from accelplane_kubelet.pods_endpoint import Cause, Identity, KubeletFailed, get_pods
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.errors import UserError, describe
from accelplane_runtime.flags import Address
from accelplane_runtime.metrics import Metrics

_DEADLINE_SECONDS = 2.3
_ATTEMPT_SECONDS = (0.5, 0.8)
_REMEDIES: dict[Cause, str] = {
    "unconfigured": "set HOST_IP from the pod's status.hostIP, or pass --kubelet-url",
    "unreachable": "check HOST_IP or --kubelet-url, and that pods may reach the kubelet's port",
    "timeout": "check the kubelet's load, and that no firewall drops traffic to its port",
    "tls": "mount the kubelet's pki/kubelet.crt, or have the cluster's CA sign its certificate",
    "denied": "grant `get` on nodes/pods; before Kubernetes 1.33 it takes nodes/proxy",
    "bad_answer": "check that HOST_IP or --kubelet-url leads to this node's kubelet",
}


class NoPodListing(Exception):
    pass


@dataclass(frozen=True, kw_only=True)
class Sources:
    node: str
    kubelet: Address | None
    kubelet_dir: Path
    kubeconfig: Path | None
    master: str | None


class PodLister:
    def __init__(self, sources: Sources, bus: Bus, metrics: Metrics) -> None:
        self._sources = sources
        self._bus = bus
        self._in_use: tuple[str, str] | None = None
        self._backoff = Backoff(1, 60)
        self._retry_at = -math.inf
        self._listings = metrics.counter(
            "pod_listings_total", "Listings of this node's pods.", ["source", "outcome"]
        )
        metrics.gauge(
            "pod_listing_source",
            "1 for the source of the latest pod listing, with the kubelet's fault.",
            ["source", "cause"],
            lambda: {self._in_use: 1} if self._in_use else {},
        )

    @property
    def available(self) -> bool:
        return credentials.available(self._sources.kubeconfig)

    async def prepare(self) -> None:
        """Load what reading a kubeconfig takes, which is too slow to wait for in a listing."""
        if self._sources.kubeconfig:
            await _load("kubernetes_asyncio")

    async def pods(self) -> list[ListedPod]:
        """Raises NoPodListing."""
        with anyio.move_on_after(_DEADLINE_SECONDS):
            await self.prepare()
            if time.monotonic() >= self._retry_at:
                try:
                    pods = await self._from_kubelet()
                except KubeletFailed as failure:
                    self._fall_back(failure)
                else:
                    self._return()
                    return pods
            try:
                pods = await self._from_api_server()
            except (ApiError, UserError) as error:
                raise self._failed(describe(error)) from None
            self._listings.add("api_server", "ok")
            return pods
        raise self._failed("no answer in time")

    async def _from_kubelet(self) -> list[ListedPod]:
        if (at := self._sources.kubelet) is None:
            raise KubeletFailed("unconfigured", "the kubelet's address is not known")
        identity = await self._identity()
        for seconds in _ATTEMPT_SECONDS:
            with anyio.move_on_after(seconds):
                return await get_pods(at, self._sources.node, identity)
        raise KubeletFailed("timeout", f"{at} did not answer in {len(_ATTEMPT_SECONDS)} attempts")

    async def _identity(self) -> Identity:
        """Read for each listing, since tokens and certificates are replaced."""
        own = _read(self._sources.kubelet_dir / "pki/kubelet.crt")
        if self._sources.kubeconfig is None:
            token = _read(credentials.SERVICE_ACCOUNT / "token").decode("ascii", "ignore").strip()
            return Identity(f"Bearer {token}", [own, _read(credentials.SERVICE_ACCOUNT / "ca.crt")])
        try:
            loaded = await credentials.load(self._sources.kubeconfig, lean=True)
        except UserError as error:
            raise KubeletFailed("denied", str(error)) from None
        return Identity(loaded.authorization, [own, loaded.ca])

    async def _from_api_server(self) -> list[ListedPod]:
        await _load("accelplane_kube.client")
        from accelplane_kubelet.api_access import node_api

        selectors = {"fieldSelector": f"spec.nodeName={self._sources.node}"}
        async with node_api(self._sources.kubeconfig, self._sources.master) as api:
            return (await api.list(POD, ListedPod, selectors=selectors)).items

    def _return(self) -> None:
        self._listings.add("kubelet", "ok")
        self._backoff.reset()
        if self._in_use and self._in_use[0] != "kubelet":
            self._bus.report(
                "info", "pods.source_changed", source="kubelet", reason="the kubelet answers again"
            )
        self._in_use = ("kubelet", "none")

    def _fall_back(self, failure: KubeletFailed) -> None:
        self._listings.add("kubelet", "failed")
        self._retry_at = time.monotonic() + self._backoff.next()
        if self._in_use != ("api_server", failure.cause):
            self._in_use = ("api_server", failure.cause)
            self._bus.report(
                "warning",
                "pods.source_changed",
                source="api_server",
                cause=failure.cause,
                reason=str(failure),
                remedy=_REMEDIES[failure.cause],
            )

    def _failed(self, reason: str) -> NoPodListing:
        self._listings.add("api_server", "failed")
        self._retry_at = -math.inf  # the kubelet is the better hope now
        cause = f" ({self._in_use[1]})" if self._in_use else ""
        return NoPodListing(f"no pod listing from the kubelet{cause} or the API server: {reason}")


async def _load(module: str) -> None:
    """In a thread, so that other calls are answered meanwhile."""
    await anyio.to_thread.run_sync(import_module, module, abandon_on_cancel=True)


def _read(path: Path) -> bytes:
    with suppress(OSError):
        return path.read_bytes()
    return b""
