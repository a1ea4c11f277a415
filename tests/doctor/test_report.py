import os
import pty
import subprocess

import pytest

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from tests.support.services import ACCELPLANE

CARD = "0000:03:00.0"
OWNERSHIP = "device_ownership_from_security_context"


def test_every_function_on_the_bus_appears_once(doctor, rebuilt, node):
    for spec in (Dlb(vfs=1), Dsa(), Gpu(vfs=2), Gpu(driver="xe", tiles=2), Iaa(), Npu(), Sgx()):
        node.plug(spec)
    for spec in (Fpga(ports=2, vfs=1), Fpga(layout="opae"), Qat(), Qat(vf_driver="igb_uio")):
        node.plug(spec)
    odd = [node.plug(kind(device_id="0x7777", bound=False)) for kind in (Dlb, Dsa, Fpga, Gpu)]
    odd += [node.plug(Npu(bound=False)), node.plug(Fpga(device_id="0x7778", bound=False))]
    for file in ("vendor", "class"):
        (node.pci(odd[-2]) / file).unlink()
    (node.pci(odd[-1]) / "driver").symlink_to("../../../bus/pci/drivers/vfio-pci")
    node.configure(fpga={"mode": "region"}, gpu={"enableMonitoring": True})

    report = doctor(*node.flags)
    addresses = [each["pciAddress"] for each in report["devices"] if "pciAddress" in each]
    assert set(addresses) == set(os.listdir(node.root / "sys/bus/pci/devices"))
    assert [addresses.count(address) for address in odd] == [1] * len(odd)
    assert rebuilt(*node.flags).of_the_hardware() == report.of_the_hardware()


def test_a_node_with_nothing_is_a_problem(doctor, node):
    assert doctor(*node.flags).faults()["nothing_found"]["verdict"] == "problem"


def test_the_nodes_own_section_of_the_config_applies(doctor, node):
    node.plug(Gpu())
    node.configure(gpu={"sharedDevNum": 2}, nodes={"n1": {"gpu": {"sharedDevNum": 7}}})
    assert doctor(*node.flags)["devices"][0]["shares"] == 7


def test_an_inline_config_applies(doctor, node, monkeypatch):
    node.plug(Gpu())
    monkeypatch.setenv("ACCELPLANE_CONFIG_TEXT", "gpu: {sharedDevNum: 4}")
    assert doctor(f"--host-root={node.root}")["devices"][0]["shares"] == 4


@pytest.mark.parametrize(
    ("card", "render", "groups", "advice"),
    [
        (0o666, 0o666, False, "nothing more"),
        (0o660, 0o666, True, "supplementalGroups"),
        (0o660, 0o600, False, f"runAsUser and runAsGroup with the runtime's {OWNERSHIP}"),
        (0o444, 0o666, False, "a udev rule"),
    ],
)
def test_it_says_what_a_non_root_pod_needs(doctor, node, card, render, groups, advice):
    node.plug(Gpu())
    (node.root / "dev/dri/card0").chmod(card)
    (node.root / "dev/dri/renderD128").chmod(render)
    [gpu] = doctor(*node.flags)["devices"]
    owner = {"uid": os.getuid(), "gid": os.getgid()}
    assert gpu["paths"][:2] == [
        {"path": "/dev/dri/card0", **owner, "mode": f"{card:04o}"},
        {"path": "/dev/dri/renderD128", **owner, "mode": f"{render:04o}"},
    ]
    assert gpu["nonRoot"]["advice"].startswith(advice)
    assert gpu["nonRoot"].get("supplementalGroups") == ([os.getgid()] if groups else None)


def test_real_nodes_and_their_owners_survive_a_bundle(doctor, rebuilt, tmp_path):
    from accelplane_sim.hardware import Machine

    if os.geteuid() != 0:
        pytest.skip("making character devices needs root")
    machine = Machine(tmp_path / "host", mknod=True)
    for spec in (Gpu(), Dsa(), Qat()):
        machine.plug(spec)
    for name, group in (("card0", 44), ("renderD128", 109)):
        os.chown(machine.root / "dev/dri" / name, 0, group)
        os.chmod(machine.root / "dev/dri" / name, 0o660)
    report = doctor(f"--host-root={machine.root}")
    [gpu] = (each for each in report["devices"] if each["family"] == "gpu")
    assert gpu["nonRoot"]["supplementalGroups"] == [44, 109]
    assert rebuilt(f"--host-root={machine.root}").of_the_hardware() == report.of_the_hardware()


@pytest.mark.parametrize("output", ["text", "json"])
def test_hardware_text_never_reaches_the_terminal_raw(doctor, node, output):
    node.plug(Npu(bound=False))
    name = b"x\x1b[2J\xc2\x9b\xe2\x80\xae\n\xff"
    os.symlink(name, os.fsencode(node.pci(CARD) / "driver"))
    code, out, _ = doctor.raw(*node.flags, "-o", output, f"--bundle={node.root}/bundle")
    assert code == 1
    assert "[2J" in out
    assert all(line.isprintable() and not line.startswith("\\") for line in out.split("\n"))


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_it_is_refused(node, tmp_path, no_color, coloured):
    node.plug(Npu(bound=False))
    argv = [*ACCELPLANE, "doctor", *node.flags, f"--kubelet-dir={tmp_path}"]
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "NO_COLOR": no_color}
    done = subprocess.run([*argv, "--bundle=-"], stdout=theirs, stderr=theirs, env=env, check=False)
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (done.returncode, b"PROBLEM" in shown, b"\x1b[" in shown) == (1, True, coloured)
    assert b"the bundle would go to the terminal" in shown


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--host-root=/no/such/place", "--host-root must hold sys/ and dev/"),
        (f"--agent-pid={os.getpid()}", "is no `accelplane agent`"),
    ],
    ids=["host root", "pid"],
)
def test_bad_flags_are_explained(doctor, node, flag, message):
    code, out, err = doctor.raw(*node.flags, flag)
    assert (code, out, message in err) == (1, "", True)
