"""Schemas, checks and upgrades, with no cluster."""

from importlib.metadata import version

import msgspec
import pytest

from accelplane_api import manifests
from accelplane_api.operator import rules
from accelplane_api.operator.families import FAMILIES
from accelplane_api.operator.images import DEFAULT_IMAGE, Images, pins_in

DIGEST = "@sha256:" + "ab" * 32
OURS = "registry.example:5000/accelplane:0.2.0"
IMAGES = Images(OURS)
GPU = "intel/intel-gpu-plugin"
MANAGED = {"resourceManager": True, "sharedDevNum": 2}


def judged(rule, family, spec, images=IMAGES):
    return rule(FAMILIES[family], msgspec.convert(spec, FAMILIES[family].spec), images)


def without_prose(schema):
    if not isinstance(schema, dict):
        return schema
    ignored = ("description", "x-kubernetes-map-type")
    kept = {key: without_prose(value) for key, value in schema.items() if key not in ignored}
    return kept | ({"enum": sorted(schema["enum"])} if "enum" in schema else {})


@pytest.mark.parametrize("family", FAMILIES)
def test_a_crd_is_the_references_plus_our_optional_fields(family, reference_crds):
    theirs = reference_crds[family]
    (ours,) = [c for c in manifests.crds() if c["metadata"]["name"] == theirs["metadata"]["name"]]
    (our_version,), (their_version,) = ours["spec"]["versions"], theirs["spec"]["versions"]
    our_version = without_prose(our_version)
    parts = our_version["schema"]["openAPIV3Schema"]["properties"]
    del parts["spec"]["properties"]["resources"], parts["status"]["properties"]["conditions"]
    if family == "gpu":
        assert parts["spec"]["properties"].pop("resourceManager") == {"type": "boolean"}
    assert our_version == without_prose(their_version)
    assert ours["spec"] | {"versions": None} == theirs["spec"] | {"versions": None}


def test_the_default_image_is_this_release():
    assert DEFAULT_IMAGE.endswith(":" + version("accelplane"))


@pytest.mark.parametrize(
    ("family", "spec"),
    [
        ("gpu", {}),
        ("gpu", {"image": "registry.example:5000/accelplane"}),
        ("gpu", {"image": "registry.example:5000/accelplane:devel"}),
        ("gpu", {"image": f"{GPU}:0.36.0"}),
        ("gpu", {"image": f"{GPU}:v0.100.0-rc.1"}),
        ("gpu", {"image": "[::1]:5000/a/b/intel-gpu-plugin:1.0.0"}),
        ("gpu", {"image": GPU + DIGEST}),
        ("gpu", {"image": f"{GPU}:devel{DIGEST}"}),
        (
            "gpu",
            {"image": f"{GPU}:0.32.1", "initImage": "intel-gpu-initcontainer:0.32.1"} | MANAGED,
        ),
        ("gpu", {"allowIDs": "0x56c0,0x56c1", "resources": {"limits": {"cpu": 1}}}),
        ("dlb", {"initImage": "intel/intel-dlb-initimage:0.36.0"}),
        ("dlb", {"initImage": "intel/intel-dlb-initcontainer:0.36.0"}),
        ("fpga", {"image": "intel/intel-fpga-plugin:0.36.0"}),
        ("fpga", {"initImage": "intel/intel-fpga-initimage:0.36.0"}),
        ("qat", {"initImage": OURS, "provisioningConfig": "a", "kernelVfDrivers": ["420xxvf"]}),
    ],
)
def test_accepted(family, spec):
    assert judged(rules.refusal, family, spec) is None


@pytest.mark.parametrize(
    ("family", "spec", "message"),
    [
        ("gpu", {"image": GPU}, f'incorrect image field "{GPU}"'),
        ("gpu", {"image": "host:5000/intel-gpu-plugin"}, "incorrect image field"),
        ("gpu", {"image": f"{GPU}:0.36.0\n"}, "incorrect image field"),
        ("gpu", {"image": GPU + DIGEST.upper()}, "incorrect image field"),
        ("gpu", {"image": "a" * 100_000}, "incorrect image field"),
        (
            "gpu",
            {"image": "intel/intel-npu-plugin:0.36.0"},
            "name \"intel-npu-plugin\". Make sure you use '<vendor>/intel-gpu-plugin'",
        ),
        ("gpu", {"image": f"intel/not-intel-gpu-plugin{DIGEST}"}, "incorrect image name"),
        ("gpu", {"image": "elsewhere.example/accelplane:0.2.0"}, "incorrect image name"),
        ("gpu", {"image": f"{GPU}:latest"}, "either valid SHA digest or semver tag"),
        ("gpu", {"image": f"{GPU}:0.36"}, "either valid SHA digest or semver tag"),
        ("gpu", {"image": f"{GPU}:0.37.0-01"}, "either valid SHA digest or semver tag"),
        ("gpu", {"image": f"{GPU}:0.37.0-rc.01.a"}, "either valid SHA digest or semver tag"),
        ("gpu", {"image": f"{GPU}:0.36.0-0.01a"}, "is too low"),
        ("gpu", {"image": f"{GPU}:0.35.9"}, '"0.35.9" is too low. Should be at least "0.36.0"'),
        ("gpu", {"image": f"{GPU}:0.36.0-rc1"}, "is too low"),
        ("gpu", {"image": f"{GPU}:0.34.0"} | MANAGED, "is too low"),
        ("gpu", {"initImage": "intel/other:0.36.0"}, "<vendor>/intel-gpu-initcontainer"),
        ("gpu", {"preferredAllocationPolicy": "packed"}, "'packed' PreferredAllocationPolicy is"),
        ("gpu", {"resourceManager": True}, "resourceManager is valid only when setting sharedDev"),
        ("gpu", {"allowIDs": "0x56c0,"}, "Empty PCI Device ID in AllowIDs"),
        ("gpu", {"denyIDs": ","}, "Empty PCI Device ID in DenyIDs"),
        ("gpu", {"denyIDs": "$(HOST_IP)"}, "Invalid PCI Device ID: $(HOST_IP)"),
        ("gpu", {"allowIDs": "0x56c0", "denyIDs": "0x56c1"}, "cannot be used together"),
        ("dsa", {"provisioningConfig": "a"}, "ProvisioningConfig is set with no InitImage"),
        ("iaa", {"provisioningConfig": "../a", "initImage": OURS}, "name of a ConfigMap"),
        ("qat", {"provisioningConfig": "a", "initImage": OURS}, "only for 4xxx and 420xx devices"),
        ("sgx", {"resources": {"limits": {"memory": "1GB"}}}, "is not a quantity"),
        ("sgx", {"resources": {"limits": {"cpu": -1}}}, "must not be negative"),
        ("sgx", {"resources": {"limits": {"cpu": 1}, "requests": {"cpu": "1001m"}}}, "above its"),
    ],
)
def test_refused(family, spec, message):
    refusal = judged(rules.refusal, family, spec)
    assert message in refusal
    assert len(refusal) < 500


@pytest.mark.parametrize(
    ("image", "pins", "upgraded"),
    [
        (f"{GPU}:0.30.0", {}, f"{GPU}:0.36.0"),
        ("host:5000/intel-gpu-plugin:v0.36.0-rc1", {}, "host:5000/intel-gpu-plugin:0.36.0"),
        (f"{GPU}:0.37.0", {}, None),
        (f"{GPU}:devel", {}, None),
        (f"{GPU}:0.30.0{DIGEST}", {}, None),
        ("host:5000/intel-gpu-plugin:0.37.0", {"INTEL_GPU_PLUGIN_SHA": GPU + DIGEST}, GPU + DIGEST),
        (GPU + DIGEST, {"INTEL_GPU_PLUGIN_SHA": GPU + DIGEST}, None),
        (f"{GPU}:0.36.0", {"INTEL_GPU_PLUGIN_SHA": " ", "ACCELPLANE_SHA": "a" + DIGEST}, None),
        ("", {"ACCELPLANE_SHA": "a" + DIGEST}, None),
        (OURS, {"ACCELPLANE_SHA": "mirror.example/a" + DIGEST}, "mirror.example/a" + DIGEST),
        (OURS, {}, None),
        ("registry.example:5000/accelplane:0.1.0", {}, OURS),
        ("elsewhere.example/accelplane:0.1.0", {}, None),
    ],
)
def test_upgrades(image, pins, upgraded):
    changes = judged(rules.upgrades, "gpu", {"image": image}, Images(OURS, pins_in(pins)))
    assert changes == ({"image": upgraded} if upgraded else {})


@pytest.mark.parametrize("image", [f"{GPU}:0.32.1", GPU + DIGEST])
def test_an_image_that_may_have_the_resource_manager_keeps_it(image):
    pinned = Images(OURS, {"INTEL_GPU_PLUGIN_SHA": f"{GPU}:0.36.0"})
    assert judged(rules.upgrades, "gpu", {"image": image} | MANAGED, pinned) == {}
    assert judged(rules.upgrades, "gpu", {"image": image}, pinned)


def test_short_and_long_spellings_of_our_repository_are_the_same():
    assert Images("team/accelplane:1.0.0").is_ours("docker.io/team/accelplane:2")
    assert Images("docker.io/library/accelplane").is_ours("accelplane:2")
    assert not Images("localhost/accelplane").is_ours("accelplane:2")
