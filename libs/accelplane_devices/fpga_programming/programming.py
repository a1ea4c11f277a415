"""Programming a port, as the hook and `fpga_tool` both do it."""

from collections.abc import Callable

from accelplane_devices.fpga.layout import Port
from accelplane_devices.fpga_programming.bitstream import Bitstream
from accelplane_devices.fpga_programming.ioctl import DRIVERS, IoctlFailed, reconfigure
from accelplane_devices.host import Host
from accelplane_devices.sysfs import SysfsError
from accelplane_runtime.errors import UserError


def id_or_nothing(read: Callable[[], str]) -> str:
    """A port in error cannot show its id, and programming it is the cure."""
    try:
        return read()
    except SysfsError:
        return ""


def check_fit(port: Port, bitstream: Bitstream) -> None:
    if (interface_id := port.fme().interface_id()) != bitstream.interface_id:
        raise UserError(
            f"{str(bitstream.path)!r} is built for interface {bitstream.interface_id}, but "
            f"{port.name} has {interface_id}; use a bitstream built for this card"
        )


def program(host: Host, port: Port, bitstream: Bitstream) -> None:
    """Sends the payload through the card's FME, and checks what the port holds afterwards."""
    check_fit(port, bitstream)
    fme = port.fme()
    try:
        reconfigure(
            DRIVERS[fme.layout.name], host.path(fme.node), port.number(), bitstream.payload()
        )
    except IoctlFailed as error:
        raise UserError(
            f"cannot program {port.name} through {fme.node}: {error}; "
            "the kernel log (dmesg) gives the driver's reason"
        ) from None
    if (found := port.afu_id()) != bitstream.afu_id:
        raise UserError(
            f"{port.name}: programmed function {found} instead of {bitstream.afu_id}; "
            f"the metadata of {str(bitstream.path)!r} does not describe its payload"
        )
