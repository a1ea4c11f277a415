"""A real control plane, with an audit log and no nodes."""

import functools
import json
import subprocess
from contextlib import contextmanager

import pytest

from tests.support.waiting import wait_for


@functools.cache
def kubectl_program():
    from accelplane_sim.programs import find_programs

    return find_programs(["kubectl"])["kubectl"]


class Cluster:
    """An admin's view of the control plane that keeps its files in `directory`."""

    def __init__(self, directory):
        from accelplane_sim.access import Admin

        self.directory = directory
        self.kubeconfig = directory / "kubeconfig"
        self.ca = directory / "control-plane" / "ca.crt"
        self.admin = Admin.from_kubeconfig(self.kubeconfig)
        self.url = self.admin.url

    def request(self, method, path, body=None, content_type=None):
        """The status and the decoded answer. A PATCH is a merge patch unless told otherwise."""
        return self.admin.request(method, path, body, content_type)

    def get(self, path):
        return self.admin.call("GET", path)

    def apply(self, *objects):
        """Server-side apply. Afterwards a CRD is served, and a namespace can take pods."""
        applied = [self.admin.apply(manifest) for manifest in objects]
        for manifest in applied:
            name = manifest["metadata"]["name"]
            if manifest["kind"] == "CustomResourceDefinition":
                wait_for(functools.partial(self._discovered, manifest["spec"]), name)
            elif manifest["kind"] == "Namespace":
                account = f"/api/v1/namespaces/{name}/serviceaccounts/default"
                wait_for(lambda path=account: self.request("GET", path)[0] == 200, account)
        return applied

    def kubectl(self, *args, stdin=None, check=True):
        """Returns the CompletedProcess, with text in `stdout` and `stderr`."""
        own = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.directory / 'kubectl-cache'}"]
        done = subprocess.run(
            [kubectl_program(), *own, *map(str, args)],
            input=stdin or "",
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        assert not (check and done.returncode), f"kubectl {args}: {done.stderr}"
        return done

    def token(self, namespace, service_account):
        return self.admin.token(namespace, service_account)

    def kubeconfig_for(self, namespace, service_account):
        path = self.directory / f"{namespace}.{service_account}.kubeconfig"
        return self.admin.write_account_kubeconfig(path, namespace, service_account)

    def audit(self):
        """Every request but the control plane's own. A watch has two: its start and its end."""
        whole_lines = (self.directory / "audit.log").read_bytes().split(b"\n")[:-1]
        return [json.loads(line) for line in whole_lines]

    def _discovered(self, spec):
        version = next(version["name"] for version in spec["versions"] if version["served"])
        status, group = self.request("GET", f"/apis/{spec['group']}/{version}")
        return status == 200 and spec["names"]["plural"] in [r["name"] for r in group["resources"]]


@contextmanager
def running_cluster(directory, **options):
    """`options` are ControlPlane's. The result's `plane` is that object."""
    from accelplane_sim.control_plane import ControlPlane
    from accelplane_sim.programs import find_programs

    plane = ControlPlane(directory, find_programs(), **options)
    plane.start()
    try:
        running = Cluster(directory)
        running.plane = plane
        yield running
    finally:
        plane.stop()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running
