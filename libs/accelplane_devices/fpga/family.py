"""FPGA ports offered by the function they hold, or whole cards offered by their interface."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

import msgspec

from accelplane_api.names import FPGA_DOMAIN, af_resource, region_resource
from accelplane_devices import pci
from accelplane_devices.catalog import ACCELERATOR_CLASS, FPGA_IDS, NPU_IDS
from accelplane_devices.fpga.layout import LAYOUTS, Fme, Part, Port, list_fmes, list_ports
from accelplane_devices.host import Host
from accelplane_devices.model import (
    Allocation,
    CdiDevice,
    Device,
    Family,
    FamilySettings,
    Scan,
    allocation_of,
)
from accelplane_devices.strangers import explain_strangers
from accelplane_devices.survey import NotOffered, Survey, require_nodes
from accelplane_devices.sysfs import SysfsError
from accelplane_devices.topology import numa_nodes

HOOK_PATH = "/opt/intel/fpga-sw/intel-fpga-crihook"
CRASHED = "f" * 32


class FpgaSettings(FamilySettings, frozen=True, kw_only=True):
    mode: Annotated[
        Literal["af", "region", "regiondevel"],
        msgspec.Meta(
            description="af offers ports as they are programmed; region offers cards, programmed "
            "as each container starts; regiondevel offers cards with their management engine."
        ),
    ] = "af"


class _Identity(msgspec.Struct, frozen=True):
    resource: str
    ids: dict[str, str]
    fault: str | None = None


def scan(host: Host, settings: FpgaSettings, previous: Scan) -> Scan:
    survey = Survey()
    known = {(device.name, device.pci_address): device for device in previous.devices}
    cards: dict[Fme, list[Port]] = {}
    for port in list_ports(host):
        with survey.examining(port.name, _address(port)):
            require_nodes(host, port.node)
            fme = port.fme()
            if settings.mode == "af":
                survey.devices.append(_function_device(host, fme, port, known))
            else:
                cards.setdefault(fme, []).append(port)
    for fme, ports in cards.items():
        with survey.examining(fme.name, _address(fme)):
            survey.devices.append(_region_device(host, settings, fme, ports, known))
    _explain_rest(host, survey, {_address(port) for ports in cards.values() for port in ports})
    return survey.result()


def allocate(settings: FpgaSettings, devices: Sequence[Device]) -> Allocation:
    if settings.mode != "region":
        return allocation_of(devices)
    return allocation_of(devices, annotations={"com.intel.fpga.mode": f"{FPGA_DOMAIN}/region"})


_Known = dict[tuple[str, str | None], Device]


def _function_device(host: Host, fme: Fme, port: Port, known: _Known) -> Device:
    def identify() -> _Identity:
        ids = {"interface_id": fme.interface_id(), "afu_id": port.afu_id()}
        return _Identity(af_resource(**ids), ids)

    return _device(host, port, (port.node,), identify, known)


def _region_device(
    host: Host, settings: FpgaSettings, fme: Fme, ports: list[Port], known: _Known
) -> Device:
    def identify() -> _Identity:
        ids = {"interface_id": fme.interface_id()}
        return _Identity(region_resource(**ids), ids)

    nodes = tuple(port.node for port in ports)
    require_nodes(host, fme.node)  # the hook programs through it, if the container does not
    if settings.mode == "regiondevel":
        return _device(host, fme, (*nodes, fme.node), identify, known)
    hook = CdiDevice(
        device_class="fpga",
        name=fme.name,
        edits={"hooks": [{"hookName": "createRuntime", "path": HOOK_PATH}]},
        essential=True,
    )
    return msgspec.structs.replace(_device(host, fme, nodes, identify, known), cdi=hook)


def _device(
    host: Host, part: Part, nodes: tuple[str, ...], identify: Callable[[], _Identity], known: _Known
) -> Device:
    function = part.function()
    identity = _lasting_identity(identify, known.get((part.name, function.address)))
    return Device(
        name=part.name,
        resource=identity.resource,
        ids=(part.name,),
        nodes=nodes,
        fault=identity.fault,
        numa_nodes=numa_nodes(host, nodes, function.path),
        pci_address=function.address,
        model=function.model(),
        driver=function.driver(),
        attributes=identity.ids,
    )


def _lasting_identity(identify: Callable[[], _Identity], last: Device | None) -> _Identity:
    """A card that has crashed or is being programmed stays under the name that pods ask for."""
    try:
        identity = identify()
    except SysfsError as error:
        if last is None:
            raise
        return _Identity(last.resource, last.attributes, str(error))
    if CRASHED not in identity.ids.values():
        return identity
    fault = "its ids read as all f, so the card has crashed or dropped off the bus"
    if last is None:
        return _Identity(identity.resource, identity.ids, fault)
    return _Identity(last.resource, last.attributes, fault)


def _address(part: Part) -> str | None:
    function = pci.Function.above(part.path)
    return function.address if function else None


def _explain_rest(host: Host, survey: Survey, in_regions: set[str | None]) -> None:
    told = in_regions | {each.pci_address for each in survey.devices}
    told |= {each.pci_address for each in survey.findings}
    for fme in list_fmes(host):
        if (address := _address(fme)) not in told:
            reason = "the card's ports have all been released to virtual functions"
            remedy = f"to take a port back, run `accelplane fpga -d {fme.name} -p PORT assign`"
            survey.refuse(fme.name, address, NotOffered("no_ports", reason, remedy, "info"))
    drivers = [layout.driver for layout in LAYOUTS]
    cards = [
        listed
        for listed in pci.intel_functions(host)
        if listed.address not in in_regions and _is_fpga(listed, drivers)
    ]
    survey.explain_rest(cards, drivers, "FPGA port")
    explain_strangers(host, survey, ACCELERATOR_CLASS, {*FPGA_IDS, *NPU_IDS})


def _is_fpga(listed: pci.Listed, drivers: list[str]) -> bool:
    if listed.model in FPGA_IDS:
        return True
    return listed.kind == ACCELERATOR_CLASS and listed.function.driver() in drivers


FAMILY = Family(
    name="fpga",
    settings=FpgaSettings,
    scan=scan,
    allocate=allocate,
    subsystems=("fpga_region", "fpga", "platform", "pci"),
)
