"""Generated pods, as the API server hands them to a webhook.

A pod has at most one reason to be denied, since the reference picks among several at random.
"""

from typing import NamedTuple

from accelplane_api.names import af_resource, region_resource
from tests.support import pods
from tests.support.pods import INTERFACE, NLB0, NLB3

FPGA = "fpga.intel.com/"
EPC, ENCLAVE, PROVISION = (f"sgx.intel.com/{name}" for name in ("epc", "enclave", "provision"))
PROVIDER = "sgx.intel.com/quote-provider"
OTHER_INTERFACE = "ce48969398f05f33946d560708be108a"
LOOKALIKE = ".intel.com.example.org/thing"
AWKWARD_TEXT = ('say "hi"', "C:\\work", "two\nlines", "a\\nb")


class Mapping(NamedTuple):
    mode: str
    interface: str
    afu: str = ""

    @property
    def target(self):
        if self.mode == "af":
            return af_resource(self.interface, self.afu)
        return region_resource(self.interface)


_FUNCTIONS = {
    "nlb0": Mapping("af", INTERFACE, NLB0),
    "nlb0.alias": Mapping("af", INTERFACE, NLB0),
    "nlb3": Mapping("af", OTHER_INTERFACE, NLB3),
    "load-a": Mapping("region", INTERFACE, NLB3),
    "load-b": Mapping("region", INTERFACE, NLB0),
    "load-c": Mapping("region", OTHER_INTERFACE, NLB0 + "0123abcd"),
}
MAPPINGS = {
    "closed": _FUNCTIONS,
    "open": _FUNCTIONS
    | {"card": Mapping("regiondevel", INTERFACE), "card2": Mapping("regiondevel", OTHER_INTERFACE)},
    "other": {"nlb0": Mapping("region", OTHER_INTERFACE, NLB3)},
}


def cluster_objects():
    for namespace, mappings in MAPPINGS.items():
        yield {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}
        for name, (mode, interface, afu) in mappings.items():
            if mode == "regiondevel":
                manifest = pods.region(name, namespace)
            else:
                manifest = pods.function(name, namespace, mode, afu)
            manifest["spec"]["interfaceId"] = interface
            yield manifest


def placed(pod, namespace):
    pod["metadata"]["namespace"] = namespace
    return pod | {"status": {}}


def containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def limits(container):
    return container["resources"]["limits"]


def set_amount(container, key, amount):
    """None removes the resource."""
    for part in container["resources"].values():
        part.pop(key, None)
        if amount is not None:
            part[key] = str(amount)


def pairs(mappings):
    return [
        {"name": f"FPGA_{half}_{number}", "value": value}
        for number, mapping in enumerate(mappings, 1)
        for half, value in (("REGION", mapping.interface), ("AFU", mapping.afu))
    ]


def fpga_pod(chance):
    namespace = chance.choice(["closed", "closed", "open", "open", "other"])
    mappings = MAPPINGS[namespace]
    pod = placed(_plain_pod(chance), namespace)
    odd_one = chance.choice(containers(pod))
    for container in containers(pod):
        mode = chance.choice([mapping.mode for mapping in mappings.values()])
        fitting = [name for name, mapping in mappings.items() if mapping.mode == mode]
        names = chance.sample(fitting, min(len(fitting), chance.choice([0, 1, 1, 1, 2, 3])))
        for name in names:
            set_amount(container, FPGA + name, chance.choice([0, 1, 1, 1, 2, 3, 11]))
        if container is odd_one and names and chance.random() < 0.5:
            _fpga_twist(chance, container, mappings, names[0])
    return pod


def _fpga_twist(chance, container, mappings, name):
    key, mapping = FPGA + name, mappings[name]
    match chance.choice(["amount", "amount", "name", "name", "huge", "env", "again", "target"]):
        case "amount":
            _amount_twist(chance, container, key)
        case "name":
            other = chance.choice([*_FUNCTIONS, "card", "NLB0", "nlb", "region-0123abcd"])
            set_amount(container, FPGA + other, 1)
        case "huge":
            set_amount(container, key, chance.choice([230, 256, 257, 300]))
        case "env":
            own = pairs([mapping._replace(afu=chance.choice([NLB0, NLB3, "ab" * 16]))])
            container["env"] = container.get("env", []) + own[: chance.choice([1, 2, 2])]
            _only(container, *chance.choice([(mapping.target, 1), (key, 1), (key, 0)]))
        case "again":
            amount = chance.randint(1, 3)
            _only(container, mapping.target, amount)
            if mapping.mode == "region":
                container["env"] = pairs([mapping] * amount) + container.get("env", [])
        case "target":
            set_amount(container, mapping.target, chance.randint(1, 2))
            if chance.random() < 0.5:
                set_amount(container, key, None)


def _only(container, key, amount):
    for other in [each for each in limits(container) if each.startswith(FPGA)]:
        set_amount(container, other, None)
    set_amount(container, key, amount)


def _amount_twist(chance, container, key):
    requests = container["resources"]["requests"]
    match chance.choice(["unequal", "fraction", "no limit", "notation", "lookalike"]):
        case "unequal":
            requests[key] = "7"
        case "fraction":
            set_amount(container, key, "1500m")
        case "no limit":
            requests[key] = "1"
            limits(container).pop(key, None)
        case "notation" if key == EPC:
            limits(container)[key], requests[key] = "512Ki", "524288"
        case "lookalike":
            set_amount(container, key.partition(".")[0] + LOOKALIKE, 1)


def sgx_pod(chance):
    pod = placed(_plain_pod(chance), "closed")
    provider = chance.choice([None, None, "aesmd", "aesmd", "aesmd", "app", "web", "nobody", ""])
    annotations = {} if provider is None else {PROVIDER: provider}
    if chance.random() < 0.1:
        annotations[EPC] = "3Mi"
    if annotations:
        pod["metadata"]["annotations"] = annotations
    if chance.random() < 0.1:
        pod["spec"]["volumes"] = [{"name": chance.choice(["aesmd-socket", "data"]), "emptyDir": {}}]
    for container in containers(pod):
        if chance.random() < 0.7:
            sizes = ["0", "1", "1k", "1M", "4096", "512Ki", "1Mi", "1536Ki", "10Mi", "1Gi", "64Gi"]
            set_amount(container, EPC, chance.choice(sizes))
        if chance.random() < 0.07:
            set_amount(container, chance.choice([ENCLAVE, PROVISION]), chance.randint(1, 2))
        if chance.random() < 0.15:
            path = chance.choice(["/var/run/aesmd", "/var/run/aesmd/", "/var/run", "/data"])
            container["volumeMounts"] = [{"name": "data", "mountPath": path}]
        if chance.random() < 0.1:
            entry = {"name": "SGX_AESM_ADDR", "value": chance.choice("01")}
            container["env"] = [*container.get("env", []), entry]
    if chance.random() < 0.15:
        _amount_twist(chance, chance.choice(containers(pod)), EPC)
    return pod


def _plain_pod(chance):
    names = chance.sample(["app", "web", "aesmd", "job", "log"], chance.choice([1, 1, 2, 2, 3, 5]))
    first, *others = [_container(chance, name) for name in names]
    pod = pods.pod(first)
    for container in others:
        where = "initContainers" if chance.random() < 0.25 else "containers"
        if where == "initContainers" and chance.random() < 0.5:
            container["restartPolicy"] = "Always"
        pod["spec"].setdefault(where, []).append(container)
    return pod


def _container(chance, name):
    container = pods.container({}, name)
    set_amount(container, "cpu", chance.choice(["100m", "2"]))
    entries = [
        {"name": "ZONE", "value": "a b"},
        {"name": "ADDRESS", "value": "$(ZONE).example.com"},
        {"name": "GREETING", "value": "grüß <dich> & 你好"},
        {"name": "EMPTY"},
        {"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "TEXT", "value": chance.choice(AWKWARD_TEXT)},
    ]
    if env := chance.sample(entries, chance.choice([0, 0, 0, 1, 2, 4])):
        container["env"] = env
    return container
