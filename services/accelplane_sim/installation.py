"""What an install would put into the cluster, and the checks that the cluster has taken it in."""

from collections.abc import Iterable
from pathlib import Path

from accelplane_api import manifests
from accelplane_api.names import NAMESPACE, SGX_DOMAIN
from accelplane_api.objects import Manifest
from accelplane_runtime.flags import Address
from accelplane_runtime.pki import Authority
from accelplane_sim.access import Admin, Refused

_LONG_AGO = "2000-01-01T00:00:00Z"


def install(
    admin: Admin, directory: Path, webhook: Address, authority: Authority | None = None
) -> dict[str, list[str]]:
    """Returns each service's flags for its account and certificate, kept in `directory`."""
    authority = authority or Authority.create("accelplane-sim-webhook")
    authority.issue("accelplane-webhook", hosts=[webhook.host]).write(directory / "webhook")
    registrations = manifests.webhook_configurations(f"https://{webhook}", authority.certificate)
    for manifest in (*manifests.crds(), *manifests.accounts(), *registrations):
        admin.apply(manifest)
    flags = {}
    for name in ("webhook", "controller", "agent"):
        kubeconfig = directory / f"{name}.conf"
        admin.write_account_kubeconfig(kubeconfig, NAMESPACE, f"accelplane-{name}")
        flags[name] = [f"--kubeconfig={kubeconfig}"]
    flags["webhook"] += [f"--listen={webhook}", f"--cert-dir={directory / 'webhook'}"]
    return flags


def waiting_for_crds(admin: Admin) -> str | None:
    """Also takes away the two seconds that an API server waits before it writes a new kind.

    That wait lets its peers catch up, and this one has none. It lasts while the CRD's
    `Established` condition is recent.
    """
    for crd in manifests.crds():
        name, spec = crd["metadata"]["name"], crd["spec"]
        path = f"{admin.collection(crd)}/{name}/status"
        conditions = admin.call("GET", path).get("status", {}).get("conditions") or []
        if not _is_true(conditions, "Established"):
            return f"the CRD {name}"
        aged = [condition | {"lastTransitionTime": _LONG_AGO} for condition in conditions]
        admin.call("PATCH", path, {"status": {"conditions": aged}})
        root = f"/apis/{spec['group']}/{spec['versions'][0]['name']}"
        status, group = admin.request("GET", root)
        served = [resource["name"] for resource in group["resources"]] if status == 200 else []
        if spec["names"]["plural"] not in served:
            return f"the API server to list {name}"
    return None


def waiting_for_nodes(admin: Admin, names: Iterable[str]) -> str | None:
    usable = {
        node["metadata"]["name"]
        for node in admin.call("GET", "/api/v1/nodes")["items"]
        if _is_true(node["status"].get("conditions", ()), "Ready")
        and not node["spec"].get("taints")
    }
    return next((f"the node {name} to take pods" for name in names if name not in usable), None)


def waiting_for_admission(admin: Admin) -> str | None:
    """A dry run of a pod that the webhook changes, and that needs no mapping."""
    limits = {f"{SGX_DOMAIN}/epc": "1"}
    container = {"name": "probe", "image": "none", "resources": {"limits": limits}}
    pod = {"metadata": {"name": "sim-readiness-probe"}, "spec": {"containers": [container]}}
    status, answer = admin.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)
    if status >= 400:
        return f"admission ({Refused(status, answer)})"
    changed = answer["spec"]["containers"][0]["resources"]["limits"] != limits
    return None if changed else "the API server to call the webhook"


def _is_true(conditions: Iterable[Manifest], kind: str) -> bool:
    return any(each["type"] == kind and each["status"] == "True" for each in conditions)
