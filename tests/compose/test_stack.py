"""The tests share one stack, and each leaves it working."""

import json

import pytest

from accelplane_api.names import af_resource
from accelplane_sim.demo import tell_story
from accelplane_sim.hardware import Fpga
from tests.support.docker import BASE, CHECKOUT
from tests.support.pods import container, function, pod
from tests.support.sim import grants
from tests.support.waiting import wait_for

pytestmark = pytest.mark.timeout(1800)  # the first builds everything

NODES = ("node-1", "node-2")
OURS = ("control-plane", "webhook", "controller", *NODES)
LASTING = (*OURS, "nats")
NLB0 = af_resource(Fpga().interface_id, Fpga().afu_id)
GPU = "gpu.intel.com/i915"
PODS = "/api/v1/namespaces/default/pods"


@pytest.fixture(autouse=True)
def no_pods(stack):
    stack.cluster.delete_pods()


def wait_until_healthy(stack):
    def healthy():
        found = stack.containers()
        return all(found[name]["State"]["Health"]["Status"] == "healthy" for name in LASTING)

    wait_for(healthy, "every container to be healthy", timeout=180, interval=1)


def run_pod(stack, name):
    """From a mapping that is new, so that each service has to be at work."""
    cluster = stack.cluster
    manifest = pod(container({f"fpga.intel.com/{name}": 1}), name=name)
    cluster.apply(function(name, "default"))
    wait_for(lambda: cluster.request("POST", PODS, manifest)[0] == 201, f"{name} to be admitted")
    started = cluster.wait_for_pod(name)
    assert started["status"]["phase"] == "Running", started["status"]
    (grant,) = grants(started)
    assert grant["resource"] == NLB0
    return started


def wait_for_status(stack, *holders):
    """What the agents tell the controller over the bus: each device, and who holds it."""

    def shown():
        overview = json.loads(stack.accelplane("status", "--output=json") or "{}")
        rows = overview.get("devices", [])
        return [(row["node"], row["health"]) for row in rows] == [
            (n, "healthy") for n in sorted(NODES * 2)
        ] and {each["pod"] for row in rows for each in row.get("holders", ())} == set(holders)

    wait_for(shown, f"status to show {holders}", interval=0.5)


def test_every_container_is_healthy_and_only_on_loopback(stack):
    found = stack.containers()
    assert found.keys() == {*LASTING, "kubeconfig"}
    assert {found[name]["State"]["Health"]["Status"] for name in LASTING} == {"healthy"}
    assert {found[name]["RestartCount"] for name in LASTING} == {0}
    ports = [port for each in found.values() for port in each["NetworkSettings"]["Ports"].values()]
    assert {binding["HostIp"] for port in ports for binding in port} == {"127.0.0.1"}


def test_a_build_with_no_arguments_makes_the_services_image(stack):
    """With BuildKit, today's builder. Compose has used the older one."""
    engine = stack.engine
    engine.docker("tag", BASE, "debian:12-slim")
    env = engine.env | {"DOCKER_BUILDKIT": "1"}
    engine.sandbox.run("docker", "build", "--tag=localhost/plain", stack.checkout, env=env)
    script = "id -u; command -v accelplane etcd || true"
    found = engine.docker("run", "--rm", "--entrypoint=bash", "localhost/plain", "-c", script)
    assert found.stdout.split() == ["65532", "/usr/local/bin/accelplane"]


def test_the_kubeconfig_is_the_users_alone(stack):
    listed = stack.as_user("/run/kubectl", "get", "nodes", "--output=name").stdout
    assert listed.split() == [f"node/{name}" for name in NODES]
    assert stack.as_user("test", "-r", ".compose/kubeconfig", user=4321, check=False).returncode


@pytest.mark.parametrize(("service", "port"), [("webhook", 8080), ("node-1", 8081)])
def test_metrics_are_published(stack, service, port):
    published = stack.compose("port", service, port).stdout.strip()
    page = stack.as_user("busybox", "wget", "-Y", "off", "-qO-", f"http://{published}/metrics")
    assert "accelplane_" in page.stdout


def test_the_control_plane_has_a_kubectl(stack):
    listed = stack.exec("control-plane", "kubectl", "get", "nodes", "--output=name").stdout
    assert listed.split() == [f"node/{name}" for name in NODES]


def test_the_demo(stack, capsys):
    wait_for(lambda: stack.records("control-plane", "sim.ready"), "sim.ready", interval=1)
    tell_story(stack.cluster.admin)
    told = capsys.readouterr().out
    assert "reports af-pod as Running" in told
    assert "reports region-pod as Running" in told


def test_the_examples(stack):
    files = [f"--filename={CHECKOUT}/examples/fpga-{kind}.yaml" for kind in ("mappings", "pods")]
    stack.cluster.kubectl("apply", *files)
    stack.cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", files[1])


def test_status_tail_and_explain(stack):
    run_pod(stack, "looked-at")
    wait_for_status(stack, "looked-at")
    assert "looked-at" in stack.exec("control-plane", "accelplane", "status").stdout
    events = stack.accelplane("tail", "--no-follow", "--output=json").splitlines()
    assert {json.loads(line)["service"] for line in events} >= {"agent", "webhook"}
    greedy = pod(container({"looked-at": 3}), name="greedy")
    stack.cluster.apply(greedy)
    assert "node-1" in stack.accelplane("explain", "pod", "greedy")


@pytest.mark.parametrize("service", OURS)
def test_each_line_of_the_log_is_a_record(stack, service):
    records = [json.loads(line) for line in stack.lines(service)]
    assert records
    assert all(each.keys() >= {"timestamp", "level", "service", "event"} for each in records)
    assert [each for each in records if each["level"] == "error"] == []


def test_a_device_is_plugged_failed_and_kept_over_a_restart(stack):
    cluster = stack.cluster
    device = stack.sim("plug", "node-2", "gpu")
    cluster.wait_for_amounts("node-2", GPU, 1, 1)
    stack.sim("fail", "node-2", device)
    cluster.wait_for_amounts("node-2", GPU, 1, 0)
    stack.compose("restart", "node-2")
    wait_until_healthy(stack)
    listing = json.loads(stack.exec("node-2", "accelplane", "sim", "list", "-o", "json").stdout)
    states = [(each["spec"]["family"], each["state"]) for each in listing["devices"]]
    assert states == [("fpga", "working"), ("fpga", "working"), ("gpu", "failed")]
    stack.sim("heal", "node-2", device)
    cluster.wait_for_amounts("node-2", GPU, 1, 1)
    stack.sim("unplug", "node-2", device)
    wait_for(lambda: cluster.node_status("node-2")["allocatable"].get(GPU, "0") == "0")


def test_a_node_without_its_agent_is_unhealthy(stack):
    stack.exec("node-2", "accelplane", "sim", "stop", "agent", "node-2")
    try:
        wait_for(
            lambda: stack.containers()["node-2"]["State"]["Health"]["Status"] == "unhealthy",
            interval=1,
        )
    finally:
        stack.exec("node-2", "accelplane", "sim", "start", "agent", "node-2")
    wait_until_healthy(stack)


@pytest.mark.parametrize("how", ["restart", "kill"])
@pytest.mark.parametrize("service", LASTING)
def test_it_recovers_from_a_restart(stack, service, how):
    held = run_pod(stack, f"before-{how}-{service}")
    before = stack.containers()
    if how == "restart":
        stack.compose("stop", service)
        assert stack.containers()[service]["State"]["ExitCode"] == 0
    else:
        stack.compose("kill", service)
    stack.engine.docker("start", before[service]["Id"])
    wait_until_healthy(stack)
    stack.cluster.wait_for_amounts("node-1", NLB0, 2, 2)

    new = run_pod(stack, f"after-{how}-{service}")
    still = stack.cluster.get(f"{PODS}/{held['metadata']['name']}")
    assert (still["status"]["phase"], grants(still)) == ("Running", grants(held))
    assert grants(new)[0]["ids"] != grants(held)[0]["ids"]
    wait_for_status(stack, f"before-{how}-{service}", f"after-{how}-{service}")
    after = stack.containers()
    started = {
        n for n in after if after[n]["State"]["StartedAt"] != before[n]["State"]["StartedAt"]
    }
    assert started == {service}


def test_down_keeps_the_cluster(stack):
    held, old = run_pod(stack, "before-down"), stack.cluster
    stack.compose("down")
    stack.up()
    assert grants(old.get(f"{PODS}/before-down")) == grants(held)
    assert grants(run_pod(stack, "after-down"))[0]["ids"] != grants(held)[0]["ids"]


def test_down_with_volumes_forgets_it(stack):
    run_pod(stack, "forgotten")
    old = stack.cluster.admin.ca
    stack.compose("down", "--volumes")
    stack.up()
    assert stack.cluster.admin.ca != old
    assert stack.cluster.get(PODS)["items"] == []
    run_pod(stack, "anew")
