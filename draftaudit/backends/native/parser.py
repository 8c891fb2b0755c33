"""Reads the text of a TTIR module. Triton's bindings can't read every attribute, but the text has all."""

import graphlib
import re
from collections import ChainMap
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field

from draftaudit.backends.native.ir import BITS, BasicBlock, Jump, Op, Type, Untranslatable, Value
from draftaudit.backends.tracing import Frame

_STRING = r'"(?:[^"\\]|\\.)*"'
_VALUE = r"%[\w.$-]+(?:#\d+)?"
_LABEL = r"\^\w+"
_TOKEN = re.compile(rf"{_STRING}|->|[()\[\]{{}}<>,:=]|[^\s()\[\]{{}}<>,:=\"]+|\s+")
_STATEMENT = re.compile(r'(?:(?P<results>%[^=]+) = )?"?(?P<name>[\w.]+)"?(?P<rest>.*)')
_PLACE = re.compile(rf"({_STRING}):(\d+)|{_STRING}|(#loc\d*)")
_TYPE = re.compile(r"(?:tensor<((?:\d+x)+))?(?:!tt\.ptr<(\w+)(?:, [^<>]+)?>|(\w+))>?")

# What the bare words after an op's name stand for.
_WORDS = {
    "arith.cmpf": ("predicate",),
    "arith.cmpi": ("predicate",),
    "arith.constant": ("value",),
    "tt.assert": ("message",),
    "tt.atomic_cas": ("sem", "scope"),
    "tt.atomic_rmw": ("kind", "sem", "scope"),
    "tt.call": ("callee",),
    "tt.elementwise_inline_asm": ("code",),
    "tt.get_num_programs": ("axis",),
    "tt.get_program_id": ("axis",),
    "tt.print": ("message",),
    "ttg.barrier": ("scope",),
}
_SYNTAX = {",", "to", "step", "attributes"}

Scope = MutableMapping[str, Value]


@dataclass
class _Statement:
    """Holds an op's text without its regions, and each region's statements. A label is a statement too."""

    text: str
    regions: list[list["_Statement"]] = field(default_factory=list)


def parse(text: str) -> Op:
    """Return the module's kernel, as a `tt.func` op."""
    return _Parser(text).kernel()


def unquote(literal: str) -> str:
    """Return the text of an MLIR string, which escapes bytes."""
    escapes = {b"n": b"\n", b"t": b"\t"}

    def unescape(match: re.Match[bytes]) -> bytes:
        return bytes.fromhex(match[1].decode()) if match[1] else escapes.get(match[2], match[2])

    raw = re.sub(rb"\\(?:([0-9A-Fa-f]{2})|(.))", unescape, literal[1:-1].encode())
    return raw.decode(errors="surrogateescape")


def parse_type(text: str) -> Type:
    match = _TYPE.fullmatch(text)
    if not match or (match[2] or match[3]) not in BITS:
        raise Untranslatable(f"the type {text}")
    shape = tuple(int(length) for length in (match[1] or "").split("x")[:-1])
    if any(length.bit_count() != 1 for length in shape):
        raise Untranslatable(f"the shape of {text}")
    return Type(match[3] or "i64", shape, match[2])


def _pieces(text: str) -> list[str]:
    """Split into words, strings and punctuation. Brackets stay whole, with the word that they touch."""
    pieces: list[str] = []
    depth, touching = 0, False
    for token in _TOKEN.findall(text):
        if depth or (touching and token in ("(", "[", "<")):
            pieces[-1] += token
        elif not token.isspace():
            pieces.append(token)
        depth += (token in ("(", "[", "{", "<")) - (token in (")", "]", "}", ">"))
        touching = not token.isspace()
    if depth:
        raise Untranslatable(f"the brackets of `{text}`")
    return pieces


def _split(pieces: list[str], *separators: str) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for piece in pieces:
        if piece in separators:
            parts.append([])
        else:
            parts[-1].append(piece)
    return parts


def _items(group: str) -> list[list[str]]:
    """Return the comma-separated items inside a piece's outermost brackets."""
    inside = re.sub(r"^<?\{(.*)\}>?$|^[^(]*\((.*)\)$", r"\1\2", group)
    return [item for item in _split(_pieces(inside), ",") if item]


def _types(pieces: list[str]) -> list[Type]:
    items = _items(pieces[0]) if pieces and pieces[0].startswith("(") else _split(pieces, ",")
    return [parse_type(item[0]) for item in items if item]


def _nest(lines: Iterator[str]) -> tuple[list[_Statement], str]:
    """Return the statements up to the line that closes the region, and the rest of that line."""
    statements: list[_Statement] = []
    for line in lines:
        if line.startswith("}"):
            return statements, line[1:].removeprefix(")")
        statement, rest = _Statement(line.removesuffix("{").removesuffix("(")), line
        while rest.endswith("{"):
            region, rest = _nest(lines)
            statement.regions.append(region)
        if statement.regions:
            statement.text += rest
        statements.append(statement)
    return statements, ""


class _Parser:
    def __init__(self, text: str) -> None:
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        self._aliases = dict(line.split(" = ", 1) for line in lines if line.startswith("#loc"))
        self._places: dict[str, tuple[Frame, ...]] = {}
        (module,), _ = _nest(line for line in lines if not line.startswith("#"))
        self._functions = {_symbol(function.text): function for function in module.regions[0]}

    def kernel(self) -> Op:
        (function,) = (f for f in self._functions.values() if f.text.startswith("tt.func public"))
        return Op("tt.func", (), regions=[self._function(function, ())])

    def _function(self, function: _Statement, callers: tuple[Frame, ...]) -> list[BasicBlock]:
        pieces = _pieces(function.text)
        signature = "".join(pieces[2:4]) if pieces[2] == "@" else pieces[2]
        parameters = _parameters(re.sub(rf"^@{_STRING}", "", signature))
        return self._region(function.regions[0], parameters, {}, callers)

    def _frames(self, location: str) -> tuple[Frame, ...]:
        """Return a location's lines, innermost first, which is the order in which a call site lists them."""
        if location not in self._places:
            frames: tuple[Frame, ...] = ()
            for file, line, alias in _PLACE.findall(location):
                if alias:
                    frames += self._frames(self._aliases[alias])
                elif line:
                    frames += (Frame(unquote(file), int(line)),)
            self._places[location] = frames
        return self._places[location]

    def _region(
        self, statements: list[_Statement], arguments: Scope, outer: Scope, callers: tuple[Frame, ...]
    ) -> list[BasicBlock]:
        scope = ChainMap(dict(arguments), outer)
        label = "^bb0"
        blocks = {label: BasicBlock(list(arguments.values()))}
        bodies: dict[str, list[_Statement]] = {label: []}
        for statement in statements:
            if statement.text.startswith("^"):
                header = _pieces(statement.text)[0]
                label, parameters = header.partition("(")[0], _parameters(header)
                blocks[label], bodies[label] = BasicBlock(list(parameters.values())), []
                scope.update(parameters)
            else:
                bodies[label].append(statement)
        order = _jump_order(bodies)
        for label in order:
            blocks[label].ops = [self._op(statement, scope, blocks, callers) for statement in bodies[label]]
            # The text leaves out a yield of nothing.
            if not bodies[label] or not _ends_block(blocks[label].ops[-1]):
                blocks[label].ops.append(Op("scf.yield", callers))
        return [blocks[label] for label in order]

    def _op(
        self, statement: _Statement, scope: Scope, blocks: dict[str, BasicBlock], callers: tuple[Frame, ...]
    ) -> Op:
        match = _STATEMENT.fullmatch(statement.text)
        if not match:
            raise Untranslatable(f"`{statement.text}`")
        pieces = _pieces(match["rest"])
        location = pieces.pop() if pieces and pieces[-1].startswith("loc(") else ""
        op = Op(match["name"], self._frames(location) + callers)
        try:
            head, *tail = _split(_without_dictionaries(pieces, op), ":")
            head, *arrow = _split(head, "->")
            bound = _read_head(op, head, scope, blocks)
            names = _result_names(match["results"] or "")
            if names:
                types = _result_types(op, len(names), arrow[0] if arrow else tail[0] if tail else [])
                op.results = [Value(type, op) for type in types]
            op.regions = [
                self._region(region, {} if index else bound, scope, callers)
                for index, region in enumerate(statement.regions)
            ]
            if op.name == "tt.call":
                op.regions = [self._function(self._functions[op.attributes["callee"]], op.frames)]
        except Untranslatable as error:
            error.frames = error.frames or op.frames
            raise
        scope.update(zip(names, op.results, strict=True))
        return op


def _symbol(text: str) -> str:
    """Return the first symbol that the text names. Triton 3.6 quotes some of them."""
    return re.findall(rf"@({_STRING}|[^\s(]+)", text)[0]


def _parameters(header: str) -> dict[str, Value]:
    return {item[0]: Value(parse_type(item[2])) for item in _items(header)} if "(" in header else {}


def _ends_block(op: Op) -> bool:
    return bool(op.jumps) or op.name.endswith((".yield", ".return", ".condition"))


def _jump_order(bodies: dict[str, list[_Statement]]) -> list[str]:
    sorter = graphlib.TopologicalSorter({label: ["^bb0"] if label != "^bb0" else [] for label in bodies})
    for label, body in bodies.items():
        if body and body[-1].text.startswith("cf."):
            for target in re.findall(_LABEL, body[-1].text):
                sorter.add(target, label)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError:
        raise Untranslatable("a loop made of jumps") from None


def _without_dictionaries(pieces: list[str], op: Op) -> list[str]:
    """Move the attributes in braces to `op`."""
    for piece in pieces:
        if piece.startswith(("{", "<{")):
            op.attributes.update((item[0], "".join(item[2:])) for item in _items(piece))
    return [piece for piece in pieces if not piece.startswith(("{", "<{"))]


def _read_head(op: Op, head: list[str], scope: Scope, blocks: dict[str, BasicBlock]) -> dict[str, Value]:
    """Fill in the operands, jumps and bare attributes. Returns the arguments that a loop binds with `=`."""
    bound: dict[str, Value] = {}
    words = list(_WORDS.get(op.name, ()))
    if op.name == "tt.call":
        op.attributes[words.pop()] = callee = _symbol("".join(head))
        head = ["".join(head).removeprefix(f"@{callee}")]
    for piece, assigned in _assignments(head):
        if piece.startswith("^"):
            operands = [scope[name] for name in re.findall(_VALUE, piece)]
            op.jumps.append(Jump(blocks[piece.partition("(")[0]], operands))
        elif assigned and piece.startswith("%"):
            op.operands.append(scope[assigned])
            bound[piece] = Value(scope[assigned].type)
        elif assigned:
            op.attributes[piece] = assigned
        elif piece.startswith("%"):
            op.operands += [scope[name] for name in re.findall(_VALUE, piece)]
        elif piece not in _SYNTAX:
            op.attributes[words.pop(0) if words else piece.partition("<")[0]] = piece
    return bound


def _assignments(pieces: list[str]) -> Iterator[tuple[str, str | None]]:
    """Yield each piece, with the one that `=` gives it. Lists in parentheses are opened."""
    for index, piece in enumerate(pieces):
        if piece.startswith(("(", "iter_args(")):
            for item in _items(piece):
                yield from _assignments(item)
        elif pieces[index + 1 : index + 2] == ["="]:
            yield piece, pieces[index + 2]
        elif "=" not in pieces[max(index - 1, 0) : index + 1]:
            yield piece, None


def _result_names(text: str) -> list[str]:
    names = []
    for name, count in re.findall(rf"({_VALUE})(?::(\d+))?", text):
        names += [f"{name}#{index}" for index in range(int(count))] if count else [name]
    return names


def _result_types(op: Op, count: int, signature: list[str]) -> list[Type]:
    """Return the types of an op's results. Most ops print them last, and the others imply them."""
    if op.name == "arith.constant" and not signature:
        return [Type("i1")]
    types = _types(_split(signature, "->", "to")[-1])
    match op.name:
        case "arith.cmpf" | "arith.cmpi":
            return [Type("i1", types[0].shape)]
        case "tt.load":
            return [Type(types[0].pointee or "", types[0].shape)]
        case "tt.addptr":
            return types[:1]
        case "arith.select":
            return types[-1:]
        case "tt.unsplat":
            return [types[0]._replace(shape=())]
        case "tt.split":
            return types * 2
    if len(types) != count:
        raise Untranslatable(f"the op {op.name}")
    return types
