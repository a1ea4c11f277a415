"""The ioctls of the two FPGA drivers: DFL (`linux/fpga-dfl.h`) and OPAE (`intel-fpga.h`)."""

import fcntl
import os
import struct
from array import array
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True)
class Request:
    """An ioctl's number, and its argument as `name:type` fields in `struct`'s notation."""

    number: int
    fields: str = ""

    @property
    def types(self) -> dict[str, str]:
        return dict(field.split(":") for field in self.fields.split())

    @property
    def layout(self) -> struct.Struct:
        return struct.Struct("=" + "".join(self.types.values()))

    def send(self, node: Path, **inputs: int) -> "Reply":
        """`argsz` is filled in; other fields are 0 unless given. Raises IoctlFailed."""
        inputs["argsz"] = self.layout.size
        argument = bytearray(self.layout.pack(*(inputs.get(name, 0) for name in self.types)))

        def outputs() -> dict[str, int]:
            return dict(zip(self.types, self.layout.unpack(argument), strict=True))

        try:
            descriptor = os.open(node, os.O_RDWR | os.O_NOCTTY)
            try:
                if argument:
                    result = _in_place(descriptor, self.number, argument)
                else:
                    result = fcntl.ioctl(descriptor, self.number)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise IoctlFailed(str(error.strerror), outputs()) from None
        return Reply(result, outputs())


class Reply(NamedTuple):
    result: int
    fields: dict[str, int]


class IoctlFailed(Exception):
    def __init__(self, reason: str, fields: dict[str, int]) -> None:
        super().__init__(reason)
        self.fields = fields


def _in_place(descriptor: int, number: int, argument: bytearray) -> int:
    """Keeps what the driver wrote even if it fails, which is when OPAE's status matters.

    Python passes a copy of a buffer of up to 1024 bytes, and drops that copy on an error.
    """
    padded = argument.ljust(1025, b"\0")
    try:
        return int(fcntl.ioctl(descriptor, number, padded, True))
    finally:
        argument[:] = padded[: len(argument)]


class Driver(NamedTuple):
    api_version: Request
    port_info: Request
    region_info: Request
    port_pr: Request
    port_release: Request
    port_assign: Request


_REGION_INFO = "argsz:I flags:I index:I padding:I size:Q offset:Q"
_PORT_PR = "argsz:I flags:I port_id:I buffer_size:I buffer_address:Q"

DFL = Driver(
    api_version=Request(0xB600),
    port_info=Request(0xB641, "argsz:I flags:I num_regions:I num_umsgs:I"),
    region_info=Request(0xB642, _REGION_INFO),
    port_pr=Request(0xB680, _PORT_PR),
    port_release=Request(0x4004B681, "port_id:I"),
    port_assign=Request(0x4004B682, "port_id:I"),
)
OPAE = Driver(
    api_version=Request(0xB500),
    port_info=Request(
        0xB541, "argsz:I flags:I capability:I num_regions:I num_umsgs:I num_uafu_irqs:I"
    ),
    region_info=Request(0xB542, _REGION_INFO),
    port_pr=Request(0xB580, _PORT_PR + " status:Q"),
    port_release=Request(0xB581, "argsz:I flags:I port_id:I"),
    port_assign=Request(0xB582, "argsz:I flags:I port_id:I"),
)


DRIVERS = {"dfl": DFL, "opae": OPAE}


def reconfigure(driver: Driver, fme: Path, port_id: int, payload: "array[int]") -> None:
    """Partial reconfiguration of one port. Raises IoctlFailed, with OPAE's status in its text."""
    address, size = payload.buffer_info()
    try:
        reply = driver.port_pr.send(fme, port_id=port_id, buffer_size=size, buffer_address=address)
        if reply.fields.get("status"):
            raise IoctlFailed("the card reported an error", reply.fields)
    except IoctlFailed as error:
        if status := error.fields.get("status"):
            raise IoctlFailed(f"{error} (status {status:#x})", error.fields) from None
        raise
