"""An account per service, with the rights that it uses and no more."""

from accelplane_api import view
from accelplane_api.install.names import AGENT, CONTROLLER, WEBHOOK
from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.names import FPGA_DOMAIN, NAMESPACE
from accelplane_api.objects import Manifest
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.shared import FPGA_PLUGIN, GPU_MANAGER, RBAC, Account
from accelplane_api.operator.types import GROUP

LEASE_NAME = "d1c7b6d5.intel.com"  # the reference's, so that the two never lead together

_MAPPINGS = [ACCELERATOR_FUNCTION.plural, FPGA_REGION.plural]
_PLUGINS = [family.kind.plural for family in FAMILIES.values()]


def rule(group: str, resources: list[str], *verbs: str, names: list[str] | None = None) -> Manifest:
    only = {"resourceNames": names} if names else {}
    return {"apiGroups": [group], "resources": resources, **only, "verbs": list(verbs)}


_PLUGIN_RULES = {
    FPGA_PLUGIN: [rule("", ["nodes"], "get")],
    GPU_MANAGER: [rule("", ["nodes/pods"], "get"), rule("", ["pods"], "list")],
}
_KEEP = ("get", "list", "watch", "create", "patch", "delete")  # `create` by name is an apply

_CLUSTER_RULES = {
    WEBHOOK: [rule(FPGA_DOMAIN, _MAPPINGS, "list")],
    CONTROLLER: [
        rule(FPGA_DOMAIN, _MAPPINGS, "list", "watch"),
        rule(GROUP, _PLUGINS, "get", "list", "watch", "patch"),
        rule(GROUP, [f"{plural}/status" for plural in _PLUGINS], "patch"),
        rule(GROUP, [f"{plural}/finalizers" for plural in _PLUGINS], "update"),  # to be an owner
        rule("apps", ["daemonsets"], "get"),  # one that an earlier install left in its namespace
        rule("", ["events"], "list", "create", "patch"),  # `list`: what was told before a restart
        rule("", ["pods"], "get"),  # an Event needs its pod's UID
        rule("authentication.k8s.io", ["tokenreviews"], "create"),
        rule("", ["nodes"], "get", "list", "watch"),
        rule("", ["nodes/status"], "patch"),  # labels and extended resources, in one write
        rule(RBAC, ["clusterrolebindings"], *_KEEP, names=[a.binding for a in _PLUGIN_RULES]),
        rule(RBAC, ["clusterroles"], "bind", names=[a.role for a in _PLUGIN_RULES]),
    ],
    AGENT: [*_PLUGIN_RULES[FPGA_PLUGIN], *_PLUGIN_RULES[GPU_MANAGER]],
}
_NAMESPACE_RULES = {
    CONTROLLER: [
        rule("apps", ["daemonsets"], "list", "watch", "create", "patch"),
        rule("", ["pods"], "list", "watch"),
        rule("", ["serviceaccounts"], *_KEEP, names=[a.name for a in _PLUGIN_RULES]),
        rule("coordination.k8s.io", ["leases"], "create"),
        rule("coordination.k8s.io", ["leases"], "get", "update", names=[LEASE_NAME]),
    ],
}


def accounts(namespace: str = NAMESPACE) -> list[Manifest]:
    """The namespace; each service's account, roles and bindings, under one name; plugins' roles."""
    objects: list[Manifest] = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
    ]
    for name, rules in _CLUSTER_RULES.items():
        account = Account(name, name, name)
        binding = account.role_binding(namespace)
        objects += [account.service_account(namespace), _role(name, rules), binding]
        if name in _NAMESPACE_RULES:
            here = {"metadata": {"name": name, "namespace": namespace}}
            role = binding["roleRef"] | {"kind": "Role"}
            objects += [
                _role(name, _NAMESPACE_RULES[name]) | here | {"kind": "Role"},
                binding | here | {"kind": "RoleBinding", "roleRef": role},
            ]
    objects += _viewer(namespace)
    return objects + [_role(account.role, rules) for account, rules in _PLUGIN_RULES.items()]


def boot_race_rights(namespace: str = NAMESPACE) -> list[Manifest]:
    """For an install whose `--controllers` has `boot-race`. No other may delete pods."""
    account = Account(CONTROLLER, "accelplane-boot-race", "accelplane-boot-race")
    rules = [rule("", ["pods"], "list", "watch", "delete")]
    return [_role(account.role, rules), account.role_binding(namespace)]


def _viewer(namespace: str) -> list[Manifest]:
    """An account with no rights, and the Role of those who may show its token to the controller."""
    account = Account(view.ACCOUNT, view.ACCOUNT, view.ACCOUNT).service_account(namespace)
    rules = [
        rule("", ["serviceaccounts/token"], "create", names=[view.ACCOUNT]),
        rule("", ["services/proxy"], "get", names=[f"{view.SERVICE}:{view.PORT_NAME}"]),
    ]
    return [
        account | {"automountServiceAccountToken": False},
        _role(view.ACCOUNT, rules) | {"kind": "Role", "metadata": dict(account["metadata"])},
    ]


def _role(name: str, rules: list[Manifest]) -> Manifest:
    return {
        "apiVersion": f"{RBAC}/v1",
        "kind": "ClusterRole",
        "metadata": {"name": name},
        "rules": rules,
    }
