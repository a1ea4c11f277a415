"""How the API server is told to call the webhook."""

import base64
from typing import Any, Literal

from accelplane_api.install.names import REGISTRATION
from accelplane_api.names import FPGA_DOMAIN, SGX_DOMAIN
from accelplane_api.objects import Manifest
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.family import Family
from accelplane_api.workloads import DOMAINS

FPGA_ROUTE = "/pods"
SGX_ROUTE = "/mutate--v1-pod"
OBSERVER_ROUTE = "/observe--v1-pod"


def plugin_route(verb: Literal["mutate", "validate"], family: Family[Any]) -> str:
    return f"/{verb}-deviceplugin-intel-com-v1-{family.kind.name.lower()}"


def webhook_configurations(url: str, ca_pem: bytes | str) -> list[Manifest]:
    """For a webhook served at `url`, with a certificate from that CA."""
    ca_bundle = base64.b64encode(ca_pem.encode() if isinstance(ca_pem, str) else ca_pem).decode()
    mutating = {
        FPGA_ROUTE: _pod_hook("fpga.mutator.webhooks.intel.com", FPGA_DOMAIN),
        SGX_ROUTE: _pod_hook("sgx.mutator.webhooks.intel.com", SGX_DOMAIN),
        **{plugin_route("mutate", each): _plugin_hook("m", each) for each in FAMILIES.values()},
    }
    validating = {
        plugin_route("validate", each): _plugin_hook("v", each) for each in FAMILIES.values()
    } | {OBSERVER_ROUTE: _observer_hook()}
    return [
        {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": f"{kind}WebhookConfiguration",
            "metadata": {"name": REGISTRATION},
            "webhooks": [
                hook | {"clientConfig": {"url": url.rstrip("/") + route, "caBundle": ca_bundle}}
                for route, hook in hooks.items()
            ],
        }
        for kind, hooks in (("Mutating", mutating), ("Validating", validating))
    ]


def _plugin_hook(prefix: str, family: Family[Any]) -> Manifest:
    return {
        "name": f"{prefix}{family.kind.name.lower()}.kb.io",
        "admissionReviewVersions": ["v1"],
        "rules": [
            {
                "apiGroups": [family.kind.group],
                "apiVersions": ["v1"],
                "resources": [family.kind.plural],
                "operations": ["CREATE", "UPDATE"],
            }
        ],
        "failurePolicy": "Fail",
        "sideEffects": "None",
        "timeoutSeconds": 10,
    } | ({"reinvocationPolicy": "IfNeeded"} if (prefix, family.name) == ("m", "sgx") else {})


def _observer_hook() -> Manifest:
    """It only looks, so a webhook that is down may delay a pod but never stops it."""
    hook = _pod_hook("observer.webhooks.intel.com", *DOMAINS)
    del hook["reinvocationPolicy"]
    return hook | {"failurePolicy": "Ignore", "timeoutSeconds": 2}


def _pod_hook(name: str, *domains: str) -> Manifest:
    """Only pods that name a domain are sent, so failing closed never touches other pods."""
    return {
        "name": name,
        "admissionReviewVersions": ["v1"],
        "rules": [
            {
                "apiGroups": [""],
                "apiVersions": ["v1"],
                "resources": ["pods"],
                "operations": ["CREATE"],
            }
        ],
        "matchConditions": [{"name": "asks-for-our-resources", "expression": _asks_for(domains)}],
        "failurePolicy": "Fail",
        "reinvocationPolicy": "IfNeeded",
        "sideEffects": "None",
        "timeoutSeconds": 10,
    }


def _asks_for(domains: tuple[str, ...]) -> str:
    is_ours = " || ".join(f"k.startsWith('{domain}/')" for domain in domains)
    names_it = " || ".join(
        f"has(c.resources.{part}) && c.resources.{part}.exists(k, {is_ours})"
        for part in ("limits", "requests")
    )
    return " || ".join(
        f"has(object.spec.{part}) && object.spec.{part}.exists(c, has(c.resources) && ({names_it}))"
        for part in ("containers", "initContainers")
    )
