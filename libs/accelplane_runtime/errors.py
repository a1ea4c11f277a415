"""Errors as people read them."""

import difflib
from collections.abc import Iterable, Iterator


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the remedy.

    A command that ends with one prints the message, with no traceback, and exits with 1.
    """


def leaves(error: BaseException) -> Iterator[BaseException]:
    """The errors inside nested exception groups, or the error itself."""
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from leaves(inner)
    else:
        yield error


def describe(error: BaseException) -> str:
    """One line for a `reason` field. Timeouts and resets often have no text of their own."""
    return "; ".join(str(leaf) or type(leaf).__name__ for leaf in leaves(error))


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: the nearest known one, or all of them."""
    by_lower = {name.lower(): name for name in known}
    if nearest := difflib.get_close_matches(word.lower()[:100], by_lower, n=1):
        return f"did you mean {by_lower[nearest[0]]!r}?"
    return f"use one of: {', '.join(sorted(by_lower.values()))}"
