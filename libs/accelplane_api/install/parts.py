"""What the services' objects have in common."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from accelplane_api.install.names import BUS, BUS_PORT, BUS_SECRETS
from accelplane_api.install.template import Condition, Each, When, equals, given, optional, slot
from accelplane_api.objects import Manifest
from accelplane_api.operator.containers import (
    BUS_CERT_DIR,
    BusAccess,
    field_variable,
    our_server,
    variable,
)
from accelplane_api.operator.shared import RBAC
from accelplane_api.operator.types import GROUP

NAMESPACE = slot("namespace")
IMAGE = slot("image")
LABELS = {"app.kubernetes.io/name": "accelplane"}
"""On all that an uninstall removes, so not on the CRDs or the namespace."""
IMAGE_ANNOTATION = f"{GROUP}/image"

CLUSTER = equals("profile", "cluster")
OUR_BUS = CLUSTER & given("bus.enabled") & ~given("bus.url")
THEIR_BUS = given("bus.enabled") & given("bus.url")

OWN_NAMESPACE = field_variable("ACCELPLANE_NAMESPACE", "metadata.namespace")
# By way of an annotation, since kustomize's `images` can change that but not a variable.
PLUGIN_IMAGE = field_variable(
    "ACCELPLANE_PLUGIN_IMAGE", f"metadata.annotations['{IMAGE_ANNOTATION}']"
)


class Extras(NamedTuple):
    """Additions to a pod's main container."""

    env: Sequence[object] = ()
    mounts: Sequence[object] = ()
    volumes: Sequence[object] = ()


def selector(role: str) -> dict[str, str]:
    return LABELS | {"app.kubernetes.io/component": role}


def namespaced(api_version: str, kind: str, name: str, **body: object) -> Manifest:
    metadata = {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **body}


def role_binding(name: str, role_kind: str, role: str, *accounts: str) -> Manifest:
    subjects = [{"kind": "ServiceAccount", "name": a, "namespace": NAMESPACE} for a in accounts]
    reference = {"apiGroup": RBAC, "kind": role_kind, "name": role}
    return namespaced(f"{RBAC}/v1", "RoleBinding", name, roleRef=reference, subjects=subjects)


def own_secrets(name: str, account: str, secrets: list[str]) -> list[Manifest]:
    """Empty, for the account to fill. One that could create a Secret could mint others' tokens."""
    verbs = ["get", "list", "watch", "patch"]
    rule = {"apiGroups": [""], "resources": ["secrets"], "resourceNames": secrets, "verbs": verbs}
    return [
        *(namespaced("v1", "Secret", secret, type="Opaque") for secret in secrets),
        namespaced(f"{RBAC}/v1", "Role", name, rules=[rule]),
        role_binding(name, "Role", name, account),
    ]


def service(role: str, port_name: str, port: int) -> Manifest:
    ports = [{"name": port_name, "port": port, "targetPort": port_name, "protocol": "TCP"}]
    spec = {"selector": selector(role), "ports": ports}
    return namespaced("v1", "Service", f"accelplane-{role}", spec=spec)


def bus_secrets(role: str) -> list[tuple[Condition, str]]:
    theirs = f"bus.secrets.{role}"
    return [(OUR_BUS, BUS_SECRETS[role]), (THEIR_BUS & given(theirs), slot(theirs))]


def bus_client(role: str) -> Extras:
    secrets = bus_secrets(role)
    signs_in = secrets[0][0] | secrets[1][0]
    return Extras(
        env=[
            When(OUR_BUS, variable("ACCELPLANE_BUS", f"tls://{BUS}:{BUS_PORT}")),
            When(THEIR_BUS, variable("ACCELPLANE_BUS", slot("bus.url"))),
            When(signs_in, variable("ACCELPLANE_BUS_CERT_DIR", BUS_CERT_DIR)),
        ],
        mounts=[When(signs_in, {"name": "bus", "mountPath": BUS_CERT_DIR, "readOnly": True})],
        volumes=[
            When(used, {"name": "bus", "secret": {"secretName": name, "optional": True}})
            for used, name in secrets
        ],
    )


def in_memory(name: str) -> Manifest:
    return {"name": name, "emptyDir": {"medium": "Memory", "sizeLimit": "1Mi"}}


def pod_template(role: str, container: Manifest, extras: list[Extras], **spec: object) -> Manifest:
    def joined(own: Sequence[object], part: str) -> list[object] | When:
        items: list[Any] = [*own, *(item for extra in extras for item in getattr(extra, part))]
        if not all(isinstance(item, When) for item in items):
            return items
        some = items[0].condition
        for item in items[1:]:
            some |= item.condition
        return When(some, items)

    container = container | {
        "resources": slot(f"{role}.resources"),
        "env": joined([*container.get("env", ()), Each(f"{role}.env")], "env"),
        "volumeMounts": joined(container.get("volumeMounts", ()), "mounts"),
    }
    # The user's variables come last, so that they win.
    container["env"].sort(key=lambda item: isinstance(item, Each))
    return {
        "metadata": {"labels": selector(role)},
        "spec": {
            **spec,
            "enableServiceLinks": False,  # their variables start with ACCELPLANE_ too
            "priorityClassName": optional(f"{role}.priorityClassName"),
            "nodeSelector": optional(f"{role}.nodeSelector"),
            "tolerations": optional(f"{role}.tolerations"),
            "imagePullSecrets": optional("imagePullSecrets"),
            "containers": [container],
            "volumes": joined([], "volumes"),
        },
    }


def server(role: str, command: list[str], args: list[object], ports: dict[str, int]) -> Manifest:
    """A container that needs nothing of its node. It has the same probes as those that do."""
    model = our_server(role, IMAGE, (), BusAccess()).manifest()
    listening = [{"name": name, "containerPort": n, "protocol": "TCP"} for name, n in ports.items()]
    shared = ("name", "image", "imagePullPolicy", "terminationMessagePolicy")
    return {
        **{key: model[key] for key in shared},
        "command": command,
        "args": [*args, *(arg for arg in model["args"] if arg.startswith("--health-listen"))],
        "ports": [*listening, *model["ports"]],
        **{key: probe for key, probe in model.items() if key.endswith("Probe")},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "readOnlyRootFilesystem": True,
            "runAsNonRoot": True,  # the image's user, or the one that OpenShift assigns
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def deployment(role: str, container: Manifest, extras: list[Extras], **spec: object) -> Manifest:
    name = f"accelplane-{role}"
    spread = {
        "maxSkew": 1,
        "topologyKey": "kubernetes.io/hostname",
        "whenUnsatisfiable": "ScheduleAnyway",
        "labelSelector": {"matchLabels": selector(role)},
    }
    template = pod_template(
        role, container, extras, serviceAccountName=name, topologySpreadConstraints=[spread]
    )
    if any(PLUGIN_IMAGE in extra.env for extra in extras):
        template["metadata"]["annotations"] = {IMAGE_ANNOTATION: IMAGE}
    body = {**spec, "selector": {"matchLabels": selector(role)}, "template": template}
    return namespaced("apps/v1", "Deployment", name, spec=body)
