"""What a user may choose about an install, and the defaults. These are the chart's values."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from accelplane_api.names import DNS_LABEL, NAMESPACE, OBJECT_NAME
from accelplane_api.objects import Manifest
from accelplane_api.operator.containers import (
    ARCH,
    BUS_BUDGET,
    CONTROLLER_BUDGET,
    OUR_PLUGIN_BUDGET,
    WEBHOOK_BUDGET,
)
from accelplane_api.operator.images import DEFAULT_IMAGE
from accelplane_api.operator.types import Resources

PROFILES = ("crds", "node", "cluster")

_Name = Annotated[str, Meta(pattern=f"^{OBJECT_NAME}$")]
_NameOrNone = Annotated[str, Meta(pattern=f"^({OBJECT_NAME})?$")]
_Replicas = Annotated[int, Meta(ge=0, le=100, description="How many pods.")]
_Amounts = dict[str, str | int | float]


class _Section(msgspec.Struct, kw_only=True, rename="camel", forbid_unknown_fields=True):
    pass


class Budget(_Section):
    requests: _Amounts = {}
    limits: _Amounts = {}


class Toleration(_Section):
    key: str = ""
    operator: Literal["Equal", "Exists"] = "Equal"
    value: str = ""
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"] = ""
    toleration_seconds: int | None = None


class Variable(_Section):
    name: str
    value: str = ""
    value_from: dict[str, dict[str, str | bool]] = {}


class Reference(_Section):
    name: _Name


def _budget(resources: Resources) -> Any:
    return field(default_factory=lambda: Budget(**msgspec.to_builtins(resources)))


class Pods(_Section):
    resources: Budget = field(default_factory=Budget)
    node_selector: dict[str, str] = field(default_factory=lambda: dict(ARCH))
    tolerations: list[Toleration] = []
    priority_class_name: _NameOrNone = "system-cluster-critical"
    env: Annotated[
        list[Variable], Meta(description="More variables. Every flag is ACCELPLANE_<FLAG>.")
    ] = []


class Agent(Pods):
    resources: Budget = _budget(OUR_PLUGIN_BUDGET)
    priority_class_name: _NameOrNone = "system-node-critical"
    enabled: Annotated[
        bool, Meta(description="Off for those who run every plugin through its resource.")
    ] = True
    config: Annotated[
        dict[str, Any],
        Meta(description="The agent's config, as {families: [gpu], gpu: {sharedDevNum: 10}}."),
    ] = {}
    fpga_hook: Annotated[
        bool, Meta(description="cluster: put the hook that programs FPGAs in /opt/intel/fpga-sw.")
    ] = True
    kubelet_certificate: Annotated[
        bool, Meta(description="cluster: mount the kubelet's own pki/kubelet.crt, to trust it.")
    ] = False
    provision: Annotated[
        list[Literal["qat", "dsa", "iaa", "dlb"]],
        Meta(description="Of qat, dsa, iaa and dlb, those to set up. This changes the devices."),
    ] = []
    provisioning_config: Annotated[
        _NameOrNone, Meta(description="A ConfigMap of yours with qat.conf, dsa.conf or iaa.conf.")
    ] = ""


class Webhook(Pods):
    resources: Budget = _budget(WEBHOOK_BUDGET)
    replicas: _Replicas = 2
    cert_manager: Annotated[
        bool, Meta(description="Have cert-manager issue the certificate, in place of the webhook.")
    ] = False


class Controller(Pods):
    resources: Budget = _budget(CONTROLLER_BUDGET)
    replicas: _Replicas = 1
    boot_race: Annotated[
        bool, Meta(description="Let it delete owned pods that failed by starting before the agent.")
    ] = False


class BusSecrets(_Section):
    agent: _NameOrNone = ""
    webhook: _NameOrNone = ""
    controller: _NameOrNone = ""


class Bus(Pods):
    resources: Budget = _budget(BUS_BUDGET)
    enabled: Annotated[bool, Meta(description="Off for no bus at all.")] = True
    url: Annotated[
        str,
        Meta(
            pattern=r"^((nats|tls)://[A-Za-z0-9.:\[\]-]+)?$",
            description="A NATS of yours in place of ours: nats://HOST:PORT or tls://HOST:PORT.",
        ),
    ] = ""
    secrets: Annotated[
        BusSecrets, Meta(description="With url: your Secrets with ca.crt, tls.crt and tls.key.")
    ] = field(default_factory=BusSecrets)


class Values(_Section):
    profile: Annotated[
        Literal["crds", "node", "cluster"],
        Meta(description="cluster: everything. node: only the agent. crds: only the CRDs."),
    ] = "cluster"
    image: Annotated[
        str,
        Meta(
            pattern=r"^[A-Za-z0-9\[][A-Za-z0-9._:/@\[\]-]{0,511}$",
            description="The image of every service, whole: with its tag or its digest.",
        ),
    ] = DEFAULT_IMAGE
    image_pull_secrets: Annotated[
        list[Reference], Meta(description="As [{name: NAME}]. The operator's pods get the first.")
    ] = []
    namespace: Annotated[
        str,
        Meta(
            pattern=f"^{DNS_LABEL}$",
            description="Where the pods run, whatever helm's --namespace says.",
        ),
    ] = NAMESPACE
    create_namespace: Annotated[
        bool, Meta(description="Off if it exists. It must then allow privileged pods.")
    ] = True
    crds: Annotated[bool, Meta(description="Off if something else keeps the CRDs.")] = True
    nfd_rules: Annotated[
        bool, Meta(description="Add the rules for Node Feature Discovery, which you install.")
    ] = False
    openshift: Annotated[
        bool, Meta(description="Let the pods that need the node use the privileged SCC.")
    ] = False
    agent: Agent = field(default_factory=Agent)
    webhook: Webhook = field(default_factory=Webhook)
    controller: Controller = field(default_factory=Controller)
    bus: Bus = field(default_factory=Bus)


def defaults() -> Manifest:
    values: Manifest = msgspec.to_builtins(Values())
    return values


def merged(values: Manifest, changes: Manifest) -> Manifest:
    """As Helm merges: mappings key by key, and a list whole."""
    return values | {
        key: merged(values[key], new) if isinstance(values.get(key), dict) else new
        for key, new in changes.items()
    }
