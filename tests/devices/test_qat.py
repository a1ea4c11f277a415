import shutil

import pytest

from accelplane_devices.model import Mount
from accelplane_sim.hardware import Dlb, Qat
from tests.devices.scanning import allocate, codes, function, offered, scan

PF, VF1, VF2 = "0000:03:00.0", "0000:03:00.1", "0000:03:00.2"
DEBUG = "sys/kernel/debug/qat_4xxx_0000:03:00.0"


def resources(machine, **settings):
    return list(offered(scan(machine, "qat", **settings)))


def test_a_container_gets_its_groups_and_addresses(either_machine):
    either_machine.plug(Qat(vfs=2, numa_node=1))
    result = scan(either_machine, "qat")
    assert (offered(result), codes(result)) == (
        {"qat.intel.com/cy": [VF1, VF2]},
        {PF: "pf_with_vfs"},
    )
    assert result.devices[0].numa_nodes == (1,)
    got = allocate(either_machine, "qat", VF2, VF1)
    assert (got.nodes, got.mounts) == (("/dev/vfio/2", "/dev/vfio/vfio", "/dev/vfio/1"), ())
    assert got.env == {"QAT0": VF1, "QAT1": VF2, "ACCELPLANE_QAT_CY_DEVICES": f"{VF1},{VF2}"}


def test_each_resource_has_a_variable_of_its_own(machine):
    machine.plug(Qat(vfs=1, services="sym;dc"))
    assert allocate(machine, "qat", VF1).env == {"QAT0": VF1, "ACCELPLANE_QAT_SYM_DC_DEVICES": VF1}


def test_igb_uio(machine):
    machine.plug(Qat(vfs=1, vf_driver="igb_uio"))
    got = allocate(machine, "qat", VF1, dpdk_driver="igb_uio")
    assert (got.nodes, got.mounts) == (
        ("/dev/uio0",),
        (Mount("/sys/class/uio/uio0/device", False),),
    )


def test_a_group_with_no_iommu_has_another_name(machine):
    machine.plug(Qat(vfs=1))
    (function(machine, VF1) / "iommu_group/name").write_text("vfio-noiommu\n")
    (machine.root / "dev/vfio/1").rename(machine.root / "dev/vfio/noiommu-1")
    assert allocate(machine, "qat", VF1).nodes == ("/dev/vfio/noiommu-1", "/dev/vfio/vfio")


@pytest.mark.parametrize(
    ("services", "kind"),
    [("asym;sym", "cy"), ("dc", "dc"), ("asym;sym;dc", "asym-sym-dc"), ("a;b;c;d", "generic")],
)
def test_services_name_the_resource(machine, services, kind):
    machine.plug(Qat(vfs=1, services=services))
    assert resources(machine) == [f"qat.intel.com/{kind}"]


@pytest.mark.parametrize(
    ("config", "kind"),
    [
        ("[SSL]\nServicesEnabled = dc\n[GENERAL]\nServicesEnabled = asym;dc\n", "asym-dc"),
        ("[GENERAL]\nFirmware = 4\n", "generic"),
        ("[GENERAL]\nServicesEnabled = not a name\n", "generic"),
    ],
)
def test_a_device_that_is_down_is_named_from_debugfs(machine, config, kind):
    machine.plug(Qat(vfs=1))
    (function(machine, PF) / "qat/state").write_text("down")
    (machine.root / DEBUG / "dev_cfg").write_text(config)
    assert resources(machine) == [f"qat.intel.com/{kind}"]


def test_an_older_generation_must_be_enabled_and_is_generic(machine):
    machine.plug(Qat(device_id="0x37c8", driver="c6xx", vfs=1))
    assert codes(scan(machine, "qat")) == {PF: "not_enabled", VF1: "not_enabled"}
    assert resources(machine, kernel_vf_drivers=["c6xxvf"]) == ["qat.intel.com/generic"]


def test_a_failed_heartbeat_marks_only_that_cards_functions(machine):
    name = machine.plug(Qat(vfs=2))
    machine.plug(Qat(vfs=1))
    machine.fail(name)
    assert [d.name for d in scan(machine, "qat").devices if d.fault] == [VF1, VF2]
    shutil.rmtree(machine.root / DEBUG)
    assert [d.fault for d in scan(machine, "qat").devices] == [None] * 3


def test_the_cap_follows_link_order_and_names_what_it_drops(machine):
    machine.plug(Qat(vfs=11))
    result = scan(machine, "qat", max_num_devices=3)
    assert offered(result) == {"qat.intel.com/cy": [VF1, VF2, "0000:03:01.3"]}
    dropped = [finding.remedy for finding in result.findings if finding.code == "over_cap"]
    assert dropped == ["raise `qat.maxNumDevices` to 11"] * 8


@pytest.mark.parametrize(("driver", "code"), [("kernel", "other_driver"), ("none", "no_driver")])
def test_functions_off_the_dpdk_driver_point_to_provisioning(machine, driver, code):
    machine.plug(Qat(vfs=1, vf_driver=driver))
    finding = scan(machine, "qat").findings[1]
    assert (finding.device, finding.code) == (VF1, code)
    assert "accelplane provision qat" in finding.remedy


def test_other_causes_are_told_apart(machine):
    machine.plug(Qat(vfs=2))
    machine.plug(Qat(vfs=0))
    machine.plug(Dlb(device_id="0x2718"))
    (function(machine, VF1) / "iommu_group").unlink()
    (machine.root / "dev/vfio/2").unlink()
    assert codes(scan(machine, "qat")) == {
        PF: "pf_with_vfs",
        VF1: "no_iommu_group",
        VF2: "no_device_node",
        "0000:04:00.0": "no_vfs",
    }


def test_a_virtual_machine_has_intel_functions_with_no_parent(machine):
    machine.plug(Qat(vfs=2))
    for path in (f"sys/bus/pci/drivers/4xxx/{PF}", f"sys/bus/pci/devices/{PF}"):
        (machine.root / path).unlink()
    shutil.rmtree(function(machine, PF))
    (function(machine, VF2) / "vendor").write_text("0x1234")
    assert offered(scan(machine, "qat")) == {"qat.intel.com/generic": [VF1]}


def test_a_newer_device_is_reported_until_its_id_is_added(machine):
    machine.plug(Qat(device_id="0x4950", driver="6xxx", vfs=1, services="dc"))
    result = scan(machine, "qat")
    assert (result.devices, codes(result)) == ((), {PF: "pf_with_vfs", VF1: "unknown_id"})
    assert "add 0x4951 to `qat.extraIds`" in result.findings[1].remedy
    assert resources(machine, extra_ids=["4951"]) == ["qat.intel.com/dc"]


def test_the_remedy_carries_the_flags_that_provisioning_needs(machine):
    machine.plug(Qat(device_id="0x19e2", driver="c3xxx", vfs=1, vf_driver="kernel"))
    result = scan(machine, "qat", kernel_vf_drivers=["c3xxxvf"], dpdk_driver="igb_uio")
    assert result.findings[1].remedy == (
        "run `accelplane provision qat --qat-pci-ids 0x19e2 --dpdk-driver igb_uio` on the node"
    )
