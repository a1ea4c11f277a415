"""Builds GBS and AOCX files."""

import gzip
import json
import struct
import uuid

INTERFACE_ID = "ce48969398f05f33946d560708be108a"
AFU_ID = "f7df405cbd7acf7222f144b0b93acd18"
OPENCL_AFU_ID = "18b79ffa2ee54aa096ef4230dafacb5f"
OPENCL_HASH = "0123456789abcdef0123456789abcdef01234567"
GBS_MAGIC = bytes.fromhex("58656f6e46504741b747425376303031")


def payload_for(afu_id):
    """A payload after which the stand-in of `fpga_ioctl` makes the port show `afu_id`."""
    return afu_id.encode() + bytes(range(256))


def metadata(interface_id=INTERFACE_ID, afu_id=AFU_ID):
    def dashed(text):
        return str(uuid.UUID(text)) if len(text) == 32 and text.isalnum() else text

    cluster = {"name": "test", "total-contexts": 1, "accelerator-type-uuid": dashed(afu_id)}
    image = {"interface-uuid": dashed(interface_id), "accelerator-clusters": [cluster]}
    return json.dumps({"version": 1, "afu-image": image}).encode()


def gbs(interface_id=INTERFACE_ID, afu_id=AFU_ID, payload=None, text=None):
    text = metadata(interface_id, afu_id) if text is None else text
    payload = payload_for(afu_id) if payload is None else payload
    return GBS_MAGIC + struct.pack("<I", len(text)) + text + payload


def elf(sections, bits=64, order="<"):
    """An ELF file that holds only `sections`, a dict of names and contents."""
    word = "Q" if bits == 64 else "I"
    header = struct.Struct(f"{order}16sHHI3{word}I6H")
    entry = struct.Struct(f"{order}II4{word}II2{word}")
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])
    body, table, name_at = b"", bytes(entry.size), 1
    for name, content in (sections | {".shstrtab": names}).items():
        kind = 3 if name == ".shstrtab" else 1
        table += entry.pack(name_at, kind, 0, 0, header.size + len(body), len(content), 0, 0, 1, 0)
        body += content
        name_at += len(name) + 1
    ident = b"\x7fELF" + bytes([bits // 32, 1 if order == "<" else 2, 1])
    count = len(sections) + 2
    sizes = (header.size, 0, 0, entry.size, count, count - 1)
    return header.pack(ident, 0, 0, 1, 0, 0, header.size + len(body), 0, *sizes) + body + table


def aocx(interface_id=INTERFACE_ID, unique_id=OPENCL_HASH, packed=None, **layout):
    if packed is None:
        packed = gzip.compress(gbs(interface_id, OPENCL_AFU_ID), mtime=0)
    sections = {
        ".acl.board": b"pac_a10\n",
        ".acl.fpga.bin": elf({".acl.gbs.gz": packed}, **layout),
        ".acl.rand_hash": unique_id.encode() + b"\n",
        ".acl.target": b"fpga",
        ".acl.version": b" 19.4.0 ",
    }
    return elf(sections, **layout)


def store(root, interface_id, name, content=None):
    """Put a file where the hook looks. `name` is `<id>.gbs`, or `<id>.aocx` with `content`."""
    path = root / "srv/intel.com/fpga" / interface_id / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gbs(interface_id, path.stem) if content is None else content)
    return path
