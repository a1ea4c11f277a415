"""A fake GPU, under i915 or xe. Its failure shows only to a health source, not in sysfs."""

from typing import Annotated, Literal

import msgspec

from accelplane_sim.hardware.board import Board
from accelplane_sim.hardware.spec import PciSpec, VirtualFunctions, base_name

_FIRST_RENDER_NODE = 128


class Gpu(PciSpec, frozen=True, kw_only=True):
    device_id: str = "0x56c0"
    driver: Literal["i915", "xe"] = "i915"
    memory_bytes: Annotated[int, msgspec.Meta(ge=0, le=2**50)] = 16 * 2**30
    """Of the whole card, which its virtual functions share equally. 0 for an integrated GPU."""
    tiles: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    vfs: VirtualFunctions = 0

    def build(self, board: Board) -> str:
        card = self.card(board, 0x038000, self.driver)
        if self.bound:
            self._drm(board, card, self.memory_bytes, self.tiles)
            self._management_engine(board, card)
            model = self.device_id
            for vf in board.virtual_functions(card, model, self.driver, count=self.vfs, total=31):
                self._drm(board, vf, self.memory_bytes // self.vfs, 1)
        return base_name(card)

    def _drm(self, board: Board, function: str, memory_bytes: int, tiles: int) -> None:
        number = board.claim("drm")
        names = {"card": f"card{number}", "render": f"renderD{_FIRST_RENDER_NODE + number}"}
        for role, name in names.items():
            directory = f"{function}/drm/{name}"
            board.character_device(directory, f"dev/dri/{name}")
            board.link(f"{directory}/device", function)
            board.publish("sys/class/drm", directory)
            board.publish("dev/dri/by-path", f"dev/dri/{name}", f"pci-{base_name(function)}-{role}")
        card = f"{function}/drm/{names['card']}"
        for tile in range(tiles):
            xe = self.driver == "xe"
            board.files(f"{function}/tile{tile}/gt{tile}" if xe else f"{card}/gt/gt{tile}", {})
        if memory_bytes:
            board.files(card, {"lmem_total_bytes": memory_bytes // tiles})

    def _management_engine(self, board: Board, function: str) -> None:
        name = f"mei{board.claim('mei')}"
        directory = f"{function}/{self.driver}.mei-gscfi.768/mei/{name}"
        board.character_device(directory, f"dev/{name}")
        board.publish("sys/class/mei", directory)
