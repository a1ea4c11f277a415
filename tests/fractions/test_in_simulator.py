"""With nothing set but sharing."""

import urllib.request

import pytest

from tests.support.pods import container, pod
from tests.support.sim import grants, running_simulator
from tests.support.waiting import wait_for

GPU = "gpu.intel.com/i915"
MEMORY = "gpu.intel.com/memory.max"
NODE = "node-1"


@pytest.fixture(scope="module")
def sim(tmp_path_factory):
    cards = [{"family": "gpu"}, {"family": "gpu", "memoryBytes": 8 * 2**30}]
    nodes = [{"name": NODE, "devices": cards, "agent": {"gpu": {"sharedDevNum": 50}}}]
    with running_simulator(tmp_path_factory.mktemp("sim"), nodes=nodes) as running:
        yield running
        running.delete_pods()


def card_for(sim, name, memory, **spec):
    """A starved machine may miss the agent's deadline, and then the pod is made again."""

    def misses():
        return [r for r in sim.log.records("allocation.unsteered") if "in time" in r["reason"]]

    def admitted():
        before = misses()
        sim.apply(namespaced(pod(container({GPU: 1, MEMORY: memory}), name=name, **spec)))
        started = sim.wait_for_pod(name)
        if misses() == before:
            return started
        sim.kubectl("delete", "pod", name)
        return None

    return grants(wait_for(admitted, name))[-1]["ids"][0].rpartition("-")[0]


def namespaced(manifest):
    return manifest | {"metadata": manifest["metadata"] | {"namespace": "default"}}


def test_a_pod_is_scheduled_by_its_amounts_placed_and_named_when_its_card_fails(sim):
    large_init = [container({GPU: 1, MEMORY: "12Gi"}, "setup")]
    assert card_for(sim, "small", "1Gi") == "card1"
    assert card_for(sim, "prepared", "1Gi", initContainers=large_init) == "card0"
    sim.log.wait_for("allocation.granted", pod="small", container="main", device="card1")
    address = sim.log.records("device.added", device="card1")[0]["pci_address"]
    sim.machine(NODE).fail(address)
    assert sim.log.wait_for("device.unhealthy")["pods"] == ["default/small"]
    sim.machine(NODE).heal(address)
    sim.wait_for_amounts(NODE, GPU, 100, 100)


def test_a_pod_that_fits_no_single_card_is_told_so(sim):
    sim.kubectl("delete", "pod", "prepared", "--ignore-not-found")  # so that the node has 17Gi
    assert card_for(sim, "huge", "17Gi") == "card0"
    path = "/api/v1/namespaces/default/events?fieldSelector=reason=GpuOvercommitted"
    (event,) = wait_for(lambda: sim.get(path)["items"], "the Event")
    assert (event["type"], event["involvedObject"]["name"]) == ("Warning", "huge")


def test_each_fault_of_the_pod_listing_can_be_shown(sim):
    names = (f"pod-{number}" for number in range(100))

    def admit_until(**switch):
        def switched():
            assert card_for(sim, next(names), "1Mi") == "card1"
            return sim.log.wait_for("pods.source_changed").items() >= switch.items()

        wait_for(switched, f"a switch to {switch}", interval=0.5)

    causes = {"refuse": "unreachable", "403": "denied", "garbage": "bad_answer", "hang": "timeout"}
    for fault, cause in causes.items():
        sim.command("listing", NODE, "pods", fault)
        admit_until(source="api_server", cause=cause)
        health = sim.log.records("sim.part_started", part="agent")[-1]["health_address"]
        with urllib.request.urlopen(f"http://{health}/metrics") as answer:
            series = f'accelplane_pod_listing_source{{cause="{cause}",source="api_server"}} 1'
            assert series in answer.read().decode()
        sim.command("listing", NODE, "pods", "ok")
        admit_until(source="kubelet")


@pytest.mark.parametrize("fault", ["garbage", "hang"])
def test_without_pod_resources_a_pod_still_starts_and_the_log_says_why(sim, fault):
    sim.command("listing", NODE, "pod-resources", fault)
    before = len(sim.log.records("allocation.unsteered"))
    assert card_for(sim, fault, "1Mi") in ("card0", "card1")
    assert "pod-resources" in sim.log.records("allocation.unsteered")[before]["reason"]
    sim.command("listing", NODE, "pod-resources", "ok")
