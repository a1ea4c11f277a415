"""Real etcd, kube-apiserver, scheduler and controller manager, as children of this process."""

import json
import os
import platform
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from accelplane_runtime.errors import UserError
from accelplane_runtime.flags import Address
from accelplane_runtime.pki import Authority, write_private
from accelplane_sim import children
from accelplane_sim.access import Admin, write_kubeconfig
from accelplane_sim.ports import LOOPBACK, Ports
from accelplane_sim.programs import Checkpoint

Flags = Mapping[str, object]

_MASTERS = ["system:masters"]
_START_SECONDS = 180
_AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {
            "level": "None",
            "users": [
                "system:apiserver",
                "system:kube-scheduler",
                "system:kube-controller-manager",
            ],
        },
        {"level": "Metadata"},
    ],
}


class ControlPlane:
    """An empty cluster. It owns `kubeconfig`, `audit.log` and `control-plane/` in `directory`.

    The API server listens on `listen` (port 0: any free one), and its certificate also names
    `hosts`. `flags` adds to or replaces a program's flags, as in
    `{"kube-apiserver": {"advertise-address": "192.0.2.1"}}`; None as a value removes one.
    """

    url: str
    admin: Admin

    def __init__(
        self,
        directory: Path,
        programs: Mapping[str, Path],
        *,
        listen: Address = Address(LOOPBACK, 0),  # noqa: B008 (a tuple)
        hosts: Sequence[str] = (),
        flags: Mapping[str, Flags] | None = None,
        authority: Authority | None = None,
    ) -> None:
        self.authority = authority or Authority.create("accelplane-sim")
        self.kubeconfig = directory / "kubeconfig"
        self.audit_log = directory / "audit.log"
        self.state = directory / "control-plane"
        self.ca = self.state / "ca.crt"
        self.children: dict[str, children.Child] = {}
        self._programs = programs
        self._ports = Ports()
        self._listen = listen
        self._hosts = [LOOPBACK, "localhost", "kubernetes.default.svc", "10.96.0.1", *hosts]
        self._flags = flags or {}

    def start(self, checkpoint: Checkpoint = lambda: None) -> None:
        """Returns once pods can be created in `default`. If it fails, nothing is left running."""
        try:
            self._start(checkpoint)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """The cluster's data is thrown away, so there is nothing to wait for."""
        while self.children:
            _, child = self.children.popitem()
            child.kill()
            child.wait()
        self._ports.close()
        shutil.rmtree(self.state / "etcd", ignore_errors=True)

    def check(self) -> None:
        """Raises UserError if one of the programs has ended."""
        for name, child in self.children.items():
            if child.poll() is not None:
                log_file = self.state / f"{name}.log"
                last_line = log_file.read_bytes().strip().rpartition(b"\n")[2]
                raise UserError(
                    f"{self._programs[name]} ended ({children.ending(child)}); {log_file} ends "
                    f"with: {last_line[-400:].decode(errors='replace')}"
                )

    def kubeconfig_for(self, path: Path, user: str, groups: Sequence[str]) -> Path:
        credential = self.authority.issue(user, groups=groups)
        return write_kubeconfig(path, self.url, self.authority.certificate, credential)

    def _start(self, checkpoint: Checkpoint) -> None:
        if self.state.exists():
            shutil.rmtree(self.state)
        self.state.mkdir(mode=0o700, parents=True)
        client_port, peer_port = self._ports.reserve().port, self._ports.reserve().port
        api_port = self._listen.port or self._ports.reserve().port
        host = LOOPBACK if self._listen.host in ("", "0.0.0.0") else self._listen.host
        self.url = f"https://{Address(host, api_port)}"
        credential = self.authority.issue("admin", groups=_MASTERS)
        self.admin = Admin(self.url, self.authority.certificate, credential)
        write_private(self.ca, self.authority.certificate)
        _, signing_key = self.authority.issue("tokens").write(self.state, "tokens")

        serving = self.authority.issue("control-plane", hosts=self._hosts)
        certificate, key = serving.write(self.state, "serving")
        tls = {"tls-cert-file": certificate, "tls-private-key-file": key}

        storage = self._start_etcd(client_port, peer_port)
        self._wait("etcd", lambda: _accepts(client_port), checkpoint)
        self._start_api_server(api_port, {**storage, **tls}, signing_key)
        self._wait("the API server", lambda: _serves(self.admin, "/readyz"), checkpoint)
        probes = self._ports.reserve()
        self._start_client(
            "kube-scheduler", {"bind-address": probes.host, "secure-port": probes.port, **tls}
        )
        self._start_client(
            "kube-controller-manager",
            {
                "root-ca-file": self.ca,
                "service-account-private-key-file": signing_key,
                "flex-volume-plugin-dir": self.state / "flex",
            },
        )
        account = "/api/v1/namespaces/default/serviceaccounts/default"
        self._wait("the controller manager", lambda: _serves(self.admin, account), checkpoint)
        scheduler = Admin(f"https://{probes}", self.authority.certificate, credential)
        self._wait("the scheduler", lambda: _serves(scheduler, "/readyz"), checkpoint)
        write_kubeconfig(self.kubeconfig, self.url, self.authority.certificate, credential)

    def _start_etcd(self, client_port: int, peer_port: int) -> Flags:
        """Returns the API server's flags for it. No other certificate is let in."""
        authority = Authority.create("accelplane-sim-etcd")
        ca = self.state / "etcd-ca.crt"
        write_private(ca, authority.certificate)
        certificate, key = authority.issue("etcd", hosts=[LOOPBACK]).write(self.state, "etcd")
        clients, peers = (f"https://{LOOPBACK}:{port}" for port in (client_port, peer_port))
        tls = {
            "cert-file": certificate,
            "key-file": key,
            "trusted-ca-file": ca,
            "client-cert-auth": "true",
        }
        flags = {
            "data-dir": self.state / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
            "unsafe-no-fsync": "true",  # the data is thrown away at the next start
            "heartbeat-interval": 20,  # a lone member still waits to elect itself
            "election-timeout": 100,
            **tls,
            **{f"peer-{name}": value for name, value in tls.items()},
        }
        if self._etcd_is_old():  # or reads of a quiet resource fail: "Too large resource version"
            flags["experimental-watch-progress-notify-interval"] = "1s"
        self._spawn("etcd", flags)
        return {
            "etcd-servers": clients,
            "etcd-cafile": ca,
            "etcd-certfile": certificate,
            "etcd-keyfile": key,
        }

    def _etcd_is_old(self) -> bool:
        argv = [self._programs["etcd"], "--version"]
        with children.spawn(
            argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=_environment()
        ) as child:
            return b"etcd Version: 3.4." in child.communicate()[0]

    def _start_api_server(self, port: int, certificates: Flags, signing_key: Path) -> None:
        policy = self.state / "audit-policy.json"
        policy.write_text(json.dumps(_AUDIT_POLICY))
        write_private(self.audit_log, b"")
        flags = {
            "bind-address": self._listen.host or "0.0.0.0",
            "secure-port": port,
            "advertise-address": LOOPBACK,
            "endpoint-reconciler-type": "none",
            "cert-dir": self.state,
            "client-ca-file": self.ca,
            "service-account-key-file": signing_key,
            "service-account-signing-key-file": signing_key,
            "service-account-issuer": "https://kubernetes.default.svc",
            "service-cluster-ip-range": "10.96.0.0/24",
            "authorization-mode": "Node,RBAC",
            "allow-privileged": "true",
            "enable-aggregator-routing": "true",
            "audit-policy-file": policy,
            "audit-log-path": self.audit_log,
            "audit-log-maxsize": 100,
            "audit-log-maxbackup": 1,
        }
        self._spawn("kube-apiserver", {**certificates, **flags})

    def _start_client(self, name: str, flags: Flags) -> None:
        kubeconfig = self.kubeconfig_for(self.state / f"{name}.conf", f"system:{name}", _MASTERS)
        self._spawn(
            name, {"kubeconfig": kubeconfig, "leader-elect": "false", "secure-port": 0, **flags}
        )

    def _spawn(self, name: str, flags: Flags) -> None:
        chosen = {**flags, **self._flags.get(name, {})}
        argv = [f"--{flag}={value}" for flag, value in chosen.items() if value is not None]
        with (self.state / f"{name}.log").open("wb") as output:
            self.children[name] = children.spawn(
                [self._programs[name], *argv], stdout=output, stderr=output, env=_environment()
            )

    def _wait(self, what: str, ready: Callable[[], bool], checkpoint: Checkpoint) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not ready():
            checkpoint()
            self.check()
            if time.monotonic() > deadline:
                raise UserError(
                    f"{what} is not ready after {_START_SECONDS} s; see the logs in {self.state}"
                )
            time.sleep(0.1)


def _serves(server: Admin, path: str) -> bool:
    try:
        return server.request("GET", path, timeout=2)[0] == 200
    except OSError:
        return False


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _environment() -> dict[str, str]:
    """Ours, less what would send the programs to a proxy or another cluster, or upset a flag."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ETCD_", "KUBERNETES_")) and not name.upper().endswith("_PROXY")
    }
    if platform.machine() == "aarch64":
        kept["ETCD_UNSUPPORTED_ARCH"] = "arm64"  # etcd 3.4 runs there only when told to
    return kept
