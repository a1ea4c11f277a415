"""One simulated node: its files, its hardware, and the programs that stand in for real ones.

It needs only a folder and a kubeconfig, so it can run apart from the control plane.
"""

from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

import msgspec
import yaml

from accelplane_devices import load_family
from accelplane_kube.client import open_api
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import Address
from accelplane_sim.description import NodeDescription
from accelplane_sim.hardware import Machine
from accelplane_sim.kubelet import Kubelet
from accelplane_sim.kubelet.listings import Switch
from accelplane_sim.orders import Endpoint
from accelplane_sim.parts import Part
from accelplane_sim.rebuild import rebuild
from accelplane_sim.xpumd import serve_xpumd


class Node:
    """Making one lays its files out. Its kubelet reads `kubeconfig` when it starts."""

    def __init__(
        self, description: NodeDescription, directory: Path, pods_address: Address | None = None
    ) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.name = description.name
        self.labels = description.labels
        settings = msgspec.json.decode(msgspec.json.encode(description.agent))
        if description.bundle:
            settings = rebuild(Path(description.bundle), directory / "host") | settings
        self.machine = Machine(directory / "host")
        self.kubeconfig = directory / "kubelet.conf"
        self.kubelet_dir = directory / "kubelet"
        self.pods_address = pods_address
        self.xpumd_socket = directory / "xpumd.sock"
        self._cdi_dir = directory / "cdi"
        self._agent_config = directory / "agent.yaml"
        self._agent_config.write_text(yaml.safe_dump(self._with_xpumd(settings)))
        for device in description.devices:
            try:
                self.machine.plug(device)
            except UserError as error:
                raise UserError(f"node {self.name}: {error}") from None

    def stand_ins(self) -> list[Part]:
        return [KubeletPart(self), _XpumdPart(self)]

    def agent_flags(self) -> list[str]:
        return [
            f"--node-name={self.name}",
            f"--config={self._agent_config}",
            f"--kubelet-dir={self.kubelet_dir}",
            f"--cdi-dir={self._cdi_dir}",
            f"--host-root={self.machine.root}",
            f"--features-dir={self._cdi_dir.with_name('features.d')}",
            *([f"--kubelet-url=https://{self.pods_address}"] if self.pods_address else []),
        ]

    def _with_xpumd(self, settings: dict[str, Any]) -> dict[str, object]:
        """Our xpumd becomes the source of GPU health, unless that clashes with a setting."""
        gpu = settings.get("gpu", {})
        gpu = gpu | {"xpumdEndpoint": gpu.get("xpumdEndpoint") or str(self.xpumd_socket)}
        with suppress(msgspec.ValidationError):
            msgspec.convert(gpu, load_family("gpu").settings)
            settings["gpu"] = gpu
        return settings


class KubeletPart(Part):
    def __init__(self, host: Node) -> None:
        super().__init__("kubelet", host.name)
        self._host = host
        self._kubelet: Kubelet | None = None
        self.switches: dict[Endpoint, Switch] = {name: Switch() for name in get_args(Endpoint)}

    async def run(self) -> None:
        host = self._host
        self.announce()
        try:
            async with open_api(host.kubeconfig, "sim-kubelet") as api:
                self._kubelet = Kubelet(api, host.name, host.kubelet_dir, host.labels)
                await self._kubelet.run(host.pods_address, self.switches)
        finally:
            self._kubelet = None

    async def waiting_for(self) -> str | None:
        return self._kubelet.waiting_for() if self._kubelet else "its credentials"


class _XpumdPart(Part):
    def __init__(self, host: Node) -> None:
        super().__init__("xpumd", host.name)
        self._host = host

    async def run(self) -> None:
        self.announce()
        await serve_xpumd(self._host.xpumd_socket, self._host.machine)
