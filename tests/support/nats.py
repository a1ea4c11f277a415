"""A real NATS server: the one on PATH, or else Debian's."""

import shutil
import socket
import subprocess

import pytest

from tests.support.debian import unpacked
from tests.support.services import free_port
from tests.support.waiting import wait_for


def nats_program():
    return shutil.which("nats-server") or unpacked("nats-server") / "usr/sbin/nats-server"


class NatsServer:
    """It keeps nothing on disk, so every start is an empty one on the same port."""

    def __init__(self, *flags):
        self.port = free_port()
        self.url = f"nats://127.0.0.1:{self.port}"
        self._command = [nats_program(), "-a", "127.0.0.1", "-p", str(self.port), *flags]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen(self._command, stderr=subprocess.DEVNULL)
        wait_for(self._listening, "NATS to listen", interval=0.01)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listening(self):
        assert self.process.poll() is None, "nats-server ended"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture
def nats():
    with NatsServer() as server:
        yield server
