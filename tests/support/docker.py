"""A real Docker engine in a sandbox, which can build our Dockerfile with no route out.

In place of `debian:12-slim` it has the image `BASE`, made by debootstrap, whose apt and pip use a
mirror in the sandbox. The mirror holds what the Dockerfile asks for, downloaded beforehand.
"""

import contextlib
import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from tests.support import debian
from tests.support.sandbox import Sandbox, require_root
from tests.support.waiting import wait_for

CHECKOUT = Path(__file__).resolve().parents[2]
BASE = "localhost/debian:12"
SUITE = "bookworm"
BRIDGE = "172.17.0.1"
MIRROR_PORT = 8000
MIRROR = f"http://{BRIDGE}:{MIRROR_PORT}"
CONDA_CHANNEL = f"{MIRROR}/conda"
ENGINE = ("containerd", "docker.io", "libdevmapper1.02.1", "libseccomp2", "runc")

# What `debian:12-slim` leaves out too.
SLIM = [f"usr/share/{name}" for name in ("doc", "info", "locale", "man")]
BASE_FILES = {
    "etc/apt/sources.list": f"deb [trusted=yes] {MIRROR}/debs ./\n",
    "etc/dpkg/dpkg.cfg.d/slim": "".join(f"path-exclude /{path}/*\n" for path in SLIM),
    "etc/pip.conf": f"[global]\nno-index = true\nfind-links = {MIRROR}/wheels/\n"
    f"trusted-host = {BRIDGE}\n",
    "usr/sbin/policy-rc.d": "#!/bin/sh\nexit 101\n",
}


class Engine:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.env = {
            "DOCKER_HOST": "unix:///run/test-docker.sock",
            "DOCKER_CONFIG": str(sandbox.folder / "client"),
        }

    def docker(self, *argv, check=True):
        """Returns the CompletedProcess."""
        return self.sandbox.run("docker", *argv, env=self.env, check=check)

    def build(self, name, target, context=CHECKOUT):
        arguments = [f"BASE={BASE}", f"ACCELPLANE_CONDA_CHANNEL={CONDA_CHANNEL}"]
        flags = [*(f"--build-arg={each}" for each in arguments), f"--target={target}"]
        self.docker("build", *flags, f"--tag={name}", context)

    def prune(self, *stages, context=CHECKOUT):
        """Drop what earlier builds left, but keep the build cache of the slow `stages`."""
        for stage in ("requirements", *stages):
            self.build(f"localhost/{stage}", stage, context)
        self.docker("image", "prune", "--force")


@contextlib.contextmanager
def running_engine(folder, store, packages=()):
    """An Engine whose images, and so its build cache, are kept in the user's cache as `store`.

    Whoever else asks for the same store waits until this engine has stopped.
    """
    require_root()
    base = _fill_mirror()
    data = cache() / "stores" / store
    packages = [*packages, debian.unpacked(*ENGINE)]
    with locked(data), Sandbox(folder, packages) as sandbox:
        engine = Engine(sandbox)
        with (folder / "docker.log").open("w") as log:
            logged = {"stdout": log, "stderr": subprocess.STDOUT}
            daemon = sandbox.start(
                *("dockerd", f"--host={engine.env['DOCKER_HOST']}", f"--data-root={data}"),
                *(f"--bip={BRIDGE}/16", f"--dns={BRIDGE}"),
                "--oom-score-adjust=0",  # root may lack CAP_SYS_RESOURCE
                **logged,
            )

            def answers():
                assert daemon.poll() is None, f"dockerd ended:\n{Path(log.name).read_text()}"
                return engine.docker("version", check=False).returncode == 0

            wait_for(answers, "the Docker engine", timeout=120)
            server = [sys.executable, "-m", "http.server", f"--bind={BRIDGE}", MIRROR_PORT]
            sandbox.start(*server, f"--directory={cache() / 'mirror'}", **logged)
        wait_for(lambda: _serves(sandbox), "the mirror")
        exact = f"{BASE}-{(base / 'inputs').read_text()[:12]}"
        if engine.docker("image", "inspect", exact, check=False).returncode:
            path = "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
            engine.docker("import", f"--change={path}", base / "base.tar", exact)
        engine.docker("tag", exact, BASE)
        try:
            yield engine
        finally:
            daemon.terminate()
            daemon.wait(60)


def build_inputs():
    """The recipe, and the files that `.dockerignore` lets into a build."""
    lines = (CHECKOUT / ".dockerignore").read_text().splitlines()
    names = ["Dockerfile", ".dockerignore", *(line[1:] for line in lines if line.startswith("!"))]
    paths = [path for name in names for path in (CHECKOUT / name, *(CHECKOUT / name).rglob("*"))]
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


def cache():
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return home / "accelplane" / f"docker-{platform.machine()}"


@contextlib.contextmanager
def locked(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def cached(folder, inputs, fill):
    """Holds `folder` as `fill(empty_folder)` made it, now or earlier from the same `inputs`."""
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()
    stamp = folder / "inputs"
    with locked(folder):
        if not (stamp.exists() and stamp.read_text() == digest):
            partial = folder.with_name(f"{folder.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            (partial / stamp.name).write_text(digest)
            shutil.rmtree(folder, ignore_errors=True)
            partial.rename(folder)
        yield folder


def _serves(sandbox):
    page = f"{MIRROR}/debs/Packages"
    return sandbox.run("busybox", "wget", "-qO/dev/null", page, check=False).returncode == 0


def _fill_mirror():
    """Returns the base's folder."""
    text = (CHECKOUT / "Dockerfile").read_text().replace("\\\n", " ")
    debs = sorted(" ".join(re.findall(r"--no-install-recommends ([^&\n]+)", text)).split())
    file = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())
    wheels = [
        *file["build-system"]["requires"],
        *file["project"]["dependencies"],
        *file["project"]["optional-dependencies"]["sim"],
    ]
    pins = (CHECKOUT / "constraints.txt").read_text()
    mirror = cache() / "mirror"
    with (
        cached(cache() / "base", (SUITE, BASE_FILES), _bootstrap) as base,
        cached(mirror / "debs", (debs, (base / "status").read_text()), _debs(debs, base)),
        cached(mirror / "wheels", (wheels, pins), _wheels(wheels)),
    ):
        return base


def _bootstrap(folder):
    files = debian.unpacked("debootstrap")
    root = folder / "root"
    debian.run(
        *("unshare", "--mount", "--pid", "--fork", "--kill-child"),  # it mounts proc and sysfs
        *("env", f"DEBOOTSTRAP_DIR={files}/usr/share/debootstrap", files / "usr/sbin/debootstrap"),
        *("--variant=minbase", f"--keyring={debian.KEYRING}", SUITE, root, debian.mirror()),
    )
    for path, text in BASE_FILES.items():
        (root / path).write_text(text)
    (root / "usr/sbin/policy-rc.d").chmod(0o755)
    dropped = [*SLIM, "var/cache/apt", "var/lib/apt/lists", "dev"]
    excluded = [f"--exclude=./{path}/*" for path in dropped] + ["--exclude=./etc/resolv.conf"]
    debian.run("tar", "--create", f"--file={folder}/base.tar", *excluded, "-C", root, ".")
    shutil.copy(root / "var/lib/dpkg/status", folder)
    shutil.rmtree(root)


def _debs(packages, base):
    def fill(folder):
        with tempfile.TemporaryDirectory() as name:
            state = Path(name)
            apt = [*debian.private_apt(state, SUITE), f"--option=Dir::State::status={base}/status"]
            only = ("--download-only", "--yes", "--no-install-recommends")
            debian.run(*apt, "install", *only, *packages)
            index = [_shelve(deb, folder) for deb in sorted(state.glob("cache/archives/*.deb"))]
        (folder / "Packages").write_text("\n".join(index))

    return fill


def _shelve(deb, folder):
    """Put a package in the mirror, and return its entry for the index."""
    name, content = f"{deb.name.partition('_')[0]}.deb", deb.read_bytes()
    (folder / name).write_bytes(content)
    return (
        f"{debian.run('dpkg-deb', '--field', deb)}Filename: {name}\nSize: {len(content)}\n"
        f"SHA256: {hashlib.sha256(content).hexdigest()}\n"
    )


def _wheels(requirements):
    return lambda folder: debian.run(
        *(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--python-version=3.11"),
        *(f"--constraint={CHECKOUT}/constraints.txt", f"--dest={folder}", *requirements),
    )
