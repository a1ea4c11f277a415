import ctypes
import errno
import shutil

import pytest
from structlog.testing import capture_logs

from accelplane_kubelet import watching
from tests.kubelet.peer import background
from tests.support.waiting import eventually


@pytest.mark.parametrize("broken", [None, "inotify_init1", "inotify_add_watch"])
async def test_a_directory_is_followed_from_before_it_exists(tmp_path, monkeypatch, broken):
    def refuse(*_):
        ctypes.set_errno(errno.ENOSPC)
        return -1

    if broken:
        monkeypatch.setattr(watching._libc, broken, refuse)
    directory = tmp_path / "dev" / "dri" / "by-path"
    seen = [None]

    def look():
        seen.append(sorted(p.name for p in directory.iterdir()) if directory.exists() else None)

    watcher = watching.Watcher()
    with capture_logs() as logs:
        async with background() as tasks:
            await tasks.start(watcher.run)
            with watcher.watch(directory, look):
                for _ in range(2):
                    directory.mkdir(parents=True)
                    await eventually(lambda: seen[-1] == [])
                    (directory / "card").touch()
                    await eventually(lambda: seen[-1] == ["card"])
                    shutil.rmtree(tmp_path / "dev")
                    await eventually(lambda: seen[-1] is None)
    assert [record["event"] for record in logs] == (["watch.unavailable"] if broken else [])


async def test_only_those_who_ask_hear_of_writes(tmp_path):
    (tmp_path / "null").touch()
    calls = []
    watcher = watching.Watcher()
    async with background() as tasks:
        await tasks.start(watcher.run)
        with (
            watcher.watch(tmp_path, lambda: calls.append("entries")),
            watcher.watch(tmp_path, lambda: calls.append("writes"), writes=True),
        ):
            (tmp_path / "null").write_text("x")
            assert await eventually(lambda: calls) == ["writes"]
