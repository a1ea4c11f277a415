"""What every allocation policy owes the kubelet."""

from collections.abc import Sequence


def split_request(
    available: Sequence[str], must_include: Sequence[str], size: int
) -> tuple[list[str], Sequence[str], int]:
    """The ids that are chosen already, those left to choose from, and how many more to choose."""
    required = set(must_include)
    chosen = sorted(required)[: max(size, 0)]
    free = [each for each in available if each not in required] if required else available
    return chosen, free, min(max(size - len(chosen), 0), len(free))
