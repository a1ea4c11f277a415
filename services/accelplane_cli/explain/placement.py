"""What keeps a pod off a node, whatever devices that node has."""

import re
from collections.abc import Mapping

from accelplane_cli.explain.objects import Node, Requirement, Spec, Taint, Term, Toleration
from accelplane_cli.explain.report import Finding

_CORDON = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
_DOWN = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")


def barrier(spec: Spec, node: Node, resource: str) -> Finding | None:
    """For a node that has `resource`."""
    name, labels = node.metadata.name, node.metadata.labels

    def finding(code: str, cause: str, remedy: str) -> Finding:
        return Finding(
            code=code, node=name, cause=f"{name} has {resource}, but {cause}", remedy=remedy
        )

    if spec.node_name not in ("", name):
        cause = f"the pod's nodeName is {spec.node_name}"
        return finding("node_name", cause, "remove nodeName, and let the scheduler choose")
    if lacking := [f"{k}={v}" for k, v in (spec.node_selector or {}).items() if labels.get(k) != v]:
        cause = f"lacks the label {', '.join(lacking)} of the pod's nodeSelector"
        remedy = f"change the nodeSelector, or `kubectl label --overwrite node {name} {lacking[0]}`"
        return finding("node_selector", cause, remedy)
    if spec.required_terms and not any(_satisfies(node, term) for term in spec.required_terms):
        cause = "does not match the pod's required node affinity"
        return finding("node_affinity", cause, "change the affinity, or the node's labels")
    if spec.node_name:  # the rest is for the scheduler to check, and it is not asked
        return None
    for taint in (*[_CORDON] * node.spec.unschedulable, *node.spec.taints):
        if taint.effect == "PreferNoSchedule" or any(_allows(t, taint) for t in spec.tolerations):
            continue
        if taint.key == _CORDON.key:
            return finding("cordoned", "is cordoned", f"`kubectl uncordon {name}`")
        if taint.key in _DOWN:
            return finding("node_down", "is not ready", f"see `kubectl describe node {name}`")
        spelt = f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        remedy = f"add a toleration to the pod, or `kubectl taint node {name} {spelt}-`"
        return finding("taint", f"the pod does not tolerate its taint {spelt}", remedy)
    return None


def _allows(toleration: Toleration, taint: Taint) -> bool:
    return (
        toleration.effect in ("", taint.effect)
        and toleration.key in ("", taint.key)
        and (toleration.operator == "Exists" or toleration.value == taint.value)
    )


def _satisfies(node: Node, term: Term) -> bool:
    fields = {"metadata.name": node.metadata.name}
    checks = [_holds(each, node.metadata.labels) for each in term.match_expressions]
    checks += [_holds(each, fields) for each in term.match_fields]
    return bool(checks) and all(checks)


def _holds(requirement: Requirement, labels: Mapping[str, str]) -> bool:
    value = labels.get(requirement.key)
    match requirement.operator, requirement.values:
        case "In" | "NotIn", values:
            return (value in values) == (requirement.operator == "In")
        case "Exists" | "DoesNotExist", _:
            return (value is not None) == (requirement.operator == "Exists")
        case "Gt" | "Lt", (bound,) if value and _is_integer(value) and _is_integer(bound):
            low, high = (bound, value) if requirement.operator == "Gt" else (value, bound)
            return int(low) < int(high)
    return False


def _is_integer(text: str) -> bool:
    return re.fullmatch(r"[-+]?[0-9]{1,19}", text) is not None
