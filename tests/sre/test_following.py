"""`status`, `tail` and Events, on each bus."""

import urllib.request

import pytest

from accelplane_sim.hardware import Qat
from tests.sre.tools import FAULT, GPU, pod
from tests.support.waiting import wait_for


@pytest.fixture(scope="module", params=["in-process", "nats"])
def bus(request):
    return request.param


def health_changes(sim, health):
    address = sim.log.records("sim.part_started", part="agent", node="studio")[-1]["health_address"]
    series = f'accelplane_health_changes_total{{health="{health}",resource="{GPU}"}} '
    with urllib.request.urlopen(f"http://{address}/metrics", timeout=30) as response:
        lines = response.read().decode().splitlines()
    return next((float(line.removeprefix(series)) for line in lines if line.startswith(series)), 0)


def test_a_pod_from_admission_through_a_failure_to_release(desk, sim):
    tail = desk.stream("tail", "--pod", "train-*", "-o", "json")
    watch = desk.stream("status", "--watch", "--node", "studio", "-o", "json")
    tail.wait_for_note("following events")
    name = desk.start(pod("", {GPU: 1}) | {"metadata": {"generateName": "train-"}})
    desk.start(pod("bystander", {GPU: 1}))
    held = desk.wait_for_device("--pod", name, free=0)
    assert held["holders"] == [
        {"namespace": "default", "pod": name, "container": "main", "shares": 1}
    ]
    device, machine = held["device"], sim.machine("studio")
    desk.callback(machine.heal, held["pciAddress"])
    about = f"Device {device} ({GPU}) on studio is"

    steps = [
        (machine.fail, "unhealthy", "DeviceUnhealthy", f"{about} unhealthy: {FAULT}"),
        (
            machine.heal,
            "healthy",
            "DeviceRecovered",
            f"{about} healthy again; no longer true: {FAULT}",
        ),
    ]
    for change, health, reason, message in steps:
        event = f"device.{health}"
        logged, counted = len(sim.log.records(event)), health_changes(sim, health)
        change(held["pciAddress"])
        wait_for(lambda: (reason, message, 1) in desk.events(name), reason)  # noqa: B023
        (line,) = wait_for(lambda: tail.records(event), event)  # noqa: B023
        (record,) = sim.log.records(event)[logged:]
        for each in (line, record):
            assert (each["node"], each["device"], FAULT in each["reason"]) == (
                "studio",
                device,
                True,
            )
        assert health_changes(sim, health) == counted + 1
        wait_for(lambda: health in health_in(watch.records(), device)[-1:], health)  # noqa: B023
        if health == "unhealthy":
            assert FAULT in desk.run("status", "--problems").out
            assert f"which is unhealthy: {FAULT}" in desk.run("explain", "pod", name).out
            desk.order("restart", "controller")
            desk.wait_for_device(device=device, health="unhealthy")

    assert desk.events(name) == [(reason, message, 1) for _, _, reason, message in steps]
    assert desk.events("bystander") == []
    assert ("DeviceUnhealthy", f"{about} unhealthy, held by 1 pod: {FAULT}", 1) in desk.events(
        "studio"
    )
    desk.delete(name)
    wait_for(lambda: tail.records("allocation.released"), "the release")
    story = ["admission.observed", "allocation.granted", "device.unhealthy", "device.healthy"]
    assert [each["event"] for each in tail.records()] == [*story, "allocation.released"]
    assert tail.records()[0]["pod"] == name
    assert "bystander" not in "".join(tail.lines())


def health_in(reports, device):
    return [row["health"] for each in reports for row in each["devices"] if row["device"] == device]


def test_filters(desk):
    def events(*filters):
        return desk.run("tail", "--no-follow", *filters).out

    desk.start(pod("filtered", {GPU: 1}))
    wait_for(lambda: "allocation.granted" in events("--pod=filtered"), "the ledger")
    for passing in ("--node=stu*", "-n=default", f"--resource={GPU}", "--level=info", "--since=1h"):
        assert "allocation.granted" in events("--pod=filtered", passing)
    for failing in ("--node=x", "-n=x", "--resource=npu*", "--level=warning", "--service=webhook"):
        assert "allocation.granted" not in events("--pod=filtered", failing)
    assert "admission.observed" in events("--pod=filtered", f"--resource={GPU}")
    assert events("--since=0") == ""

    assert [row["device"] for row in desk.devices("--resource", "gpu.*")] == ["card0", "card1"]
    assert len(desk.devices("-n", "default")) == 1
    assert desk.devices("--family=qat") == desk.devices("--problems") == []
    assert "Nothing to show" in desk.run("status", "--node=absent").out


def test_a_card_whose_virtual_functions_are_offered_is_no_problem(desk, sim):
    machine = sim.machine("studio")
    desk.callback(wait_for, lambda: not desk.devices("--family=qat"), "the card to go")
    desk.callback(machine.unplug, machine.plug(Qat(vfs=1)))
    desk.wait_for_device(family="qat", health="healthy")
    wait_for(
        lambda: desk.run("status", "--problems").out == "No problems have been reported.\n",
        "status to find nothing wrong",
    )
    assert "used in its place" in desk.run("status", "-o", "wide").out


def test_a_silent_node_is_stale_even_to_a_controller_that_never_heard_it(desk, sim):
    told = desk.events("studio")
    desk.order("stop", "agent", "studio")
    try:
        desk.wait_for_device(node="studio", device="card0", health="stale", free=None)
        assert "studio: its agent has gone silent, last heard" in desk.run("status").out
        desk.order("stop", "controller")
        assert "no controller: it does not answer" in desk.run("status").complaint
        desk.order("start", "controller")
        desk.wait_for_device(node="studio", resource=GPU, device="", health="stale")
    finally:
        desk.order("start", "agent", "studio")
    desk.wait_for_device(node="studio", device="card0", health="healthy")
    assert desk.events("studio") == told
