"""Mappings for Intel's FPGA cards, and a pod and a device plugin resource for each family."""

from accelplane_api.mappings import ACCELERATOR_FUNCTION, FPGA_REGION
from accelplane_api.objects import POD, Kind, Manifest
from accelplane_api.operator.families import FAMILIES
from accelplane_cli.deploy.text import documents

_CARDS = {
    "arria10.dcp1.0": "ce48969398f05f33946d560708be108a",
    "arria10.dcp1.1": "9926ab6d6c925a68aabca7d84c545738",
    "arria10.dcp1.2": "69528db6eb31577a8c3668f9faa081f6",
    "d5005": "bfac4d851ee856fe8c95865ce1bbaa2d",
}
_FUNCTIONS = {
    "nlb0": "d8424dc4a4a3c413f89e433683f9040b",
    "nlb3": "f7df405cbd7acf7222f144b0b93acd18",
}
_PODS = {
    "dlb": "dlb.intel.com/pf",
    "dsa": "dsa.intel.com/wq-user-dedicated",
    "fpga-orchestrated": "fpga.intel.com/arria10.dcp1.2-nlb3-orchestrated",
    "fpga-preprogrammed": "fpga.intel.com/arria10.dcp1.2-nlb0-preprogrammed",
    "gpu": "gpu.intel.com/i915",
    "iaa": "iaa.intel.com/wq-user-dedicated",
    "npu": "npu.intel.com/accel",
    "qat": "qat.intel.com/cy",
    "sgx": "sgx.intel.com/enclave",
}
_PLUGIN_SPECS: dict[str, Manifest] = {"gpu": {"sharedDevNum": 10}, "fpga": {"mode": "region"}}
_HEADER = "# A sample, written by `make deploy`. Copy it to change it.\n"


def samples() -> dict[str, str]:
    files = {
        "mappings/preprogrammed.yaml": _functions("preprogrammed", "af"),
        "mappings/orchestrated.yaml": _functions("orchestrated", "region"),
        "mappings/regions.yaml": [
            _object(FPGA_REGION, card, {"interfaceId": interface})
            for card, interface in _CARDS.items()
        ],
        **{f"pods/{name}.yaml": [_pod(name, resource)] for name, resource in _PODS.items()},
        **{f"plugins/{each['metadata']['name']}.yaml": [each] for each in plugin_resources()},
    }
    return {name: _HEADER + documents(objects) for name, objects in files.items()}


def plugin_resources() -> list[Manifest]:
    return [_object(f.kind, name, _PLUGIN_SPECS.get(name, {})) for name, f in FAMILIES.items()]


def _functions(suffix: str, mode: str) -> list[Manifest]:
    return [
        _object(
            ACCELERATOR_FUNCTION,
            f"{card}-{function}-{suffix}",
            {"mode": mode, "interfaceId": interface, "afuId": afu},
        )
        for card, interface in _CARDS.items()
        for function, afu in _FUNCTIONS.items()
    ]


def _pod(name: str, resource: str) -> Manifest:
    container = {
        "name": "main",
        "image": "busybox:1",
        "command": ["sh", "-c", "find /dev -type c; exec sleep 3600"],
        "resources": {"limits": {resource: 1}},
    }
    spec = {"restartPolicy": "Never", "terminationGracePeriodSeconds": 1, "containers": [container]}
    return _object(POD, f"{name}-sample", spec)


def _object(kind: Kind, name: str, spec: Manifest) -> Manifest:
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    return head | {"metadata": {"name": name}, "spec": spec}
