"""The parts that every pod on a node is made of, whichever install method asks for it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from accelplane_api.objects import Manifest
from accelplane_api.operator.types import Resources
from accelplane_api.quantity import parse_quantity

HOST_ROOT = "/host"
HEALTH_PORT = 8080
BUS_CERT_DIR = "/etc/accelplane/bus"
NFD_DIR = "/etc/kubernetes/node-feature-discovery"
ARCH = {"kubernetes.io/arch": "amd64"}
PLUGIN_TYPE = "container_device_plugin_t"
INIT_TYPE = "container_device_plugin_init_t"


def budget(cpu: tuple[int, int], memory: tuple[int, int]) -> Resources:
    """Each is a request and a limit, in millicores and in MiB."""
    return Resources(
        requests={"cpu": f"{cpu[0]}m", "memory": f"{memory[0]}Mi"},
        limits={"cpu": f"{cpu[1]}m", "memory": f"{memory[1]}Mi"},
    )


# From the measurements in docs/install.md.
WEBHOOK_BUDGET = budget(cpu=(50, 1000), memory=(64, 128))
CONTROLLER_BUDGET = budget(cpu=(50, 1000), memory=(128, 256))
BUS_BUDGET = budget(cpu=(20, 1000), memory=(64, 192))
OUR_PLUGIN_BUDGET = budget(cpu=(40, 500), memory=(48, 96))
# A pod reserves the larger of its init and main requests, so these stay below every plugin's.
INIT_BUDGET = budget(cpu=(40, 500), memory=(15, 128))


class Mount(NamedTuple):
    """A volume, and where one container sees it."""

    name: str
    path: str
    source: Manifest
    writable: bool = False


def host_path(
    name: str, path: str, kind: str = "", *, at: str = "", writable: bool = False
) -> Mount:
    source = {"path": path} | ({"type": kind} if kind else {})
    return Mount(name, at or path, {"hostPath": source}, writable)


KUBELET_SOCKETS = host_path("kubeletsockets", "/var/lib/kubelet/device-plugins", writable=True)
CDI = host_path("cdipath", "/var/run/cdi", "DirectoryOrCreate", writable=True)
KUBELET_CERTIFICATE = host_path("kubeletcrt", "/var/lib/kubelet/pki/kubelet.crt", "FileOrCreate")
NFD_FEATURES = host_path(
    "nfd-features", f"{NFD_DIR}/features.d/", "DirectoryOrCreate", writable=True
)
WRITABLE_SYS = host_path("host-sys", "/sys", writable=True)
OUR_MOUNTS = (
    # Whole, because a family's own folders come and go with its driver, and scans follow links.
    host_path("host-sys", "/sys", at=f"{HOST_ROOT}/sys"),
    host_path("host-dev", "/dev", at=f"{HOST_ROOT}/dev"),
    KUBELET_SOCKETS,  # the lock that gives a family one server is on this folder too
    host_path("podresources", "/var/lib/kubelet/pod-resources", "Directory"),
)


def variable(name: str, value: object) -> Manifest:
    return {"name": name, "value": value}


def field_variable(name: str, path: str) -> Manifest:
    return {"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": path}}}


NODE_NAME = field_variable("NODE_NAME", "spec.nodeName")
HOST_IP = field_variable("HOST_IP", "status.hostIP")
CONFINED: Manifest = {
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
    "seLinuxOptions": {"type": PLUGIN_TYPE},
}


class BusAccess(NamedTuple):
    url: str = ""
    secret: str = ""
    """Holds ca.crt, tls.crt and tls.key."""


class Container(NamedTuple):
    name: str
    image: str
    security: Manifest
    resources: Resources
    mounts: tuple[Mount, ...]
    args: tuple[str, ...] = ()
    env: tuple[Manifest, ...] = ()
    other: Mapping[str, object] = {}

    def manifest(self) -> Manifest:
        mounts = [
            {"name": mount.name, "mountPath": mount.path}
            | ({} if mount.writable else {"readOnly": True})
            for mount in self.mounts
        ]
        fields = {
            "name": self.name,
            "image": self.image,
            "imagePullPolicy": "IfNotPresent",
            **self.other,
            "args": list(self.args),
            "env": list(self.env),
            "resources": {"requests": self.resources.requests, "limits": self.resources.limits},
            "securityContext": {"readOnlyRootFilesystem": True} | self.security,
            "volumeMounts": mounts,
        }
        return {key: value for key, value in fields.items() if value}

    def running_ours(self, *command: str) -> "Container":
        """Our image's own user is not root, but the kubelet's folders and sysfs belong to root."""
        other = {
            "command": ["accelplane", *command],
            "terminationMessagePolicy": "FallbackToLogsOnError",
        }
        return self._replace(
            security=self.security | {"runAsUser": 0}, other={**self.other, **other}
        )


def our_server(name: str, image: str, command: tuple[str, ...], bus: BusAccess) -> Container:
    """`accelplane agent` or `accelplane plugin FAMILY`, with what every family needs."""
    env, mounts = [NODE_NAME], list(OUR_MOUNTS)
    if bus.url:
        env.append(variable("ACCELPLANE_BUS", bus.url))
    if bus.url and bus.secret:
        env.append(variable("ACCELPLANE_BUS_CERT_DIR", BUS_CERT_DIR))
        # Optional, as a missing bus must never keep devices from being served.
        secret = {"secretName": bus.secret, "optional": True}
        mounts.append(Mount("bus", BUS_CERT_DIR, {"secret": secret}))
    health = {
        "ports": [{"name": "health", "containerPort": HEALTH_PORT, "protocol": "TCP"}],
        "startupProbe": _probe("/healthz", every=2, failures=90),
        "livenessProbe": _probe("/healthz", every=20, failures=3),
        "readinessProbe": _probe("/readyz", every=5, failures=3),
    }
    args = (f"--host-root={HOST_ROOT}", f"--health-listen=:{HEALTH_PORT}")
    return Container(
        name, image, CONFINED, OUR_PLUGIN_BUDGET, tuple(mounts), args, tuple(env), health
    ).running_ours(*command)


def _probe(path: str, *, every: int, failures: int) -> Manifest:
    return {
        "httpGet": {"path": path, "port": "health"},
        "periodSeconds": every,
        "timeoutSeconds": 5,
        "failureThreshold": failures,
    }


def volumes(containers: Iterable[Container]) -> list[Manifest]:
    """Each once, however many containers mount it."""
    sources = {mount.name: mount.source for each in containers for mount in each.mounts}
    return [{"name": name, **source} for name, source in sources.items()]


def overridden(defaults: Resources, given: Resources) -> Resources:
    """A default gives way where it would put a request above its limit."""
    requests, limits = defaults.requests | given.requests, defaults.limits | given.limits
    for name in requests.keys() & limits.keys():
        if parse_quantity(requests[name]) > parse_quantity(limits[name]):
            if name in given.limits:
                requests[name] = limits[name]
            else:
                limits[name] = requests[name]
    return Resources(requests=requests, limits=limits)
