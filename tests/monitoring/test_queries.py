"""Every shipped query against a simulated cluster: PromQL in a real Prometheus, jq on the log."""

import json
import re
import shutil
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request
from contextlib import contextmanager

import pytest
import yaml

from accelplane_api.names import NAMESPACE
from tests.monitoring.shipped import ALERTS, DASHBOARD, FOLDER, ROOT, prometheus_program
from tests.support.nats import NatsServer
from tests.support.services import Service, free_port
from tests.support.sim import running_simulator
from tests.support.waiting import wait_for

NODE = {
    "name": "node-1",
    "devices": [{"family": "gpu"}, {"family": "fpga"}, {"family": "npu", "bound": False}],
}
UNMATCHED_PLUGIN = {
    "apiVersion": "deviceplugin.intel.com/v1",
    "kind": "GpuDevicePlugin",
    "metadata": {"name": "nowhere"},
    "spec": {"nodeSelector": {"no": "such-node"}},
}
TARGETS = [
    (panel["title"], target) for panel in DASHBOARD["panels"] for target in panel.get("targets", ())
]
GROUPING = re.compile(r"\b(?:by|on|without|ignoring) \(([^)]*)\)")


class Prometheus:
    def __init__(self, port):
        self._url = f"http://127.0.0.1:{port}/api/v1"

    def get(self, path, **query):
        try:
            with urllib.request.urlopen(f"{self._url}/{path}?{urllib.parse.urlencode(query)}") as r:
                return json.load(r)["data"]
        except urllib.error.HTTPError as error:
            with error:
                if error.code != 503:
                    pytest.fail(f"{query}: {error.read()}")
        except urllib.error.URLError:
            pass  # it is starting
        return None

    def series(self, query):
        query = query.replace("$__rate_interval", "1m").replace("$node", ".+")
        return [each["metric"] for each in (self.get("query", query=query) or {}).get("result", ())]

    def faults_of(self, query):
        """What `query` names that does not exist: series, and labels to group them by."""
        found = {selector: self.series(selector) for selector in selectors(query)}
        grouped = {label for group in GROUPING.findall(query) for label in group.split(", ")}
        return [
            f"{selector} has no {f'label {label}' if series else 'series'}"
            for selector, series in found.items()
            for label in grouped | {"__name__"}
            if not any(label in each for each in series)
        ]


def selectors(query):
    bare = re.sub(r"\[[^]]*]|\boffset \w+", " ", GROUPING.sub("(", query).replace(" (", "("))
    words = re.findall(r"(?<![\w.])([a-zA-Z_]\w*)(\{[^}]*}|\()?", bare)
    return [name + rest for name, rest in words if rest != "(" and name not in ("and", "or")]


def stand_in_pod(sim, name, address):
    """The pod that an install would have for a service, so that the shipped config finds it."""
    port = {"name": "health", "containerPort": int(address.rpartition(":")[2])}
    spec = {"nodeName": "node-1", "containers": [{"name": "main", "image": "x", "ports": [port]}]}
    metadata = {"name": name, "namespace": NAMESPACE}
    sim.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    sim.wait_for_pod(name, NAMESPACE)
    status = {"status": {"podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}]}}
    sim.admin.call("PATCH", f"/api/v1/namespaces/{NAMESPACE}/pods/{name}/status", status)


def give_it_work(sim, nats):
    sim.apply(UNMATCHED_PLUGIN)
    for name in ("fpga-mappings", "fpga-pods"):
        sim.apply(*filter(None, yaml.safe_load_all((ROOT / f"examples/{name}.yaml").read_text())))
    sim.wait_for_pod("af-pod")
    sim.machine("node-1").fail("0000:03:00.0")
    with socket.create_connection(("127.0.0.1", nats.port)) as bus, bus.makefile("rb") as replies:
        bus.sendall(b"CONNECT {}\r\nPUB accelplane.event.webhook.= 1\r\n?\r\nPING\r\n")
        assert b"PONG\r\n" in replies


@contextmanager
def own_authority(sim, folder):
    """A webhook that issues its own certificate, as an install's does and the simulator's not."""
    metadata = {"name": "spare", "namespace": NAMESPACE}
    sim.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata})
    health = f"127.0.0.1:{free_port()}"
    stand_in_pod(sim, "authority", health)  # first, as it takes the API server's trust for itself
    flags = [f"--kubeconfig={sim.kubeconfig}", "--cert-secret=spare", f"--cert-dir={folder}"]
    ports = ["--listen=127.0.0.1:0", f"--health-listen={health}"]
    webhook = Service(["webhook", *flags, *ports], folder / "webhook.log")
    try:
        webhook.wait_for("health.listening")
        yield
    finally:
        webhook.stop()


@contextmanager
def scraping(sim, folder):
    config = yaml.safe_load((FOLDER / "prometheus.yaml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(FOLDER / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["kubernetes_sd_configs"][0]["kubeconfig_file"] = str(sim.kubeconfig)
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    port = free_port()
    argv = [prometheus_program(), f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn"]
    with subprocess.Popen(argv, cwd=folder) as process:
        try:
            yield Prometheus(port)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitoring")
    with (
        NatsServer() as nats,
        running_simulator(folder / "sim", "--bus", nats.url, nodes=[NODE]) as sim,
    ):
        for started in sim.log.records("sim.part_started"):
            if "health_address" in started:
                stand_in_pod(sim, started["part"], started["health_address"])
        with scraping(sim, folder) as prometheus:
            give_it_work(sim, nats)
            with own_authority(sim, folder):
                twice = 'count_over_time(process_start_time_seconds{job="accelplane"}[1m]) > 1'
                wait_for(lambda: len(prometheus.series(twice)) == 4, "two scrapes of each service")
                yield sim, prometheus


@pytest.fixture
def prometheus(running):
    return running[1]


def settled(faults):
    """Waits for there to be none, and fails with those that remain."""
    remaining = []

    def none_left():
        remaining[:] = faults()
        return not remaining

    try:
        wait_for(none_left, timeout=30, interval=0.5)
    except AssertionError:
        if not remaining:
            raise
    assert remaining == []


def test_every_series_and_label_that_a_query_names_exists(prometheus):
    queries = [rule["expr"] for rule in ALERTS.values()] + [each["expr"] for _, each in TARGETS]
    assert all(map(selectors, queries))
    settled(lambda: [fault for query in queries for fault in prometheus.faults_of(query)])


def test_every_panel_shows_something_under_its_legend(prometheus):
    def shows(target):
        legend = set(re.findall(r"\{\{(\w+)}}", target.get("legendFormat", "")))
        found = prometheus.series(target["expr"])
        return found and all(legend <= labels.keys() for labels in found)

    settled(lambda: [title for title, target in TARGETS if not shows(target)])


def test_the_node_picker_offers_the_node(prometheus):
    [picker] = (each for each in DASHBOARD["templating"]["list"] if each["name"] == "node")
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", picker["query"]).groups()
    assert prometheus.get(f"label/{label}/values", **{"match[]": metric}) == ["node-1"]


def test_the_rules_run_and_see_just_what_is_wrong(prometheus):
    wrong = {"DeviceUnhealthy", "DeviceNotOffered", "DevicePluginNotReady"}

    def faults():
        rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
        raised = {rule["name"].removeprefix("Accelplane") for rule in rules if rule["alerts"]}
        # The one bad message may have come before the first scrape, or after it.
        unexpected = (raised - {"BusDropping"}) ^ wrong
        return [*unexpected, *(rule["name"] for rule in rules if rule["health"] != "ok")]

    settled(faults)


@pytest.mark.parametrize(
    "query",
    [
        "sum(rate(accelplane_no_such_total[5m])) or vector(0)",
        'accelplane_devices{health="ill"} > 0',
        "sum by (node, colour) (accelplane_devices)",
        "accelplane_devices > (sum by (node) (acelplane_devices offset 1h))",
    ],
)
def test_a_query_of_what_never_exists_is_caught(prometheus, query):
    assert prometheus.faults_of(query)


def test_each_jq_recipe_finds_what_it_is_for(running):
    if not shutil.which("jq"):
        pytest.skip("the recipes need jq")
    log = running[0].log
    log.wait_for("device.unhealthy")
    log.wait_for("allocation.granted", pod="af-pod")
    recipes = re.findall(r"^jq .*", (ROOT / "docs/log-events.md").read_text(), re.MULTILINE)
    expected = [
        "node-1 device.skipped: no driver is bound to it; load the driver",
        "\tnode-1\tcard0\tdevice.unhealthy\txpumd reports",
        '"service":"agent","event":"allocation.granted"',
        "default\taf-pod\tnode-1\tdfl-port.0",
        "1 device.unhealthy",
    ]
    lines = log.log_file.read_text().rpartition("\n")[0]
    for recipe, wanted in zip(recipes, expected, strict=True):
        assert wanted in subprocess.check_output(["sh", "-c", recipe], input=lines, text=True)
