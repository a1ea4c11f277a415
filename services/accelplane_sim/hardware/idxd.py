"""Fake DSA and IAA devices. One that has failed is halted, with its work queues disabled."""

from typing import Annotated, Literal

import msgspec

from accelplane_sim.hardware.board import Board
from accelplane_sim.hardware.spec import PciSpec, base_name

_CLASS = 0x088000
_QUEUES = 8
_BUS = "sys/bus/dsa/devices"
_UNUSED = {"state": "disabled", "mode": "shared", "type": "none", "size": 0}
_NO_BAR = "0x0000000000000000 0x0000000000000000 0x0000000000000000"
_BARS = (
    "0x00000dfffff20000 0x00000dfffff2ffff 0x000000000014220c",
    _NO_BAR,
    "0x00000dfffff00000 0x00000dfffff1ffff 0x000000000014220c",
    *[_NO_BAR] * 4,
)


class _Idxd(PciSpec, frozen=True, kw_only=True):
    dedicated: Annotated[int, msgspec.Meta(ge=0, le=_QUEUES)] = 2
    shared: Annotated[int, msgspec.Meta(ge=0, le=_QUEUES)] = 1
    """How many `user` work queues of each mode are enabled."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dedicated + self.shared > _QUEUES:
            raise ValueError(f"dedicated and shared: a device has {_QUEUES} work queues in all")

    def card(self, board: Board, device_class: int, driver: str) -> str:
        card = super().card(board, device_class, driver)
        board.files(card, {"resource": "\n".join(_BARS)})
        return card

    def _with_queues(self, board: Board, stem: str) -> str:
        card = self.card(board, _CLASS, "idxd")
        if not self.bound:
            return base_name(card)
        number = board.claim("idxd")
        device = f"{card}/{stem}{number}"
        modes = ["dedicated"] * self.dedicated + ["shared"] * self.shared
        state = "enabled" if modes else "disabled"
        board.files(device, {"state": state, "numa_node": self.numa_node})
        board.publish(_BUS, device)
        board.footprint.fault_files[f"{device}/state"] = "halted"
        for index in range(_QUEUES):
            name = f"wq{number}.{index}"
            queue, node = f"{device}/{name}", f"dev/{stem}/{name}"
            board.publish(_BUS, queue)
            if index >= len(modes):
                board.files(queue, _UNUSED)
                continue
            board.files(queue, {"state": state, "mode": modes[index], "type": "user", "size": 16})
            board.character_device(f"{queue}/{stem}!{name}", node)
            board.footprint.fault_files[f"{queue}/state"] = "disabled"
            board.footprint.fault_nodes.append(node)
        return base_name(card)


class Dsa(_Idxd, frozen=True, kw_only=True):
    device_id: str = "0x0b25"
    driver: Literal["idxd", "vfio-pci"] = "idxd"

    def build(self, board: Board) -> str:
        if self.driver == "idxd":
            return self._with_queues(board, "dsa")
        card = self.card(board, _CLASS, self.driver)
        board.footprint.fault_nodes += board.footprint.nodes
        return base_name(card)


class Iaa(_Idxd, frozen=True, kw_only=True):
    device_id: str = "0x0cfe"

    def build(self, board: Board) -> str:
        return self._with_queues(board, "iax")
