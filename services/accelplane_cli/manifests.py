"""`accelplane manifests`."""

import argparse
import sys

import yaml

from accelplane_api.manifests import crds


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", choices=["crds"], required=True, help="what to print")


def run(args: argparse.Namespace) -> int:
    yaml.dump_all(crds(), sys.stdout, Dumper=_Dumper, sort_keys=False)
    return 0
