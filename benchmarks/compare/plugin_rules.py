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


RULES = (
    real_first_list,
    added_variables,
    ascending_addresses,
    no_repeats,
    required_ids_kept,
    least_used_first,
)
