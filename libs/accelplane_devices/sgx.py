"""SGX enclaves. The two device nodes serve any number of containers, up to a set limit."""

import os
import re
from typing import Annotated

import msgspec
from msgspec import Meta

from accelplane_api.names import SGX_DOMAIN
from accelplane_devices import sysfs
from accelplane_devices.host import Host
from accelplane_devices.model import CdiDevice, Device, Family, FamilySettings, Scan, without_share
from accelplane_devices.settings import share_ids
from accelplane_devices.survey import Survey, has_node, require_nodes

ENCLAVE, PROVISION = NODES = ("/dev/sgx_enclave", "/dev/sgx_provision")

_KUBELET_MAX_PODS = 110
_MAX_LIMIT = 65_536
_EFIVARFS = CdiDevice(
    device_class="sgx",
    name="efivarfs",
    edits={
        "mounts": [
            {
                "hostPath": "efivarfs",
                "containerPath": "/run/efivars",
                "type": "efivarfs",
                "options": ["rw", "nosuid", "nodev", "noexec", "relatime"],
            }
        ]
    },
    essential=True,
)


def _default_limit() -> int:
    """As many as the node has pods. To the kubelet, 0 pods per core means no such limit."""
    text = os.environ.get("PODS_PER_CORE", "").strip()
    per_core = int(text) if re.fullmatch("[0-9]{1,9}", text) else 0
    return min(per_core * len(os.sched_getaffinity(0)), _MAX_LIMIT) or _KUBELET_MAX_PODS


def _limit(what: str) -> Meta:
    default = f"{_KUBELET_MAX_PODS}, or PODS_PER_CORE times the CPUs"
    return Meta(ge=0, le=_MAX_LIMIT, description=f"How many containers may {what} ({default}).")


class SgxSettings(FamilySettings, frozen=True, kw_only=True):
    enclave_limit: Annotated[int, _limit("run enclaves")] = msgspec.field(
        default_factory=_default_limit
    )
    provision_limit: Annotated[int, _limit("use the provisioning key")] = msgspec.field(
        default_factory=_default_limit
    )
    dcap_infra_resources: Annotated[
        bool, Meta(description="Also offer `qe` and `registration`; deprecated.")
    ] = False


def epc_bytes(host: Host) -> int:
    """The size of the enclave page cache, or 0 if the kernel does not tell."""
    nodes = sysfs.matches(host.path("/sys/devices/system/node"), "node[0-9]+")
    sizes = (sysfs.parse_number(sysfs.peek(node / "x86/sgx_total_bytes")) for node in nodes)
    return sum(size for size in sizes if size and size < 2**56)


def scan(host: Host, settings: SgxSettings, _: Scan) -> Scan:
    survey = Survey()
    epc = epc_bytes(host)
    if epc or any(has_node(host, node) for node in NODES):
        with survey.examining("sgx"):
            require_nodes(host, *NODES)
            survey.devices += [device for device in _devices(settings, epc) if device.ids]
    return survey.result()


def _devices(settings: SgxSettings, epc: int) -> list[Device]:
    def device(kind: str, ids: tuple[str, ...], *nodes: str) -> Device:
        return Device(
            name=f"sgx-{kind}",
            resource=f"{SGX_DOMAIN}/{kind}",
            ids=ids,
            nodes=nodes,
            cdi=_EFIVARFS if kind == "registration" else None,
            memory_bytes=epc if epc and kind == "enclave" else None,
        )

    devices = [
        device("enclave", share_ids("sgx-enclave", settings.enclave_limit), ENCLAVE),
        device("provision", share_ids("sgx-provision", settings.provision_limit), PROVISION),
    ]
    if settings.dcap_infra_resources:
        devices += [device(kind, (f"{kind}-1",), *NODES) for kind in ("qe", "registration")]
    return devices


FAMILY = Family(
    name="sgx",
    settings=SgxSettings,
    scan=scan,
    device_of=lambda share: "sgx-" + without_share(share).removeprefix("sgx-"),
    subsystems=("misc",),
    changes_silently=False,
)
