"""The `fpga.intel.com/v2` mappings, which let a namespace's pods ask for a function by name."""

import msgspec

from accelplane_api.names import FPGA_DOMAIN
from accelplane_api.objects import Kind, Object

API_VERSION = f"{FPGA_DOMAIN}/v2"


class FunctionSpec(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """An AcceleratorFunction's spec as it is stored, which an older schema may not have checked."""

    interface_id: str = ""
    afu_id: str = ""
    mode: str = ""


class RegionSpec(msgspec.Struct, frozen=True, rename="camel", gc=False):
    """An FpgaRegion's spec as it is stored."""

    interface_id: str = ""


Functions = dict[str, FunctionSpec]
Regions = dict[str, RegionSpec]
"""Both hold one namespace's mappings, by name."""

ACCELERATOR_FUNCTION = Kind(API_VERSION, "AcceleratorFunction", "acceleratorfunctions")
FPGA_REGION = Kind(API_VERSION, "FpgaRegion", "fpgaregions")


class AcceleratorFunction(Object, frozen=True, kw_only=True):
    spec: FunctionSpec = FunctionSpec()


class FpgaRegion(Object, frozen=True, kw_only=True):
    spec: RegionSpec = RegionSpec()
