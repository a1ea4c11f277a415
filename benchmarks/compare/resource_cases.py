"""Generated device plugin resources. All pass the schema, and use only fields that both know."""

from accelplane_devices import FAMILY_NAMES

RELEASE = "0.36.0"
DIGEST = "@sha256:" + "0123456789abcdef" * 4
INIT_NAMES = {
    "dlb": "intel-dlb-initimage",
    "dsa": "intel-idxd-config-initcontainer",
    "fpga": "intel-fpga-initimage",
    "gpu": "intel-gpu-initcontainer",
    "iaa": "intel-idxd-config-initcontainer",
    "qat": "intel-qat-initcontainer",
    "sgx": "intel-sgx-initcontainer",
}
_COMMON = {
    "logLevel": [1, 4],
    "nodeSelector": [{"zone": "a"}, {"kubernetes.io/arch": "arm64", "example.com/card": "true"}],
    "tolerations": [
        [{"operator": "Exists"}],
        [{"key": "k", "operator": "Equal", "value": "v", "effect": "NoSchedule"}],
    ],
}
_SHARES = {"sharedDevNum": [1, 2, 300]}
_FIELDS = {
    "dlb": {},
    "dsa": _SHARES,
    "fpga": {"mode": ["af", "region", "regiondevel"]},
    "gpu": _SHARES
    | {
        "enableMonitoring": [True],
        "monitoringMode": ["split", "single"],
        "bypathMode": ["none", "single", "all"],
    },
    "iaa": _SHARES,
    "npu": _SHARES,
    "qat": {
        "dpdkDriver": ["igb_uio", "vfio-pci"],
        "kernelVfDrivers": [
            ["4xxxvf"],
            ["420xxvf", "c6xxvf"],
            ["6xxxvf", "4xxxvf"],
            ["dh895xccvf", "c3xxxvf", "d15xxvf", "c4xxxvf"],
        ],
        "maxNumDevices": [1, 128],
        "preferredAllocationPolicy": ["balanced", "packed"],
    },
    "sgx": {"enclaveLimit": [1, 110], "provisionLimit": [1, 20], "dcapInfraResources": [True]},
}
_REGISTRIES = ("intel/", "", "docker.io/intel/", "registry.example.com:5000/a/b/")
_GOOD_ENDS = (f":{RELEASE}", f":v{RELEASE}", ":0.37.1", ":1.0.0-rc.1", DIGEST)
_OTHER_ENDS = (
    *("", ":", ":devel", ":latest", ":0.36", ":0.35.9", ":v0.9.0", ":0.36.0-rc1", ":00.36.0"),
    *(":0.36.0.1", ":0.37.0+build", ":0.37.0-01", f":{RELEASE}{DIGEST}", DIGEST[:-1]),
)
_ID_LISTS = ("0x56c0", "0x56c0,0x0bd5")
_BAD_ID_LISTS = ("56c0", "0x56C0", "0x56c0,", "0x56c0, 0x0bd5", "0x56c0\n")


def family_of(resource):
    return resource["kind"].removesuffix("DevicePlugin").lower()


def runnable(chance, number):
    """One that both sides accept as it is."""
    family = FAMILY_NAMES[number % len(FAMILY_NAMES)]
    fields = _COMMON | _FIELDS[family]
    spec = {name: chance.choice(values) for name, values in fields.items() if chance.random() < 0.5}
    spec["image"] = _image(chance, f"intel-{family}-plugin")
    if family == "fpga" or (family in INIT_NAMES and chance.random() < 0.6):
        spec["initImage"] = _image(chance, INIT_NAMES[family])
        configurable = {"4xxxvf", "420xxvf"} & set(spec.get("kernelVfDrivers", ()))
        if (family in ("dsa", "iaa") or configurable) and chance.random() < 0.5:
            spec["provisioningConfig"] = "my-config"
    if family == "dsa":
        spec["driver"] = chance.choice(["idxd", "vfio-pci"])
    if family == "gpu":
        if chance.random() < 0.5:
            spec[chance.choice(["allowIDs", "denyIDs"])] = chance.choice(_ID_LISTS)
        if spec.get("sharedDevNum", 1) > 1:
            spec["preferredAllocationPolicy"] = chance.choice(["none", "balanced", "packed"])
    return {
        "apiVersion": "deviceplugin.intel.com/v1",
        "kind": f"{family.capitalize()}DevicePlugin",
        "metadata": {"name": f"case-{number}", "labels": {"team": "a"}},
        "spec": spec,
    }


def any_resource(chance):
    """With at most one field that may be wrong."""
    resource = runnable(chance, chance.randrange(1000))
    family, spec = family_of(resource), resource["spec"]
    names = {"image": f"intel-{family}-plugin"}
    names |= {"initImage": INIT_NAMES[family]} if family in INIT_NAMES else {}
    field, name = chance.choice(list(names.items()))
    match chance.choice(["none", "unset", "end", "end", "name", "own", "own"]):
        case "unset":
            spec.pop(field, None)
        case "end":
            spec[field] = _image(chance, name, _OTHER_ENDS)
        case "name":
            others = [f"my-{name}", "busybox", name.replace("initimage", "initcontainer")]
            spec[field] = _image(chance, chance.choice(others))
        case "own" if family in ("dsa", "iaa", "qat"):
            spec["provisioningConfig"] = "my-config"
            if "initImage" in spec and family != "qat" and chance.random() < 0.3:
                spec["provisioningConfig"] = "My Config"
        case "own" if family == "gpu" and chance.random() < 0.3:
            spec["preferredAllocationPolicy"] = chance.choice(["balanced", "packed"])
        case "own" if family == "gpu":
            spec[chance.choice(["allowIDs", "denyIDs"])] = chance.choice(_ID_LISTS + _BAD_ID_LISTS)
    return resource


def _image(chance, name, ends=_GOOD_ENDS):
    return chance.choice(_REGISTRIES) + name + chance.choice(ends)
