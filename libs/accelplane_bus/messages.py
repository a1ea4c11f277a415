"""What travels on the bus. Every message is JSON with a version `v`.

Readers ignore fields that they do not know, so adding one needs no new version. A message of
another version is dropped and counted.
"""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import msgspec

from accelplane_runtime.logs import Level, to_json

Value = TypeVar("Value")

MAX_EVENT_BYTES = 64 * 1024
MAX_PART_BYTES = 512 * 1024  # in base64, still under the 1 MiB that NATS takes by default
MAX_PARTS = 64

_COMMON_FIELDS = ("node", "namespace", "pod", "resource", "device", "reason")


class Event(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A log record that other services can hear."""

    v: Literal[1]
    timestamp: str
    level: Level
    service: str
    event: str
    node: str | None = None
    namespace: str | None = None
    pod: str | None = None
    resource: str | None = None
    device: str | None = None
    reason: str | None = None
    details: dict[str, Any] = {}

    @classmethod
    def of(
        cls, timestamp: str, level: Level, service: str, event: str, fields: dict[str, Any]
    ) -> "Event":
        details = {key: value for key, value in fields.items() if value is not None}
        common = {k: details.pop(k) for k in _COMMON_FIELDS if isinstance(details.get(k), str)}
        return cls(
            v=1,
            timestamp=timestamp,
            level=level,
            service=service,
            event=event,
            details=details,
            **common,
        )

    def record(self) -> dict[str, Any]:
        """The same flat shape as a log line."""
        names = ("timestamp", "level", "service", "event", *_COMMON_FIELDS)
        head = {name: value for name in names if (value := getattr(self, name)) is not None}
        return head | {key: value for key, value in self.details.items() if key not in head}


@dataclass(frozen=True)
class Topic(Generic[Value]):
    """One kind of retained state. Times are in seconds."""

    name: str
    value_type: type[Value]
    ask_every: float
    """How often a reader asks the owners whether they are still there."""
    stale_after: float
    """The longest that an answer keeps an owner's state fresh."""
    forget_after: float
    """How long a reader keeps the state of an owner that has gone silent."""


class Frame(msgspec.Struct, kw_only=True, tag_field="kind"):
    """From an owner. `epoch` names one life of it; `seq` counts that life's updates."""

    v: Literal[1]
    epoch: str
    seq: int


class Update(Frame, tag="update"):
    whole: bool
    """`put` is the entire state, so this update needs no earlier one."""
    version: int
    put: dict[str, msgspec.Raw]
    delete: list[str]


class Part(Frame, tag="part"):
    """A piece of an update that is too large for one message."""

    index: int
    count: int
    data: bytes


class Alive(Frame, tag="alive"):
    """Nothing has changed since update `seq`, and that may be relied on for `valid_for` seconds.

    The time counts from when each reader asked, by that reader's own clock. So an answer that was
    held up on the way cannot pass for a recent one, and no two clocks need to agree.
    """

    asked: dict[str, float]
    valid_for: float


class Closed(Frame, tag="closed"):
    """The owner has stopped, so its state is stale from now on."""


class Ask(msgspec.Struct, kw_only=True):
    """From a reader: answer with `Alive`, after the whole state if `resend` is set."""

    v: Literal[1]
    reader: str
    at: float
    resend: bool


_encoder = msgspec.json.Encoder(enc_hook=str)


def encode(message: object) -> bytes:
    try:
        return _encoder.encode(message)
    except UnicodeEncodeError:  # a file name that is not UTF-8
        return to_json(msgspec.to_builtins(message, enc_hook=str)).encode()


decode_event = msgspec.json.Decoder(Event).decode
decode_frame = msgspec.json.Decoder(Update | Part | Alive | Closed).decode
decode_ask = msgspec.json.Decoder(Ask).decode

# What decoding raises for bytes that are not the message they should be.
UNREADABLE = (ValueError, RecursionError)
