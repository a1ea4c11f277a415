"""The config file: its types, made from the families' settings, and what it means for a node."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType

from accelplane_agent.plan import Plan, Selection, overridden
from accelplane_devices import FAMILY_NAMES, load_family
from accelplane_devices.model import FamilySettings
from accelplane_runtime.documents import parse_document
from accelplane_runtime.errors import UserError

_SETTINGS: dict[str, type[FamilySettings]] = {
    name: load_family(name).settings for name in FAMILY_NAMES
}


def _struct(name: str, description: str, fields: list[Any]) -> type[Any]:
    return msgspec.defstruct(
        name,
        fields,
        namespace={"__doc__": description},
        frozen=True,
        kw_only=True,
        rename="camel",
        forbid_unknown_fields=True,
    )


def _optional(name: str, kind: Any) -> tuple[str, Any, UnsetType]:
    return name, kind | UnsetType, UNSET


def _described(kind: Any, description: str) -> Any:
    return Annotated[kind, Meta(description=description)]


def _overrides(family: str) -> type[Any]:
    fields = msgspec.structs.fields(_SETTINGS[family])
    return _struct(
        f"{family.title()}Overrides",
        f"Each key replaces the same key of the top-level `{family}`.",
        [_optional(field.name, field.type) for field in fields],
    )


_family_name: Any = Literal[FAMILY_NAMES]
_families = _optional(
    "families", _described(list[_family_name], "The families to serve. Left out: all. Empty: none.")
)
_node_config: Any = _struct(
    "NodeConfig",
    "What differs on one node.",
    [_families, *(_optional(name, _overrides(name)) for name in FAMILY_NAMES)],
)
AgentConfig = _struct(
    "AgentConfig",
    "The accelplane agent's config file. Every key is optional.",
    [
        ("version", _described(Literal[1], "The version of this file's format."), 1),
        _families,
        *(_optional(name, settings) for name, settings in _SETTINGS.items()),
        _optional("nodes", _described(dict[str, _node_config], "Overrides, by the Node's name.")),
    ],
)


def json_schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = dialect | msgspec.json.schema(AgentConfig)
    return msgspec.json.format(msgspec.json.encode(schema)).decode()


def plan_from(content: bytes, source: str, node: str, selection: Selection) -> Plan:
    """Raises UserError. A file that is wrong for any node is refused on all, so that it shows."""
    config = parse_document(content, AgentConfig, source)
    settings = {name: getattr(config, name) or _SETTINGS[name]() for name in FAMILY_NAMES}
    names = FAMILY_NAMES if config.families is UNSET else config.families
    ours = {}
    for other, section in (config.nodes or {}).items():
        merged = _merge(settings, section, f"{source}: nodes.{other[:253]!r}")
        if other == node:
            ours = merged
            names = names if section.families is UNSET else section.families
    settings |= ours
    chosen = names if selection.only is None else [selection.only]
    return {name: selection.with_flags(settings[name]) for name in chosen}


def _merge(settings: Plan, section: Any, where: str) -> dict[str, FamilySettings]:
    merged = {}
    for name in FAMILY_NAMES:
        if (overrides := getattr(section, name)) is not UNSET:
            given = {k: v for k, v in msgspec.structs.asdict(overrides).items() if v is not UNSET}
            try:
                merged[name] = overridden(settings[name], given)
            except ValueError as error:
                raise UserError(f"{where}.{name}: {error}") from None
    return merged
