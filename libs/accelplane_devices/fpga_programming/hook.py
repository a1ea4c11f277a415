"""The OCI `createRuntime` hook: programs a container's ports with the functions it asks for.

The container's environment is its author's to choose, and this runs as root on the host. So only
hex ids are taken from it, and everything is checked before the first port is touched.
"""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, NamedTuple

from accelplane_devices import sysfs
from accelplane_devices.fpga.layout import Port, list_ports
from accelplane_devices.fpga_programming.bitstream import (
    STORE,
    SUFFIXES,
    Bitstream,
    hex_id,
    open_bitstream,
)
from accelplane_devices.fpga_programming.programming import check_fit, id_or_nothing, program
from accelplane_devices.host import Host
from accelplane_runtime.errors import UserError

MAX_JSON_BYTES = 16 * 1024 * 1024
MAX_FUNCTIONS = 1024

_REGION, _AFU = "FPGA_REGION_", "FPGA_AFU_"
_PORT_PREFIXES = ("dfl-port.", "intel-fpga-port.")
_BY_WEBHOOK = "the FPGA admission webhook sets these for a function in region mode"


class Wish(NamedTuple):
    key: str
    interface_id: str
    afu_id: str


def main(host: Host | None = None) -> int:
    try:
        run(host or Host(), sys.stdin.buffer)
    except (UserError, sysfs.SysfsError) as error:
        print(f"intel-fpga-crihook: {error}", file=sys.stderr)
        return 1
    return 0


def run(host: Host, state: BinaryIO) -> None:
    env, devices = _container(_decode(state, "the container's state on stdin"))
    matched = _match(host, _wishes(env), devices)
    with ExitStack() as files:
        work = []
        for wish, port in matched:
            if id_or_nothing(port.afu_id) != wish.afu_id:
                bitstream = files.enter_context(open_bitstream(_stored(host, wish)))
                _check_name(wish, bitstream)
                check_fit(port, bitstream)
                work.append((port, bitstream))
        for port, bitstream in work:
            program(host, port, bitstream)


def _decode(file: BinaryIO, what: str) -> object:
    text = file.read(MAX_JSON_BYTES + 1)
    if len(text) > MAX_JSON_BYTES:
        raise UserError(f"{what} is larger than the limit of {MAX_JSON_BYTES >> 20} MiB")
    try:
        return json.loads(text.decode(errors="replace"))
    except (ValueError, RecursionError):
        raise UserError(f"{what} is not JSON; only a container runtime runs this hook") from None


def _container(state: object) -> tuple[list[object], list[str]]:
    """Its environment, and the names of its device nodes."""
    bundle = state.get("bundle") if isinstance(state, dict) else None
    if not (isinstance(bundle, str) and bundle):
        raise UserError("the container's state on stdin names no bundle")
    path = Path(bundle, "config.json")
    try:
        with path.open("rb") as file:
            config = _decode(file, repr(str(path)))
    except (OSError, ValueError) as error:
        raise UserError(f"cannot read the bundle's config.json: {error}") from None
    env, devices = _entries(config, "process", "env"), _entries(config, "linux", "devices")
    paths = (device.get("path") for device in devices if isinstance(device, dict))
    return env, [os.path.basename(path) for path in paths if isinstance(path, str)]


def _entries(config: object, section: str, key: str) -> list[object]:
    fields = config.get(section) if isinstance(config, dict) else None
    entries = fields.get(key) if isinstance(fields, dict) else None
    if not (isinstance(entries, list) and entries):
        raise UserError(f"the bundle's config.json has no {section}.{key}")
    return entries


def _wishes(env: list[object]) -> list[Wish]:
    pairs = (entry.partition("=") for entry in env if isinstance(entry, str))
    values = {name: value for name, equals, value in pairs if equals}
    keys = [name.removeprefix(_REGION) for name in values if name.startswith(_REGION)]
    if not keys:
        raise UserError(f"the container has no {_REGION}<n> variable; {_BY_WEBHOOK}")
    if len(keys) > MAX_FUNCTIONS:
        raise UserError(f"the container asks for more than {MAX_FUNCTIONS} functions")

    def identifier(name: str) -> str:
        if name not in values:
            raise UserError(f"the container has no variable {name[:80]!r}; {_BY_WEBHOOK}")
        if (found := hex_id(values[name])) is None:
            raise UserError(f"the container's {name[:80]!r} must be 8 to 40 hex digits")
        return found

    keys.sort(key=lambda key: sysfs.natural(key[:80]))
    return [Wish(key[:80], identifier(_REGION + key), identifier(_AFU + key)) for key in keys]


def _match(host: Host, wishes: list[Wish], devices: list[str]) -> list[tuple[Wish, Port]]:
    """Each wish gets its own port. Ports that already hold a wanted function are placed first."""
    on_host = {port.name: port for port in list_ports(host)}
    free: dict[Port, str] = {}
    seen = []
    for name in dict.fromkeys(name for name in devices if name.startswith(_PORT_PREFIXES)):
        if name not in on_host:
            seen.append(f"{name[:80]!r} is not on this host")
            continue
        try:
            free[on_host[name]] = on_host[name].fme().interface_id()
            seen.append(f"{name} has {free[on_host[name]]}")
        except sysfs.SysfsError as error:
            seen.append(f"{name}: {error}")

    chosen: dict[int, Port] = {}
    for holding in (True, False):
        for index, wish in enumerate(wishes):
            fitting = (
                port
                for port, interface_id in free.items()
                if interface_id == wish.interface_id
                and (not holding or id_or_nothing(port.afu_id) == wish.afu_id)
            )
            if index not in chosen and (port := next(fitting, None)):
                chosen[index] = port
                del free[port]
    for index, wish in enumerate(wishes):
        if index not in chosen:
            raise UserError(
                f"no port with interface {wish.interface_id} is left for {_REGION + wish.key!r} "
                f"({'; '.join(seen) or 'the container has no FPGA port'}); "
                "request one region for each function"
            )
    return [(wish, chosen[index]) for index, wish in enumerate(wishes)]


def _stored(host: Host, wish: Wish) -> Path:
    name = f"{wish.interface_id}/{wish.afu_id}"
    for suffix in SUFFIXES:
        if os.path.lexists(path := host.path(f"{STORE}/{name}{suffix}")):
            return path
    raise UserError(f"{name}: bitstream not found in {STORE}; add it with `fpga_tool install`")


def _check_name(wish: Wish, bitstream: Bitstream) -> None:
    if wish.afu_id not in (bitstream.unique_id, bitstream.afu_id):
        raise UserError(
            f"{bitstream.path} holds {bitstream.unique_id}, not the {wish.afu_id} of its name; "
            "remove it, and add bitstreams with `fpga_tool install`"
        )
