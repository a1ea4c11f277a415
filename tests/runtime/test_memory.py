import gc
import weakref

import anyio

from accelplane_runtime import memory
from tests.support.waiting import eventually


class Connection:
    def __init__(self):
        self.itself = self


async def test_old_garbage_goes_once_the_process_has_grown_and_not_before(monkeypatch):
    size, checks = 100 * 2**20, []
    monkeypatch.setattr(memory, "_CHECK_SECONDS", 0.01)
    monkeypatch.setattr(memory, "resident_bytes", lambda: checks.append(size) or size)
    gc.disable()
    try:
        broken = weakref.ref(Connection())
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(memory.keep_small)
            await eventually(lambda: len(checks) > 3)
            assert broken() is not None
            size += 2**20
            await eventually(lambda: broken() is None)
            tasks.cancel_scope.cancel()
    finally:
        gc.enable()


def test_the_size_is_in_bytes():
    with open("/proc/self/status") as status:
        kib = next(int(line.split()[1]) for line in status if line.startswith("VmRSS"))
    assert 0.5 < memory.resident_bytes() / (kib * 1024) < 2
