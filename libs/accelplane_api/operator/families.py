"""The eight kinds of device plugin."""

import re
from collections.abc import Iterator
from typing import Any

from accelplane_api.admission.mutation import quoted
from accelplane_api.operator.containers import (
    ARCH,
    CDI,
    HOST_IP,
    KUBELET_CERTIFICATE,
    NFD_DIR,
    NFD_FEATURES,
    NODE_NAME,
    WRITABLE_SYS,
    Mount,
    budget,
    host_path,
    variable,
)
from accelplane_api.operator.family import Family, Init, option
from accelplane_api.operator.images import MINIMUM
from accelplane_api.operator.shared import FPGA_PLUGIN, GPU_MANAGER
from accelplane_api.operator.types import (
    DsaSpec,
    FpgaSpec,
    GpuSpec,
    IaaSpec,
    InitSpec,
    NpuSpec,
    QatSpec,
    SgxSpec,
    VfDriver,
)

_PRIVILEGED = {"privileged": True}
_NEEDS_SHARING = "is valid only when setting sharedDevNum > 1"
_PAST_BAD_DEVICES = "--ignore-failures"  # the plugin serves the others, and says what is wrong


def _made(name: str, path: str) -> Mount:
    return host_path(name, path, "DirectoryOrCreate", writable=True)


DLB = Family(
    name="dlb",
    spec=InitSpec,
    resources=budget(cpu=(40, 100), memory=(15, 30)),
    mounts=lambda _: (host_path("devfs", "/dev"), host_path("sysfs", "/sys/class/dlb2")),
    env=(NODE_NAME,),
    init=Init(
        name="enable-vfs",
        images=("intel-dlb-initcontainer", "intel-dlb-initimage"),
        security=_PRIVILEGED,
        mounts=(
            _made("sysfs-devices", "/sys/devices"),
            _made("sysfs-driver-dlb2", "/sys/bus/pci/drivers/dlb2"),
        ),
        our_mounts=(WRITABLE_SYS,),
        our_args=lambda _: [_PAST_BAD_DEVICES],
    ),
)

_CHAR_DEVICES = host_path("chardevs", "/dev/char")
_BUS_DSA = host_path("sys-bus-dsa", "/sys/bus/dsa", writable=True)
_BUS_PCI = host_path("sys-bus-pci", "/sys/bus/pci", writable=True)
_DEVICES = host_path("sys-devices", "/sys/devices", writable=True)
_IDXD_INIT: dict[str, Any] = {
    "images": ("intel-idxd-config-initcontainer",),
    "security": _PRIVILEGED,
    "scratch": (Mount("scratch", "/idxd-init/scratch", {"emptyDir": {}}, writable=True),),
    "config_dir": "/idxd-init/conf",
    "our_mounts": (WRITABLE_SYS,),
    "our_args": lambda _: [_PAST_BAD_DEVICES],
}

DSA = Family[DsaSpec](
    name="dsa",
    spec=DsaSpec,
    args=lambda spec: ("-driver", spec.driver, "-shared-dev-num", str(spec.shared_dev_num)),
    resources=budget(cpu=(50, 100), memory=(25, 50)),
    mounts=lambda spec: (
        host_path("devfs", "/dev/vfio" if spec.driver == "vfio-pci" else "/dev/dsa"),
        _CHAR_DEVICES,
        host_path("sysfs", "/sys/bus/dsa"),
    ),
    env=(NODE_NAME,),
    init=Init(
        name="intel-idxd-config-initcontainer",
        mounts=(_BUS_DSA, _BUS_PCI, _DEVICES),
        env=lambda spec: (
            NODE_NAME,
            variable("DEVICE_TYPE", "dsa"),
            variable("DSA_DRIVER", spec.driver),
        ),
        **_IDXD_INIT,
    ),
)

IAA = Family[IaaSpec](
    name="iaa",
    spec=IaaSpec,
    args=lambda spec: option("-shared-dev-num", spec.shared_dev_num),
    always_selects=ARCH,
    resources=budget(cpu=(60, 120), memory=(25, 50)),
    mounts=lambda _: (
        host_path("devfs", "/dev/iax"),
        _CHAR_DEVICES,
        host_path("sysfs", "/sys/bus/dsa/devices"),
    ),
    env=(NODE_NAME,),
    init=Init(
        name="intel-iaa-initcontainer",
        mounts=(_BUS_DSA, _DEVICES),
        env=lambda _: (NODE_NAME, variable("DEVICE_TYPE", "iaa")),
        **_IDXD_INIT,
    ),
)

_FPGA_SOFTWARE = (_made("intel-fpga-sw", "/opt/intel/fpga-sw"),)

FPGA = Family[FpgaSpec](
    name="fpga",
    spec=FpgaSpec,
    args=lambda spec: option("-mode", spec.mode),
    account=FPGA_PLUGIN,  # to read the Node's annotation that overrides the mode
    our_mounts=lambda _: [CDI],
    resources=budget(cpu=(80, 160), memory=(30, 60)),
    mounts=lambda _: (
        host_path("devfs", "/dev"),
        host_path("sysfs", "/sys/class"),
        CDI._replace(name="cdidir"),
    ),
    env=(NODE_NAME,),
    init=Init(
        name="intel-fpga-initcontainer",
        images=("intel-fpga-initcontainer", "intel-fpga-initimage"),
        default_image=f"intel/intel-fpga-initcontainer:{MINIMUM}",
        security={"allowPrivilegeEscalation": False},
        mounts=_FPGA_SOFTWARE,
        our_mounts=_FPGA_SOFTWARE,
        prerequisite=(),  # installs the hook that programs a region
    ),
)


def _gpu_args(spec: GpuSpec) -> Iterator[str]:
    yield from option("-enable-monitoring", spec.enable_monitoring)
    if spec.enable_monitoring and spec.monitoring_mode:
        yield f"-monitoring-mode={spec.monitoring_mode}"
    yield from option("-shared-dev-num", spec.shared_dev_num)
    yield from option("-resource-manager", spec.resource_manager)
    yield from option("-allocation-policy", spec.preferred_allocation_policy)
    yield from option("-allow-ids", spec.allow_ids)
    yield from option("-deny-ids", spec.deny_ids)
    yield from option("-bypath", spec.bypath_mode)


def _gpu_problems(spec: GpuSpec) -> Iterator[str]:
    if spec.shared_dev_num == 1:
        if (policy := spec.preferred_allocation_policy) != "none":
            yield f"'{policy}' PreferredAllocationPolicy {_NEEDS_SHARING}"
        if spec.resource_manager:
            yield f"resourceManager {_NEEDS_SHARING}"
    for name, ids in (("AllowIDs", spec.allow_ids), ("DenyIDs", spec.deny_ids)):
        for each in ids.split(",") if ids else ():
            if not each:
                yield f"Empty PCI Device ID in {name}"
            elif not re.fullmatch("0x[0-9a-f]{4}", each):
                yield f"Invalid PCI Device ID: {quoted(each)[1:-1]}; write it like 0x56c0"
    if spec.allow_ids and spec.deny_ids:
        yield "AllowIDs and DenyIDs cannot be used together"


def _gpu_mounts(spec: GpuSpec) -> Iterator[Mount]:
    yield from (host_path("devfs", "/dev/dri"), host_path("sysfsdrm", "/sys/class/drm"), CDI)
    if spec.resource_manager:
        yield host_path(
            "podresources", "/var/lib/kubelet/pod-resources", "Directory", writable=True
        )
        yield KUBELET_CERTIFICATE
        yield host_path("nfd-features", NFD_FEATURES.path, "Directory", writable=True)
        yield host_path("sysfsdevices", "/sys/devices", "Directory")


GPU = Family[GpuSpec](
    name="gpu",
    spec=GpuSpec,
    args=_gpu_args,
    problems=_gpu_problems,
    account=GPU_MANAGER,
    needs_account=lambda spec: spec.resource_manager,
    our_mounts=lambda spec: (
        [CDI, KUBELET_CERTIFICATE, NFD_FEATURES] if spec.resource_manager else [CDI]
    ),
    our_env=lambda spec: [HOST_IP] if spec.resource_manager else [],
    resources=budget(cpu=(40, 100), memory=(45, 90)),
    mounts=_gpu_mounts,
    env=(NODE_NAME, HOST_IP),
    init=Init(
        name="intel-gpu-initcontainer",
        images=("intel-gpu-initcontainer",),
        mounts=(_made("nfd-sources", f"{NFD_DIR}/source.d/"),),
    ),
)

NPU = Family[NpuSpec](
    name="npu",
    spec=NpuSpec,
    args=lambda spec: option("-shared-dev-num", spec.shared_dev_num),
    resources=budget(cpu=(40, 100), memory=(45, 90)),
    mounts=lambda _: (
        host_path("devfs", "/dev/accel"),
        host_path("sysfsaccel", "/sys/class/accel"),
    ),
    env=(NODE_NAME,),
)

_QAT_PF_IDS: dict[VfDriver, str] = {
    "dh895xccvf": "0434 0435",
    "c3xxxvf": "19e2",
    "c6xxvf": "37c8",
    "d15xxvf": "6f54",
    "4xxxvf": "4940 4942 4944",
    "420xxvf": "4946",
    "c4xxxvf": "18a0",
    "6xxxvf": "4948",
}


def _vf_drivers(spec: QatSpec) -> tuple[VfDriver, ...]:
    return tuple(dict.fromkeys(spec.kernel_vf_drivers)) or ("c6xxvf", "4xxxvf")


def _qat_problems(spec: QatSpec) -> Iterator[str]:
    if spec.provisioning_config and not {"4xxxvf", "420xxvf"} & set(spec.kernel_vf_drivers):
        yield (
            "ProvisioningConfig is available only for 4xxx and 420xx devices; "
            "list 4xxxvf or 420xxvf in kernelVfDrivers"
        )


QAT = Family[QatSpec](
    name="qat",
    spec=QatSpec,
    args=lambda spec: (
        *option("-dpdk-driver", spec.dpdk_driver),
        *option("-kernel-vf-drivers", ",".join(_vf_drivers(spec))),
        *option("-max-num-devices", spec.max_num_devices),
        *option("-allocation-policy", spec.preferred_allocation_policy),
    ),
    problems=_qat_problems,
    resources=budget(cpu=(70, 140), memory=(15, 30)),
    mounts=lambda _: (
        host_path("devdir", "/dev/vfio"),
        host_path("debugfsdir", "/sys/kernel/debug"),
        host_path("pcidir", "/sys/bus/pci", writable=True),
    ),
    env=(NODE_NAME,),
    init=Init(
        name="intel-qat-initcontainer",
        images=("intel-qat-initcontainer",),
        security=_PRIVILEGED,
        env=lambda spec: (
            variable("ENABLED_QAT_PF_PCIIDS", " ".join(_QAT_PF_IDS[d] for d in _vf_drivers(spec))),
            NODE_NAME,
        ),
        mounts=(_made("sysfs", "/sys"),),
        config_dir="/qat-init/conf",
        config_mode=0o440,
        our_mounts=(WRITABLE_SYS,),
        our_args=lambda spec: (_PAST_BAD_DEVICES, f"--dpdk-driver={spec.dpdk_driver}"),
        prerequisite=("--bind-only",),  # unlike the reference's, our plugin never writes to sysfs
    ),
)

SGX = Family[SgxSpec](
    name="sgx",
    spec=SgxSpec,
    args=lambda spec: (
        *option("-enclave-limit", spec.enclave_limit),
        *option("-provision-limit", spec.provision_limit),
        *option("-dcap-infra-resources", spec.dcap_infra_resources),
    ),
    our_mounts=lambda _: [CDI],
    resources=budget(cpu=(40, 100), memory=(15, 30)),
    mounts=lambda _: (
        host_path("sgx-enclave", "/dev/sgx_enclave", "CharDevice"),
        host_path("sgx-provision", "/dev/sgx_provision", "CharDevice"),
        CDI,
    ),
    env=(),
    init=Init(
        name="intel-sgx-initcontainer",
        images=("intel-sgx-initcontainer",),
        mounts=(_made("nfd-features", f"{NFD_DIR}/source.d/"),),
    ),
)

FAMILIES: dict[str, Family[Any]] = {
    "dlb": DLB,
    "dsa": DSA,
    "fpga": FPGA,
    "gpu": GPU,
    "iaa": IAA,
    "npu": NPU,
    "qat": QAT,
    "sgx": SGX,
}
