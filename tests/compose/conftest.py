"""`docker compose up` under a real engine, run from a copy of the checkout that a user owns."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
import urllib.request

import pytest

from tests.support import docker
from tests.support.cluster import kubectl_program
from tests.support.sandbox import require_root
from tests.support.services import ACCELPLANE
from tests.support.sim import Simulator

USER = 1234
COPY = "/run/checkout"
API_PORT = 7443
COMPOSE = "docker-compose=5.5"
MIRRORS = {"ACCELPLANE_BASE": docker.BASE, "ACCELPLANE_CONDA_CHANNEL": docker.CONDA_CHANNEL}


class Stack:
    """`cluster` is an admin's view, through the kubeconfig and the port that the host is given."""

    checkout = COPY

    def __init__(self, engine, program):
        self.engine = engine
        self.kubeconfig = engine.sandbox.path(f"{COPY}/.compose/kubeconfig")
        self._program = program
        self._port = engine.sandbox.forward("127.0.0.1", API_PORT)
        engine.sandbox.run("install", kubectl_program(), "/run/kubectl")

    def compose(self, *argv, check=True):
        command = ["env", f"--chdir={COPY}", self._program, *argv]
        return self.engine.sandbox.run(*command, env=self.engine.env | MIRRORS, check=check)

    def as_user(self, *argv, user=USER, check=True):
        """Run a program on the engine's host, in the checkout and with no privileges."""
        drop = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        env = ["env", f"--chdir={COPY}", "HOME=/nonexistent", "KUBECONFIG=.compose/kubeconfig"]
        return self.engine.sandbox.run(*drop, *env, *argv, check=check)

    def up(self):
        self.compose("up", "--wait")
        folder = self.engine.sandbox.folder
        text = self.kubeconfig.read_text().replace(f":{API_PORT}\n", f":{self._port}\n")
        (folder / "kubeconfig").write_text(text)
        self.cluster = Simulator(folder, log=None)

    def exec(self, service, *argv, check=True):
        return self.compose("exec", "-T", service, *argv, check=check)

    def sim(self, verb, node, *argv):
        return self.exec(node, "accelplane", "sim", verb, node, *argv).stdout.strip()

    def accelplane(self, *argv):
        """A command from outside the containers. Returns what it printed."""
        kubeconfig = f"--kubeconfig={self.cluster.kubeconfig}"
        command = [*ACCELPLANE, *argv, kubeconfig]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout

    def containers(self):
        """`docker inspect` of each, by service."""
        ids = self.compose("ps", "--all", "--quiet").stdout.split()
        found = json.loads(self.engine.docker("inspect", *ids).stdout)
        return {each["Config"]["Labels"]["com.docker.compose.service"]: each for each in found}

    def lines(self, service):
        return self.compose("logs", "--no-log-prefix", "--no-color", service).stdout.splitlines()

    def records(self, service, event):
        return [each for each in map(json.loads, self.lines(service)) if each["event"] == event]


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    require_root()
    folder = tmp_path_factory.mktemp("compose")
    program = _compose_program()
    _mirror_kubernetes()
    with docker.running_engine(folder / "engine", store="compose") as engine:
        _copy_checkout(engine.sandbox.path(COPY))
        running = Stack(engine, program)
        running.compose("down", "--volumes", "--remove-orphans")  # of a run that was killed
        try:
            running.up()
            yield running
        finally:
            (folder / "compose.log").write_text(running.compose("logs", "--no-color").stdout)
            running.compose("down", "--volumes")
            engine.prune("dependencies", "kubernetes", context=COPY)


def _copy_checkout(target):
    for source in (*docker.build_inputs(), docker.CHECKOUT / "docker-compose.yml"):
        copy = target / source.relative_to(docker.CHECKOUT)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, copy)
    (target / ".compose").mkdir()
    os.chown(target / ".compose", USER, USER)


def _compose_program():
    def fill(folder):
        argv = [sys.executable, "-m", "accelplane_sim.download", folder, COMPOSE]
        subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)

    with docker.cached(docker.cache() / "compose", COMPOSE, fill) as folder:
        return folder / "prefix/bin/docker-compose"


def _solve(folder, specs):
    from rattler import Gateway, VirtualPackage, solve

    index, system = Gateway(cache_dir=folder / "index"), VirtualPackage.detect()
    return asyncio.run(solve(["conda-forge"], specs, gateway=index, virtual_packages=system))


def _mirror_kubernetes():
    """A channel with only the packages that the build will ask for."""
    from accelplane_sim.programs import _PACKAGES

    def fill(folder):
        indexes = {"noarch": {}}
        for record in _solve(folder, _PACKAGES):
            (folder / record.subdir).mkdir(exist_ok=True)
            urllib.request.urlretrieve(record.url, folder / record.subdir / record.file_name)
            kind = "packages.conda" if record.file_name.endswith(".conda") else "packages"
            entry = json.loads(record.to_json())
            del entry["url"], entry["channel"]
            indexes.setdefault(record.subdir, {}).setdefault(kind, {})[record.file_name] = entry
        for name, index in indexes.items():
            (folder / name).mkdir(exist_ok=True)
            (folder / name / "repodata.json").write_text(json.dumps(index))

    with docker.cached(docker.cache() / "mirror" / "conda", _PACKAGES, fill):
        pass
