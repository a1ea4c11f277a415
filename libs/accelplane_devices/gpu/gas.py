"""The annotations by which GPU Aware Scheduling names a pod's cards and tiles.

Both lists have one entry per container of `spec.containers`, joined by `|`.
"""

import math
import re
from collections.abc import Mapping

CARDS = "gas-container-cards"
TILES = "gas-container-tiles"
BOUND_AT = "gas-ts"
HIERARCHY_VARIABLE = "ZE_FLAT_DEVICE_HIERARCHY"
MASK_VARIABLE = "ZE_AFFINITY_MASK"

_LONGEST_ENTRY = 4096
_CARD_TILES = re.compile(r"card[0-9]+:(gt[0-9]{1,3}(?:\+gt[0-9]{1,3})*)")


def bound_at(annotations: Mapping[str, str]) -> float:
    text = annotations.get(BOUND_AT, "").strip()
    return int(text) if re.fullmatch("[0-9]{1,30}", text) else math.inf


def cards(annotations: Mapping[str, str], position: int) -> list[str]:
    return _entry(annotations.get(CARDS, ""), position)


def tile_mask(
    annotations: Mapping[str, str], position: int, tiles_per_card: int, hierarchy: str | None
) -> str:
    """Empty if the container is to have no mask, or if its entry makes no sense."""
    items = []
    for index, part in enumerate(_entry(annotations.get(TILES, ""), position)):
        if not (found := _CARD_TILES.fullmatch(part)):
            return ""
        for tile in (int(name.removeprefix("gt")) for name in found[1].split("+")):
            if tile >= tiles_per_card:
                return ""
            flat = index * tiles_per_card + tile
            items.append(f"{index}.{tile}" if hierarchy == "COMPOSITE" else str(flat))
    return ",".join(items) if tiles_per_card > 1 else ""


def _entry(annotation: str, position: int) -> list[str]:
    entry = "".join(annotation.split("|", position + 1)[position : position + 1]).strip()
    return [part.strip() for part in entry.split(",")] if 0 < len(entry) <= _LONGEST_ENTRY else []
