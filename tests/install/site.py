"""The real node as the site of an install."""

import base64
import contextlib
import json
import socket
import threading

from accelplane_api.names import NAMESPACE
from accelplane_api.node_labels import EXTENDED_RESOURCES
from tests.real_node.bench import PODS, RealBench, container
from tests.support.real_node import ADDRESS
from tests.support.services import parse_record
from tests.support.waiting import wait_for

CORE = f"/api/v1/namespaces/{NAMESPACE}"
PREPROGRAMMED = {"fpga.intel.com/arria10.dcp1.2-nlb0-preprogrammed": 1}
REGISTRATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"
    for kind in ("mutating", "validating")
]


class Site(RealBench):
    def __init__(self, node):
        super().__init__(node)
        self.node = node

    def counts(self, field="allocatable"):
        """Devices only, without the amounts that the controller derives from them."""
        amounts = self.cluster.get(f"/api/v1/nodes/{self.name}")["status"][field]
        return {
            name: int(amount)
            for name, amount in amounts.items()
            if ".intel.com/" in name and amount != "0" and name not in EXTENDED_RESOURCES
        }

    def kubectl(self, *args, **options):
        return self.cluster.kubectl(f"--namespace={NAMESPACE}", *args, **options)

    def our_pods(self, component=None):
        query = f"?labelSelector=app.kubernetes.io/component={component}" if component else ""
        return self.cluster.get(f"{CORE}/pods{query}")["items"]

    def wait_until_ready(self, count):
        def ready(pod):
            conditions = {c["type"]: c["status"] for c in pod["status"].get("conditions", ())}
            return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]

        wait_for(lambda: list(map(ready, self.our_pods())) == [True] * count, "our pods", 180, 0.2)

    def logs(self, component=None):
        """Of every container, by its pod's name and its own."""
        return {
            (pod["metadata"]["name"], status["name"]): self.cluster.request(
                "GET", f"{CORE}/pods/{pod['metadata']['name']}/log?container={status['name']}"
            )[1]
            for pod in self.our_pods(component)
            for kind in ("initContainerStatuses", "containerStatuses")
            for status in pod["status"].get(kind, ())
        }

    def records(self, component=None):
        texts = self.logs(component).values()
        lines = ([json.dumps(t)] if isinstance(t, dict) else t.splitlines() for t in texts)
        return [parse_record(line) for each in lines for line in each]

    def assert_no_errors(self):
        assert not [
            r for r in self.records() if r["level"] == "error" or r["event"] == "bus.refused"
        ]
        statuses = [s for pod in self.our_pods() for s in pod["status"]["containerStatuses"]]
        assert {status["restartCount"] for status in statuses} == {0}

    def metric(self, pod, name):
        text = self.cluster.get(f"{CORE}/pods/{pod['metadata']['name']}:8080/proxy/metrics")
        rows = (line.split() for line in text.splitlines())
        return next(float(row[1]) for row in rows if row[0] == name)

    def wait_until_on_the_bus(self):
        for pod in self.our_pods():
            if not (name := pod["metadata"]["name"]).startswith("accelplane-bus"):
                wait_for(lambda p=pod: self.metric(p, "accelplane_bus_connected"), name, 120, 0.3)

    def admit(self):
        """The status and the answer for an FPGA pod, which is not stored."""
        pod = {"metadata": {"name": "a"}, "spec": {"containers": [container("a", PREPROGRAMMED)]}}
        return self.cluster.request("POST", f"{PODS}?dryRun=All", pod)

    def secret(self, name):
        data = self.cluster.get(f"{CORE}/secrets/{name}").get("data", {})
        return {key: base64.b64decode(value) for key, value in data.items()}

    def set_secret(self, name, data):
        encoded = {key: base64.b64encode(value).decode() for key, value in data.items()}
        self.cluster.admin.call("PATCH", f"{CORE}/secrets/{name}", {"data": encoded})

    def bundles(self):
        """Every `caBundle` that a hook of ours has."""
        hooks = (self.cluster.get(f"{path}/accelplane")["webhooks"] for path in REGISTRATIONS)
        configs = (hook["clientConfig"] for each in hooks for hook in each)
        return {base64.b64decode(config.get("caBundle", "")) for config in configs}

    def connect(self, pod, port):
        address = (pod["status"]["podIP"], port)
        return self.node.sandbox.on_network(lambda: socket.create_connection(address, 30))

    def describe(self):
        parts = [
            self.kubectl("get", *what).stdout
            for what in (["pods", "-A"], ["events", "--field-selector=type=Warning"])
        ]
        parts += [f"--- {name}\n{str(text)[-4000:]}" for name, text in self.logs().items()]
        return "\n".join(parts)


@contextlib.contextmanager
def service_names(node):
    """In place of cluster DNS and kube-proxy: a Service's name gives a ready pod's address."""

    def addresses(labels):
        if labels[2:] != ["svc", "cluster", "local"]:
            return []
        slices = f"/apis/discovery.k8s.io/v1/namespaces/{labels[1]}/endpointslices"
        found = node.cluster.get(f"{slices}?labelSelector=kubernetes.io/service-name={labels[0]}")
        endpoints = (each for item in found["items"] for each in item["endpoints"] or ())
        ready = [each["addresses"][0] for each in endpoints if each["conditions"]["ready"]]
        return ready or [ADDRESS]  # which refuses connections, as a Service with no pod does

    def answer(query):
        labels, at = [], 12
        while size := query[at]:
            labels.append(query[at + 1 : at + 1 + size].decode())
            at += size + 1
        known = addresses(labels)[:1]
        given = known if query[at + 1 : at + 3] == b"\0\1" else []  # only IPv4
        head = query[:2] + bytes([0x85, 0x80 if known else 0x83, 0, 1, 0, len(given), 0, 0, 0, 0])
        records = (b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton(each) for each in given)
        return head + query[12 : at + 5] + b"".join(records)

    def serve():
        while not stopping.is_set():
            with contextlib.suppress(TimeoutError):
                query, client = server.recvfrom(512)
                server.sendto(answer(query), client)

    stopping = threading.Event()
    with node.sandbox.on_network(lambda: socket.socket(type=socket.SOCK_DGRAM)) as server:
        server.bind((ADDRESS, 53))
        server.settimeout(0.2)
        (thread := threading.Thread(target=serve)).start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()
