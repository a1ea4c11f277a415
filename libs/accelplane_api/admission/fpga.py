"""The FPGA mutation: mapping names become the resources that nodes offer."""

from collections import Counter
from typing import NamedTuple

from accelplane_api.admission import reserved_env
from accelplane_api.admission.catalog import Catalog, Grant
from accelplane_api.admission.mutation import (
    Denied,
    Mutation,
    Operation,
    add,
    amount_of,
    pointer,
    quoted,
    remove,
    set_amounts,
)
from accelplane_api.names import FPGA_DOMAIN
from accelplane_api.pods import Container, EnvVar, Pod, Resources
from accelplane_api.quantity import MAX_QUANTITY, Quantity

MAX_REGION_UNITS = 256
"""Per container. Each unit adds two variables."""


class UnknownResource(Denied):
    """Kept apart so that suggestions are worked out only for the denial that is really sent."""

    def __init__(self, resource: str) -> None:
        super().__init__(f"no such resource: {quoted(resource)}", resource=resource)

    def suggest(self, catalog: Catalog, namespace: str) -> None:
        where = f"namespace {quoted(namespace)}"
        if names := catalog.nearest(self.resource or ""):
            self.message += f"; the nearest mapping names in {where} are: {', '.join(names)}"
        else:
            self.message += f"; {where} has no mappings, so create an AcceleratorFunction there"


class _Claim(NamedTuple):
    resource: str
    amount: int
    grant: Grant
    by_name: bool
    """False for a resource that is translated already."""

    @property
    def adds_pairs(self) -> bool:
        return self.by_name and self.grant.mode == "region"


class _Plan(NamedTuple):
    translated: dict[str, str]
    amounts: dict[str, int]
    """Of the resources that names translate to."""
    new_env: list[EnvVar]
    dropped_env: list[int]


def mutate_fpga(pod: Pod, catalog: Catalog) -> Mutation:
    """Raises Denied for the first fault, by container and then by resource name."""
    patch: list[Operation] = []
    translated: dict[str, str] = {}
    for path, container in pod.containers():
        try:
            plan = _plan(container, catalog)
            if any(map(catalog.has_name, plan.amounts)):
                _check_settles(container, plan, catalog)
        except Denied as denial:
            denial.in_container(container)
            raise
        patch += _patch(path, container, plan)
        translated |= plan.translated
    return Mutation(patch, summary={"translated": translated})


def _plan(container: Container, catalog: Catalog) -> _Plan:
    claims = _claims(container, catalog)
    translated = {claim.resource: claim.grant.target for claim in claims if claim.by_name}
    amounts = dict.fromkeys(translated.values(), 0)
    for claim in claims:
        if claim.grant.target in amounts:
            amounts[claim.grant.target] += claim.amount
    if max(amounts.values(), default=0) > MAX_QUANTITY:
        raise Denied(f"its FPGA quantities add up to more than {MAX_QUANTITY}")
    if not claims or claims[0].grant.mode == "af":
        return _Plan(translated, amounts, [], [])
    return _Plan(translated, amounts, *_plan_env(container.env or [], claims, catalog))


def _claims(container: Container, catalog: Catalog) -> list[_Claim]:
    claims = []
    modes = {"af", "region", "regiondevel"}
    for resource in container.resources_of(FPGA_DOMAIN):
        amount = amount_of(container, resource)
        by_name = catalog.has_name(resource)
        grant = catalog.grant(resource) if by_name else catalog.targets.get(resource)
        if grant is None:
            raise UnknownResource(resource)
        modes &= {grant.mode} if by_name or grant.mode == "af" else {"region", "regiondevel"}
        if not modes:
            raise Denied(
                "container cannot be scheduled as it requires resources operated in different "
                f"modes; move {quoted(resource)} to a container of its own",
                resource=resource,
            )
        claims.append(_Claim(resource, amount, grant, by_name))
    return claims


def _plan_env(
    env: list[EnvVar], claims: list[_Claim], catalog: Catalog
) -> tuple[list[EnvVar], list[int]]:
    functions = [claim for claim in claims if claim.adds_pairs]
    kept: list[int] = []
    dropped: list[int] = []
    if len(functions) == len(claims):
        dropped = [index for index, entry in enumerate(env) if reserved_env.is_reserved(entry)]
    else:
        units: Counter[str] = Counter()
        for claim in claims:
            units[claim.grant.interface_id] += 0 if claim.adds_pairs else claim.amount
        kept = reserved_env.authorised_numbers(env, units, catalog)

    added, last = sum(claim.amount for claim in functions), max(kept, default=0)
    if len(kept) + added > MAX_REGION_UNITS:
        raise Denied(
            f"it asks for {len(kept) + added} region-mode units; "
            f"a container may have at most {MAX_REGION_UNITS}"
        )
    if last + added > reserved_env.MAX_PAIR_NUMBER:
        raise Denied(f"no pair number is left after FPGA_REGION_{last}; number pairs from 1")
    grants = [claim.grant for claim in functions for _ in range(claim.amount)]
    new_env = [
        entry
        for number, grant in enumerate(grants, last + 1)
        for entry in reserved_env.pair(number, grant.interface_id, grant.afu_id)
    ]
    in_place = dropped == list(range(len(new_env))) and env[: len(new_env)] == new_env
    return ([], []) if in_place else (new_env, dropped)


def _patch(path: str, container: Container, plan: _Plan) -> list[Operation]:
    patch = set_amounts(path, container, plan.amounts)
    for part, present in (("limits", container.limits), ("requests", container.requests)):
        names = (name for name in plan.translated if name in present and name not in plan.amounts)
        patch += [remove(pointer(f"{path}/resources/{part}", name)) for name in names]
    patch += [remove(f"{path}/env/{index}") for index in reversed(plan.dropped_env)]
    entries = [{"name": entry.name, "value": entry.value} for entry in plan.new_env]
    if container.env:
        patch += [add(f"{path}/env/{index}", entry) for index, entry in enumerate(entries)]
    elif entries:
        patch.append(add(f"{path}/env", entries))
    return patch


def _check_settles(container: Container, plan: _Plan, catalog: Catalog) -> None:
    """A mapping may be named like a translated resource. A second pass must change nothing."""

    def after(present: dict[str, Quantity]) -> dict[str, Quantity]:
        return {k: v for k, v in present.items() if k not in plan.translated} | plan.amounts

    dropped = set(plan.dropped_env)
    result = Container(
        resources=Resources(limits=after(container.limits), requests=after(container.requests)),
        env=plan.new_env + [e for at, e in enumerate(container.env or ()) if at not in dropped],
    )
    try:
        settles = not _patch("", result, _plan(result, catalog))
    except Denied:
        settles = False
    if not settles:
        target = next(filter(catalog.has_name, plan.amounts))
        raise Denied(
            f"{quoted(target)} is both the result of a translation and the name of a mapping; "
            "rename that mapping",
            resource=target,
        )
