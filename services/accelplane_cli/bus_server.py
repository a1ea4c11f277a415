"""`accelplane bus`: NATS with TLS, and a client certificate for each role, all kept renewed."""

import argparse
import json
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import anyio
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from accelplane_api.flags import dns_label
from accelplane_api.install.names import BUS, BUS_AUTHORITY, BUS_PORT, BUS_SECRETS, service_hosts
from accelplane_api.names import NAMESPACE
from accelplane_bus.permissions import PERMISSIONS
from accelplane_kube.certificates.keeper import SECRET, Keeper, Secret, replace_data, write_files
from accelplane_kube.certificates.order import BUNDLE, Data, Leaf
from accelplane_kube.client import Api, open_api
from accelplane_kube.credentials import add_kubeconfig_flag
from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import Address, add_flag, add_health_flag, add_log_flags, address
from accelplane_runtime.logs import configure_logging, log
from accelplane_runtime.monitor import Monitor
from accelplane_runtime.process import run_until_stopped

_LOG_LINE = re.compile(r"\[\d+\] \[(\w+)\] (.*)")
_LONGEST_LINE = 4 * 1024 * 1024


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_kubeconfig_flag(parser)
    for flag, kind, metavar, default, purpose in (
        ("--namespace", dns_label, "NS", NAMESPACE, "where the Secrets are"),
        ("--listen", address, "HOST:PORT", f":{BUS_PORT}", "for clients"),
        ("--nats-server", str, "PROGRAM", "/usr/sbin/nats-server", "the server to run"),
    ):
        described = f"{purpose} (default: {default})"
        add_flag(parser, flag, type=kind, metavar=metavar, default=default, help=described)
    add_flag(parser, "--work-dir", type=Path, metavar="DIR", required=True, help="for NATS's files")
    add_health_flag(parser)
    add_log_flags(parser)


def run(args: argparse.Namespace) -> int:
    configure_logging("bus", args.log_format, args.log_level)
    return run_until_stopped(lambda: _serve(args))


async def _serve(args: argparse.Namespace) -> None:
    monitor = Monitor(args.health_listen)
    nats = _Nats(args.nats_server, args.listen, args.work_dir.absolute())
    monitor.ready_when(lambda: None if nats.ready else "NATS to listen")
    leaves = (
        Leaf("server", BUS, service_hosts(BUS, args.namespace)),
        *(Leaf(role, role) for role in PERMISSIONS),
    )
    async with (
        open_api(args.kubeconfig, "bus", lean=True) as api,
        anyio.create_task_group() as tasks,
    ):
        keeper = Keeper(api, args.namespace, BUS_AUTHORITY, leaves, monitor.metrics)
        for name in BUS_SECRETS.values():
            keeper.follow(SECRET, Secret, name, args.namespace)
        tasks.start_soon(monitor.serve)
        await tasks.start(keeper.run, nats.use, lambda data: _hand_out(api, args.namespace, data))
        await nats.run()


async def _hand_out(api: Api, namespace: str, data: Data) -> None:
    """A role's Secret holds its own key alone."""
    for role, name in BUS_SECRETS.items():
        own = {f"tls.{part}": data[f"{role}.{part}"] for part in ("crt", "key")}
        wanted = own | {BUNDLE: data[BUNDLE]}
        secret = await api.get(SECRET.path(namespace, name), Secret)
        if secret.data != wanted:
            await replace_data(api, secret, wanted)


class _Nats:
    def __init__(self, program: str, listen: Address, folder: Path) -> None:
        self.ready = False
        self._program = program
        self._listen = listen
        self._folder = folder
        self._process: Process | None = None
        self._must_reload = False

    def use(self, data: Data) -> None:
        files = {name: data[name] for name in (BUNDLE, "server.crt", "server.key")}
        write_files(self._folder, files | {"nats.conf": self._config()})
        self._must_reload = self._process is not None
        self._reload()

    async def run(self) -> None:
        argv = [self._program, "--config", str(self._folder / "nats.conf")]
        try:
            self._process = await anyio.open_process(argv, stderr=subprocess.STDOUT)
        except OSError as error:
            raise UserError(
                f"cannot run {self._program}: {error.strerror}; change --nats-server"
            ) from error
        async with self._process as process:  # killed if we are cancelled; it stores nothing
            assert process.stdout is not None
            output = BufferedByteReceiveStream(process.stdout)
            with suppress(anyio.IncompleteRead):
                while True:
                    line = await output.receive_until(b"\n", _LONGEST_LINE)
                    self._relay(line.decode(errors="replace"))
        raise UserError(f"nats-server ended with {process.returncode}; see the lines above")

    def _reload(self) -> None:
        """Clients stay connected. Before NATS is ready, the signal would end it."""
        if self._process is not None and self.ready and self._must_reload:
            self._must_reload = False
            with suppress(ProcessLookupError):
                self._process.send_signal(signal.SIGHUP)

    def _relay(self, line: str) -> None:
        """What NATS calls an error is a client's doing, such as a refused handshake."""
        found = _LOG_LINE.match(line)
        level, message = found.groups() if found else ("", line)
        write = log.info if level == "INF" else log.warning
        write("nats.message", reason=message[:1000])
        if message == "Server is ready":
            self.ready = True
            self._reload()

    def _config(self) -> bytes:
        users = [
            {"user": f"CN={role}", "permissions": permissions._asdict()}
            for role, permissions in PERMISSIONS.items()
        ]
        config = {
            "host": self._listen.host or "0.0.0.0",
            "port": self._listen.port,
            "logtime": False,
            "tls": {
                "cert_file": str(self._folder / "server.crt"),
                "key_file": str(self._folder / "server.key"),
                "ca_file": str(self._folder / BUNDLE),
                "verify_and_map": True,
                "timeout": 5,
            },
            "authorization": {"users": users, "timeout": 10},
        }
        return json.dumps(config, indent=2, ensure_ascii=False).encode()
