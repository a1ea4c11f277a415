"""Printing. Nodes and pods choose much of the text, so none of it may steer the terminal."""

import os
import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

Colour = Literal["bold", "dim", "red", "green", "yellow"]
_CODES: dict[Colour, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_WIDEST_COLUMN = 80  # one long cell should not push every row aside


class Cell(NamedTuple):
    text: str
    colour: Colour | None = None


def safe(text: str) -> str:
    """On one line, with whatever is not printable spelt out: `\\x1b`, `\\u202e`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def note(command: str, text: str) -> None:
    """A remark that is no part of the output."""
    print(f"accelplane {command}: {safe(text)}", file=sys.stderr, flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some_of(words: Sequence[str], most: int) -> str:
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


class Screen:
    """Standard output. It has colour only on a terminal, and never with `NO_COLOR`."""

    def __init__(self) -> None:
        self._is_terminal = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self._has_colour = self._is_terminal and not os.environ.get("NO_COLOR")

    def line(self, *parts: str | Cell) -> None:
        cells = (part if isinstance(part, Cell) else Cell(part) for part in parts)
        self._write("".join(self._painted(safe(text), colour) for text, colour in cells) + "\n")

    def json(self, document: str) -> None:
        """`document` comes from `to_json`. Escapes keep its meaning in any locale."""
        if not document.isascii():
            import json

            document = json.dumps(json.loads(document), separators=(",", ":"))
        self._write(document + "\n")

    def table(self, headings: Sequence[str], rows: Sequence[Sequence[str | Cell]]) -> None:
        cells = [[Cell(heading, "bold") for heading in headings]]
        cells += [[_filled(each) for each in row] for row in rows]
        widths = [
            min(max(len(cell.text) for cell in column), _WIDEST_COLUMN)
            for column in zip(*cells, strict=True)
        ]
        widths[-1] = 0
        self._write(
            "".join(
                "  ".join(
                    self._painted(text.ljust(width), colour)
                    for (text, colour), width in zip(row, widths, strict=True)
                )
                + "\n"
                for row in cells
            )
        )

    def turn_page(self) -> None:
        self._write("\x1b[H\x1b[2J" if self._is_terminal else "\n")

    def _painted(self, text: str, colour: Colour | None) -> str:
        return f"\x1b[{_CODES[colour]}m{text}\x1b[0m" if colour and self._has_colour else text

    def _write(self, text: str) -> None:
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
        sys.stdout.buffer.flush()


def _filled(content: str | Cell) -> Cell:
    text, colour = content if isinstance(content, Cell) else (content, None)
    return Cell(safe(text) or "-", colour)
