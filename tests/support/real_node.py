"""A one-node cluster in a sandbox: the real control plane, kubelet, containerd and runc.

Only the hardware is simulated. Its `sys/` and `dev/` are the node's `/sys` and `/dev`, so our
services run there with their default paths.
"""

import contextlib
import hashlib
import io
import json
import platform
import subprocess
import sys
import tarfile

from tests.support.cluster import Cluster
from tests.support.debian import unpacked
from tests.support.sandbox import FILES, Sandbox, require_root
from tests.support.services import ACCELPLANE, Service
from tests.support.waiting import wait_for

ADDRESS = "192.0.2.1"
BUSYBOX = "localhost/busybox:1"
PAUSE = "localhost/pause:1"

CONTAINERD = f"""
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
restrict_oom_score_adj = true # root may lack CAP_SYS_RESOURCE
disable_apparmor = true # profiles belong to the host's kernel
enable_cdi = true
cdi_spec_dirs = ["/var/run/cdi"]
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "/run/cni/net.d" }}
"""
POD_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": "pods",
            "isDefaultGateway": True,
            "ipam": {"type": "host-local", "subnet": "10.244.0.0/22"},
        }
    ],
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "cgroupDriver": "cgroupfs",
    "evictionHard": {"memory.available": "10Mi"},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "nodeStatusUpdateFrequency": "250ms",
    "oomScoreAdj": 0,
    "resolvConf": "",
}
# The kubelet reads the real processors and memory; all else in its /sys is the simulated machine's.
WITH_REAL_PROCESSORS = (
    "mount --make-rslave /sys && mount --bind /run/sysfs/devices/system /sys/devices/system"
    ' && exec "$@"'
)


class NodeService(Service):
    """An `accelplane` command in the sandbox."""

    def __init__(self, sandbox, argv, log_file, env=None):
        self.log_file = log_file
        self._sandbox = sandbox
        with log_file.open("ab") as stderr:
            self.process = sandbox.start(*ACCELPLANE, *argv, stderr=stderr, env=env)

    def get(self, path):
        return self._sandbox.on_network(lambda: Service.get(self, path))


class RealNode:
    """`cluster` is like the fixture of that name; its URL and kubeconfigs also work on the node.

    `sandbox` runs programs on the node and finds its files, and `machine` is its hardware.
    `authority` is the cluster's CA, which also signed the kubelet's serving certificate.
    """

    name = "real-node"
    kubelet_url = f"https://{ADDRESS}:10250"

    def __init__(self, sandbox, machine, kubelet_program):
        from accelplane_runtime.pki import Authority

        self.sandbox = sandbox
        self.machine = machine
        self.folder = sandbox.folder
        self.authority = Authority.create("accelplane-test")
        self._kubelet_program = kubelet_program
        self._daemons = {}

    def boot(self):
        self._set_up_network()
        port = self.sandbox.forward("127.0.0.1", 443, both_sides=True)
        self.authority.credential.write(self.folder, "ca")
        script = FILES / "control_plane.py"
        self._daemon("control-plane", sys.executable, script, self.folder, ADDRESS)
        self._start_containerd()
        self._wait((self.folder / "kubeconfig").exists, "the control plane")
        self._write_kubeconfig("kubeconfig", port, "admin", "system:masters")
        self.cluster = Cluster(self.folder)
        self._configure_kubelet()
        self.start_kubelet()
        self._wait(self._takes_pods, "the node to be ready")

    def start_kubelet(self):
        """Does nothing if it runs already."""
        if "kubelet" in self._daemons:
            return
        self._daemon(
            "kubelet",
            *("unshare", "--mount", "--propagation=unchanged", "sh", "-c", WITH_REAL_PROCESSORS),
            *("sh", self._kubelet_program, f"--hostname-override={self.name}"),
            f"--node-ip={ADDRESS}",
            f"--config={self.folder}/kubelet.json",
            f"--kubeconfig={self.folder}/kubelet.kubeconfig",
        )

    def stop_kubelet(self):
        """Does nothing if it is stopped already."""
        if kubelet := self._daemons.pop("kubelet", None):
            kubelet.terminate()
            kubelet.wait(60)

    def start_service(self, *argv, log_file, env=None):
        return NodeService(self.sandbox, argv, log_file, env)

    def exec(self, pod, *argv, container=None, namespace="default", check=True):
        """`kubectl exec`. Returns the CompletedProcess."""
        where = [f"--namespace={namespace}", *([f"--container={container}"] if container else [])]
        return self.cluster.kubectl("exec", pod, *where, "--", *argv, check=check)

    def run_as_hook(self, *argv, check=True):
        """Run a program with the files that the container runtime and its hooks have."""
        runtime = ("--target", self._containerd_pid(), "--mount")
        env = {"PATH": "/usr/sbin:/usr/bin"}
        return self.sandbox.run("nsenter", *runtime, *argv, env=env, check=check)

    def import_image(self, archive):
        """Give the runtime the images in a file from `docker save` or `image_archive`."""
        self.sandbox.run("ctr", "--namespace=k8s.io", "images", "import", archive)

    def log_ends(self):
        return "\n".join(
            f"--- {log}\n{log.read_text(errors='replace')[-3000:]}"
            for log in (self.folder / f"{name}.log" for name in self._daemons)
        )

    def _set_up_network(self):
        """Without kube-proxy, the `kubernetes` Service's address has to be one of our own."""
        for command in (
            "link add node type bridge",
            f"address add {ADDRESS}/24 dev node",
            "link set node up",
            "address add 10.96.0.1/32 dev lo",
        ):
            self.sandbox.run("busybox", "ip", *command.split())
        network = self.sandbox.path("/run/cni/net.d/pods.conflist")
        network.parent.mkdir(parents=True)
        network.write_text(json.dumps(POD_NETWORK))

    def _start_containerd(self):
        config = self.folder / "containerd.toml"
        config.write_text(CONTAINERD)
        self.sandbox.path("/run/cdi").mkdir()
        self._daemon(
            "containerd",
            *("unshare", "--mount", "--propagation=slave", "sh", FILES / "bare_host.sh"),
            *(self.folder, "containerd", f"--config={config}"),
        )
        self._wait(self.sandbox.path("/run/containerd/containerd.sock").exists, "containerd")
        layer = self._busybox_layer()
        archive = self.folder / "busybox.tar"
        archive.write_bytes(image_archive([BUSYBOX, PAUSE], layer, ["sleep", "2147483647"]))
        self.import_image(archive)

    def _containerd_pid(self):
        """As the sandbox numbers it."""
        with open(f"/proc/{self._daemons['containerd'].pid}/status") as status:
            return next(line for line in status if line.startswith("NSpid:")).split()[-1]

    def _busybox_layer(self):
        program = self.sandbox.path("/usr/bin/busybox").read_bytes()
        applets = self.sandbox.run("busybox", "--list").stdout.split()
        links = {f"bin/{name}": "busybox" for name in applets if name != "busybox"}
        return _tar({"bin/busybox": program}, links)

    def _configure_kubelet(self):
        user = f"system:node:{self.name}"
        self._write_kubeconfig("kubelet.kubeconfig", 443, user, "system:nodes")
        serving = self.authority.issue(user, hosts=[self.name, ADDRESS])
        certificate, key = serving.write(self.folder, "kubelet")
        tls = {
            "tlsCertFile": str(certificate),
            "tlsPrivateKeyFile": str(key),
            "authentication": {"x509": {"clientCAFile": str(self.cluster.ca)}},
        }
        (self.folder / "kubelet.json").write_text(json.dumps(KUBELET | tls))

    def _write_kubeconfig(self, name, port, user, group):
        from accelplane_sim.access import write_kubeconfig

        credential = self.authority.issue(user, groups=[group])
        url = f"https://127.0.0.1:{port}"
        write_kubeconfig(self.folder / name, url, self.authority.certificate, credential)

    def _takes_pods(self):
        status, node = self.cluster.request("GET", f"/api/v1/nodes/{self.name}")
        conditions = node["status"].get("conditions", []) if status == 200 else []
        ready = any((c["type"], c["status"]) == ("Ready", "True") for c in conditions)
        return ready and not node["spec"].get("taints")

    def _daemon(self, name, *argv):
        with (self.folder / f"{name}.log").open("ab") as log:
            self._daemons[name] = self.sandbox.start(*argv, stdout=log, stderr=subprocess.STDOUT)

    def _wait(self, check, what):
        def checked():
            ended = [name for name, daemon in self._daemons.items() if daemon.poll() is not None]
            assert not ended, f"{ended} ended while waiting for {what}:\n{self.log_ends()}"
            return check()

        wait_for(checked, f"{what}; the logs are in {self.folder}", timeout=180)


@contextlib.contextmanager
def running_node(folder, packages=()):
    """A RealNode, ready for pods. `packages` are more folders from `unpacked` for its sandbox."""
    from accelplane_sim.hardware import Machine
    from accelplane_sim.programs import CONTROL_PLANE, find_programs

    require_root()
    programs = find_programs([*CONTROL_PLANE, "kubelet"])
    runtime = [
        unpacked("containerd", suite="trixie"),  # Debian 12's is 1.6, which ignores CDI
        unpacked("runc", "libseccomp2", "containernetworking-plugins"),
    ]
    machine = Machine(folder / "machine", mknod=True)
    with Sandbox(folder / "node", [*packages, *runtime], hardware=folder / "machine") as sandbox:
        node = RealNode(sandbox, machine, programs["kubelet"])
        node.boot()
        yield node


def image_archive(names, layer, command):
    """An image of one layer (a tar file's bytes), in the form that `docker save` writes."""
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
        "os": "linux",
        "config": {"Cmd": command, "Env": ["PATH=/bin"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": names, "Layers": ["layer.tar"]}]
    return _tar(
        {
            "layer.tar": layer,
            "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode(),
        }
    )


def _tar(files, links=None):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
        for name, target in (links or {}).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            tar.addfile(entry)
    return archive.getvalue()
