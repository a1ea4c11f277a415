import pytest

from accelplane_sim.hardware import Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path / "host")


@pytest.fixture
def driver(fpga_ioctl, machine, tmp_path):
    return fpga_ioctl(tmp_path / "driver", machine.root)
