"""Reads PTX text into kernels, and a kernel's body into instructions."""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from draftaudit.backends.tracing import Frame

TAP = "draftaudit.tap"
"""A comment that starts so is read as an instruction: a random word, then its generator's arguments."""

_ENTRY = re.compile(r"\.entry ([\w$]+)\s*(?:\((.*?)\))?[^{;]*\{", re.S)
_DECLARATION = re.compile(
    r"\.(param|shared|local|global|const)\s+(?:\.align (\d+)\s+)?\.([bsuf])(\d+)\s+(?:\.\w+\s+(?:\d+\s+)?)*"
    r"([\w$]+)(?:\[(\d*)\])?(?:\s*=\s*\{?([^;}]*))?"
)
_STATEMENT = re.compile(r"\s*(\.loc\s[^\n]*|[{}]|[\w$]+:(?!:)|[^;]*;)")
_LOCATION = re.compile(r"\.loc\s+(\d+) (\d+) (\d+)(?:.*inlined_at (\d+) (\d+) (\d+))?")
_INSTRUCTION = re.compile(r"(?:@(!?[%\w$]+)\s+)?([\w.:]+)\s*(.*)", re.S)
_OPERAND = re.compile(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*")
_NAME = re.compile(r"(?<![\w.$%])[%$A-Za-z_][\w$]*")


class UnknownPtx(Exception):
    def __init__(self, what: str, frames: tuple[Frame, ...]) -> None:
        """Record the unknown construct, as a noun phrase, and its lines in the source."""
        super().__init__(what)
        self.frames = frames


class Variable(NamedTuple):
    space: str
    name: str
    size: int
    """In bytes. It is 0 for dynamic shared memory."""
    alignment: int
    element_size: int
    initial: str

    @classmethod
    def of(cls, match: re.Match[str]) -> "Variable":
        space, alignment, _, bits, name, length, initial = match.groups()
        each = int(bits) // 8
        size = each * (1 if length is None else int(length or 0))
        return cls(space, name, size, int(alignment or each), each, initial or "")


class Instruction(NamedTuple):
    opcode: str
    """With its modifiers and types, such as "add.rn.f32". A label has the opcode "label"."""
    operands: list[str]
    guard: str | None = None
    frames: tuple[Frame, ...] = ()

    def refusal(self) -> UnknownPtx:
        return UnknownPtx(f"the instruction {self.opcode}", self.frames)


class KernelBody(NamedTuple):
    instructions: list[Instruction]
    registers: dict[str, int]
    """The bits of each. A predicate counts as 32."""
    variables: list[Variable]
    """Those that it names, be they its own or the module's."""


class PtxKernel:
    def __init__(self, module: str, entry: re.Match[str]) -> None:
        self.module = module
        """The whole PTX."""
        self.symbol = entry[1]
        self.name = _plain_name(self.symbol)
        self.parameters = [Variable.of(match) for match in _DECLARATION.finditer(entry[2] or "")]
        self._start = entry.end()

    def body(self) -> KernelBody:
        """Parse the kernel's body. Registers and labels of an inner scope get names of their own."""
        files = dict(re.findall(r'\.file\s+(\d+) "([^"]*)"', self.module))
        text = self.module[self._start :].partition(".entry ")[0]
        text = re.sub(r"//.*", "", text.replace(f"// {TAP}", TAP))
        body = KernelBody([], {}, [])
        scopes: list[dict[str, str]] = [{}]
        callers: dict[tuple[str, ...], tuple[Frame, ...]] = {}
        frames: tuple[Frame, ...] = ()
        for number, statement in enumerate(match[1] for match in _STATEMENT.finditer(text)):
            if statement == "{":
                scopes.append(dict(scopes[-1]))
            elif statement == "}":
                scopes.pop()
                if not scopes:
                    break
            elif place := _LOCATION.match(statement):
                # The compiler's own headers keep their absolute paths, and are no place to send a reader.
                own = place[2] != "0" and not files[place[1]].startswith("/")
                frames = (Frame(files[place[1]], int(place[2])),) * own + callers.get(place.groups()[3:], ())
                callers[place.groups()[:3]] = frames
            elif statement.startswith(".reg"):
                for name, bits in _registers(statement, frames):
                    scopes[-1][name] = renamed = f"%{name.lstrip('%')}_{number}"
                    body.registers[renamed] = bits
            elif declared := _DECLARATION.match(statement):
                body.variables.append(Variable.of(declared))
            elif statement.endswith(":"):
                body.instructions.append(Instruction("label", [statement[:-1]]))
            elif statement != ";" and not statement.startswith(".pragma"):
                renamed = _NAME.sub(lambda name: scopes[-1].get(name[0], name[0]), statement[:-1])
                body.instructions.append(_instruction(renamed, frames))
        body.variables.extend(self._module_variables(body.instructions))
        return body

    @functools.cached_property
    def shared_bytes(self) -> int:
        """Return the size of the kernel's static shared memory."""
        end = 0
        for variable in self.body().variables:
            if variable.space == "shared":
                end = -(-end // variable.alignment) * variable.alignment + variable.size
        return end

    def _module_variables(self, instructions: list[Instruction]) -> Iterator[Variable]:
        named = set(_NAME.findall(" ".join(operand for each in instructions for operand in each.operands)))
        for line in re.findall(r"^(?:\.\w+ )?(\.(?:shared|global|const) .*)", self.module, re.M):
            if (match := _DECLARATION.match(line)) and match[5] in named:
                yield Variable.of(match)


@functools.cache
def kernels_of(module: str) -> dict[str, PtxKernel]:
    """Return the kernels of a PTX module, by their symbols."""
    return {entry[1]: PtxKernel(module, entry) for entry in _ENTRY.finditer(module)}


def _instruction(text: str, frames: tuple[Frame, ...]) -> Instruction:
    if not (match := _INSTRUCTION.fullmatch(text)):
        raise UnknownPtx(f"the statement {text!r}", frames)
    return Instruction(match[2], [part.strip() for part in _OPERAND.findall(match[3])], match[1], frames)


def _registers(statement: str, frames: tuple[Frame, ...]) -> Iterator[tuple[str, int]]:
    if not (match := re.fullmatch(r"\.reg\s*\.(pred|[bsuf](?:8|16|32|64))\s+(.*);", statement, re.S)):
        raise UnknownPtx(f"the declaration {statement!r}", frames)
    for name, count in re.findall(r"([%\w$]+)(?:<(\d+)>)?", match[2]):
        for suffix in range(int(count)) if count else [""]:
            yield f"{name}{suffix}", 64 if match[1].endswith("64") else 32


def _plain_name(symbol: str) -> str:
    """Return a function's name from its symbol, which gives each namespace and name after its length."""
    name, rest = symbol, re.sub(r"^_ZN?", "", symbol)
    while length := re.match(r"L?(\d+)", rest):
        end = length.end() + int(length[1])
        name, rest = rest[length.end() : end], rest[end:]
        if not symbol.startswith("_ZN"):
            break
    return name
