"""Image references: whose an image is, whether it may run, and what it is upgraded to."""

import re
from argparse import ArgumentTypeError
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from accelplane_api.admission.mutation import quoted

DEFAULT_IMAGE = "localhost/accelplane:0.1.0"
OUR_PIN = "ACCELPLANE_SHA"
MINIMUM = "0.36.0"
"""The oldest release of the reference's images that takes the arguments which we give them."""

_MAX_LENGTH = 512
_HOST = r"(?:[A-Za-z0-9](?:[A-Za-z0-9.-]*[A-Za-z0-9])?|\[[0-9A-Fa-f:]+\])(?::[0-9]+)?"
_SEGMENT = r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*"
_REFERENCE = re.compile(
    rf"((?:{_HOST}/)?{_SEGMENT}(?:/{_SEGMENT})*)"
    r"(?::(\w[\w.-]{0,127}))?(?:@(sha256:[0-9a-f]{64}))?",
    re.ASCII,
)
_NUMBER = r"(0|[1-9][0-9]*)"
_LABEL = r"(?!0[0-9]+(?:\.|$))[0-9A-Za-z-]+"  # in a pre-release too, numbers have no leading zero
_VERSION = re.compile(rf"v?{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-{_LABEL}(?:\.{_LABEL})*)?")


class Image(NamedTuple):
    repository: str
    tag: str | None
    digest: str | None

    @property
    def name(self) -> str:
        return self.repository.rpartition("/")[2]

    @property
    def full_repository(self) -> str:
        """As a runtime reads it, so that `intel/x` and `docker.io/intel/x` are the same."""
        host, slash, path = self.repository.partition("/")
        if not (slash and (host == "localhost" or "." in host or ":" in host)):
            host, path = "docker.io", self.repository
        if host in ("docker.io", "index.docker.io"):
            return f"docker.io/{path}" if "/" in path else f"docker.io/library/{path}"
        return f"{host.lower()}/{path}"

    def older_than(self, release: str) -> bool:
        """False unless the tag is a semantic version."""
        own, other = _version(self.tag), _version(release)
        return own is not None and other is not None and own < other

    def at_least(self, release: str) -> bool:
        return _version(self.tag) is not None and not self.older_than(release)


def parse_image(text: str) -> Image | None:
    found = _REFERENCE.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    return Image(found[1], found[2], found[3]) if found else None


def image_flag(text: str) -> str:
    if parse_image(text) is None:
        raise ArgumentTypeError(f"{text!r} is not an image such as example.com/accelplane:1.2.3")
    return text


def pins_in(environment: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value.strip()
        for name, value in environment.items()
        if value.strip() and (name == OUR_PIN or re.fullmatch(r"INTEL_\w+_SHA", name))
    }


def _version(tag: str | None) -> tuple[int, int, int, bool] | None:
    found = _VERSION.fullmatch(tag or "")
    return (int(found[1]), int(found[2]), int(found[3]), not found[4]) if found else None


def reference_problem(text: str, names: Sequence[str], minimum: str = MINIMUM) -> str | None:
    """Why `text` is not a usable release of the reference's image with one of these names."""
    image = parse_image(text)
    if image is None or not (image.tag or image.digest):
        return f"incorrect image field {quoted(text)}"
    if image.name not in names:
        return f"incorrect image name {quoted(image.name)}. Make sure you use '<vendor>/{names[0]}'"
    if image.digest:
        return None
    if _version(image.tag) is None:
        return (
            f"unable to parse version {quoted(image.tag or '')}. "
            "Make sure it's either valid SHA digest or semver tag"
        )
    if image.older_than(minimum):
        return f'version "{image.tag}" is too low. Should be at least "{minimum}"'
    return None


class Images(NamedTuple):
    """The images that an install is set up with."""

    plugin_image: str = DEFAULT_IMAGE
    pins: Mapping[str, str] = {}
    """The `*_SHA` variables, each a whole reference."""

    @property
    def ours(self) -> str:
        return self.pins.get(OUR_PIN) or self.plugin_image

    def is_ours(self, text: str) -> bool:
        if not text:
            return True
        image = parse_image(text)
        known = filter(None, map(parse_image, (self.plugin_image, self.ours)))
        return image is not None and image.full_repository in (
            each.full_repository for each in known
        )

    def upgraded(self, text: str) -> str:
        """What a resource's `image` or `initImage` should say."""
        if (image := parse_image(text)) is None:
            return text
        if self.is_ours(text):
            pin, current = self.pins.get(OUR_PIN), parse_image(self.plugin_image)
            release = (current and current.tag) or ""
        else:
            pin, release = self.pins.get(image.name.upper().replace("-", "_") + "_SHA"), MINIMUM
        if pin:
            return pin
        if not image.digest and image.older_than(release):
            return f"{image.repository}:{release}"
        return text
