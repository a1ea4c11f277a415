"""The server that all families share, against a kubelet's gRPC on real sockets."""

from contextlib import asynccontextmanager
from types import SimpleNamespace

import anyio
import pytest
import yaml
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_bus import open_bus
from accelplane_devices.model import CdiDevice, Device, Family, FamilySettings, Mount, Scan
from accelplane_kubelet import link, protocol, steering
from accelplane_kubelet.kubelet import Kubelet
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import UnixChannel
from accelplane_kubelet.server import FamilyServer
from accelplane_kubelet.watching import Watcher
from accelplane_runtime.metrics import Metrics
from tests.kubelet.peer import Connection, KubeletPeer, background, held_open
from tests.support.waiting import eventually

A, B = "demo.intel.com/a", "demo.intel.com/b"
FAMILY = Family(
    name="demo",
    settings=FamilySettings,
    scan=lambda *_: Scan(),
    prefer=lambda _, available, required, size: [*required, *sorted(available)][:size],
)


def device(name, resource=A, shares=None, **fields):
    ids = tuple(f"{name}-{share}" for share in range(shares)) if shares else (name,)
    return Device(name=name, resource=resource, ids=ids, **fields)


@asynccontextmanager
async def serving(directory, steer=None):
    async with background() as tasks:
        peer, watcher, metrics = KubeletPeer(tasks, directory), Watcher(), Metrics()
        await peer.start()
        await tasks.start(watcher.run)
        bus = open_bus(None, "agent", metrics)
        kubelet = Kubelet(directory, directory / "cdi", watcher, bus, metrics)
        server = FamilyServer(kubelet, FAMILY, lambda: None, steer)
        tasks.start_soon(server.run)

        async def offer(*devices):
            server.update(FamilySettings(), devices)
            listed = [d for d in devices if d.resource == A]
            health = {i: "Unhealthy" if d.fault else "Healthy" for d in listed for i in d.ids}
            return await peer.shows(A, health)

        yield SimpleNamespace(
            peer=peer, server=server, offer=offer, tasks=tasks, cdi=kubelet.cdi_dir
        )


@pytest.fixture
async def node(tmp_path):
    async with held_open(serving(tmp_path / ("d" * 200))) as node:
        yield node


async def test_the_first_list_is_whole_sorted_and_carries_topology(node):
    connection = await node.offer(
        device("z", numa_nodes=(0, 1)), device("m", numa_nodes=()), device("a", fault="hot")
    )
    [[first, second, third]] = connection.lists
    assert (first.id, first.health, first.HasField("topology")) == ("a", "Unhealthy", False)
    assert (second.id, second.HasField("topology"), len(second.topology.nodes)) == ("m", True, 0)
    # Written out by hand from the field numbers: node 0 is an empty message that is still sent.
    assert third.SerializeToString() == b"\n\x01z\x12\x07Healthy\x1a\x06\n\x00\n\x02\x08\x01"


async def test_every_stream_gets_every_change_and_no_repeat(node):
    kubelets = await node.offer(device("a"))
    visitor = Connection(kubelets.request, node.peer.plugin_dir / kubelets.request.endpoint)
    async with background() as tasks:
        tasks.start_soon(visitor.follow)
        await eventually(visitor.health)
        await node.offer(device("a", nodes=("/dev/moved",)))
        await node.offer(device("a"), device("b"))
        await eventually(lambda: len(visitor.health()) == 2)
    assert await node.offer(device("b")) is kubelets
    assert [len(each) for each in kubelets.lists] == [1, 2, 1]
    assert len(node.peer.connections) == 1


async def test_a_reader_that_stalls_holds_nothing_up_and_skips_to_the_latest(node):
    connection = await node.offer(device("first"))
    async with (
        UnixChannel(node.peer.plugin_dir / connection.request.endpoint) as channel,
        protocol.LIST_AND_WATCH.call(channel, pb.Empty()) as stalled,
    ):
        await anext(stalled)
        for number in range(12):  # each list is a quarter of the stream's window
            await node.offer(device(str(number).ljust(500, "x"), shares=2000))
        await node.offer(device("last"))
        assert len(await connection.allocate(["last"])) == 1
        received = 0
        while (await anext(stalled)).devices[0].id != "last":
            received += 1
    assert received < 12


async def test_allocate_answers_each_container_and_names_everything_once(node):
    cdi = CdiDevice(device_class="demo", name="a", edits={"env": ["A=1"]})
    shared = {"mounts": (Mount("/lib"),), "shares": 2}
    connection = await node.offer(
        device("a", nodes=("/dev/a", "/dev/common"), cdi=cdi, **shared),
        device("b", nodes=("/dev/b", "/dev/common"), **shared),
    )
    first, second = await connection.allocate(["b-1", "a-0", "a-1"], ["b-0"])
    assert [each.host_path for each in first.devices] == ["/dev/b", "/dev/common", "/dev/a"]
    assert list(first.mounts) == [pb.Mount(container_path="/lib", host_path="/lib", read_only=True)]
    assert [each.name for each in first.cdi_devices] == ["intel.cdi.k8s.io/demo=a"]
    assert (len(second.devices), len(second.cdi_devices)) == (2, 0)


async def test_what_cannot_be_granted_fails_with_the_references_words(node):
    connection = await node.offer(device("a"), device("b", fault="hot"))
    for call, message in (
        (
            connection.allocate(["a"], ["c"]),
            "Invalid allocation request with non-existing device c",
        ),
        (connection.allocate(["b"]), "Invalid allocation request with unhealthy device b"),
        (connection.prefer(["a"], 2), "2 devices were asked for and 1 are available"),
        (
            protocol.PRE_START_CONTAINER.call(connection.channel, pb.PreStartContainerRequest()),
            f"{A} needs no PreStartContainer call",
        ),
    ):
        with pytest.raises(GRPCError) as refusal:
            await call
        assert (refusal.value.status, refusal.value.message) == (Status.UNKNOWN, message)
    assert await connection.prefer(["a", "b"], 0) == []
    assert await connection.prefer(["a", "b"], 1, required=["b"]) == ["b"]


async def test_a_cdi_file_follows_the_device_and_is_not_rewritten_for_nothing(node):
    path = node.cdi / "intel.cdi.k8s.io-demo-a.yaml"
    inodes = []
    for value in ("1", "1", "2"):
        cdi = CdiDevice(device_class="demo", name="a", edits={"env": [f"A={value}"]})
        await (await node.offer(device("a", cdi=cdi))).allocate(["a"])
        assert yaml.safe_load(path.read_text())["devices"][0]["containerEdits"] == cdi.edits
        inodes.append(path.stat().st_ino)
    assert inodes[0] == inodes[1] != inodes[2]
    assert (list(node.cdi.iterdir()), path.stat().st_mode & 0o777) == ([path], 0o644)


async def test_an_unwritable_cdi_file_fails_only_a_device_that_needs_it(node):
    node.cdi.write_text("not a directory")
    connection = await node.offer(
        device("a", nodes=("/dev/a",), cdi=CdiDevice(device_class="demo", name="a", edits={})),
        device("b", cdi=CdiDevice(device_class="demo", name="b", edits={}, essential=True)),
    )
    [answer] = await connection.allocate(["a"])
    assert (len(answer.devices), len(answer.cdi_devices)) == (1, 0)
    with pytest.raises(GRPCError, match=r"cannot write the CDI spec of b .* --cdi-dir"):
        await connection.allocate(["b"])


@pytest.mark.parametrize("loss", ["deleted", "renamed", "stream", "kubelet replaced", "restart"])
async def test_it_registers_again_after_any_loss(node, loss):
    connection = await node.offer(device("a"))
    path = node.peer.plugin_dir / "demo.intel.com-a.sock"
    for _ in range(3):
        if loss == "deleted":
            path.unlink()
        elif loss == "renamed":
            path.rename(path.with_name("elsewhere"))
        elif loss == "stream":
            connection.channel.close()
        elif loss == "restart":
            await node.peer.restart()
        else:  # the old kubelet's stream lives on
            node.peer.path.unlink()
            (node.peer.plugin_dir.parent / "pod-resources/kubelet.sock").unlink()
            node.peer = KubeletPeer(node.tasks, node.peer.plugin_dir.parent)
            await node.peer.start()
        connection = await node.peer.connection(A, after=connection)
        assert connection.health() == {"a": "Healthy"}


async def test_a_resource_that_cannot_register_troubles_no_other(node):
    too_long = "demo.intel.com/" + "x" * 90
    node.peer.refuse.add(B)
    await node.offer(device("a"), device("b", B), device("c", too_long))
    links = node.server.links()
    assert "refused: UNKNOWN: not today" in (await eventually(lambda: links[B].problem)).reason
    assert "bytes too long" in (await eventually(lambda: links[too_long].problem)).reason
    node.peer.refuse.clear()
    await node.peer.shows(B, ["b"])


async def test_a_kubelet_that_never_opens_the_stream_is_asked_again(node, monkeypatch):
    monkeypatch.setattr(link, "_STREAM_SECONDS", (0.1, 60))
    node.peer.ignore.add(A)
    node.server.update(FamilySettings(), [device("a")])
    await eventually(lambda: node.peer.connections)
    node.peer.ignore.clear()
    await node.peer.shows(A, ["a"])


async def test_a_vanished_resource_sends_an_empty_list_and_may_return(node):
    connection = await node.offer(device("a"))
    node.server.update(FamilySettings(), ())
    await eventually(lambda: not connection.open)
    assert (connection.lists[-1], node.peer.sockets()) == ([], [])
    await node.offer(device("a"))


async def test_steering_is_followed_and_its_failures_reject_no_pod(tmp_path, monkeypatch):
    monkeypatch.setattr(steering, "DEADLINE_SECONDS", 0.1)

    class Steer:
        trouble = None

        async def prefer(self, offer, available, required, size):
            await self.stumble()
            return sorted(available)[-size:]

        async def environment(self, offer, ids):
            await self.stumble()
            return {"CARDS": ",".join(each.name for each in offer.devices_of(ids))}

        async def stumble(self):
            if self.trouble == "raises":
                raise RuntimeError("no pod list")
            if self.trouble == "hangs":
                await anyio.sleep_forever()

    async with serving(tmp_path, steer := Steer()) as node:
        connection = await node.offer(device("a"), device("b"))
        assert await connection.prefer(["a", "b"], 1) == ["b"]
        assert (await connection.allocate(["b"]))[0].envs == {"CARDS": "b"}
        for steer.trouble in ("raises", "hangs"):
            assert await connection.prefer(["a", "b"], 1) == ["a"]
            assert (await connection.allocate(["b"]))[0].envs == {}
