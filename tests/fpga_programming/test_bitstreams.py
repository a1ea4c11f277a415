import gzip
import json
import os
import random
import resource
import struct
import subprocess
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accelplane_devices.fpga_programming.bitstream import (
    MAX_FILE_BYTES,
    MAX_PAYLOAD_BYTES,
    hex_id,
    open_bitstream,
)
from accelplane_runtime import UserError
from accelplane_sim.hardware import Fpga
from tests.support.bitstreams import (
    AFU_ID,
    GBS_MAGIC,
    INTERFACE_ID,
    OPENCL_AFU_ID,
    OPENCL_HASH,
    aocx,
    elf,
    gbs,
    metadata,
    payload_for,
)
from tests.support.services import ACCELPLANE

MEMORY_CAP = 128 * 1024 * 1024
PACKED = gzip.compress(gbs(), mtime=0)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bitstreams")

    def read(suffix, content):
        path = folder / f"file{suffix}"
        path.write_bytes(content)
        with open_bitstream(path) as found:
            return found.interface_id, found.afu_id, found.unique_id, found.payload().tobytes()

    return read


def with_clusters(clusters):
    image = {"interface-uuid": INTERFACE_ID, "accelerator-clusters": clusters}
    return gbs(text=json.dumps({"afu-image": image}).encode())


@pytest.mark.parametrize(
    "text",
    [
        metadata(),
        metadata(INTERFACE_ID.upper(), f" {AFU_ID.upper()} "),
        b"\xef\xbb\xbf\r\n" + metadata() + b"\0\0 and more \xff",
        metadata().ljust(4095),
    ],
)
def test_a_gbs_gives_its_ids_and_payload(read, text):
    assert read(".gbs", gbs(text=text)) == (INTERFACE_ID, AFU_ID, AFU_ID, payload_for(AFU_ID))


@pytest.mark.parametrize("bits", [32, 64])
@pytest.mark.parametrize("order", ["<", ">"])
def test_an_aocx_is_known_by_its_hash(read, bits, order):
    found = read(".aocx", aocx(unique_id=OPENCL_HASH.upper(), bits=bits, order=order))
    assert found == (INTERFACE_ID, OPENCL_AFU_ID, OPENCL_HASH, payload_for(OPENCL_AFU_ID))


@pytest.mark.parametrize(
    "payload", [b"x", bytes(3 << 20), random.Random(1).randbytes(1_000_001)], ids=len
)
def test_a_payload_of_many_chunks_is_unchanged(read, payload):
    content = gbs(payload=payload)
    assert read(".gbs", content)[3] == payload
    assert read(".aocx", aocx(packed=gzip.compress(content, 1) + bytes(7)))[3] == payload


BROKEN = [
    (".GBS", gbs(), "must end in .gbs or .aocx"),
    (".gbs", b"", "header is incomplete"),
    (".gbs", b"Y" + gbs()[1:], "signature is missing"),
    (".gbs", gbs(text=b""), "metadata length is 0"),
    (".gbs", gbs(text=metadata().ljust(4096)), "metadata length is 4096"),
    (".gbs", GBS_MAGIC + struct.pack("<I", 2**32 - 1), "metadata length is 4294967295"),
    (".gbs", gbs()[:60], "metadata is incomplete"),
    (".gbs", gbs(payload=b""), "no payload"),
    (".gbs", gbs(text=b"{"), "not JSON"),
    (".gbs", gbs(text=b"[" * 4000), "not JSON"),
    (".gbs", with_clusters([]), "exactly one entry"),
    (".gbs", with_clusters([{"accelerator-type-uuid": AFU_ID}] * 2), "exactly one entry"),
    (".gbs", with_clusters([{"accelerator-type-uuid": 12345678}]), "accelerator-type-uuid is"),
    (".gbs", gbs(interface_id="../../../etc"), "interface-uuid is missing or is not 8 to 40"),
    (".aocx", gbs(), "not in ELF format"),
    (".aocx", elf({".acl.board": b"emulator"}), "no section .acl.fpga.bin"),
    (".aocx", elf({".acl.fpga.bin": b"plain text"}), ".acl.fpga.bin is not in ELF format"),
    (".aocx", elf({".acl.fpga.bin": elf({})}), "no section .acl.gbs.gz"),
    (".aocx", aocx(unique_id="../escape"), "rand_hash is missing or is not"),
    (".aocx", aocx(unique_id="0" * 5000), "the limit is 4095"),
    (".aocx", aocx(packed=PACKED[:-3]), "gzip data in section .acl.gbs.gz is incomplete"),
    (".aocx", aocx(packed=PACKED[:-8] + bytes(8)), "is corrupt"),
    (".aocx", aocx(packed=PACKED + PACKED), "goes on after the end"),
    (".aocx", aocx(packed=gzip.compress(gbs(payload=b""))), "no payload"),
]


@pytest.mark.parametrize(("suffix", "content", "cause"), BROKEN, ids=[row[2] for row in BROKEN])
def test_a_broken_file_is_refused_with_its_cause(read, suffix, content, cause):
    with pytest.raises(UserError, match=cause):
        read(suffix, content)


def test_every_truncation_that_the_format_can_show_is_refused(read):
    for suffix, content in ((".aocx", aocx()), (".gbs", gbs(payload=b"x"))):
        for length in range(len(content)):
            with pytest.raises(UserError, match="is not a valid"):
                read(suffix, content[:length])


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_only_regular_files_are_read(tmp_path, make):
    make(tmp_path / "odd.gbs")
    with pytest.raises(UserError, match="not a regular file"), open_bitstream(tmp_path / "odd.gbs"):
        pass


def test_a_file_that_shrinks_after_it_was_checked_gives_no_payload(tmp_path):
    path = tmp_path / "a.gbs"
    path.write_bytes(gbs())
    with open_bitstream(path) as bitstream:
        os.truncate(path, len(gbs()) - 1)
        with pytest.raises(UserError, match="shrank"):
            bitstream.payload()


EDITS = st.lists(
    st.tuples(
        st.integers(0, 4095),
        st.sampled_from([b"\xff" * 8, bytes(8), b"\xff\xff\xff\x7f"]) | st.binary(max_size=8),
    ),
    min_size=1,
    max_size=4,
)


@settings(max_examples=600)
@given(st.sampled_from([(".gbs", gbs()), (".aocx", aocx()), (".aocx", aocx(bits=32))]), EDITS)
def test_a_damaged_file_is_refused_or_gives_safe_ids(read, original, edits):
    suffix, content = original[0], bytearray(original[1])
    for position, replacement in edits:
        at = position % len(content)
        content[at : at + len(replacement)] = replacement
    try:
        *ids, payload = read(suffix, bytes(content))
    except UserError:
        return
    assert [hex_id(each) for each in ids] == ids
    assert payload == payload_for(OPENCL_AFU_ID) if suffix == ".aocx" else content.endswith(payload)


def bomb():
    """One compressed block of zeros, repeated."""
    packer = zlib.compressobj(wbits=31)
    head = packer.compress(gbs()) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(bytes(1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH)
    return aocx(packed=head + block * 4096)


@pytest.mark.parametrize(
    ("name", "content", "size", "cause"),
    [
        ("a.gbs", gbs, MAX_PAYLOAD_BYTES + 4096, "payload is larger than the limit of 512 MiB"),
        ("a.aocx", aocx, MAX_FILE_BYTES + 1, "larger than the limit of 1024 MiB"),
        ("a.aocx", bomb, None, "unpacks to more than the limit of 512 MiB"),
        ("a.gbs", gbs, 2 * MEMORY_CAP, "does not fit in memory"),
    ],
)
def test_a_huge_file_is_refused_under_a_memory_cap(machine, driver, name, content, size, cause):
    machine.plug(Fpga(interface_id=INTERFACE_ID))
    path = machine.root / name
    path.write_bytes(content())
    if size:
        os.truncate(path, size)
    done = subprocess.run(
        [*ACCELPLANE, "fpga", "--host-root", machine.root, "-b", path, "-d", "dfl-port.0", "pr"],
        env=os.environ | driver.env,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
        check=False,
    )
    path.unlink()
    assert (done.returncode, done.stderr.count("\n"), driver.calls()) == (1, 1, [])
    assert cause in done.stderr


def test_the_references_sample_files(corpus):
    [good] = corpus.glob("node/bitstreams/69528db6*/*")
    with open_bitstream(good) as bitstream:
        assert bitstream.install_path == f"/srv/intel.com/fpga/{good.parent.name}/{good.name}"
        assert bitstream.payload().tobytes() == good.read_bytes()[-1:]
    bad = list(corpus.glob("node/bitstreams/ce489693*/*"))
    assert len(bad) == 2
    for path in bad:
        with pytest.raises(UserError, match="cut short"), open_bitstream(path):
            pass
