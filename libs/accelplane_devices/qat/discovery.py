"""Finds QAT virtual functions. It only reads: binding them is `accelplane provision qat`."""

from functools import cache

from accelplane_devices import pci, sysfs
from accelplane_devices.catalog import COPROCESSOR_CLASS, DLB_IDS, QAT_IDS
from accelplane_devices.host import Host
from accelplane_devices.model import Device, Mount, Scan
from accelplane_devices.qat.parent import GENERIC, Parent, read_parent
from accelplane_devices.qat.settings import GENERATIONS, PROVISIONED_IDS, QatSettings
from accelplane_devices.strangers import explain_strangers, is_dlb
from accelplane_devices.survey import (
    NotOffered,
    Survey,
    no_device_node,
    require_driver,
    require_nodes,
    unknown_id,
)
from accelplane_devices.topology import numa_nodes
from accelplane_devices.vfio import vfio_nodes

_VF_DRIVER = {m: name for name, each in GENERATIONS.items() for m in each.pf_ids + each.vf_ids}
_VF_IDS = {model for each in GENERATIONS.values() for model in each.vf_ids}
_NAMED_IDS = {m for each in GENERATIONS.values() if each.named_by_service for m in each.vf_ids}


def scan(host: Host, settings: QatSettings, _: Scan) -> Scan:
    survey = Survey()
    bus = pci.intel_functions(host)
    parents = _bound_parents(host, settings)
    vfs = _virtual_functions(settings, parents, bus)

    @cache
    def parent_of(physical: pci.Function | None) -> Parent:
        return read_parent(host, physical) if physical else Parent()

    for position, (address, function) in enumerate(vfs.items()):
        with survey.examining(address, address):
            if position >= settings.max_num_devices:
                raise NotOffered(
                    "over_cap",
                    f"the node has more than `maxNumDevices`, {settings.max_num_devices}",
                    f"raise `qat.maxNumDevices` to {len(vfs)}",
                )
            parent = parent_of(function.physical())
            survey.devices.append(_device(host, settings, address, function, parent))
    explain_strangers(host, survey, COPROCESSOR_CLASS, QAT_IDS | DLB_IDS)
    bound = {parent.address for parent in parents}
    for listed in survey.unexplained(filter(_may_be_qat, bus)):
        with survey.examining(listed.address, listed.address):
            raise _refusal(settings, listed, listed.address in bound)
    return survey.result()


def _bound_parents(host: Host, settings: QatSettings) -> list[pci.Function]:
    drivers = host.path("/sys/bus/pci/drivers")
    return [
        pci.Function(link, link.name)
        for name in settings.kernel_vf_drivers
        for link in sorted(sysfs.matches(drivers / name.removesuffix("vf"), pci.ADDRESS))
    ]


def _virtual_functions(
    settings: QatSettings, parents: list[pci.Function], bus: tuple[pci.Listed, ...]
) -> dict[str, pci.Function]:
    """By address, in the order in which the cap is applied."""
    functions = [
        pci.Function.behind(link)
        for parent in parents
        for link in sorted(sysfs.matches(parent.path, "virtfn[0-9]+"))
    ]
    models = set(settings.extra_ids)
    if not parents:  # a virtual machine
        models.update(*(GENERATIONS[name].vf_ids for name in settings.kernel_vf_drivers))
    functions += [
        listed.function
        for listed in bus
        if listed.model in models and not _virtfn_links(listed.function)
    ]
    return {function.address: function for function in functions if function.address}


def _virtfn_links(function: pci.Function) -> list[str]:
    return sysfs.names(function.path, "virtfn[0-9]+")


def _device(
    host: Host, settings: QatSettings, address: str, function: pci.Function, parent: Parent
) -> Device:
    model, driver = function.model(), function.driver()
    if driver != settings.dpdk_driver:
        raise NotOffered(
            "other_driver" if driver else "no_driver",
            f"it is bound to {driver or 'no driver'}, not to {settings.dpdk_driver}",
            _provision(settings, _pf_id(model)),
        )
    nodes, mounts = (
        (vfio_nodes(host, function), ()) if driver == "vfio-pci" else _uio(host, function)
    )
    named = model in _NAMED_IDS or (model in settings.extra_ids and model not in _VF_IDS)
    return Device(
        name=address,
        resource=f"qat.intel.com/{parent.kind if named else GENERIC}",
        ids=(address,),
        nodes=nodes,
        mounts=mounts,
        fault=parent.fault,
        numa_nodes=numa_nodes(host, nodes[:1], function.path),
        pci_address=address,
        model=model,
        driver=driver,
        attributes={"physical_function": parent.address} if parent.address else {},
    )


def _pf_id(vf_id: str) -> str:
    """Intel gives a physical function the id before its virtual functions'."""
    if vf_id in GENERATIONS["dh895xccvf"].vf_ids:  # the one exception
        return GENERATIONS["dh895xccvf"].pf_ids[0]
    return f"{max(int(vf_id, 16) - 1, 0):#06x}"


def _provision(settings: QatSettings, pf_id: str) -> str:
    flags = "" if pf_id in PROVISIONED_IDS else f" --qat-pci-ids {pf_id}"
    if settings.dpdk_driver != "vfio-pci":
        flags += f" --dpdk-driver {settings.dpdk_driver}"
    return f"run `accelplane provision qat{flags}` on the node"


def _uio(host: Host, function: pci.Function) -> tuple[tuple[str, ...], tuple[Mount, ...]]:
    names = sysfs.names(function.path / "uio", "uio[0-9]+")
    if not names:
        raise no_device_node("/dev/uio<N>")
    mount = Mount(f"/sys/class/uio/{names[0]}/device", read_only=False)
    return require_nodes(host, f"/dev/{names[0]}"), (mount,)


def _may_be_qat(listed: pci.Listed) -> bool:
    if listed.model in _VF_DRIVER:
        return True
    return listed.kind == COPROCESSOR_CLASS and not is_dlb(listed)


def _refusal(settings: QatSettings, listed: pci.Listed, bound: bool) -> NotOffered:
    """Why a function is not among the virtual functions that were considered."""
    driver = _VF_DRIVER.get(listed.model)
    if driver and driver not in settings.kernel_vf_drivers:
        return NotOffered(
            "not_enabled",
            f"its generation, {driver}, is not in `kernelVfDrivers`",
            f"add {driver} to `qat.kernelVfDrivers`",
        )
    if count := len(_virtfn_links(listed.function)):
        reason = (
            f"it is a physical function whose {count} virtual function(s) are used in its place"
        )
        return NotOffered("pf_with_vfs", reason, "none needed", "info")
    if driver and listed.model in _VF_IDS:
        return NotOffered(
            "no_physical_function",
            f"it belongs to no physical function that is bound to {driver.removesuffix('vf')}",
            f"to offer it all the same, add {listed.model} to `qat.extraIds`",
        )
    if driver:
        require_driver(listed.function, [driver.removesuffix("vf")])
    if driver or bound or sysfs.peek(listed.function.path / "sriov_numvfs") == "0":
        reason = "it is a physical function with no virtual functions enabled"
        return NotOffered("no_vfs", reason, _provision(settings, listed.model))
    return unknown_id(listed.model, "qat")
