import os
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.support.sandbox import Sandbox, require_root
from tests.support.waiting import wait_for

# Leaves a process in a cgroup of its own making, as a container runtime does.
BUSY_RUN = """
import pathlib, signal, sys
from tests.support.sandbox import Sandbox
signal.signal(signal.SIGINT, signal.default_int_handler)
with Sandbox(pathlib.Path(sys.argv[1])) as sandbox:
    stubborn = sandbox.start("sh", "-c", "trap '' TERM INT; sleep 1000")
    pod = next(c for c in sandbox.cgroups if (c / "pids.max").exists()) / "pods" / "one"
    pod.mkdir(parents=True)
    (pod / "cgroup.procs").write_text(str(stubborn.pid))
    print(*sandbox.cgroups, flush=True)
    sys.stdin.readline()
    raise RuntimeError("a test failed")
"""


def test_what_happens_in_the_sandbox_stays_there(tmp_path):
    name = f"accelplane-{uuid.uuid4().hex}"
    files = [Path(top, name) for top in ("/etc", "/opt", "/run", "/srv", "/usr/bin", "/var/lib")]
    mount_point = tmp_path / "mount"
    mount_point.mkdir()
    with Sandbox(tmp_path / "sandbox") as sandbox:
        sandbox.run("touch", *files)
        sandbox.run("mount", "-t", "tmpfs", "tmpfs", mount_point)

        assert all(sandbox.path(file).exists() for file in files)
        assert not any(file.exists() for file in files)
        assert not mount_point.is_mount()
        for kind in ("cgroup", "ipc", "mnt", "net", "pid", "uts"):
            inside = sandbox.run("readlink", f"/proc/self/ns/{kind}").stdout.strip()
            assert inside != os.readlink(f"/proc/self/ns/{kind}")
        assert sandbox.run("busybox", "ip", "route").stdout == ""
        for setting in ("/proc/sys/vm/swappiness", "/sys/kernel"):
            assert os.statvfs(sandbox.path(setting)).f_flag & os.ST_RDONLY
        assert not sandbox.path("/proc/sys/kernel/panic").samefile("/proc/sys/kernel/panic")


@pytest.mark.parametrize("ending", ["failure", "SIGINT", "SIGKILL"])
def test_nothing_is_left_however_a_test_run_ends(tmp_path, pytestconfig, ending):
    require_root()
    with subprocess.Popen(
        [sys.executable, "-c", BUSY_RUN, tmp_path],
        cwd=pytestconfig.rootpath,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as run:
        cgroups = [Path(path) for path in run.stdout.readline().split()]
        assert cgroups
        assert all(cgroup.is_dir() for cgroup in cgroups)

        if ending == "failure":
            run.stdin.close()
        else:
            os.killpg(run.pid, signal.Signals[ending])  # the whole group, as a terminal does
        assert run.wait() != 0

    # The kernel removes a cgroup only when no process is left in it.
    wait_for(lambda: not any(cgroup.exists() for cgroup in cgroups), "the cgroups to go")
