import signal

import anyio
import pytest
from structlog.testing import capture_logs

from accelplane_bus import Topic, nats_transport, open_bus
from accelplane_runtime import UserError
from accelplane_runtime.backoff import Backoff
from accelplane_runtime.metrics import Metrics
from accelplane_runtime.pki import Authority
from tests.support.nats import NatsServer
from tests.support.waiting import eventually

NOTES = Topic("notes", str, ask_every=0.05, stale_after=0.5, forget_after=600)


def fresh_values(reader):
    return reader.newest() and reader.newest().values


async def test_state_and_subscriptions_return_each_time_nats_restarts_empty(nats, running):
    async with running(nats.url, "agent", "controller") as (agent, controller):
        async with agent.writer(NOTES, "n1") as writer, controller.reader(NOTES) as reader:
            with controller.events() as stream:
                writer.put("kept", "always")
                for turn in "abc":
                    nats.stop()
                    await eventually(lambda: not agent.connected and not reader.newest())
                    writer.delete(chr(ord(turn) - 1))
                    writer.put(turn, "set while down")
                    nats.start()
                    wanted = {"kept": "always", turn: "set while down"}
                    await eventually(lambda wanted=wanted: fresh_values(reader) == wanted)
                    agent.report("info", "test.back", turn=turn)
                    assert (await anext(stream)).details == {"turn": turn}


async def test_it_never_gives_up_and_complains_once(nats, running, monkeypatch):
    attempts = []
    monkeypatch.setattr(Backoff, "next", lambda _: attempts.append(1) or 0)
    nats.stop()
    with capture_logs() as logs:
        async with running(nats.url, "agent") as (bus,):
            await eventually(lambda: len(attempts) > 200)  # the client alone stops at 60
            nats.start()
            await eventually(lambda: bus.connected)
    assert [line["event"] for line in logs] == ["bus.unreachable", "bus.connected"]


async def test_a_frozen_server_is_noticed_and_blocks_nobody(nats, running, monkeypatch):
    monkeypatch.setattr(nats_transport, "_PING_SECONDS", 0.3)
    async with running(nats.url, "agent") as (bus,):
        async with bus.writer(NOTES, "n1") as writer, bus.reader(NOTES) as reader:
            await eventually(reader.newest)
            nats.process.send_signal(signal.SIGSTOP)
            for _ in range(3000):
                bus.report("debug", "test.flood", reason="x" * 10_000)
                await anyio.sleep(0)
            writer.put("a", "1")
            await eventually(lambda: not bus.connected and not reader.newest())
            assert bus.drops()["queue_full"] > 0
            nats.process.send_signal(signal.SIGCONT)
            await eventually(lambda: fresh_values(reader) == {"a": "1"})


async def test_a_link_that_breaks_with_data_unsent_fails_none_of_the_clients_tasks(nats):
    transport = nats_transport.NatsTransport(nats.url, "agent")
    async with transport.connect(lambda *_: None, lambda _: None) as connection:
        client = connection._client
        client._transport._io_reader.set_exception(BrokenPipeError())
        await connection.publish("a", b"unsent")
        await client._reading_task
        assert "BrokenPipeError" in await connection.lost()


async def test_an_answer_that_was_held_up_does_not_make_state_fresh():
    bus = open_bus(None, "test", Metrics())
    async with bus.writer(NOTES, "n1") as writer, bus.reader(NOTES) as reader:
        for question in reader.outgoing():
            writer.receive(*question)
        answers = list(writer.outgoing())
        await anyio.sleep(NOTES.stale_after)
        for answer in answers:
            reader.receive(*answer)
        assert [replica.fresh for replica in reader.replicas()] == [False]


async def test_a_refused_password_is_explained_and_never_logged(running):
    server = NatsServer("--user", "agent", "--pass", "right")
    try:
        with capture_logs() as logs:
            async with running(server.url.replace("//", "//agent:hunter2@"), "agent"):
                await eventually(lambda: logs)
        async with running(server.url.replace("//", "//agent:right@"), "agent") as (bus,):
            await eventually(lambda: bus.connected)
    finally:
        server.stop()
    assert "Authorization Violation" in logs[0]["reason"]
    assert "hunter2" not in str(logs)


async def test_certificates_may_come_late_and_rule_out_plain_text(nats, running, tmp_path, caplog):
    authority = Authority.create("bus")
    certificate, key = authority.issue("nats", hosts=["127.0.0.1"]).write(tmp_path, "server")
    ca_file = tmp_path / "ca.crt"
    ca_file.write_bytes(authority.certificate)
    server = NatsServer(
        "--tlsverify", "--tlscert", certificate, "--tlskey", key, "--tlscacert", ca_file
    )
    mine = tmp_path / "mine"
    try:
        with capture_logs() as logs:
            async with running(server.url, "agent", cert_dir=mine) as (bus,):
                await eventually(lambda: logs)
                authority.issue("agent").write(mine)
                (mine / "ca.crt").write_bytes(authority.certificate)
                await eventually(lambda: bus.connected)
                server.process.terminate()
                await eventually(lambda: len(logs) == 3)
            async with running(nats.url, "agent", cert_dir=mine):
                await eventually(lambda: len(logs) == 4)
    finally:
        server.stop()
    assert f"no usable certificates in {mine}" in logs[0]["reason"]
    assert "secure connection not available" in logs[3]["reason"]
    assert not caplog.messages


@pytest.mark.parametrize("url", ["localhost:4222", "http://a:1", "nats://", "nats://u:secret@a:x"])
def test_a_bad_url_is_refused_with_the_right_form(url):
    with pytest.raises(UserError, match="nats://HOST:PORT") as caught:
        open_bus(url, "agent", Metrics())
    assert "secret" not in str(caught.value)
