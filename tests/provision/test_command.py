import subprocess

import pytest

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Iaa, Npu, Qat
from tests.support.services import ACCELPLANE


def families(records):
    return {record["family"] for record in records}


def test_a_family_that_is_absent_is_no_failure(node):
    node.plug(Npu())
    (node.config / "qat.conf").write_text("nonsense")
    outcome = node.provision("all", PATH="")
    assert (outcome.code, outcome.writes) == (0, [])
    assert families(outcome.of("skipped")) == {"qat", "dsa", "iaa", "dlb"}
    assert not (node.root / "opt").exists()


def test_a_dry_run_plans_for_every_family_and_changes_nothing(node):
    for spec in (Qat(vfs=0), Qat(vf_driver="kernel"), Dlb(), Fpga()):
        node.plug(spec)
    node.plug_idxd(Dsa())
    node.plug_idxd(Iaa())
    (node.config / "qat.conf").write_text("ServicesEnabled=dc\nAutoresetEnabled=on\n")
    outcome = node.provision("--dry-run", "all")
    assert (outcome.code, outcome.writes, outcome.of("changed")) == (0, [], [])
    assert families(outcome.of("planned")) == {"qat", "dsa", "iaa", "dlb", "fpga"}
    assert not (node.root / "opt").exists()


def test_one_familys_failure_stops_no_other(node):
    node.plug(Qat(bound=False))
    card = node.plug(Dlb())
    assert "it has no driver" in node.provision("all").failure
    assert node.vf_drivers(card) == ["dlb2"]
    outcome = node.provision("--ignore-failures", "all")
    assert (outcome.code, families(outcome.of("failed"))) == (0, {"qat"})


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("qta --ignore-failures", "no family 'qta'; did you mean 'qat'?"),
        ("idxd --device-type iax", "did you mean 'iaa'?"),
        ("dsa --dsa-driver vfio", "did you mean 'vfio-pci'?"),
        ("qat --host-root /nonexistent", "check --host-root"),
    ],
)
def test_a_mistake_in_the_command_is_named(node, arguments, cause):
    assert cause in node.provision(*arguments.split()).failure


def test_writes_reach_the_files_themselves(node):
    """With no stand-in for the kernel: an attribute takes its value, and a bind is seen to fail."""
    card = node.plug(Qat(vfs=1, vf_driver="none"))
    (node.config / "qat.conf").write_text("AutoresetEnabled=on\n")
    flags = ["--host-root", node.root, "--config-dir", node.config]
    done = subprocess.run(
        [*ACCELPLANE, "provision", "qat", *flags], capture_output=True, check=False
    )
    assert (done.returncode, b"vfio-pci did not bind" in done.stderr) == (1, True)
    assert (node.pci(card) / "qat/auto_reset").read_text() == "on\n"
