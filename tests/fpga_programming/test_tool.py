import errno
import os
import subprocess
from pathlib import Path

import pytest

from accelplane_cli.main import main
from accelplane_sim.hardware import Fpga
from tests.support.bitstreams import (
    AFU_ID,
    INTERFACE_ID,
    OPENCL_AFU_ID,
    OPENCL_HASH,
    aocx,
    gbs,
    payload_for,
)
from tests.support.fpga_ioctl import Call
from tests.support.services import ACCELPLANE

LOADED = "a" * 32
STORED = f"/srv/intel.com/fpga/{INTERFACE_ID}/{AFU_ID}.gbs"
LAYOUTS = pytest.mark.parametrize(("layout", "stem"), [("dfl", "dfl"), ("opae", "intel-fpga")])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.gbs").write_bytes(gbs())
    Path("a.aocx").write_bytes(aocx())


@pytest.fixture
def tool(machine, capsys):
    """Runs a command that needs no driver. Gives the exit code, stdout and stderr."""

    def run(line, *more):
        return main(
            ["fpga", f"--host-root={machine.root}", *line.split(), *more]
        ), *capsys.readouterr()

    return run


@pytest.fixture
def card_tool(machine, driver):
    def run(line):
        command = [*ACCELPLANE, "fpga", "--host-root", machine.root, *line.split()]
        env = os.environ | driver.env
        done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    return run


def plug(machine, **changes):
    return machine.plug(Fpga(**{"interface_id": INTERFACE_ID, "afu_id": LOADED} | changes))


def test_info(tool):
    head = (
        'Bitstream file        : "a.aocx"\n'
        f'Interface UUID        : "{INTERFACE_ID}"\n'
        f'Accelerator Type UUID : "{OPENCL_AFU_ID}"\n'
        f'Unique UUID           : "{OPENCL_HASH}"\n'
        f'Installation Path     : "/srv/intel.com/fpga/{INTERFACE_ID}/{OPENCL_HASH}.aocx"\n'
    )
    extra = (
        f'Extra:\n\tBoard : "pac_a10"\n\tHash : "{OPENCL_HASH}"\n\tSize : "288"\n'
        '\tTarget : "fpga"\n\tVersion : "19.4.0"\n'
    )
    assert tool("-b a.aocx info") == (0, head + extra, "")
    assert tool("-b a.gbs info")[1].endswith('Extra:\n\tSize : "288"\n')
    for line in ("-q -b=a.aocx info", "--q --b a.aocx info", "-q=True info --b=a.aocx"):
        assert tool(line) == (0, head, "")
    assert tool("-q -q=false -b a.aocx info")[1] == head + extra


def test_a_files_name_cannot_steer_the_terminal(tool):
    name = '-"\x1b[2J\u202e.gbs'
    Path(name).write_bytes(gbs())
    assert tool("info -b", name)[1].startswith(r'Bitstream file        : "-\"\x1b[2J\u202e.gbs"')


def test_a_misspelt_dry_run_is_not_taken_for_a_device(tool, machine):
    with pytest.raises(SystemExit):
        tool("-dryrun -b a.gbs install")
    assert not (machine.root / "srv").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "a command is needed; use one of: assign, fmeinfo"),
        ("isntall", "did you mean 'install'?"),
        ("info", "-b FILE"),
        ("-d dfl-port.0 pr", "-b FILE"),
        ("-b a.gbs pr", "-d NAME"),
        ("release", "-d NAME"),
        ("-b none.gbs install", "cannot read 'none.gbs': No such file"),
        ("-d dfl-prot.0 portinfo", "did you mean 'dfl-port.0'?"),
        ("-d dfl-fme.0 fmeinfo", "kernel API mismatch"),
    ],
)
def test_mistakes_exit_with_1(tool, machine, line, cause):
    plug(machine)
    code, stdout, stderr = tool(line)
    assert (code, stdout) == (1, "")
    assert cause in stderr


def test_install(tool, machine):
    target = machine.root / STORED[1:]
    said = f'Installing bitstream "a.gbs" as "{STORED}"\n'
    assert tool("-dry-run -b a.gbs install") == (0, said + "Dry-run: no copying performed\n", "")
    assert tool("-q -dry-run -b a.gbs install") == (0, "", "")
    assert not (machine.root / "srv").exists()

    umask = os.umask(0o077)
    try:
        assert tool("-b a.gbs install") == (0, said, "")
    finally:
        os.umask(umask)
    assert [path.stat().st_mode & 0o777 for path in (target, target.parent)] == [0o644, 0o755]

    Path("a.gbs").write_bytes(gbs(payload=b"newer"))
    assert "-force" in tool("-b a.gbs install")[2]
    with target.open("rb") as being_read:
        assert tool("-force -b a.gbs install")[0] == 0
        assert being_read.read() == gbs()
    assert tool(f"-force -b {target} install")[0] == 0
    assert target.read_bytes() == gbs(payload=b"newer")
    assert list(target.parent.iterdir()) == [target]


def test_lists(tool, machine):
    assert tool("list") == (0, "Detected FPGA FMEs: 0\nDetected FPGA Ports: 0\n", "")
    plug(machine, ports=2)
    (machine.root / "sys/bus/platform/devices/dfl-fme-region.0").mkdir()
    fmes = "Detected FPGA FMEs: 1\ndfl-fme.0\n"
    ports = "Detected FPGA Ports: 2\ndfl-port.0\ndfl-port.1\n"
    assert [tool(name)[1] for name in ("list", "list-fme", "list-port")] == [
        fmes + ports,
        fmes,
        ports,
    ]
    assert tool("-q list")[1] == "dfl-fme.0\ndfl-port.0\ndfl-port.1\n"


FME_REPORT = f"""\
//****** FME ******//
Name                             : dfl-fme.0
Device Node                      : /dev/dfl-fme.0
SysFS Path                       : /sys/devices/pci0000:00/0000:03:00.0/fpga_region/region0/dfl-fme.0
PCIe s:b:d:f                     : 0000:03:00.0
Device Id                        : 0x8086:0x09c4
Device Class                     : 0x120000
Local CPUs                       : 0-7
NUMA                             : 0
SR-IOV Virtual Functions         : 1
SR-IOV maximum Virtual Functions : 2
Interface UUID                   : {INTERFACE_ID}
Kernet API Version               : 0
Ports Num                        : 2
Socket Id                        : 0
Bitstream Id                     : 0x123000200000185
Bitstream Metadata               : 0x1810250
"""  # noqa: E501


def test_an_fmes_report(card_tool, machine):
    plug(machine, ports=2, vfs=1)
    assert card_tool("-d dfl-fme.0 fmeinfo") == (0, FME_REPORT, "")
    lines = FME_REPORT.splitlines()
    assert card_tool("-q -d /dev/dfl-fme.0 portinfo")[1].splitlines() == [*lines[:6], lines[11]]


@LAYOUTS
def test_a_ports_report(card_tool, machine, layout, stem):
    plug(machine, ports=2, vfs=1, layout=layout)
    banner, *lines = card_tool(f"-d {stem}-port.1 fpgainfo")[1].splitlines()
    assert banner == "//****** PORT ******//"
    assert [(line[:33].rstrip(), line[35:]) for line in lines[3:]] == [
        ("PCIe s:b:d:f", "0000:03:00.1"),
        ("Physical Function PCIe s:b:d:f", "0000:03:00.0"),
        ("Device Id", "0x8086:0x09c5"),
        ("Device Class", "0x120000"),
        ("Local CPUs", "0-7"),
        ("NUMA", "0"),
        ("FME Name", f"{stem}-fme.0"),
        ("Port Id", "1"),
        ("Interface UUID", INTERFACE_ID),
        ("Accelerator UUID", LOADED),
        ("Kernet API Version", "0"),
        ("Port Regions", "2"),
        ("Port Region (Index/Size/Offset)", "0 / 262144 / 0"),
        ("Port Region (Index/Size/Offset)", "1 / 4096 / 262144"),
    ]


def pr_output(port, outcome, after):
    return (
        f'Before: Interface ID: "{INTERFACE_ID}" AFU ID: "{LOADED}"\n'
        f'Programming "a.gbs" to port "{port}": {outcome}\n'
        f'After : Interface ID: "{INTERFACE_ID}" AFU ID: "{after}"\n'
    )


@LAYOUTS
def test_pr(card_tool, machine, driver, layout, stem):
    plug(machine, ports=2, layout=layout)
    port = f"{stem}-port.1"
    assert card_tool(f"-dry-run -b a.gbs -d {port} pr") == (0, pr_output(port, "OK", LOADED), "")
    assert driver.calls() == []
    assert card_tool(f"-b a.gbs -d {port} pr") == (0, pr_output(port, "OK", AFU_ID), "")
    assert driver.calls() == [Call("pr", f"{stem}-fme.0", 1, payload_for(AFU_ID))]


def test_pr_checks_before_and_after(card_tool, machine, driver):
    plug(machine)
    Path("other.gbs").write_bytes(gbs(interface_id="c" * 32))
    assert "built for interface" in card_tool("-dry-run -b other.gbs -d dfl-port.0 pr")[2]
    assert "needs a port" in card_tool("-b a.gbs -d dfl-fme.0 pr")[2]
    assert driver.calls() == []
    driver.show("b" * 32)
    code, stdout, stderr = card_tool("-b a.gbs -d dfl-port.0 pr")
    assert (code, stdout) == (1, pr_output("dfl-port.0", "FAILED", "b" * 32))
    assert f"programmed function {'b' * 32} instead of {AFU_ID}" in stderr


@pytest.mark.parametrize("number", [errno.EIO, 0])
def test_opaes_status_is_reported(card_tool, machine, driver, number):
    plug(machine, layout="opae")
    driver.fail(number, status=0x42)
    code, stdout, stderr = card_tool("-q -b a.gbs -d intel-fpga-port.0 pr")
    assert (code, stdout, "(status 0x42)" in stderr) == (1, "", True)


@LAYOUTS
def test_release_and_assign(card_tool, machine, driver, layout, stem):
    plug(machine, ports=2, layout=layout)
    fme = f"{stem}-fme.0"
    for line in ("-p 1 release", "assign", "-dry-run release"):
        assert card_tool(f"-d {fme} {line}") == (0, "", "")
    assert driver.calls() == [Call("release", fme, 1), Call("assign", fme, 0)]
    driver.fail(errno.EBUSY)
    assert "refused release: Device or resource busy" in card_tool(f"-d {fme} release")[2]
