"""The objects that each install method gives, by kind and name."""

import contextlib
import io
import json
import subprocess

import yaml

from accelplane_cli.main import main
from tests.install.helm import CHART, helm
from tests.support.cluster import kubectl_program


def parsed(text):
    objects = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    named = {(each["kind"], each["metadata"]["name"]): each for each in objects}
    assert len(named) == len(objects)
    return named


def manifests(*args):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert main(["manifests", *map(str, args)]) == 0
    return printed.getvalue()


def from_command(*args):
    return parsed(manifests(*args))


def from_helm(*args, values=None):
    done = helm("template", "any", CHART, "--values=-", *args, stdin=json.dumps(values or {}))
    return parsed(done.stdout)


def from_kustomize(folder):
    argv = [kubectl_program(), "kustomize", folder]
    done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return parsed(done.stdout)


def pods(objects):
    """Each workload's pod spec, by the workload's name."""
    return {
        name: each["spec"]["template"]["spec"]
        for (kind, name), each in objects.items()
        if kind in ("Deployment", "DaemonSet")
    }


def containers(pod):
    return [*pod.get("initContainers", ()), *pod["containers"]]


def variables(pod):
    return {each["name"]: each.get("value") for each in pod["containers"][0]["env"]}
