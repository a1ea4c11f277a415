"""The structural schema of a type, as a CRD needs it: no references, and no unions but one."""

from msgspec import inspect as kinds

from accelplane_api.objects import Manifest

_SCALARS = {kinds.StrType: "string", kinds.BoolType: "boolean", kinds.IntType: "integer"}


def schema_of(annotation: object) -> Manifest:
    return _schema(kinds.type_info(annotation))


def _schema(kind: kinds.Type) -> Manifest:
    match kind:
        case kinds.Metadata():
            return _schema(kind.type) | (kind.extra_json_schema or {})
        case kinds.UnionType():
            return _union([each for each in kind.types if not isinstance(each, kinds.NoneType)])
        case kinds.LiteralType():
            return {"type": "string", "enum": list(kind.values)}
        case kinds.IntType() if kind.ge is not None:
            return {"type": "integer", "minimum": kind.ge}
        case kinds.VarTupleType():
            return {"type": "array", "items": _schema(kind.item_type)}
        case kinds.DictType():
            return {"type": "object", "additionalProperties": _schema(kind.value_type)}
        case kinds.StructType():
            properties = {field.encode_name: _schema(field.type) for field in kind.fields}
            required = [field.encode_name for field in kind.fields if field.required]
            schema = {"type": "object", "properties": properties}
            return schema | ({"required": required} if required else {})
    return {"type": _SCALARS[type(kind)]}


def _union(members: list[kinds.Type]) -> Manifest:
    if len(members) == 1:
        return _schema(members[0])
    if set(map(type, members)) != {kinds.IntType, kinds.StrType}:
        raise TypeError(f"a CRD cannot hold one of {members}")
    return {"anyOf": [{"type": "integer"}, {"type": "string"}], "x-kubernetes-int-or-string": True}
