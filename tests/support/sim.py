"""A running `accelplane sim up`, driven through its commands as people drive it."""

import json
import subprocess
from contextlib import contextmanager

import yaml

from tests.support.cluster import Cluster
from tests.support.services import ACCELPLANE, Service
from tests.support.waiting import wait_for

PODS = "/api/v1/namespaces/{}/pods"


def run_sim(*argv, env=None):
    """Runs one `accelplane sim` command to its end."""
    return subprocess.run(
        [*ACCELPLANE, "sim", *map(str, argv)],
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
        env=env,
    )


class Simulator(Cluster):
    """All that `Cluster` offers. `log` is the command's `Service`, with every part's records."""

    def __init__(self, directory, log):
        super().__init__(directory)
        self.log = log

    def command(self, *argv):
        """`command("plug", NODE, "gpu", "driver=xe")`, `command("stop", "kubelet", NODE)`, ...

        Returns what it printed. `start` and `restart` return once the part is ready.
        """
        done = run_sim(*argv, f"--dir={self.directory}")
        assert done.returncode == 0, f"sim {argv}: {done.stderr}"
        return done.stdout.strip()

    def listing(self):
        return json.loads(self.command("list", "-o", "json"))

    def pid(self, part, node=None):
        """Of a service's latest process; there are such only with `--bus`."""
        return self.log.records("sim.part_started", part=part, node=node)[-1]["pid"]

    def machine(self, node):
        """The node's fake hardware, to change it without the cost of a command."""
        from accelplane_sim.hardware import Machine

        return Machine(self.directory / "nodes" / node / "host")

    def node_status(self, node):
        return self.get(f"/api/v1/nodes/{node}")["status"]

    def wait_for_amounts(self, node, resource, capacity, allocatable):
        def reached():
            status = self.node_status(node)
            amounts = [int(status[kind].get(resource, 0)) for kind in ("capacity", "allocatable")]
            return amounts == [capacity, allocatable]

        wait_for(reached, f"{allocatable} of {capacity} {resource} on {node}")

    def wait_for_pod(self, name, namespace="default"):
        """The pod, once it has left Pending."""

        def started():
            pod = self.get(f"{PODS.format(namespace)}/{name}")
            return pod["status"]["phase"] != "Pending" and pod

        return wait_for(started, f"the pod {name} to leave Pending")

    def delete_pods(self, namespace="default"):
        self.admin.call("DELETE", PODS.format(namespace))
        wait_for(lambda: not self.get(PODS.format(namespace))["items"], "the pods to go")


def grants(pod):
    """Per container and resource: `ids`, `nodes`, `mounts`, `env`, `annotations` and `cdi`."""
    return json.loads(pod["metadata"].get("annotations", {}).get("sim.accelplane/devices", "[]"))


@contextmanager
def running_simulator(directory, *flags, nodes=None, env=None):
    """`nodes` is a description's list of nodes. Afterwards the exit code and log are checked."""
    directory.mkdir(parents=True, exist_ok=True)
    if nodes is not None:
        (directory / "cluster.yaml").write_text(yaml.safe_dump({"nodes": nodes}))
        flags = (*flags, "--cluster", directory / "cluster.yaml")
    log_file = directory / "sim.log"
    log_file.unlink(missing_ok=True)
    # Faults that show only in a file are found by the agent's timed scan.
    env = {"ACCELPLANE_RESCAN_INTERVAL": "500ms"} | (env or {})
    log = Service(["sim", "up", "--dir", directory, *flags], log_file, env)
    try:
        log.wait_for("sim.ready", timeout=280)
        yield Simulator(directory, log)
    finally:
        code = log.stop()
        print(f"--- {log_file}\n{log_file.read_text()[-8000:]}")
    log.records()
    assert code == 0
