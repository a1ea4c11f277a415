"""`accelplane plugin FAMILY`: the agent for one family, with the reference's flags.

The flags are made from the family's settings, and may be spelt as Go programs take them.
"""

import argparse
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NoReturn

import msgspec
from msgspec import inspect as kinds

from accelplane_agent.agent import run_agent
from accelplane_agent.options import add_node_flags
from accelplane_agent.plan import Selection
from accelplane_bus import Bus
from accelplane_devices import FAMILY_NAMES, load_family
from accelplane_runtime.errors import UserError, suggest
from accelplane_runtime.logs import log
from accelplane_runtime.monitor import Monitor

_KLOG_SWITCHES = (
    "add_dir_header",
    "alsologtostderr",
    "logtostderr",
    "one_output",
    "skip_headers",
    "skip_log_headers",
)
_KLOG_VALUES = (
    "log_backtrace_at",
    "log_dir",
    "log_file",
    "log_file_max_size",
    "stderrthreshold",
    "v",
    "vmodule",
)
_EMPTY_MEANS_UNSET = ("--kubeconfig", "--master", "--node-name", "--config")
_TRUE, _FALSE = ("1", "t", "true"), ("0", "f", "false")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "family",
        action=_ParseFamily,
        nargs=argparse.PARSER,
        metavar="FAMILY",
        help=f"one of {', '.join(FAMILY_NAMES)}; `accelplane plugin FAMILY --help` has its flags",
    )


async def serve(args: argparse.Namespace, bus: Bus, monitor: Monitor) -> None:
    if args.ignored:
        log.warning(
            "flags.ignored",
            reason=f"flags end at the first other word, {args.ignored[0]!r}",
            remedy="remove it; a switch is written -name or -name=false",
        )
    await run_agent(args, bus, monitor, args.selection)


class _FamilyParser(argparse.ArgumentParser):
    """As with the reference, a bad value exits with 1 and a flag that is not known with 2."""

    def error(self, message: str) -> NoReturn:
        raise UserError(message)


class _ParseFamily(argparse.Action):
    """Builds the flags of the one family that is named, so that no other is imported."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        values: Any,
        option_string: str | None = None,
    ) -> None:
        name, *argv = values
        if name not in FAMILY_NAMES:
            parser.error(f"no family {name!r}; {suggest(name, FAMILY_NAMES)}")
        flags = _FamilyParser(
            prog=f"{parser.prog} {name}",
            epilog="One dash will do. The klog flags, such as -v, are accepted and do nothing.",
            allow_abbrev=False,
        )
        settings = msgspec.structs.fields(load_family(name).settings)
        fields = [field for field in settings if field.name != "pools"]  # those need --config
        for field in fields:
            _add_setting(flags, field)
        add_node_flags(flags)
        for switch in _KLOG_SWITCHES:
            flags.add_argument(f"--{switch}", nargs="?", type=_boolean, help=argparse.SUPPRESS)
        for value in _KLOG_VALUES:
            flags.add_argument(f"--{value}", help=argparse.SUPPRESS)
        words = iter(argv)
        namespace.ignored = []
        flags.parse_args(list(_respell(words, flags, parser, namespace.ignored)), namespace)
        given = {f.name: getattr(namespace, f.name) for f in fields if f.name in namespace}
        namespace.family, namespace.selection = name, Selection(name, given)


def _respell(
    words: Iterator[str],
    flags: argparse.ArgumentParser,
    parser: argparse.ArgumentParser,
    ignored: list[str],
) -> Iterator[str]:
    """Each flag as `--name=value`. What follows the flags goes to `ignored`."""
    known = flags._option_string_actions
    for word in words:
        if word in ("-", "--") or not word.startswith("-"):
            ignored.extend(words if word == "--" else [word, *words])
            return
        name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
        if name in ("h", "help"):
            yield "--help"
            return
        if (flag := f"--{name}") not in known:
            parser.error(f"no flag {word.partition('=')[0]!r}; {suggest(flag, known)}")
        if not equals:
            following = "true" if known[flag].nargs == "?" else next(words, None)
            if following is None:
                parser.error(f"the flag {word} needs a value")
            value = following
        if value or flag not in _EMPTY_MEANS_UNSET:
            yield f"{flag}={value}"


def _add_setting(flags: argparse.ArgumentParser, field: msgspec.structs.FieldInfo) -> None:
    kind = kinds.type_info(field.type)
    description = ""
    if isinstance(kind, kinds.Metadata):
        description, kind = (kind.extra_json_schema or {}).get("description", ""), kind.type
    if isinstance(kind, kinds.UnionType):
        kind = next(member for member in kind.types if not isinstance(member, kinds.NoneType))
    options: dict[str, Any] = {"metavar": "VALUE"}
    if isinstance(kind, kinds.BoolType):
        options = {"metavar": "BOOL", "nargs": "?"}
    elif isinstance(kind, kinds.LiteralType):
        options = {"metavar": "|".join(map(str, kind.values))}
    elif isinstance(kind, kinds.CollectionType):
        options = {"metavar": "A,B"}
    if field.default not in (None, "", (), msgspec.NODEFAULT):
        shown = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        description += f" (default: {shown})"
    flags.add_argument(
        "--" + field.name.replace("_", "-"),
        type=partial(_convert, field.type, kind),
        default=argparse.SUPPRESS,
        help=description.replace("%", "%%"),
        **options,
    )


def _convert(field_type: Any, kind: kinds.Type, text: str) -> object:
    value: object = text
    if isinstance(kind, kinds.BoolType):
        value = _boolean(text)
    elif isinstance(kind, kinds.IntType):
        value = _integer(text)
    elif isinstance(kind, kinds.CollectionType):
        value = [item.strip() for item in text.split(",")] if text else []
    try:
        return msgspec.convert(value, field_type)
    except msgspec.ValidationError as error:
        words = _words(getattr(kind, "item_type", kind))
        problem = f"use {', '.join(words)}" if words else str(error).replace("`int`", "a number")
        raise argparse.ArgumentTypeError(f"{text!r} will not do; {problem.lower()}") from None


def _words(kind: kinds.Type) -> Sequence[str]:
    return [str(value) for value in kind.values] if isinstance(kind, kinds.LiteralType) else ()


def _boolean(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return text.lower() in _TRUE


def _integer(text: str) -> int:
    """With Go's prefixes: `0x10`, and `010` for 8."""
    try:
        return int(text, 8 if text.startswith("0") and text.isdigit() else 0)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None
