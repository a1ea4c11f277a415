"""The part of a host's files that a bundle holds. Paths are relative to the host root."""

from typing import NamedTuple


class Folder(NamedTuple):
    mode: int = 0o755


class File(NamedTuple):
    content: bytes = b""
    mode: int = 0o644


class Link(NamedTuple):
    target: str
    """Some `..`, then only names."""


Tree = dict[str, Folder | File | Link]

TOP_FOLDERS = ("sys", "dev", "opt")
