"""What a resource may say, and what is filled in or upgraded for it.

The controller applies the same checks as the webhook, since a resource can be older than both.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from accelplane_api.admission.mutation import quoted
from accelplane_api.names import is_object_name
from accelplane_api.operator.family import Family
from accelplane_api.operator.images import MINIMUM, Images, parse_image, reference_problem
from accelplane_api.operator.types import GpuSpec, InitSpec, ProvisionedSpec, Resources, Spec
from accelplane_api.quantity import parse_quantity

_WITHOUT_MANAGER = "0.34.0"  # the reference's first release with no fractional GPU manager


class Problem(NamedTuple):
    reason: str
    """One word in CamelCase."""
    message: str


def init_image(spec: Spec) -> str:
    return spec.init_image if isinstance(spec, InitSpec) else ""


def defaults(family: Family[Any], spec: Spec, images: Images) -> dict[str, str]:
    """Spec fields to fill in. An empty `image` stays empty, and so follows the install."""
    wanted = family.init and family.init.default_image
    if wanted and not init_image(spec) and not images.is_ours(spec.image):
        return {"initImage": wanted}
    return {}


def upgrades(family: Family[Any], spec: Spec, images: Images) -> dict[str, str]:
    """Spec fields to change. An image that we do not know is never touched."""
    if _keeps_old_manager(spec, images):
        return {}
    changes = {}
    for name, text, known in _image_fields(family, spec):
        image = parse_image(text)
        if image and (images.is_ours(text) or image.name in known):
            changes[name] = images.upgraded(text)
            if changes[name] == text:
                del changes[name]
    return changes


def refusal(family: Family[Any], spec: Spec, images: Images) -> str | None:
    return next(_faults(family, spec, images), None)


def caveat(spec: Spec, images: Images) -> Problem | None:
    """What is wrong with a resource that can run all the same."""
    if _keeps_old_manager(spec, images):
        return Problem(
            "UpgradeHeld",
            f"{spec.image} is not upgraded, because Intel's images have no resourceManager from "
            f"{_WITHOUT_MANAGER} on. Remove spec.image to keep it with accelplane's image, or turn "
            f"resourceManager off to move to {MINIMUM}",
        )
    if lacks_manager(spec, images):
        return Problem(
            "ResourceManagerUnsupported",
            f"{spec.image} has no resourceManager, so it runs without. Remove spec.image to use "
            "accelplane's image, or turn resourceManager off",
        )
    return None


def lacks_manager(spec: Spec, images: Images) -> bool:
    """Whether the image would refuse to start if it were given the flag that the spec asks for."""
    image = parse_image(spec.image)
    too_new = image is not None and image.at_least(_WITHOUT_MANAGER)
    return too_new and _wants_reference_manager(spec, images)


def _wants_reference_manager(spec: Spec, images: Images) -> bool:
    return isinstance(spec, GpuSpec) and spec.resource_manager and not images.is_ours(spec.image)


def _keeps_old_manager(spec: Spec, images: Images) -> bool:
    return _wants_reference_manager(spec, images) and not lacks_manager(spec, images)


def _image_fields(family: Family[Any], spec: Spec) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    yield "image", spec.image, (family.app,)
    if family.init:
        yield "initImage", init_image(spec), family.init.images


def _faults(family: Family[Any], spec: Spec, images: Images) -> Iterator[str]:
    minimum = "0.0.0" if _keeps_old_manager(spec, images) else MINIMUM
    for _, text, known in _image_fields(family, spec):
        if not images.is_ours(text) and (problem := reference_problem(text, known, minimum)):
            yield problem
    if isinstance(spec, ProvisionedSpec) and (config := spec.provisioning_config):
        if not spec.init_image:
            yield f"ProvisioningConfig is set with no InitImage; set initImage to {images.ours}"
        if not is_object_name(config):
            yield f"provisioningConfig must be the name of a ConfigMap, not {quoted(config)}"
    yield from family.problems(spec)
    yield from _resource_faults(spec.resources)


def _resource_faults(resources: Resources) -> Iterator[str]:
    amounts = {}
    for part, given in (("requests", resources.requests), ("limits", resources.limits)):
        for name, quantity in given.items():
            try:
                amounts[part, name] = parse_quantity(quantity)
            except ValueError as error:
                yield f"resources.{part}[{quoted(name)}]: {error}"
                return
            if amounts[part, name] < 0:
                yield f"resources.{part}[{quoted(name)}] must not be negative"
    for name in sorted(resources.requests.keys() & resources.limits.keys()):
        if amounts["requests", name] > amounts["limits", name]:
            yield f"resources: the request for {quoted(name)} is above its limit; raise the limit"
