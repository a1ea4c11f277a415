"""What `provision fpga` installs, run on a host that holds nothing else."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import accelplane_devices
from accelplane_devices.provision.fpga import RETIRED_SECONDS
from accelplane_sim.hardware import Fpga, Machine
from tests.support import bitstreams
from tests.support.bitstreams import AFU_ID, INTERFACE_ID, OPENCL_AFU_ID, OPENCL_HASH, payload_for
from tests.support.fpga_ioctl import Call
from tests.support.services import ACCELPLANE, parse_record
from tests.support.waiting import wait_for

HOOK = "/opt/intel/fpga-sw/intel-fpga-crihook"
TOOL = "/opt/intel/fpga-sw/fpga_tool"
STATE = b'{"bundle": "/bundle"}'
PRELOAD = {"LD_PRELOAD": "/driver/fpga_ioctl.so"}


def install(root, *flags, env=None, code=0):
    command = [*ACCELPLANE, "provision", "fpga", "--host-root", root, *flags]
    done = subprocess.run(
        command, capture_output=True, text=True, env=env, umask=0o077, check=False
    )
    assert done.returncode == code, done.stderr
    return [parse_record(line) for line in done.stderr.splitlines()]


def files(root):
    found = (path for path in (root / "opt").rglob("*") if path.is_file())
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in found}


def versions(root):
    return set((root / "opt/intel/fpga-sw/runtime").iterdir())


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed")
    assert install(root)[-1]["changes"] == 1
    return root


@pytest.fixture
def root(installed, tmp_path):
    """Hard links are enough: the installer never writes into a file."""
    return shutil.copytree(installed, tmp_path / "host", copy_function=os.link)


class BareHost:
    def __init__(self, root, driver):
        self.root, self.driver = root, driver
        Machine(root).plug(Fpga(interface_id=INTERFACE_ID, ports=2))
        (root / "bundle").mkdir()
        self.ask_for(AFU_ID)

    def ask_for(self, afu_id):
        config = {
            "process": {"env": [f"FPGA_REGION_1={INTERFACE_ID}", f"FPGA_AFU_1={afu_id}"]},
            "linux": {"devices": [{"path": "/dev/dfl-port.1"}]},
        }
        (self.root / "bundle/config.json").write_text(json.dumps(config))

    def start(self, *command, env=PRELOAD):
        def enter():
            os.chroot(self.root)
            os.chdir("/")

        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(command, env=env, preexec_fn=enter, **pipes)  # noqa: PLW1509

    def run(self, *command, env=PRELOAD):
        with self.start(*command, env=env) as process:
            stdout, stderr = process.communicate(STATE)
        return process.returncode, stdout.decode(), stderr.decode()


@pytest.fixture
def bare(root, fpga_ioctl):
    if os.geteuid():
        pytest.skip("chroot needs root")
    host = BareHost(root, fpga_ioctl(root / "driver", "/"))
    assert not {"bin", "usr", "lib", "lib64", "etc", "proc"} & set(os.listdir(root))
    return host


def test_the_hook_programs_a_port_with_no_python_shell_libc_or_path(bare):
    bitstreams.store(bare.root, INTERFACE_ID, f"{AFU_ID}.gbs")
    assert bare.run(HOOK) == (0, "", "")
    bitstreams.store(bare.root, INTERFACE_ID, f"{OPENCL_HASH}.aocx", bitstreams.aocx())
    bare.ask_for(OPENCL_HASH)
    assert bare.run(HOOK) == (0, "", "")
    assert bare.driver.calls() == [
        Call("pr", "dfl-fme.0", 1, payload_for(AFU_ID)),
        Call("pr", "dfl-fme.0", 1, payload_for(OPENCL_AFU_ID)),
    ]


def test_the_hook_reports_a_failure_with_an_empty_environment(bare):
    code, _, stderr = bare.run(HOOK, env={})
    assert code == 1
    assert stderr.startswith(f"intel-fpga-crihook: {INTERFACE_ID}/{AFU_ID}: bitstream not found")


def test_the_hosts_own_libraries_and_python_settings_are_ignored(bare):
    for folder in ("lib/x86_64-linux-gnu", "usr/lib", "other"):
        (bare.root / folder).mkdir(parents=True)
        for name in ("libc.so.6", "libz.so.1", "json.py", "sitecustomize.py"):
            (bare.root / folder / name).write_text("not this one")
    (bare.root / "etc").mkdir()
    (bare.root / "etc/ld.so.preload").write_text(PRELOAD["LD_PRELOAD"])
    bitstreams.store(bare.root, INTERFACE_ID, f"{AFU_ID}.gbs")
    env = dict.fromkeys(("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME"), "/other")
    assert bare.run(HOOK, env=env | {"LC_ALL": "de_DE.ISO-8859-1"}) == (0, "", "")
    assert len(bare.driver.calls()) == 1


def test_the_tool_carries_every_module_that_it_needs(bare):
    (bare.root / "new.aocx").write_bytes(bitstreams.aocx())
    for arguments, code, text in [
        ("-h", 0, "usage: fpga_tool"),
        ("-nonsense", 2, "unrecognized arguments"),
        ("lst", 1, "did you mean 'list'?"),
        ("-q list", 0, "dfl-fme.0\ndfl-port.0\ndfl-port.1\n"),
        ("-b new.aocx info", 0, '\tBoard : "pac_a10"'),
        ("-b new.aocx install", 0, "Installing"),
        ("-d dfl-port.0 portinfo", 0, "1 / 4096 / 262144"),
        ("-d dfl-port.0 -b new.aocx pr", 0, ": OK\n"),
    ]:
        found, stdout, stderr = bare.run(TOOL, *arguments.split())
        assert (found, text in stdout + stderr) == (code, True), (arguments, stdout, stderr)


def test_a_hook_that_runs_during_an_upgrade_finishes(bare, tmp_path):
    [old] = versions(bare.root)
    bitstreams.store(bare.root, INTERFACE_ID, f"{AFU_ID}.gbs")
    package = Path(accelplane_devices.__file__).parent
    newer = shutil.copytree(package, tmp_path / "newer" / package.name)
    with (newer / "fpga_programming/hook.py").open("a") as source:
        source.write("\nolder = main\nmain = lambda: print('newer') or older()\n")
    env = os.environ | {"PYTHONPATH": str(newer.parent)}

    with bare.start(HOOK) as running:
        wait_for(lambda: str(old) in Path(f"/proc/{running.pid}/maps").read_text())
        install(bare.root, env=env)
        install(bare.root, env=env)
        assert running.communicate(STATE) == (b"", b"")
    assert (running.returncode, len(bare.driver.calls())) == (0, 1)
    assert bare.run(HOOK) == (0, "newer\n", "")

    assert old in versions(bare.root)
    long_ago = (old / "retired").stat().st_mtime - RETIRED_SECONDS - 1
    os.utime(old / "retired", (long_ago, long_ago))
    install(bare.root, env=env)
    assert len(versions(bare.root)) == 1
    assert bare.run(HOOK) == (0, "newer\n", "")


def test_a_second_run_writes_nothing(root):
    before = files(root)
    assert install(root)[-1]["changes"] == 0
    assert files(root) == before
    programs = [root / HOOK[1:], root / TOOL[1:], *versions(root)]
    assert {path.stat().st_mode & 0o777 for path in programs} == {0o755}
    for script in (*programs[:2], programs[2] / "start", programs[2] / "lib:/dev/null"):
        assert len(script.read_bytes().splitlines()[0]) <= 127


def test_damage_is_repaired_but_not_by_a_dry_run(root):
    [version] = versions(root)
    python, hook = version / "bin/python", root / HOOK[1:]
    right = python.read_bytes(), hook.read_bytes()
    python.unlink()
    hook.unlink()
    hook.write_bytes(b"\x7fELF another product's hook")
    damaged = files(root)
    assert install(root, "--dry-run")[0]["event"] == "provision.planned"
    assert files(root) == damaged
    assert install(root)[0]["event"] == "provision.changed"
    assert (python.read_bytes(), hook.read_bytes()) == right


def test_a_dry_run_creates_nothing(tmp_path):
    assert install(tmp_path, "--dry-run")[-1]["changes"] == 1
    assert os.listdir(tmp_path) == []


def test_a_folder_that_cannot_be_written_is_a_failure_with_a_remedy(tmp_path):
    (tmp_path / "opt").touch()
    failure = install(tmp_path, code=1)[0]
    assert failure["event"] == "provision.failed"
    assert "opt" in failure["reason"]
    assert "/opt/intel/fpga-sw writable" in failure["remedy"]
