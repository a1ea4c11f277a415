"""Choosing a pod's devices and asking their plugins for them, by the kubelet's rules."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from accelplane_api.quantity import parse_quantity
from accelplane_kubelet import protocol
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import CALL_ERRORS, explain
from accelplane_sim.kubelet.plugins import Plugin, Resource

_PRE_START_SECONDS = 30


class CannotAllocate(Exception):
    pass


class Mount(msgspec.Struct, frozen=True, rename="camel"):
    container_path: str
    host_path: str
    read_only: bool


class Grant(msgspec.Struct, frozen=True, kw_only=True):
    """What one container got for one resource: the plugin's answer to Allocate."""

    container: str
    resource: str
    ids: list[str]
    nodes: list[str]
    mounts: list[Mount]
    env: dict[str, str]
    annotations: dict[str, str]
    cdi: list[str]


async def allocate(
    spec: Mapping[str, Any],
    resources: Mapping[str, Resource],
    held: list[Grant],
    grants: list[Grant],
) -> None:
    """One Allocate per container and resource, each added to `grants` as soon as it is answered.

    `held` is what the node's other pods have.
    """
    reusable: dict[str, set[str]] = defaultdict(set)
    for container, ends_early in _containers(spec):
        for name, quantity in container.get("resources", {}).get("limits", {}).items():
            if name not in resources or not (count := int(parse_quantity(quantity))):
                continue
            taken = {i for grant in held + grants if grant.resource == name for i in grant.ids}
            try:
                plugin, ids = await _choose(name, resources[name], count, taken, reusable[name])
                grants.append(await _ask_for(plugin, container["name"], name, ids))
            except CALL_ERRORS as error:
                raise CannotAllocate(f"rpc error: {explain(error)}") from error
            if ends_early:
                reusable[name].update(ids)
            else:
                reusable[name].difference_update(ids)


def _containers(spec: Mapping[str, Any]) -> Iterator[tuple[Mapping[str, Any], bool]]:
    """In starting order, each with whether it ends before the next one starts."""
    for container in spec.get("initContainers", ()):
        yield container, not is_sidecar(container)
    for container in spec["containers"]:
        yield container, False


def is_sidecar(init_container: Mapping[str, Any]) -> bool:
    return init_container.get("restartPolicy") == "Always"


async def _choose(
    name: str, resource: Resource, count: int, taken: set[str], reusable: set[str]
) -> tuple[Plugin, list[str]]:
    plugin = resource.plugin
    if plugin is None or not resource.healthy:
        raise CannotAllocate(
            f"no healthy devices present; cannot allocate unhealthy devices {name}"
        )
    chosen = sorted(reusable)[:count]
    needed, free = count - len(chosen), resource.healthy - taken
    if needed > len(free):
        raise CannotAllocate(
            f"requested number of devices unavailable for {name}. "
            f"Requested: {needed}, Available: {len(free)}"
        )
    advice: list[str] = []
    if needed and plugin.options.get_preferred_allocation_available:
        question = pb.ContainerPreferredAllocationRequest(
            available_device_ids=[*free, *chosen],  # in no order, as the real one's are
            must_include_device_ids=chosen,
            allocation_size=count,
        )
        answer = await protocol.GET_PREFERRED_ALLOCATION.call(
            plugin.channel, pb.PreferredAllocationRequest(container_requests=[question])
        )
        advice = [i for each in answer.container_responses[:1] for i in each.device_ids]
    candidates = dict.fromkeys(i for i in [*advice, *sorted(free)] if i in free)
    return plugin, chosen + list(candidates)[:needed]


async def _ask_for(plugin: Plugin, container: str, resource: str, ids: list[str]) -> Grant:
    request = pb.AllocateRequest(container_requests=[pb.ContainerAllocateRequest(device_ids=ids)])
    reply = await protocol.ALLOCATE.call(plugin.channel, request)
    if not reply.container_responses:
        raise CannotAllocate("no containers returned in allocation response")
    if plugin.options.pre_start_required:
        await protocol.PRE_START_CONTAINER.call(
            plugin.channel, pb.PreStartContainerRequest(device_ids=ids), timeout=_PRE_START_SECONDS
        )
    answer = reply.container_responses[0]
    return Grant(
        container=container,
        resource=resource,
        ids=ids,
        nodes=[device.container_path for device in answer.devices],
        mounts=[Mount(m.container_path, m.host_path, m.read_only) for m in answer.mounts],
        env=dict(sorted(answer.envs.items())),
        annotations=dict(sorted(answer.annotations.items())),
        cdi=[device.name for device in answer.cdi_devices],
    )
