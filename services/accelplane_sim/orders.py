"""What `accelplane sim` commands ask of a running simulator: a line of JSON each way."""

from pathlib import Path
from typing import Literal

import msgspec

from accelplane_kubelet.sockets import dial
from accelplane_runtime.errors import UserError
from accelplane_sim.hardware import DeviceSpec
from accelplane_sim.workspace import control_socket

MAX_ORDER_BYTES = 64 * 1024
_ANSWER_SECONDS = 150

Endpoint = Literal["pods", "pod-resources"]
Behaviour = Literal["ok", "refuse", "hang", "403", "garbage"]


class List(msgspec.Struct, tag=True):
    pass


class Plug(msgspec.Struct, tag=True):
    node: str
    device: DeviceSpec


class ChangeDevice(msgspec.Struct, tag=True):
    verb: Literal["unplug", "fail", "heal"]
    node: str
    device: str


class ChangePart(msgspec.Struct, tag=True):
    verb: Literal["stop", "start", "restart"]
    part: str
    node: str | None


class ChangeListing(msgspec.Struct, tag=True):
    node: str
    endpoint: Endpoint
    behaviour: Behaviour


Order = List | Plug | ChangeDevice | ChangePart | ChangeListing


class PartState(msgspec.Struct, rename="camel"):
    part: str
    node: str | None
    state: Literal["running", "stopped", "ended"]
    pid: int | None
    health_address: str | None


class DeviceState(msgspec.Struct):
    node: str
    device: str
    state: Literal["working", "failed"]
    spec: DeviceSpec


class Listing(msgspec.Struct):
    parts: list[PartState]
    devices: list[DeviceState]


class Answer(msgspec.Struct):
    refusal: str | None = None
    device: str | None = None
    listing: Listing | None = None


def send(directory: Path, order: Order) -> Answer:
    """Raises UserError if no simulator runs in `directory`, or if it refuses."""
    try:
        line = msgspec.json.encode(order) + b"\n"
    except UnicodeError:
        raise UserError("a name is not UTF-8; `accelplane sim list` shows the names") from None
    if len(line) > MAX_ORDER_BYTES:
        raise UserError("a name is too long; `accelplane sim list` shows the names")
    try:
        with dial(control_socket(directory)) as connection, connection.makefile("rb") as answers:
            connection.settimeout(_ANSWER_SECONDS)
            connection.sendall(line)
            answer = msgspec.json.decode(answers.readline(), type=Answer)
    except (FileNotFoundError, NotADirectoryError, ConnectionRefusedError):
        raise UserError(
            f"no simulator is ready in {directory}; start one with `accelplane sim up` and wait "
            "for sim.ready, or pass the --dir that it was started with"
        ) from None
    except PermissionError:
        raise UserError(f"{directory} is another user's; run this as that user") from None
    except (OSError, msgspec.DecodeError):
        raise UserError(f"the simulator in {directory} did not answer; see its log") from None
    if answer.refusal is not None:
        raise UserError(answer.refusal)
    return answer
