"""The one kubelet server that every family uses: a socket for each resource that has devices."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import anyio

from accelplane_devices.model import Device, Family, FamilySettings
from accelplane_kubelet.device_plugin import DevicePlugin
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.link import Link
from accelplane_kubelet.offer import Offer
from accelplane_kubelet.steering import Steering
from accelplane_runtime.wakeup import Wakeup

_LINGER_SECONDS = 0.25  # between a resource's empty list and the end of its socket


class FamilyServer:
    """`update` never waits. `changed` is called when a link comes up or goes down."""

    def __init__(
        self,
        kubelet: Kubelet,
        family: Family[Any],
        changed: Callable[[], None],
        steering: Steering | None = None,
    ) -> None:
        self._kubelet = kubelet
        self._family = family
        self._changed = changed
        self._steering = steering
        self._offers: dict[str, Offer] = {}
        self._served: dict[str, _Resource] = {}
        self._offers_changed = Wakeup()

    def update(self, settings: FamilySettings, devices: Sequence[Device]) -> None:
        by_resource = defaultdict(list)
        for device in devices:
            if device.ids:
                by_resource[device.resource].append(device)
        self._offers = {
            name: Offer(name, self._family, settings, group) for name, group in by_resource.items()
        }
        for name, served in self._served.items():
            served.replace(self._offers.get(name) or Offer(name, self._family, settings, ()))
        self._offers_changed.set()

    def links(self) -> dict[str, Link | None]:
        """Each resource that has devices, with its link unless that is yet to start."""
        return {
            name: self._served[name].link if name in self._served else None for name in self._offers
        }

    def owns(self, socket_name: str) -> bool:
        links = (served.link for served in self._served.values())
        return any(link.path.name == socket_name and link.owns_socket() for link in links)

    async def run(self) -> None:
        """Serve until cancelled, then remove the sockets. It may be run again."""
        try:
            async with anyio.create_task_group() as tasks:
                while True:
                    for name in self._offers.keys() - self._served.keys():
                        plugin = DevicePlugin(self._kubelet, self._offers[name], self._steering)
                        link = Link(self._kubelet, plugin, self._changed)
                        self._served[name] = _Resource(plugin, link)
                        tasks.start_soon(self._serve, name)
                    await self._offers_changed.wait()
        finally:
            self._served.clear()

    async def _serve(self, name: str) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._served[name].link.run)
            await self._served[name].emptied()
            tasks.cancel_scope.cancel()
        del self._served[name]
        self._offers_changed.set()  # a device may have come back meanwhile
        self._kubelet.bus.report("info", "resource.withdrawn", resource=name)


class _Resource:
    def __init__(self, plugin: DevicePlugin, link: Link) -> None:
        self.link = link
        self._plugin = plugin
        self._replaced = Wakeup()

    def replace(self, offer: Offer) -> None:
        self._plugin.replace(offer)
        self._replaced.set()

    async def emptied(self) -> None:
        """Wait until there are no devices, and the kubelet has had time to hear of it."""
        while True:
            with anyio.move_on_after(None if self._plugin.offer.devices else _LINGER_SECONDS):
                await self._replaced.wait()
                continue
            if not self._plugin.offer.devices:
                return
