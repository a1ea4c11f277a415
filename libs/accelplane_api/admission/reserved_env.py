"""The variables that tell the runtime hook what to program, and who may set them.

Admission cannot see variables from `envFrom` or from the image. That is safe because a container
must spend a pair on every port that no FpgaRegion opens to it, and `env` wins over both.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from accelplane_api.admission.catalog import Catalog
from accelplane_api.admission.mutation import Denied, quoted, shortened
from accelplane_api.names import region_resource
from accelplane_api.pods import EnvVar

MAX_PAIR_NUMBER = 10**18 - 1

_PAIR_NAME = re.compile(r"FPGA_(REGION|AFU)_([1-9][0-9]{0,17})")
_REMEDY = "remove the FPGA_REGION and FPGA_AFU variables, and ask for the function by its name"


def is_reserved(entry: EnvVar) -> bool:
    return entry.name.startswith(("FPGA_REGION", "FPGA_AFU"))


def pair(number: int, interface_id: str, afu_id: str) -> list[EnvVar]:
    return [
        EnvVar(name=f"FPGA_REGION_{number}", value=interface_id),
        EnvVar(name=f"FPGA_AFU_{number}", value=afu_id),
    ]


def authorised_numbers(
    env: Sequence[EnvVar], units: Mapping[str, int], catalog: Catalog
) -> list[int]:
    """The numbers of the container's own pairs, ascending. Raises Denied if any is not allowed.

    `units` counts, per interface, what it asks for other than through region-mode mapping names.
    """
    pairs = _complete_pairs(env)
    used: Counter[str] = Counter()
    for number, ids in pairs.items():
        if ids not in catalog.programmable:
            raise _refuse(f"FPGA_AFU_{number}", "no region-mode mapping here grants that function")
        used[ids[0]] += 1
        if used[ids[0]] > units.get(ids[0], 0):
            raise _refuse(f"FPGA_REGION_{number}", "no unit of its region is left for this pair")
    for interface_id, count in units.items():
        if used[interface_id] < count and interface_id not in catalog.open_interfaces:
            resource = region_resource(interface_id)
            why = f"with no FpgaRegion for it, each of {count} unit(s) needs a function to hold"
            own = [number for number, ids in pairs.items() if ids[0] == interface_id]
            if own:
                raise _refuse(
                    f"FPGA_REGION_{own[0]}", f"{quoted(resource)} has too few pairs; {why}"
                )
            raise Denied(
                f"asking for {quoted(resource)} directly is not allowed: {why}; "
                "ask for a region-mode mapping by its name",
                resource=resource,
            )
    return list(pairs)


def _complete_pairs(env: Sequence[EnvVar]) -> dict[int, tuple[str, str]]:
    halves: dict[str, dict[int, str]] = {"REGION": {}, "AFU": {}}
    for entry in filter(is_reserved, env):
        found = _PAIR_NAME.fullmatch(entry.name)
        if not found:
            raise _refuse(entry.name, "only FPGA_REGION_<n> and FPGA_AFU_<n> may begin that way")
        if entry.value_from is not None:
            raise _refuse(entry.name, "its value must be literal")
        if int(found[2]) in halves[found[1]]:
            raise _refuse(entry.name, "it is set twice")
        halves[found[1]][int(found[2])] = entry.value or ""
    regions, functions = halves["REGION"], halves["AFU"]
    if lone := regions.keys() ^ functions.keys():
        number = min(lone)
        half = "REGION" if number in regions else "AFU"
        raise _refuse(f"FPGA_{half}_{number}", "the other half of its pair is missing")
    return {number: (regions[number], functions[number]) for number in sorted(regions)}


def _refuse(name: str, why: str) -> Denied:
    return Denied(f"environment variable {shortened(name)!r} is not allowed: {why}; {_REMEDY}")
