import json

import pytest

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE
from tests.real_node.bench import RealBench
from tests.support.real_node import running_node
from tests.support.waiting import wait_for


@pytest.fixture(scope="package")
def node(tmp_path_factory):
    with running_node(tmp_path_factory.mktemp("node")) as running:
        yield running


@pytest.fixture
def start_on_node(node, tmp_path):
    """As `start_service`, on the node."""
    started = []

    def start(*argv):
        log_file = tmp_path / f"{argv[0]}-{len(started)}.log"
        started.append(node.start_service(*argv, log_file=log_file))
        return started[-1]

    yield start
    codes = [service.stop() for service in started]
    print(node.log_ends())
    for service in started:
        print(f"--- {service.log_file}\n{service.log_file.read_text()[-6000:]}")
    assert not any(codes)
    assert not [record for service in started for record in service.records(level="error")]


@pytest.fixture
def configure(tmp_path):
    """`configure(gpu={...})` replaces the agent's config file, and returns its path."""
    path = tmp_path / "config" / "agent.yaml"
    path.parent.mkdir()

    def write(**sections):
        (draft := tmp_path / "draft").write_text(json.dumps({"version": 1, **sections}))
        return draft.replace(path)

    return write


@pytest.fixture
def start_agent(node, start_on_node, configure):
    """`start_agent(*flags, gpu={...})`. Every path is the agent's default."""

    def start(*flags, **sections):
        config = ["--config", configure(**sections)] if sections else []
        return start_on_node("agent", "--node-name", node.name, *config, *flags)

    return start


@pytest.fixture
def real(node, start_on_node):
    """The real node, with no device, pod or agent. It is cleared while the agent still runs."""
    bench = RealBench(node)
    yield bench
    bench.clear()


@pytest.fixture(scope="package")
def webhook(node):
    """Ours, under its own service account, called by the API server."""
    node.cluster.apply(*manifests.crds(), *manifests.accounts())
    certificates = node.folder / "webhook"
    node.authority.issue("webhook", hosts=["127.0.0.1"]).write(certificates)
    service = node.start_service(
        *("webhook", "--listen=127.0.0.1:9443", "--health-listen=127.0.0.1:0"),
        f"--cert-dir={certificates}",
        f"--kubeconfig={node.cluster.kubeconfig_for(NAMESPACE, 'accelplane-webhook')}",
        log_file=node.folder / "webhook.log",
    )
    wait_for(lambda: service.get("/readyz")[0] == 200, "the webhook to be ready")
    ca = node.authority.certificate
    node.cluster.apply(*manifests.webhook_configurations("https://127.0.0.1:9443", ca))

    def is_called():
        limits = {"sgx.intel.com/epc": "1Mi"}
        spec = {"containers": [{"name": "a", "image": "a", "resources": {"limits": limits}}]}
        pod = {"metadata": {"name": "probe"}, "spec": spec}
        path = "/api/v1/namespaces/default/pods?dryRun=All"
        return "sgx.intel.com/enclave" in str(node.cluster.request("POST", path, pod))

    wait_for(is_called, "the API server to call the webhook")
    return service
