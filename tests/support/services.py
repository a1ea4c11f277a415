"""Running `accelplane` commands as real processes, and reading their logs."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

from tests.support.waiting import wait_for

ACCELPLANE = [sys.executable, "-m", "accelplane_cli"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def parse_record(line):
    """A log line as a dict. Fails on anything that is not a record of the documented form."""
    try:
        record = json.loads(line)
    except ValueError:
        pytest.fail(f"not a log record: {line!r}")
    assert list(record)[:4] == ["timestamp", "level", "service", "event"], line
    assert record["level"] in ("debug", "info", "warning", "error"), line
    assert re.fullmatch(r"[a-z_]+(\.[a-z_]+)+", record["event"]), line
    return record


class Service:
    def __init__(self, argv, log_file, env=None):
        self.log_file = log_file
        with log_file.open("ab") as stderr:
            self.process = subprocess.Popen(
                [*ACCELPLANE, *map(str, argv)],
                stdin=subprocess.DEVNULL,
                stderr=stderr,
                env=os.environ | (env or {}),
            )

    def records(self, event=None, **fields):
        wanted = fields if event is None else fields | {"event": event}
        whole_lines = self.log_file.read_text().split("\n")[:-1]
        return [
            record
            for record in map(parse_record, whole_lines)
            if all(record.get(key) == value for key, value in wanted.items())
        ]

    def wait_for(self, event, count=1, timeout=60, **fields):
        """Wait until `event` has been logged `count` times, and return the last such record."""

        def seen():
            ended = self.process.poll() is not None
            found = self.records(event, **fields)
            assert len(found) >= count or not ended, f"ended early:\n{self.log_file.read_text()}"
            return len(found) >= count and found[-1]

        return wait_for(seen, f"{event} {fields} in {self.log_file}", timeout)

    def get(self, path):
        """The status and text of a GET on the health port (`--health-listen 127.0.0.1:0`)."""
        address = self.wait_for("health.listening")["address"]
        try:
            response = urllib.request.urlopen(f"http://{address}{path}", timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode()

    def metric(self, series):
        """The value of `name{label="value"}` as /metrics spells it, or 0 if it is absent."""
        rows = (line.rpartition(" ") for line in self.get("/metrics")[1].splitlines())
        return next((float(value) for name, _, value in rows if name == series), 0)

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self.process.send_signal(signal.SIGCONT)
        self.process.terminate()
        try:
            return self.process.wait(30)
        finally:
            self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def start_service(tmp_path):
    """`start_service("agent", "--flag", ...)`. Afterwards each is stopped and its log checked."""
    started = []

    def start(*argv, env=None):
        started.append(Service(argv, tmp_path / f"{argv[0]}-{len(started)}.log", env))
        return started[-1]

    yield start
    for service in started:
        service.stop()
    for service in started:
        print(f"--- {service.log_file}\n{service.log_file.read_text()[-6000:]}")
        service.records()
