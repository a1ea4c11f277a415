"""One simulator at a time. The files' order is such that each bus's starts once."""

from contextlib import ExitStack

import pytest

from tests.sre.tools import Desk
from tests.support.nats import NatsServer
from tests.support.sim import running_simulator

STUDIO = {
    "name": "studio",
    "labels": {"room": "a"},
    "devices": [{"family": "gpu"}, {"family": "gpu"}],
}
OTHERS = [
    {"name": "cards", "devices": [{"family": "fpga"}, {"family": "sgx"}]},
    {"name": "laptop", "devices": [{"family": "npu"}]},
]


class Simulators(ExitStack):
    def __init__(self, directories):
        super().__init__()
        self._directories = directories
        self._bus = self._running = None

    def on(self, bus):
        if bus != self._bus:
            self.close()
            self._bus, nats, flags, nodes = None, None, [], [STUDIO, *OTHERS]
            if bus == "nats":
                nats = NatsServer()
                self.callback(nats.stop)
                flags, nodes = ["--bus", nats.url], [STUDIO]
            directory = self._directories.mktemp(bus)
            self._running = self.enter_context(running_simulator(directory, *flags, nodes=nodes))
            self._bus, self._running.nats = bus, nats
        return self._running


@pytest.fixture(scope="package")
def simulators(tmp_path_factory):
    with Simulators(tmp_path_factory) as each:
        yield each


@pytest.fixture(scope="module")
def bus():
    return "in-process"


@pytest.fixture
def sim(simulators, bus):
    return simulators.on(bus)


@pytest.fixture
def desk(sim, tmp_path):
    with Desk(sim, tmp_path) as opened:
        yield opened
    sim.delete_pods()
