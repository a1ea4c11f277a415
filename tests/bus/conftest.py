from contextlib import asynccontextmanager
from functools import partial

import anyio
import pytest

from accelplane_bus import Hub, open_bus
from accelplane_runtime.metrics import Metrics


def counted(counter):
    return {reason: count for (reason,), count in counter.values.items() if count}


@pytest.fixture(params=["in-process", "nats"])
def target(request):
    return Hub() if request.param == "in-process" else request.getfixturevalue("nats").url


@pytest.fixture
def running():
    """`async with running(target, "agent", "webhook") as (agent, webhook)`."""

    @asynccontextmanager
    async def run(target, *services, cert_dir=None):
        async with anyio.create_task_group() as tasks:
            buses = []
            for service in services:
                metrics = Metrics()
                bus = open_bus(target, service, metrics, cert_dir)
                bus.drops = partial(counted, metrics.counter("bus_dropped_total", ""))
                tasks.start_soon(bus.run)
                buses.append(bus)
            yield buses
            tasks.cancel_scope.cancel()

    return run
