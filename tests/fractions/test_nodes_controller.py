"""The nodes controller as a process, under its own account, with the test speaking for nodes."""

import itertools
from contextlib import AsyncExitStack
from datetime import datetime

import anyio
import msgspec
import pytest

from accelplane_api import manifests
from accelplane_api.inventory import FamilyInventory
from accelplane_api.names import NAMESPACE
from accelplane_bus import open_bus
from accelplane_bus.topics import INVENTORY
from accelplane_controller.nodes.loop import WRITES_PER_SECOND
from accelplane_controller.nodes.patch import Node, wanted_by
from accelplane_runtime.metrics import Metrics
from tests.kubelet.peer import background
from tests.support.waiting import eventually

EPC = "sgx.intel.com/epc"
SGX = "intel.feature.node.kubernetes.io/sgx"
NODES = "/api/v1/nodes"


def sgx(labels, state="serving"):
    return FamilyInventory(family="sgx", state=state, labels=labels)


def shown(cluster, name):
    node = cluster.get(f"{NODES}/{name}")
    return node["metadata"].get("labels", {}), node["status"].get("allocatable", {})


@pytest.fixture
def controller(cluster, nats, start_service):
    cluster.apply(*manifests.accounts())
    kubeconfig = cluster.kubeconfig_for(NAMESPACE, "accelplane-controller")
    return start_service(
        "controller", "--controllers=nodes", f"--kubeconfig={kubeconfig}", f"--bus={nats.url}"
    )


async def test_labels_and_resources_follow_fresh_state_only(cluster, nats, controller):
    by_hand = {"team": "a", "sgx.intel.com/capable": "true"}
    nfd = {"nfd.node.kubernetes.io/feature-labels": ""}
    cluster.admin.call("POST", NODES, {"metadata": {"name": "plain", "labels": by_hand}})
    cluster.admin.call("POST", NODES, {"metadata": {"name": "nfd", "annotations": nfd}})
    for name in ("rogue", "silent"):
        cluster.admin.call("POST", NODES, {"metadata": {"name": name}})
    labels = {SGX: "true", EPC: str(2**20)}
    labelled = (by_hand | labels, {EPC: str(2**20)})

    async def reaches(name, expected):
        await eventually(lambda: shown(cluster, name) == expected, f"{name}: {expected}")

    bus = open_bus(nats.url, "agent", Metrics())
    async with background() as tasks, AsyncExitStack() as stack:
        tasks.start_soon(bus.run)
        plain, other, rogue = [
            await stack.enter_async_context(bus.writer(INVENTORY, name))
            for name in ("plain", "nfd", "rogue")
        ]
        other.put("sgx", sgx(labels))
        rogue.put("sgx", sgx(labels | {"node-role.kubernetes.io/control-plane": "true"}))
        plain.put("sgx", sgx(labels))
        async with bus.writer(INVENTORY, "silent") as silent:
            silent.put("sgx", sgx(labels))
            await reaches("silent", (labels, labelled[1]))
        await reaches("plain", labelled)

        zeroed = {"capacity": {EPC: "0"}, "allocatable": {EPC: "0"}}
        lost = {"metadata": {"labels": {SGX: None}}, "status": zeroed}
        cluster.admin.call("PATCH", f"{NODES}/plain/status", lost)
        await reaches("plain", labelled)
        plain.put("sgx", sgx({}))
        await reaches("plain", (by_hand, {}))

    assert shown(cluster, "silent") == (labels, labelled[1])
    assert shown(cluster, "nfd") == shown(cluster, "rogue") == ({}, {})
    assert [each["node"] for each in controller.records("node.labels_refused")] == ["rogue"]
    controller.wait_for("node.labelled", count=3, node="plain")
    assert len(controller.records("node.labelled")) == 4


async def test_a_fleet_that_comes_at_once_is_written_once_each_and_spaced_out(
    cluster, nats, controller
):
    names = [f"fleet-{number}" for number in range(40)]
    for name in names:
        cluster.admin.call("POST", NODES, {"metadata": {"name": name}})
    bus = open_bus(nats.url, "agent", Metrics())
    async with background() as tasks, AsyncExitStack() as stack:
        tasks.start_soon(bus.run)
        for name in names:
            writer = await stack.enter_async_context(bus.writer(INVENTORY, name))
            writer.put("sgx", sgx({SGX: "true"}))
        await anyio.to_thread.run_sync(controller.wait_for, "node.labelled", len(names))
    written = controller.records("node.labelled")
    assert sorted(each["node"] for each in written) == sorted(names)
    times = [datetime.fromisoformat(each["timestamp"]).timestamp() for each in written]
    # A lower bound, which a slow machine can only widen.
    assert times[-1] - times[0] >= (len(names) - 2) / WRITES_PER_SECOND


@pytest.mark.parametrize(
    "labels",
    [
        {"kubernetes.io/hostname": "other"},
        {"gpu.intel.com/tiles": "1"},
        {"sgx.intel.com/enclave": "1"},
        {EPC: "-1"},
        {EPC: "9" * 19},
        {SGX: "true\n"},
        dict(zip(map(str, range(129)), itertools.repeat("1"))),
    ],
)
def test_a_node_may_set_only_its_familys_own_labels(labels):
    wanted, refusal = wanted_by([("sgx", sgx(labels))])
    assert wanted == {}
    assert refusal


def test_a_family_that_fails_or_stands_by_or_has_not_said_removes_nothing():
    for inventory in (sgx({}, "failing"), sgx({}, "standing_by"), sgx(None)):
        assert wanted_by([("sgx", inventory)]) == ({}, None)


def test_only_our_part_of_a_node_is_kept():
    metadata = {"labels": {"team": "x", SGX: "true"}, "annotations": {"note": "x"}}
    status = {"capacity": {"cpu": "4", EPC: "1"}, "images": [{"names": ["x"]}]}
    node = msgspec.json.decode(
        msgspec.json.encode({"metadata": metadata, "status": status}), type=Node
    )
    assert (node.metadata.labels, node.status.capacity) == ({SGX: "true"}, {EPC: "1"})
