"""`accelplane provision`: what an init container does before devices are offered."""

import argparse
import os
from pathlib import Path

from accelplane_devices import pci
from accelplane_devices.catalog import DSA_IDS, FPGA_IDS
from accelplane_devices.fpga.layout import list_fmes
from accelplane_devices.host import Host
from accelplane_devices.provision import dlb, fpga, idxd, qat
from accelplane_devices.provision.run import Run
from accelplane_runtime.errors import UserError, suggest
from accelplane_runtime.flags import add_flag, add_log_flags, boolean
from accelplane_runtime.logs import configure_logging, log, log_context

FAMILIES = ("qat", "dsa", "iaa", "dlb", "fpga")
_SWITCHES = {
    "--dry-run": "log what would change, and change nothing",
    "--ignore-failures": "log failures but exit with 0, so that other devices are served",
    "--bind-only": "qat: bind the virtual functions that exist, and leave the devices as they are",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def inherited(flag: str, variable: str, default: str, text: str, **options: object) -> None:
        """A flag whose default comes from a variable of the reference's init containers."""
        add_flag(
            parser,
            flag,
            default=os.environ.get(variable, "").strip() or default,
            help=f"{text} (default: ${variable}, or {default or 'none'})",
            **options,
        )

    parser.add_argument(
        "families",
        nargs="+",
        metavar="FAMILY",
        help=f"{', '.join(FAMILIES)}; all, for those that the node has; idxd, for --device-type",
    )
    add_flag(parser, "--host-root", type=Path, default="/", metavar="DIR", help="holds sys and opt")
    for flag, text in _SWITCHES.items():
        add_flag(parser, flag, type=boolean, help=text)
    inherited("--node-name", "NODE_NAME", "", "picks FAMILY-NAME.conf", metavar="NAME")
    for flag, text in {
        "--work-dir": "default: /qat-init for qat, /idxd-init for dsa and iaa",
        "--config-dir": "holds FAMILY.conf (default: conf in the work directory)",
        "--scratch-dir": "default: scratch in the work directory, or else a temporary one",
    }.items():
        add_flag(parser, flag, type=Path, metavar="DIR", help=text)
    qat_ids, dsa_ids = "37c8 4940 4942 4944 4946 4948", " ".join(DSA_IDS)
    inherited(
        "--qat-pci-ids", "ENABLED_QAT_PF_PCIIDS", qat_ids, "QAT PFs", type=_ids, metavar="IDS"
    )
    add_flag(
        parser,
        "--dpdk-driver",
        choices=("vfio-pci", "igb_uio"),
        default="vfio-pci",
        help="for QAT's virtual functions (default: vfio-pci)",
    )
    inherited("--dsa-pci-ids", "DSA_PCI_IDS", dsa_ids, "DSA devices", type=_ids, metavar="IDS")
    inherited("--dsa-driver", "DSA_DRIVER", "idxd", "idxd or vfio-pci", metavar="DRIVER")
    inherited("--device-type", "DEVICE_TYPE", "dsa", "dsa or iaa", metavar="FAMILY")
    add_flag(parser, "--accel-config", default="accel-config", metavar="PROGRAM", help="its path")
    add_log_flags(parser)


def normalise(argv: list[str]) -> list[str]:
    """Keeps a switch from taking the family that follows it as its value."""
    return [f"{word}=true" if word in _SWITCHES else word for word in argv]


def run(args: argparse.Namespace) -> int:
    configure_logging("provision", args.log_format, args.log_level)
    whole = Run(Host(args.host_root), args.dry_run)
    with log_context(node=args.node_name or None):
        families = []
        with whole.attempt(None):
            families = _chosen(whole, args)
        for family in families:
            with log_context(family=family), whole.attempt(None):
                _provision(whole, args, family)
        log.info(
            "provision.finished",
            changes=whole.changes,
            failures=whole.failures,
            dry_run=args.dry_run,
        )
    return 1 if whole.failures and not (args.ignore_failures and families) else 0


def _ids(text: str) -> frozenset[str]:
    try:
        return frozenset(map(pci.normalise_id, text.replace(",", " ").split()))
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _one_of(what: str, word: str, known: tuple[str, ...]) -> str:
    if word.lower() not in known:
        raise UserError(f"no {what} {word!r}; {suggest(word, known)}")
    return word.lower()


def _chosen(run: Run, args: argparse.Namespace) -> list[str]:
    names = {_one_of("family", name, (*FAMILIES, "idxd", "all")) for name in args.families}
    if "idxd" in names:
        names.add(_one_of("device type", args.device_type, ("dsa", "iaa")))
    if "all" in names:  # the others look for their devices; fpga would install regardless
        names |= {name for name in FAMILIES if name != "fpga" or _has_fpga(run.host)}
    if names - {"fpga"} and not run.host.path("/sys/bus").is_dir():
        raise UserError(f"{run.host.path('/sys')} is not a sysfs; check --host-root and the mounts")
    return [name for name in FAMILIES if name in names]


def _has_fpga(host: Host) -> bool:
    return bool(list_fmes(host)) or any(e.model in FPGA_IDS for e in pci.intel_functions(host))


def _provision(run: Run, args: argparse.Namespace, family: str) -> None:
    work_dir = args.work_dir or Path("/qat-init" if family == "qat" else "/idxd-init")
    config_dir = args.config_dir or work_dir / "conf"
    scratch_dir = work_dir / "scratch"
    idxd_options = idxd.IdxdOptions(
        node_name=args.node_name,
        work_dir=work_dir,
        config_dir=config_dir,
        scratch_dir=args.scratch_dir or (scratch_dir if scratch_dir.is_dir() else None),
        accel_config=args.accel_config,
    )
    match family:
        case "qat":
            options = qat.QatOptions(
                node_name=args.node_name,
                config_dir=config_dir,
                models=args.qat_pci_ids,
                driver=args.dpdk_driver,
                bind_only=args.bind_only,
            )
            qat.provision(run, options)
        case "dsa":
            driver = _one_of("DSA driver", args.dsa_driver, ("idxd", "vfio-pci"))
            idxd.provision_dsa(run, idxd_options, driver, args.dsa_pci_ids)
        case "iaa":
            idxd.provision(run, idxd_options, family)
        case "dlb":
            dlb.provision(run)
        case "fpga":
            fpga.provision(run)
