"""Names that the webhook, the agent and the manifests must agree on."""

import base64
import re

NAMESPACE = "inteldeviceplugins-system"
FPGA_DOMAIN = "fpga.intel.com"
SGX_DOMAIN = "sgx.intel.com"
FAMILY_NAMES = ("dlb", "dsa", "fpga", "gpu", "iaa", "npu", "qat", "sgx")

DNS_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
OBJECT_NAME = "[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?"

_DNS_LABEL = re.compile(DNS_LABEL)
_OBJECT_NAME = re.compile(OBJECT_NAME)
_RESOURCE_TYPE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")
_HEX = re.compile(r"[0-9a-f]+")


def is_dns_label(text: str) -> bool:
    """As the name of a namespace must be."""
    return _DNS_LABEL.fullmatch(text) is not None


def is_object_name(text: str) -> bool:
    return _OBJECT_NAME.fullmatch(text) is not None


def is_resource_type(name: str) -> bool:
    """Whether Kubernetes accepts `name` after the slash of an extended resource."""
    return _RESOURCE_TYPE.fullmatch(name) is not None


def af_resource(interface_id: str, afu_id: str) -> str:
    """The resource of ports that hold a function. Raises ValueError if the ids yield none."""
    digits = interface_id + afu_id
    if not (_HEX.fullmatch(interface_id) and _HEX.fullmatch(afu_id)):
        raise ValueError("interfaceId and afuId must be lower-case hex digits")
    if len(digits) % 2:
        raise ValueError(f"interfaceId and afuId total {len(digits)} digits, an odd number")
    encoded = base64.urlsafe_b64encode(bytes.fromhex(digits)).decode().rstrip("=")
    return _fpga_resource(f"af-{interface_id[:3]}.{afu_id[:3]}.{encoded}")


def region_resource(interface_id: str) -> str:
    """The resource of cards with an interface. Raises ValueError if the id yields none."""
    if not _HEX.fullmatch(interface_id):
        raise ValueError("interfaceId must be lower-case hex digits")
    return _fpga_resource(f"region-{interface_id}")


def _fpga_resource(name: str) -> str:
    if not is_resource_type(name):
        raise ValueError(f"the ids yield {name!r}, which Kubernetes refuses as a resource name")
    return f"{FPGA_DOMAIN}/{name}"
