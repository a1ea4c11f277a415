import pytest

from accelplane_devices import Host, Scan, load_family
from accelplane_devices.sysfs import Trail
from accelplane_sim.hardware import Dsa, Fpga, Iaa, Machine, Qat


@pytest.mark.parametrize(
    "spec", [Fpga(), Qat(), Dsa(), Iaa()], ids=lambda spec: type(spec).__name__
)
def test_a_trail_shows_each_change_that_sends_no_event(tmp_path, spec):
    machine, family = Machine(tmp_path), load_family(type(spec).__name__.lower())
    name = machine.plug(spec)
    assert not Trail().still_holds()
    for change in (machine.fail, machine.heal, machine.unplug):
        trail = Trail()
        with trail.recording():
            family.scan(Host(tmp_path), family.settings(), Scan())
        assert trail.still_holds()
        change(name)
        assert not trail.still_holds()
