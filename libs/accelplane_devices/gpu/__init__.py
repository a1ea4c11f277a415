"""GPUs under the i915 and xe drivers, and under WSL."""

from accelplane_devices.gpu.allocation import allocate
from accelplane_devices.gpu.discovery import scan
from accelplane_devices.gpu.policies import prefer
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.model import Family

FAMILY = Family(
    name="gpu",
    settings=GpuSettings,
    scan=scan,
    allocate=allocate,
    prefer=prefer,
    watch=("/dev/dri", "/dev/dri/by-path"),
    subsystems=("drm", "mei", "pci"),
    changes_silently=False,
)
