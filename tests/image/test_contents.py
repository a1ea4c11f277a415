"""The image as a pod runs it: with a read-only root and no capabilities."""

import json
import re

import pytest

from tests.support.docker import CHECKOUT, running_engine

pytestmark = pytest.mark.timeout(900)  # the first may have to build it

PYTHON = "/usr/local/lib/accelplane/bin/python"


@pytest.fixture(scope="module")
def run(image, tmp_path_factory):
    with running_engine(tmp_path_factory.mktemp("engine"), store="image") as engine:

        def run(*argv, options=()):
            confined = ["--rm", "--read-only", "--cap-drop=ALL", "--network=none", *options]
            return engine.docker("run", *confined, image.name, *argv).stdout

        yield run


def shell(run, script, *options):
    return run("-ec", script, options=["--entrypoint=sh", *options])


def python(run, script):
    return json.loads(run("-c", script, options=[f"--entrypoint={PYTHON}"]))


def test_it_runs_accelplane_as_a_user(run, image):
    assert run("version").split() == ["accelplane", image.name.rpartition(":")[2]]
    assert shell(run, "id -u; id -g").split() == ["65532", "65532"]


def test_it_has_the_programs_that_pods_need(run):
    answer = shell(run, "accel-config version 2>&1 || true")
    assert re.match(r"\d\.\d|idxd kernel module not loaded", answer)
    assert shell(run, "/usr/sbin/nats-server --version").startswith("nats-server")


def test_it_has_no_build_tools(run):
    found = "for name in cc gcc make pip pip3 etcd; do command -v $name || true; done"
    assert shell(run, found) == ""


def test_its_packages_are_the_pinned_ones(run):
    installed = python(
        run,
        "import importlib.metadata as m, json;"
        "print(json.dumps([f'{d.name}=={d.version}' for d in m.distributions()]))",
    )
    pins = {each.lower().replace("_", "-") for each in installed}
    others = pins - set((CHECKOUT / "constraints.txt").read_text().split())
    assert [each.partition("==")[0] for each in others] == ["accelplane"]
    assert not {each.partition("==")[0] for each in pins} & {"py-rattler", "pytest", "rich"}


def test_every_command_loads_without_compiling_anything(run):
    script = """
import importlib.machinery, json
compiled, loader = [], importlib.machinery.SourceFileLoader
to_code = loader.source_to_code
loader.source_to_code = lambda self, data, path: compiled.append(path) or to_code(self, data, path)
from accelplane_cli.main import COMMANDS
for command in COMMANDS.values():
    importlib.import_module(command.module)
import kubernetes_asyncio
print(json.dumps(compiled))
"""
    assert python(run, script) == []


def test_the_fpga_tool_that_it_installs_needs_nothing_else(run):
    script = """
        accelplane provision fpga --host-root=/host
        chroot /host /opt/intel/fpga-sw/fpga_tool --help
    """
    as_provisioner = ["--user=0", "--cap-add=SYS_CHROOT", "--tmpfs=/host:exec"]
    assert "usage: fpga_tool" in shell(run, script, *as_provisioner)
