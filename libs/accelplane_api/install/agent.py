"""The agent's DaemonSet. Its container is the one that the operator gives a plugin."""

from accelplane_api.install.names import AGENT
from accelplane_api.install.parts import (
    CLUSTER,
    IMAGE,
    Extras,
    bus_client,
    namespaced,
    pod_template,
    selector,
)
from accelplane_api.install.template import AsJson, Each, When, given, only, slot
from accelplane_api.objects import Manifest
from accelplane_api.operator.containers import (
    CDI,
    CONFINED,
    HOST_IP,
    INIT_BUDGET,
    INIT_TYPE,
    KUBELET_CERTIFICATE,
    NODE_NAME,
    WRITABLE_SYS,
    BusAccess,
    Container,
    Mount,
    our_server,
    variable,
    volumes,
)
from accelplane_api.operator.daemon_set import UPDATE_STRATEGY
from accelplane_api.operator.families import FPGA

_CONFIG_DIR = "/etc/accelplane/agent"
_INIT_LABEL = {"seLinuxOptions": {"type": INIT_TYPE}}
_HOOK = CLUSTER & given("agent.fpgaHook")  # without the webhook, nothing is ever programmed
_PROVISION = given("agent.provision")


def agent() -> list[object]:
    server = our_server("agent", IMAGE, ("agent",), BusAccess())
    server = server._replace(mounts=tuple({m.name: m for m in (*server.mounts, CDI)}.values()))
    hook, provision = _hook(), _provision()
    shared = volumes([server])
    own_volumes = [
        *shared,
        *only(_HOOK, volumes([hook])),
        *only(_PROVISION, [each for each in volumes([provision]) if each not in shared]),
    ]
    provisioner, its_config = _configurable(provision.manifest())
    template = pod_template(
        "agent",
        server.manifest(),
        [
            Extras(volumes=own_volumes),
            its_config,
            _config(),
            _pod_listing(server),
            bus_client("agent"),
        ],
        serviceAccountName=When(CLUSTER, AGENT),
        automountServiceAccountToken=When(~CLUSTER, False),
        initContainers=When(
            _HOOK | _PROVISION, [When(_HOOK, hook.manifest()), When(_PROVISION, provisioner)]
        ),
    )
    spec = {
        "selector": {"matchLabels": selector("agent")},
        "updateStrategy": UPDATE_STRATEGY,
        "template": template,
    }
    config = namespaced("v1", "ConfigMap", AGENT, data={"config.yaml": AsJson("agent.config")})
    return [When(CLUSTER, config), namespaced("apps/v1", "DaemonSet", AGENT, spec=spec)]


def _config() -> Extras:
    """A ConfigMap applies live. The node profile has none, so its config is in the pod."""
    inline = AsJson("agent.config", for_variable=True)
    return Extras(
        env=[
            When(CLUSTER, variable("ACCELPLANE_CONFIG", f"{_CONFIG_DIR}/config.yaml")),
            When(~CLUSTER, variable("ACCELPLANE_CONFIG_TEXT", inline)),
        ],
        mounts=[When(CLUSTER, {"name": "config", "mountPath": _CONFIG_DIR, "readOnly": True})],
        volumes=[When(CLUSTER, {"name": "config", "configMap": {"name": AGENT}})],
    )


def _pod_listing(server: Container) -> Extras:
    """The certificate is opt-in: where the kubelet keeps none there, the pod could not start."""
    mounted = CLUSTER & given("agent.kubeletCertificate")
    certificate = server._replace(mounts=(KUBELET_CERTIFICATE,))
    return Extras(
        env=only(CLUSTER, [] if HOST_IP in server.env else [HOST_IP]),
        mounts=only(mounted, certificate.manifest()["volumeMounts"]),
        volumes=only(mounted, volumes([certificate])),
    )


def _hook() -> Container:
    assert FPGA.init is not None
    mounts = FPGA.init.our_mounts or ()
    container = Container("fpga-hook", IMAGE, CONFINED | _INIT_LABEL, INIT_BUDGET, mounts)
    return container.running_ours("provision", "--ignore-failures", "fpga")


def _provision() -> Container:
    scratch = Mount("scratch", "/provision/scratch", {"emptyDir": {}}, writable=True)
    security = {"privileged": True} | _INIT_LABEL
    container = Container(
        "provision", IMAGE, security, INIT_BUDGET, (WRITABLE_SYS, scratch), env=(NODE_NAME,)
    )
    return container.running_ours("provision", "--ignore-failures", "--work-dir=/provision")


def _configurable(container: Manifest) -> tuple[Manifest, Extras]:
    configured = _PROVISION & given("agent.provisioningConfig")
    mount = {"name": "provisioning", "mountPath": "/provision/conf", "readOnly": True}
    volume = {"name": "provisioning", "configMap": {"name": slot("agent.provisioningConfig")}}
    changes = {
        "args": [Each("agent.provision")],
        "env": [*container["env"], Each("agent.env")],
        "volumeMounts": [*container["volumeMounts"], When(configured, mount)],
    }
    return container | changes, Extras(volumes=[When(configured, volume)])
