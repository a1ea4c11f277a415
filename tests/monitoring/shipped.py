"""What is in deploy/monitoring, and the programs that check it."""

import fcntl
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from accelplane_sim.programs import cached_prefix
from tests.support.debian import unpacked

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "deploy/monitoring"
ALERTS = {
    rule["alert"]: rule
    for group in yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"]
    for rule in group["rules"]
}
DASHBOARD = json.loads((FOLDER / "dashboard.json").read_text())


def promtool_program():
    """Debian's, as conda-forge's package has none."""
    return shutil.which("promtool") or unpacked("prometheus") / "usr/bin/promtool"


def prometheus_program():
    """conda-forge's, as Debian's cannot discover Kubernetes pods."""
    prefix = cached_prefix().with_name(f"prometheus-{platform.machine()}")
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not prefix.exists():
            with tempfile.TemporaryDirectory(dir=prefix.parent) as staging:
                argv = [
                    sys.executable,
                    "-m",
                    "accelplane_sim.download",
                    staging,
                    "prometheus>=2.34",
                ]
                subprocess.run(argv, stdout=subprocess.DEVNULL, check=True)
                Path(staging, "prefix").rename(prefix)
    return prefix / "bin/prometheus"
