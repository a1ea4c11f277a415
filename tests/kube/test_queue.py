import anyio
import pytest

from accelplane_kube.errors import ApiError
from accelplane_kube.queue import WorkQueue
from tests.support.waiting import eventually


async def test_keys_merge_and_one_added_during_its_work_runs_again_afterwards():
    queue, started, release = WorkQueue(), [], anyio.Event()

    async def work(key):
        started.append(key)
        await release.wait()

    for key in "aabca":
        queue.add(key)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run, work, 2)
        await anyio.wait_all_tasks_blocked()
        assert started == ["a", "b"]
        queue.add("a")
        queue.add("a")
        release.set()
        await eventually(lambda: len(started) == 4)
        await anyio.wait_all_tasks_blocked()
        assert (sorted(started), len(queue)) == (["a", "a", "b", "c"], 0)
        tasks.cancel_scope.cancel()


async def test_a_key_is_never_worked_on_twice_at_a_time():
    queue, started = WorkQueue(), []

    async def work(key):
        started.append(key)
        queue.add(key)
        await anyio.sleep_forever()

    queue.add("a")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run, work, 4)
        await anyio.wait_all_tasks_blocked()
        assert started == ["a"]
        tasks.cancel_scope.cancel()


async def test_a_failing_key_backs_off_and_starts_over_after_a_success():
    delays, outcomes = [], iter([False] * 6 + [True, False, True])

    class Hurried(WorkQueue):
        def add(self, key, after=0):
            delays.extend([after] if after else [])
            super().add(key)

    async def work(key):
        if not next(outcomes):
            raise ApiError(500, "no")
        if len(delays) == 6:
            queue.add(key)

    queue = Hurried(first_retry=1, longest_retry=16)
    queue.add("a")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run, work)
        await eventually(lambda: len(delays) == 7)
        tasks.cancel_scope.cancel()
    for delay, most in zip(delays, (1, 2, 4, 8, 16, 16, 1), strict=True):
        assert most / 2 <= delay <= most


async def test_a_waiting_key_holds_up_no_other_and_can_be_brought_forward():
    queue, done = WorkQueue(), []

    async def work(key):
        done.append(key)

    queue.add("late", 3600)
    queue.add("soon", 0.01)
    queue.add("soon", 3600)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(queue.run, work)
        await eventually(lambda: done == ["soon"])
        queue.add("late")
        await eventually(lambda: done == ["soon", "late"])
        tasks.cancel_scope.cancel()


async def test_a_bug_ends_the_run():
    async def work(key):
        raise KeyError(key)

    queue = WorkQueue()
    queue.add("a")
    with pytest.RaisesGroup(KeyError):
        await queue.run(work)
