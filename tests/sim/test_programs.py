"""Finding and fetching the programs. A stand-in for py-rattler keeps the network out of it."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from accelplane_runtime.errors import UserError
from accelplane_sim.programs import cached_prefix, find_programs

RATTLER = """
import os, pathlib, sys, time, types
FOLDER = pathlib.Path(__file__).parents[1]
sys.modules["rattler.install"] = types.SimpleNamespace(InstallerReporter=object)
Gateway = dict
VirtualPackage = types.SimpleNamespace(detect=list)

async def solve(*_, **__):
    if (FOLDER / "offline").exists():
        raise RuntimeError("no route to the channel")
    return [types.SimpleNamespace(size=100)]

async def install(records, target_prefix, reporter, **_):
    with (FOLDER / "downloads").open("a") as downloads:
        print(os.getpid(), file=downloads)
    (target_prefix / "bin").mkdir(parents=True)
    reporter.on_download_progress(0, 50, 100)
    while (FOLDER / "stalled").exists():
        time.sleep(0.01)
    (target_prefix / "bin/etcd").touch(0o755)
    reporter.on_transaction_complete()
"""


@pytest.fixture
def channel(tmp_path, monkeypatch):
    (tmp_path / "rattler").mkdir()
    (tmp_path / "rattler/__init__.py").write_text(RATTLER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path


def downloads(channel):
    return len((channel / "downloads").read_text().split())


def test_programs_on_path_come_first_and_need_no_download(channel):
    (channel / "etcd").touch(0o755)
    assert find_programs(["etcd"]) == {"etcd": channel / "etcd"}
    assert not (channel / "cache").exists()


def test_the_first_use_fetches_with_progress_and_later_ones_need_no_network(channel):
    seen = []
    first = find_programs(["etcd"], lambda *amounts: seen.append(amounts))
    (channel / "offline").touch()

    assert seen == [(0, 0), (50, 100), (100, 100)]
    assert find_programs(["etcd"]) == first == {"etcd": cached_prefix() / "bin/etcd"}


def test_without_rattler_the_error_names_the_extra(channel, monkeypatch):
    monkeypatch.setitem(sys.modules, "rattler", None)
    with pytest.raises(UserError, match=r"not on PATH: etcd.*`sim` extra"):
        find_programs(["etcd"])


def test_a_failed_download_gives_its_reason(channel):
    (channel / "offline").touch()
    with pytest.raises(UserError, match=r"no route to the channel.*on PATH"):
        find_programs(["etcd"])
    assert not cached_prefix().exists()


def test_an_interrupted_download_leaves_nothing_and_the_next_one_works(channel):
    def interrupt(done, _):
        if done:
            raise KeyboardInterrupt

    (channel / "stalled").touch()
    with pytest.raises(KeyboardInterrupt):
        find_programs(["etcd"], interrupt)
    assert [path.suffix for path in cached_prefix().parent.iterdir()] == [".lock"]

    (channel / "stalled").unlink()
    assert find_programs(["etcd"])["etcd"].exists()


def test_two_runs_at_once_share_one_download(channel):
    (channel / "stalled").touch()
    waiting = [threading.Event(), threading.Event()]
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(find_programs, ["etcd"], checkpoint=each.set) for each in waiting]
        both_waited = all(each.wait(60) for each in waiting)
        (channel / "stalled").unlink()

    assert both_waited
    assert runs[0].result() == runs[1].result()
    assert downloads(channel) == 1


def test_a_damaged_or_unwritable_cache_is_named(channel, monkeypatch):
    find_programs(["etcd"])["etcd"].unlink()
    with pytest.raises(UserError, match=f"delete {cached_prefix()} to fetch it again"):
        find_programs(["etcd"])

    monkeypatch.setenv("XDG_CACHE_HOME", str(channel / "downloads"))
    with pytest.raises(UserError, match="set XDG_CACHE_HOME"):
        find_programs(["etcd"])
