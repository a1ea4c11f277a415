"""The run's own record of what is so, and the four invariants, which are judged against it.

A write takes effect at some moment between its sending and its confirmation, and so does a
decision. A verdict is a violation only if it is wrong for every choice of those moments.
"""

import json
import math
import time
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from accelplane_sim.kubelet.pods import ANNOTATION, REJECTED
from benchmarks.faults.layout import GPU, GPU_SHARES, ORDINARY

STALENESS_SECONDS = 5


class Function(NamedTuple):
    """What a pod is given for a mapping's name."""

    resource: str
    programmed: str | None = None
    """The AFU id in its environment."""


class Answer(NamedTuple):
    function: Function | None = None
    denial: str | None = None
    """With neither, no decision was reached, and the pod's creator is told to try again."""


@dataclass
class _Write:
    function: Function | None
    """None for a deletion."""
    sent: float
    confirmed: float = math.inf


class Truth:
    """`violated(text)` is called for each violation."""

    def __init__(self, violated, clock=time.monotonic):
        self.violated = violated
        self.devices = defaultdict(dict)
        """By node and family, whether each PCI address is healthy."""
        self.seen = Counter()
        """What the run has exercised."""
        self.down = set()
        self.oldest_function = 0.0
        """The most seconds by which an admitted pod's function had outlived its mapping."""
        self._clock = clock
        self._writes = defaultdict(lambda: [_Write(None, -math.inf, -math.inf)])

    @contextmanager
    def writing(self, mapping, function):
        """Around a write, from its first attempt until the API server has confirmed it."""
        write = _Write(function, self._clock())
        self._writes[mapping].append(write)
        yield
        write.confirmed = self._clock()
        self.seen["mapping writes"] += 1

    @contextmanager
    def out_of_action(self, processes):
        self.down.update(processes)
        yield
        self.down.difference_update(processes)

    def function(self, mapping):
        return self._writes[mapping][-1].function

    def judge_answer(self, mapping, asked, answer, by):
        """Call as soon as `by` has answered a pod that was sent at `asked`."""
        about = f"{by}, for {'/'.join(mapping)}"
        if answer.function:
            self.seen["admissions"] += 1
            age = asked - self._held_until(mapping, answer.function)
            if age > STALENESS_SECONDS:
                when = "never held" if age == math.inf else f"last held {age:.1f} s before"
                self.violated(f"stale function: {about}, gave {answer.function}, {when}")
            self.oldest_function = max(self.oldest_function, age)
        elif answer.denial:
            self.seen["denials"] += 1
            if self._held_since(mapping) <= asked:
                self.violated(f"valid pod denied: {about}: {answer.denial}")
        else:
            self.seen["requests left undecided"] += 1

    def judge_pods(self, pods):
        """`pods` is one consistent list of them all."""
        ids, files = defaultdict(list), defaultdict(list)
        for pod in pods:
            name, node = pod["metadata"]["name"], pod["spec"].get("nodeName")
            if pod["metadata"]["namespace"] == ORDINARY and pod["status"].get("reason") == REJECTED:
                self.violated(f"ordinary pod depends on us: {name}: {pod['status']['message']}")
            for grant in grants_of(pod):
                for share in grant["ids"]:
                    ids[node, share, 1].append(name)
                for path in grant["nodes"]:
                    files[node, path, _shares(grant["resource"])].append(name)
        self._judge_bookings("the pods' allocations", ids | files)

    def judge_ledger(self, node, inventory):
        holders = defaultdict(list)
        for held in inventory.holdings:
            holders[node, held.device, _shares(held.resource)] += [held.pod] * held.shares
        self.seen["ledgers checked"] += bool(holders)
        self._judge_bookings("the ledger", holders)

    def judge_ordinary_refusal(self, message):
        if "webhook" in message:
            self.violated(f"ordinary pod depends on us: {message}")

    def judge_audit(self, entry):
        """The API server notes each mutating webhook that it calls, and any that it gives up on."""
        about = entry.get("objectRef", {})
        hooks = [key for key in entry.get("annotations", ()) if ".webhook.admission." in key]
        if hooks and about.get("resource") == "pods":
            self.seen["pods that the audit log shows at a webhook"] += 1
            if about.get("namespace") == ORDINARY:
                self.violated(f"ordinary pod depends on us: {about.get('name')}: {hooks}")

    def _judge_bookings(self, source, holders):
        for (node, what, room), pods in holders.items():
            if len(pods) > room:
                self.violated(f"share booked twice: in {source}, {what} of {node}: {sorted(pods)}")

    def _held_until(self, mapping, function):
        """The latest moment at which the mapping may have given `function`."""
        until = math.inf
        for write in reversed(self._writes[mapping]):
            if write.function == function:
                return until
            until = write.confirmed
        return -math.inf

    def _held_since(self, mapping):
        """Since when the name has surely existed, through any edits."""
        since = math.inf
        for write in reversed(self._writes[mapping]):
            if write.function is None:
                break
            since = write.confirmed
        return since


def grants_of(pod):
    """What a pod holds: the answers to Allocate, as its kubelet recorded them."""
    metadata = pod["metadata"]
    if "deletionTimestamp" in metadata or pod["status"].get("phase") != "Running":
        return []
    return json.loads(metadata.get("annotations", {}).get(ANNOTATION, "[]"))


def _shares(resource):
    return GPU_SHARES if resource == GPU else 1
