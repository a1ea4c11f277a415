"""A machine inside this one, for programs that need root: kubelet, containerd, a Docker engine.

It has its own processes, mounts, cgroups and network, with no route out. The checkout and the
temporary directory are shared with the host; `sandbox_files/init.sh` says what is not.
"""

import contextlib
import ctypes
import os
import socket
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.debian import unpacked

FILES = Path(__file__).parent / "sandbox_files"
CGROUPS = Path("/sys/fs/cgroup")
CONTROLLERS = {"cpu", "cpuset", "memory", "pids"}
# A cgroup competes for the processors as one process would, and a node is some twenty.
CPU_WEIGHT = {"cpu.shares": 20 * 1024, "cpu.weight": 20 * 100}
PACKAGES = ("busybox-static", "tini")
IPTABLES = (
    "iptables",
    "libip4tc2",
    "libip6tc2",
    "libmnl0",
    "libnetfilter-conntrack3",
    "libnfnetlink0",
    "libnftnl11",
    "libxtables12",
)


def require_root():
    if os.geteuid() != 0:
        pytest.skip("a sandbox needs root")
    argv = ["unshare", "--mount", "--net", "true"]
    tried = subprocess.run(argv, capture_output=True, text=True, check=False)
    if tried.returncode:
        pytest.skip(f"a sandbox needs the right to make namespaces: {tried.stderr.strip()}")


class Sandbox:
    """A context manager. However the test run ends, nothing of it is left but `folder`.

    `packages` are folders from `unpacked`, which appear as if installed. `hardware` is a folder
    whose `sys/` and `dev/` take the place of the host's.
    """

    def __init__(self, folder, packages=(), hardware=None):
        require_root()
        self.folder = folder
        self._packages = [*packages, unpacked(*PACKAGES), unpacked(*IPTABLES)]
        self._hardware = hardware or ""
        name = f"accelplane-test-{uuid.uuid4().hex[:8]}"
        self.cgroups = [parent / name for parent in _parent_cgroups()]
        self._processes = []
        self._relays = []

    def __enter__(self):
        packages = ":".join(map(str, self._packages))
        self.folder.mkdir(parents=True, exist_ok=True)
        with (self.folder / "sandbox.log").open("w") as log:
            self._keeper = subprocess.Popen(
                ["sh", FILES / "keep.sh", self.folder, self._hardware, packages, *self.cgroups],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,  # Ctrl-C must not reach the one that cleans up
            )
        with contextlib.ExitStack() as on_failure:
            on_failure.push(self)
            pid = self._keeper.stdout.readline()
            assert pid, f"the sandbox did not start:\n{(self.folder / 'sandbox.log').read_text()}"
            self.pid = int(pid)
            for weight in (cgroup / name for cgroup in self.cgroups for name in CPU_WEIGHT):
                if weight.exists():
                    weight.write_text(str(CPU_WEIGHT[weight.name]))
            on_failure.pop_all()
        return self

    def __exit__(self, *_):
        self._keeper.stdin.close()
        self._keeper.stdout.close()
        for relay in self._relays:
            relay.close()
        for process in self._processes:  # the namespace lasts until these are reaped
            process.wait(60)
        assert self._keeper.wait(60) == 0, (self.folder / "sandbox.log").read_text()

    def path(self, absolute):
        """Where the tests find the sandbox's `absolute` path."""
        return Path(f"/proc/{self.pid}/root{absolute}")

    def start(self, *argv, env=None, **options):
        """`subprocess.Popen` in the sandbox. Signals go to the program itself."""
        cgroups = [path / "init" if (path / "init").is_dir() else path for path in self.cgroups]
        enter = ["nsenter", f"--target={self.pid}", "--mount", "--net", "--uts", "--ipc", "-C"]
        command = ["sh", FILES / "join.sh", *cgroups, "--", *enter, *map(str, argv)]
        env = os.environ | {"PATH": f"/usr/sbin:/usr/bin:{os.environ['PATH']}"} | (env or {})
        options = {"stdin": subprocess.DEVNULL, "start_new_session": True} | options

        def spawn():
            self._processes.append(process := subprocess.Popen(command, env=env, **options))
            return process

        return self._within("pid", spawn)

    def run(self, *argv, env=None, check=True):
        """Run a program to its end, and return its `CompletedProcess`."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with self.start(*argv, env=env, **pipes) as process:
            try:
                stdout, stderr = process.communicate()
            finally:
                process.kill()
        assert not (check and process.returncode), f"{argv} failed:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(argv, process.returncode, stdout, stderr)

    def forward(self, address, port, both_sides=False):
        """A port on the host's loopback that leads to `address` and `port` in the sandbox.

        With `both_sides` the same port of the sandbox's loopback leads there too.
        """

        def connect():
            return self.on_network(lambda: socket.create_connection((address, port)))

        self._relays.append(outer := _Relay(socket.create_server(("127.0.0.1", 0)), connect))
        if both_sides:
            inner = self.on_network(lambda: socket.create_server(("127.0.0.1", outer.port)))
            self._relays.append(_Relay(inner, connect))
        return outer.port

    def on_network(self, function):
        """Call `function` here, but with any socket that it opens on the sandbox's network."""
        return self._within("net", function)

    def _within(self, namespace, function):
        """Call `function` in a thread that ends with it, so that the tests never move."""

        def call():
            with open(f"/proc/{self.pid}/ns/{namespace}") as file:
                if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), 0):
                    raise OSError(ctypes.get_errno(), f"cannot enter the {namespace} namespace")
            return function()

        with ThreadPoolExecutor(1) as thread:
            return thread.submit(call).result()


class _Relay:
    def __init__(self, listener, connect):
        self._connect = connect
        self._listener = listener
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)  # wakes `accept`
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, contextlib.suppress(OSError), self._connect() as server:
            answers = threading.Thread(target=_copy, args=[server, client], daemon=True)
            answers.start()
            _copy(client, server)
            answers.join()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _parent_cgroups():
    """In each mounted hierarchy, the cgroup under which the sandbox gets its own."""
    rows = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {names.removeprefix("name=") or "unified": path.lstrip("/") for _, names, path in rows}
    if not (CGROUPS / "cgroup.controllers").exists():
        return [CGROUPS / name / path for name, path in own.items() if (CGROUPS / name).is_dir()]
    # In cgroup v2 ours holds processes, so it cannot hand controllers down; an ancestor may.
    for path in (Path(own["unified"]), *Path(own["unified"]).parents):
        if set((CGROUPS / path / "cgroup.subtree_control").read_text().split()) >= CONTROLLERS:
            return [CGROUPS / path]
    pytest.skip(f"no cgroup above this one enables {sorted(CONTROLLERS)} for its children")
