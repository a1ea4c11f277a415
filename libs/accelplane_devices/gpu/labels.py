"""Labels that describe a node's GPUs: their models, and the amounts that pods can ask for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile

from accelplane_api.node_labels import MEMORY, MILLICORES, TILES
from accelplane_devices import pci, sysfs
from accelplane_devices.gpu.placement import capacity_of, is_card
from accelplane_devices.gpu.settings import DOMAIN
from accelplane_devices.host import Host
from accelplane_devices.model import Device

_VALUE_LENGTH = 63
_PRODUCTS = {0x0BDA: "Max_1100", 0x0BD5: "Max_1550", 0x56C0: "Flex_170", 0x56C1: "Flex_140"}
_SERIES = {
    "A_Series": (
        0x0300,
        {*range(0x5690, 0x5698), *range(0x56A0, 0x56A7), *range(0x56B0, 0x56B4)}
        | {*range(0x56BA, 0x56BE)},
    ),
    "Flex_Series": (0x0380, {0x56C0, 0x56C1}),
    "Max_Series": (0x0380, {0x0BD0, 0x0BD5, 0x0BD6, 0x0BD7, 0x0BD9, 0x0BDA, 0x0BDB}),
}


def model_labels(functions: Iterable[pci.Listed]) -> dict[str, str]:
    """Where a node has several series or products, the one that it has most of is named."""
    labels: dict[str, str] = {}
    counts = Counter((listed.kind, int(listed.model, 16)) for listed in functions)
    for (kind, model), count in sorted(counts.items(), key=lambda item: (item[1], item[0])):
        stem = f"device-id.{kind:04x}-{model:04x}"
        labels |= {f"{stem}.present": "true", f"{stem}.count": str(count)}
        for series, (series_kind, models) in _SERIES.items():
            if kind == series_kind and model in models:
                labels["family"] = series
        if kind == 0x0380 and model in _PRODUCTS:
            labels |= {"product": _PRODUCTS[model], "device.count": str(count)}
    return {f"{DOMAIN}/{name}": value for name, value in labels.items()}


def fraction_labels(devices: Iterable[Device], groups: Mapping[str, str]) -> dict[str, str]:
    """`groups` has the PCI group of each card that is in one."""
    cards = sorted(filter(is_card, devices), key=lambda card: card.name)
    if not cards:
        return {TILES: "0"}
    capacities = [capacity_of(card) for card in cards]
    numbers = {card.name: card.name.removeprefix("card") for card in cards}
    by_numa, by_group = defaultdict(list), defaultdict(list)
    for card in cards:
        if card.numa_nodes:
            by_numa[card.numa_nodes[0]].append(numbers[card.name])
        if card.name in groups:
            by_group[groups[card.name]].append(numbers[card.name])
    lists = {
        "gpu-numbers": ".".join(numbers.values()),
        "numa-gpu-map": "_".join(f"{node}-{'.'.join(by_numa[node])}" for node in sorted(by_numa)),
        "pci-groups": "_".join(".".join(by_group[group]) for group in sorted(by_group)),
    }
    labels = {
        MILLICORES: str(sum(each.millicores for each in capacities)),
        MEMORY: str(sum(each.memory for each in capacities)),
        TILES: str(sum(each.tiles for each in capacities)),
        f"{DOMAIN}/cards": chunks(".".join(numbers))[0],
    }
    for name, text in lists.items():
        for number, chunk in enumerate(chunks(text), 1):
            labels[f"{DOMAIN}/{name}{number if number > 1 else ''}"] = chunk
    return labels


def chunks(text: str) -> list[str]:
    """Label values that spell `text`, given that each but the first has a `Z` put before it."""
    values: list[str] = []
    while text:
        lead = "Z" if values else ""
        piece = text[: _VALUE_LENGTH - len(lead)].rstrip("._-")
        if not piece:
            break
        values.append(lead + piece)
        text = text[len(piece) :]
    return values


def pci_groups(host: Host, cards: Sequence[Device], level: int) -> dict[str, str]:
    """Each card's first `level` directories, counted from its PCI root."""
    groups = {}
    for card in filter(is_card, cards if level > 0 else ()):
        path = sysfs.resolve(host.path(f"/sys/class/drm/{card.name}"))
        inside = path.relative_to(host.root) if path.is_relative_to(host.root) else path
        parts = list(dropwhile(lambda part: not part.startswith("pci"), inside.parts))
        if len(parts) >= level:
            groups[card.name] = "/".join(parts[:level])
    return groups
