"""The QAT family's settings, and the devices that each kernel driver serves."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta

from accelplane_devices.model import FamilySettings
from accelplane_devices.pools import Pools, check_pools
from accelplane_devices.settings import DeviceIds, normalise_ids

VfDriver = Literal[
    "4xxxvf", "420xxvf", "6xxxvf", "c6xxvf", "c3xxxvf", "c4xxxvf", "d15xxvf", "dh895xccvf"
]


class Generation(NamedTuple):
    pf_ids: tuple[str, ...]
    vf_ids: tuple[str, ...]
    named_by_service: bool = False


GENERATIONS: dict[VfDriver, Generation] = {
    "4xxxvf": Generation(("0x4940", "0x4942", "0x4944"), ("0x4941", "0x4943", "0x4945"), True),
    "420xxvf": Generation(("0x4946",), ("0x4947",), True),
    "6xxxvf": Generation(("0x4948",), ("0x4949",), True),
    "c6xxvf": Generation(("0x37c8",), ("0x37c9",)),
    "c3xxxvf": Generation(("0x19e2",), ("0x19e3",)),
    "c4xxxvf": Generation(("0x18a0",), ("0x18a1",)),
    "d15xxvf": Generation(("0x6f54",), ("0x6f55",)),
    "dh895xccvf": Generation(("0x0435",), ("0x0442", "0x0443")),
}
PROVISIONED_IDS = ("0x37c8", "0x4940", "0x4942", "0x4944", "0x4946", "0x4948")
"""The physical functions that `accelplane provision qat` prepares unless it is given others."""


class QatSettings(FamilySettings, frozen=True, kw_only=True):
    dpdk_driver: Annotated[
        Literal["vfio-pci", "igb_uio"],
        Meta(description="The driver that virtual functions must be bound to."),
    ] = "vfio-pci"
    kernel_vf_drivers: Annotated[
        tuple[VfDriver, ...],
        Meta(min_length=1, description="The generations to offer, by their kernel VF driver."),
    ] = ("4xxxvf", "420xxvf")
    max_num_devices: Annotated[
        int, Meta(ge=0, description="The most virtual functions to offer, over all resources.")
    ] = 64
    allocation_policy: Annotated[
        Literal["none", "balanced", "packed"],
        Meta(description="balanced takes from each card in turn; packed fills one card first."),
    ] = "none"
    extra_ids: Annotated[
        DeviceIds,
        Meta(
            description="PCI device ids of virtual functions to accept besides the built-in ones."
        ),
    ] = ()
    pools: Pools = ()

    def __post_init__(self) -> None:
        check_pools(self.pools)
        normalise_ids(self, "extra_ids")
