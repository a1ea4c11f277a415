"""Rules for Node Feature Discovery. They give the labels that the reference's rules give."""

from accelplane_api.names import SGX_DOMAIN
from accelplane_api.node_labels import MEMORY, MILLICORES, TILES
from accelplane_api.objects import Manifest

_GPU = "gpu.intel.com"
_DISPLAY = "0300 0380"
_PRODUCTS = {"Max_1100": "0bda", "Max_1550": "0bd5", "Flex_170": "56c0", "Flex_140": "56c1"}
_SERIES = {
    "Max_Series": ("0380", "0bd0 0bd5-0bd7 0bd9-0bdb"),
    "Flex_Series": ("0380", "56c0 56c1"),
    "A_Series": ("0300", "5690-5697 56a0-56a6 56b0-56b3 56ba-56bd"),
}
# NFD's templates cannot add, so each model is counted as the length of a tally.
_PER_MODEL = """\
{{ range $gpu := .pci.device }}{{ $tally := "" }}
{{- range $.pci.device }}
{{- if and (eq .class $gpu.class) (eq .device $gpu.device) }}{{ $tally = print $tally "|" }}
{{- end }}{{ end -}}
gpu.intel.com/device-id.{{ .class }}-{{ .device }}.present=true
gpu.intel.com/device-id.{{ .class }}-{{ .device }}.count={{ len $tally }}
{{ end }}
"""


def nfd_rules() -> list[Manifest]:
    return [
        {
            "apiVersion": "nfd.k8s-sigs.io/v1alpha1",
            "kind": "NodeFeatureRule",
            "metadata": {"name": name},
            "spec": {"rules": rules},
        }
        for name, rules in (
            ("intel-dp-devices", _devices()),
            ("intel-gpu-platform-labeling", [*_gpu_models(), _gpu_fractions()]),
        )
    ]


def _devices() -> list[Manifest]:
    sgx = [
        _exist("cpu.cpuid", "SGX", "SGXLC"),
        {"feature": "cpu.security", "matchExpressions": {"sgx.enabled": {"op": "IsTrue"}}},
        _exist("kernel.config", "X86_SGX"),
    ]
    qat = [_pci("0b40", "37c8 4940 4942 4944 4946 4948"), _loaded("intel_qat")]
    npu = [_pci("1200", "7e4c 643e ad1d 7d1d b03e fd3e d71d")]
    epc = {"extendedResources": {f"{SGX_DOMAIN}/epc": "@cpu.security.sgx.epc"}}
    return [
        _device("dlb", [_pci("0b40", "2710"), _loaded("dlb2")]),
        _device("dsa", [_pci("0880", "0b25 11fb 1212"), _loaded("idxd")]),
        _device(
            "fpga-arria10", [_pci("1200", "09c4")], _loaded("dfl_pci"), _loaded("intel_fpga_pci")
        ),
        _device("gpu", [_pci(_DISPLAY)], *_present("i915"), *_present("xe")),
        _device("iaa", [_pci("0880", "0cfe 1216"), _loaded("idxd")]),
        _device("npu", npu, *_present("intel_vpu")),
        _device("qat", qat, *_present("vfio_pci")),
        _device("sgx", sgx) | epc,
    ]


def _gpu_models() -> list[Manifest]:
    def labelled(key: str, value: str, devices: Manifest) -> Manifest:
        name = f"intel.gpu.{key}.{value.lower()}"
        return {"name": name, "labels": {f"{_GPU}/{key}": value}, "matchFeatures": [devices]}

    count = {"labelsTemplate": f"{_GPU}/device.count={{{{ len .pci.device }}}}"}
    return [
        {
            "name": "intel.gpu.device-id",
            "labelsTemplate": _PER_MODEL,
            "matchFeatures": [_pci(_DISPLAY)],
        },
        *(labelled("product", name, _pci("0380", ids)) | count for name, ids in _PRODUCTS.items()),
        *(labelled("family", name, _pci(*devices)) for name, devices in _SERIES.items()),
    ]


def _gpu_fractions() -> Manifest:
    """From the agent's feature file."""
    totals = (MILLICORES, MEMORY, TILES)
    return {
        "name": "intel.gpu.fractional-resources",
        "extendedResources": {name: f"@local.label.{name}" for name in totals},
        "matchFeatures": [_exist("local.label", *totals)],
    }


def _device(name: str, all_of: list[Manifest], *any_of: Manifest) -> Manifest:
    return {
        "name": f"intel.{name}",
        "labels": {f"intel.feature.node.kubernetes.io/{name}": "true"},
        "matchFeatures": all_of,
    } | ({"matchAny": [{"matchFeatures": [each]} for each in any_of]} if any_of else {})


def _pci(classes: str, ids: str = "") -> Manifest:
    models = [
        f"{number:04x}"
        for span in ids.split()
        for number in range(int(span[:4], 16), int(span[-4:], 16) + 1)
    ]
    wanted = {"vendor": ["8086"], "class": classes.split(), "device": models}
    expressions = {key: {"op": "In", "value": value} for key, value in wanted.items() if value}
    return {"feature": "pci.device", "matchExpressions": expressions}


def _exist(feature: str, *names: str) -> Manifest:
    return {"feature": feature, "matchExpressions": {name: {"op": "Exists"} for name in names}}


def _loaded(module: str) -> Manifest:
    return _exist("kernel.loadedmodule", module)


def _present(module: str) -> list[Manifest]:
    """A built-in module goes by its file's name, which may have dashes."""
    spellings = dict.fromkeys([module, module.replace("_", "-")])
    return [_loaded(module), *(_exist("kernel.enabledmodule", name) for name in spellings)]
