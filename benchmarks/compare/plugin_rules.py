"""How our plugins are meant to differ from the reference's."""

import re

from benchmarks.compare.tally import amending, copied


def _allocations(answer):
    """Each that succeeded, with its resource and ids."""
    singles = {key: device["allocation"] for key, device in answer.get("devices", {}).items()}
    for key, allocation in (*singles.items(), *answer.get("groups", {}).items()):
        resource, *ids = key.split()
        if "error" not in allocation:
            yield resource, ids, allocation


def _requests(answer):
    for key, chosen in answer.get("preferences", {}).items():
        size, offered, required = re.fullmatch(r"(\d+) of (.*) with (.*)", key).groups()
        yield key, int(size), offered.split(), required.split(), chosen


@amending
def real_first_list(_, answer, __):
    """The first list holds the devices"""
    if "devices" in answer:
        answer["first list empty"] = False


@amending
def no_repeats(_, answer, __):
    """A node, mount or CDI device that several ids share is given once"""
    for _resource, _ids, allocation in _allocations(answer):
        for part in ("nodes", "mounts", "cdi"):
            items = allocation[part]
            allocation[part] = [item for at, item in enumerate(items) if item not in items[:at]]


@amending
def ascending_addresses(_, answer, __):
    """`QAT<n>` and `VFIO_BDF<n>` are numbered by ascending address"""
    for _resource, _ids, allocation in _allocations(answer):
        env = allocation["env"]
        names = sorted(name for name in env if re.fullmatch(r"(QAT|VFIO_BDF)\d", name))
        env.update(zip(names, sorted(env[name] for name in names), strict=True))


@amending
def added_variables(case, answer, _):
    """GPU and QAT containers also get `ACCELPLANE_*` variables that name their devices"""
    for resource, ids, allocation in _allocations(answer):
        kind = resource.partition("/")[2].upper().replace("-", "_")
        if case.family == "qat":
            allocation["env"][f"ACCELPLANE_QAT_{kind}_DEVICES"] = ",".join(sorted(ids))
        elif kind in ("I915", "XE"):
            paths = sorted({node[0] for node in allocation["nodes"]}, key=lambda p: (len(p), p))
            for role in ("card", "render"):
                if nodes := ",".join(path for path in paths if role in path):
                    for stem in ("ACCELPLANE_GPU", f"ACCELPLANE_GPU_{kind}"):
                        allocation["env"][f"{stem}_{role.upper()}_NODES"] = nodes


@amending
def required_ids_kept(_, answer, ours):
    """A preference holds the ids that the kubelet requires"""
    for key, size, offered, required, _chosen in _requests(answer):
        mine = set(ours.get("preferences", {}).get(key, ()))
        if required and len(mine) == size and set(required) <= mine <= set(offered):
            answer["preferences"][key] = sorted(mine)


@amending
def least_used_first(case, answer, ours):
    """GPU policy `none` spreads over as many GPUs, but not by the order of the kubelet's list"""

    def shape(ids):
        return len(set(ids)), len({each.partition("-")[0] for each in ids})

    if case.family == "gpu" and case.flags.get("allocation-policy", "none") == "none":
        for key, _size, offered, required, chosen in _requests(answer):
            mine = ours.get("preferences", {}).get(key, [])
            if not required and shape(mine) == shape(chosen) and set(mine) <= set(offered):
                answer["preferences"][key] = mine


def _entry(path):
    return [path, path, "rw"]


def _without_nodes(case, devices):
    """The devices that are left once the case's nodes are gone. A region needs only one port."""
    left = {}
    for key, device in copied(devices).items():
        allocation = device["allocation"]
        nodes = allocation.get("nodes", [])
        lost = [node[0] for node in nodes if node[0] in case.gone]
        nodes[:] = [node for node in nodes if node[0] not in lost]
        spare = "-fme." in key and "-port." in str(nodes)
        fme_gone = "-fme." in key and f"/dev/{key.split()[1]}" in case.gone
        if not fme_gone and (not lost or spare):
            left[key] = device
    return left


def _serving(answer, devices):
    answer.clear()
    answer.update({"devices": devices, "groups": {}, "preferences": {}, "first list empty": False})


@amending
def survives_a_missing_node(case, answer, _):
    """A missing node costs its device alone, where the reference exits"""
    if "exit" in answer and case.gone and case.family != "sgx" and "devices" in case.before:
        _serving(answer, _without_nodes(case, case.before["devices"]))


@amending
def waits_for_the_driver(case, answer, _):
    """With no FPGA or NPU driver loaded the plugin waits, where the reference exits"""
    unloaded = case.family in ("fpga", "npu") and not any(card.spec.bound for card in case.cards)
    if unloaded and "exit" in answer and not case.refused:
        _serving(answer, {})


@amending
def waits_for_sgx(case, answer, _):
    """Without both SGX nodes the plugin waits, where the reference may crash"""
    lacking = case.family == "sgx" and (case.gone or not case.cards)
    if lacking and answer.get("exit") == 2 and not case.refused:
        _serving(answer, {})


@amending
def no_dangling_links(case, answer, _):
    """A `by-path` link to a missing node is not mounted"""
    role = next((r for r in ("card", "render") for node in case.gone if f"/dri/{r}" in node), None)
    for _resource, _ids, allocation in _allocations(answer) if role else ():
        (node,) = case.gone
        nodes = [each for each in case.cards[-1].nodes if "/dri/" in each]
        slot, function = divmod(nodes.index(node) // 2, 8)
        address = f"{case.cards[-1].address[:-4]}{slot:02x}.{function}"
        dangling = {f"/dev/dri/by-path/pci-{address}-{role}"}
        allocation["mounts"] = [m for m in allocation["mounts"] if m[0] not in dangling]
        for _name, (_mode, spec) in allocation["cdi"]:
            edits = spec["devices"][0]["containerEdits"]
            if "mounts" in edits:
                edits["mounts"] = [m for m in edits["mounts"] if m["hostPath"] not in dangling]


@amending
def monitoring_order(_, answer, ours):
    """The monitoring resource has the same nodes, with `card2` before `card10`"""
    mine = {(resource, *ids): each for resource, ids, each in _allocations(ours)}
    for resource, ids, allocation in _allocations(answer):
        nodes = mine.get((resource, *ids), {}).get("nodes", [])
        if resource.endswith("monitoring") and sorted(nodes) == sorted(allocation["nodes"]):
            allocation["nodes"] = nodes


@amending
def survives_an_unbound_dsa(case, answer, ours):
    """Under `vfio-pci`, a DSA with no driver costs itself alone, where the reference exits"""
    unbound = case.flags.get("driver") == "vfio-pci" and not all(c.spec.bound for c in case.cards)
    if unbound and answer.get("exit") == 1 and not case.refused:
        usable = [c for c in case.cards if c.spec.bound and c.spec.driver == "vfio-pci"]
        keys = [f"dsa.intel.com/vfio {c.address}" for c in usable if not case.gone & set(c.nodes)]
        _serving(answer, {key: ours.get("devices", {}).get(key) for key in keys})


@amending
def no_device_without_node(case, answer, _):
    """A QAT or DSA function whose node is missing is not offered"""
    if case.family in ("qat", "dsa") and "devices" in answer:
        answer["devices"] = _without_nodes(case, answer["devices"])


@amending
def every_fpga_port(case, answer, _):
    """All of a card's ports are offered, not only one"""
    for card in case.cards if case.family == "fpga" and "devices" in answer else ():
        ports = [node for node in card.nodes if "-port." in node and node not in case.gone]
        if case.flags.get("mode", "af") == "af":
            seen = [key for key in answer["devices"] if f"/dev/{key.split()[1]}" in ports]
            for port in ports if seen else ():
                device = copied(answer["devices"][seen[0]])
                if "nodes" in device["allocation"]:
                    device["allocation"]["nodes"] = [_entry(port)]
                else:
                    words = device["allocation"]["error"].rpartition(" ")[0]
                    device["allocation"]["error"] = f"{words} {port[5:]}"
                answer["devices"].setdefault(f"{seen[0].split()[0]} {port[5:]}", device)
            continue
        for _resource, _ids, allocation in _allocations(answer):
            paths = [
                each for n in allocation["nodes"] for each in (ports if n[0] in ports else n[:1])
            ]
            allocation["nodes"] = list(map(_entry, paths))


@amending
def generic_for_no_services(_, answer, __):
    """A QAT card that names no services is `generic`, not a resource with no name"""
    for key in [key for key in answer.get("devices", ()) if key.startswith("qat.intel.com/ ")]:
        device = answer["devices"].pop(key) | {"socket": "qat.intel.com-generic.sock"}
        answer["devices"][key.replace("/ ", "/generic ")] = device


@amending
def numa_without_nodes(case, answer, _):
    """A kernel work queue, which has no device node, has its card's NUMA node"""
    for key, device in answer.get("devices", {}).items():
        if "/wq-kernel-" in key and (node := case.cards[-1].spec.numa_node) >= 0:
            device["numa"] = [node]


@amending
def zero_pods_per_core(case, answer, ours):
    """`PODS_PER_CORE=0` counts as unset"""
    if (
        case.env.get("PODS_PER_CORE") == "0"
        and "devices" in answer
        and case.cards
        and not case.gone
    ):
        for kind in {"enclave", "provision"} - {flag.partition("-")[0] for flag in case.flags}:
            for number in range(110):
                answer["devices"][f"sgx.intel.com/{kind} sgx-{kind}-{number}"] = {
                    "health": "Healthy",
                    "numa": [],
                    "socket": f"sgx.intel.com-{kind}.sock",
                    "version": "v1beta1",
                    "pre-start": False,
                    "prefers": False,
                    "allocation": {"nodes": [_entry(f"/dev/sgx_{kind}")]}
                    | {"mounts": [], "env": {}, "annotations": {}, "cdi": []},
                }


@amending
def bad_values_exit_with_1(case, answer, _):
    """Every bad value exits with 1, an unknown `-bypath` included"""
    if "no-such-flag" not in case.flags and (
        (case.refused and "exit" in answer) or case.flags.get("bypath") == "some"
    ):
        answer.clear()
        answer["exit"] = 1


RULES = (
    bad_values_exit_with_1,
    survives_a_missing_node,
    survives_an_unbound_dsa,
    waits_for_the_driver,
    waits_for_sgx,
    real_first_list,
    added_variables,
    ascending_addresses,
    no_repeats,
    no_dangling_links,
    monitoring_order,
    no_device_without_node,
    every_fpga_port,
    generic_for_no_services,
    numa_without_nodes,
    zero_pods_per_core,
    required_ids_kept,
    least_used_first,
)
