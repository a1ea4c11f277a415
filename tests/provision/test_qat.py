import errno
import shutil

import pytest

from accelplane_sim.hardware import Qat

BOUND = ["vfio-pci"] * 16


def test_a_fresh_device_is_configured_once(node):
    card = node.plug(Qat(vfs=0))
    (node.config / "qat.conf").write_text("ServicesEnabled=sym;dc\nAutoresetEnabled=on\n")
    outcome = node.provision("qat")
    assert outcome.code == 0
    assert outcome.writes[:7] == [
        "qat/state=down",
        "qat/cfg_services=sym;dc",
        f"{card}/sriov_numvfs=16",
        "qat/auto_reset=on",
        "0000:03:00.1/driver_override=vfio-pci",
        "4xxxvf/unbind=0000:03:00.1",
        "vfio-pci/bind=0000:03:00.1",
    ]
    assert (node.read(card, "qat/state"), node.vf_drivers(card)) == ("up", BOUND)
    assert node.read(card, "qat/cfg_services") == "dc;sym"
    node.assert_settled("qat")


def test_the_nodes_own_file_replaces_the_common_one(node):
    card = node.plug(Qat())
    (node.config / "qat.conf").write_text("ServicesEnabled=sym\nAutoresetEnabled=on\n")
    (node.config / "qat-n1.conf").write_text("ServicesEnabled=dc\n")
    assert node.provision("qat", NODE_NAME="n1").code == 0
    assert [node.read(card, f"qat/{name}") for name in ("cfg_services", "auto_reset")] == [
        "dc",
        "off",
    ]
    assert node.vf_drivers(card) == BOUND


def test_an_interrupted_run_is_finished(node):
    unbound = node.plug(Qat(vf_driver="none"))
    down = node.plug(Qat(vf_driver="kernel"))
    (node.pci(down) / "qat/state").write_text("down\n")
    assert node.provision("qat").code == 0
    assert node.vf_drivers(unbound) == node.vf_drivers(down) == BOUND[:4]
    assert node.read(down, "qat/state") == "up"


def test_an_older_model_skips_what_it_lacks(node):
    card = node.plug(Qat(device_id="37c8", driver="c6xx", vfs=0))
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\nAutoresetEnabled=on\n")
    outcome = node.provision("qat")
    assert (outcome.code, len(outcome.of("skipped")), node.vf_drivers(card)) == (0, 2, BOUND)


def test_only_intels_devices_with_a_listed_id_are_touched(node):
    foreign, unlisted = node.plug(Qat(vfs=0)), node.plug(Qat(device_id="4942", vfs=0))
    listed = node.plug(Qat(device_id="37c8", driver="c6xx", vfs=0))
    (node.pci(foreign) / "vendor").write_text("0x10de\n")
    assert node.provision("qat", ENABLED_QAT_PF_PCIIDS=" 0X4940  37C8").code == 0
    assert [node.vf_drivers(card) for card in (foreign, unlisted, listed)] == [[], [], BOUND]


def test_a_virtual_machines_functions_are_bound_to_the_driver_asked_for(node):
    card = node.plug(Qat(vfs=2, vf_driver="kernel"))
    functions = [link.resolve() for link in node.pci(card).glob("virtfn*")]
    for link in (node.pci(card), *(function / "physfn" for function in functions)):
        link.unlink()
    assert "modprobe igb_uio" in node.provision("qat", "--dpdk-driver=igb_uio").failure
    drivers = node.root / "sys/bus/pci/drivers"
    shutil.copytree(drivers / "vfio-pci", drivers / "igb_uio")
    assert node.provision("qat", "--dpdk-driver=igb_uio").code == 0
    assert [node.driver(function.name) for function in functions] == ["igb_uio"] * 2


def test_bind_only_leaves_the_devices_alone(node):
    with_functions, without = node.plug(Qat(vf_driver="kernel")), node.plug(Qat(vfs=0))
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\n")
    assert node.provision("--bind-only", "qat").code == 0
    assert (node.vf_drivers(with_functions), node.vf_drivers(without)) == (BOUND[:4], [])


def test_a_function_that_vfio_refuses_goes_back_to_its_driver(node):
    card = node.plug(Qat(vf_driver="kernel"))
    (node.pci("0000:03:00.2") / "iommu_group").unlink()
    failure = node.provision("qat").failure
    assert failure.startswith("0000:03:00.2: cannot write")
    assert "left with 4xxxvf; it has no IOMMU group" in failure
    assert node.vf_drivers(card) == ["vfio-pci", "4xxxvf", "vfio-pci", "vfio-pci"]
    assert node.read("0000:03:00.2", "driver_override") == "(null)"


@pytest.mark.parametrize(
    ("ending", "number", "cause"),
    [
        ("03:00.0/qat/state=down", errno.EBUSY, "stop the workloads"),
        ("03:00.0/qat/cfg_services", 0, "reads 'sym;asym' after 'dc' was written"),
        ("03:00.0/sriov_numvfs", errno.EROFS, "/sys mounted writable"),
        ("03:00.0/qat/auto_reset", 0, "reads 'off' after 'on' was written"),
        ("03:00.1/driver_override", 0, "did not keep 'vfio-pci'"),
        ("vfio-pci/bind=0000:03:00.1", 0, "vfio-pci did not bind"),
    ],
)
def test_a_write_that_fails_or_is_lost_is_reported_and_stops_no_other_device(
    node, ending, number, cause
):
    bad, good = node.plug(Qat(vfs=0)), node.plug(Qat(vfs=0))
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\nAutoresetEnabled=on\n")
    node.faults = {ending: number}
    assert cause in node.provision("qat").failure
    assert (node.read(good, "qat/cfg_services"), node.vf_drivers(good)) == ("dc", BOUND)
    assert node.read(bad, "qat/state") == "up"


def test_nothing_is_taken_down_for_a_bad_file_or_a_missing_driver(node):
    node.plug(Qat(vf_driver="kernel"))
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\nAutoReset=on\n")
    outcome = node.provision("qat")
    assert "line 2: unknown key 'AutoReset'; did you mean 'AutoresetEnabled'?" in outcome.failure
    assert outcome.writes == []
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\n")
    shutil.rmtree(node.root / "sys/bus/pci/drivers/vfio-pci")
    outcome = node.provision("qat")
    assert ("modprobe vfio-pci" in outcome.failure, outcome.writes) == (True, [])
