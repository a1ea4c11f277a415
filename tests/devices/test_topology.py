import os

import pytest

from accelplane_devices import Host
from accelplane_devices.topology import numa_nodes


@pytest.fixture
def reference_host(corpus, tmp_path):
    """The reference's test tree, with this machine's own /dev/null, /dev/random and /dev/tty."""
    lines = iter((corpus / "node/topology/sys.ttar").read_text().splitlines())
    for line in lines:
        key, _, value = line.partition(": ")
        if key == "Directory":
            (tmp_path / value).mkdir(exist_ok=True)
        elif key == "Path":
            path = tmp_path / value
        elif key == "Lines":
            path.write_text("\n".join(next(lines) for _ in range(int(value))))
        elif key == "SymlinkTo":
            path.symlink_to(value)
    for name, directory in (("null", "mem/null"), ("random", "mem/random"), ("tty", "tty/tty")):
        add_node(tmp_path, name, f"virtual/{directory}")
    return Host(tmp_path)


def add_node(root, name, directory):
    number = os.stat(f"/dev/{name}").st_rdev
    for parent in ("dev", "sys/dev/char", f"sys/devices/{directory}"):
        (root / parent).mkdir(parents=True, exist_ok=True)
    (root / "dev" / name).symlink_to(f"/dev/{name}")
    link = root / f"sys/dev/char/{os.major(number)}:{os.minor(number)}"
    link.symlink_to(f"../../devices/{directory}")


def write(directory, **files):
    directory.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (directory / name).write_text(text)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        (["/dev/null", "/dev/null"], (1, 2, 3)),
        (["/dev/tty", "/dev/null"], (1, 2, 3, 4, 5, 6)),
        (["/dev/random"], ()),
        (["/dev/missing"], None),
        (["/dev/missing", "/dev/tty"], (4, 5, 6)),
    ],
)
def test_the_references_tree(reference_host, nodes, expected):
    assert numa_nodes(reference_host, nodes) == expected


def test_a_vfio_group_is_where_its_members_are(reference_host):
    add_node(reference_host.root, "zero", "virtual/vfio/42")
    assert numa_nodes(reference_host, ["/dev/zero"]) == ()
    write(reference_host.path("/sys/devices/pci0000:00/0000:00:02.0"), numa_node="1")
    assert numa_nodes(reference_host, ["/dev/zero"]) == (1,)


def test_a_node_number_with_no_cpu_list_gives_way_to_an_ancestor(tmp_path):
    add_node(tmp_path, "null", "bridge/device")
    write(tmp_path / "sys/devices/bridge/device", numa_node="7")
    assert numa_nodes(Host(tmp_path), ["/dev/null"]) == ()
    write(tmp_path / "sys/devices/bridge", numa_node="2", local_cpulist="0-7")
    assert numa_nodes(Host(tmp_path), ["/dev/null"]) == (2,)


def test_slaves_are_followed_even_in_a_loop(tmp_path):
    add_node(tmp_path, "null", "virtual/top")
    write(tmp_path / "sys/devices/real", numa_node="3", local_cpulist="0")
    slaves = tmp_path / "sys/devices/virtual/top/slaves"
    slaves.mkdir()
    (slaves / "real").symlink_to("../../../real")
    (slaves / "self").symlink_to("..")
    assert numa_nodes(Host(tmp_path), ["/dev/null"]) == (3,)


def test_a_plain_file_is_never_looked_up_as_its_disk(tmp_path):
    own, disk = tmp_path / "sys/devices/own", tmp_path / "sys/devices/disk"
    write(own, numa_node="1", local_cpulist="0")
    write(disk, numa_node="5", local_cpulist="0")
    write(tmp_path / "dev", card0="")
    number = tmp_path.stat().st_dev
    write(tmp_path / "sys/dev/block")
    (tmp_path / f"sys/dev/block/{os.major(number)}:{os.minor(number)}").symlink_to(disk)
    assert numa_nodes(Host(tmp_path), ["/dev/card0"]) is None
    assert numa_nodes(Host(tmp_path), ["/dev/card0"], own) == (1,)
    write(own, numa_node="one")
    assert numa_nodes(Host(tmp_path), ["/dev/card0"], own) is None
