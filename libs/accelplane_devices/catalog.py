"""PCI classes and ids by which families that share a class tell their devices apart."""

DISPLAY_CLASSES = (0x0300, 0x0302, 0x0380)
PERIPHERAL_CLASS = 0x0880  # DSA, IAA and much else
COPROCESSOR_CLASS = 0x0B40  # QAT and DLB
ACCELERATOR_CLASS = 0x1200  # FPGA and NPU

FPGA_IDS = frozenset(
    {"0xbcbd", "0xbcc0", "0x09c4", "0x0b2b", "0x0b30", "0xbcce"}  # physical functions
    | {"0xbcbf", "0xbcc1", "0x09c5", "0x0b2c", "0xbccf"}  # virtual functions
)
DLB_IDS = frozenset({"0x2710", "0x2711", "0x2714", "0x2715"})
IAA_IDS = frozenset({"0x0cfe", "0x1216", "0xb02d", "0xfd2d"})
