"""The ledger against a PodResources server, one reading at a time."""

import os

import pytest
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_agent.ledger import Ledger
from accelplane_bus import open_bus
from accelplane_kubelet import protocol
from accelplane_kubelet.pod_resources import PodResources
from accelplane_kubelet.proto import podresources_pb2 as pb
from accelplane_runtime.metrics import Metrics
from tests.kubelet.peer import Server, background, held_open

GPU = "gpu.intel.com/i915"


class Bench:
    def __init__(self, tasks, directory):
        self.pods = {}
        self.refusals = 0
        self.source = PodResources(directory)
        self.server = Server(
            tasks, self.source.socket, [protocol.LIST_POD_RESOURCES.route(self._list)]
        )
        self.ledger = Ledger(self.source, open_bus(None, "agent", Metrics()), 3600)

    async def start(self, *, long_ago):
        await self.server.start()
        if long_ago:
            os.utime(self.source.socket, (0, 0))

    async def read(self, **pods):
        """The pods that were granted to and released from, and the grants of no known pod."""
        self.pods, changes = pods, []
        with self.ledger.followed(changes.append):
            await self.ledger.read()
        granted, released, anonymous = changes[0] if changes else ([], [], [])
        return [e.pod.name for e in granted], [e.pod.name for e in released], anonymous

    def booked(self):
        return sorted(share for _, share in self.ledger.booked())

    async def _list(self, _):
        if self.refusals:
            self.refusals -= 1
            raise GRPCError(Status.RESOURCE_EXHAUSTED)
        reply = pb.ListPodResourcesResponse()
        for name, ids in self.pods.items():
            container = reply.pod_resources.add(namespace="a", name=name).containers.add(name="c")
            for share in ids * 2:  # as for a device on two NUMA nodes
                container.devices.add(resource_name=GPU, device_ids=[share])
        return reply


@pytest.fixture
async def bench(tmp_path):
    async with held_open(background()) as tasks:
        bench = Bench(tasks, tmp_path)
        await bench.start(long_ago=True)
        yield bench


async def test_what_was_held_before_our_start_is_known_and_is_no_news(bench):
    bench.refusals = 2
    assert await bench.read(old=["card0-0"]) == ([], [], [])
    assert bench.booked() == ["card0-0"]
    assert await bench.read() == ([], ["old"], [])


async def test_each_grant_is_told_once_also_to_a_pod_that_is_made_again(bench):
    await bench.read()
    for _ in range(2):
        bench.ledger.expect(GPU, ("card0-0",))
        assert "card0-0" in bench.booked()
        assert await bench.read(p=["card0-0"]) == (["p"], [], [])
        assert await bench.read(p=["card0-0"]) == ([], [], [])


async def test_an_init_containers_device_stays_booked_while_its_pod_lasts(bench):
    await bench.read(other=[])
    bench.ledger.expect(GPU, ("card0-0",))
    told = [(await bench.read(other=[], p=[]))[2] for _ in range(4)]
    assert told == [[], [], [(GPU, ("card0-0",))], []]
    assert bench.booked() == ["card0-0"]
    await bench.read(other=[])
    assert bench.booked() == []


async def test_a_kubelet_that_is_down_or_has_only_just_started_releases_nothing(bench):
    await bench.read(p=["card0-0"])
    await bench.server.stop()
    assert await bench.read() == ([], [], [])
    assert "pod-resources" in bench.ledger.error
    await bench.server.start()
    os.utime(bench.source.socket)
    assert await bench.read() == ([], [], [])
    assert (bench.booked(), bench.ledger.error, bench.ledger.complete) == (["card0-0"], None, False)
    os.utime(bench.source.socket, (0, 0))
    assert await bench.read() == ([], ["p"], [])


async def test_a_share_that_a_young_kubelet_lists_under_another_pod_has_changed_hands(bench):
    await bench.read(gone=["card0-0"], late=["card0-1"])
    os.utime(bench.source.socket)
    bench.ledger.expect(GPU, ("card0-0",))
    assert await bench.read(new=["card0-0"]) == (["new"], ["gone"], [])
    assert bench.booked() == ["card0-0", "card0-1"]
