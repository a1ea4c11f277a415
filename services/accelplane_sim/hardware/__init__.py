"""Fake accelerators: a `sys/` and `dev/` tree laid out as the kernel and udev would."""

from accelplane_sim.hardware.fpga import Fpga
from accelplane_sim.hardware.gpu import Gpu
from accelplane_sim.hardware.idxd import Dsa, Iaa
from accelplane_sim.hardware.machine import DeviceSpec, Machine
from accelplane_sim.hardware.qat import Qat
from accelplane_sim.hardware.simple import Dlb, Npu, Sgx

__all__ = ["DeviceSpec", "Dlb", "Dsa", "Fpga", "Gpu", "Iaa", "Machine", "Npu", "Qat", "Sgx"]
