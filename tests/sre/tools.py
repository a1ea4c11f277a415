"""The commands, as the person on call runs them."""

import io
import json
import subprocess
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

import yaml

from accelplane_cli.main import main
from accelplane_sim import orders
from accelplane_sim.access import write_kubeconfig
from tests.support.services import ACCELPLANE
from tests.support.waiting import wait_for

GPU = "gpu.intel.com/i915"
NPU = "npu.intel.com/accel"
FAULT = "xpumd reports memory failed (simulated)"
PODS = "/api/v1/namespaces/default/pods"


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def complaint(self):
        """The one line of a command that failed."""
        assert (self.code, self.out, self.err.count("\n")) == (1, "", 1), self
        return self.err


def run(*argv):
    """In this process, which saves a second of imports each time."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with (
        redirect_stdout(out),
        redirect_stderr(err),
        mock.patch("accelplane_cli.remote.connection.configure_logging"),
    ):
        code = main([str(word) for word in argv])
    out.flush()
    return Done(code, out.buffer.getvalue().decode(), err.getvalue())


def pod(name, limits, **spec):
    container = {"name": "main", "image": "none", "resources": {"limits": limits}}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": [container], **spec},
    }


class Stream:
    """A command that runs until it is stopped, as a real process."""

    def __init__(self, argv, stem):
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.process = subprocess.Popen([*ACCELPLANE, *map(str, argv)], stdout=out, stderr=err)

    def lines(self):
        assert self.process.poll() is None, self.notes()
        return self._out.read_text().split("\n")[:-1]

    def records(self, event=None):
        found = map(json.loads, self.lines())
        return [record for record in found if event in (None, record.get("event"))]

    def notes(self):
        return self._err.read_text()

    def wait_for_note(self, text, count=1):
        def noted():
            self.lines()
            return self.notes().count(text) >= count

        wait_for(noted, f"{text!r} in {self._err}")

    def stop(self):
        self.process.kill()
        self.process.wait()


class Desk(ExitStack):
    """An admin's commands against a cluster. What is put on the stack is undone afterwards."""

    def __init__(self, cluster, directory):
        super().__init__()
        self.cluster = cluster
        self.directory = directory
        self._streams = 0

    def run(self, *argv, kubeconfig=None):
        return run(*argv, "--kubeconfig", kubeconfig or self.cluster.kubeconfig)

    def json(self, *argv, **options):
        done = self.run(*argv, "-o", "json", **options)
        assert done.out, done.err
        return json.loads(done.out)

    def stream(self, *argv):
        self._streams += 1
        argv = [*argv, "--kubeconfig", self.cluster.kubeconfig]
        stream = Stream(argv, self.directory / f"stream-{self._streams}")
        self.callback(stream.stop)
        return stream

    def order(self, verb, part, node=None):
        """`accelplane sim stop`, `start` or `restart`, without the cost of a process."""
        orders.send(self.cluster.directory, orders.ChangePart(verb, part, node))

    def devices(self, *filters):
        """Empty while the controller does not answer."""
        done = self.run("status", *filters, "-o", "json")
        return json.loads(done.out)["devices"] if done.out else []

    def wait_for_device(self, *filters, **fields):
        def found():
            return next((d for d in self.devices(*filters) if fields.items() <= d.items()), None)

        return wait_for(found, f"a device with {fields} in status {filters}", interval=0.2)

    def file(self, *objects):
        path = self.directory / "objects.yaml"
        path.write_text(yaml.safe_dump_all(objects))
        return path

    def create(self, manifest):
        """It is deleted afterwards."""
        collection = self.cluster.admin.collection(manifest)
        made = self.cluster.admin.call("POST", collection, manifest)
        self.callback(self.cluster.request, "DELETE", f"{collection}/{made['metadata']['name']}")
        return made

    def start(self, manifest):
        name = self.create(manifest)["metadata"]["name"]
        self.runs(name)
        return name

    def runs(self, name):
        status = self.cluster.wait_for_pod(name)["status"]
        assert status["phase"] == "Running", status

    def delete(self, name):
        self.cluster.admin.call("DELETE", f"{PODS}/{name}")
        wait_for(lambda: self.cluster.request("GET", f"{PODS}/{name}")[0] == 404, f"{name} to go")

    def account(self, name):
        """A kubeconfig for a new account in `default`, which has no rights."""
        self.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
        admin = self.cluster.admin
        token = admin.token("default", name)
        return write_kubeconfig(self.directory / name, admin.url, admin.ca, token)

    def events(self, name):
        """The controller's device Events about one object, as (reason, message, count)."""
        query = f"involvedObject.name={name},reportingComponent=accelplane-controller"
        items = self.cluster.get(f"/api/v1/events?fieldSelector={query}")["items"]
        items.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [(event["reason"], event["message"], event["count"]) for event in items]
