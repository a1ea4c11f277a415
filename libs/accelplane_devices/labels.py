"""The node labels that a family's scan calls for."""

from accelplane_api.node_labels import EPC, FEATURE_DOMAIN
from accelplane_devices import pci
from accelplane_devices.host import Host
from accelplane_devices.model import Scan

Labels = dict[str, str]

_ARRIA_10 = "0x09c4"


def family_labels(family: str, host: Host, scan: Scan) -> Labels:
    """As NFD's usual rules set them.

    A device that is bound to its driver counts though it is not offered: these labels are what
    brings the pod that will configure it to the node.
    """
    if not (scan.devices or scan.findings):
        return {}
    seen = {each.pci_address for each in scan.devices} | {f.pci_address for f in scan.findings}
    functions = [
        listed
        for listed in pci.intel_functions(host)
        if listed.address in seen and listed.function.driver()
    ]
    if not (scan.devices or functions):
        return {}
    labels = {f"{FEATURE_DOMAIN}/{family}": "true"}
    if family == "fpga" and any(listed.model == _ARRIA_10 for listed in functions):
        labels[f"{FEATURE_DOMAIN}/fpga-arria10"] = "true"
    elif family == "gpu":
        from accelplane_devices.gpu.labels import model_labels

        labels |= model_labels(functions)
    elif family == "sgx" and (epc := _epc_bytes(host)):
        labels |= {EPC: str(epc), "sgx.intel.com/capable": "true"}
    return labels


def _epc_bytes(host: Host) -> int:
    from accelplane_devices import sgx

    if size := sgx.epc_bytes(host):
        return size
    from accelplane_devices import cpuid

    return cpuid.epc_bytes()
