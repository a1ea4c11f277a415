"""A YAML file that people write, as a typed value, or an error that names the line and the key.

The type decides what a bare word means. YAML's own guess would turn the device id `0x56c0` and the
PCI address `0000:03:00.0` into numbers, and a node called `no` into false.
"""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import yaml
from msgspec import inspect as kinds

from accelplane_runtime.errors import UserError, suggest

_Document = TypeVar("_Document")

MAX_BYTES = 1024 * 1024  # all that a ConfigMap can hold
MAX_DEPTH = 32
MAX_VALUES = 200_000  # an alias counts as all that it stands for

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_NULLS = ("", "~", "null", "Null", "NULL")
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}|0[xX][0-9a-fA-F]{1,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?")
_LOCATED = re.compile(r"(.*) - at `\$\.(\w+)[^`]*`", re.DOTALL)
_LISTS = (kinds.CollectionType, kinds.TupleType)


def load_document(path: Path, document_type: type[_Document]) -> _Document:
    """Raises UserError. Keys that the type does not have are refused; an empty file is `{}`."""
    return parse_document(read_bytes(path), document_type, str(path))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(
            f"cannot read {path}: {error.strerror}; check the path and its permissions"
        ) from error
    if len(content) > MAX_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_BYTES} bytes; is it the right file?")
    return content


def parse_document(content: bytes, document_type: type[_Document], source: str) -> _Document:
    try:
        root = _Reader(_decode(content)).document()
        return msgspec.convert(_shape(root, kinds.type_info(document_type), ""), document_type)
    except _Refused as refusal:
        raise UserError(f"{source}:{refusal.line}: {refusal}") from None
    except yaml.MarkedYAMLError as error:
        problem = " ".join(filter(None, (error.problem, error.context)))
        raise UserError(
            f"{source}:{_line(error.problem_mark)}: not valid YAML: {problem}; "
            "check the quotes, the brackets and the indentation, which must be spaces"
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise UserError(f"{source} is not plain text; save it as YAML in UTF-8") from None
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {error}") from None


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return content.decode("utf-32")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    if b"\0" in content[:2]:
        return content.decode("utf-16-le" if content[0] else "utf-16-be")
    return content.decode("utf-8-sig")


def _line(mark: Any) -> int:
    return int(mark.line) + 1 if mark else 1


class _Refused(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


@dataclass(frozen=True, slots=True)
class _Node:
    line: int
    value: "str | list[_Node] | dict[str, _Node] | None"
    quoted: bool = False
    size: int = 1
    height: int = 1


class _Reader:
    """Builds nodes from the parser's events, so that a limit stops it before the work is done."""

    def __init__(self, text: str) -> None:
        self._events: Iterator[Any] = yaml.parse(text, Loader=_Loader)
        self._anchors: dict[str, _Node] = {}
        self._values = 0

    def document(self) -> _Node:
        root = _Node(1, None)
        for event in self._events:
            if not isinstance(event, yaml.NodeEvent):
                continue
            node = self._node(event, _line(event.start_mark), 1)
            if node.value is not None and root.value is not None:
                raise _Refused(node.line, "a second document starts here; keep one, with no '---'")
            root = root if node.value is None else node
        return root

    def _node(self, event: Any, line: int, depth: int) -> _Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _Refused(
                    line, f"no anchor {_quote(event.anchor)} ends above; define it first"
                )
            node = self._anchors[event.anchor]
            self._count(line, node.size, depth + node.height - 1)
            return node
        self._count(line, 1, depth)
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise _Refused(line, f"the tag {_quote(event.tag)} is not supported; remove it")
        if isinstance(event, yaml.ScalarEvent):
            quoted = bool(event.style or event.tag)
            node = _Node(line, event.value if quoted or event.value not in _NULLS else None, quoted)
        else:
            before = self._values - 1
            is_list = isinstance(event, yaml.SequenceStartEvent)
            value = list(self._items(depth + 1)) if is_list else self._mapping(depth + 1)
            children = value.values() if isinstance(value, dict) else value
            height = 1 + max((child.height for child in children), default=0)
            node = _Node(line, value, size=self._values - before, height=height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _count(self, line: int, values: int, depth: int) -> None:
        self._values += values
        if depth > MAX_DEPTH:
            raise _Refused(line, f"nested more than {MAX_DEPTH} deep; check the indentation")
        if self._values > MAX_VALUES:
            raise _Refused(line, f"more than {MAX_VALUES} values, counting aliases; use fewer")

    def _items(self, depth: int) -> Iterator[_Node]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._node(event, _line(event.start_mark), depth)

    def _mapping(self, depth: int) -> dict[str, _Node]:
        own: dict[str, _Node] = {}
        for key in self._items(depth):
            if not isinstance(key.value, str):
                raise _Refused(key.line, "a key must be a word; put it in quotes")
            if key.value in own:
                raise _Refused(key.line, f"the key {_quote(key.value)} is given twice; keep one")
            own[key.value] = self._node(next(self._events), key.line, depth)
        if (merge := own.pop("<<", None)) is None:
            return own
        for other in merge.value if isinstance(merge.value, list) else [merge]:
            if not isinstance(other.value, dict):
                raise _Refused(merge.line, "'<<' takes a mapping, or a list of mappings")
            own = other.value | own
        return own


def _shape(node: _Node, kind: kinds.Type, path: str) -> object:
    """The node as the plain values that `kind` is made from."""
    options = _options(kind)
    if isinstance(node.value, str):
        return _shape_word(node, node.value, options, path)
    if node.value is None and any(isinstance(o, kinds.NoneType | kinds.AnyType) for o in options):
        return None
    if isinstance(node.value, list):
        return _shape_list(node, node.value, options, path)
    entries = node.value or {}  # `gpu:` with nothing under it
    if structs := [option for option in options if isinstance(option, kinds.StructType)]:
        return _shape_struct(node, entries, structs, path)
    for option in options:
        if isinstance(option, kinds.DictType | kinds.AnyType):
            inner = getattr(option, "value_type", option)
            return {key: _shape(item, inner, _join(path, key)) for key, item in entries.items()}
    raise _mismatch(node, options, path)


def _options(kind: kinds.Type) -> list[kinds.Type]:
    if isinstance(kind, kinds.Metadata):
        return _options(kind.type)
    if isinstance(kind, kinds.UnionType):
        return [option for member in kind.types for option in _options(member)]
    return [kind]


def _shape_word(node: _Node, word: str, options: list[kinds.Type], path: str) -> object:
    def takes(*wanted: type) -> bool:
        return any(isinstance(option, (*wanted, kinds.AnyType)) for option in options)

    literals = {str(v): v for o in options if isinstance(o, kinds.LiteralType) for v in o.values}
    is_text = takes(kinds.StrType, kinds.EnumType)
    if word in literals:
        return literals[word]
    if not (node.quoted and is_text):
        if takes(kinds.BoolType) and word.lower() in _BOOLEANS:
            return _BOOLEANS[word.lower()]
        if takes(kinds.IntType) and _INTEGER.fullmatch(word):
            return int(word, 16 if "x" in word.lower() else 10)
        if takes(kinds.FloatType) and len(word) <= 64 and _FLOAT.fullmatch(word):
            return float(word)
    if is_text:
        return word
    if literals:
        raise _refusal(node, path, f"{_quote(word)} is not known; {suggest(word, literals)}")
    raise _mismatch(node, options, path)


def _shape_list(node: _Node, items: list[_Node], options: list[kinds.Type], path: str) -> object:
    for option in options:
        if isinstance(option, (*_LISTS, kinds.AnyType)):
            inner = getattr(option, "item_type", kinds.AnyType())
            return [_shape(item, inner, f"{path}[{at}]") for at, item in enumerate(items)]
    raise _mismatch(node, options, path)


def _shape_struct(
    node: _Node, entries: dict[str, _Node], structs: list[kinds.StructType], path: str
) -> object:
    struct = _choose(node, entries, structs, path)
    fields = {field.encode_name: field.type for field in struct.fields}
    if struct.tag_field is not None:
        fields[struct.tag_field] = kinds.LiteralType((struct.tag,))
    for key, item in entries.items():
        if key not in fields:
            advice = suggest(key, fields) if fields else "this section takes no keys"
            raise _refusal(item, path, f"unknown key {_quote(key)}; {advice}")
    shaped = {key: _shape(item, fields[key], _join(path, key)) for key, item in entries.items()}
    try:  # here, where the line and the whole path are known
        msgspec.convert(shaped, struct.cls)
    except msgspec.ValidationError as error:
        reason = str(error)
        if (located := _LOCATED.fullmatch(reason)) and located[2] in entries:
            node, path, reason = entries[located[2]], _join(path, located[2]), located[1]
        raise _refusal(node, path, _plain(reason)) from None
    return shaped


def _choose(
    node: _Node, entries: dict[str, _Node], structs: list[kinds.StructType], path: str
) -> kinds.StructType:
    if len(structs) == 1:
        return structs[0]
    key = str(structs[0].tag_field)
    by_tag = {str(struct.tag): struct for struct in structs}
    if key not in entries:
        raise _refusal(
            node, path, f"the key {key!r} is missing; use one of: {', '.join(sorted(by_tag))}"
        )
    return by_tag[str(_shape(entries[key], kinds.LiteralType(tuple(by_tag)), _join(path, key)))]


def _mismatch(node: _Node, options: list[kinds.Type], path: str) -> _Refused:
    nouns = (
        (kinds.BoolType, "true or false"),
        (kinds.IntType, "a whole number"),
        (kinds.FloatType, "a number"),
        ((kinds.StrType, kinds.LiteralType, kinds.EnumType), "a word"),
        (_LISTS, "a list, such as [a, b]"),
        ((kinds.StructType, kinds.DictType), "keys with values"),
    )
    wanted = [noun for kind, noun in nouns if any(isinstance(o, kind) for o in options)]
    if isinstance(node.value, str):
        found = _quote(node.value)
    elif node.value is None:
        found = "nothing"
    else:
        found = "a list" if isinstance(node.value, list) else "keys with values"
    return _refusal(node, path, f"expected {' or '.join(wanted)}, found {found}")


def _refusal(node: _Node, path: str, reason: str) -> _Refused:
    return _Refused(node.line, f"{path}: {reason}" if path else reason)


def _plain(message: str) -> str:
    """msgspec's message, without its Python words."""
    for theirs, ours in (
        ("Expected `int`", "expected a whole number"),
        ("Expected `float`", "expected a number"),
        ("Expected `str`", "expected text"),
        ("Expected `array`", "expected a list"),
        ("Object missing required field", "missing the key"),
    ):
        message = message.replace(theirs, ours)
    return message


def _join(path: str, key: str) -> str:
    key = key if re.fullmatch(r"[\w.-]{1,253}", key, re.ASCII) else _quote(key)
    return f"{path}.{key}" if path else key


def _quote(text: str | None) -> str:
    return repr(text if text is None or len(text) <= 60 else text[:60] + "...")
