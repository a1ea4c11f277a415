"""Registers the Node, and keeps its status and its Lease current."""

from collections.abc import Mapping

import anyio

from accelplane_api.objects import NODE, Manifest
from accelplane_kube.client import STRATEGIC_PATCH, Api
from accelplane_kube.election import LEASE
from accelplane_kube.errors import ApiError
from accelplane_runtime.logs import log, timestamp
from accelplane_runtime.wakeup import Wakeup
from accelplane_sim.kubelet.plugins import Resource
from accelplane_sim.kubelet.pods import now

_LEASE_SECONDS = 40
_RENEW_SECONDS = 10
_RETRY_SECONDS = 1
_MACHINE = {
    "cpu": "64",
    "memory": "256Gi",
    "ephemeral-storage": "1Ti",
    "hugepages-2Mi": "4Gi",
    "hugepages-1Gi": "16Gi",
    "pods": "250",
}
_CONDITIONS = {
    "Ready": ("True", "KubeletReady"),
    "MemoryPressure": ("False", "KubeletHasSufficientMemory"),
    "DiskPressure": ("False", "KubeletHasNoDiskPressure"),
    "PIDPressure": ("False", "KubeletHasSufficientPID"),
}
_SYSTEM = {"operatingSystem": "linux", "architecture": "amd64", "kubeletVersion": "simulated"}


class NodeStatus:
    def __init__(
        self, api: Api, name: str, labels: Mapping[str, str], resources: Mapping[str, Resource]
    ) -> None:
        self.changed = Wakeup()
        self._api = api
        self._name = name
        self._labels = labels
        self._resources = resources
        self._reported: Manifest | None = None
        self._renew_at = 0.0

    @property
    def is_current(self) -> bool:
        return self._reported == self._amounts()

    async def run(self) -> None:
        complaint = None
        while True:
            try:
                await self._report()
            except ApiError as error:
                if str(error) != complaint:
                    log.warning("kubelet.node_report_failed", reason=str(error))
                complaint = str(error)
                await anyio.sleep(_RETRY_SECONDS)
            else:
                complaint = None
                with anyio.CancelScope(deadline=self._renew_at):
                    await self.changed.wait()

    def _amounts(self) -> Manifest:
        resources = self._resources.items()
        return {
            "capacity": _MACHINE | {name: str(each.capacity) for name, each in resources},
            "allocatable": _MACHINE | {name: str(len(each.healthy)) for name, each in resources},
        }

    async def _report(self) -> None:
        """A patch, so that resources which others have put on the Node stay."""
        node = await self._registered()
        status = node.get("status", {})
        seen = {each["type"]: each["status"] for each in status.get("conditions", ())}
        conditions = [
            {
                "type": kind,
                "status": state,
                "reason": reason,
                "lastHeartbeatTime": now(),
                "lastTransitionTime": now(),
            }
            for kind, (state, reason) in _CONDITIONS.items()
            if seen.get(kind) != state
        ]
        amounts = self._amounts()
        lost_some = not amounts["capacity"].keys() <= status.get("capacity", {}).keys()
        if conditions or lost_some or amounts != self._reported:
            patch = amounts | {"conditions": conditions, "nodeInfo": _SYSTEM}
            path = NODE.path(name=self._name) + "/status"
            await self._api.send("PATCH", path, {"status": patch}, STRATEGIC_PATCH)
            self._reported = amounts
        if anyio.current_time() >= self._renew_at:
            await self._renew_lease(node["metadata"]["uid"])

    async def _registered(self) -> Manifest:
        try:
            return await self._api.get(NODE.path(name=self._name), Manifest)
        except ApiError as error:
            if error.status != 404:
                raise
        labels = {
            "kubernetes.io/hostname": self._name,
            "kubernetes.io/os": _SYSTEM["operatingSystem"],
            "kubernetes.io/arch": _SYSTEM["architecture"],
            **self._labels,
        }
        node = await self._api.send(
            "POST", NODE.path(), {"metadata": {"name": self._name, "labels": labels}}
        )
        log.info("kubelet.node_registered")
        return node

    async def _renew_lease(self, node_uid: str) -> None:
        owner = {"apiVersion": "v1", "kind": "Node", "name": self._name, "uid": node_uid}
        lease = {
            "apiVersion": LEASE.api_version,
            "kind": LEASE.name,
            "metadata": {"name": self._name, "ownerReferences": [owner]},
            "spec": {
                "holderIdentity": self._name,
                "leaseDurationSeconds": _LEASE_SECONDS,
                "renewTime": timestamp(),
            },
        }
        await self._api.apply(LEASE.path("kube-node-lease", self._name), lease)
        self._renew_at = anyio.current_time() + _RENEW_SECONDS
