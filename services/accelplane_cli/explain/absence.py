"""Why nodes do not have a resource at all."""

import base64
from collections import defaultdict
from collections.abc import Iterator

from accelplane_api.names import FPGA_DOMAIN
from accelplane_api.node_labels import EXTENDED_RESOURCES
from accelplane_api.workloads import family_of
from accelplane_cli.explain.report import Finding
from accelplane_cli.explain.sites import Site
from accelplane_cli.remote.terminal import some_of
from accelplane_runtime.errors import suggest

_AF_PREFIX, _REGION_PREFIX = f"{FPGA_DOMAIN}/af-", f"{FPGA_DOMAIN}/region-"
_MOST_NAMED = 5
_ID_DIGITS = 32


def why_absent(resource: str, sites: list[Site], *, elsewhere: bool) -> list[Finding]:
    """`sites` could take the pod but lack the resource. `elsewhere`: another node has it."""
    family = family_of(resource)
    findings = list(_troubles(family, sites))
    if elsewhere:
        return findings
    offered: dict[str, list[str]] = defaultdict(list)
    for site in sites:
        for other in site.capacity:
            if family_of(other) == family:
                offered[other].append(site.name)
    if offered and resource in EXTENDED_RESOURCES:
        cause = f"no node has {resource}, though there is {_listed(offered)}"
        remedy = (
            "that amount is put on a Node by the controller's `nodes` or by Node Feature "
            "Discovery; check that one of them runs, and the agent's settings for labels"
        )
        findings.append(Finding(code="not_published", cause=cause, remedy=remedy))
    elif offered and family == "fpga":
        findings.append(_other_fpga(resource, offered))
    elif offered:
        cause = f"no node has {resource}; there is {_listed(offered)}"
        remedy = f"ask for a resource that is on offer; {suggest(resource, offered)}"
        findings.append(Finding(code="other_resource", cause=cause, remedy=remedy))
    elif not findings:
        cause = f"no node that the pod may run on has {resource}, or any other {family} device"
        remedy = (
            "on a node that has the hardware, check that the agent runs, and run "
            "`accelplane doctor`"
        )
        findings.append(Finding(code="no_device", cause=cause, remedy=remedy))
    return findings


def _troubles(family: str | None, sites: list[Site]) -> Iterator[Finding]:
    for site in sites:
        has_some = any(row.family == family for row in site.devices)
        for problem in site.problems:
            is_relevant = problem.family == family or (problem.family is None and has_some)
            is_lesser = problem.resource or (problem.level == "info" and has_some)
            if is_relevant and not is_lesser and problem.code != "holders_unknown":
                where = f"{problem.device} on {site.name}" if problem.device else site.name
                cause = f"{where}: {problem.reason}"
                yield Finding(code=problem.code, node=site.name, cause=cause, remedy=problem.remedy)


def _other_fpga(resource: str, offered: dict[str, list[str]]) -> Finding:
    """A resource's name holds the mode and the ids, so this needs no controller."""
    mode, interface, function = _fpga_ids(resource)
    same_cards = {name: nodes for name, nodes in offered.items() if _fpga_ids(name)[1] == interface}
    other_mode = "region" if mode == "af" else "af"
    if holding := {_fpga_ids(k)[2]: v for k, v in same_cards.items() if _fpga_ids(k)[0] == mode}:
        return Finding(
            code="other_function",
            cause=f"no card in af mode holds the function {function}; there is {_listed(holding)}",
            remedy="program it with `accelplane fpga`, correct the mapping's afuId, or use "
            "region mode, which programs a card as the container starts",
        )
    if nodes := sorted({node for names in same_cards.values() for node in names}):
        return Finding(
            code="other_mode",
            cause=f"the mapping is for {mode} mode, but every node with that kind of card is in "
            f"{other_mode} mode: {some_of(nodes, _MOST_NAMED)}",
            remedy=f"set the mapping's mode to {other_mode} and create the pod again, or set "
            f"fpga.mode to {mode} for a node",
        )
    interfaces = {_fpga_ids(name)[1]: names for name, names in offered.items()}
    return Finding(
        code="other_interface",
        cause=f"no card has the interface {interface}; there is {_listed(interfaces)}",
        remedy="correct the mapping's interfaceId, and create the pod again",
    )


def _fpga_ids(resource: str) -> tuple[str, str, str]:
    """The mode, the interface id and any AFU id."""
    if not resource.startswith(_AF_PREFIX):
        return "region", resource.removeprefix(_REGION_PREFIX), ""
    try:
        digits = base64.urlsafe_b64decode(resource.rpartition(".")[2] + "==").hex()
    except ValueError:
        digits = ""
    return "af", digits[:_ID_DIGITS], digits[_ID_DIGITS:]


def _listed(places: dict[str, list[str]]) -> str:
    items = [f"{what} (on {some_of(nodes, 2)})" for what, nodes in sorted(places.items())]
    return some_of(items, _MOST_NAMED)
