"""Kubernetes quantities, such as `512Ki`, `1500m` and `1e3`, compared by value."""

import re
from fractions import Fraction

Quantity = str | int | float

MAX_QUANTITY = 2**63 - 1

_BINARY: dict[str, int] = {
    suffix: 1024**n for n, suffix in enumerate(("Ki", "Mi", "Gi", "Ti", "Pi", "Ei"), 1)
}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_FORM = re.compile(
    r"([+-]?(?:[0-9]{1,40}(?:\.[0-9]{0,40})?|\.[0-9]{1,40}))"
    r"(?:[eE]([+-]?[0-9]{1,3})|([KMGTPE]i|[numkMGTPE]?))"
)


def parse_quantity(quantity: Quantity) -> int | Fraction:
    """The exact value. Raises ValueError."""
    text = str(quantity).strip()
    if text.isascii() and text.isdigit() and len(text) <= 40:
        return int(text)
    found = _FORM.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:50]!r} is not a quantity such as 1, 500m or 512Ki")
    number, exponent, suffix = found.groups()
    if suffix in _BINARY:
        return Fraction(number) * _BINARY[suffix]
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else _DECIMAL[suffix])


def binary_quantity(amount: int) -> str:
    """With the largest binary suffix that divides it: `1Mi`, `1536Ki`, `1000000`."""
    for suffix, unit in reversed(_BINARY.items()):
        if amount and amount % unit == 0:
            return f"{amount // unit}{suffix}"
    return str(amount)
