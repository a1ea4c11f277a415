"""The operator's own flags and variables."""

import argparse
import os
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from accelplane_api.flags import object_name
from accelplane_api.operator.containers import BusAccess
from accelplane_api.operator.daemon_set import Install
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.family import Family
from accelplane_api.operator.images import Images, parse_image, pins_in
from accelplane_controller.flags import names_from
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import add_flag


class OperatorSettings(NamedTuple):
    install: Install
    families: tuple[Family[Any], ...]
    resync_period: float


def add_operator_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(
        parser,
        "--devices",
        type=names_from(FAMILIES),
        default=",".join(FAMILIES),
        action=_Accumulate,
        metavar="A,B",
        help="the kinds of device plugin resource to reconcile; may be repeated (default: all)",
    )
    add_flag(
        parser,
        "--plugin-bus",
        type=_public_url,
        metavar="URL",
        help="the bus for plugin pods, or '' for none (default: --bus, less any credential)",
    )
    add_flag(
        parser,
        "--plugin-bus-secret",
        type=object_name,
        metavar="NAME",
        help="a Secret with ca.crt, tls.crt and tls.key for that bus (default: none)",
    )


def operator_settings(args: argparse.Namespace) -> OperatorSettings:
    pins = pins_in(os.environ)
    for name, pin in pins.items():
        if parse_image(pin) is None or pin.startswith("sha256:"):
            raise UserError(f"{name} must be a whole image, as in example.com/name@sha256:...")
    url = _without_credential(args.bus or "") if args.plugin_bus is None else args.plugin_bus
    install = Install(
        namespace=args.namespace,
        images=Images(args.plugin_image, pins),
        pull_secret=os.environ.get("DEVICEPLUGIN_SECRET", "").strip(),
        bus=BusAccess(url, args.plugin_bus_secret or ""),
    )
    families = tuple(FAMILIES[name] for name in dict.fromkeys(args.devices))
    return OperatorSettings(install, families, args.resync_period)


class _Accumulate(argparse.Action):
    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        earlier = getattr(namespace, self.dest)
        setattr(namespace, self.dest, values if earlier is self.default else (*earlier, *values))


def _without_credential(url: str) -> str:
    parts = urlsplit(url)
    return url and f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def _public_url(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if url and ("@" in url or not usable):
        raise argparse.ArgumentTypeError(
            "use nats://HOST:PORT or tls://HOST:PORT with no credential, which anyone who can "
            "read a pod would see; give credentials with --plugin-bus-secret"
        )
    return url
