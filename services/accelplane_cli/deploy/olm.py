"""The OLM bundle: the cluster profile, less the agent, since OLM installs no DaemonSet."""

import json
from typing import Any

from accelplane_api.install.names import AGENT, WEBHOOK, WEBHOOK_AUTHORITY, WEBHOOK_PORT
from accelplane_api.install.profiles import objects
from accelplane_api.install.webhook import CERT_VOLUME
from accelplane_api.names import NAMESPACE
from accelplane_api.objects import Manifest
from accelplane_api.operator.images import DEFAULT_IMAGE, OUR_PIN, parse_image
from accelplane_cli.deploy.helm import OLDEST_KUBERNETES, SUMMARY
from accelplane_cli.deploy.samples import plugin_resources
from accelplane_cli.deploy.text import GENERATED, generated
from accelplane_runtime.errors import UserError

PLACEHOLDER = f"{DEFAULT_IMAGE.partition(':')[0]}@sha256:{'0' * 64}"
"""No image is published, so the committed bundle names one that cannot be pulled."""

_ANNOTATIONS = {
    f"operators.operatorframework.io.bundle.{key}": value
    for key, value in {
        "mediatype.v1": "registry+v1",
        "manifests.v1": "manifests/",
        "metadata.v1": "metadata/",
        "package.v1": "accelplane",
        "channels.v1": "alpha",
        "channel.default.v1": "alpha",
    }.items()
}
# OLM makes the webhook's certificate and Service itself.
_NOT_NEEDED = (AGENT, WEBHOOK_AUTHORITY, f"{WEBHOOK}-certificate")
_BUNDLED = ("CustomResourceDefinition", "Secret", "Service", "PodDisruptionBudget")
_RBAC = ("ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")


def bundle(version: str, image: str) -> dict[str, str]:
    parsed = parse_image(image)
    if parsed is None or not parsed.digest:
        raise UserError(f"{image!r} has no digest, which OLM needs; use NAME@sha256:DIGEST")
    install = [
        each
        for each in objects({"image": image, "openshift": True})
        if _name(each) not in _NOT_NEEDED and (each["kind"], _name(each)) != ("Service", WEBHOOK)
    ]
    own_objects = [
        each
        for each in install
        if each["kind"] in _BUNDLED
        or (each["kind"] in _RBAC and _name(each) not in _accounts(install))
    ]
    labels = "".join(f"LABEL {key}={value}\n" for key, value in _ANNOTATIONS.items())
    warning = "# The digest is a placeholder. See docs/install.md.\n" * (image == PLACEHOLDER)
    return {
        "bundle.Dockerfile": f"{GENERATED}FROM scratch\n{labels}"
        "COPY manifests /manifests/\nCOPY metadata /metadata/\n",
        "metadata/annotations.yaml": generated({"annotations": _ANNOTATIONS}),
        "manifests/accelplane.clusterserviceversion.yaml": warning
        + generated(_service_version(version, image, install)),
        **{
            f"manifests/{_name(each)}.{each['kind'].lower()}.yaml": generated(_anywhere(each))
            for each in own_objects
        },
    }


def _name(manifest: Manifest) -> str:
    return str(manifest["metadata"]["name"])


def _of(kind: str, install: list[Manifest]) -> list[Manifest]:
    return [each for each in install if each["kind"] == kind]


def _accounts(install: list[Manifest]) -> list[str]:
    """Those that OLM makes, with their roles, from the ClusterServiceVersion."""
    pods = (each["spec"]["template"]["spec"] for each in _of("Deployment", install))
    return [pod["serviceAccountName"] for pod in pods]


def _anywhere(manifest: Manifest) -> Manifest:
    metadata = {key: value for key, value in manifest["metadata"].items() if key != "namespace"}
    return manifest | {"metadata": metadata}


def _service_version(version: str, image: str, install: list[Manifest]) -> Manifest:
    def permissions(kind: str) -> list[Manifest]:
        roles = [role for role in _of(kind, install) if _name(role) in _accounts(install)]
        return [{"serviceAccountName": _name(role), "rules": role["rules"]} for role in roles]

    strategy = {
        "clusterPermissions": permissions("ClusterRole"),
        "permissions": permissions("Role"),
        "deployments": [_deployment(each, image) for each in _of("Deployment", install)],
    }
    modes = ("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces")
    annotations = {
        "alm-examples": json.dumps(plugin_resources(), indent=2),
        "containerImage": image,
        "operatorframework.io/suggested-namespace": NAMESPACE,
        "operatorframework.io/suggested-namespace-template": json.dumps(*_of("Namespace", install)),
    }
    return {
        "apiVersion": "operators.coreos.com/v1alpha1",
        "kind": "ClusterServiceVersion",
        "metadata": {"name": f"accelplane.v{version}", "annotations": annotations},
        "spec": {
            "displayName": "accelplane",
            "description": f"{SUMMARY}. Create a device plugin resource for each family.",
            "version": version,
            "maturity": "alpha",
            "provider": {"name": "accelplane"},
            "minKubeVersion": OLDEST_KUBERNETES,
            "installModes": [{"type": m, "supported": m == "AllNamespaces"} for m in modes],
            "relatedImages": [{"name": "accelplane", "image": image}],
            "customresourcedefinitions": {
                "owned": [_owned(crd) for crd in _of("CustomResourceDefinition", install)]
            },
            "install": {"strategy": "deployment", "spec": strategy},
            "webhookdefinitions": [
                _webhook(verb, hook)
                for verb in ("Mutating", "Validating")
                for registration in _of(f"{verb}WebhookConfiguration", install)
                for hook in registration["webhooks"]
            ],
        },
    }


def _owned(crd: Manifest) -> Manifest:
    (version,) = crd["spec"]["versions"]
    kind = crd["spec"]["names"]["kind"]
    return {
        "name": _name(crd),
        "kind": kind,
        "version": version["name"],
        "displayName": kind,
        "description": version["schema"]["openAPIV3Schema"]["description"],
    }


def _deployment(deployment: Manifest, image: str) -> Manifest:
    """The pin moves the resources that users have on to each new release's digest."""
    template = deployment["spec"]["template"]
    (container,) = template["spec"]["containers"]
    if "annotations" in template["metadata"]:
        container["env"].append({"name": OUR_PIN, "value": image})
    container["args"] = [arg for arg in container["args"] if not arg.startswith("--cert-secret")]
    for holder, key in ((template["spec"], "volumes"), (container, "volumeMounts")):
        holder[key] = [each for each in holder[key] if each["name"] != CERT_VOLUME]
    labels = deployment["metadata"]["labels"]
    return {"name": _name(deployment), "label": labels, "spec": deployment["spec"]}


def _webhook(verb: str, hook: Manifest) -> Manifest:
    """OLM has no `matchConditions`. A hook that sees every pod has to fail open."""
    dropped = ("name", "clientConfig", "matchConditions")
    definition: dict[str, Any] = {
        "generateName": hook["name"],
        "type": f"{verb}AdmissionWebhook",
        "deploymentName": WEBHOOK,
        "containerPort": 443,
        "targetPort": WEBHOOK_PORT,
        "webhookPath": hook["clientConfig"]["service"]["path"],
        **{key: value for key, value in hook.items() if key not in dropped},
    }
    return definition | ({"failurePolicy": "Ignore"} if "matchConditions" in hook else {})
