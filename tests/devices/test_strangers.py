"""Devices with no driver, whose id is new or cannot be read."""

import pytest

from accelplane_devices import FAMILY_NAMES
from accelplane_devices.catalog import QAT_IDS
from accelplane_devices.qat.settings import GENERATIONS
from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat
from tests.devices.scanning import codes, function, scan


def verdicts(machine, address):
    found = {name: codes(scan(machine, name)).get(address) for name in FAMILY_NAMES}
    return {name: code for name, code in found.items() if code}


@pytest.mark.parametrize(
    ("kind", "families", "guess"),
    [
        (Fpga, ["fpga"], "an FPGA"),
        (Dsa, ["dsa", "iaa"], "a DSA or IAA device"),
        (Iaa, ["dsa", "iaa"], "a DSA or IAA device"),
        (Dlb, ["dlb", "qat"], "a QAT or DLB device"),
        (Qat, ["dlb", "qat"], "a QAT or DLB device"),
    ],
)
def test_a_new_id_is_told_by_each_family_that_it_may_belong_to(machine, kind, families, guess):
    address = machine.plug(kind(device_id="0x7777", bound=False))
    assert verdicts(machine, address) == dict.fromkeys(families, "unidentified")
    [finding] = {finding for name in families for finding in scan(machine, name).findings}
    assert finding.reason.endswith(f"0x7777 is not known; it may be {guess}")


@pytest.mark.parametrize("bars", ["", "0xc6e00000 0xc6efffff 0x40200", "0x1 0x2 0x14220c"])
def test_the_processors_other_peripherals_are_not_taken_for_dsa(machine, bars):
    address = machine.plug(Dsa(device_id="0x09a6", bound=False))
    (function(machine, address) / "resource").write_text(bars)
    assert verdicts(machine, address) == {}


def test_a_virtual_function_with_a_new_id_goes_by_its_parent(machine):
    machine.plug(Dlb(device_id="0x2718", vfs=1))
    (function(machine, "0000:03:00.1") / "driver").unlink()
    (machine.root / "sys/class/dlb2/dlb1").unlink()
    (machine.root / "dev/dlb1").unlink()
    assert verdicts(machine, "0000:03:00.1") == {"dlb": "no_driver"}


@pytest.mark.parametrize("file", ["vendor", "device"])
@pytest.mark.parametrize("kind", [Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat])
def test_an_unreadable_id_is_told_by_the_devices_family(machine, kind, file):
    address = machine.plug(kind(bound=False))
    (function(machine, address) / file).write_text("junk")
    assert verdicts(machine, address)[kind.__name__.lower()] == "unreadable"


def test_the_catalog_has_every_generation_of_qat():
    assert {
        model for each in GENERATIONS.values() for model in each.pf_ids + each.vf_ids
    } == QAT_IDS
