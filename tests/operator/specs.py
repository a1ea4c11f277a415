"""Valid specs of every kind, for property tests."""

import msgspec
from hypothesis import strategies as st

from accelplane_api.operator import rules
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.images import Images
from tests.operator.site import OURS

_one = st.sampled_from
_COUNT = st.integers(1, 300)
_CONFIG = {"provisioningConfig": _one(["first", "second"])}
_OWN = {
    "dlb": {},
    "dsa": {"driver": _one(["idxd", "vfio-pci"]), "sharedDevNum": _COUNT, **_CONFIG},
    "fpga": {"mode": _one(["af", "region", "regiondevel"])},
    "gpu": {
        "enableMonitoring": st.booleans(),
        "monitoringMode": _one(["split", "single"]),
        "sharedDevNum": _COUNT,
        "resourceManager": st.booleans(),
        "preferredAllocationPolicy": _one(["balanced", "packed", "none"]),
        "allowIDs": _one(["", "0x56c0,0x56c1"]),
        "denyIDs": _one(["", "0x0bd5"]),
        "bypathMode": _one(["none", "single", "all"]),
    },
    "iaa": {"sharedDevNum": _COUNT, **_CONFIG},
    "npu": {"sharedDevNum": _COUNT},
    "qat": {
        "dpdkDriver": _one(["igb_uio", "vfio-pci"]),
        "kernelVfDrivers": st.lists(
            _one(["4xxxvf", "420xxvf", "6xxxvf", "dh895xccvf"]), max_size=3
        ),
        "maxNumDevices": _COUNT,
        "preferredAllocationPolicy": _one(["balanced", "packed"]),
        **_CONFIG,
    },
    "sgx": {"enclaveLimit": _COUNT, "provisionLimit": _COUNT, "dcapInfraResources": st.booleans()},
}
_AMOUNTS = st.fixed_dictionaries(
    {},
    optional={
        "cpu": _one([1, "0.01", "2000m"]),
        "memory": _one(["10Mi", "1024Mi", "1e9"]),
        "ephemeral-storage": st.just("1Gi"),
    },
)
_TOLERATIONS = [
    {"operator": "Exists"},
    {"key": "a", "value": "", "effect": "NoSchedule"},
    {"key": "b", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0},
]


def specs(name, images=None):
    family = FAMILIES[name]
    images = images or ["", OURS, f"intel/{family.app}:0.36.0"]
    optional = _OWN[name] | {
        "logLevel": st.integers(0, 5),
        "nodeSelector": st.dictionaries(_one(["a", "b/c"]), _one(["", "true"]), max_size=2),
        "tolerations": st.lists(_one(_TOLERATIONS), max_size=2),
        "resources": st.fixed_dictionaries({}, optional={"limits": _AMOUNTS, "requests": _AMOUNTS}),
    }
    chosen = {"image": _one(images)}
    if family.init:
        chosen["initImage"] = _one([f"intel/{family.init.images[0]}:0.36.0", OURS, ""])
    return st.fixed_dictionaries(chosen, optional=optional).filter(
        lambda spec: not rules.refusal(family, msgspec.convert(spec, family.spec), Images(OURS))
    )
