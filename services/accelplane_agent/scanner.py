"""Runs a family's scan where it can neither block nor crash anything else."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import anyio
import msgspec

from accelplane_devices.host import Host
from accelplane_devices.model import Device, Family, FamilySettings, Finding, Scan
from accelplane_devices.sysfs import Trail
from accelplane_kubelet.offer import why_unservable
from accelplane_runtime.errors import describe
from accelplane_runtime.logs import log

FIRST_PATIENCE_SECONDS = 3.0
_Result = TypeVar("_Result")


class ScanFailed(Exception):
    pass


class Scanner:
    def __init__(self, host: Host, family: Family[Any]) -> None:
        self.trail = Trail()
        """What the last good scan read."""
        self._host = host
        self._family = family
        self._previous = self._screened = Scan()
        self._patience = FIRST_PATIENCE_SECONDS

    async def scan(self, settings: FamilySettings) -> Scan:
        """Raises ScanFailed.

        A thread that hangs in a read cannot be stopped, only left behind. Each wait is twice the
        last, so that a device that hangs for a year costs some twenty threads.
        """
        previous, trail = self._previous, Trail()

        def work() -> Scan:
            with trail.recording():
                return self._family.scan(self._host, settings, previous)

        with anyio.move_on_after(self._patience):
            try:
                scan = await in_daemon_thread(work)
            except Exception as error:
                log.debug("scan.traceback", exc_info=True)
                raise ScanFailed(f"{type(error).__name__}: {describe(error)}") from error
            self._patience, self.trail = FIRST_PATIENCE_SECONDS, trail
            if scan != self._previous:
                self._previous, self._screened = scan, _screen(scan)
            return self._screened
        self._patience *= 2
        raise ScanFailed("the scan hangs, most likely in a read of a device's sysfs file")


async def in_daemon_thread(work: Callable[[], _Result]) -> _Result:
    """In a daemon thread: one of anyio's that hangs would keep the process from exiting."""
    outcome = Future[_Result]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="scan", daemon=True).start()
    return await asyncio.wrap_future(outcome)


def _screen(scan: Scan) -> Scan:
    """Turns the devices that the kubelet's protocol cannot carry into findings."""
    devices, findings = [], list(scan.findings)
    for device in scan.devices:
        if reason := why_unservable(device.resource) or _why_unsendable(device):
            findings.append(
                Finding(
                    device=device.name,
                    pci_address=device.pci_address,
                    code="unusable_name",
                    reason=reason,
                    remedy="check the sysfs values that the name is made from",
                )
            )
        else:
            devices.append(device)
    return Scan(tuple(devices), tuple(findings))


def _why_unsendable(device: Device) -> str | None:
    try:
        msgspec.json.encode((device.ids, device.nodes, device.mounts, device.cdi))
    except UnicodeEncodeError:
        return "its id or one of its paths is not UTF-8"
    return None
