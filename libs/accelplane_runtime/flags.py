"""Command-line flags that services share. Each can also be set as `ACCELPLANE_<FLAG>`."""

import argparse
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from accelplane_runtime.logs import FORMATS, LEVELS

_SECONDS_PER_UNIT = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_DURATION_PART = re.compile(r"([0-9]+(?:\.[0-9]+)?)(ms|s|m|h)")
_BOOLEANS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def address(text: str) -> Address:
    """`HOST:PORT`, `[IPv6]:PORT`, or `:PORT` for every interface."""
    host, colon, port = text.rpartition(":")
    if not colon or not re.fullmatch(r"[0-9]{1,5}", port) or int(port) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT; try 127.0.0.1:8080 or :8080")
    return Address(host.removeprefix("[").removesuffix("]"), int(port))


def duration(text: str) -> float:
    """Seconds, from a number or from Kubernetes' spelling: `250ms`, `30s`, `1h30m`."""
    spelt = text + "s" if text[-1:].isdigit() and text.replace(".", "", 1).isdigit() else text
    parts = _DURATION_PART.findall(spelt)
    if not parts or "".join(map("".join, parts)) != spelt:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration; try 30s, 5m or 1h30m")
    return sum(float(amount) * _SECONDS_PER_UNIT[unit] for amount, unit in parts)


def boolean(text: str) -> bool:
    try:
        return _BOOLEANS[text.lower()]
    except KeyError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false") from None


def add_flag(parser: argparse.ArgumentParser, flag: str, **options: Any) -> None:
    """`add_argument`, with the default taken from the flag's environment variable if it is set.

    With `type=boolean` the flag is a switch: `--flag` or `--flag=false`.
    """
    variable = "ACCELPLANE_" + flag.removeprefix("--").upper().replace("-", "_")
    if options.get("type") is boolean:
        options = {"nargs": "?", "const": True, "default": False, "metavar": "BOOL"} | options
    if value := os.environ.get(variable, "").strip():
        if "choices" in options and value not in options["choices"]:
            parser.error(f"{variable}={value!r}: use one of {', '.join(options['choices'])}")
        options |= {"default": value, "required": False}  # argparse converts a text default
    parser.add_argument(flag, **options)


def add_log_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "--log-format", choices=FORMATS, default="json", help="default: json")
    add_flag(parser, "--log-level", choices=LEVELS, default="info", help="default: info")


def add_health_flag(parser: argparse.ArgumentParser) -> None:
    add_flag(
        parser,
        "--health-listen",
        type=address,
        metavar="HOST:PORT",
        help="serve /healthz, /readyz and /metrics here (default: nowhere)",
    )


def add_service_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(parser, "--bus", metavar="URL", help="the event bus, nats://HOST:PORT (default: none)")
    add_flag(
        parser,
        "--bus-cert-dir",
        type=Path,
        metavar="DIR",
        help="use TLS for the bus, with ca.crt and, to sign in, tls.crt and tls.key from here",
    )
    add_health_flag(parser)
    add_log_flags(parser)
