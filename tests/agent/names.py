"""The resources of the fake hardware's default devices."""

AF = "fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs"
REGION = "fpga.intel.com/region-69528db6eb31577a8c3668f9faa081f6"
I915 = "gpu.intel.com/i915"
NPU = "npu.intel.com/accel"
