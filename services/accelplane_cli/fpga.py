"""`accelplane fpga`. The code is in the library, from where it is also installed on hosts."""

from accelplane_devices.fpga_programming.tool import add_arguments, normalise, run

__all__ = ["add_arguments", "normalise", "run"]
