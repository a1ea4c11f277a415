"""CustomResourceDefinitions."""

from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.objects import Kind, Manifest

_INTERFACE_ID = {
    "type": "string",
    "pattern": "^[0-9a-f]{8,32}$",
    "description": "The card's interface id, in lower-case hex with no dashes.",
}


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
    ]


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
