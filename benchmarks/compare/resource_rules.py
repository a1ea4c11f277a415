"""How our handling of device plugin resources is meant to differ from the reference's."""

import re

from benchmarks.compare.resource_cases import DIGEST, RELEASE, family_of
from benchmarks.compare.tally import amending, copied

IMAGE_FIELDS = ("image", "initImage")


def _with(resource, **fields):
    return resource | {"spec": resource["spec"] | fields}


def _standing_in(resource, ask, **fields):
    """The answer for the resource with other values, with its own put back."""
    answer = ask(_with(resource, **fields))
    if "object" in answer:
        answer["object"]["spec"] |= {name: resource["spec"][name] for name in fields}
    return answer


def _images(resource):
    return {name: resource["spec"][name] for name in IMAGE_FIELDS if name in resource["spec"]}


def _denial(words):
    return {"denied": f"invalid resource: {words}", "code": 403}


@amending
def fuller_messages(_, answer, ours):
    """A denial begins with the reference's words, with control characters escaped"""
    words = answer.get("denied", "").replace("\n", "\\n")
    if words and ours.get("denied", "").startswith(words):
        answer["denied"] = ours["denied"]


@amending
def reworded_image_faults(resource, answer, ours):
    """A malformed image or version is denied in other words, which quote it as written"""
    theirs, mine = answer.get("denied", ""), ours.get("denied", "")
    quoted = re.search(r'(?:image field|version) "(.*?)"', mine)
    if not (quoted and any(image.endswith(quoted[1]) for image in _images(resource).values())):
        return
    if "is too low" in theirs:
        answer["denied"] = (
            theirs.replace('version "', 'version "v') if quoted[1][0] == "v" else theirs
        )
    elif theirs.endswith("valid SHA digest or semver tag") and "too low" not in mine:
        answer["denied"] = mine


@amending
def empty_image_stays(resource, answer, _):
    """An empty `image` stays empty, and means ours"""
    default = f"intel/intel-{family_of(resource)}-plugin:{RELEASE}"
    spec = answer.get("object", {}).get("spec", {})
    if "image" not in resource["spec"] and spec.get("image") == default:
        del spec["image"]


def fpga_init_default(resource, ask, _):
    """Intel's FPGA plugin gets a default `initImage`"""
    if family_of(resource) == "fpga" and "initImage" not in resource["spec"]:
        return ask(_with(resource, initImage=f"intel/intel-fpga-initcontainer:{RELEASE}"))
    return ask(resource)


def init_names_as_built(resource, ask, _):
    """DLB's and FPGA's init images may have the names that Intel builds them under"""
    family, image = family_of(resource), resource["spec"].get("initImage", "")
    if family not in ("dlb", "fpga"):
        return ask(resource)
    if "-initcontainer" in image:
        return _standing_in(resource, ask, initImage=image.replace("-initcontainer", "-initimage"))
    answer = ask(resource)
    if "denied" in answer:
        answer["denied"] = answer["denied"].replace("-initimage'", "-initcontainer'")
    return answer


def gpu_init_checked(resource, ask, _):
    """The GPU's `initImage` is checked as the SGX one is"""
    answer, image = ask(resource), resource["spec"].get("initImage")
    if family_of(resource) != "gpu" or not image or "denied" in answer:
        return answer
    spec = {"initImage": image.replace("-gpu-", "-sgx-")}
    as_sgx = ask(resource | {"kind": "SgxDevicePlugin", "spec": spec})
    if "denied" in as_sgx:
        return as_sgx | {"denied": as_sgx["denied"].replace("-sgx-", "-gpu-")}
    return answer


def whole_name_with_digest(resource, ask, _):
    """With a digest the whole name must match, and a tag may stand beside it"""
    tagged = {
        field: image.removesuffix(DIGEST).removesuffix(f":{RELEASE}") + f":{RELEASE}"
        for field, image in _images(resource).items()
        if image.endswith(DIGEST)
    }
    return _standing_in(resource, ask, **tagged)


@amending
def unusable_values(resource, answer, _):
    """A tag with `+`, or a ConfigMap's name with a space, could never run and is denied"""
    faults = [f'incorrect image field "{i}"' for i in _images(resource).values() if "+" in i]
    if " " in resource["spec"].get("provisioningConfig", ""):
        faults.append("provisioningConfig must be the name of a ConfigMap")
    if faults and "object" in answer:
        answer.clear()
        answer.update(_denial(faults[0]))


@amending
def no_empty_status(_, answer, __):
    """Defaulting adds no empty `status`, which the API server would drop"""
    empty = {"controlledDaemonSet": {}, "desiredNumberScheduled": 0, "numberReady": 0}
    if answer.get("object", {}).get("status") == empty:
        del answer["object"]["status"]


RULES = (
    fuller_messages,
    reworded_image_faults,
    unusable_values,
    empty_image_stays,
    fpga_init_default,
    init_names_as_built,
    gpu_init_checked,
    whole_name_with_digest,
    no_empty_status,
)


def essentials(daemon_set):
    """Without what the API server assigns. Volumes and mounts have no order that matters."""
    kept = ("name", "namespace", "labels", "ownerReferences")
    spec = copied(daemon_set["spec"])
    pod = spec["template"]["spec"]
    pod["volumes"] = {volume.pop("name"): volume for volume in pod["volumes"]}
    for container in pod["containers"] + pod.get("initContainers", []):
        container["volumeMounts"] = {m.pop("name"): m for m in container["volumeMounts"]}
    return {"metadata": {name: daemon_set["metadata"].get(name) for name in kept}, "spec": spec}


def _pod(daemon_set):
    return daemon_set["spec"]["template"]["spec"]


@amending
def label_per_resource(resource, answer, _):
    """Pods are also labelled and selected by their resource's name"""
    spec = answer["spec"]
    own, on_pods = answer["metadata"]["labels"], spec["template"]["metadata"]["labels"]
    for labels in (own, on_pods, spec["selector"]["matchLabels"]):
        labels["deviceplugin.intel.com/name"] = resource["metadata"]["name"]


@amending
def no_operator_token(resource, answer, _):
    """GPU and NPU pods get no token, and FPGA pods that of their own account"""
    if family_of(resource) in ("gpu", "npu"):
        _pod(answer)["automountServiceAccountToken"] = False
    elif family_of(resource) == "fpga":
        _pod(answer).update(serviceAccount="fpga-plugin-sa", serviceAccountName="fpga-plugin-sa")
        _pod(answer)["automountServiceAccountToken"] = True


@amending
def account_spelt_out(_, answer, __):
    """The `default` account is named, so that a change to it can be put back"""
    for field in ("serviceAccount", "serviceAccountName"):
        _pod(answer).setdefault(field, "default")


@amending
def init_limits(_, answer, __):
    """Init containers have requests and limits"""
    for container in _pod(answer).get("initContainers", ()):
        container["resources"] = container["resources"] or {
            "limits": {"cpu": "500m", "memory": "128Mi"},
            "requests": {"cpu": "40m", "memory": "15Mi"},
        }


@amending
def selinux_everywhere(resource, answer, _):
    """DLB's containers and FPGA's init container have an SELinux type too"""
    if family_of(resource) in ("dlb", "fpga"):
        for field, kind in (("containers", "plugin_t"), ("initContainers", "plugin_init_t")):
            for container in _pod(answer).get(field, ()):
                options = {"type": f"container_device_{kind}"}
                container["securityContext"].setdefault("seLinuxOptions", options)


@amending
def vfio_in_its_place(resource, answer, _):
    """DSA under `vfio-pci` mounts `/dev/vfio` at `/dev/vfio`"""
    if resource["spec"].get("driver") == "vfio-pci":
        _pod(answer)["containers"][0]["volumeMounts"]["devfs"]["mountPath"] = "/dev/vfio"


@amending
def own_architecture(resource, answer, _):
    """An architecture in IAA's `nodeSelector` is kept, as for the other kinds"""
    architecture = resource["spec"].get("nodeSelector", {}).get("kubernetes.io/arch")
    if family_of(resource) == "iaa" and architecture:
        _pod(answer)["nodeSelector"]["kubernetes.io/arch"] = architecture


@amending
def qat_init_ids(resource, answer, _):
    """QAT's init container gets the ids for `6xxxvf`, and for the default list"""
    if family_of(resource) == "qat" and "initImage" in resource["spec"]:
        ids = _pod(answer)["initContainers"][0]["env"][0]
        drivers = resource["spec"].get("kernelVfDrivers")
        if not drivers:
            ids["value"] = "37c8 4940 4942 4944"
        elif drivers[0] == "6xxxvf":
            ids["value"] = f"4948 {ids['value'].strip()}"


DAEMON_SET_RULES = (
    label_per_resource,
    no_operator_token,
    account_spelt_out,
    init_limits,
    selinux_everywhere,
    vfio_in_its_place,
    own_architecture,
    qat_init_ids,
)
