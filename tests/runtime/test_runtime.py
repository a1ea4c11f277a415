import argparse
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from accelplane_runtime.flags import add_service_flags, address, duration
from accelplane_runtime.logs import to_console, to_json
from accelplane_runtime.metrics import Metrics
from tests.support.services import ACCELPLANE, parse_record

TERMINAL_CONTROLS = {*map(chr, range(0x20)), *map(chr, range(0x7F, 0xA0)), "\u2028", "\u202e"}


@given(st.text(st.characters() | st.sampled_from(sorted(TERMINAL_CONTROLS))))
def test_no_text_can_break_a_log_line_or_steer_a_terminal(text):
    record = {"timestamp": "t", "level": "info", "service": "s", "event": "a.b", "reason": text}
    assert not TERMINAL_CONTROLS & set(to_json(record) + to_console(record))
    assert json.loads(to_json(record))["reason"] == text.encode(errors="replace").decode()


def test_libraries_warnings_and_crashes_are_log_records_too():
    script = """
import asyncio, logging, socket, sys, warnings
from accelplane_runtime.logs import configure_logging
from accelplane_runtime.process import run_until_stopped
configure_logging("agent", "json", "debug")
logging.getLogger("some.library").debug("Authorization: Bearer secret")
logging.getLogger("some.library").error("line one\\nline %s", "two")
warnings.warn("going away")
async def main():
    asyncio.get_running_loop().create_future().set_exception(socket.gaierror("too late"))
    raise KeyError("surprise")
sys.exit(run_until_stopped(main))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    library, warning, crash = map(parse_record, done.stderr.splitlines())
    assert (library["logger"], library["reason"]) == ("some.library", "line one\nline two")
    assert "going away" in warning["reason"]
    assert (done.returncode, crash["event"]) == (1, "service.failed")
    assert "KeyError: 'surprise'" in crash["exception"]


def test_a_service_whose_tasks_end_by_themselves_has_failed():
    script = """
import sys, accelplane_agent.service, accelplane_cli.main
async def serve(*_): pass
accelplane_agent.service.serve = serve
sys.exit(accelplane_cli.main.main(["agent"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert (done.returncode, parse_record(done.stderr)["event"]) == (1, "service.failed")


def service_flags(*argv):
    parser = argparse.ArgumentParser()
    add_service_flags(parser)
    return parser.parse_args(argv)


def test_a_flag_wins_over_its_variable(monkeypatch, capsys):
    monkeypatch.setenv("ACCELPLANE_HEALTH_LISTEN", "[::1]:80")
    assert service_flags().health_listen == ("::1", 80)
    assert service_flags("--health-listen", ":81").health_listen == ("", 81)
    monkeypatch.setenv("ACCELPLANE_LOG_LEVEL", "loud")
    with pytest.raises(SystemExit):
        service_flags()
    assert "ACCELPLANE_LOG_LEVEL='loud': use one of debug, info" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("0.5", 0.5), ("250ms", 0.25), ("1h30m", 5400)]
)
def test_durations(text, seconds):
    assert duration(text) == seconds


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (duration, ""),
        (duration, "-1s"),
        (duration, "1m30"),
        (duration, "5d"),
        (address, "8080"),
        (address, ":65536"),
    ],
)
def test_a_bad_value_is_refused_with_an_example(parse, text):
    with pytest.raises(argparse.ArgumentTypeError, match="try "):
        parse(text)


def test_metrics_are_in_the_prometheus_format():
    metrics = Metrics()
    metrics.counter("things_total", "Things.", ["name"]).add('a "b"\n', amount=2)
    metrics.gauge("level", "Level.", [], lambda: {(): 7})
    timer = metrics.histogram("wait_seconds", "Wait.")
    for seconds in (0.25, 0.5, 60):
        timer.observe(seconds)
    samples = {
        (sample.name, *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(metrics.render().decode())
        for sample in family.samples
    }
    assert samples["accelplane_things_total", 'a "b"\n'] == 2
    assert samples["accelplane_level",] == 7
    buckets = [
        samples["accelplane_wait_seconds_bucket", le] for le in ("0.1", "0.25", "5.0", "+Inf")
    ]
    assert buckets == [0, 1, 2, 3]
    assert samples["accelplane_wait_seconds_sum",] == 60.75


def test_a_misspelt_command_is_named_with_the_right_one():
    done = subprocess.run([*ACCELPLANE, "webhok"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (
        2,
        "accelplane: no command 'webhok'; did you mean 'webhook'?\n",
    )
