import pytest

from accelplane_sim.hardware import Machine
from tests.kubelet.peer import KubeletPeer, background, held_open
from tests.support.waiting import eventually


class Rig:
    """A fake machine, a kubelet to register with, and real agent processes."""

    def __init__(self, root, tasks, start_service):
        self.root = root
        self.tasks = tasks
        self.machine = Machine(root / "host")
        self.kubelet_dir = root / ("kubelet-" + "x" * 120)
        self.kubelet = KubeletPeer(tasks, self.kubelet_dir)
        self.config = root / "config" / "agent.yaml"
        self.sidecar_socket = root / "levelzero" / "server.sock"
        self._start_service = start_service

    def flags(self):
        return [
            f"--host-root={self.machine.root}",
            f"--kubelet-dir={self.kubelet_dir}",
            f"--cdi-dir={self.root / 'cdi'}",
            f"--levelzero-socket={self.sidecar_socket}",
            "--node-name=node-1",
        ]

    def agent(self, *flags, config=None, rescan="1h", env=None):
        """Unless `rescan` is given, only events can tell the agent of a change."""
        if config is not None:
            self.config.parent.mkdir(exist_ok=True)
            self.config.write_text(config)
            flags = (f"--config={self.config}", *flags)
        argv = ("agent", *self.flags(), f"--rescan-interval={rescan}", *flags)
        return self._start_service(*argv, env=env)

    def plugin(self, family, *flags, rescan="1h"):
        argv = ("plugin", family, *self.flags(), f"--rescan-interval={rescan}", *flags)
        return self._start_service(*argv)

    @staticmethod
    async def logged(service, event, count=1, **fields):
        def seen():
            assert service.process.poll() is None, service.log_file.read_text()
            return service.records(event, **fields)[count - 1 :]

        return (await eventually(seen, f"{event} {fields}"))[0]


@pytest.fixture
async def rig(tmp_path, start_service, monkeypatch):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    async with held_open(background()) as tasks:
        rig = Rig(tmp_path, tasks, start_service)
        await rig.kubelet.start()
        yield rig
