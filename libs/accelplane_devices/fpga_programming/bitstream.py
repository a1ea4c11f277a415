"""GBS and AOCX files.

Opening one checks all of it that can be checked, a chunk at a time. Only `Bitstream.payload`
holds a whole payload in memory, because the driver takes it in one piece.
"""

import json
import os
import re
import stat
import struct
import zlib
from array import array
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from accelplane_devices.fpga.layout import normalise
from accelplane_devices.fpga_programming.elf import CHUNK_BYTES, Malformed, Span, sections
from accelplane_runtime.errors import UserError

STORE = "/srv/intel.com/fpga"
SUFFIXES = (".gbs", ".aocx")
MAX_PAYLOAD_BYTES = 512 * 1024 * 1024
MAX_FILE_BYTES = 2 * MAX_PAYLOAD_BYTES

_GBS_MAGIC = b"XeonFPGA\xb7GBSv001"
_GBS_HEADER = struct.Struct("<16sI")
_MAX_TEXT_BYTES = 4095
_AOCX_TEXTS = {
    "Board": ".acl.board",
    "Hash": ".acl.rand_hash",
    "Target": ".acl.target",
    "Version": ".acl.version",
}
_ID = re.compile(r"[0-9a-f]{8,40}")

_Chunks = Callable[[], Iterator[bytes]]


def hex_id(text: object) -> str | None:
    """An id in its normal form, which is safe in a path; None if `text` is not an id."""
    normal = normalise(text) if isinstance(text, str) else ""
    return normal if _ID.fullmatch(normal) else None


@dataclass(frozen=True, kw_only=True)
class Bitstream:
    """Valid inside the `open_bitstream` block that gave it."""

    path: Path
    file: Span
    interface_id: str
    afu_id: str
    unique_id: str
    """What it is stored under: the AFU id of a GBS, the hash of an AOCX."""
    payload_bytes: int
    details: dict[str, str]
    gbs: _Chunks
    payload_offset: int

    @property
    def install_path(self) -> str:
        return f"{STORE}/{self.interface_id}/{self.unique_id}{self.path.suffix}"

    def payload(self) -> "array[int]":
        """An array, since the driver is given the payload's address."""
        with _explained(self.path):
            payload = array("B", b"\0") * self.payload_bytes
            at = -self.payload_offset
            with memoryview(payload) as view:
                for chunk in self.gbs():
                    start, at = at, at + len(chunk)
                    if at > self.payload_bytes:
                        break
                    if at > 0:
                        view[max(start, 0) : at] = chunk[max(-start, 0) :]
            if at != self.payload_bytes:
                raise Malformed("it changed while it was being read")
        return payload


@contextmanager
def open_bitstream(path: Path) -> Iterator[Bitstream]:
    """The file stays open, so replacing it meanwhile cannot change what is programmed."""
    if path.suffix not in SUFFIXES:
        raise UserError(f"{str(path)!r} is not a bitstream: its name must end in .gbs or .aocx")
    with _explained(path):
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        with _explained(path):
            file = _whole_file(descriptor)
            is_gbs = path.suffix == ".gbs"
            bitstream = _gbs(path, file, file.chunks, file.size) if is_gbs else _aocx(path, file)
        yield bitstream
    finally:
        os.close(descriptor)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    name = repr(str(path))
    try:
        yield
    except Malformed as error:
        raise UserError(
            f"{name} is not a valid {path.suffix[1:].upper()} file: {error}; get a new copy"
        ) from None
    except OSError as error:
        raise UserError(f"cannot read {name}: {error.strerror}; check the path") from None
    except MemoryError:
        raise UserError(f"{name} does not fit in memory; raise the memory limit") from None


def _whole_file(descriptor: int) -> Span:
    status = os.fstat(descriptor)
    if not stat.S_ISREG(status.st_mode):
        raise Malformed("it is not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise Malformed(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    return Span(descriptor, 0, status.st_size)


def _gbs(path: Path, file: Span, chunks: _Chunks, size: int) -> Bitstream:
    head = b""
    for chunk in chunks():
        head += chunk
        if len(head) >= _GBS_HEADER.size + _MAX_TEXT_BYTES:
            break
    if len(head) < _GBS_HEADER.size:
        raise Malformed("it is cut short: the GBS header is incomplete")
    magic, length = _GBS_HEADER.unpack_from(head)
    if magic != _GBS_MAGIC:
        raise Malformed("the GBS signature is missing")
    if not 1 <= length <= _MAX_TEXT_BYTES:
        raise Malformed(f"its metadata length is {length}, not 1 to {_MAX_TEXT_BYTES}")
    offset = _GBS_HEADER.size + length
    if size < offset:
        raise Malformed("it is cut short: the metadata is incomplete")
    if size == offset:
        raise Malformed("it has no payload")
    if size - offset > MAX_PAYLOAD_BYTES:
        raise Malformed(f"its payload is larger than the limit of {MAX_PAYLOAD_BYTES >> 20} MiB")
    interface_id, afu_id = _ids(head[_GBS_HEADER.size : offset])
    return Bitstream(
        path=path,
        file=file,
        interface_id=interface_id,
        afu_id=afu_id,
        unique_id=afu_id,
        payload_bytes=size - offset,
        details={},
        gbs=chunks,
        payload_offset=offset,
    )


def _ids(metadata: bytes) -> tuple[str, str]:
    text = metadata.decode(errors="replace").lstrip("\ufeff \t\r\n")
    try:
        document, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        raise Malformed("its metadata is not JSON") from None
    match document:
        case {"afu-image": {"accelerator-clusters": [dict() as cluster]} as image}:
            return _id_in(image, "interface-uuid"), _id_in(cluster, "accelerator-type-uuid")
    raise Malformed("its metadata must have exactly one entry in afu-image.accelerator-clusters")


def _id_in(fields: dict[str, object], key: str) -> str:
    if found := hex_id(fields.get(key)):
        return found
    raise Malformed(f"its {key} is missing or is not 8 to 40 hex digits")


def _aocx(path: Path, file: Span) -> Bitstream:
    outer = sections(file, (".acl.fpga.bin", *_AOCX_TEXTS.values()), "the file")
    if ".acl.fpga.bin" not in outer:
        raise Malformed("it has no section .acl.fpga.bin, so it was not built for hardware")
    inner = sections(outer[".acl.fpga.bin"], (".acl.gbs.gz",), "section .acl.fpga.bin")
    if ".acl.gbs.gz" not in inner:
        raise Malformed("section .acl.fpga.bin holds no section .acl.gbs.gz")
    details = {label: _text(outer, name) for label, name in _AOCX_TEXTS.items()}
    unique_id = _id_in({".acl.rand_hash": details["Hash"]}, ".acl.rand_hash")

    def chunks() -> Iterator[bytes]:
        return _gunzip(inner[".acl.gbs.gz"])

    gbs = _gbs(path, file, chunks, sum(map(len, chunks())))
    return replace(gbs, unique_id=unique_id, details=details)


def _text(found: dict[str, Span], name: str) -> str:
    if name not in found:
        return ""
    raw = found[name].read(_MAX_TEXT_BYTES, f"section {name}")
    return raw.decode(errors="replace").strip("\0 \t\r\n")


def _gunzip(packed: Span) -> Iterator[bytes]:
    room = _GBS_HEADER.size + _MAX_TEXT_BYTES + MAX_PAYLOAD_BYTES
    stream = zlib.decompressobj(wbits=31)
    for chunk in packed.chunks():
        pending = chunk
        while pending and not stream.eof:
            try:
                plain = stream.decompress(pending, CHUNK_BYTES)
            except zlib.error as error:
                raise Malformed(f"section .acl.gbs.gz is corrupt ({error})") from None
            if (room := room - len(plain)) < 0:
                raise Malformed(
                    f"it unpacks to more than the limit of {MAX_PAYLOAD_BYTES >> 20} MiB"
                )
            yield plain
            pending = stream.unused_data if stream.eof else stream.unconsumed_tail
        if pending.strip(b"\0"):
            raise Malformed("section .acl.gbs.gz goes on after the end of its gzip data")
    if not stream.eof:
        raise Malformed("it is cut short: the gzip data in section .acl.gbs.gz is incomplete")
