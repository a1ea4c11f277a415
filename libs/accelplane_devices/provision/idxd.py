"""Configures DSA and IAA devices with accel-config, and checks the result in sysfs."""

import shutil
import subprocess
import tempfile
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from accelplane_devices import pci, sysfs
from accelplane_devices.provision import binding, config_files, idxd_template
from accelplane_devices.provision.idxd_state import SETTINGS, differences
from accelplane_devices.provision.idxd_template import Part
from accelplane_devices.provision.run import SEE_KERNEL_LOG, Failure, Run
from accelplane_runtime.errors import suggest
from accelplane_runtime.logs import log

_COMMAND_SECONDS = 60
# Written by `accel-config list`, and so found in templates that were made from its output.
_READ_ONLY_KEYS = frozenset(
    """dev max_groups max_work_queues max_engines work_queue_size numa_node gen_cap iaa_cap version
    state max_read_buffers max_tokens ims_size configurable pasid_enabled cdev_major cdev_minor
    clients""".split()  # noqa: SIM905
)


@dataclass(frozen=True, kw_only=True)
class IdxdOptions:
    node_name: str
    work_dir: Path
    config_dir: Path
    scratch_dir: Path | None
    """None for a temporary folder."""
    accel_config: str


def provision_dsa(run: Run, options: IdxdOptions, driver: str, models: frozenset[str]) -> None:
    functions = [each.function for each in pci.intel_functions(run.host) if each.model in models]
    for function in functions:
        with run.attempt(function.address):
            binding.bind(run, function, driver)
    if driver == "idxd":
        provision(run, options, "dsa")
    elif not functions:
        run.skipped(None, "no DSA device is on the PCI bus")


def provision(run: Run, options: IdxdOptions, family: str) -> None:
    prefix = idxd_template.PREFIXES[family]
    devices = sysfs.matches(run.host.path("/sys/bus/dsa/devices"), prefix + "[0-9]{1,9}")
    if not devices:
        run.skipped(None, f"the idxd driver has no {family.upper()} device")
        return
    paths = config_files.candidates(options.config_dir, family, options.node_name)
    found = config_files.read_first([*paths, options.work_dir / f"{family}.conf"])
    source, template = found or ("the built-in template", idxd_template.built_in(family))
    log.info("provision.config", source=str(source))
    numbers = {device: int(device.name.removeprefix(prefix)) for device in devices}
    wanted = {
        device: idxd_template.for_device(str(source), template, prefix, number)
        for device, number in numbers.items()
    }
    _warn_of_unknown_keys(str(source), [part for part in wanted.values() if part])
    for device, part in wanted.items():
        if part is None:
            run.skipped(device.name, f"{source} names only other devices")
            continue
        with run.attempt(device.name, remedy="give a writable --scratch-dir"):
            _configure(run, options, device, part, f"{family}{numbers[device]}.conf")


def _warn_of_unknown_keys(source: str, devices: list[Part]) -> None:
    """Not a failure: a newer accel-config may know them."""
    keys = {
        key
        for device in devices
        for part in idxd_template.parts(device)
        for key, value in part.items()
        if not isinstance(value, list)
    }
    for key in sorted(keys - {*SETTINGS, *_READ_ONLY_KEYS})[:20]:
        reason = f"{source} has the unknown key {key[:80]!r}"
        log.warning("provision.unknown_key", reason=reason, remedy=suggest(key, SETTINGS))


def _configure(run: Run, options: IdxdOptions, device: Path, wanted: Part, file_name: str) -> None:
    if not (difference := next(differences(device, wanted), None)):
        return
    for part in idxd_template.parts(wanted):
        if part is not wanted and not (device / part["dev"]).is_dir():
            raise Failure(f"{device.name} has no {part['dev']}", "take it out of the template")
    if shutil.which(options.accel_config) is None:
        raise Failure(f"{options.accel_config} was not found", "install it, or give --accel-config")
    enabled = sysfs.peek(device / "state") == "enabled"
    if enabled and (clients := sysfs.parse_number(sysfs.peek(device / "clients"))):
        raise Failure(
            f"{difference}, but {device.name} is in use by {clients} client(s)",
            "stop the pods, or unload the kernel module, that use it; then run again",
        )
    if not run.dry_run:
        # The file comes first, so that a full or read-only disk cannot leave the device disabled.
        with _scratch(options) as folder:
            path = Path(folder, file_name)
            path.write_text(idxd_template.render(wanted))
            if enabled:
                _accel_config(options, "disable-device", device.name)
            _accel_config(options, "load-config", "-e", "-c", str(path.absolute()))
        if left := next(differences(device, wanted), None):
            raise Failure(f"after the template was loaded, {left}", SEE_KERNEL_LOG)
    run.changed(device.name, f"load the template, since {difference}")


def _scratch(options: IdxdOptions) -> AbstractContextManager[str | Path]:
    folder = options.scratch_dir
    return nullcontext(folder) if folder else tempfile.TemporaryDirectory()


def _accel_config(options: IdxdOptions, *arguments: str) -> None:
    command = f"accel-config {arguments[0]}"
    try:
        done = subprocess.run(
            [options.accel_config, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_COMMAND_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{command} took more than {_COMMAND_SECONDS} s", SEE_KERNEL_LOG) from None
    output = done.stdout.decode(errors="replace").strip()[-1000:]
    log.debug("provision.command", command=done.args, output=output)
    if done.returncode:
        raise Failure(
            f"{command} ended with {done.returncode}: {output}",
            "check the template against the device; shared queues need intel_iommu=on,sm_on",
        )
