"""A control plane with our CRDs and accounts, and nodes whose kubelet the tests stand in for."""

import os
import uuid
from contextlib import contextmanager

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_api.operator.families import FAMILIES
from accelplane_runtime.pki import Authority
from tests.support.cluster import running_cluster
from tests.support.services import Service
from tests.support.waiting import wait_for

OURS = "registry.example:5000/accelplane:0.2.0"
DAEMON_SETS = f"/apis/apps/v1/namespaces/{NAMESPACE}/daemonsets"
PODS = f"/api/v1/namespaces/{NAMESPACE}/pods"
CONTROLLER = f"system:serviceaccount:{NAMESPACE}:accelplane-controller"
AT_ONCE = {"gracePeriodSeconds": 0}


def unique(stem):
    return f"{stem}-{uuid.uuid4().hex[:6]}"


def resource(family, name, **spec):
    kind = FAMILIES[family].kind
    return {
        "apiVersion": kind.api_version,
        "kind": kind.name,
        "metadata": {"name": name},
        "spec": spec,
    }


class Plugin:
    def __init__(self, site, family, name):
        self.site = site
        self.family = family
        self.name = name
        self.path = FAMILIES[family].kind.path(None, name)

    def get(self):
        return self.site.cluster.get(self.path)

    def edit(self, **spec):
        return self.site.call("PATCH", self.path, {"spec": spec})

    def replace(self, spec):
        patch = [{"op": "add", "path": "/spec", "value": spec}]
        self.site.call("PATCH", self.path, patch, "application/json-patch+json")

    def delete(self):
        self.site.call("DELETE", self.path)

    def condition(self, kind="Ready", reason=None, saying=""):
        """Waits for the condition, as of the resource's current generation."""
        seen = []

        def check():
            now = self.get()
            seen[:] = now.get("status", {}).get("conditions", ())
            for each in seen:
                current = each["observedGeneration"] == now["metadata"]["generation"]
                fits = reason in (None, each["reason"]) and saying in each.get("message", "")
                if each["type"] == kind and current and fits:
                    return each
            return None

        try:
            return wait_for(check, f"{self.name}: {kind} {reason} {saying!r}")
        except AssertionError as error:
            raise AssertionError(f"{error}; conditions: {seen}") from None

    def daemon_sets(self):
        uid = self.get()["metadata"]["uid"]
        return [
            each
            for each in self.site.cluster.get(DAEMON_SETS)["items"]
            if uid in [owner["uid"] for owner in each["metadata"].get("ownerReferences", ())]
        ]

    def daemon_set(self):
        self.condition()
        name = self.get()["status"]["controlledDaemonSet"]["name"]
        return self.site.cluster.get(f"{DAEMON_SETS}/{name}")

    def pod_spec(self):
        return self.daemon_set()["spec"]["template"]["spec"]

    def pods(self, count=1):
        def scheduled():
            query = f"?labelSelector=deviceplugin.intel.com/name={self.name}"
            pods = self.site.cluster.get(PODS + query)["items"]
            return len(pods) == count and all("nodeName" in pod["spec"] for pod in pods) and pods

        return wait_for(scheduled, f"{count} pods of {self.name}")

    def events(self, reason):
        query = f"?fieldSelector=involvedObject.name={self.name},reason={reason}"
        return wait_for(lambda: self.site.cluster.get("/api/v1/events" + query)["items"], reason)

    def describe(self):
        return self.site.cluster.kubectl("describe", f"{self.family}deviceplugin", self.name).stdout


class Site:
    def __init__(self, cluster):
        self.cluster = cluster
        self.call = cluster.admin.call
        self.kubeconfig = cluster.kubeconfig_for(NAMESPACE, "accelplane-controller")

    def create(self, family, name=None, **spec):
        plugin = Plugin(self, family, name or unique(family))
        self.call("POST", FAMILIES[family].kind.path(), resource(family, plugin.name, **spec))
        return plugin

    def exists(self, path):
        return self.cluster.request("GET", path)[0] == 200

    def add_node(self, name, **labels):
        room = {"cpu": "64", "memory": "64Gi", "pods": "100"}
        node = {
            "metadata": {"name": name, "labels": labels},
            "status": {"capacity": room, "allocatable": room},
        }
        self.call("POST", "/api/v1/nodes", node)
        self.call("PATCH", f"/api/v1/nodes/{name}", {"spec": {"taints": None}})

    def report(self, pod, *, ready, **container):
        """What the pod's kubelet would say."""
        spec = pod["spec"]["containers"][0]
        known = {"name": spec["name"], "image": spec["image"], "imageID": "", "restartCount": 0}
        status = {
            "phase": "Running" if ready else "Pending",
            "conditions": [{"type": "Ready", "status": str(ready)}],
            "containerStatuses": [known | {"ready": ready, "state": {"running": {}}} | container],
        }
        self.call("PATCH", f"{PODS}/{pod['metadata']['name']}/status", {"status": status})

    def requests(self):
        return [e for e in self.cluster.audit() if e["user"].get("username") == CONTROLLER]

    def writes(self):
        """Events are left out, since they trail what they tell of."""
        return [
            (each["verb"], each["requestURI"])
            for each in self.requests()
            if each["verb"] not in ("get", "list", "watch")
            and each.get("objectRef", {}).get("resource") not in ("events", "leases")
        ]

    def clear(self):
        for family in FAMILIES.values():
            self.cluster.request("DELETE", family.kind.path())
        self.call("DELETE", DAEMON_SETS)
        self.call("DELETE", "/api/v1/nodes")
        self.call("DELETE", PODS, AT_ONCE)

    def controller_flags(self, *more):
        own = (f"--kubeconfig={self.kubeconfig}", "--health-listen=127.0.0.1:0")
        return ("controller", *own, f"--plugin-image={OURS}", *more)

    @contextmanager
    def running(self, *argv, env=None):
        service = Service(argv, self.cluster.directory / f"{unique(argv[0])}.log", env)
        try:
            yield service
        finally:
            code = service.stop()
        assert code == 0, service.log_file.read_text()[-3000:]
        assert not service.records(level="error")

    @contextmanager
    def webhook(self):
        authority, certificates = Authority.create("test"), self.cluster.directory / "webhook"
        authority.issue("webhook", hosts=["127.0.0.1"]).write(certificates)
        kubeconfig = self.cluster.kubeconfig_for(NAMESPACE, "accelplane-webhook")
        flags = ("--kubeconfig", kubeconfig, "--cert-dir", certificates, "--plugin-image", OURS)
        with self.running("webhook", "--listen=127.0.0.1:0", *flags) as service:
            url = f"https://{service.wait_for('webhook.listening')['address']}"
            hooks = manifests.webhook_configurations(url, authority.certificate)
            self.cluster.apply(*hooks)
            wait_for(lambda: self.dry_run("npu", image="wrong")[0] == 403, "the hooks")
            try:
                yield service
            finally:
                for each in hooks:
                    self.call("DELETE", f"{self.cluster.admin.collection(each)}/accelplane")
                wait_for(lambda: self.dry_run("npu", image="wrong")[0] == 201, "no hooks")

    def dry_run(self, family, **spec):
        path = FAMILIES[family].kind.path() + "?dryRun=All&fieldValidation=Strict"
        return self.cluster.request("POST", path, resource(family, "trial", **spec))

    def install_crds(self, crds):
        """Replaces them whole, so that no other version's fields are merged in."""
        for crd in crds:
            path = f"{self.cluster.admin.collection(crd)}/{crd['metadata']['name']}"
            patch = [{"op": "replace", "path": "/spec", "value": crd["spec"]}]
            self.call("PATCH", path, patch, "application/json-patch+json")


def passes(controller, family):
    series = f'accelplane_reconciles_total{{family="{family}",outcome="finished"}}'
    return controller.metric(series)


def resident_mib(service):
    with open(f"/proc/{service.process.pid}/statm") as statm:
        return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


@contextmanager
def running_site(directory):
    from accelplane_sim.installation import waiting_for_crds

    # No kubelet sends heartbeats here, so nothing may take the nodes for dead.
    flags = {"kube-controller-manager": {"controllers": "*,-nodelifecycle"}}
    with running_cluster(directory, flags=flags) as cluster:
        cluster.apply(*manifests.crds(), *manifests.accounts())
        wait_for(lambda: waiting_for_crds(cluster.admin) is None, "the CRDs")
        yield Site(cluster)
