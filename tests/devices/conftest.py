"""A fake machine, and scans of it."""

import os

import pytest


@pytest.fixture
def machine(tmp_path):
    from accelplane_sim.hardware import Machine

    return Machine(tmp_path / "host")


@pytest.fixture(params=["plain files", "character devices"])
def either_machine(request, tmp_path):
    from accelplane_sim.hardware import Machine

    mknod = request.param == "character devices"
    if mknod and os.geteuid() != 0:
        pytest.skip("making character devices needs root")
    return Machine(tmp_path / "host", mknod=mknod)
