"""The real webhook and controller on a control plane of their own, each under its own account."""

import http.client
import json
import ssl
import uuid

import pytest

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from accelplane_runtime.pki import Authority
from tests.support import pods
from tests.support.cluster import running_cluster
from tests.support.waiting import wait_for


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.apply(*manifests.crds(), *manifests.accounts())
        yield cluster


class Stack:
    """One test's services, and a namespace for its mappings and pods."""

    def __init__(self, cluster, start_service, folder):
        self.cluster = cluster
        self.namespace = f"team-{uuid.uuid4().hex[:8]}"
        self.authority = Authority.create("test")
        self.cert_dir = folder / "certs"
        self.authority.issue("first", hosts=["127.0.0.1"]).write(self.cert_dir)
        self._start = start_service
        cluster.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        )

    def start(self, name, *flags, bus=None, server=None):
        kubeconfig = self.cluster.kubeconfig_for(NAMESPACE, f"accelplane-{name}")
        if server:
            kubeconfig.write_text(kubeconfig.read_text().replace(self.cluster.url, server))
        flags += ("--bus", bus) if bus else ()
        return self._start(name, "--kubeconfig", kubeconfig, "--health-listen=127.0.0.1:0", *flags)

    def start_webhook(self, **options):
        self.webhook = self.start(
            "webhook", "--listen=127.0.0.1:0", "--cert-dir", self.cert_dir, **options
        )
        self.address = self.webhook.wait_for("webhook.listening")["address"]
        return self.webhook

    def register(self):
        self.webhook.wait_for("webhook.ready")
        url = f"https://{self.address}"
        self.cluster.apply(*manifests.webhook_configurations(url, self.authority.certificate))
        wait_for(lambda: "no such resource" in self.outcome("not-mapped"), "the hook to be called")

    def create(self, manifest, dry_run=True):
        path = f"/api/v1/namespaces/{self.namespace}/pods" + "?dryRun=All" * dry_run
        return self.cluster.request("POST", path, manifest)

    def outcome(self, name, **options):
        """The resource that a pod asking for `name` is admitted with, or why it is not."""
        manifest = pods.pod(pods.container({name: 1}), name=f"pod-{uuid.uuid4().hex[:8]}")
        status, answer = self.create(manifest, **options)
        if status != 201:
            return answer["message"]
        (resource,) = answer["spec"]["containers"][0]["resources"]["limits"]
        return resource

    def delete(self, mapping):
        assert self.cluster.request("DELETE", pods.mapping_path(mapping))[0] == 200

    def reads(self):
        return self.webhook.metric('accelplane_mapping_reads_total{result="ok"}')

    def wait_until_served_from_memory(self, name, resource):
        def from_memory():
            before = self.reads()
            return self.outcome(name) == resource and self.reads() == before

        wait_for(from_memory, f"{name} to be admitted with no API read")

    def connect(self):
        tls = ssl.create_default_context(cadata=self.authority.certificate.decode())
        return http.client.HTTPSConnection(self.address, context=tls, timeout=60)

    def post(self, body, route="/pods"):
        """Straight to the webhook. Returns the status, and the `response` or the text."""
        connection = self.connect()
        try:
            connection.request("POST", route, json.dumps(body) if isinstance(body, dict) else body)
            reply = connection.getresponse()
            text = reply.read().decode()
        finally:
            connection.close()
        return reply.status, json.loads(text)["response"] if reply.status == 200 else text


@pytest.fixture
def stack(site, start_service, tmp_path):
    stack = Stack(site, start_service, tmp_path)
    yield stack
    for plural in ("acceleratorfunctions", "fpgaregions"):
        site.request("DELETE", f"/apis/fpga.intel.com/v2/namespaces/{stack.namespace}/{plural}")
