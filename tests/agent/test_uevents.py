import errno
import socket
import subprocess
import sys

import pytest
from structlog.testing import capture_logs

from accelplane_agent.uevents import Uevents
from tests.kubelet.peer import background

# In a network namespace of its own, where nobody else hears what it sends.
ANNOUNCE = r"""
import socket, anyio
from accelplane_agent.uevents import Uevents

async def main():
    uevents, heard = Uevents(), anyio.Event()
    async with anyio.create_task_group() as tasks:
        await tasks.start(uevents.run)
        with (
            uevents.listen(["dlb2", "drm"], heard.set),
            uevents.listen(["dr"], lambda: print("the wrong listener")),
            socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, 15) as kernel,
        ):
            kernel.sendto(b"add@/devices/card0\0ACTION=add\0SUBSYSTEM=drm\0SEQNUM=1\0", (0, 1))
            await heard.wait()
        tasks.cancel_scope.cancel()
    print("heard")

anyio.run(main)
"""


def test_a_uevent_wakes_the_listeners_of_its_subsystem():
    apart = ["unshare", "--map-root-user", "--net"]
    if subprocess.run([*apart, "true"], check=False).returncode:
        pytest.skip("this user may not make a network namespace")
    said = subprocess.check_output([*apart, sys.executable, "-c", ANNOUNCE], text=True, timeout=60)
    assert said == "heard\n"


async def test_without_netlink_it_warns_and_carries_on(monkeypatch):
    def refuse(*_):
        raise OSError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(socket.socket, "bind", refuse)
    with capture_logs() as logs:
        async with background() as tasks:
            await tasks.start(Uevents().run)
    assert [record["event"] for record in logs] == ["uevents.unavailable"]
