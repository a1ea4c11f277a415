"""One look at a node, from the agent's flags to the report."""

import argparse
import os
from collections.abc import Iterator
from typing import NamedTuple

from accelplane_agent.plan import Plan
from accelplane_agent.pools import Pooling
from accelplane_agent.scanner import ScanFailed, Scanner
from accelplane_cli.doctor.devices import list_accelerators
from accelplane_cli.doctor.gpu_health import with_health
from accelplane_cli.doctor.kubelet import booked, check_kubelet
from accelplane_cli.doctor.node_object import read_node, with_fpga_mode
from accelplane_cli.doctor.report import Accelerator, Check, Report
from accelplane_cli.doctor.runtime import ask_runtime, check_cdi
from accelplane_cli.doctor.target import read_plan
from accelplane_devices import FAMILY_NAMES, Host, Scan, load_family
from accelplane_devices.bundle.notes import Notes, read_notes
from accelplane_devices.gpu.settings import GpuSettings
from accelplane_devices.pools import pools_of
from accelplane_runtime.errors import UserError


class Examination(NamedTuple):
    report: Report
    plan: Plan
    notes: Notes


async def examine(flags: argparse.Namespace) -> Examination:
    host = Host(flags.host_root)
    node, checks = await read_node(flags.kubeconfig, flags.node_name)
    plan, mode_checks = with_fpga_mode(_plan(flags, checks), node)
    checks += mode_checks
    scans = {name: await _scan(host, name, plan, checks) for name in FAMILY_NAMES}

    recorded = read_notes(host) or Notes(version=1)
    entries = recorded.gpu_health
    if isinstance(gpu := plan.get("gpu"), GpuSettings):
        health = await with_health(gpu, scans["gpu"], flags.levelzero_socket, entries)
        scans["gpu"], entries = health.scan, health.entries
        checks += health.checks
    for name, settings in plan.items():
        if (pools := pools_of(settings)) is not None and scans[name].devices:
            held = await booked(flags.kubelet_dir, scans[name].devices)
            scans[name] = Pooling().apply(pools, scans[name], held, complete=True)
    runtime = recorded.runtime or await ask_runtime(host, flags.cdi_dir) or node.runtime()
    notes = Notes(version=1, owners=recorded.owners, runtime=runtime, gpu_health=entries)

    accelerators = list_accelerators(host, plan, scans, notes)
    offered = [device for name in plan for device in scans[name].devices if device.ids]
    own_host = str(host.root) == "/"
    checks += _check_findings(host, accelerators)
    checks += await check_kubelet(flags.kubelet_dir, offered, plan, own_host=own_host)
    checks += check_cdi(host, offered, flags.cdi_dir, runtime)
    verdicts = [each.verdict for each in accelerators] + [each.verdict for each in checks]
    problems = verdicts.count("problem")
    report = Report(node=flags.node_name, problems=problems, devices=accelerators, checks=checks)
    return Examination(report, plan, notes)


def _plan(flags: argparse.Namespace, checks: list[Check]) -> Plan:
    try:
        return read_plan(flags)
    except UserError as error:
        remedy = (
            "mend the file: the agent will not start with it, and a running one keeps its last "
            "good settings. This report uses the defaults"
        )
        checks.append(Check("config", "problem", "bad_config", str(error), remedy))
        defaults: Plan = flags.selection.defaults()
        return defaults


async def _scan(host: Host, name: str, plan: Plan, checks: list[Check]) -> Scan:
    family = load_family(name)
    try:
        return await Scanner(host, family).scan(plan.get(name, family.settings()))
    except ScanFailed as error:
        remedy = "look in `dmesg` for the driver's errors"
        checks.append(Check(name, "problem", "scan_failed", str(error), remedy))
        return Scan()


def _check_findings(host: Host, accelerators: list[Accelerator]) -> Iterator[Check]:
    if not accelerators:
        reason = "there is no Intel accelerator on the PCI bus, and no SGX"
        remedy = (
            "check that the device is seated and turned on in the firmware, that a virtual machine "
            "is given it, and that --host-root holds the host's /sys and /dev"
        )
        yield Check("devices", "problem", "nothing_found", reason, remedy)
    elif not any(each.resource or each.verdict == "problem" for each in accelerators):
        reason = "none of the node's accelerators is offered to pods"
        yield Check("devices", "problem", "nothing_offered", reason, "see each device's reason")
    debugfs = host.path("/sys/kernel/debug")
    hidden = os.path.exists(debugfs) and not os.access(debugfs, os.X_OK)
    if hidden and any(each.family == "qat" for each in accelerators):
        reason = "QAT's heartbeat is in /sys/kernel/debug, which this user may not read"
        yield Check("qat health", "note", "heartbeat_unchecked", reason, "run this as root")
