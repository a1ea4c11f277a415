"""Fake SGX, DLB and NPU. They report no health, so one that has failed has lost its nodes."""

from typing import Annotated

import msgspec

from accelplane_sim.hardware.board import Board
from accelplane_sim.hardware.spec import PciSpec, Spec, VirtualFunctions, base_name

_DLB_VF_RESOURCES = (
    "atomic_inflights dir_credits dir_ports hist_list_entries ldb_credits ldb_ports ldb_queues "
    "sched_domains sn0_slots sn1_slots"
)


class Sgx(Spec, frozen=True, kw_only=True):
    epc_bytes: Annotated[int, msgspec.Meta(ge=0, le=2**50)] = 4 * 2**30

    def build(self, board: Board) -> str:
        node = f"sys/devices/system/node/node{max(self.numa_node, 0)}"
        board.own(f"{node}/x86", {"sgx_total_bytes": self.epc_bytes})
        for name in ("sgx_enclave", "sgx_provision"):
            directory = f"sys/devices/virtual/misc/{name}"
            board.own(directory, {})
            _class_device(board, "misc", directory, f"dev/{name}")
        return "sgx"


class Dlb(PciSpec, frozen=True, kw_only=True):
    device_id: str = "0x2710"
    vfs: VirtualFunctions = 0

    def build(self, board: Board) -> str:
        card = self.card(board, 0x0B4000, "dlb2")
        if self.bound:
            vfs = board.virtual_functions(card, self.vf_id, "dlb2", count=self.vfs, total=16)
            resources = {f"num_{name}": 0 for name in _DLB_VF_RESOURCES.split()}
            for index in range(self.vfs):
                board.files(f"{card}/vf{index}_resources", resources)
            for function in (card, *vfs):
                name = f"dlb{board.claim('dlb')}"
                board.link(f"{function}/dlb2/{name}/device", function)
                _class_device(board, "dlb2", f"{function}/dlb2/{name}", f"dev/{name}")
        return base_name(card)


class Npu(PciSpec, frozen=True, kw_only=True):
    device_id: str = "0x7d1d"

    def build(self, board: Board) -> str:
        card = self.card(board, 0x120000, "intel_vpu")
        if self.bound:
            name = f"accel{board.claim('accel')}"
            board.link(f"{card}/accel/{name}/device", card)
            _class_device(board, "accel", f"{card}/accel/{name}", f"dev/accel/{name}")
        return base_name(card)


def _class_device(board: Board, class_name: str, directory: str, node: str) -> None:
    board.character_device(directory, node)
    board.publish(f"sys/class/{class_name}", directory)
    board.footprint.fault_nodes.append(node)
