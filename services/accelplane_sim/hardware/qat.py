"""A fake QuickAssist device with its virtual functions."""

from typing import Annotated, Literal

import msgspec

from accelplane_sim.hardware.board import Board
from accelplane_sim.hardware.spec import PciSpec, VirtualFunctions, base_name


class Qat(PciSpec, frozen=True, kw_only=True):
    device_id: str = "0x4940"
    driver: Literal["4xxx", "420xx", "6xxx", "c6xx", "c3xxx", "c4xxx", "d15xx"] = "4xxx"
    services: Annotated[str, msgspec.Meta(pattern=r"^[a-z]+(;[a-z]+){0,3}$")] = "sym;asym"
    vfs: VirtualFunctions = 4
    vf_driver: Literal["vfio-pci", "igb_uio", "kernel", "none"] = "vfio-pci"
    """`kernel` is the VF driver that goes with `driver`, as before provisioning."""

    def build(self, board: Board) -> str:
        card = self.card(board, 0x0B4000, self.driver)
        address = base_name(card)
        if not self.bound:
            return address
        board.driver("vfio-pci")
        if self.driver in ("4xxx", "420xx", "6xxx"):
            board.files(
                f"{card}/qat", {"state": "up", "cfg_services": self.services, "auto_reset": "off"}
            )
        debug = f"sys/kernel/debug/qat_{self.driver}_{address}"
        config = f"[GENERAL]\nServicesEnabled = {self.services}"
        board.own(debug, {"dev_cfg": config, "heartbeat/status": 0})
        board.footprint.fault_files[f"{debug}/heartbeat/status"] = "-1"
        driver = {"kernel": f"{self.driver}vf", "none": None}.get(self.vf_driver, self.vf_driver)
        for vf in board.virtual_functions(card, self.vf_id, driver, count=self.vfs, total=16):
            if driver == "igb_uio":
                name = f"uio{board.claim('uio')}"
                board.character_device(f"{vf}/uio/{name}", f"dev/{name}")
                board.link(f"{vf}/uio/{name}/device", vf)
                board.publish("sys/class/uio", f"{vf}/uio/{name}")
        return address
