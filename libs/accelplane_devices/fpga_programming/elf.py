"""The sections of an ELF file, found without reading the file into memory."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass

CHUNK_BYTES = 256 * 1024
_MAX_NAME_TABLE_BYTES = 1024 * 1024
_NO_BITS = 8  # the type of a section that takes no room in the file

# By the file's class: (table offset, entry size, entries, index of the names) in the file header,
# and (name, type, offset, size) in a section header.
_LAYOUTS = {1: ("32xI10xHHH", "II8xII"), 2: ("40xQ10xHHH", "II16xQQ")}
_BYTE_ORDERS = {1: "<", 2: ">"}


class Malformed(ValueError):
    """A file is not what its format requires. The text says how."""


@dataclass(frozen=True)
class Span:
    """A range of bytes in an open file."""

    descriptor: int
    start: int
    size: int

    def part(self, offset: int, size: int, what: str) -> "Span":
        if offset + size > self.size:
            raise Malformed(f"it is cut short: {what} lies past its end")
        return Span(self.descriptor, self.start + offset, size)

    def chunks(self) -> Iterator[bytes]:
        at, end = self.start, self.start + self.size
        while at < end:
            chunk = os.pread(self.descriptor, min(CHUNK_BYTES, end - at), at)
            if not chunk:
                raise Malformed("it shrank while it was being read")
            at += len(chunk)
            yield chunk

    def read(self, limit: int, what: str) -> bytes:
        if self.size > limit:
            raise Malformed(f"{what} has {self.size} bytes; the limit is {limit}")
        return b"".join(self.chunks())

    def unpack(self, layout: str, offset: int, what: str) -> tuple[int, ...]:
        size = struct.calcsize(layout)
        return struct.unpack(layout, self.part(offset, size, what).read(size, what))


def sections(file: Span, wanted: tuple[str, ...], what: str) -> dict[str, Span]:
    """Those of the `wanted` sections that `file` has. `what` names the file in errors."""
    magic, elf_class, byte_order = file.unpack(">IBB", 0, f"the ELF header of {what}")
    if magic != 0x7F454C46 or elf_class not in _LAYOUTS or byte_order not in _BYTE_ORDERS:
        raise Malformed(f"{what} is not in ELF format")
    header, entry = (_BYTE_ORDERS[byte_order] + layout for layout in _LAYOUTS[elf_class])
    table, step, count, names_index = file.unpack(header, 0, f"the ELF header of {what}")
    if step < struct.calcsize(entry) or names_index >= count:
        raise Malformed(f"{what} has no usable section table")
    entries = file.part(table, step * count, f"the section table of {what}")

    def section(index: int) -> tuple[int, ...]:
        return entries.unpack(entry, index * step, "a section header")

    _, _, offset, size = section(names_index)
    label = f"the table of section names in {what}"
    names = file.part(offset, size, label).read(_MAX_NAME_TABLE_BYTES, label)
    found: dict[str, Span] = {}
    for name_at, kind, offset, size in map(section, range(count)):
        for name in wanted:
            if kind != _NO_BITS and names.startswith(name.encode() + b"\0", name_at):
                found.setdefault(name, file.part(offset, size, f"section {name}"))
    return found
