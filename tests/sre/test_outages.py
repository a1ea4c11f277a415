"""A bus that is down or absent, replicas, and many nodes that fail at once."""

import json
import time
import urllib.request
from contextlib import AsyncExitStack

import anyio
import pytest
from anyio import to_thread

from accelplane_api import view
from accelplane_api.inventory import FamilyInventory, InventoryDevice
from accelplane_api.names import NAMESPACE
from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_controller.device_events.teller import GAP_SECONDS
from accelplane_runtime.metrics import Metrics
from tests.sre.tools import GPU, pod
from tests.support.waiting import eventually, wait_for

ODD_TEXT = "hot\x1b[2J\x9b\u202e\nnext"


@pytest.fixture(scope="module")
def bus():
    return "nats"


def test_the_bus_goes_down_and_comes_back(desk, sim):
    tail = desk.stream("tail", "--event=admission.*", "-o", "json")
    tail.wait_for_note("following events")
    sim.nats.stop()
    try:
        tail.wait_for_note("no bus: ")
        for command in ("status", "tail"):
            assert "no bus: the controller cannot reach the bus" in desk.run(command).complaint
    finally:
        sim.nats.start()
    tail.wait_for_note("following events", count=2)
    desk.create(pod("afterwards", {GPU: 1}))
    assert wait_for(tail.records, "an event")[0]["pod"] == "afterwards"
    desk.wait_for_device(device="card0", health="healthy")


def test_a_replica_that_does_not_lead_serves_and_one_with_no_bus_says_so(desk, sim, start_service):
    lease = {"holderIdentity": "another", "leaseDurationSeconds": 3600}
    metadata = {"name": "d1c7b6d5.intel.com", "namespace": NAMESPACE}
    desk.create(
        {
            "apiVersion": "coordination.k8s.io/v1",
            "kind": "Lease",
            "metadata": metadata,
            "spec": lease,
        }
    )
    kubeconfig = sim.kubeconfig_for(NAMESPACE, "accelplane-controller")
    flags = [
        "controller",
        "--leader-elect",
        "--viewer-listen=127.0.0.1:0",
        "--kubeconfig",
        kubeconfig,
    ]
    standby, deaf = start_service(*flags, "--bus", sim.nats.url), start_service(*flags)
    path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/{view.ACCOUNT}/token"
    token = sim.admin.call("POST", path, {"spec": {"audiences": [view.AUDIENCE]}})["status"][
        "token"
    ]

    def nodes(replica):
        url = f"http://{replica.wait_for('viewer.listening')['address']}{view.NODES_ROUTE}"
        request = urllib.request.Request(url, None, {view.TOKEN_HEADER: token})
        with urllib.request.urlopen(request, timeout=30) as response:
            return json.load(response)["nodes"]

    standby.wait_for("election.standing_by")
    assert [node["name"] for node in nodes(standby)] == ["studio"]
    with pytest.raises(urllib.error.HTTPError) as refusal:
        nodes(deaf)
    with refusal.value as response:
        assert json.load(response)["message"].startswith("the controller has no bus")


async def test_many_nodes_fail_at_once_with_odd_text(desk, sim):
    names = [f"rack-{number}" for number in range(12)]
    for name in names:
        desk.create({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
    devices = tuple(
        InventoryDevice(name=f"card{number}", resource=GPU, healthy=False, reason=ODD_TEXT)
        for number in range(16)
    )
    bus = open_bus(sim.nats.url, "agent", Metrics())
    async with anyio.create_task_group() as tasks, AsyncExitStack() as writers:
        began = time.monotonic()
        for name in names:
            writer = await writers.enter_async_context(bus.writer(INVENTORY, name))
            writer.put("gpu", FamilyInventory(family="gpu", state="serving", devices=devices))
        bus.report(
            "warning", "device.odd", node=names[0], **{"reason": ODD_TEXT, ODD_TEXT: ODD_TEXT}
        )
        tasks.start_soon(bus.run)

        def all_told():
            told = sum(len(desk.events(name)) for name in names)
            assert told <= 1 + (time.monotonic() - began) / GAP_SECONDS
            return told == len(names)

        await eventually(lambda: to_thread.run_sync(all_told), "an Event per node", interval=0.2)
        commands = [("status",), ("status", "-o", "json"), ("tail", "--no-follow", "--node=rack-0")]
        printed = [(await to_thread.run_sync(desk.run, *argv)).out for argv in commands]
        tasks.cancel_scope.cancel()

    ((_, message, count),) = desk.events(names[0])
    assert (message.count("card"), count) == (16, 1)
    for text in (*printed, message):
        assert "hot" in text
        assert "\nnext" not in text
        assert text.replace("\n", "").isprintable()
    assert ODD_TEXT in [row["reason"] for row in json.loads(printed[1])["devices"]]
