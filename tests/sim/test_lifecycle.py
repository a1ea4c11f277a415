"""However the simulator ends, nothing stays running, and its folder can be used again."""

import os
import signal
import subprocess
from pathlib import Path

from tests.support.services import ACCELPLANE
from tests.support.waiting import wait_for


def processes_in(directory):
    """Every program of a simulator has the folder in its arguments. A zombie has none."""
    found = []
    for arguments in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if os.fsencode(directory) in (text := arguments.read_bytes()):
                found.append(text.decode().split("\0")[0])
        except OSError:
            continue
    return found


def test_sigterm_during_start_up_leaves_nothing(tmp_path, start_service):
    simulator = start_service("sim", "up", "--dir", tmp_path)
    wait_for(
        lambda: any(name.endswith("kube-apiserver") for name in processes_in(tmp_path)), timeout=280
    )
    assert simulator.stop() == 0
    assert processes_in(tmp_path) == []
    assert simulator.records("sim.ready") == []


def test_sigkill_leaves_nothing_and_the_folder_serves_again(tmp_path, start_service, nats):
    (tmp_path / "notes").write_text("precious")
    first = start_service("sim", "up", "--dir", tmp_path, "--nodes", "1", "--bus", nats.url)
    first.wait_for("sim.part_started", part="agent", timeout=280)
    wait_for(lambda: len(processes_in(tmp_path)) == 8, "itself, the control plane and 3 services")
    first.kill()
    wait_for(lambda: processes_in(tmp_path) == [], "its children to die")

    second = start_service("sim", "up", "--dir", tmp_path, "--nodes", "1")
    assert second.wait_for("sim.ready", timeout=280)["nodes"] == ["node-1"]
    assert (tmp_path / "notes").read_text() == "precious"

    os.kill(second.records("sim.program_started")[1]["pid"], signal.SIGKILL)
    assert second.process.wait(60) == 1
    assert "kube-apiserver ended (killed" in second.records("service.failed")[0]["reason"]
    assert processes_in(tmp_path) == []


def test_the_demo_tells_what_happened_and_cleans_up(tmp_path):
    done = subprocess.run(
        [*ACCELPLANE, "sim", "demo"],
        capture_output=True,
        text=True,
        check=False,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    )
    assert (done.returncode, done.stderr) == (0, "")
    for words in (
        "translated it to fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs",
        "chose node-1",
        "allocated dfl-port.0, with /dev/dfl-port.0",
        "reports af-pod as Running",
        "set FPGA_AFU_1=f7df405cbd7acf7222f144b0b93acd18",
        "chose node-2",
        "reports region-pod as Running",
        'no such resource: "fpga.intel.com/nbl3"',
    ):
        assert words in " ".join(done.stdout.split())
    assert processes_in(tmp_path) == []
    assert list(tmp_path.iterdir()) == []
