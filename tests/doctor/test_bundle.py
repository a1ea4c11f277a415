import gzip
import io
import os
import subprocess
import tarfile

import pytest

from accelplane_devices.bundle.archive import MAX_BYTES
from accelplane_runtime.errors import UserError
from accelplane_sim.description import NodeDescription
from accelplane_sim.hardware import Gpu, Qat
from accelplane_sim.node import Node
from tests.support.services import ACCELPLANE

CARD = "0000:03:00.0"
SECRET = "hunter2"
NOTES = "host/accelplane-bundle.json"


def test_a_bundle_holds_only_what_is_on_the_list(doctor, node, tmp_path):
    node.plug(Gpu())
    node.plug(Qat())
    for path in ("etc/shadow", "sys/firmware/dmi/serial", "dev/shm/x", "dev/dri/card0"):
        (node.root / path).parent.mkdir(parents=True, exist_ok=True)
        (node.root / path).write_text(SECRET)
    (node.pci(CARD) / "vpd").write_text(SECRET)
    (node.pci(CARD) / "revision").symlink_to(node.root / "etc/shadow")
    (node.pci(CARD) / "resource").symlink_to("../../../firmware/dmi/serial")
    node.config_file.write_text(f"# {SECRET}\nnodes: {{{SECRET}: {{families: []}}}}")
    doctor(*node.flags, f"--bundle={tmp_path / 'b.tgz'}")
    content = gzip.decompress((tmp_path / "b.tgz").read_bytes())
    assert b"0x56c0" in content
    assert SECRET.encode() not in content
    Node(NodeDescription(name="n", bundle=str(tmp_path / "b.tgz")), tmp_path / "n")


def test_it_can_be_piped_and_never_replaces_a_file(doctor, node, tmp_path):
    node.plug(Gpu())
    argv = [*ACCELPLANE, "doctor", *node.flags, "--bundle=-"]
    done = subprocess.run(argv, capture_output=True, check=False)
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        assert b"card0" in archive.extractfile("report.json").read()
    assert b"card0" in done.stderr
    before = node.config_file.read_text()
    code, _, err = doctor.raw(*node.flags, f"--bundle={node.config_file}")
    assert (code, "File exists" in err, node.config_file.read_text()) == (1, True, before)


def member(name, kind=tarfile.REGTYPE, content=b"", **fields):
    info = tarfile.TarInfo(name)
    info.type, info.size = kind, len(content)
    for key, value in fields.items():
        setattr(info, key, value)
    return info.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % 512)


def folder(name):
    return member(name, tarfile.DIRTYPE)


def link(name, target):
    return member(name, tarfile.SYMTYPE, linkname=target)


def archive(*more, notes=b'{"version": 1}', config=b""):
    base = [member("agent.yaml", content=config), member("report.json"), folder("host")]
    base += [member(NOTES, content=notes), folder("host/sys")]
    return gzip.compress(b"".join([*base, *more, bytes(1024)]), compresslevel=1)


def many_files():
    return (member(f"host/sys/{number}") for number in range(100))


OUTSIDE, LEADS_OUT, NOT_PLAIN = "is outside the folders", "may lead out", "not a plain file"
HOSTILE = {
    "parent": (lambda: archive(member("host/sys/../../../escaped")), OUTSIDE),
    "absolute": (lambda: archive(member("/escaped")), OUTSIDE),
    "the simulator's own": (lambda: archive(member("host/machine.json")), OUTSIDE),
    "absolute link": (lambda: archive(link("host/sys/a", "/escaped")), LEADS_OUT),
    "climbing link": (lambda: archive(link("host/sys/a", "../../escaped")), LEADS_OUT),
    "two links": (lambda: archive(link("host/sys/a", ".."), link("host/sys/b", "a/..")), LEADS_OUT),
    "through a link": (
        lambda: archive(link("host/sys/a", ".."), member("host/sys/a/machine.json")),
        "not in a folder",
    ),
    "over a link": (lambda: archive(link("host/sys/a", "b"), member("host/sys/a")), "twice"),
    "hard link": (lambda: archive(member("host/sys/a", tarfile.LNKTYPE)), NOT_PLAIN),
    "device": (lambda: archive(member("host/sys/a", tarfile.CHRTYPE)), NOT_PLAIN),
    "pipe": (lambda: archive(member("host/sys/a", tarfile.FIFOTYPE)), NOT_PLAIN),
    "sparse": (lambda: archive(member("host/sys/a", tarfile.GNUTYPE_SPARSE)), NOT_PLAIN),
    "pax": (lambda: archive(member("x", tarfile.XHDTYPE, b"1" * 500_000)), NOT_PLAIN),
    "negative size": (lambda: archive(member("host/sys/a", size=-512)), "impossible size"),
    "false size": (lambda: archive(member("host/sys/a", size=2**20)), "damaged"),
    "endless names": (lambda: archive(member("x", tarfile.GNUTYPE_LONGNAME) * 5000), "damaged"),
    "deep": (lambda: archive(*(folder("host/sys" + "/a" * n) for n in range(1, 50))), "deep"),
    "many": (lambda: archive(*many_files()), "entries"),
    "bomb": (lambda: archive(member("host/sys/a", content=bytes(MAX_BYTES))), "more than 32 MiB"),
    "cut short": (lambda: archive()[:-20], "cut short"),
    "not gzip": (lambda: b"hello", "not gzip"),
    "not a bundle": (lambda: gzip.compress(folder("host")), "no file agent.yaml"),
    "newer": (lambda: archive(notes=b'{"version": 2}'), "make the bundle again"),
    "bad settings": (lambda: archive(config=b"gpu: 1"), "agent.yaml:1"),
}


@pytest.mark.parametrize(("make", "message"), HOSTILE.values(), ids=HOSTILE)
def test_a_hostile_archive_is_refused_before_anything_is_written(
    tmp_path, monkeypatch, make, message
):
    monkeypatch.setattr("accelplane_devices.bundle.archive.MAX_ENTRIES", 100)
    (tmp_path / "bundle").write_bytes(make())
    with pytest.raises(UserError, match=message):
        Node(NodeDescription(name="n", bundle=str(tmp_path / "bundle")), tmp_path / "n")
    assert {path.name for path in tmp_path.rglob("*")} == {"bundle", "n"}


def test_endless_input_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="not a regular file"):
        Node(NodeDescription(name="n", bundle=str(tmp_path / "pipe")), tmp_path / "n")


def test_a_bundle_cannot_aim_the_agent_elsewhere_or_bring_a_program(tmp_path):
    config = f"gpu: {{prefix: /../x, xpumdEndpoint: {tmp_path}/elsewhere, sharedDevNum: 3}}"
    program = member("host/sys/program", content=b"#!/bin/sh", mode=0o4777)
    (tmp_path / "bundle").write_bytes(archive(program, config=config.encode()))
    node = Node(NodeDescription(name="n", bundle=str(tmp_path / "bundle")), tmp_path / "n")
    settings = (tmp_path / "n/agent.yaml").read_text()
    assert ("sharedDevNum: 3" in settings, "elsewhere" in settings, "/x\n" in settings) == (
        True,
        False,
        False,
    )
    assert (node.machine.root / "sys/program").stat().st_mode & 0o7777 == 0o644
    with pytest.raises(UserError, match="rebuilt from a bundle"):
        node.machine.plug(Gpu())
