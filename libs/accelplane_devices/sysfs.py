"""Readers for sysfs, whose files may vanish, fail or hold anything. Standard library only."""

import errno
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import TypeVar

_Seen = TypeVar("_Seen")

_PAGE = 4096  # the most that a sysfs attribute holds
_DIGITS = re.compile(r"([0-9]+)")
_DECIMAL = re.compile(r"[0-9]{1,20}")
_HEX = re.compile(r"(0x)?[0-9a-f]{1,16}")


class SysfsError(Exception):
    """Sysfs does not hold what the kernel should have put there. The message names the path."""


class Trail:
    """What was read inside `recording`, which costs far less to read again than to interpret."""

    def __init__(self) -> None:
        self.seen: dict[tuple[Callable[..., object], tuple[object, ...]], object] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _trail.set(self)
        try:
            yield
        finally:
            _trail.reset(token)

    def still_holds(self) -> bool:
        """Whether each file, folder and link is as it was. False if nothing was recorded."""
        return bool(self.seen) and all(
            _outcome(look, *args) == before for (look, args), before in self.seen.items()
        )


_trail: ContextVar[Trail | None] = ContextVar("trail", default=None)


def _outcome(look: Callable[..., _Seen], *args: object) -> _Seen | int:
    """What `look` returns, or else its error number."""
    try:
        return look(*args)
    except OSError as error:
        return error.errno or errno.EIO


def _observe(look: Callable[..., _Seen], *args: object) -> _Seen | int:
    outcome = _outcome(look, *args)
    if trail := _trail.get():
        trail.seen.setdefault((look, args), outcome)
    return outcome


def _content(path: str, limit: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        content = b""
        while len(content) < limit and (more := os.read(descriptor, limit - len(content))):
            content += more
    finally:
        os.close(descriptor)
    return content


def read_optional(path: Path, *, limit: int = _PAGE) -> str | None:
    """The file's text without surrounding white space, or None if there is no such file."""
    content = _observe(_content, str(path), limit)
    if content == errno.ENOENT:
        return None
    if isinstance(content, int):
        raise SysfsError(f"cannot read {path}: {os.strerror(content)}")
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
    found: list[str] | int = _observe(os.listdir, str(directory))
    if isinstance(found, int):
        raise SysfsError(f"cannot list {directory}: {os.strerror(found)}")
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
    target: str | int = _observe(os.readlink, str(path))
    return None if isinstance(target, int) else os.path.basename(target.rstrip("/"))


def resolve(path: Path) -> Path:
    """`Path.resolve` that does not raise on a loop of links."""
    return Path(os.path.realpath(path))
