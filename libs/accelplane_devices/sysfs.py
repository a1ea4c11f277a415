"""Readers for sysfs, whose files may vanish, fail or hold anything. Standard library only."""

import os
import re
from pathlib import Path

_PAGE = 4096  # the most that a sysfs attribute holds
_DIGITS = re.compile(r"([0-9]+)")
_DECIMAL = re.compile(r"[0-9]{1,20}")
_HEX = re.compile(r"(0x)?[0-9a-f]{1,16}")


class SysfsError(Exception):
    """Sysfs does not hold what the kernel should have put there. The message names the path."""


def read_optional(path: Path, *, limit: int = _PAGE) -> str | None:
    """The file's text without surrounding white space, or None if there is no such file."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            content = b""
            while len(content) < limit and (more := os.read(descriptor, limit - len(content))):
                content += more
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise SysfsError(f"cannot read {path}: {error.strerror}") from None
    return content.decode(errors="replace").strip()


def read(path: Path) -> str:
    text = read_optional(path)
    if text is None:
        raise SysfsError(f"{path} does not exist")
    return text


def peek(path: Path, *, limit: int = _PAGE) -> str:
    """For what a device can do without: the text, or nothing if it cannot be read."""
    try:
        return read_optional(path, limit=limit) or ""
    except SysfsError:
        return ""


def unexpected(path: Path, text: str, wanted: str) -> SysfsError:
    return SysfsError(f"{path} holds {text[:48]!r}, which is not {wanted}")


def parse_number(text: str) -> int | None:
    """An unsigned number, in decimal or after `0x`."""
    if _DECIMAL.fullmatch(text):
        return int(text)
    return int(text, 16) if text.startswith("0x") and _HEX.fullmatch(text.lower()) else None


def read_number(path: Path) -> int:
    text = read(path)
    number = parse_number(text)
    if number is None:
        raise unexpected(path, text, "a number")
    return number


def read_hex(path: Path) -> int:
    text = read(path)
    if not _HEX.fullmatch(text.lower()):
        raise unexpected(path, text, "a hex number")
    return int(text, 16)


def natural(name: str) -> list[str | int]:
    """A sort key that puts `card2` before `card10`."""
    return [int(part) if odd % 2 else part for odd, part in enumerate(_DIGITS.split(name))]


def list_names(directory: Path, pattern: str) -> list[str]:
    """The entries whose whole name matches the regular expression, in natural order."""
    try:
        found = os.listdir(directory)
    except OSError as error:
        raise SysfsError(f"cannot list {directory}: {error.strerror}") from None
    return sorted(filter(re.compile(pattern).fullmatch, found), key=natural)


def names(directory: Path, pattern: str) -> list[str]:
    """As `list_names`, but a directory that cannot be listed is empty."""
    try:
        return list_names(directory, pattern)
    except SysfsError:
        return []


def matches(directory: Path, *patterns: str) -> list[Path]:
    """The paths under `directory` whose components match the regular expressions in turn."""
    found = [directory]
    for pattern in patterns:
        found = [parent / name for parent in found for name in names(parent, pattern)]
    return found


def link_name(path: Path) -> str | None:
    """The last component of a link's target, or None if `path` is no link."""
    try:
        return os.path.basename(os.readlink(path).rstrip("/"))
    except OSError:
        return None


def resolve(path: Path) -> Path:
    """`Path.resolve` that does not raise on a loop of links."""
    return Path(os.path.realpath(path))
