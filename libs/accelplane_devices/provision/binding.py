"""Moving a PCI function from one driver to another."""

from contextlib import suppress
from pathlib import Path

from accelplane_devices import sysfs
from accelplane_devices.pci import Function
from accelplane_devices.provision.run import SEE_KERNEL_LOG, Failure, Run


def driver_folder(run: Run, driver: str) -> Path:
    folder = run.host.path(f"/sys/bus/pci/drivers/{driver}")
    if not folder.is_dir():
        raise Failure(f"the {driver} driver is not loaded", f"run `modprobe {driver}` on the node")
    return folder


def bind(run: Run, function: Function, driver: str) -> None:
    """If the new driver does not take the function, the old one gets it back."""
    if (old := function.driver()) == driver:
        return
    driver_folder(run, driver)
    override = function.path / "driver_override"
    old_override = sysfs.read(override).removesuffix("(null)")
    try:
        run.write(override, driver)
        if not run.dry_run and sysfs.peek(override) != driver:
            raise Failure(f"{override} did not keep {driver!r}", SEE_KERNEL_LOG)
        unbind(run, function)
        attach(run, function, driver)
    except Failure as failure:
        with suppress(Failure):
            run.write(override, old_override)
            if old and function.driver() is None:
                attach(run, function, old)
        remedy = failure.remedy
        if driver == "vfio-pci" and not (function.path / "iommu_group").exists():
            remedy = "it has no IOMMU group: turn on VT-d, and boot with intel_iommu=on"
        now = function.driver() or "no driver"
        raise Failure(f"{failure.reason}; it is left with {now}", remedy) from None
    run.changed(function.address, f"bind to {driver}")


def unbind(run: Run, function: Function) -> None:
    if driver := function.driver():
        _tell(run, function, driver, "unbind", None)


def attach(run: Run, function: Function, driver: str) -> None:
    _tell(run, function, driver, "bind", driver)


def _tell(run: Run, function: Function, driver: str, verb: str, outcome: str | None) -> None:
    run.write(driver_folder(run, driver) / verb, function.path.name)
    if not run.dry_run and function.driver() != outcome:
        raise Failure(f"{driver} did not {verb} {function.address}", SEE_KERNEL_LOG)


def virtual_functions(physical: Function) -> list[Function]:
    return [Function.behind(link) for link in sysfs.matches(physical.path, "virtfn[0-9]+")]


def enabled_count(physical: Function) -> int:
    """How many virtual functions it has now."""
    path = physical.path / "sriov_numvfs"
    if not path.exists():
        raise Failure(f"{physical.address} offers no SR-IOV", "turn SR-IOV on in the firmware")
    return sysfs.read_number(path)


def enable_functions(run: Run, physical: Function, count: int) -> None:
    run.set(physical.path.name, physical.path / "sriov_numvfs", str(count))
    if not run.dry_run and (found := len(virtual_functions(physical))) != count:
        raise Failure(f"{found} virtual functions appeared, not {count}", SEE_KERNEL_LOG)
