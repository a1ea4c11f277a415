"""A bundle's file: a gzipped tar of folders, plain files and links that stay inside it.

Bundles come from strangers, so one is checked whole before anything of it is written.
"""

import gzip
import io
import os
import re
import tarfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from accelplane_devices.bundle.notes import NOTES_FILE, Notes, parse_notes
from accelplane_devices.bundle.tree import TOP_FOLDERS, File, Folder, Link, Tree
from accelplane_runtime.errors import UserError

MAX_BYTES = 32 * 1024 * 1024
"""Both packed and unpacked. A function on the bus takes some 12 KiB."""
MAX_ENTRIES = 40_000
MAX_DEPTH = 40

_CONFIG, _REPORT, _NOTES = "agent.yaml", "report.json", f"host/{NOTES_FILE}"
_MAX_NAME_BYTES = 2048
_LINK = re.compile(r"((?:\.\.(?:/|$))*)(.*)", re.DOTALL)
_PLAIN_TYPES = (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE)
_LONG_NAMES = (tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK)


class Bundle(NamedTuple):
    tree: Tree
    notes: Notes
    config: bytes
    """The settings in force, as an agent's config file."""
    report: bytes
    """What doctor said, for whoever reads the bug report."""


class _Refused(Exception):
    pass


def pack(bundle: Bundle) -> bytes:
    members: Tree = {f"host/{path}": entry for path, entry in bundle.tree.items()} | {
        "host": Folder(),
        _CONFIG: File(bundle.config),
        _REPORT: File(bundle.report),
        _NOTES: File(msgspec.json.encode(bundle.notes)),
    }
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, entry in sorted(members.items()):
            member = tarfile.TarInfo(name)
            if isinstance(entry, File):
                member.size, member.mode = len(entry.content), entry.mode
            elif isinstance(entry, Link):
                member.type, member.linkname = tarfile.SYMTYPE, entry.target
            else:
                member.type, member.mode = tarfile.DIRTYPE, entry.mode
            archive.addfile(member, io.BytesIO(entry.content) if isinstance(entry, File) else None)
            if buffer.tell() > MAX_BYTES - tarfile.RECORDSIZE or len(members) > MAX_ENTRIES:
                raise UserError(
                    f"this node's bundle would be over {MAX_BYTES >> 20} MiB or {MAX_ENTRIES} "
                    "entries; send the output of `accelplane doctor -o json` in its place"
                )
    return gzip.compress(buffer.getvalue(), compresslevel=6, mtime=0)


def read_bundle(path: Path) -> Bundle:
    """Raises UserError for all but a well-formed bundle."""
    try:
        members = _members(_unpacked(path))
        config, report, notes = (_file(members, name) for name in (_CONFIG, _REPORT, _NOTES))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check the path") from None
    except _Refused as refusal:
        raise UserError(
            f"{path} is refused: {refusal}; use an archive just as `accelplane doctor --bundle` "
            "wrote it"
        ) from None
    tree = {name[5:]: entry for name, entry in members.items() if name.startswith("host/")}
    return Bundle(tree, parse_notes(notes), config, report)


def lay_out(bundle: Bundle, root: Path) -> None:
    """Makes the bundle's host in `root`, which must not exist. Raises OSError."""
    root.mkdir()
    for name, entry in sorted(bundle.tree.items()):
        path = root / name
        if isinstance(entry, Link):
            path.symlink_to(entry.target)
        elif isinstance(entry, Folder):
            path.mkdir()
            path.chmod(entry.mode & 0o755 | 0o700)
        else:
            # Only an empty file may be a program, or open to others' writes.
            path.write_bytes(entry.content)
            path.chmod(0o644 if entry.content else entry.mode & 0o777)
    (root / NOTES_FILE).write_bytes(msgspec.json.encode(bundle.notes))


def _unpacked(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise _Refused("it is not a regular file")
    with path.open("rb") as file:
        packed = file.read(MAX_BYTES + 1)
    stream = zlib.decompressobj(wbits=31)
    try:
        content = stream.decompress(packed, MAX_BYTES + 1)
    except zlib.error:
        raise _Refused("it is not gzip data, or is damaged") from None
    if max(len(packed), len(content)) > MAX_BYTES:
        raise _Refused(f"it holds more than {MAX_BYTES >> 20} MiB")
    if not stream.eof:
        raise _Refused("it has been cut short")
    return content


class _Member(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It runs before sparse maps or pax headers are parsed."""
        if self.type not in _PLAIN_TYPES + _LONG_NAMES:
            raise _Refused(f"{self.name[:100]!r} is not a plain file, a folder or a link")
        if not 0 <= self.size <= (_MAX_NAME_BYTES if self.type in _LONG_NAMES else MAX_BYTES):
            raise _Refused(f"{self.name[:100]!r} has an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc]


def _members(content: bytes) -> Tree:
    members: Tree = {}
    try:
        with tarfile.open(fileobj=io.BytesIO(content), mode="r:", tarinfo=_Member) as archive:
            for member in archive:
                if len(members) == MAX_ENTRIES:
                    raise _Refused(f"it has more than {MAX_ENTRIES} entries")
                _check_place(member.name, members)
                members[member.name] = _entry(member, content)
    except (tarfile.TarError, RecursionError):
        raise _Refused("it is not a tar archive, or is damaged") from None
    return members


def _check_place(name: str, members: Tree) -> None:
    """Each entry is new and in a real folder, so nothing is ever written through a link."""
    steps = name.split("/")
    inside = steps[0] == "host" and len(steps) > 1 and steps[1] in TOP_FOLDERS
    if not _are_names(steps) or not (inside or name in ("host", _CONFIG, _REPORT, _NOTES)):
        raise _Refused(f"{name[:100]!r} is outside the folders that a bundle has")
    if len(steps) > MAX_DEPTH:
        raise _Refused(f"{name[:100]!r} lies more than {MAX_DEPTH} folders deep")
    if name in members:
        raise _Refused(f"{name[:100]!r} is in it twice")
    if len(steps) > 1 and not isinstance(members.get(os.path.dirname(name)), Folder):
        raise _Refused(f"{name[:100]!r} is not in a folder of the archive")


def _entry(member: tarfile.TarInfo, content: bytes) -> Folder | File | Link:
    if member.isdir():
        return Folder(member.mode)
    if member.isreg():
        return File(content[member.offset_data : member.offset_data + member.size], member.mode)
    # With `..` only at its start, a link climbs real folders, and other links cannot help it out.
    ups, rest = _LINK.fullmatch(member.linkname).groups()  # type: ignore[union-attr]
    climbs_out = ups.count("..") >= member.name.count("/")
    if climbs_out or not (rest == "." or (ups and not rest) or _are_names(rest.split("/"))):
        raise _Refused(f"the link {member.name[:100]!r} may lead out of the archive")
    return Link(member.linkname)


def _are_names(steps: list[str]) -> bool:
    return all(step not in ("", ".", "..") for step in steps)


def _file(members: Tree, name: str) -> bytes:
    if not isinstance(entry := members.pop(name, None), File):
        raise _Refused(f"it has no file {name}")
    return entry.content
