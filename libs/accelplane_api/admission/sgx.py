"""The SGX mutation: a container that asks for EPC memory gets what an enclave needs."""

import posixpath

from accelplane_api.admission.mutation import (
    Denied,
    Mutation,
    Operation,
    add,
    amount_of,
    append,
    pointer,
    set_amounts,
)
from accelplane_api.names import SGX_DOMAIN
from accelplane_api.node_labels import EPC
from accelplane_api.pods import Container, Pod
from accelplane_api.quantity import binary_quantity

ENCLAVE = f"{SGX_DOMAIN}/enclave"
PROVISION = f"{SGX_DOMAIN}/provision"
QUOTE_PROVIDER = f"{SGX_DOMAIN}/quote-provider"

_AESMD = "aesmd"
_SOCKET_VOLUME = "aesmd-socket"
_SOCKET_DIR = "/var/run/aesmd"


def mutate_sgx(pod: Pod) -> Mutation:
    """Raises Denied."""
    annotations = (pod.metadata and pod.metadata.annotations) or {}
    provider = annotations.get(QUOTE_PROVIDER)
    patch: list[Operation] = []
    misused: set[str] = set()
    users: list[str] = []
    for path, container in pod.containers():
        asked = _amounts(container)
        given: dict[str, int] = {}
        if EPC in asked:
            users.append(container.name)
            given = {ENCLAVE: 1, PROVISION: 1} if container.name == provider else {ENCLAVE: 1}
            patch += set_amounts(path, container, given)
            if provider == _AESMD:
                patch += _reach_aesmd(path, container)
        misused |= {r for r in (ENCLAVE, PROVISION) if r in asked and asked[r] != given.get(r)}
    if users and provider == _AESMD:
        patch += _socket_volume(pod, in_pod=_AESMD in users and len(users) > 1)

    total = binary_quantity(_epc_total(pod))
    if total != "0" and annotations.get(EPC) != total:
        patch.append(_annotate(pod, EPC, total))
    warnings = [
        f"{resource} should not be used in Pod spec directly" for resource in sorted(misused)
    ]
    return Mutation(patch, warnings, {"epc": total})


def _amounts(container: Container) -> dict[str, int]:
    try:
        return {key: amount_of(container, key) for key in container.resources_of(SGX_DOMAIN)}
    except Denied as denial:
        denial.in_container(container)
        denial.code = 403
        raise


def _reach_aesmd(path: str, container: Container) -> list[Operation]:
    patch = []
    mounts = container.volume_mounts
    if all(posixpath.normpath(mount.mount_path) != _SOCKET_DIR for mount in mounts or ()):
        mount = {"name": _SOCKET_VOLUME, "mountPath": _SOCKET_DIR}
        patch.append(append(f"{path}/volumeMounts", mounts, mount))
    last_values = {entry.name: entry.value for entry in container.env or ()}
    if last_values.get("SGX_AESM_ADDR") != "1":
        patch.append(append(f"{path}/env", container.env, {"name": "SGX_AESM_ADDR", "value": "1"}))
    return patch


def _socket_volume(pod: Pod, *, in_pod: bool) -> list[Operation]:
    if any(volume.name == _SOCKET_VOLUME for volume in pod.spec.volumes or ()):
        return []
    source = (
        {"emptyDir": {"medium": "Memory"}}
        if in_pod
        else {"hostPath": {"path": _SOCKET_DIR, "type": "DirectoryOrCreate"}}
    )
    return [append("/spec/volumes", pod.spec.volumes, {"name": _SOCKET_VOLUME, **source})]


def _epc_total(pod: Pod) -> int:
    """The most that is in use at one time, counted as the scheduler counts."""
    sidecars = peak = 0
    for container in pod.spec.init_containers or ():
        amount = _amounts(container).get(EPC, 0)
        peak = max(peak, sidecars + amount)
        if container.restart_policy == "Always":
            sidecars += amount
    return max(peak, sidecars + sum(_amounts(c).get(EPC, 0) for c in pod.spec.containers or ()))


def _annotate(pod: Pod, key: str, value: str) -> Operation:
    if pod.metadata is None:
        return add("/metadata", {"annotations": {key: value}})
    if pod.metadata.annotations is None:
        return add("/metadata/annotations", {key: value})
    return add(pointer("/metadata/annotations", key), value)
