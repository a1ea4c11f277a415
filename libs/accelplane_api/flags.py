"""Flags that name Kubernetes objects."""

from argparse import ArgumentTypeError

from accelplane_api.names import is_dns_label, is_object_name


def dns_label(text: str) -> str:
    if not is_dns_label(text):
        raise ArgumentTypeError(f"{text!r} is not a name of up to 63 of a-z, 0-9 and '-'")
    return text


def object_name(text: str) -> str:
    if not is_object_name(text):
        raise ArgumentTypeError(f"{text!r} is not a name of up to 253 of a-z, 0-9, '-' and '.'")
    return text
