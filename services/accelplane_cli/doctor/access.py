"""Who may open a device's paths. A container gets each with the host's owner, group and mode."""

import os
from collections.abc import Iterable, Mapping

from accelplane_cli.doctor.report import DevicePath, NonRoot
from accelplane_devices.bundle.notes import Runtime
from accelplane_devices.host import Host

_SETTING = "device_ownership_from_security_context"
_OWN_USER = "runAsUser and runAsGroup"


def describe_paths(
    host: Host, paths: Iterable[str], owners: Mapping[str, tuple[int, int]]
) -> tuple[DevicePath, ...]:
    """Those that can be seen from here. `owners` beats what the files themselves say."""
    described = []
    for path in paths:
        try:
            status = os.stat(host.path(path))
        except OSError:
            continue
        uid, gid = owners.get(path, (status.st_uid, status.st_gid))
        mode = f"{status.st_mode & 0o777:04o}"
        described.append(DevicePath(path=path, uid=uid, gid=gid, mode=mode))
    return tuple(described)


def non_root_needs(nodes: Iterable[DevicePath], runtime: Runtime | None) -> NonRoot:
    closed = [node for node in nodes if not _allows(node, 0o006)]
    if not closed:
        return NonRoot(advice="nothing more")
    if not all(_allows(node, 0o600) or _allows(node, 0o060) for node in closed):
        return NonRoot(advice="a udev rule that lets the nodes' group read and write them")
    if runtime and runtime.device_ownership:
        return NonRoot(advice=f"{_OWN_USER}, as {runtime.name} has {_SETTING} on")
    ownership = f"{_OWN_USER} with the runtime's {_SETTING} = true"
    if not all(_allows(node, 0o060) for node in closed):
        return NonRoot(advice=ownership)
    groups = sorted({node.gid for node in closed})
    return NonRoot(
        advice=f"supplementalGroups: {groups}, or {ownership}", supplemental_groups=tuple(groups)
    )


def _allows(node: DevicePath, bits: int) -> bool:
    return int(node.mode, 8) & bits == bits
