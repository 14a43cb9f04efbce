"""Dataclasses as OpenAPI schemas, and to and from JSON values."""

import dataclasses
import difflib
import math
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from .errors import Invalid

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean"}
BOUNDS: dict[str, Callable[[Any, Any], bool]] = {
    "minimum": lambda value, limit: value >= limit,
    "maximum": lambda value, limit: value <= limit,
    "minLength": lambda value, limit: len(value) >= limit,
    "maxLength": lambda value, limit: len(value) <= limit,
    "minItems": lambda value, limit: len(value) >= limit,
    "maxItems": lambda value, limit: len(value) <= limit,
    "pattern": lambda value, pattern: re.search(pattern, value) is not None,
}

KEYWORDS = {
    *BOUNDS,
    *"""
    additionalProperties allOf anyOf default description enum example exclusiveMaximum
    exclusiveMinimum externalDocs format items maxProperties minProperties multipleOf not nullable
    oneOf properties required title type uniqueItems
    """.split(),
}


class Schema:
    """OpenAPI keywords for a field, as in `Annotated[int, Schema(minimum=1)]`.

    A keyword that is no Python name, such as `x-kubernetes-validations`, goes in the first argument.
    """

    def __init__(self, keywords: Mapping[str, Any] | None = None, /, **more: Any) -> None:
        self.keywords = {**(keywords or {}), **more}
        for keyword in self.keywords:
            if keyword not in KEYWORDS and not keyword.startswith("x-kubernetes-"):
                nearest = difflib.get_close_matches(keyword, sorted(KEYWORDS), 1, 0)[0]
                raise TypeError(f"a CRD has no keyword `{keyword}`; the nearest is `{nearest}`")


def json_name(field: dataclasses.Field[Any]) -> str:
    """Returns the name in camelCase, unless the field's `metadata` has a `name`."""
    first, *rest = field.name.split("_")
    return str(field.metadata.get("name", first + "".join(w[:1].upper() + w[1:] for w in rest)))


@cache
def fields_of(type_: Any) -> dict[str, tuple[dataclasses.Field[Any], Any]]:
    hints = get_type_hints(type_, include_extras=True)
    return {json_name(field): (field, hints[field.name]) for field in dataclasses.fields(type_)}


def default_of(field: dataclasses.Field[Any]) -> Any:
    factory = field.default_factory
    return field.default if factory is dataclasses.MISSING else factory()


def choices_of(type_: Any) -> list[Any]:
    if get_origin(type_) is Literal:
        return list(get_args(type_))
    is_enum = isinstance(type_, type) and issubclass(type_, Enum)
    return [member.value for member in type_] if is_enum else []


def members_of(type_: Any) -> list[Any]:
    """Returns the members of a union other than None, and nothing for any other type."""
    is_union = get_origin(type_) in (Union, UnionType)
    return [member for member in get_args(type_) if member is not NoneType] if is_union else []


def keywords_of(type_: Any) -> dict[str, Any]:
    notes = [note for note in get_args(type_)[1:] if isinstance(note, Schema)]
    return {key: value for note in notes for key, value in note.keywords.items()}


def schema_of(type_: Any, within: tuple[Any, ...] = ()) -> dict[str, Any]:
    """Returns a structural schema. `within` lists the dataclasses that hold this type."""
    origin, arguments, members = get_origin(type_) or type_, get_args(type_), members_of(type_)
    if origin is Annotated:
        return schema_of(arguments[0], within) | keywords_of(type_)
    if len(members) == 1:
        return schema_of(members[0], within)
    if members in ([int, str], [str, int]):
        return {"x-kubernetes-int-or-string": True}
    if choices := choices_of(type_):
        return {"type": SCALARS[type(choices[0])], "enum": choices}
    if origin in SCALARS:
        return {"type": SCALARS[origin]}
    if origin is datetime:
        return {"type": "string", "format": "date-time"}
    if origin is Any:
        return {"x-kubernetes-preserve-unknown-fields": True}
    if origin is list:
        return {"type": "array", "items": schema_of(arguments[0] if arguments else Any, within)}
    if origin is dict:
        if not arguments or arguments[1] is Any:
            return {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
        return {"type": "object", "additionalProperties": schema_of(arguments[1], within)}
    if type_ in within:
        raise TypeError(f"{type_.__name__} holds itself, which a CRD cannot describe")
    if dataclasses.is_dataclass(type_):
        return dataclass_schema(type_, (*within, type_))
    raise TypeError(f"a CRD cannot describe the type {type_}")


def dataclass_schema(type_: Any, within: tuple[Any, ...]) -> dict[str, Any]:
    properties, required = {}, []
    for name, (field, hint) in fields_of(type_).items():
        try:
            properties[name], default = schema_of(hint, within), default_of(field)
        except TypeError as error:
            raise TypeError(f"{type_.__name__}.{field.name}: {error}") from None
        if default is dataclasses.MISSING:
            required.append(name)
        elif default is not None:
            properties[name]["default"] = encode(default)
    schema: dict[str, Any] = {"type": "object", "properties": properties}
    # A dataclass with no docstring gets its signature as one.
    if type_.__doc__ and not type_.__doc__.startswith(f"{type_.__name__}("):
        schema["description"] = " ".join(type_.__doc__.split())
    return schema | ({"required": required} if required else {})


def decode(type_: Any, value: Any, path: str, strict: bool = False) -> Any:
    """Reads a JSON value as this type. An error never quotes the value, which may be secret."""

    def require(holds: bool, what: str) -> None:
        if not holds:
            raise Invalid(f"{path}: expected {what}")

    origin, arguments, members = get_origin(type_) or type_, get_args(type_), members_of(type_)
    if origin is Any or (value is None and members and NoneType in arguments):
        return value
    if origin is Annotated:
        decoded = decode(arguments[0], value, path, strict)
        for keyword, limit in keywords_of(type_).items():
            if keyword in BOUNDS and value is not None:
                require(BOUNDS[keyword](value, limit), f"a {keyword} of {limit}")
        return decoded
    if value is None:
        raise Invalid(f"{path}: required, but missing")
    if members:
        return decode(type(value) if type(value) in members else members[0], value, path, strict)
    if choices := choices_of(type_):
        require(value in choices, f"one of {', '.join(map(str, choices))}")
        return value if origin is Literal else type_(value)
    if origin in SCALARS:
        require(type(value) is origin or (origin, type(value)) == (float, int), SCALARS[origin])
        return value
    if origin is datetime:
        try:
            return datetime.fromisoformat(value)
        except (TypeError, ValueError):
            raise Invalid(f"{path}: expected a time such as 2030-01-01T00:00:00Z") from None
    inner = arguments[-1] if arguments else Any
    if origin is list:
        require(isinstance(value, list), "a list")
        return [decode(inner, item, f"{path}[{n}]", strict) for n, item in enumerate(value)]
    require(isinstance(value, dict), "an object")
    if origin is dict:
        return {key: decode(inner, item, f"{path}.{key}", strict) for key, item in value.items()}
    fields, given = fields_of(type_), {}
    if strict and (unknown := sorted(value.keys() - fields.keys())):
        raise Invalid(f"{path}: unknown field `{unknown[0]}`, expected {', '.join(fields)}")
    for name, (field, hint) in fields.items():
        if value.get(name) is not None or default_of(field) is dataclasses.MISSING:
            given[field.name] = decode(hint, value.get(name), f"{path}.{name}", strict)
    return type_(**given)


def encode(value: Any) -> Any:
    """Returns a copy that is plain JSON. A dataclass's fields that are None are left out."""
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{value} is not JSON")
        return value
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    if isinstance(value, datetime):
        return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    if dataclasses.is_dataclass(value):
        pairs = ((json_name(it), getattr(value, it.name)) for it in dataclasses.fields(value))
        return {name: encode(item) for name, item in pairs if item is not None}
    raise TypeError(f"{type(value).__name__} is not JSON")
