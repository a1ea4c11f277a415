"""Defaulting and validation of the device plugin resources."""

from typing import Any

from accelplane_api.admission.mutation import Denied, Mutation, add, shortened
from accelplane_api.operator import rules
from accelplane_api.operator.family import Family
from accelplane_api.operator.images import Images
from accelplane_webhook.review import Request


async def default_plugin(
    family: Family[Any], images: Images, request: Request, about: dict[str, Any]
) -> Mutation | None:
    request.expect(family.kind)
    try:
        plugin = request.decode(family.resource_type)
    except Denied:  # the schema is checked next, and its message lists the values that will do
        return None
    about |= {"kind": family.kind.name, "name": shortened(plugin.metadata.name)}
    missing = rules.defaults(family, family.spec_of(plugin), images)
    patch = [add(f"/spec/{name}", value) for name, value in missing.items()]
    return Mutation(patch) if patch else None


async def validate_plugin(
    family: Family[Any], images: Images, request: Request, about: dict[str, Any]
) -> Mutation | None:
    request.expect(family.kind)
    if request.operation == "DELETE":
        return None
    plugin = request.decode(family.resource_type)
    if plugin.metadata.deletion_timestamp:  # or an invalid one could never lose its finalizers
        return None
    about |= {"kind": family.kind.name, "name": shortened(plugin.metadata.name)}
    spec = family.spec_of(plugin)
    if reason := rules.refusal(family, spec, images):
        raise Denied(f"invalid resource: {reason}", code=403)
    caveat = rules.caveat(spec, images)
    return Mutation(warnings=[caveat.message] if caveat else [])
