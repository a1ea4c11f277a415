"""Readers for sysfs, whose files may vanish, fail or hold anything. Standard library only."""

import errno
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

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
        self.seen: dict[tuple[Any, ...], object] = {}

    @contextmanager
    def recording(self) -> Iterator[None]:
        token = _trail.set(self)
        try:
            yield
        finally:
            _trail.reset(token)


def outdated(trails: Iterable[Trail]) -> list[Trail]:
    """Those of which a file, folder or link is no longer as it was, or that recorded nothing."""
    now = cache(_outcome)
    return [
        trail
        for trail in trails
        if not trail.seen or any(now(*read) != before for read, before in trail.seen.items())
    ]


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
        trail.seen.setdefault((look, *args), outcome)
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


def note_entries(directory: Path) -> None:
    """Puts a directory on the trail, for a caller that reads it by other means."""
    _observe(os.listdir, str(directory))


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


class Inode(NamedTuple):
    kind: int
    """Such as `stat.S_IFDIR`."""
    number: str
    """A device node's, as `226:0`."""


def _inode(path: str) -> Inode:
    status = os.stat(path)
    number = f"{os.major(status.st_rdev)}:{os.minor(status.st_rdev)}"
    return Inode(stat.S_IFMT(status.st_mode), number)


def inode(path: Path) -> Inode | None:
    """What `path` leads to, if anything."""
    found = _observe(_inode, str(path))
    return None if isinstance(found, int) else found


def is_directory(path: Path) -> bool:
    return (found := inode(path)) is not None and found.kind == stat.S_IFDIR


def has_entry(path: Path) -> bool:
    """True also of a link that leads nowhere."""
    return inode(path) is not None or link_target(path) is not None


def link_target(path: Path) -> str | None:
    """None if `path` is no link."""
    target: str | int = _observe(os.readlink, str(path))
    return None if isinstance(target, int) else target


def link_name(path: Path) -> str | None:
    """The last component of a link's target."""
    return (target := link_target(path)) and os.path.basename(target.rstrip("/"))


def resolve(path: Path) -> Path:
    """`Path.resolve` that does not raise on a loop of links, or on one that goes meanwhile."""
    try:
        return Path(os.path.realpath(path))
    except OSError:
        return path
