"""One run of a kubelet, from its start to its stop. The next run knows only the checkpoint."""

from collections.abc import Mapping
from pathlib import Path

import anyio

from accelplane_kube.client import Api
from accelplane_kubelet.protocol import PLUGIN_DIR
from accelplane_runtime.flags import Address
from accelplane_sim.kubelet.admission import Admission
from accelplane_sim.kubelet.checkpoint import Checkpoint
from accelplane_sim.kubelet.listings import Listings, Switch
from accelplane_sim.kubelet.node_status import NodeStatus
from accelplane_sim.kubelet.plugins import Plugins
from accelplane_sim.orders import Endpoint


class Kubelet:
    """`directory` stands for /var/lib/kubelet."""

    def __init__(self, api: Api, node: str, directory: Path, labels: Mapping[str, str]) -> None:
        self._checkpoint_file = directory / PLUGIN_DIR / "kubelet_internal_checkpoint"
        self._checkpoint = Checkpoint.load(self._checkpoint_file)
        self._plugins = Plugins(
            directory / PLUGIN_DIR, self._checkpoint.resources, self._devices_changed
        )
        resources = self._plugins.resources
        self._status = NodeStatus(api, node, labels, resources)
        self._admission = Admission(api, node, resources, self._checkpoint.verdicts, self._save)
        self._listings = Listings(api, node, directory, self._admission, resources)

    async def run(self, pods_address: Address | None, switches: dict[Endpoint, Switch]) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._listings.run, pods_address, switches)
            await tasks.start(self._plugins.serve)
            tasks.start_soon(self._status.run)
            tasks.start_soon(self._admission.run)

    def waiting_for(self) -> str | None:
        for name, resource in self._plugins.resources.items():
            if resource.plugin and not resource.plugin.has_listed:
                return f"the devices of {name}"
        if not self._status.is_current:
            return "the API server to take the node's status"
        return None if self._admission.is_admitting else "the node's pods"

    def _devices_changed(self) -> None:
        self._status.changed.set()
        if (names := sorted(self._plugins.resources)) != self._checkpoint.resources:
            self._checkpoint.resources = names
            self._save()

    def _save(self) -> None:
        self._checkpoint.save(self._checkpoint_file)
