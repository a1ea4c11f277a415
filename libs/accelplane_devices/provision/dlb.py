"""Gives the node's first DLB one virtual function, and that function its resources."""

from accelplane_devices import pci, sysfs
from accelplane_devices.provision import binding
from accelplane_devices.provision.run import Failure, Run

DRIVER = "dlb2"
RESOURCES = {
    "num_atomic_inflights": 2048,
    "num_dir_credits": 2048,
    "num_dir_ports": 8,
    "num_hist_list_entries": 2048,
    "num_ldb_credits": 8192,
    "num_ldb_ports": 4,
    "num_ldb_queues": 32,
    "num_sched_domains": 32,
    "num_sn0_slots": 2,
    "num_sn1_slots": 2,
}


def provision(run: Run) -> None:
    bound = sysfs.matches(run.host.path(f"/sys/bus/pci/drivers/{DRIVER}"), pci.ADDRESS)
    functions = map(pci.Function.behind, sorted(bound))
    physical = next((f for f in functions if (f.path / "sriov_numvfs").exists()), None)
    if physical is None:
        run.skipped(None, f"no device with SR-IOV is bound to {DRIVER}")
        return
    with run.attempt(physical.address):
        _provision(run, physical)


def _provision(run: Run, physical: pci.Function) -> None:
    address = physical.path.name
    if (count := binding.enabled_count(physical)) == 0:
        binding.enable_functions(run, physical, 1)
        if run.dry_run:
            run.changed(address, "give the new virtual function its resources")
            return
    virtual = pci.Function.behind(physical.path / "virtfn0")
    if count > 1 or virtual.driver() not in (DRIVER, None):
        run.skipped(address, "its virtual functions were set up in another way")
        return
    files = {physical.path / "vf0_resources" / name: size for name, size in RESOURCES.items()}
    # An interrupted run leaves the function with no resources, or with some and unbound.
    if count and virtual.driver() and any(sysfs.read_number(path) for path in files):
        if any(sysfs.read_number(path) != size for path, size in files.items()):
            run.skipped(address, "its virtual function was given other resources")
        return
    binding.unbind(run, virtual)  # the driver locks the resources of a function that is bound
    try:
        for path, size in files.items():
            run.set(address, path, str(size))
    except Failure as failure:
        reason = f"{failure.reason}; {virtual.address} stays unbound until a run succeeds"
        raise Failure(reason, failure.remedy) from None
    binding.attach(run, virtual, DRIVER)
    run.changed(virtual.address, f"bind to {DRIVER}")
