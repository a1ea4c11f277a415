"""Which card a part of a GPU should come from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from accelplane_devices.model import Device, without_share


class Amounts(NamedTuple):
    memory: int = 0
    millicores: int = 0
    tiles: int = 0

    def plus(self, other: "Amounts") -> "Amounts":
        return Amounts(*map(sum, zip(self, other, strict=True)))

    def at_least(self, other: "Amounts") -> "Amounts":
        return Amounts(*map(max, self, other))

    def split(self, parts: int) -> "Amounts":
        return Amounts(*(-(-amount // parts) for amount in self))


class Card(NamedTuple):
    name: str
    capacity: Amounts
    load: Amounts
    free_shares: int

    def fits(self, demand: Amounts) -> bool:
        """An amount that is not asked for may be overdrawn already."""
        return all(left >= 0 for left in self.left_after(demand))

    def left_after(self, demand: Amounts) -> tuple[int, ...]:
        triples = zip(self.capacity, self.load, demand, strict=True)
        return tuple(whole - used - asked for whole, used, asked in triples if asked)

    def strain(self, demand: Amounts) -> float:
        """How full its fullest amount would be."""
        triples = zip(self.capacity, self.load, demand, strict=True)
        return max((used + asked) / max(whole, 1) for whole, used, asked in triples)

    def taking(self, demand: Amounts) -> "Card":
        return self._replace(load=self.load.plus(demand), free_shares=self.free_shares - 1)


def is_card(device: Device) -> bool:
    return "tiles" in device.attributes


def capacity_of(card: Device) -> Amounts:
    return Amounts(card.memory_bytes or 0, 1000, int(card.attributes["tiles"]))


def with_usable_memory(card: Device, reserved: int, override: int) -> Device:
    """`reserved` comes off what sysfs says, and `override` stands in where it says nothing."""
    if not is_card(card):
        return card
    if card.memory_bytes is None:
        return replace(card, memory_bytes=override or None)
    return replace(card, memory_bytes=max(card.memory_bytes - reserved, 0))


def place(
    cards: Iterable[Card], demand: Amounts, count: int, settled: Sequence[str] = ()
) -> list[str]:
    """A card for each of `count` shares that want `demand` each, `settled` being the first ones.

    Of the cards with room, the one that would have least left is taken, which keeps whole cards
    free for large pods. If none has room, the least loaded is.
    """
    by_name = {card.name: card for card in cards}
    chosen = list(settled)
    for name in settled:
        if name in by_name:
            by_name[name] = by_name[name].taking(demand)

    def rank(card: Card) -> tuple[object, ...]:
        if card.fits(demand):
            return 0, card.name in chosen, card.left_after(demand), card.name
        return 1, card.strain(demand), -card.free_shares, card.name

    while len(chosen) < count and (open_ := [c for c in by_name.values() if c.free_shares > 0]):
        best = min(open_, key=rank)
        by_name[best.name] = best.taking(demand)
        chosen.append(best.name)
    return chosen


def overdrawn(cards: Iterable[Card], demand: Amounts, chosen: Sequence[str]) -> list[str]:
    """Those of `chosen` that have no room for what they are given."""
    counts = Counter(chosen)
    return [
        card.name
        for card in cards
        if not card.fits(Amounts(*(amount * counts[card.name] for amount in demand)))
    ]


def ids_on(
    chosen: Sequence[str], available: Iterable[str], required: Sequence[str], size: int
) -> list[str]:
    """The `required` ids, then one for each other `chosen` card that has one left."""
    queues: dict[str, list[str]] = {}
    for share in sorted(set(available).difference(required), reverse=True):
        queues.setdefault(without_share(share), []).append(share)
    missing = Counter(chosen) - Counter(map(without_share, required))
    picks = [queues[name].pop() for name in missing.elements() if queues.get(name)]
    return [*required, *picks][:size]
