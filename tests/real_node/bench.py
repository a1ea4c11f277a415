"""One node, its hardware and its pods, as a user sees them through the API server."""

import contextlib
import json
from typing import NamedTuple

import pytest

from accelplane_sim.hardware.board import MAJOR
from tests.support.real_node import BUSYBOX
from tests.support.sim import grants
from tests.support.waiting import wait_for

PODS = "/api/v1/namespaces/default/pods"
REPORT = """
find /dev -type c -exec stat -c 'node %n=%t:%T' {} +
awk '{ print "mount " $5 "=" substr($6, 1, 2) }' /proc/self/mountinfo
env | sed 's/^/env /'
echo end
"""


class View(NamedTuple):
    """What a container has: device nodes with their numbers, mounts with `ro` or `rw`, and env."""

    nodes: dict
    mounts: dict
    env: dict

    def beyond(self, other):
        pairs = zip(self, other, strict=True)
        return View(*(dict(own.items() - common.items()) for own, common in pairs))


def container(name, limits=None, ends=False):
    """It logs what it has, and then stays unless it `ends`."""
    return {
        "name": name,
        "image": BUSYBOX,
        "command": ["sh", "-c", REPORT + ("" if ends else "exec sleep 3600")],
        "resources": {"limits": limits or {}},
    }


class Bench:
    """Subclasses add `stop_kubelet`, `start_kubelet` and `device_nodes`."""

    def __init__(self, cluster, name, machine):
        self.cluster = cluster
        self.name = name
        self.machine = machine

    def counts(self, field="allocatable"):
        """The node's accelerator resources, without those that are at zero."""
        amounts = self.cluster.get(f"/api/v1/nodes/{self.name}")["status"][field]
        return {
            name: int(amount)
            for name, amount in amounts.items()
            if ".intel.com/" in name and amount != "0" and name != "sgx.intel.com/epc"
        }

    def patch_status(self, status):
        self.cluster.admin.call("PATCH", f"/api/v1/nodes/{self.name}/status", {"status": status})

    def wait_for_allocatable(self, expected):
        try:
            wait_for(lambda: self.counts() == expected)
        except AssertionError:
            pytest.fail(f"allocatable stays at {self.counts()}, not {expected}")

    def create(self, name, *containers, annotations=None, **spec):
        """Unless `nodeName` is given, the scheduler places the pod."""
        defaults = {
            "containers": containers,
            "nodeSelector": {"kubernetes.io/hostname": self.name},
            "restartPolicy": "Never",
            "automountServiceAccountToken": False,
            "terminationGracePeriodSeconds": 0,
        }
        pod = {"metadata": {"name": name, "annotations": annotations}, "spec": defaults | spec}
        status, answer = self.cluster.request("POST", PODS, pod)
        assert status == 201, answer

    def status(self, name):
        return self.cluster.get(f"{PODS}/{name}")["status"]

    def outcome(self, name):
        """The pod's status, once it is no longer pending."""
        with contextlib.suppress(AssertionError):
            wait_for(lambda: self.status(name)["phase"] != "Pending")
        return self.status(name)

    def wait_until_running(self, name):
        status = self.outcome(name)
        states = {state for each in status.get("containerStatuses", ()) for state in each["state"]}
        assert (status["phase"], states) == ("Running", {"running"}), json.dumps(status, indent=1)
        return status

    def run(self, name, *containers, **options):
        self.create(name, *containers, **options)
        return self.wait_until_running(name)

    def delete(self, name):
        self.cluster.request("DELETE", f"{PODS}/{name}")
        wait_for(lambda: self.cluster.request("GET", f"{PODS}/{name}")[0] == 404, f"{name} to go")

    def clear(self):
        """Back to a node with no pod and no device."""
        self.start_kubelet()
        for pod in self.cluster.get(PODS)["items"]:
            # The kubelet may still start a pending pod that is deleted without waiting for it.
            grace = int(pod["status"]["phase"] == "Pending")
            name = pod["metadata"]["name"]
            self.cluster.request("DELETE", f"{PODS}/{name}?gracePeriodSeconds={grace}")
        wait_for(lambda: not self.cluster.get(PODS)["items"], "the pods to go")
        for name in self.machine.devices():
            self.machine.unplug(name)
        self.patch_status(
            {part: {"sgx.intel.com/epc": None} for part in ("capacity", "allocatable")}
        )
        self.wait_for_allocatable({})


class RealBench(Bench):
    def __init__(self, node):
        super().__init__(node.cluster, node.name, node.machine)
        self.stop_kubelet = node.stop_kubelet
        self.start_kubelet = node.start_kubelet

    def view(self, pod, name):
        def report():
            status, log = self.cluster.request("GET", f"{PODS}/{pod}/log?container={name}")
            return status == 200 and log.endswith("end\n") and log.splitlines()[:-1]

        found = {"node": {}, "mount": {}, "env": {}}
        for line in wait_for(report, f"the log of {name} in {pod}"):
            kind, _, entry = line.partition(" ")
            key, _, value = entry.partition("=")
            found[kind][key] = value
        return View(*found.values())

    def device_nodes(self, pod, name):
        """The accelerators' nodes in a container."""
        view = self.view(pod, name)
        fake = {path for path, number in view.nodes.items() if number.startswith(f"{MAJOR:x}:")}
        return fake - view.mounts.keys()


class SimulatedBench(Bench):
    def __init__(self, simulator, name):
        super().__init__(simulator, name, simulator.machine(name))

    def stop_kubelet(self):
        self.cluster.command("stop", "kubelet", self.name)

    def start_kubelet(self):
        self.cluster.command("start", "kubelet", self.name)

    def device_nodes(self, pod, name):
        granted = grants(self.cluster.get(f"{PODS}/{pod}"))
        return {path for grant in granted if grant["container"] == name for path in grant["nodes"]}
