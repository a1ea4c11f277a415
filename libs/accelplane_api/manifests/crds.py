"""CustomResourceDefinitions."""

from typing import Any

from accelplane_api.manifests.schema import schema_of
from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.objects import Kind, Manifest
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.family import Family
from accelplane_api.operator.types import Status

_INTERFACE_ID = {
    "type": "string",
    "pattern": "^[0-9a-f]{8,32}$",
    "description": "The card's interface id, in lower-case hex with no dashes.",
}
_PLUGIN_COLUMNS = (
    ("Desired", "integer", ".status.desiredNumberScheduled"),
    ("Ready", "integer", ".status.numberReady"),
    ("Node Selector", "string", ".spec.nodeSelector"),
    ("Age", "date", ".metadata.creationTimestamp"),
)


def crds() -> list[Manifest]:
    function = {
        "afuId": {
            "type": "string",
            "pattern": "^[0-9a-f]{8,40}$",
            "description": "The function's id, in lower-case hex with no dashes.",
        },
        "interfaceId": _INTERFACE_ID,
        "mode": {
            "type": "string",
            "enum": ["af", "region"],
            "description": "af: a port holds the function already. "
            "region: a port is programmed as the container starts.",
        },
    }
    return [
        _mapping_crd(ACCELERATOR_FUNCTION, "af", "a function on an FPGA", function),
        _mapping_crd(
            FPGA_REGION, "fpga", "an FPGA to program themselves", {"interfaceId": _INTERFACE_ID}
        ),
        *map(_plugin_crd, FAMILIES.values()),
    ]


def _plugin_crd(family: Family[Any]) -> Manifest:
    schema = {
        "description": f"Runs the {family.name.upper()} device plugin on the nodes it selects.",
        "properties": {"spec": schema_of(family.spec), "status": schema_of(Status)},
    }
    crd = _crd(family.kind, "Cluster", schema, names={})
    crd["spec"]["versions"][0] |= {
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": name, "type": kind, "jsonPath": path} for name, kind, path in _PLUGIN_COLUMNS
        ],
    }
    return crd


def _mapping_crd(kind: Kind, short_name: str, what: str, spec: Manifest) -> Manifest:
    schema = {
        "description": f"Lets this namespace's pods ask for {what}, as fpga.intel.com/<name>.",
        "required": ["spec"],
        "properties": {
            "spec": {"type": "object", "required": sorted(spec), "properties": spec},
            "status": {"type": "object"},
        },
    }
    return _crd(kind, "Namespaced", schema, names={"shortNames": [short_name]})


def _crd(kind: Kind, scope: str, schema: Manifest, *, names: Manifest) -> Manifest:
    common = {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    root = schema | {"type": "object", "properties": common | schema["properties"]}
    version = {
        "name": kind.api_version.rpartition("/")[2],
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": root},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": scope,
            "names": {
                "kind": kind.name,
                "listKind": f"{kind.name}List",
                "plural": kind.plural,
                "singular": kind.name.lower(),
                **names,
            },
            "versions": [version],
        },
    }
