"""One suite for the in-process hub and a real NATS server."""

import time

import anyio
import msgspec
from hypothesis import given
from hypothesis import strategies as st

from accelplane_bus import Topic, open_bus, subjects
from accelplane_bus.bus import MAX_UNSENT_EVENTS
from accelplane_bus.stream import MAX_UNREAD_EVENTS
from accelplane_runtime.logs import log_context
from accelplane_runtime.metrics import Metrics
from tests.support.waiting import eventually

NOTES = Topic("notes", str, ask_every=0.05, stale_after=2, forget_after=600)


def held(reader):
    return {replica.owner: replica.values for replica in reader.replicas() if replica.fresh}


async def linked(speaker, listener):
    """Wait until what `speaker` says reaches the streams that `listener` has open."""
    async with speaker.writer(NOTES, "probe"), listener.reader(NOTES) as reader:
        await eventually(lambda: "probe" in held(reader))


async def test_events_arrive_typed_and_in_order(target, running):
    async with running(target, "agent", "controller") as (agent, controller):
        with controller.events() as stream:
            await linked(agent, controller)
            with log_context(node="n1.example.com"):
                for number in range(200):
                    agent.report("info", "device.added", device="card0", number=number)
            heard = [await anext(stream) for _ in range(200)]
    assert [event.details["number"] for event in heard] == list(range(200))
    assert heard[0].record() == {
        "timestamp": heard[0].timestamp,
        "level": "info",
        "service": "agent",
        "event": "device.added",
        "node": "n1.example.com",
        "device": "card0",
        "number": 0,
    }


async def test_readers_of_a_topic_share_a_copy_for_as_long_as_one_is_open(target, running):
    async with (
        running(target, "agent", "controller") as (agent, controller),
        agent.writer(NOTES, "n1") as writer,
    ):
        lasting, passing = [], []
        async with controller.reader(NOTES, lasting.append) as first:
            writer.put("a", "1")
            await eventually(lambda: held(first) == {"n1": {"a": "1"}})
            async with controller.reader(NOTES, passing.append) as second:
                assert held(second) == held(first)
                writer.put("a", "2")
                await eventually(lambda: "n1" in passing)
            lasting.clear()
            passing.clear()
            writer.put("a", "3")
            await eventually(lambda: held(first) == {"n1": {"a": "3"}})
            assert (set(lasting), passing) == ({"n1"}, [])
        async with controller.reader(NOTES) as third:
            assert third.replicas() == []
            await eventually(lambda: held(third) == {"n1": {"a": "3"}})


async def test_a_stream_can_be_narrowed_to_one_service(target, running):
    async with running(target, "agent", "webhook", "controller") as (agent, webhook, controller):
        with controller.events("webhook") as narrow, controller.events() as wide:
            await linked(agent, controller)
            await linked(webhook, controller)
            agent.report("info", "from.agent")
            assert (await anext(wide)).event == "from.agent"
            webhook.report("info", "from.webhook")
            assert (await anext(narrow)).event == "from.webhook"
            agent.report("info", "the.end")
            assert [(await anext(wide)).event for _ in range(2)] == ["from.webhook", "the.end"]


async def test_a_slow_listener_loses_the_oldest_events_and_they_are_counted(target, running):
    async with running(target, "agent", "controller") as (agent, controller):
        with controller.events() as slow, controller.events() as quick:
            await linked(agent, controller)
            for number in range(MAX_UNREAD_EVENTS + 25):
                agent.report("debug", "test.tick", number=number)
                await anext(quick)
            assert (await anext(slow)).details == {"number": 25}
    assert controller.drops() == {"slow_reader": 25}


async def test_an_oversized_event_is_dropped_and_odd_text_is_not(target, running):
    async with running(target, "agent") as (bus,):
        with bus.events() as stream:
            await linked(bus, bus)
            bus.report("debug", "test.large", reason="x" * 70_000)
            bus.report("debug", "test.odd", node="a b.*.>\r\nPUB x", device="caf\udce9")
            event = await anext(stream)
    assert (event.event, event.node, event.device) == ("test.odd", "a b.*.>\r\nPUB x", "caf?")
    assert bus.drops() == {"too_large": 1}


async def test_a_late_reader_gets_the_state_and_then_each_change(target, running):
    async with running(target, "agent", "controller") as (agent, controller):
        async with agent.writer(NOTES, "n1") as one, agent.writer(NOTES, "n1.example") as two:
            one.put("a", "1")
            one.put("b", "2")
            two.put("a", "other")
            await linked(agent, controller)
            changed = []
            async with controller.reader(NOTES, changed.append) as reader:
                both = {"n1": {"a": "1", "b": "2"}, "n1.example": {"a": "other"}}
                await eventually(lambda: held(reader) == both)
                changed.clear()
                one.put("a", "3")
                one.delete("b")
                await eventually(lambda: held(reader).get("n1") == {"a": "3"})
                assert "n1" in changed


async def test_state_larger_than_one_message_arrives_whole(target, running):
    text = "0123456789" * 300_000
    async with running(target, "agent", "controller") as (agent, controller):
        async with agent.writer(NOTES, "n1") as writer, controller.reader(NOTES) as reader:
            writer.put("large", text)
            await eventually(lambda: held(reader).get("n1", {}).get("large") == text)
    assert agent.drops() == controller.drops() == {}


async def test_a_silent_owner_reads_as_stale_and_its_next_life_replaces_it(target, running):
    async with running(target, "controller") as (controller,), controller.reader(NOTES) as reader:
        agent = open_bus(target, "agent", Metrics())
        async with agent.writer(NOTES, "n1") as writer:
            writer.put("a", "old")
            async with anyio.create_task_group() as link:
                link.start_soon(agent.run)
                await eventually(lambda: held(reader) == {"n1": {"a": "old"}})
                link.cancel_scope.cancel()
            await eventually(lambda: not held(reader))
            assert [replica.values for replica in reader.replicas()] == [{"a": "old"}]
        async with running(target, "agent") as (again,), again.writer(NOTES, "n1") as writer:
            writer.put("a", "new")
            await eventually(lambda: [r.values for r in reader.replicas()] == [{"a": "new"}])


async def test_closing_a_writer_makes_its_state_stale_without_waiting(target, running):
    patient = Topic("notes", str, ask_every=0.05, stale_after=3600, forget_after=3600)
    async with running(target, "agent", "controller") as (agent, controller):
        async with controller.reader(patient) as reader:
            async with agent.writer(patient, "n1"):
                await eventually(lambda: held(reader))
            await eventually(lambda: not held(reader))


async def test_a_copy_is_fresh_only_while_its_owner_confirms_it(target, running):
    async with running(target, "controller", "webhook") as (controller, webhook):
        async with controller.writer(NOTES, "c") as writer, webhook.reader(NOTES) as reader:
            writer.confirm(7, time.monotonic() - 60)
            await eventually(lambda: [r.version for r in reader.replicas()] == [7])
            await anyio.sleep(0.2)
            assert reader.newest() is None
            writer.confirm(7, time.monotonic())
            await eventually(reader.newest)
            await eventually(lambda: reader.newest() is None)


async def test_an_older_copy_never_replaces_a_newer_one(target, running):
    async with running(target, "controller", "webhook") as (controller, webhook):
        async with (
            controller.writer(NOTES, "ahead") as ahead,
            controller.writer(NOTES, "behind") as behind,
            webhook.reader(NOTES) as reader,
        ):
            ahead.confirm(20, float("inf"))
            await eventually(lambda: len(held(reader)) == 2)
            behind.put("team", "deleted at version 15")
            behind.confirm(10, float("inf"))
            await eventually(lambda: held(reader).get("behind"))
            assert (reader.newest().version, reader.newest().values) == (20, {})


async def test_unknown_fields_are_ignored_and_unreadable_messages_counted(target, running):
    event = {"timestamp": "t", "level": "info", "service": "webhook", "event": "a.b", "node": "n2"}
    subject = subjects.event("agent", "n1")
    async with running(target, "agent", "controller") as (agent, controller):
        with controller.events() as stream:
            await linked(agent, controller)
            for payload in (b"\xff{", b"[" * 60_000, msgspec.json.encode(event | {"v": 2})):
                agent._send((subject, payload))
            agent._send((subject, msgspec.json.encode(event | {"v": 1, "newer": [1]})))
            heard = await anext(stream)
    assert (heard.event, heard.service, heard.node) == ("a.b", "agent", "n1")  # by its subject
    assert controller.drops() == {"unreadable": 3}


async def test_a_lost_update_is_noticed_and_made_good(target, running):
    async with running(target, "agent", "controller") as (agent, controller):
        async with agent.writer(NOTES, "n1") as writer, controller.reader(NOTES) as reader:
            await eventually(lambda: held(reader))
            writer.put("a", "lost on the way")
            assert list(writer.outgoing())
            await eventually(lambda: held(reader) == {"n1": {"a": "lost on the way"}})


async def test_events_wait_for_the_link_in_a_bounded_queue(target):
    metrics = Metrics()
    bus = open_bus(target, "agent", metrics)
    for number in range(MAX_UNSENT_EVENTS + 3):
        bus.report("debug", "test.tick", number=number)
    assert b'accelplane_bus_dropped_total{reason="queue_full"} 3.0' in metrics.render()
    with bus.events() as stream:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(bus.run)
            assert (await anext(stream)).details == {"number": 3}
            tasks.cancel_scope.cancel()


async def test_with_no_bus_everything_works_and_nothing_is_heard():
    bus = open_bus(None, "agent", Metrics())
    await bus.run()
    async with bus.writer(NOTES, "n1") as writer, bus.reader(NOTES) as reader:
        writer.put("a", "1")
        bus.report("info", "test.tick")
        assert (reader.replicas(), bus.connected) == ([], False)


@given(st.text())
def test_any_name_is_one_token_and_can_be_read_back(name):
    subject = subjects.state("inventory", name)
    assert subject.count(".") == 3
    assert not set(subject) & set("*> \t\r\n")
    assert subjects.name_at(subject, 3) == name
