import errno

import pytest

from accelplane_sim.hardware import Dlb

RESOURCES = (
    "atomic_inflights=2048 dir_credits=2048 dir_ports=8 hist_list_entries=2048 ldb_credits=8192 "
    "ldb_ports=4 ldb_queues=32 sched_domains=32 sn0_slots=2 sn1_slots=2"
)
FILLING = [
    "dlb2/unbind=0000:03:00.1",
    *(f"vf0_resources/num_{setting}" for setting in RESOURCES.split()),
    "dlb2/bind=0000:03:00.1",
]


def test_the_first_device_gets_one_function_with_resources(node):
    first, _ = node.plug(Dlb()), node.plug(Dlb())
    outcome = node.provision("dlb")
    assert (outcome.code, outcome.writes) == (0, [f"{first}/sriov_numvfs=1", *FILLING])
    node.assert_settled("dlb")


@pytest.mark.parametrize("number", [errno.EINVAL, 0])
def test_a_run_that_failed_halfway_is_finished_by_the_next(node, number):
    card = node.plug(Dlb(vfs=1))
    node.faults = {"num_ldb_ports": number}
    assert "num_ldb_ports" in node.provision("dlb").failure
    node.faults = {}
    assert node.provision("dlb").writes == FILLING[6:]
    assert node.vf_drivers(card) == ["dlb2"]


@pytest.mark.parametrize(("vfs", "ports"), [(2, 0), (1, 5)])
def test_functions_that_someone_else_set_up_are_left_alone(node, vfs, ports):
    card = node.plug(Dlb(vfs=vfs))
    (node.pci(card) / "vf0_resources/num_dir_ports").write_text(f"{ports}\n")
    node.assert_settled("dlb")
