"""How our pod hooks are meant to differ from the reference's."""

from collections import Counter

from accelplane_api.quantity import parse_quantity
from benchmarks.compare.pod_cases import (
    AWKWARD_TEXT,
    ENCLAVE,
    EPC,
    FPGA,
    LOOKALIKE,
    MAPPINGS,
    PROVIDER,
    PROVISION,
    containers,
    limits,
    pairs,
    set_amount,
)
from benchmarks.compare.tally import amending, copied

RESERVED = ("FPGA_REGION", "FPGA_AFU")


@amending
def fuller_messages(_, answer, ours):
    """A denial has the reference's words, and adds the container or a remedy"""
    if answer.get("denied") and answer["denied"] in ours.get("denied", ""):
        answer["denied"] = ours["denied"]


def init_containers(pod, ask, _):
    """Init containers and sidecars get what the reference gives to ordinary containers"""
    count = len(pod["spec"].get("initContainers", ()))
    if not count:
        return ask(pod)
    flat = copied(pod)
    flat["spec"]["containers"][:0] = flat["spec"].pop("initContainers")
    answer = ask(flat)
    if spec := answer.get("object", {}).get("spec"):
        spec["initContainers"], spec["containers"] = (
            spec["containers"][:count],
            spec["containers"][count:],
        )
    return answer


def lookalike_domains(pod, ask, _):
    """A domain that only begins like ours is left alone"""
    hidden = copied(pod)
    found = [
        (at, key, amount)
        for at, container in enumerate(containers(pod))
        for key, amount in limits(container).items()
        if key.endswith(LOOKALIKE)
    ]
    for at, key, _amount in found:
        set_amount(containers(hidden)[at], key, None)
    answer = ask(hidden)
    for at, key, amount in found if "object" in answer else ():
        set_amount(containers(answer["object"])[at], key, amount)
    return answer


def _admitted(pod, answer):
    """Each container as it was sent and as it came back."""
    if "object" not in answer:
        return []
    return zip(containers(pod), containers(answer["object"]), strict=True)


def _named(pod, container):
    """The mappings that a container names, by name, with their amounts."""
    mappings = MAPPINGS[pod["metadata"]["namespace"]]
    return [
        (mappings[name], int(parse_quantity(limits(container)[FPGA + name])))
        for name in sorted(mappings)
        if FPGA + name in limits(container)
    ]


def _targets(pod, container):
    """The translated resources that a container asks for, each with one of its mappings."""
    mappings = MAPPINGS[pod["metadata"]["namespace"]].values()
    return {each.target: each for each in mappings if each.target in limits(container)}


def _denial(words):
    return {"denied": words, "code": 400}


@amending
def unit_limit(pod, answer, _):
    """More than 256 region-mode units in a container are denied"""
    for sent, _back in _admitted(pod, answer):
        if sum(amount for each, amount in _named(pod, sent) if each.mode == "region") > 256:
            answer.clear()
            answer.update(_denial("at most 256"))


def granted_functions_only(pod, ask, _):
    """A region asked for directly needs pairs of granted functions, or an FpgaRegion"""
    answer = ask(pod)
    mappings = MAPPINGS[pod["metadata"]["namespace"]].values()
    granted = {(each.interface, each.afu) for each in mappings if each.mode == "region"}
    opened = {each.interface for each in mappings if each.mode == "regiondevel"}
    for sent, _back in _admitted(pod, answer):
        units = Counter()
        for each, amount in _named(pod, sent):
            if each.mode == "regiondevel":
                units[each.interface] += amount
        for key, each in _targets(pod, sent).items():
            if each.mode != "af":
                units[each.interface] += int(limits(sent)[key])
        if not units:
            continue
        values = [e["value"] for e in sent.get("env", ()) if e["name"].startswith(RESERVED)]
        own = list(zip(values[::2], values[1::2], strict=False))
        used = Counter(interface for interface, _afu in own)
        if len(values) % 2 or set(own) - granted or used - units or set(units - used) - opened:
            return _denial("is not allowed")
    return answer


def names_beside_targets(pod, ask, _):
    """A translated resource does not stop the translation of the names beside it"""
    alone, moved = copied(pod), []
    for at, container in enumerate(containers(alone)):
        for key in _targets(pod, container) if _named(pod, container) else ():
            moved.append((at, key, int(limits(container)[key])))
            set_amount(container, key, None)
    answer = ask(alone)
    for at, key, amount in moved if "object" in answer else ():
        container = containers(answer["object"])[at]
        set_amount(container, key, amount + int(limits(container).get(key, 0)))
    return answer


def escaped_values(pod, ask, _):
    """Quotes, backslashes and newlines in a variable neither break the patch nor change"""

    def swapped(pod, table):
        for container in containers(pod):
            for entry in container.get("env", ()):
                if entry.get("value") in table:
                    entry["value"] = table[entry["value"]]
        return pod

    tame = {text: f"tame-{at}" for at, text in enumerate(AWKWARD_TEXT)}
    answer = ask(swapped(copied(pod), tame))
    if "object" in answer:
        swapped(answer["object"], {plain: text for text, plain in tame.items()})
    return answer


def _gist(env):
    """What the reference keeps of an env: the functions in any order, and the others' text."""
    values = {entry["name"]: entry.get("value", "") for entry in env}
    numbers = [name.rpartition("_")[2] for name in values if name.startswith("FPGA_AFU_")]
    functions = [(values.pop(f"FPGA_REGION_{n}"), values.pop(f"FPGA_AFU_{n}")) for n in numbers]
    return sorted(numbers), sorted(functions), values


@amending
def env_is_kept(pod, answer, _):
    """Pairs come first, by mapping name; own variables keep their order and `valueFrom`"""
    for sent, back in _admitted(pod, answer):
        named = _named(pod, sent)
        units = [each for each, amount in named if each.mode == "region" for _ in range(amount)]
        own = [e for e in sent.get("env", ()) if not e["name"].startswith(RESERVED)]
        if units and _gist(back.get("env", ())) == _gist(pairs(units) + own):
            back["env"] = pairs(units) + own


@amending
def no_stray_pairs(pod, answer, _):
    """Reserved variables are dropped also when a region-mode name has the amount 0"""
    for sent, back in _admitted(pod, answer):
        named = {(each.mode, amount) for each, amount in _named(pod, sent)}
        if named == {("region", 0)} and "env" in back:
            back["env"] = [e for e in back["env"] if not e["name"].startswith(RESERVED)]


def equal_by_value(pod, ask, _):
    """A request and a limit are compared by value, not by notation"""
    same, respelt = copied(pod), {}
    for at, container in enumerate(containers(same)):
        requests, limit = container["resources"]["requests"], limits(container).get(EPC)
        if limit and parse_quantity(requests.get(EPC, -1)) == parse_quantity(limit):
            respelt[at], requests[EPC] = requests[EPC], limit
    answer = ask(same)
    for at, text in respelt.items() if "object" in answer else ():
        containers(answer["object"])[at]["resources"]["requests"][EPC] = text
    return answer


@amending
def peak_epc(pod, answer, _):
    """An init container's EPC counts only while it runs"""

    def size(container):
        return int(parse_quantity(limits(container).get(EPC, 0)))

    if "object" not in answer or "initContainers" not in pod["spec"]:
        return
    sidecars, moments = 0, []
    for container in pod["spec"]["initContainers"]:
        moments.append(sidecars + size(container))
        sidecars += size(container) if "restartPolicy" in container else 0
    if peak := max(*moments, sidecars + sum(map(size, pod["spec"]["containers"]))):
        power = max(n for n in range(4) if peak % 1024**n == 0)
        text = f"{peak // 1024**power}{('', 'Ki', 'Mi', 'Gi')[power]}"
        answer["object"]["metadata"].setdefault("annotations", {})[EPC] = text


@amending
def epc_in_digits(_, answer, __):
    """A total of 1000 bytes is written `1000`, not `1k`"""
    annotations = answer.get("object", {}).get("metadata", {}).get("annotations", {})
    if annotations.get(EPC) == "1k":
        annotations[EPC] = "1000"


@amending
def aesm_address_once(pod, answer, _):
    """`SGX_AESM_ADDR=1` is not added a second time"""
    for _sent, back in _admitted(pod, answer):
        if back.get("env", [])[-2:] == [{"name": "SGX_AESM_ADDR", "value": "1"}] * 2:
            back["env"].pop()


@amending
def aesmd_mount_once(pod, answer, _):
    """A mount at `/var/run/aesmd/`, with the slash, counts as being there"""
    for _sent, back in _admitted(pod, answer):
        paths = [mount["mountPath"] for mount in back.get("volumeMounts", ())]
        if paths == ["/var/run/aesmd/", "/var/run/aesmd"]:
            back["volumeMounts"].pop()


@amending
def direct_use_warning(pod, answer, _):
    """Asking for `enclave` or `provision` directly gets a warning"""
    provider, misused = pod["metadata"].get("annotations", {}).get(PROVIDER), set()
    for sent, _back in _admitted(pod, answer):
        due = {ENCLAVE: EPC in limits(sent)}
        due[PROVISION] = due[ENCLAVE] and sent["name"] == provider
        asked = {key: limits(sent)[key] for key in due if key in limits(sent)}
        misused |= {key for key, amount in asked.items() if not due[key] or amount != "1"}
    for key in sorted(misused):
        answer["warnings"].append(f"{key} should not be used in Pod spec directly")


FPGA_RULES = (
    fuller_messages,
    init_containers,
    lookalike_domains,
    unit_limit,
    granted_functions_only,
    names_beside_targets,
    escaped_values,
    env_is_kept,
    no_stray_pairs,
)
SGX_RULES = (
    fuller_messages,
    peak_epc,
    epc_in_digits,
    init_containers,
    equal_by_value,
    aesm_address_once,
    aesmd_mount_once,
    direct_use_warning,
)
