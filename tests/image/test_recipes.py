"""What can be told from the Dockerfile and docker-compose.yml without an engine."""

import argparse
import re
from importlib import import_module

import pytest
import yaml

from accelplane_api.operator.images import DEFAULT_IMAGE
from accelplane_cli.main import COMMANDS
from tests.support.docker import CHECKOUT

DOCKERFILE = (CHECKOUT / "Dockerfile").read_text()
SERVICES = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]
OURS = [name for name, service in SERVICES.items() if "entrypoint" not in service]


def test_make_builds_the_image_that_installs_name():
    assert f"IMAGE ?= {DEFAULT_IMAGE}\n" in (CHECKOUT / "Makefile").read_text()


def test_compose_builds_each_image_once_from_the_default_base():
    built = [each for each in SERVICES.values() if "build" in each]
    assert sorted(each["image"] for each in built) == sorted(
        {s["image"] for s in SERVICES.values()}
    )
    default = re.search(r"^ARG BASE=(.+)", DOCKERFILE, re.MULTILINE)[1]
    for each in built:
        assert f" AS {each['build']['target']}\n" in DOCKERFILE
        assert each["build"]["args"]["BASE"].endswith(f":-{default}}}")


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for each in SERVICES.values() for port in each.get("ports", ())]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}


@pytest.mark.parametrize("name", OURS)
def test_a_container_command_is_one_that_we_take(name, monkeypatch):
    """And none of its variables has lost its flag, which would pass in silence."""
    environment = {
        key: re.sub(r"\$\{\w+:-(.*)\}", r"\1", value)
        for key, value in SERVICES[name]["environment"].items()
    }
    from_image = dict(re.findall(r"(ACCELPLANE_\w+)=(\S+)", DOCKERFILE))
    for key, value in (from_image | environment).items():
        monkeypatch.setenv(key, value)
    command, *flags = SERVICES[name]["command"]
    parser = argparse.ArgumentParser(allow_abbrev=False)
    import_module(COMMANDS[command].module).add_arguments(parser)
    taken = {f"ACCELPLANE_{flag.upper()}" for flag in vars(parser.parse_args(flags))}
    assert environment.keys() - {"ACCELPLANE_BUS"} <= taken


def test_the_stage_that_fetches_kubernetes_copies_all_that_it_imports():
    copied = set(re.findall(r"(?:libs|services)/\S+\.py", DOCKERFILE))
    modules = {path.partition("/")[2].removesuffix(".py").replace("/", ".") for path in copied}
    assert "accelplane_sim.programs" in modules
    for path in copied:
        source = (CHECKOUT / path).read_text()
        for package, name in re.findall(
            r"^from (accelplane_\S+) import (\w+)", source, re.MULTILINE
        ):
            assert {package, f"{package}.{name}"} & modules, f"{path} needs {package}"
