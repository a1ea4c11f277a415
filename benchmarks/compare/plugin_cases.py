"""Generated machines, damage to them, and flags."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from accelplane_sim.hardware import Dlb, Dsa, Fpga, Gpu, Iaa, Npu, Qat, Sgx
from benchmarks.compare.pod_cases import OTHER_INTERFACE
from tests.support.pods import INTERFACE, NLB0, NLB3

_QAT_MODELS = {"4xxx": "0x4940", "420xx": "0x4946", "6xxx": "0x4948", "c6xx": "0x37c8"}
_SERVICES = ("sym;asym", "asym;sym", "dc", "sym", "sym;dc", "asym;sym;dc", "dcc", "decomp")


class Card(NamedTuple):
    address: str
    spec: object
    nodes: list


class Case(NamedTuple):
    family: str
    flags: dict
    env: dict
    cards: list
    damage: str = ""
    """What was done to the last card."""
    gone: frozenset = frozenset()
    """The device nodes that this removed."""
    before: dict | None = None
    """Our answer before that."""

    @property
    def refused(self):
        """Whether it has flags that are wrong."""
        odd = any(each.items() <= self.flags.items() for each in _ODD_FLAGS.get(self.family, ()))
        return odd or all(self.flags.get(name) for name in ("allow-ids", "deny-ids"))

    def __str__(self):
        cards = [card.spec for card in self.cards]
        return f"{self.family} {self.flags} {self.env} {self.damage} {cards}"


def new_case(chance, machine, family):
    flags = {
        name: chance.choice(values)
        for name, values in _FLAGS[family].items()
        if chance.random() < 0.55
    }
    if "allow-ids" in flags and chance.random() < 0.8:
        flags.pop(chance.choice(["allow-ids", "deny-ids"]), None)
    if chance.random() < 0.08 and family in _ODD_FLAGS:
        flags |= chance.choice(_ODD_FLAGS[family])
    env = {"PODS_PER_CORE": chance.choice(["3", "0", "many", ""])} if family == "sgx" else {}
    count = chance.choice([0, 1, 1, 1, 1] if family == "sgx" else [0, 1, 2, 2, 3, 3, 4])
    layout, cards = chance.choice(["dfl", "opae"]), []
    for _ in range(count):
        address = machine.plug(spec := _spec(chance, family, flags, layout))
        nodes = json.loads((machine.root / "machine.json").read_text())[address]["footprint"][
            "nodes"
        ]
        cards.append(Card(address, spec, [f"/{node}" for node in nodes]))
    return Case(family, flags, env, cards)


def clear(machine):
    """As after a reboot: a class directory exists only while its driver is loaded."""
    for name in machine.devices():
        machine.unplug(name)
    for directory in (*Path("/sys/class").iterdir(), Path("/dev/dri/by-path")):
        with suppress(OSError):
            directory.rmdir()


def damage(chance, machine, case):
    """Does something to the case's last card, and returns the case as it is then."""
    if not case.cards:
        return case
    card = case.cards[-1]
    directory = Path("/sys/bus/pci/devices", card.address)
    kind = chance.choice(["failed", "node missing", *_DAMAGE.get(case.family, ())])
    match kind:
        case "failed":
            machine.fail(card.address)
        case "node missing" if card.nodes:
            Path(chance.choice(card.nodes)).unlink()
        case "foreign vendor":
            (directory / "vendor").write_text("0x10de\n")
        case "no NUMA file":
            (directory / "numa_node").unlink()
        case "down" | "no services" if (directory / "qat").exists():
            (directory / "qat/state").write_text("down\n")
            (config,) = Path("/sys/kernel/debug").glob(f"qat_*_{card.address}/dev_cfg")
            services = "ServicesEnabled = asym;dc\n" if kind == "down" else ""
            config.write_text(f"[GENERAL]\n{services}")
        case "kernel queue":
            for file in sorted(directory.glob("*/wq*/type"))[:1]:
                file.write_text("kernel\n")
    gone = frozenset(node for node in card.nodes if not Path(node).exists())
    return case._replace(damage=kind, gone=gone)


_DAMAGE = {
    "gpu": ("foreign vendor", "no NUMA file"),
    "npu": ("foreign vendor", "no NUMA file"),
    "qat": ("down", "no services"),
    "dsa": ("kernel queue",),
    "iaa": ("kernel queue",),
}
_SHARES = {"shared-dev-num": [1, 2, 3, 11]}
_FLAGS = {
    "dlb": {"v": [2]},
    "dsa": _SHARES | {"driver": ["idxd", "vfio-pci"]},
    "fpga": {"mode": ["af", "region", "region", "regiondevel", "regiondevel"]},
    "gpu": _SHARES
    | {
        "allocation-policy": ["none", "balanced", "packed"],
        "enable-monitoring": ["true", "true", "false"],
        "monitoring-mode": ["single", "split"],
        "bypath": ["single", "all", "none"],
        "allow-ids": ["0x56c0,0x0bd5", "0x56c0, 0xe20b", ""],
        "deny-ids": ["0x0bd5", "0x1234", ""],
    },
    "iaa": _SHARES,
    "npu": _SHARES,
    "qat": {
        "dpdk-driver": ["vfio-pci", "igb_uio"],
        "kernel-vf-drivers": ["c6xxvf,4xxxvf", "6xxxvf,420xxvf,4xxxvf,c6xxvf"],
        "max-num-devices": [3, 14, 128],
        "allocation-policy": ["balanced", "packed"],
    },
    "sgx": {
        "enclave-limit": [0, 1, 12],
        "provision-limit": [0, 3],
        "dcap-infra-resources": ["true"],
    },
}
_NO_SHARES = [{"shared-dev-num": 0}, {"shared-dev-num": -1}, {"no-such-flag": 1}]
_ODD_FLAGS = {
    "dsa": [*_NO_SHARES, {"driver": "uio"}],
    "fpga": [{"mode": "AF"}],
    "gpu": [*_NO_SHARES, {"bypath": "some"}, {"allocation-policy": "x"}, {"monitoring-mode": "x"}],
    "iaa": _NO_SHARES,
    "npu": _NO_SHARES,
    "qat": [{"dpdk-driver": "uio"}, {"allocation-policy": "x"}, {"kernel-vf-drivers": "4xxx"}],
    "sgx": [{"enclave-limit": -1}],
}


def _spec(chance, family, flags, layout):
    pick = chance.choice
    common = {"numa_node": pick([-1, 0, 0, 1, 3]), "bound": chance.random() < 0.92}
    queues = {"dedicated": pick([0, 1, 3]), "shared": pick([0, 1, 2])}
    match family:
        case "dlb":
            return Dlb(vfs=pick([0, 0, 1, 3]), **common)
        case "dsa":
            driver = pick([flags.get("driver") == "vfio-pci"] * 3 + [True, False])
            model = pick(["0x0b25", "0x11fb", "0x1212"])
            return Dsa(device_id=model, driver="vfio-pci" if driver else "idxd", **queues, **common)
        case "fpga":
            ports = pick([1, 1, 1, 1, 2, 3])
            ids = {"interface_id": pick([INTERFACE, OTHER_INTERFACE]), "afu_id": pick([NLB0, NLB3])}
            return Fpga(ports=ports, vfs=pick([0, 0, 0, 1]), layout=layout, **ids, **common)
        case "gpu":
            model, driver = pick(["0x56c0", "0x0bd5", "0xe20b"]), pick(["i915", "i915", "xe"])
            return Gpu(device_id=model, driver=driver, vfs=pick([0, 0, 0, 2, 9]), **common)
        case "iaa":
            return Iaa(**queues, **common)
        case "npu":
            return Npu(device_id=pick(["0x7d1d", "0x643e", "0xb03e", "0xd71d", "0x1234"]), **common)
        case "qat":
            driver = pick([*_QAT_MODELS, "4xxx", "4xxx"])
            vf_driver = "igb_uio" if flags.get("dpdk-driver") == "igb_uio" else "vfio-pci"
            return Qat(
                device_id=_QAT_MODELS[driver],
                driver=driver,
                services=pick(_SERVICES),
                vfs=pick([0, 2, 4, 4, 12]),
                vf_driver=vf_driver,
                **common,
            )
    return Sgx()
