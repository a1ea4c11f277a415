"""Subjects. A name is always one token, so that rights can be granted per node.

accelplane.event.<service>.<node>     events; <node> is `=` if there is none
accelplane.state.<topic>.<owner>      an owner's updates and answers
accelplane.ask.<topic>[.<owner>]      a reader's question to all owners, or to one
"""

import re

EVENTS = "accelplane.event.*.*"

_NOT_PLAIN = re.compile(rb"[^a-z0-9.-]")
_ESCAPE = re.compile(rb"=([0-9a-f]{2})")


def token(name: str) -> str:
    """`n1.example.com` is `n1_example_com`. A byte that no node name holds is `=` and its hex."""
    escaped = _NOT_PLAIN.sub(lambda found: b"=%02x" % found[0][0], name.encode(errors="replace"))
    return escaped.decode().replace(".", "_") or "="


def name_at(subject: str, position: int) -> str:
    """The name in one token of a subject."""
    text = subject.split(".")[position].replace("_", ".").encode(errors="replace")
    if text == b"=":
        return ""
    return _ESCAPE.sub(lambda found: bytes([int(found[1], 16)]), text).decode(errors="replace")


def event(service: str, node: str | None) -> str:
    return f"accelplane.event.{token(service)}.{token(node or '')}"


def events_of(service: str) -> str:
    return f"accelplane.event.{token(service)}.*"


def state(topic: str, owner: str | None = None) -> str:
    return f"accelplane.state.{topic}.{'*' if owner is None else token(owner)}"


def ask(topic: str, owner: str | None = None) -> str:
    return f"accelplane.ask.{topic}" + ("" if owner is None else f".{token(owner)}")


def matches(pattern: str, subject: str) -> bool:
    wanted, given = pattern.split("."), subject.split(".")
    return len(wanted) == len(given) and all(
        w in ("*", g) for w, g in zip(wanted, given, strict=True)
    )
