"""One provisioning run: the changes that it makes or plans, and what went wrong."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from accelplane_devices import sysfs
from accelplane_devices.host import Host
from accelplane_runtime.errors import UserError
from accelplane_runtime.logs import log

SEE_KERNEL_LOG = "the kernel log (dmesg) gives the driver's reason"


class Failure(UserError):
    def __init__(self, reason: str, remedy: str) -> None:
        super().__init__(f"{reason}; {remedy}")
        self.reason = reason
        self.remedy = remedy


@dataclass
class Run:
    host: Host
    dry_run: bool = False
    changes: int = 0
    failures: int = 0

    @contextmanager
    def attempt(self, device: str | None, remedy: str | None = None) -> Iterator[None]:
        """A failure ends the block and is logged and counted; the run goes on."""
        try:
            yield
        except (UserError, OSError, sysfs.SysfsError) as error:
            self.failures += 1
            known = error if isinstance(error, Failure) else None
            log.error(
                "provision.failed",
                device=device,
                reason=known.reason if known else str(error),
                remedy=known.remedy if known else remedy,
            )

    def changed(self, device: str | None, action: str) -> None:
        self.changes += 1
        if self.dry_run:
            log.info("provision.planned", device=device, action=action)
        else:
            log.info("provision.changed", device=device, action=action)

    def skipped(self, device: str | None, reason: str) -> None:
        log.info("provision.skipped", device=device, reason=reason)

    def write(self, path: Path, value: str) -> None:
        """For a control file such as `bind`. The caller checks the effect."""
        if self.dry_run:
            return
        try:
            write_attribute(path, value)
        except OSError as error:
            raise Failure(
                f"cannot write {value!r} to {path}: {error.strerror}", _remedy(error)
            ) from None

    def set(self, device: str, path: Path, value: str) -> None:
        """Make an attribute read `value`."""
        if sysfs.peek(path) == value:
            return
        self.write(path, value)
        if not self.dry_run and (found := sysfs.peek(path)) != value:
            raise Failure(f"{path} reads {found!r} after {value!r} was written", SEE_KERNEL_LOG)
        self.changed(device, f"set {path.name} to {value}")


def write_attribute(path: Path, value: str) -> None:
    """In one write, as sysfs requires, and without ever creating the file."""
    descriptor = os.open(path, os.O_WRONLY | os.O_TRUNC | os.O_NONBLOCK)
    try:
        os.write(descriptor, value.encode() + b"\n")
    finally:
        os.close(descriptor)


def _remedy(error: OSError) -> str:
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return "run privileged, with the host's /sys mounted writable"
    if error.errno == errno.EBUSY:
        return "stop the workloads that use the device, then run again"
    return SEE_KERNEL_LOG
