"""Whether a kubelet listens, and has the resources that the scans found.

A plugin's socket is only dialled. Asking it for its list could take updates away from the kubelet,
if it is another program's.
"""

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from accelplane_agent.pools import Booked
from accelplane_cli.doctor.report import Check
from accelplane_devices import sysfs
from accelplane_devices.model import Device
from accelplane_kubelet import protocol
from accelplane_kubelet.proto import podresources_pb2 as pb
from accelplane_kubelet.rpc import CALL_ERRORS, Reply, Request, Unary, UnixChannel
from accelplane_kubelet.sockets import dial, is_live

_USUAL_DIRECTORY = Path("/var/lib/kubelet")
_CALL_SECONDS = 3.0
_SAME_SETTINGS = "give doctor the agent's --config and --node-name"


async def check_kubelet(
    directory: Path, devices: Sequence[Device], families: Collection[str], *, own_host: bool
) -> list[Check]:
    """`own_host` is false if the host root is not /, and so may be a tree with no kubelet."""
    plugins = directory / protocol.PLUGIN_DIR
    if not own_host and directory == _USUAL_DIRECTORY and not os.path.lexists(plugins):
        reason = f"not checked, as there is no {plugins} here"
        return [Check("kubelet", "note", "kubelet_unchecked", reason, "pass --kubelet-dir")]
    listening = _check_socket(plugins / protocol.REGISTRATION_SOCKET)
    if listening.verdict != "ok":
        return [listening]
    healthy = Counter[str]()
    for device in devices:
        healthy[device.resource] += 0 if device.fault else len(device.ids)
    taken = await _allocatable(directory)
    served = [_check_served(plugins, name, count, taken) for name, count in sorted(healthy.items())]
    return [listening, *served, *_unexpected(plugins, healthy, families)]


def _check_socket(socket: Path) -> Check:
    try:
        dial(socket).close()
    except PermissionError:
        reason = f"not checked, as this user may not open {socket}"
        return Check("kubelet", "note", "kubelet_unchecked", reason, "run this as root")
    except OSError as error:
        reason = f"no kubelet listens on {socket}: {error.strerror}"
        remedy = "start the kubelet, or check --kubelet-dir"
        return Check("kubelet", "problem", "no_kubelet", reason, remedy)
    return Check("kubelet", "ok", "kubelet_listens", f"it listens on {socket}")


async def _allocatable(directory: Path) -> Mapping[str, int] | None:
    """How many healthy ids the kubelet has of each resource, or None if it does not say."""
    request = pb.AllocatableResourcesRequest()
    if (answer := await _ask(directory, protocol.GET_ALLOCATABLE_RESOURCES, request)) is None:
        return None
    # An id comes once for each of its NUMA nodes.
    ids = {(each.resource_name, one) for each in answer.devices for one in each.device_ids}
    return Counter(resource for resource, _ in ids)


async def booked(directory: Path, devices: Sequence[Device]) -> Booked:
    """Which ids of `devices` pods hold, and under what resource."""
    answer = await _ask(directory, protocol.LIST_POD_RESOURCES, pb.ListPodResourcesRequest())
    pods = answer.pod_resources if answer else ()
    found: dict[str, dict[str, set[str]]] = {}
    for held in (each for pod in pods for one in pod.containers for each in one.devices):
        for device in devices:
            same_family = device.resource.partition("/")[0] == held.resource_name.partition("/")[0]
            if same_family and (ids := set(held.device_ids).intersection(device.ids)):
                found.setdefault(device.name, {}).setdefault(held.resource_name, set()).update(ids)
    return found


async def _ask(directory: Path, method: Unary[Request, Reply], request: Request) -> Reply | None:
    try:
        async with UnixChannel(directory / protocol.POD_RESOURCES_SOCKET) as channel:
            return await method.call(channel, request, timeout=_CALL_SECONDS)
    except CALL_ERRORS:
        return None


def _check_served(
    plugins: Path, resource: str, healthy: int, taken: Mapping[str, int] | None
) -> Check:
    if not is_live(plugins / protocol.endpoint_of(resource)):
        remedy = f"start the agent, or see its log; if it runs, {_SAME_SETTINGS}"
        return Check(resource, "problem", "not_served", "no program serves it", remedy)
    if taken is None:
        reason = "it is served, and the kubelet does not say whether it has taken it"
        remedy = f"check {protocol.POD_RESOURCES_SOCKET} in --kubelet-dir"
        return Check(resource, "note", "served_unconfirmed", reason, remedy)
    if (count := taken.get(resource, 0)) == healthy:
        return Check(resource, "ok", "served", f"the kubelet has {count} to give out")
    reason = f"the kubelet has {count} to give out, and there should be {healthy}"
    remedy = f"look for kubelet.waiting or family.standing_by in the agent's log; {_SAME_SETTINGS}"
    return Check(resource, "problem", "count_differs", reason, remedy)


def _unexpected(plugins: Path, ours: Collection[str], families: Collection[str]) -> list[Check]:
    expected = set(map(protocol.endpoint_of, ours))
    return [
        Check(
            name.removesuffix(".sock").replace("-", "/", 1),
            "note",
            "served_unexpectedly",
            "it is served, and these scans found no device for it",
            f"{_SAME_SETTINGS}, or look for another device plugin",
        )
        for name in sysfs.names(plugins, r"[a-z]+\.intel\.com-.*\.sock")
        if name.partition(".")[0] in families and name not in expected and is_live(plugins / name)
    ]
