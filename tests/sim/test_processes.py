"""The default cluster on a real NATS server, where each service is a process of its own."""

import os
import signal
import urllib.request
from pathlib import Path

import pytest

from accelplane_runtime.errors import UserError
from accelplane_sim.demo import tell_story
from tests.support.nats import NatsServer
from tests.support.sim import grants, running_simulator

AF = "fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs"
EXAMPLES = Path(__file__).parents[2] / "examples"
SERVICES = [("webhook", None), ("controller", None), ("agent", "node-1"), ("agent", "node-2")]


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    nats = NatsServer()
    try:
        with running_simulator(tmp_path_factory.mktemp("sim"), "--bus", nats.url) as sim:
            sim.nats = nats
            yield sim
            pids = [sim.pid(*service) for service in SERVICES]
    finally:
        nats.stop()
    assert [pid for pid in pids if Path(f"/proc/{pid}").exists()] == []


@pytest.fixture
def sim(simulator):
    yield simulator
    simulator.delete_pods()


@pytest.mark.parametrize(("name", "node"), SERVICES)
def test_the_log_gives_each_services_process_and_health_address(sim, name, node):
    (started,) = sim.log.records("sim.part_started", part=name, node=node)
    assert f"accelplane_cli\0{name}\0" in Path(f"/proc/{started['pid']}/cmdline").read_text()
    with urllib.request.urlopen(f"http://{started['health_address']}/readyz") as response:
        assert response.status == 200
    assert sim.log.wait_for("bus.connected", service=name, node=node)["address"] == sim.nats.url


def test_the_references_mappings_and_workload_run_unchanged(sim, corpus):
    workload = corpus / "control/workloads/test-fpga-orchestrated.yaml"
    preprogrammed = workload.read_text().replace("nlb3-orchestrated", "nlb0-preprogrammed")
    sim.kubectl("apply", "-f", corpus / "control/mappings", "-f", workload)
    sim.kubectl("apply", "-f", "-", stdin=preprogrammed.replace("test-fpga-orchestrated", "loaded"))

    loaded, orchestrated = map(sim.wait_for_pod, ("loaded", "test-fpga-orchestrated"))

    assert [each["status"]["phase"] for each in (loaded, orchestrated)] == ["Running"] * 2
    assert (loaded["spec"]["nodeName"], grants(loaded)[0]["resource"]) == ("node-1", AF)
    assert grants(orchestrated)[0]["resource"].endswith("region-69528db6eb31577a8c3668f9faa081f6")


def test_pods_still_run_with_the_controller_and_nats_killed_and_it_can_be_started_again(sim):
    killed = sim.pid("controller")
    os.kill(killed, signal.SIGKILL)
    sim.nats.stop()

    ended = sim.log.wait_for("sim.part_ended", part="controller")
    assert f"process {killed} ended: killed by signal 9" in ended["reason"]
    assert f"accelplane sim start controller --dir {sim.directory}" in ended["remedy"]
    assert {p["part"]: p["state"] for p in sim.listing()["parts"]}["controller"] == "ended"
    sim.kubectl("apply", "-f", EXAMPLES / "fpga-mappings.yaml", "-f", EXAMPLES / "fpga-pods.yaml")
    assert sim.wait_for_pod("region-pod")["status"]["phase"] == "Running"

    sim.nats.start()
    sim.command("start", "controller")
    assert sim.pid("controller") != killed
    sim.log.wait_for("bus.connected", count=2, service="controller")


def test_the_demo_fails_when_its_story_does_not_happen(sim):
    spec = {"interfaceId": "69528db6eb31577a8c3668f9faa081f6"}
    kind = {"apiVersion": "fpga.intel.com/v2", "kind": "FpgaRegion"}
    sim.apply({**kind, "metadata": {"name": "nbl3"}, "spec": spec})
    with pytest.raises(UserError, match="unknown name was admitted"):
        tell_story(sim.admin)
