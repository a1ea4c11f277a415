"""What a container gets with its GPUs."""

from collections.abc import Sequence
from os.path import basename

from accelplane_devices.environment import resource_variable
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Allocation, Device, allocation_of
from accelplane_devices.sysfs import natural

_NODE_KINDS = {"RENDER_NODES": "renderD", "CARD_NODES": "card"}


def allocate(settings: GpuSettings, devices: Sequence[Device]) -> Allocation:
    if settings.wsl:
        indices = sorted((device.attributes["index"] for device in devices), key=int)
        return allocation_of(devices, env={"ZE_AFFINITY_MASK": ",".join(indices)})
    # Monitoring sets nothing, as it would hide the GPUs that the same container is to work on.
    cards = sorted((d for d in devices if d.name != "all"), key=lambda d: natural(d.name))
    env = {}
    for what, stem in _NODE_KINDS.items():
        nodes = [node for card in cards for node in card.nodes if basename(node).startswith(stem)]
        if nodes:
            env[f"ACCELPLANE_GPU_{what}"] = ",".join(nodes)
            env[resource_variable(cards[0].resource, what)] = ",".join(nodes)
    return allocation_of(devices, env=env)
