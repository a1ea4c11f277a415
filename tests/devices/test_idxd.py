import pytest

from accelplane_sim.hardware import Dsa, Iaa
from tests.devices.scanning import allocate, codes, function, offered, relink, scan

BUS = "sys/bus/dsa/devices"


@pytest.mark.parametrize(("name", "spec", "stem"), [("dsa", Dsa, "dsa"), ("iaa", Iaa, "iax")])
def test_queues_are_offered_by_type_and_mode(either_machine, name, spec, stem):
    either_machine.plug(spec(dedicated=1, shared=1, numa_node=1))
    result = scan(either_machine, name, shared_dev_num=2)
    assert offered(result) == {
        f"{name}.intel.com/wq-user-dedicated": ["wq-user-dedicated-wq0.0-0"],
        f"{name}.intel.com/wq-user-shared": ["wq-user-shared-wq0.1-0", "wq-user-shared-wq0.1-1"],
    }
    assert (result.findings, result.devices[0].numa_nodes) == ((), (1,))
    got = allocate(either_machine, name, "wq-user-shared-wq0.1-0")
    assert (got.nodes, got.env) == ((f"/dev/{stem}/wq0.1", "/dev/char/120:2"), {})


def test_a_kernel_queue_has_no_nodes(machine):
    machine.plug(Dsa(dedicated=1, shared=0))
    (machine.root / BUS / "wq0.0/type").write_text("kernel\n")
    [device] = scan(machine, "dsa").devices
    assert (device.resource, device.nodes) == ("dsa.intel.com/wq-kernel-dedicated", ())


def test_each_queue_that_is_not_ready_says_why(either_machine):
    either_machine.plug(Dsa(dedicated=4, shared=0))
    either_machine.plug(Dsa(dedicated=0, shared=0))
    root = either_machine.root
    (root / BUS / "wq0.0/state").write_text("disabled\n")
    (root / "dev/dsa/wq0.1").unlink()
    relink(root / "dev/char/120:3", "../iax/wq0.2")
    result = scan(either_machine, "dsa")
    assert [device.name for device in result.devices] == ["wq0.3"]
    assert codes(result) == {
        "dsa1": "no_queues",
        "wq0.0": "queue_disabled",
        "wq0.1": "no_device_node",
        "wq0.2": "no_device_link",
    }


def test_whole_devices_under_vfio(either_machine):
    first, second = (either_machine.plug(Dsa(driver="vfio-pci")) for _ in range(2))
    assert offered(scan(either_machine, "dsa", driver="vfio-pci")) == {
        "dsa.intel.com/vfio": ["0000:03:00.0", "0000:04:00.0"]
    }
    got = allocate(either_machine, "dsa", second, first, driver="vfio-pci")
    assert got.nodes == ("/dev/vfio/1", "/dev/vfio/vfio", "/dev/vfio/0")
    assert got.env == {"VFIO_BDF0": "0000:03:00.0", "VFIO_BDF1": "0000:04:00.0"}
    assert codes(scan(either_machine, "dsa")) == {first: "other_driver", second: "other_driver"}


def test_vfio_takes_only_intel_devices_of_known_or_added_ids(machine):
    on_idxd = machine.plug(Dsa())
    newer = machine.plug(Dsa(driver="vfio-pci", device_id="0x1213"))
    (function(machine, machine.plug(Dsa(driver="vfio-pci"))) / "vendor").write_text("0x1234")
    result = scan(machine, "dsa", driver="vfio-pci", shared_dev_num=2)
    assert result.devices == ()
    assert codes(result) == {on_idxd: "other_driver", newer: "unknown_id", "dsa": "setting_ignored"}
    assert offered(scan(machine, "dsa", driver="vfio-pci", extra_ids=[0x1213])) == {
        "dsa.intel.com/vfio": [newer]
    }


def test_a_vfio_device_whose_id_cannot_be_read_is_named(machine):
    address = machine.plug(Dsa(driver="vfio-pci"))
    (function(machine, address) / "device").unlink()
    assert codes(scan(machine, "dsa", driver="vfio-pci")) == {address: "unreadable"}
