"""Helm: the one on PATH, or else conda-forge's, fetched into the cache on first use."""

import functools
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from accelplane_sim.programs import cached_prefix

DEPLOY = Path(__file__).parents[2] / "deploy"
CHART = DEPLOY / "helm" / "accelplane"
VERSION = "4"


@functools.cache
def helm_program():
    if found := shutil.which("helm"):
        return found
    program = cached_prefix().with_name(f"helm-{VERSION}-{platform.machine()}")
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as staging:
            fetch = [sys.executable, "-m", "accelplane_sim.download", staging]
            subprocess.run([*fetch, f"kubernetes-helm={VERSION}"], check=True)
            Path(staging, "prefix/bin/helm").replace(program)
    return program


def helm(*args, cluster=None, stdin="", check=True):
    """Returns the CompletedProcess. It reaches no cluster but the one that it is given."""
    with tempfile.TemporaryDirectory() as home:
        env = {f"HELM_{part}_HOME": home for part in ("CACHE", "CONFIG", "DATA")}
        env["KUBECONFIG"] = str(cluster.kubeconfig) if cluster else f"{home}/none"
        done = subprocess.run(
            [helm_program(), *map(str, args)],
            input=stdin,
            env=env | {"PATH": os.environ["PATH"], "HOME": home},
            capture_output=True,
            text=True,
            check=False,
        )
    assert not (check and done.returncode), f"helm {args}: {done.stderr}"
    return done
