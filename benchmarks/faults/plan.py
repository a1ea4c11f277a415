"""The faults of a run. They follow from the seed alone."""

import random
from typing import NamedTuple

from benchmarks.faults.layout import NODES, PARTS, SERVICES

KINDS = (
    *((action, role) for action in ("kill", "freeze", "cut") for role in PARTS),
    ("compact", "etcd"),
    *(("rotate_token", role) for role in SERVICES),
    ("rotate_certificate", "webhook"),
    ("rotate_certificate", "nats"),
    *((action, "device") for action in ("plug", "unplug", "fail")),
)
SPARING_SERVICES = tuple(kind for kind in KINDS if not (kind[0] == "kill" and kind[1] in SERVICES))

_BRIEF, _PAST_STALENESS, _PAST_BUS_TIMEOUT = (0.2, 2), (5.5, 8), (12.5, 14)


class Fault(NamedTuple):
    action: str
    role: str
    targets: tuple[str, ...]
    """Processes, or for a device its node."""
    seconds: float
    pause: float
    """Until the next fault begins, which may be before this one ends."""
    how: str = ""
    """Of a cut, `reset`, `delay` or `silence`; of a device, its family."""
    peers: tuple[str, ...] = ()
    """Whom a cut separates the targets from."""
    pick: int = 0
    """Chooses among the devices that are there by then."""

    def __str__(self):
        peers = f"from {'+'.join(self.peers)}" if self.peers else ""
        length = f"for {self.seconds:.1f} s" if self.seconds else ""
        words = (self.action, "+".join(self.targets), peers, self.how, length)
        return " ".join(filter(None, words))


def plan(seed, kinds, pause):
    """Endless. Each round has every kind once, in a new order. `pause` is the mean."""
    dice = random.Random(seed)
    while True:
        for action, role in dice.sample(kinds, len(kinds)):
            yield _fault(dice, action, role, dice.uniform(0, 2 * pause))


def _fault(dice, action, role, pause):
    if role == "device":
        node, family = dice.choice(list(NODES)), dice.choice(("fpga", "gpu"))
        return Fault(action, role, (node,), 0, pause, family, pick=dice.randrange(60))
    targets = PARTS.get(role, (role,))
    if action not in ("kill", "freeze", "cut"):
        return Fault(action, role, targets, 0, pause)
    if dice.random() < 0.5:
        targets = (dice.choice(targets),)
    (span,) = dice.choices((_BRIEF, _PAST_STALENESS, _PAST_BUS_TIMEOUT), (70, 25, 5))
    fault = Fault(action, role, targets, dice.uniform(*span), pause)
    if action != "cut":
        return fault
    peers = dice.choice((("api",), ("bus",), ("api", "bus"))) if role in SERVICES else ()
    return fault._replace(how=dice.choice(("reset", "delay", "silence")), peers=peers)
