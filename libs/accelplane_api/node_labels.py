"""The labels and extended resources that a node may have on account of its devices."""

import re

from accelplane_api.names import FAMILY_NAMES

FEATURE_DOMAIN = "intel.feature.node.kubernetes.io"
MILLICORES = "gpu.intel.com/millicores"
MEMORY = "gpu.intel.com/memory.max"
TILES = "gpu.intel.com/tiles"
EPC = "sgx.intel.com/epc"
EXTENDED_RESOURCES = (MILLICORES, MEMORY, TILES, EPC)
"""Each is a label too, with the amount as its value, since that is how NFD takes them in."""

MAX_LABELS = 128
"""For one family on one node."""

_FEATURE = re.compile(f"{re.escape(FEATURE_DOMAIN)}/(?:({'|'.join(FAMILY_NAMES)})|(fpga)-arria10)")
_OWN = re.compile(
    r"(sgx)\.intel\.com/(?:epc|capable)"
    r"|(gpu)\.intel\.com/(?:millicores|memory\.max|tiles|cards|family|product|device\.count"
    r"|device-id\.[0-9a-f]{4}-[0-9a-f]{4}\.(?:present|count)"
    r"|(?:gpu-numbers|numa-gpu-map|pci-groups)[0-9]{0,2})"
)
_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")
_AMOUNT = re.compile(r"[0-9]{1,18}")


def family_of(label: str) -> str | None:
    """The family that may set `label`, or None if it is not one of ours."""
    found = _FEATURE.fullmatch(label) or _OWN.fullmatch(label)
    return (found[1] or found[2]) if found else None


def why_refused(family: str, labels: dict[str, str]) -> str | None:
    """What is wrong with the labels that a node has published for a family, if anything."""
    if len(labels) > MAX_LABELS:
        return f"{len(labels)} labels are over the limit of {MAX_LABELS}"
    for label, value in labels.items():
        if family_of(label) != family:
            return f"{label[:100]!r} is not a label of that family"
        if not (_AMOUNT if label in EXTENDED_RESOURCES else _VALUE).fullmatch(value):
            return f"{value[:100]!r} cannot be the value of {label}"
    return None
