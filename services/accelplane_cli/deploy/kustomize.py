"""The kustomize tree: a base for each profile, one for the NFD rules, and OpenShift's overlay."""

from accelplane_api.install.parts import IMAGE_ANNOTATION
from accelplane_api.install.profiles import grouped_objects
from accelplane_api.install.values import PROFILES
from accelplane_api.objects import Manifest
from accelplane_cli.deploy.text import generated

_ANNOTATION_PATH = "spec/template/metadata/annotations/" + IMAGE_ANNOTATION.replace("/", "\\/")


def tree() -> dict[str, str]:
    extras = grouped_objects({"nfdRules": True, "openshift": True})
    files = _folder("nfd", {"nfd": extras["nfd"]})
    files |= _folder("openshift", {"openshift": extras["openshift"]}, "../cluster")
    for profile in PROFILES:
        groups = {name: g for name, g in grouped_objects({"profile": profile}).items() if g}
        bases = ["../crds"] if profile == "cluster" and groups.pop("crds") else []
        files |= _folder(profile, groups, *bases)
    return files


def _folder(folder: str, groups: dict[str, list[Manifest]], *bases: str) -> dict[str, str]:
    files = {f"{name}.yaml": generated(*objects) for name, objects in groups.items()}
    kustomization = {
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": [*bases, *files],
    }
    if "controller" in groups:  # so that `images` also changes the image of the operator's pods
        kustomization["configurations"] = ["image-fields.yaml"]
        fields = [{"kind": "Deployment", "path": _ANNOTATION_PATH}]
        files["image-fields.yaml"] = generated({"images": fields})
    files["kustomization.yaml"] = generated(kustomization)
    return {f"{folder}/{name}": text for name, text in files.items()}
