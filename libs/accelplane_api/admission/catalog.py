"""What one namespace's mappings allow."""

import heapq
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

from accelplane_api.admission.mutation import Denied, quoted
from accelplane_api.mappings import Functions, Regions
from accelplane_api.names import FPGA_DOMAIN, af_resource, region_resource

Mode = Literal["af", "region", "regiondevel"]

_PREFIX = FPGA_DOMAIN + "/"


class Grant(NamedTuple):
    mode: Mode
    target: str
    """The resource that nodes offer."""
    interface_id: str
    afu_id: str = ""


class Catalog:
    """Looking up a name costs the same however many mappings there are.

    The indexes for resources that are translated already are built on first use.
    """

    def __init__(self, functions: Functions, regions: Regions) -> None:
        self.functions = functions
        self.regions = regions

    def has_name(self, resource: str) -> bool:
        name = resource.removeprefix(_PREFIX)
        return name in self.functions or name in self.regions

    def grant(self, resource: str) -> Grant:
        """What the mapping behind `fpga.intel.com/NAME` gives. Raises Denied if it is unusable."""
        name = resource.removeprefix(_PREFIX)
        function = self.functions.get(name)
        try:
            if function is None:
                interface_id = self.regions[name].interface_id
                return Grant("regiondevel", region_resource(interface_id), interface_id)
            ids = function.interface_id, function.afu_id
            if function.mode == "af":
                return Grant("af", af_resource(*ids), *ids)
            if function.mode == "region":
                if not re.fullmatch("[0-9a-f]+", function.afu_id):
                    raise ValueError("afuId must be lower-case hex digits")
                return Grant("region", region_resource(function.interface_id), *ids)
        except ValueError as error:
            problem = f"mapping {quoted(name)} is unusable: {error}; correct its ids"
        else:
            problem = (
                f"{quoted(resource)} is registered with unknown mode {quoted(function.mode)} "
                'instead of "af" or "region"; correct the mapping'
            )
        raise Denied(problem, resource=resource)

    @cached_property
    def targets(self) -> dict[str, Grant]:
        """For each resource that a usable mapping translates to, one such mapping."""
        return {grant.target: grant for grant in self._grants}

    @cached_property
    def programmable(self) -> set[tuple[str, str]]:
        """The interface and AFU ids that the hook may be told to program."""
        return {(g.interface_id, g.afu_id) for g in self._grants if g.mode == "region"}

    @cached_property
    def open_interfaces(self) -> set[str]:
        """Interfaces on which a workload may load what it likes."""
        return {grant.interface_id for grant in self._grants if grant.mode == "regiondevel"}

    def nearest(self, resource: str, count: int = 3) -> list[str]:
        """Mapping names, by how many pairs of letters they share with the one asked for."""
        wanted = resource.removeprefix(_PREFIX)[:100].lower()
        pairs = {wanted[at : at + 2] for at in range(len(wanted) - 1)}

        def distance(name: str) -> tuple[float, str]:
            return -sum(pair in name for pair in pairs) / (len(wanted) + len(name) + 1), name

        return heapq.nsmallest(count, self._names(), key=distance)

    @cached_property
    def _grants(self) -> list[Grant]:
        grants = []
        for name in self._names():
            with suppress(Denied):
                grants.append(self.grant(_PREFIX + name))
        return grants

    def _names(self) -> Iterator[str]:
        yield from self.functions
        yield from (name for name in self.regions if name not in self.functions)
