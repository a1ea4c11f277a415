"""FPGA mappings, and the ids that the tests use in them."""

ARRIA10 = "69528db6eb31577a8c3668f9faa081f6"
STRATIX10 = "bfac4d851ee856fe8c95865ce1bbaa2d"
NLB0 = "d8424dc4a4a3c413f89e433683f9040b"
NLB3 = "f7df405cbd7acf7222f144b0b93acd18"
ARRIA10_NLB0 = "fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs"
ARRIA10_NLB3 = "fpga.intel.com/af-695.f7d.aVKNtusxV3qMNmj5-qCB9vffQFy9es9yIvFEsLk6zRg"


def function(name, interface_id, afu_id, mode):
    spec = {"interfaceId": interface_id, "afuId": afu_id, "mode": mode}
    return _mapping("AcceleratorFunction", name, spec)


def region(name, interface_id):
    return _mapping("FpgaRegion", name, {"interfaceId": interface_id})


def _mapping(kind, name, spec):
    return {
        "apiVersion": "fpga.intel.com/v2",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }
