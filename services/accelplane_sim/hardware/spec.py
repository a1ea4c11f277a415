"""What the descriptions of all fake devices have in common."""

from typing import Annotated

import msgspec
from msgspec.structs import force_setattr

from accelplane_devices.pci import normalise_id
from accelplane_sim.hardware.board import Board

VirtualFunctions = Annotated[int, msgspec.Meta(ge=0, le=127)]


class Spec(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    rename="camel",
    forbid_unknown_fields=True,
    tag_field="family",
    tag=str.lower,
):
    numa_node: Annotated[int, msgspec.Meta(ge=-1, le=1023)] = 0

    def build(self, board: Board) -> str:
        """Lays the device out, and returns its name."""
        raise NotImplementedError


class PciSpec(Spec, frozen=True, kw_only=True):
    device_id: str = ""
    bound: bool = True
    """False for a device that is on the bus with no driver."""

    def __post_init__(self) -> None:
        force_setattr(self, "device_id", normalise_id(self.device_id))

    @property
    def vf_id(self) -> str:
        """Intel gives a virtual function the id after its physical function's."""
        return normalise_id((int(self.device_id, 16) + 1) & 0xFFFF)

    def card(self, board: Board, device_class: int, driver: str) -> str:
        bound_to = driver if self.bound else None
        return board.pci_card(self.device_id, device_class, self.numa_node, bound_to)


def base_name(directory: str) -> str:
    return directory.rpartition("/")[2]
