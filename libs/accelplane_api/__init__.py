"""Custom resource types, resource names, admission rules and manifests. No I/O."""

from accelplane_api.names import af_resource, region_resource

__all__ = ["af_resource", "region_resource"]
