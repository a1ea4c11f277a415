"""A fake FPGA card, under the DFL or the OPAE driver."""

from typing import Annotated, Literal

import msgspec

from accelplane_sim.hardware.board import Board
from accelplane_sim.hardware.spec import PciSpec, base_name

_Id = Annotated[str, msgspec.Meta(pattern=r"^(-?[0-9a-fA-F]){32}$")]
_CRASHED = "f" * 32


class Fpga(PciSpec, frozen=True, kw_only=True):
    device_id: str = "0x09c4"
    interface_id: _Id = "69528db6eb31577a8c3668f9faa081f6"
    afu_id: _Id = "d8424dc4a4a3c413f89e433683f9040b"
    ports: Annotated[int, msgspec.Meta(ge=1, le=4)] = 1
    vfs: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    """How many of the ports, counted from the last, are released to virtual functions."""
    layout: Literal["dfl", "opae"] = "dfl"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.vfs > self.ports:
            raise ValueError(f"vfs: {self.vfs} virtual functions need as many ports")

    def build(self, board: Board) -> str:
        driver = "dfl-pci" if self.layout == "dfl" else "intel-fpga-pci"
        card = self.card(board, 0x120000, driver)
        if self.bound:
            vfs = board.virtual_functions(
                card, self.vf_id, driver, count=self.vfs, total=self.ports
            )
            entry = self._entry(board, card)
            self._fme(board, entry)
            homes = [entry] * (self.ports - self.vfs) + [self._entry(board, vf) for vf in vfs]
            for number, home in enumerate(homes):
                port = self._part(board, home, "port")
                board.files(port, {"id": number, "afu_id": _spelt(self.afu_id)})
                board.footprint.fault_files[f"{port}/afu_id"] = _CRASHED
        return base_name(card)

    def _entry(self, board: Board, parent: str) -> str:
        dfl = self.layout == "dfl"
        kind, stem = ("fpga_region", "region") if dfl else ("fpga", "intel-fpga-dev.")
        entry = f"{parent}/{kind}/{stem}{board.claim(stem)}"
        board.link(f"{entry}/device", parent)
        board.publish(f"sys/class/{kind}", entry)
        return entry

    def _part(self, board: Board, entry: str, kind: str) -> str:
        stem = f"dfl-{kind}" if self.layout == "dfl" else f"intel-fpga-{kind}"
        name = f"{stem}.{board.claim(stem)}"
        board.character_device(f"{entry}/{name}", f"dev/{name}")
        board.publish("sys/bus/platform/devices", f"{entry}/{name}")
        return f"{entry}/{name}"

    def _fme(self, board: Board, entry: str) -> None:
        fme = self._part(board, entry, "fme")
        board.files(
            fme,
            {
                "ports_num": self.ports,
                "socket_id": max(self.numa_node, 0),
                "bitstream_id": "0x123000200000185",
                "bitstream_metadata": "0x1810250",
            },
        )
        if self.layout == "dfl":
            bridge = f"{fme}/dfl-fme-region.{board.claim('dfl-fme-region')}"
            directory, file = self._entry(board, bridge), "compat_id"
        else:
            directory, file = f"{fme}/pr", "interface_id"
        board.files(directory, {file: _spelt(self.interface_id)})
        board.footprint.fault_files[f"{directory}/{file}"] = _CRASHED


def _spelt(identifier: str) -> str:
    return identifier.replace("-", "").lower()
