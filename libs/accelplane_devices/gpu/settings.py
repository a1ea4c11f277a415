"""The GPU family's settings."""

from typing import Annotated, Literal

from msgspec import Meta

from accelplane_devices.model import FamilySettings
from accelplane_devices.pools import Pools, check_pools
from accelplane_devices.settings import DeviceIds, Prefix, Shares, normalise_ids, normalise_prefix

DOMAIN = "gpu.intel.com"
DEFAULT_TEMP_LIMIT = 100


class GpuSettings(FamilySettings, frozen=True, kw_only=True):
    shared_dev_num: Shares = 1
    allocation_policy: Annotated[
        Literal["none", "balanced", "packed"],
        Meta(
            description="none gives a container different GPUs; balanced takes from the least "
            "used GPU; packed fills one GPU before the next."
        ),
    ] = "none"
    fractions: Annotated[
        bool | None,
        Meta(
            description="With sharing, place pods by the millicores, memory.max and tiles that "
            "they ask for. Left out: on in the agent, off in `plugin gpu`."
        ),
    ] = None
    resource_manager: Annotated[
        bool,
        Meta(description="As `fractions`, but GPU Aware Scheduling's annotations come first."),
    ] = False
    enable_monitoring: Annotated[
        bool, Meta(description="Offer a resource that gives one container every GPU.")
    ] = False
    monitoring_mode: Annotated[
        Literal["single", "split"], Meta(description="One monitoring resource, or one per driver.")
    ] = "single"
    bypath: Annotated[
        Literal["single", "all", "none"],
        Meta(description="Mount the GPU's own links from /dev/dri/by-path, all of them, or none."),
    ] = "single"
    allow_ids: Annotated[DeviceIds, Meta(description="Offer only these PCI device ids.")] = ()
    deny_ids: Annotated[DeviceIds, Meta(description="Do not offer these PCI device ids.")] = ()
    health_management: Annotated[
        bool, Meta(description="Take health from the Level Zero sidecar.")
    ] = False
    xpumd_endpoint: Annotated[
        str,
        Meta(description="Take health from xpumd's socket, such as /run/xpumd/intelxpuinfo.sock."),
    ] = ""
    temp_limit: Annotated[
        int, Meta(description="Highest healthy reading of the global sensor, in degrees C.")
    ] = DEFAULT_TEMP_LIMIT
    gpu_temp_limit: Annotated[
        int, Meta(description="Highest healthy reading of the GPU sensor, in degrees C.")
    ] = DEFAULT_TEMP_LIMIT
    memory_temp_limit: Annotated[
        int, Meta(description="Highest healthy reading of the memory sensor, in degrees C.")
    ] = DEFAULT_TEMP_LIMIT
    wsl: Annotated[
        bool, Meta(description="Offer the GPUs of Windows Subsystem for Linux, through /dev/dxg.")
    ] = False
    prefix: Prefix = ""
    pools: Pools = ()

    def __post_init__(self) -> None:
        check_pools(self.pools)
        normalise_ids(self, "allow_ids", "deny_ids")
        normalise_prefix(self, self.prefix)
        if self.resource_manager and self.shared_dev_num == 1:
            raise ValueError("resourceManager needs shares; set sharedDevNum above 1")
        given = {
            "resourceManager": self.resource_manager,
            "allowIds": self.allow_ids,
            "denyIds": self.deny_ids,
            "enableMonitoring": self.enable_monitoring,
            "healthManagement": self.health_management,
            "xpumdEndpoint": self.xpumd_endpoint,
            "tempLimit": self.temp_limit != DEFAULT_TEMP_LIMIT,
            "gpuTempLimit": self.gpu_temp_limit != DEFAULT_TEMP_LIMIT,
            "memoryTempLimit": self.memory_temp_limit != DEFAULT_TEMP_LIMIT,
            "wsl": self.wsl,
        }
        for key, others in _EXCLUSIVE.items():
            for other in others:
                if given[key] and given[other]:
                    raise ValueError(f"{key} and {other} cannot be used together; drop one")


_EXCLUSIVE = {
    "allowIds": ("denyIds",),
    "xpumdEndpoint": ("healthManagement", "tempLimit", "gpuTempLimit", "memoryTempLimit"),
    "wsl": ("enableMonitoring", "healthManagement", "xpumdEndpoint", "resourceManager"),
}
