"""Pods and mappings for tests."""

INTERFACE = "69528db6eb31577a8c3668f9faa081f6"
NLB0 = "d8424dc4a4a3c413f89e433683f9040b"
NLB3 = "f7df405cbd7acf7222f144b0b93acd18"
AF_NLB0 = "fpga.intel.com/af-695.d84.aVKNtusxV3qMNmj5-qCB9thCTcSko8QT-J5DNoP5BAs"
AF_NLB3 = "fpga.intel.com/af-695.f7d.aVKNtusxV3qMNmj5-qCB9vffQFy9es9yIvFEsLk6zRg"
REGION = f"fpga.intel.com/region-{INTERFACE}"


def container(amounts, name="main", **fields):
    """A resource with no slash is taken to be under fpga.intel.com."""
    full = {k if "/" in k else f"fpga.intel.com/{k}": str(v) for k, v in amounts.items()}
    resources = {"limits": full, "requests": dict(full)}
    return {"name": name, "image": "example", "resources": resources, **fields}


def pod(*containers, name="pod", annotations=None, **spec):
    metadata = {"name": name} | ({"annotations": annotations} if annotations else {})
    spec = {"containers": list(containers), **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def function(name, namespace, mode="af", afu_id=NLB0):
    spec = {"interfaceId": INTERFACE, "afuId": afu_id, "mode": mode}
    return _mapping("AcceleratorFunction", name, namespace, spec)


def region(name, namespace):
    return _mapping("FpgaRegion", name, namespace, {"interfaceId": INTERFACE})


def mapping_path(mapping):
    metadata = mapping["metadata"]
    plural = mapping["kind"].lower() + "s"
    return f"/apis/fpga.intel.com/v2/namespaces/{metadata['namespace']}/{plural}/{metadata['name']}"


def _mapping(kind, name, namespace, spec):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": "fpga.intel.com/v2", "kind": kind, "metadata": metadata, "spec": spec}
