"""The flags that `agent` and `plugin FAMILY` share."""

import argparse
import os
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from accelplane_kube.credentials import add_kubeconfig_flag
from accelplane_runtime.flags import Address, add_flag, add_service_flags, duration

LEVELZERO_SOCKET = "/var/lib/levelzero/server.sock"
FEATURES_DIR = "/etc/kubernetes/node-feature-discovery/features.d"
_KUBELET_PORT = 10250
_SHORTEST_RESCAN_SECONDS = 0.05


def add_node_flags(parser: argparse.ArgumentParser) -> None:
    add_flag(
        parser,
        "--node-name",
        default=default_node_name(),
        metavar="NAME",
        help="this node's name (default: $NODE_NAME, or else the host name)",
    )
    add_flag(
        parser,
        "--config",
        type=Path,
        metavar="FILE",
        help="a YAML file of settings; changes apply live (default: none)",
    )
    add_flag(parser, "--config-text", metavar="YAML", help="the same settings, in place of a file")
    for flag, kind, default, purpose in (
        ("--kubelet-dir", "DIR", "/var/lib/kubelet", "holds device-plugins/"),
        ("--cdi-dir", "DIR", "/var/run/cdi", "where CDI specs are written"),
        ("--host-root", "DIR", "/", "where sys/ and dev/ are read"),
        ("--features-dir", "DIR", FEATURES_DIR, "where NFD reads feature files, if it exists"),
        ("--levelzero-socket", "PATH", LEVELZERO_SOCKET, "where the Level Zero sidecar listens"),
    ):
        described = f"{purpose} (default: {default})"
        add_flag(parser, flag, type=Path, default=default, metavar=kind, help=described)
    add_flag(
        parser,
        "--rescan-interval",
        type=_interval,
        default="5s",
        metavar="DURATION",
        help="how often to look for changes that send no event, such as health (default: 5s)",
    )
    add_flag(
        parser,
        "--kubelet-url",
        type=_kubelet_url,
        metavar="URL",
        help=f"where the kubelet lists its pods (default: https://$HOST_IP:{_KUBELET_PORT})",
    )
    add_kubeconfig_flag(parser)
    add_flag(parser, "--master", metavar="URL", help="replaces the server of --kubeconfig")
    add_service_flags(parser)


def default_node_name() -> str:
    return os.environ.get("NODE_NAME", "").strip() or socket.gethostname().lower()


def default_kubelet() -> Address | None:
    host = os.environ.get("HOST_IP", "").strip()
    return Address(host, _KUBELET_PORT) if host else None


def _kubelet_url(text: str) -> Address:
    with suppress(ValueError):
        url = urlsplit(text.strip())
        if url.scheme == "https" and url.hostname and url.path in ("", "/", "/pods"):
            return Address(url.hostname, url.port or _KUBELET_PORT)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not https://HOST:PORT, such as https://node:10250"
    )


def _interval(text: str) -> float:
    if (seconds := duration(text)) < _SHORTEST_RESCAN_SECONDS:
        raise argparse.ArgumentTypeError(f"{text!r} is too short; use 50ms or more")
    return seconds
