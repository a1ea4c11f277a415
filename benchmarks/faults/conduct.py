"""How the processes behave: none ends by itself, and each writes only records, no traceback."""

import json
from collections import Counter

import anyio
import pytest

from accelplane_sim.children import ending
from tests.support.services import parse_record

_EVIDENCE = {
    "informer.expired": "410s seen by a controller",
    "certificate.reloaded": "certificates reloaded",
    "mappings.feed_stale": "times that a webhook's feed went stale",
    "informer.stopped": "informers stopped",
}


class Conduct:
    def __init__(self, processes, audit_log, truth):
        self._processes = processes
        self._audit_log = audit_log
        self._truth = truth
        self._read = Counter()

    async def run(self):
        while True:
            self.check()
            await anyio.sleep(0.5)

    def check(self):
        for name, process in self._processes.items():
            if process.wanted and process.child.poll() is not None:
                self._truth.violated(f"{name} ended by itself: {ending(process.child)}")
                process.start()
            if name not in ("api", "nats"):
                for line in self._new_lines(process.log_file):
                    self._judge_line(name, line)
        for line in self._new_lines(self._audit_log):
            if ".webhook.admission." in line:
                self._truth.judge_audit(json.loads(line))
            elif '"code":401' in line and '"userAgent":"accelplane-' in line:
                self._truth.seen["401s met by a service"] += 1

    def _judge_line(self, name, line):
        try:
            record = parse_record(line)
        except (AssertionError, TypeError, pytest.fail.Exception):
            self._truth.violated(f"{name} wrote a line that is no record: {line}")
            return
        self._truth.seen["log records"] += 1
        if "exception" in record or "Traceback" in line:
            self._truth.violated(f"{name} logged a traceback: {line}")
        if record["event"] in _EVIDENCE and not name.startswith("kubelet"):
            self._truth.seen[_EVIDENCE[record["event"]]] += 1

    def _new_lines(self, path):
        with path.open("rb") as file:
            file.seek(self._read[path])
            whole, newline, _ = file.read().rpartition(b"\n")
        self._read[path] += len(whole + newline)
        return whole.decode(errors="replace").split("\n") if newline else []
