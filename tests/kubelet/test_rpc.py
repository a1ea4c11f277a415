import socket

import anyio
import pytest

from accelplane_kubelet import protocol, rpc
from accelplane_kubelet.proto import deviceplugin_pb2 as pb
from tests.kubelet.peer import Server, background

GOAWAY = bytes.fromhex("000000040000000000" + "000008070000000000" + "00" * 8)


@pytest.mark.parametrize("last_words", [b"", GOAWAY, b"HTTP/1.1 400 Bad Request\r\n\r\n"])
@pytest.mark.parametrize("turns", range(6))
async def test_a_peer_that_hangs_up_at_any_moment_gives_a_call_error(
    tmp_path, monkeypatch, turns, last_words
):
    ours, theirs = socket.socketpair()
    monkeypatch.setattr(rpc, "dial", lambda _: ours)

    async def hang_up():
        with theirs:
            theirs.sendall(last_words)
            for _ in range(turns):
                await anyio.lowlevel.checkpoint()

    async with anyio.create_task_group() as tasks, rpc.UnixChannel(tmp_path / "peer") as channel:
        if turns:
            tasks.start_soon(hang_up)
        else:
            await hang_up()
        with pytest.raises(rpc.CALL_ERRORS):
            await protocol.REGISTER.call(channel, pb.RegisterRequest(), timeout=30)
    await anyio.lowlevel.checkpoint()


@pytest.mark.parametrize("ending", ["deadline", "lost connection"])
async def test_a_failed_call_leaves_its_callers_own_timeout_working(tmp_path, ending):
    async def hang(_):
        if ending == "lost connection":
            channel.close()
        await anyio.sleep_forever()

    path, seconds = tmp_path / "socket", 0.05 if ending == "deadline" else None
    own = anyio.CancelScope()
    async with background() as tasks, rpc.UnixChannel(path) as channel:
        await Server(tasks, path, [protocol.GET_OPTIONS.route(hang)]).start()
        with own:
            with pytest.raises(rpc.CALL_ERRORS):
                await protocol.GET_OPTIONS.call(channel, pb.Empty(), timeout=seconds)
            own.cancel()
            await anyio.sleep_forever()
    assert own.cancelled_caught
