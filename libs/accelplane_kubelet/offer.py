"""One resource's devices at one moment. A change replaces the whole snapshot."""

import os
from collections.abc import Sequence
from typing import Any

from accelplane_api.names import is_resource_type
from accelplane_devices.model import Allocation, Device, Family, FamilySettings
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.protocol import HEALTHY, UNHEALTHY, endpoint_of

# The kubelet dials /var/lib/kubelet/device-plugins/<endpoint>, and an address holds 107 bytes.
_ENDPOINT_BYTES = 75


class Refusal(Exception):
    """A request that cannot be granted. The kubelet shows the message on the pod."""


def why_unservable(resource: str) -> str | None:
    """Why no kubelet could take `resource`, if that is so."""
    if not is_resource_type(resource.partition("/")[2]):
        return f"Kubernetes refuses the resource name {resource!r}"
    if len(os.fsencode(endpoint := endpoint_of(resource))) > _ENDPOINT_BYTES:
        return f"the socket name {endpoint!r} is over the kubelet's {_ENDPOINT_BYTES} bytes"
    return None


class Offer:
    def __init__(
        self,
        resource: str,
        family: Family[Any],
        settings: FamilySettings,
        devices: Sequence[Device],
    ) -> None:
        self.resource = resource
        self.family = family
        self.settings = settings
        self.devices = devices
        self.by_id = {share: device for device in devices for share in device.ids}
        self.listing = pb.ListAndWatchResponse()
        for share in sorted(self.by_id):
            device = self.by_id[share]
            entry = self.listing.devices.add(
                id=share, health=HEALTHY if device.fault is None else UNHEALTHY
            )
            if device.numa_nodes is not None:
                entry.topology.SetInParent()
                entry.topology.nodes.extend(pb.NUMANode(id=node) for node in device.numa_nodes)

    def devices_of(self, ids: Sequence[str]) -> list[Device]:
        """The healthy devices behind `ids`, each once, in the order asked for."""
        chosen: dict[str, Device] = {}
        for share in ids:
            if (device := self.by_id.get(share)) is None:
                raise Refusal(f"Invalid allocation request with non-existing device {share}")
            if device.fault is not None:
                raise Refusal(f"Invalid allocation request with unhealthy device {share}")
            chosen[device.name] = device
        return list(chosen.values())

    def allocate(self, devices: Sequence[Device]) -> Allocation:
        return self.family.allocate(self.settings, devices)

    def prefer(self, available: Sequence[str], required: Sequence[str], size: int) -> list[str]:
        if self.family.prefer is None:
            raise Refusal(f"{self.resource} has no preferred allocation")
        if size > len(available):
            raise Refusal(f"{size} devices were asked for and {len(available)} are available")
        return self.family.prefer(self.settings, available, required, size) if size > 0 else []
