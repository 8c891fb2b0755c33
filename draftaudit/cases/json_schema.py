"""Generates the JSON Schema of a suite file, for editors, from the types that the loader uses.

pydantic's own schema would describe a loaded case. This one describes what is written: a part by its name,
a fraction for a number, one value for a list. What depends on several values is left to the loader.
"""

import ast
import inspect
from collections.abc import Iterable
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from draftaudit.cases.engine import RequestKeys
from draftaudit.cases.fields import Part, listed
from draftaudit.cases.parsing.numbers import NUMBER
from draftaudit.cases.parts import Patch
from draftaudit.cases.schema import Case, Probe, SamplingKeys
from draftaudit.cases.suite_file import PARTS, SECTIONS, Include, SuiteFile

Schema = dict[str, Any]

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
_BOUNDS |= {"min_length": "minItems", "max_length": "maxItems"}
_TEXT: Schema = {"type": ["string", "number"]}  # an editor takes the name 0.32 for a number


def suite_schema() -> Schema:
    parts: dict[str, Schema] = {}
    _describe(SuiteFile, parts)
    _describe(Case, parts)
    roles = {role: _describe(part, parts) for role, part in PARTS.items()}
    roles["window"]["anyOf"].append(parts["FixedWindow"]["properties"]["max"])
    name_or = {role: {"anyOf": [{"type": "string"}, schema]} for role, schema in roles.items()}
    include = {"anyOf": [{"type": "string"}, _describe(Include, parts)]}
    patch = {"anyOf": [{"type": "string"}, _describe(Patch, parts)]}
    probes = {"anyOf": [{"enum": [True, False, "all"]}, _one_or_many(_describe(Probe, parts))]}
    case_keys = _describe(Case, parts)

    # What the loader resolves before the types see it.
    del parts["Case"]["required"], parts["MarkovTarget"]["required"]
    resolved: dict[str, dict[str, Schema]] = {
        "Case": name_or | {"probes": probes},
        "Include": {"file": {"type": "string"}, "verifier": name_or["verifier"], "set": case_keys},
        "MarkovTarget": {"file": {"type": "string", "description": "A .npy file, in place of `rows`."}},
        "VerifierSpec": {"patches": _one_or_many(patch)},
        "SuiteFile": {
            "version": {"const": 1},
            "include": _one_or_many(include),
            "defaults": case_keys,
            "cases": {"type": "array", "items": case_keys},
            **{SECTIONS[role]: {"type": "object", "additionalProperties": roles[role]} for role in roles},
        },
    }
    for name, keys in resolved.items():
        known = parts[name]["properties"]
        for key, schema in keys.items():
            known[key] = {word: text for word, text in known.get(key, {}).items() if word == "description"}
            known[key] |= schema
    root = parts.pop("SuiteFile")
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": parts}


def _describe(annotation: Any, parts: dict[str, Schema], notes: Iterable[Any] = ()) -> Schema:
    """Return the schema of a type, and add each part that it holds to `parts`.

    `notes` are the bounds and validators around the type.
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _describe(arguments[0], parts, [*arguments[1:], *notes])
    if origin in (Union, UnionType):
        return {"anyOf": [_describe(argument, parts) for argument in arguments]}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is dict:
        return {"type": "object", "additionalProperties": _describe(arguments[1], parts)}
    notes = [item for note in notes for item in (note.metadata if isinstance(note, FieldInfo) else [note])]
    bounds = {
        word: getattr(note, key) for note in notes for key, word in _BOUNDS.items() if hasattr(note, key)
    }
    if origin is tuple:
        items = _describe(arguments[0], parts)
        single = any(
            listed in (func := getattr(note, "func", None), getattr(func, "func", None)) for note in notes
        )
        if single and items.get("type") == "array":  # one value is a list itself, and has its own bounds
            return {"anyOf": [items, {"type": "array", "items": items} | bounds]}
        return (_one_or_many(items) if single else {"type": "array", "items": items}) | bounds
    if annotation in (int, float):
        kind = "integer" if annotation is int else "number"
        return {"type": [kind, "string"], "pattern": f"^{NUMBER.pattern}$", **bounds}
    if isinstance(annotation, type) and issubclass(annotation, Part):
        if annotation.__name__ not in parts:
            parts[annotation.__name__] = _part(annotation, parts)
        return {"$ref": f"#/$defs/{annotation.__name__}"}
    return {Any: {}, bool: {"type": "boolean"}, NoneType: {"type": "null"}}.get(annotation, dict(_TEXT))


def _one_or_many(item: Schema) -> Schema:
    return {"anyOf": [item, {"type": "array", "items": item}]}


def _part(part: type[Part], parts: dict[str, Schema]) -> Schema:
    properties, meanings = {}, _docstrings(part)
    for key, field in part.model_fields.items():
        properties[key] = _describe(field.annotation, parts, field.metadata)
        if key in meanings:
            properties[key]["description"] = meanings[key]
        if not field.is_required():
            properties[key]["default"] = to_jsonable_python(field.default)
    return {
        **({"description": inspect.cleandoc(part.__doc__)} if part.__doc__ else {}),
        "type": "object",
        "properties": properties,
        "required": [key for key, field in part.model_fields.items() if field.is_required()],
        "additionalProperties": False,
    }


def _docstrings(part: type[Part]) -> dict[str, str]:
    """Return the docstring under each key. pydantic can read these too, but would do so for every suite."""
    found = {}
    for owner in reversed(
        [
            owner
            for owner in part.__mro__[: part.__mro__.index(Part)]
            if owner not in (SamplingKeys, RequestKeys)
        ]
    ):
        definition: Any = ast.parse(inspect.getsource(owner)).body[0]
        for pair in pairwise(definition.body):
            match pair:
                case ast.AnnAssign(target=ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                    found[key] = " ".join(text.split())
    return found
