"""An account per service, with the rights that it uses and no more."""

from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.names import FPGA_DOMAIN, NAMESPACE
from accelplane_api.objects import Manifest

_RBAC = "rbac.authorization.k8s.io"
_MAPPINGS = [ACCELERATOR_FUNCTION.plural, FPGA_REGION.plural]


def rule(group: str, resources: list[str], *verbs: str) -> Manifest:
    return {"apiGroups": [group], "resources": resources, "verbs": list(verbs)}


_CLUSTER_RULES = {
    "accelplane-webhook": [rule(FPGA_DOMAIN, _MAPPINGS, "list")],
    "accelplane-controller": [rule(FPGA_DOMAIN, _MAPPINGS, "list", "watch")],
    "accelplane-agent": [rule("", ["nodes"], "get")],
}


def accounts(namespace: str = NAMESPACE) -> list[Manifest]:
    """The namespace, then each service's account, role and binding, all under the same name."""
    objects: list[Manifest] = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    ]
    for name, rules in _CLUSTER_RULES.items():
        account = {"name": name, "namespace": namespace}
        objects += [
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account},
            {
                "apiVersion": f"{_RBAC}/v1",
                "kind": "ClusterRole",
                "metadata": {"name": name},
                "rules": rules,
            },
            {
                "apiVersion": f"{_RBAC}/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": name},
                "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", **account}],
            },
        ]
    return objects
