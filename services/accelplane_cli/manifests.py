"""`accelplane manifests`."""

import argparse
import sys
from pathlib import Path

from accelplane_api.install.profiles import objects
from accelplane_api.install.values import PROFILES
from accelplane_cli.deploy import olm, tree
from accelplane_cli.deploy.text import documents
from accelplane_cli.deploy.values import read_values
from accelplane_runtime.errors import UserError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", choices=PROFILES, help="what to print (default: cluster)")
    parser.add_argument("--image", help="the image of every service")
    parser.add_argument("--namespace", metavar="NS", help="where the pods run")
    parser.add_argument(
        "--values",
        "-f",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a file of the Helm chart's values; may be repeated",
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="one value, as agent.config.gpu.sharedDevNum=10 or agent.provision={qat,dsa}",
    )
    parser.add_argument(
        "--write",
        type=Path,
        metavar="DIR",
        help="write the chart, the kustomize tree, the OLM bundle and the samples there instead",
    )
    parser.add_argument(
        "--olm-image", metavar="NAME@DIGEST", help="with --write (default: a placeholder)"
    )


def run(args: argparse.Namespace) -> int:
    shorthands = {name: getattr(args, name) for name in ("profile", "image", "namespace")}
    assignments = [*args.set, *(f"{k}={v}" for k, v in shorthands.items() if v is not None)]
    if args.write:
        if assignments or args.values:
            raise UserError("--write takes no values but --olm-image; give them as you install")
        tree.write(args.write, args.olm_image or olm.PLACEHOLDER)
    elif args.olm_image:
        raise UserError("--olm-image needs --write; for plain manifests use --image")
    else:
        sys.stdout.write(documents(objects(read_values(args.values, assignments))))
    return 0
