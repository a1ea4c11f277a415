"""Bitstream files, the FPGA drivers' ioctls, `fpga_tool` and the OCI hook.

`accelplane provision fpga` copies everything that this package imports onto the host, so its
imports stay few and stand at the top of each module.
"""
