"""Sets QAT's services and auto reset, enables its virtual functions and binds them for DPDK."""

from dataclasses import dataclass
from pathlib import Path

from accelplane_devices import pci, sysfs
from accelplane_devices.provision import binding, config_files
from accelplane_devices.provision.qat_config import QatConfig, parse, service_set
from accelplane_devices.provision.run import SEE_KERNEL_LOG, Failure, Run
from accelplane_devices.qat.settings import GENERATIONS
from accelplane_runtime.logs import log

_GENERATION = {model: each for each in GENERATIONS.values() for model in each.pf_ids}


@dataclass(frozen=True, kw_only=True)
class QatOptions:
    node_name: str
    config_dir: Path
    models: frozenset[str]
    """The physical functions' PCI ids."""
    driver: str
    bind_only: bool


def provision(run: Run, options: QatOptions) -> None:
    vf_models = {vf_model for model in options.models for vf_model in _vf_models(model)}
    listed = pci.intel_functions(run.host)
    cards = [each for each in listed if each.model in options.models]
    # A virtual machine is given virtual functions without their physical one.
    lone = [e.function for e in listed if e.model in vf_models and not e.function.physical()]
    if not (cards or lone):
        run.skipped(None, f"no PCI device has an id among {', '.join(sorted(options.models))}")
        return
    config = _config(options) if cards and not options.bind_only else QatConfig()
    for card in cards:
        with run.attempt(card.address):
            _provision_card(run, options, config, card)
    _bind(run, lone, options.driver)


def _vf_models(model: str) -> tuple[str, ...]:
    """For a model newer than we are, the id after its own, as Intel numbers them."""
    return _GENERATION[model].vf_ids if model in _GENERATION else (f"{int(model, 16) + 1:#06x}",)


def _config(options: QatOptions) -> QatConfig:
    paths = config_files.candidates(options.config_dir, "qat", options.node_name)
    if (found := config_files.read_first(paths)) is None:
        return QatConfig()
    log.info("provision.config", source=str(found[0]))
    return parse(*found)


def _provision_card(run: Run, options: QatOptions, config: QatConfig, card: pci.Listed) -> None:
    function = card.function
    if function.driver() == "vfio-pci":
        run.skipped(card.address, "the whole device is bound to vfio-pci")
        return
    if not options.bind_only:
        if function.driver() is None:
            raise Failure("it has no driver", "load its qat_* module and install its firmware")
        binding.driver_folder(run, options.driver)  # before anything is taken down
        if config.services:
            with run.attempt(card.address):
                _set_services(run, card, config.services)
        with run.attempt(card.address):
            _enable_functions(run, options, card)
        with run.attempt(card.address):
            _bring_up(run, card, config)
    _bind(run, binding.virtual_functions(function), options.driver)


def _set_services(run: Run, card: pci.Listed, services: str) -> None:
    path = card.function.path / "qat/cfg_services"
    if card.model in _GENERATION and not _GENERATION[card.model].named_by_service:
        run.skipped(card.address, "this model's services cannot be set through sysfs")
        return
    if not path.exists():
        raise Failure(f"{path} does not exist", "use the kernel's own driver, Linux 6.0 or later")
    if service_set(sysfs.peek(path)) == service_set(services):
        return
    run.set(card.address, path.with_name("state"), "down")  # this removes its virtual functions
    run.write(path, services)
    if not run.dry_run and service_set(found := sysfs.peek(path)) != service_set(services):
        raise Failure(f"{path} reads {found!r} after {services!r} was written", SEE_KERNEL_LOG)
    run.changed(card.address, f"set cfg_services to {services}")
    if run.dry_run and binding.enabled_count(card.function):
        run.changed(card.address, "enable and bind its virtual functions again")


def _enable_functions(run: Run, options: QatOptions, card: pci.Listed) -> None:
    if binding.enabled_count(card.function):
        return
    total = sysfs.read_number(card.function.path / "sriov_totalvfs")
    if not total:
        raise Failure("it allows no virtual functions", "turn SR-IOV on in the firmware")
    binding.enable_functions(run, card.function, total)
    if run.dry_run:
        run.changed(card.address, f"bind the new virtual functions to {options.driver}")


def _bring_up(run: Run, card: pci.Listed, config: QatConfig) -> None:
    """Enabling virtual functions brings the device up, unless that failed or was not needed."""
    folder = card.function.path / "qat"
    if sysfs.peek(folder / "state") == "down":
        run.set(card.address, folder / "state", "up")
    if config.auto_reset and (folder / "auto_reset").exists():
        run.set(card.address, folder / "auto_reset", config.auto_reset)
    elif config.auto_reset:
        run.skipped(card.address, "this device or kernel has no auto reset")


def _bind(run: Run, functions: list[pci.Function], driver: str) -> None:
    if any(function.driver() != driver for function in functions):
        binding.driver_folder(run, driver)  # one failure, rather than one for each function
    for function in functions:
        with run.attempt(function.address):
            binding.bind(run, function, driver)
