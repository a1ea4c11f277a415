"""The simulated kubelet's half of the device plugin protocol, against a scripted plugin."""

from contextlib import asynccontextmanager

import anyio
import pytest
from grpclib.const import Status
from grpclib.exceptions import GRPCError

from accelplane_kubelet import protocol
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from accelplane_kubelet.rpc import UnixChannel, serve
from accelplane_kubelet.sockets import listen
from accelplane_sim.kubelet.allocation import CannotAllocate, allocate
from accelplane_sim.kubelet.plugins import Plugins
from tests.support.waiting import eventually

RESOURCE = "example.com/thing"


class Bench:
    """A kubelet, and a plugin with devices a to d, and x, which is unhealthy."""

    def __init__(self, directory, options):
        self.directory = directory
        self.kubelet = Plugins(directory, [], lambda: None)
        self.options = pb.DevicePluginOptions(**options)
        self.calls = []
        self.advice = []
        self.refusal = None
        self.hang_up = anyio.Event()

    async def register(self, **changes):
        fields = {"version": "v1beta1", "endpoint": "thing.sock", "resource_name": RESOURCE}
        async with UnixChannel(self.directory / "kubelet.sock") as channel:
            await protocol.REGISTER.call(channel, pb.RegisterRequest(**fields | changes))

    async def allocate(self, *counts, init=(), held=()):
        def container(name, count, **extra):
            return {"name": name, "resources": {"limits": {RESOURCE: count, "cpu": "1m"}}, **extra}

        spec = {
            "initContainers": [container("init", count, **extra) for count, extra in init],
            "containers": [container(f"main{n}", count) for n, count in enumerate(counts)],
        }
        await allocate(spec, self.kubelet.resources, list(held), grants := [])
        return grants

    def routes(self):
        async def options(_):
            return self.options

        async def watch(_, send):
            devices = [pb.Device(id=name, health="Healthy") for name in "abcd"]
            await send(
                pb.ListAndWatchResponse(devices=[*devices, {"id": "x", "health": "Unhealthy"}])
            )
            await self.hang_up.wait()

        async def prefer(request):
            (asked,) = request.container_requests
            lists = (asked.available_device_ids, asked.must_include_device_ids)
            self.calls.append(
                ("prefer", *("".join(sorted(ids)) for ids in lists), asked.allocation_size)
            )
            return pb.PreferredAllocationResponse(container_responses=[{"device_ids": self.advice}])

        async def grant(request):
            (asked,) = request.container_requests
            self.calls.append(("allocate", "".join(asked.device_ids)))
            if self.refusal:
                raise GRPCError(Status.UNKNOWN, self.refusal)
            return pb.AllocateResponse(container_responses=[{}])

        async def pre_start(request):
            self.calls.append(("pre_start", "".join(request.device_ids)))
            return pb.PreStartContainerResponse()

        return [
            protocol.GET_OPTIONS.route(options),
            protocol.LIST_AND_WATCH.route(watch),
            protocol.GET_PREFERRED_ALLOCATION.route(prefer),
            protocol.ALLOCATE.route(grant),
            protocol.PRE_START_CONTAINER.route(pre_start),
        ]


@asynccontextmanager
async def registered(directory, **options):
    bench = Bench(directory, options)
    async with anyio.create_task_group() as tasks:
        await tasks.start(bench.kubelet.serve)
        with listen(directory / "thing.sock") as listener:
            async with anyio.create_task_group() as plugin:
                plugin.start_soon(serve, listener, bench.routes())
                await bench.register()
                await eventually(lambda: bench.kubelet.resources[RESOURCE].healthy)
                yield bench
                plugin.cancel_scope.cancel()
        tasks.cancel_scope.cancel()


async def test_a_starting_kubelet_deletes_sockets_and_nothing_else(tmp_path):
    (tmp_path / "notes").touch()
    with listen(tmp_path / "old.sock"):
        async with registered(tmp_path):
            names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["kubelet.sock", "notes", "thing.sock"]


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"version": "v1"}, "version 'v1' is not supported"),
        ({"resource_name": "thing"}, "is invalid"),
        ({"resource_name": "kubernetes.io/thing"}, "is invalid"),
        ({"resource_name": "example.com/" + "x" * 64}, "is invalid"),
        ({"endpoint": "absent.sock"}, "failed to dial"),
        ({"endpoint": "folder/thing.sock"}, "not a file name"),
    ],
)
async def test_a_bad_registration_is_refused_and_disturbs_nothing(tmp_path, changes, complaint):
    async with registered(tmp_path) as bench:
        with pytest.raises(GRPCError, match=complaint):
            await bench.register(**changes)
        assert {name: each.healthy for name, each in bench.kubelet.resources.items()} == {
            RESOURCE: set("abcd")
        }


async def test_a_lost_stream_keeps_the_capacity_for_five_minutes_with_nothing_healthy(tmp_path):
    async with registered(tmp_path) as bench:
        resource = bench.kubelet.resources[RESOURCE]
        bench.hang_up.set()
        await eventually(lambda: not resource.healthy)
        assert resource.capacity == 5
        with pytest.raises(CannotAllocate, match="no healthy devices present"):
            await bench.allocate("1")
        resource.lost_at -= 301
        assert resource.capacity == 0


async def test_each_container_gets_one_allocate_and_devices_of_its_own(tmp_path):
    async with registered(tmp_path, pre_start_required=True) as bench:
        held = await bench.allocate("1")
        bench.calls.clear()
        await bench.allocate("2", "0", "1", held=held)
    assert bench.calls == [
        ("allocate", "bc"),
        ("pre_start", "bc"),
        ("allocate", "d"),
        ("pre_start", "d"),
    ]


async def test_a_preference_is_advice_that_the_kubelet_filters_and_fills_up(tmp_path):
    async with registered(tmp_path, get_preferred_allocation_available=True) as bench:
        bench.advice = ["x", "d", "d", "unheard-of"]
        await bench.allocate("2")
    assert bench.calls == [("prefer", "abcd", "", 2), ("allocate", "da")]


async def test_an_init_containers_devices_are_reused_but_not_a_sidecars(tmp_path):
    async with registered(tmp_path, get_preferred_allocation_available=True) as bench:
        await bench.allocate("1", "2", init=[("1", {"restartPolicy": "Always"}), ("2", {})])
    assert bench.calls == [
        ("prefer", "abcd", "", 1),
        ("allocate", "a"),
        ("prefer", "bcd", "", 2),
        ("allocate", "bc"),
        ("allocate", "b"),
        ("prefer", "cd", "c", 2),
        ("allocate", "cd"),
    ]


async def test_a_shortage_or_a_plugins_error_rejects_the_pod(tmp_path):
    async with registered(tmp_path) as bench:
        with pytest.raises(CannotAllocate, match="Requested: 1000, Available: 4"):
            await bench.allocate("1k")
        bench.refusal = "the card is on fire"
        with pytest.raises(CannotAllocate, match="the card is on fire"):
            await bench.allocate("1")
