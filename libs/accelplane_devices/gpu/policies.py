"""Which GPU shares the kubelet should give a container. The order of its list never matters."""

import heapq
from collections import defaultdict
from collections.abc import Sequence

from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.preference import split_request


def prefer(
    settings: GpuSettings, available: Sequence[str], must_include: Sequence[str], size: int
) -> list[str]:
    chosen, free, wanted = split_request(available, must_include, size)
    if settings.allocation_policy == "packed":
        return chosen + heapq.nsmallest(wanted, free)
    cards = _by_card(free)
    if settings.allocation_policy == "balanced":
        return chosen + [heapq.heappop(cards[_least_used(cards)[0]]) for _ in range(wanted)]
    # Least used first: in the order of their names, every one-GPU pod would land on card0.
    held = _by_card(chosen)
    picks = [heapq.heappop(cards[card]) for card in _least_used(cards) if card not in held][:wanted]
    if len(picks) < wanted:
        picks += heapq.nsmallest(wanted - len(picks), set(free).difference(picks))
    return chosen + picks


def _by_card(ids: Sequence[str]) -> dict[str, list[str]]:
    """Each card's ids, as a heap."""
    cards = defaultdict(list)
    for each in ids:
        cards[each.partition("-")[0]].append(each)
    for shares in cards.values():
        heapq.heapify(shares)
    return cards


def _least_used(cards: dict[str, list[str]]) -> list[str]:
    return sorted(cards, key=lambda card: (-len(cards[card]), card))
