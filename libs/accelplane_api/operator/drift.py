"""Whether a DaemonSet is as it should be, and what stands in the way of making it so.

Server-side apply removes only the fields that we alone own. Whatever the reference's operator
wrote, or someone added to a container, would stay for good. So we first become its owner.
"""

from copy import deepcopy
from typing import Any

from accelplane_api.objects import Manifest
from accelplane_api.operator.observed import DaemonSet
from accelplane_api.quantity import parse_quantity

# Other fields of the pod, such as its affinity or priority class, stay with whoever set them.
_GOVERNED = (
    "containers",
    "initContainers",
    "volumes",
    "nodeSelector",
    "tolerations",
    "imagePullSecrets",
)
_APPARMOR = "f:container.apparmor.security.beta.kubernetes.io/"


def is_current(live: DaemonSet, desired: Manifest, manager: str) -> bool:
    """A field that is no longer wanted shows in the digest, among the annotations."""
    wanted, held = desired["metadata"], live.metadata
    return (
        _holds(held.labels, wanted["labels"])
        and _holds(held.annotations, wanted["annotations"])
        and held.controller == wanted["ownerReferences"][0]
        and _holds(live.spec, desired["spec"])
        and taken_over(live, manager) is None
    )


def _holds(live: Any, wanted: Any, within: str = "") -> bool:
    """The API server adds defaults, and respells quantities."""
    if isinstance(wanted, dict):
        if not isinstance(live, dict):
            return False
        if within in ("requests", "limits"):
            return all(_same_amount(live.get(name), amount) for name, amount in wanted.items())
        return all(_holds(live.get(key), value, key) for key, value in wanted.items())
    if isinstance(wanted, list):
        same_length = isinstance(live, list) and len(live) == len(wanted)
        return same_length and all(map(_holds, live, wanted))
    return bool(live == wanted)


def _same_amount(live: str | None, wanted: int | str) -> bool:
    try:
        return live is not None and parse_quantity(live) == parse_quantity(wanted)
    except ValueError:
        return False


def taken_over(live: DaemonSet, manager: str) -> list[Manifest] | None:
    """`managedFields` with all that we govern given to `manager`. None if that is so already."""
    entries = deepcopy(list(live.metadata.managed_fields))
    ours = next(
        (e for e in entries if (e.get("manager"), e["operation"]) == (manager, "Apply")), {}
    )
    taken: Manifest = {}
    for entry in entries:
        if entry is not ours:
            _merge(taken, _take(entry.get("fieldsV1", {}).get("f:spec", {}).get("f:template", {})))
    if not taken:
        return None
    if not ours:
        ours = {"manager": manager, "operation": "Apply", "apiVersion": "apps/v1"}
        entries.append(ours)
    _merge(ours, {"fieldsType": "FieldsV1", "fieldsV1": {"f:spec": {"f:template": taken}}})
    return entries


def _take(template: Manifest) -> Manifest:
    """Cuts what we govern out of one manager's fields of the pod template."""
    taken: Manifest = {}
    pod = template.get("f:spec", {})
    if fields := {key: pod.pop(key) for key in list(pod) if key.removeprefix("f:") in _GOVERNED}:
        taken["f:spec"] = fields
    notes = template.get("f:metadata", {}).get("f:annotations", {})
    if fields := {key: notes.pop(key) for key in list(notes) if key.startswith(_APPARMOR)}:
        taken["f:metadata"] = {"f:annotations": fields}
    return taken


def _merge(into: Manifest, other: Manifest) -> None:
    for key, value in other.items():
        if isinstance(value, dict) and key in into:
            _merge(into[key], value)
        else:
            into[key] = value
