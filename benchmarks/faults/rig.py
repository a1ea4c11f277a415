"""The cluster under test. Each part is a process, and each link runs through a proxy."""

import os
import signal
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import msgspec

from accelplane_api import manifests
from accelplane_sim import children, installation
from accelplane_sim.access import write_kubeconfig
from accelplane_sim.description import NodeDescription
from accelplane_sim.node import Node
from accelplane_sim.ports import Ports
from benchmarks.faults.credentials import Tokens, WebhookCertificate, issue_bus_certificate
from benchmarks.faults.layout import GPU_SHARES, NAMESPACES, NODES, ORDINARY, PARTS
from benchmarks.faults.plane import API_SERVER, Plane
from tests.support.cluster import Cluster
from tests.support.nats import nats_program
from tests.support.proxy import TcpProxy
from tests.support.services import ACCELPLANE


class Process:
    def __init__(self, argv, log_file):
        self.log_file = log_file
        self.wanted = False
        """Whether it should be alive."""
        self._argv = argv

    def start(self):
        env = os.environ | {"TMPDIR": str(self.log_file.parent)}  # for what a killed one leaves
        with self.log_file.open("ab") as log:
            self.child = children.spawn(self._argv, stdout=log, stderr=log, env=env)
        self.wanted = True

    def kill(self):
        if self.wanted:
            self.wanted = False
            self.child.kill()
            self.child.wait()

    def freeze(self):
        self.child.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.child.send_signal(signal.SIGCONT)


class ApiServer(Process):
    def __init__(self, plane):
        self.wanted = True
        self._plane = plane

    @property
    def child(self):
        return self._plane.children[API_SERVER]

    def start(self):
        self._plane.start_api_server()
        self.wanted = True


@contextmanager
def running_rig(directory):
    with ExitStack() as cleanup:
        yield Rig(directory, cleanup)


class Rig:
    def __init__(self, directory, cleanup):
        self.directory = directory
        self.logs = directory / "logs"
        self.logs.mkdir()
        self.processes = {}
        self.links = {}
        """By (part, "api" or "bus"); ("api", "webhook") is the webhook's Service."""
        self.health = {}
        self.nodes = {}
        self._cleanup = cleanup
        self._ports = cleanup.enter_context(closing(Ports()))
        self.plane = Plane(directory, cleanup)
        self.plane.start()
        cleanup.callback(self.plane.stop)
        self.processes["api"] = ApiServer(self.plane)
        self._install()
        self._add_nats()
        self._add_webhooks()
        for name in PARTS["controller"]:
            self._add_service(name, "--leader-elect", f"--viewer-listen={self._ports.reserve()}")
        for node, agent, kubelet in zip(NODES, PARTS["agent"], PARTS["kubelet"], strict=True):
            self._add_node(node, agent, kubelet)

    def start(self):
        for process in self.processes.values():
            if not process.wanted:
                process.start()

    def issue_token(self, name):
        kubeconfig = self.directory / f"{name}.conf"
        account = f"accelplane-{name.partition('-')[0]}"
        self.tokens.issue(kubeconfig, account, self.links[name, "api"].url)
        return kubeconfig

    def _install(self):
        names = (*NAMESPACES, ORDINARY)
        spaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": n}} for n in names]
        Cluster(self.directory).apply(*manifests.crds(), *manifests.accounts(), *spaces)
        installation.waiting_for_crds(self.plane.admin)
        self.tokens = Tokens(self.plane.admin)

    def _add_nats(self):
        self.bus_certificates = folder = self.directory / "bus"
        issue_bus_certificate(folder)
        address = self._ports.reserve()
        self.bus_url = f"tls://{address}"
        tls = {"tlscert": "tls.crt", "tlskey": "tls.key", "tlscacert": "ca.crt"}
        flags = ["--tlsverify", *(f"--{flag}={folder / name}" for flag, name in tls.items())]
        self._add("nats", nats_program(), "-a", address.host, "-p", address.port, *flags)

    def _add_webhooks(self):
        self.webhooks = {name: self._ports.reserve() for name in PARTS["webhook"]}
        service = self._link("api", "webhook", *(f"https://{at}" for at in self.webhooks.values()))
        self.certificate = WebhookCertificate(self.plane.admin, self.directory / "webhook", service)
        self.certificate.issue()
        for name, at in self.webhooks.items():
            self._add_service(name, f"--listen={at}", f"--cert-dir={self.certificate.directory}")

    def _add_node(self, name, agent, kubelet):
        settings = {"fpga": {"mode": NODES[name]}, "gpu": {"sharedDevNum": GPU_SHARES}}
        description = msgspec.convert({"name": name, "agent": settings}, NodeDescription)
        node = self.nodes[name] = Node(description, self.directory / name)
        authority = self.plane.authority
        identity = authority.issue(f"system:node:{name}", groups=["system:nodes"])
        url = self._link(kubelet, "api", self.plane.url)
        write_kubeconfig(node.kubeconfig, url, authority.certificate, identity)
        program = Path(__file__).with_name("kubelet.py")
        self._add(kubelet, sys.executable, "-P", program, name, node.kubelet_dir, node.kubeconfig)
        self._add_service(agent, *node.agent_flags())

    def _add_service(self, name, *flags):
        self._link(name, "api", self.plane.url)
        self.health[name] = self._ports.reserve()
        self._add(
            name,
            *ACCELPLANE,
            name.partition("-")[0],
            *flags,
            f"--kubeconfig={self.issue_token(name)}",
            f"--bus={self._link(name, 'bus', self.bus_url)}",
            f"--bus-cert-dir={self.bus_certificates}",
            f"--health-listen={self.health[name]}",
        )

    def _add(self, name, *argv):
        self.processes[name] = Process(argv, self.logs / f"{name}.log")
        self._cleanup.callback(self.processes[name].kill)

    def _link(self, source, target, *urls):
        self.links[source, target] = self._cleanup.enter_context(TcpProxy(*urls))
        return self.links[source, target].url
