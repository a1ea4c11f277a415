"""Every object of an install, in the order in which it can be applied."""

from accelplane_api import view
from accelplane_api.install.agent import agent
from accelplane_api.install.names import AGENT, BUS, BUS_AUTHORITY, BUS_PORT, BUS_SECRETS
from accelplane_api.install.nfd import nfd_rules
from accelplane_api.install.parts import (
    CLUSTER,
    LABELS,
    NAMESPACE,
    OUR_BUS,
    OWN_NAMESPACE,
    PLUGIN_IMAGE,
    Extras,
    bus_client,
    bus_secrets,
    deployment,
    in_memory,
    namespaced,
    own_secrets,
    role_binding,
    selector,
    server,
    service,
)
from accelplane_api.install.template import (
    RELEASE_NAMESPACE,
    When,
    equals,
    fill,
    given,
    only,
    same,
    slot,
)
from accelplane_api.install.values import defaults, merged
from accelplane_api.install.webhook import webhook
from accelplane_api.manifests import accounts, crds
from accelplane_api.manifests.rbac import boot_race_rights
from accelplane_api.manifests.viewer import viewer_service
from accelplane_api.objects import Manifest
from accelplane_api.operator.containers import variable
from accelplane_api.operator.shared import FPGA_PLUGIN, GPU_MANAGER

_RUNS_PODS = ~equals("profile", "crds")
_KEPT = {"helm.sh/resource-policy": "keep"}  # deleting either kind deletes what users put in it
_BUS_WORK_DIR = "/run/bus"


def groups() -> dict[str, When]:
    """The objects, with holes for the values. A group is a file of the chart or kustomize."""
    makes_namespace = given("createNamespace") & ~same("namespace", RELEASE_NAMESPACE)
    kept = [crd | {"metadata": crd["metadata"] | {"annotations": _KEPT}} for crd in crds()]
    removable = {
        "rbac": When(CLUSTER, [o for o in accounts(NAMESPACE) if o["kind"] != "Namespace"]),
        "openshift": When(_RUNS_PODS & given("openshift"), [_privileged_scc()]),
        "bus": When(OUR_BUS, _bus()),
        "controller": When(CLUSTER, _controller()),
        "agent": When(_RUNS_PODS & given("agent.enabled"), agent()),
        "webhook": When(CLUSTER, webhook()),
        "nfd": When(_RUNS_PODS & given("nfdRules"), nfd_rules()),
    }
    return {
        "crds": When(~equals("profile", "node") & given("crds"), kept),
        "namespace": When(_RUNS_PODS & makes_namespace, [_namespace()]),
        **{name: When(g.condition, _labelled(g.value)) for name, g in removable.items()},
    }


def grouped_objects(changes: Manifest) -> dict[str, list[Manifest]]:
    """For the default values with these changes."""
    filled: dict[str, list[Manifest]] = fill(groups(), merged(defaults(), changes))
    return filled


def objects(changes: Manifest) -> list[Manifest]:
    return [each for group in grouped_objects(changes).values() for each in group]


def _labelled(node: object) -> object:
    if isinstance(node, When):
        return When(node.condition, _labelled(node.value))
    if isinstance(node, list):
        return [_labelled(item) for item in node]
    assert isinstance(node, dict)
    metadata = node["metadata"]
    return node | {"metadata": metadata | {"labels": metadata.get("labels", {}) | LABELS}}


def _namespace() -> Manifest:
    """Privileged, since the agent and the plugins mount the node's folders."""
    modes = ("enforce", "audit", "warn")
    labels = {f"pod-security.kubernetes.io/{mode}": "privileged" for mode in modes}
    metadata = {"name": NAMESPACE, "labels": labels, "annotations": _KEPT}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}


def _privileged_scc() -> Manifest:
    """`default` is the account of the node profile, and of plugins that need no token."""
    on_nodes = (AGENT, "default", FPGA_PLUGIN.name, GPU_MANAGER.name)
    scc = "system:openshift:scc:privileged"
    return role_binding("accelplane-privileged", "ClusterRole", scc, *on_nodes)


def _bus() -> list[object]:
    command = ["accelplane", "bus"]
    container = server("bus", command, [f"--work-dir={_BUS_WORK_DIR}"], {"nats": BUS_PORT})
    own = Extras(
        env=[OWN_NAMESPACE],
        mounts=[{"name": "work", "mountPath": _BUS_WORK_DIR}],
        volumes=[in_memory("work")],
    )
    return [
        namespaced("v1", "ServiceAccount", BUS),
        *own_secrets(BUS, BUS, [BUS_AUTHORITY, *BUS_SECRETS.values()]),
        service("bus", "nats", BUS_PORT),
        # Two at once would each have some of the clients.
        deployment("bus", container, [own], replicas=1, strategy={"type": "Recreate"}),
    ]


def _controller() -> list[object]:
    boot_race = given("controller.bootRace")
    args: list[object] = [
        "--leader-elect",
        f"--viewer-listen=:{view.PORT}",
        When(boot_race, "--controllers=mappings,nodes,operator,viewer,device-events,boot-race"),
        *(When(used, f"--plugin-bus-secret={name}") for used, name in bus_secrets("agent")),
    ]
    pull_secret = variable("DEVICEPLUGIN_SECRET", slot("imagePullSecrets.0.name"))
    own = Extras(env=[OWN_NAMESPACE, PLUGIN_IMAGE, When(given("imagePullSecrets"), pull_secret)])
    container = server(
        "controller", ["accelplane", "controller"], args, {view.PORT_NAME: view.PORT}
    )
    extras = [own, bus_client("controller")]
    return [
        *only(boot_race, boot_race_rights(NAMESPACE)),
        viewer_service(NAMESPACE, selector("controller")),
        deployment("controller", container, extras, replicas=slot("controller.replicas")),
    ]
