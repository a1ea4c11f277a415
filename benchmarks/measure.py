"""Processes under measurement, and tables of what they did."""

import argparse
import ctypes
import os
import shlex
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from accelplane_api.names import NAMESPACE
from accelplane_kube.credentials import SERVICE_ACCOUNT

OURS = shlex.quote(str(Path(sys.executable).with_name("accelplane")))


class Contender(NamedTuple):
    label: str
    command: str


def contender(text):
    label, equals, command = text.partition("=")
    if not (label and equals and command):
        raise argparse.ArgumentTypeError(f"{text!r} is not LABEL=COMMAND")
    return Contender(label, command)


@contextmanager
def launched(argv, log_file, env=None):
    with log_file.open("wb") as log:
        process = subprocess.Popen(argv, stdout=log, stderr=log, env=os.environ | (env or {}))
    try:
        yield process
        assert process.poll() is None, "it ended"
    except Exception as error:
        error.add_note(f"{argv} logged:\n{log_file.read_text()[-2000:]}")
        raise
    finally:
        process.kill()
        process.wait()


def as_in_a_pod(cluster, account):
    """Mount a service account in the sandbox. Returns the environment that goes with it."""
    SERVICE_ACCOUNT.mkdir(parents=True, exist_ok=True)
    (SERVICE_ACCOUNT / "token").write_text(cluster.token(NAMESPACE, account))
    (SERVICE_ACCOUNT / "ca.crt").write_bytes(cluster.ca.read_bytes())
    server = urlsplit(cluster.url)
    return {"KUBERNETES_SERVICE_HOST": server.hostname, "KUBERNETES_SERVICE_PORT": str(server.port)}


def cpu_seconds(pid):
    """Of all its threads, living or not, to the nanosecond."""
    clock = ctypes.c_int()
    assert ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)) == 0, f"no process {pid}"
    return time.clock_gettime(clock.value)


def rss_mib(pid, field="VmRSS"):
    rows = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(rows[field].split()[0]) / 1024


def percentile(samples, fraction):
    return sorted(samples)[min(len(samples) - 1, int(len(samples) * fraction))]


def number(value):
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.3g}"


def spread(samples):
    """The median, and in brackets the least and the most."""
    low, high = number(min(samples)), number(max(samples))
    return number(statistics.median(samples)) + (f" ({low} to {high})" if low != high else "")


class Table:
    """Prints each row as Markdown as soon as it is known."""

    def __init__(self, labels):
        self._labels = list(labels)
        print(
            f"\n| Measure | {' | '.join(self._labels)} |\n|{'---|' * (len(self._labels) + 1)}",
            flush=True,
        )

    def row(self, measure, samples):
        """`samples` has a list of numbers for each label that the row applies to."""
        cells = (spread(samples[label]) if samples.get(label) else "" for label in self._labels)
        print(f"| {measure} | {' | '.join(cells)} |", flush=True)
