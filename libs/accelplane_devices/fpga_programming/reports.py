"""What `fpga_tool` prints. Scripts parse it, so labels keep their width and their spelling."""

from collections.abc import Iterator
from pathlib import Path

from accelplane_devices import sysfs
from accelplane_devices.fpga.layout import Fme, Part, Port
from accelplane_devices.fpga_programming.bitstream import Bitstream
from accelplane_devices.fpga_programming.ioctl import DRIVERS
from accelplane_devices.fpga_programming.programming import id_or_nothing
from accelplane_devices.host import Host

_Rows = Iterator[tuple[str, object]]


def printable(text: object) -> str:
    """Text from a file or its name, with nothing in it that a terminal would obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def quoted(text: object) -> str:
    return '"' + printable(str(text).replace("\\", "\\\\").replace('"', '\\"')) + '"'


def bitstream_report(given: str, bitstream: Bitstream, *, quiet: bool) -> Iterator[str]:
    for label, value in (
        ("Bitstream file", given),
        ("Interface UUID", bitstream.interface_id),
        ("Accelerator Type UUID", bitstream.afu_id),
        ("Unique UUID", bitstream.unique_id),
        ("Installation Path", bitstream.install_path),
    ):
        yield f"{label:<22}: {quoted(value)}"
    if not quiet:
        yield "Extra:"
        for key, value in sorted(
            bitstream.details.items() | {("Size", str(bitstream.payload_bytes))}
        ):
            yield f"\t{key} : {quoted(value)}"


def port_state(port: Port) -> str:
    interface_id = id_or_nothing(lambda: port.fme().interface_id())
    return f"Interface ID: {quoted(interface_id)} AFU ID: {quoted(id_or_nothing(port.afu_id))}"


def device_report(
    host: Host, part: Fme | Port, node: Path, api_version: int, *, quiet: bool
) -> Iterator[str]:
    if isinstance(part, Fme):
        banner, own = "FME", _fme_rows(part, api_version, quiet)
    else:
        banner, own = "PORT", _port_rows(part, node, api_version, quiet)
    yield f"//****** {banner} ******//"
    for rows in (_common_rows(host, part, node, quiet), own):
        for label, value in rows:
            yield f"{label:<33}: {printable(value)}"


def _on_host(host: Host, path: Path) -> Path:
    for root in (host.root, sysfs.resolve(host.root)):
        if path.is_relative_to(root):
            return "/" / path.relative_to(root)
    return path


def _common_rows(host: Host, part: Part, node: Path, quiet: bool) -> _Rows:
    function = part.function()
    yield "Name", part.name
    yield "Device Node", _on_host(host, node)
    yield "SysFS Path", _on_host(host, part.path)
    yield "PCIe s:b:d:f", function.address
    if not quiet and (physical := function.physical()):
        yield "Physical Function PCIe s:b:d:f", physical.address
    yield "Device Id", f"{function.vendor()}:{function.model()}"
    if quiet:
        return
    yield "Device Class", sysfs.peek(function.path / "class")
    yield "Local CPUs", sysfs.peek(function.path / "local_cpulist")
    yield "NUMA", sysfs.peek(function.path / "numa_node")
    if enabled := sysfs.peek(function.path / "sriov_numvfs"):
        yield "SR-IOV Virtual Functions", enabled
    if total := sysfs.peek(function.path / "sriov_totalvfs"):
        yield "SR-IOV maximum Virtual Functions", total


def _fme_rows(fme: Fme, api_version: int, quiet: bool) -> _Rows:
    yield "Interface UUID", id_or_nothing(fme.interface_id)
    if quiet:
        return
    yield "Kernet API Version", api_version
    yield "Ports Num", sysfs.peek(fme.path / "ports_num")
    if socket := sysfs.peek(fme.path / "socket_id"):
        yield "Socket Id", socket
    yield "Bitstream Id", sysfs.peek(fme.path / "bitstream_id")
    yield "Bitstream Metadata", sysfs.peek(fme.path / "bitstream_metadata")


def _port_rows(port: Port, node: Path, api_version: int, quiet: bool) -> _Rows:
    fme, driver = port.fme(), DRIVERS[port.layout.name]
    yield "FME Name", fme.name
    yield "Port Id", port.number()
    yield "Interface UUID", id_or_nothing(fme.interface_id)
    yield "Accelerator UUID", id_or_nothing(port.afu_id)
    if quiet:
        return
    yield "Kernet API Version", api_version
    regions = driver.port_info.send(node).fields["num_regions"]
    yield "Port Regions", regions
    for index in range(regions):
        region = driver.region_info.send(node, index=index).fields
        yield "Port Region (Index/Size/Offset)", "{index} / {size} / {offset}".format(**region)
