"""Turns a kernel's instructions into basic blocks of steps, whose operands are C expressions.

In an expression, `@name@` is a register, `#0#` is the first word that the step loaded, and `l` is the lane.
Every address is tagged with the region that it points into, so a stray access can't land in a neighbour.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from draftaudit.backends.ptx import arithmetic
from draftaudit.backends.ptx.arithmetic import C_TYPES, Assignments, elements, width
from draftaudit.backends.ptx.parser import TAP, Instruction, PtxKernel, UnknownPtx, Variable
from draftaudit.backends.tracing import Frame

_SPECIAL = {
    **{f"%tid.{axis}": f"w->thread[{place}][l]" for place, axis in enumerate("xyz")},
    **{f"%ntid.{axis}": f"shape.block[{place}]" for place, axis in enumerate("xyz")},
    **{f"%ctaid.{axis}": f"launch.program[{place}]" for place, axis in enumerate("xyz")},
    **{f"%nctaid.{axis}": f"shape.grid[{place}]" for place, axis in enumerate("xyz")},
    "%laneid": "l",
    "%lanemask_lt": "((1u << l) - 1)",
    "%lanemask_le": "((2u << l) - 1)",
    "%lanemask_gt": "(-2u << l)",
    "%lanemask_ge": "(-1u << l)",
    "WARP_SZ": "32",
}
# Blocks run one after another, and warps take turns, so neither caching nor ordering can show.
_HINTS = re.compile(
    r"\.(volatile|relaxed|acquire|release|acq_rel|weak|cta|gpu|sys|nc|c[agsv]|w[bt]|lu|L[12]::\w+)\b"
)
_ATOMIC = re.compile(r"^(atom|red)\.|\.(volatile|relaxed|acquire|release)\b")
_WITHOUT_EFFECT = ("membar", "fence", "griddepcontrol", "prefetch")
_ACCESS = re.compile(
    r"(ld|st|atom|red)(?:\.(global|shared|local|const|param))?(?:\.v[24]|\.(\w{2,4}))?\.(\w+)"
)
ATOMICS = ("add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas")
REDUCTIONS = ("add", "min", "max", "and", "or", "xor")
_SOURCE_LANE = {"up": "l - {b}", "down": "l + {b}", "bfly": "l ^ {b}", "idx": "(l & {s}) | ({b} & ~{s})"}
_VOTES = {
    "ballot.b32": "#0#",
    "any.pred": "#0# != 0",
    "all.pred": "#0# == #1#",
    "uni.pred": "!#0# | (#0# == #1#)",
}
_BLOCK_VOTES = {"popc.u32": "#0#", "or.pred": "#0# != 0", "and.pred": "#0# == #1#"}
_BY_LANE = " + 0 * l"
"""Makes an address depend on the lane, since each lane has local memory of its own there."""
_CAST, _COUNT = "draftaudit.cast", "draftaudit.count"


class LaneStep(NamedTuple):
    outputs: Assignments
    kind: Literal["compute", "load", "store", "tap", "lanes", "warp", "barrier"] = "compute"
    """"lanes" calls a function of warp.h for the lanes at hand, and "warp" does so once they have met."""
    inputs: tuple[str, ...] = ()
    """Words."""
    address: str = ""
    size: int = 0
    call: str = ""
    guard: str = ""
    frames: tuple[Frame, ...] = ()
    atomic: bool = False
    """The access is atomic, volatile or ordered, so blocks may use it to tell each other something."""


@dataclass
class StepBlock:
    steps: list[LaneStep] = field(default_factory=list)
    """A step that lanes must meet for is the first, and a barrier is alone."""
    condition: str = ""
    """Lanes for which it holds go to the target. The rest go on to the next block."""
    target: int | Literal["exit", "trap"] = "exit"
    frames: tuple[Frame, ...] = ()


class LoweredKernel:
    def __init__(self, kernel: PtxKernel) -> None:
        instructions, self.registers, variables = kernel.body()
        self.sizes = dict.fromkeys(("param", "shared", "local", "const"), 0)
        self.constants = bytearray()
        """The module's variables, which kernels may only read."""
        self.symbols: dict[str, str] = {}
        self._of_calls = {variable.name for variable in variables if variable.space == "param"}
        self.offsets = [self._place(parameter) for parameter in kernel.parameters]
        for variable in sorted(variables, key=lambda variable: variable.size == 0):
            if variable.space != "param":
                self._place(variable)
        simple = [part for each in self._with_plain_copies(instructions) for part in _in_parts(each)]
        self.blocks = self._blocks(simple)

    def _with_plain_copies(self, instructions: list[Instruction]) -> Iterator[Instruction]:
        """Replace each asynchronous copy to shared memory with a load and a store, and drop the waits."""
        for number, instruction in enumerate(instructions):
            opcode, operands = _HINTS.sub("", instruction.opcode.replace("::cta", "")), instruction.operands
            if opcode == "cp.async.shared.global" and operands[2:] in (["4"], ["8"], ["16"]):
                words = [f"%copied{number}_{word}" for word in range(int(operands[2]) // 4)]
                self.registers.update(dict.fromkeys(words, 32))
                kind, vector = f"v{len(words)}.u32".removeprefix("v1."), f"{{{', '.join(words)}}}"
                yield instruction._replace(opcode=f"ld.global.{kind}", operands=[vector, operands[1]])
                yield instruction._replace(opcode=f"st.shared.{kind}", operands=[operands[0], vector])
            elif opcode not in ("cp.async.commit_group", "cp.async.wait_group", "cp.async.wait_all"):
                yield instruction

    def _place(self, variable: Variable) -> int:
        space = "const" if variable.space == "global" else variable.space
        offset = -(-self.sizes[space] // variable.alignment) * variable.alignment
        self.sizes[space] = offset + variable.size
        self.symbols[variable.name] = (
            f"(START_{space} + {offset})" if space in ("const", "param") else str(offset)
        )
        if space == "const":
            try:
                numbers = [int(re.sub("^0[fd]", "0x", text), 0) for text in elements(variable.initial)]
            except ValueError:
                raise UnknownPtx(f"the initial value of {variable.name}", ()) from None
            size = variable.element_size
            content = b"".join((number % 256**size).to_bytes(size, "little") for number in numbers)
            self.constants = self.constants.ljust(offset, b"\0") + content.ljust(variable.size, b"\0")
        return offset

    def _blocks(self, instructions: list[Instruction]) -> list[StepBlock]:
        blocks, labels, jumps = [StepBlock()], {}, []

        def end(condition: str = "", target: int | Literal["exit", "trap"] = "exit") -> None:
            blocks[-1].condition, blocks[-1].target, blocks[-1].frames = condition, target, instruction.frames
            blocks.append(StepBlock())

        for instruction in instructions:
            name, guard = (
                instruction.opcode.partition(".")[0],
                self._bits(instruction.guard or "1", instruction),
            )
            if name == "label":
                if instruction.operands[0] in labels:
                    raise UnknownPtx(f"a second label {instruction.operands[0]}", ())
                end()
                labels[instruction.operands[0]] = len(blocks) - 1
            elif name == "bra":
                jumps.append((blocks[-1], instruction.operands[0]))
                end(guard)
            elif name in ("ret", "exit"):
                end(guard)
            elif name == "trap" or (name == "call" and "__assertfail" in instruction.operands):
                end(guard, "trap")
            elif step := self._step(instruction):
                skipped = instruction.guard and step.kind != "compute"
                if skipped:
                    end(f"!{guard}", len(blocks) + 1)
                elif step.kind in ("warp", "barrier"):
                    end()
                guard = guard if instruction.guard and not skipped else ""
                blocks[-1].steps.append(step._replace(guard=guard, frames=instruction.frames))
                if skipped or step.kind == "barrier":
                    end()
        blocks[-1].condition = "1"
        for block, label in jumps:
            goal = blocks[labels[label]]
            leaves = not goal.steps and goal.condition == "1" and not any(goal is other for other, _ in jumps)
            block.target = "exit" if leaves and goal.target == "exit" else labels[label]
        return blocks

    def _step(self, instruction: Instruction) -> LaneStep | None:
        opcode, operands = instruction.opcode, instruction.operands
        name = opcode.partition(".")[0]

        def bits(operand: str) -> str:
            return self._bits(operand, instruction)

        if name in _WITHOUT_EFFECT or (name == "call" and "vprintf" in operands):
            return None
        if name == "call":
            callee = next(operand for operand in operands if not operand.startswith("("))
            raise UnknownPtx(f"a call to {callee}, which wasn't inlined,", instruction.frames)
        if opcode == TAP:
            return LaneStep([(operands[0], "#0#")], "tap", tuple(map(bits, operands)))
        if opcode in ("bar.sync", "barrier.sync", "barrier.sync.aligned") and operands == ["0"]:
            return LaneStep([], "barrier")
        if opcode == _CAST:
            return LaneStep([], "lanes", (bits(operands[0]),), call="cast_votes(m)")
        if opcode == _COUNT:
            return LaneStep([(operands[0], _BLOCK_VOTES[operands[1]])], "lanes", call="count_votes()")
        if opcode == "activemask.b32":
            return LaneStep([(operands[0], "#0#")], "lanes", call="active_lanes(m)")
        if match := re.fullmatch(r"cvta(\.to)?\.(global|const|param|shared|local)\.u64", opcode):
            start = f"START_{match[2]}" if match[2] in ("shared", "local") else "0"
            by_lane = _BY_LANE if match[2] == "local" else ""
            return LaneStep(
                [(operands[0], f"{bits(operands[1])} {'-' if match[1] else '+'} {start}{by_lane}")]
            )
        if match := _ACCESS.fullmatch(_HINTS.sub("", opcode.replace("::cta", ""))):
            step = self._access(instruction, *match.groups())
            return step and step._replace(atomic=bool(_ATOMIC.search(opcode)))
        if name in ("shfl", "vote", "redux") or opcode == "bar.warp.sync":
            return _across_the_warp(
                instruction, [bits(operand) for operand in operands[1:-1]], bits(operands[-1])
            )
        return LaneStep(arithmetic.computed(instruction, bits))

    def _access(
        self, instruction: Instruction, name: str, space: str | None, operation: str | None, kind: str
    ) -> LaneStep | None:
        operands = instruction.operands
        place = operands[name in ("ld", "atom")]
        if kind not in C_TYPES or bool(operation) != (name in ("atom", "red")):
            raise instruction.refusal()
        base, _, offset = place.strip("[] ").replace(" ", "").partition("+")
        if base in self._of_calls:  # what printf is given and what it returns
            return LaneStep([(operands[0], "0")]) if name == "ld" else None
        address = f"{self._bits(base, instruction)} + {offset or 0}"
        if space in ("shared", "local"):
            address = f"START_{space} + (u32)({address}){_BY_LANE if space == 'local' else ''}"
        size = width(kind) // 8
        if name == "ld":
            targets = elements(operands[0])
            outputs = [(target, _from_words(size * place, kind)) for place, target in enumerate(targets)]
            if base in self.symbols and space == "param" and len(targets) == 1:
                return LaneStep([(targets[0], f"PARAMETER({C_TYPES[kind].replace('f', 'u')}, {address})")])
            return LaneStep(outputs, "load", address=address, size=size * len(targets))
        given = operands[2:] if name == "atom" else elements(operands[1])
        values = [self._bits(value, instruction) for value in given]
        if name == "st":
            return LaneStep([], "store", tuple(_to_words(values, size)), address, size * len(values))
        if operation not in ATOMICS or size < 4:
            raise instruction.refusal()
        outputs = [(operands[0], _from_words(0, kind))] if name == "atom" else []
        combination = "add_f32" if (operation, kind) == ("add", "f32") else operation
        call = f"ATOMIC({C_TYPES[kind]}, {combination}, m, SITE)"
        return LaneStep(outputs, "lanes", tuple(_to_words(values, size)), address, size, call)

    def _bits(self, operand: str, instruction: Instruction) -> str:
        if operand.startswith("!"):
            return f"(!{self._bits(operand[1:], instruction)})"
        if operand in self.registers:
            return f"@{operand}@"
        if re.fullmatch(r"0[fd][0-9A-F]+", operand, re.I):
            return f"0x{operand[2:]}u"
        if re.fullmatch(r"-?(\d+|0x[0-9A-F]+)U?", operand, re.I):
            number = int(operand.rstrip("U"), 0)
            if instruction.opcode == "mov.pred":
                number = int(bool(number))
            return str(number) if 0 <= number < 2**31 else f"{number % 2**64}ull"
        if known := self.symbols.get(operand) or _SPECIAL.get(operand):
            return known
        raise UnknownPtx(f"the operand {operand} of {instruction.opcode}", instruction.frames)


def _in_parts(instruction: Instruction) -> list[Instruction]:
    """Split a barrier that takes a vote into three instructions, with a plain barrier in the middle."""
    match, operands = re.fullmatch(r"bar(?:rier)?\.red\.(\w+\.\w+)", instruction.opcode), instruction.operands
    if not match or match[1] not in _BLOCK_VOTES or operands[1:-1] != ["0"]:
        return [instruction]
    parts = (_CAST, operands[-1:]), ("bar.sync", ["0"]), (_COUNT, [operands[0], match[1]])
    return [instruction._replace(opcode=opcode, operands=given) for opcode, given in parts]


def _across_the_warp(instruction: Instruction, values: list[str], members: str) -> LaneStep:
    name, _, rest = instruction.opcode.partition(".sync.")
    mode, _, kind = rest.partition(".")
    target = instruction.operands[0]
    if instruction.opcode == "bar.warp.sync":
        return LaneStep([], "warp", (members,))
    if name == "vote" and rest in _VOTES:
        return LaneStep([(target, _VOTES[rest])], "warp", (members, *values), call="ballot(m)")
    if name == "redux" and mode in REDUCTIONS and kind in ("s32", "u32", "b32"):
        return LaneStep(
            [(target, "#0#")], "warp", (members, *values), call=f"REDUCE({C_TYPES[kind]}, {mode}, m)"
        )
    if name != "shfl" or mode not in _SOURCE_LANE:
        raise instruction.refusal()
    value, step, bounds = values
    segment = f"(i32)({bounds} >> 8 & 31)"
    lane = "(" + _SOURCE_LANE[mode].format(b=f"(i32)({step} & 31)", s=segment) + ")"
    inside = (
        f"({lane} {'>=' if mode == 'up' else '<='} ((l & {segment}) | ((i32)({bounds} & 31) & ~{segment})))"
    )
    outputs = list(zip(target.split("|"), ("#0#", inside), strict=False))
    return LaneStep(outputs, "warp", (members, value, f"{inside} ? {lane} : l"), call="shuffle()")


def _from_words(offset: int, kind: str) -> str:
    word = offset // 4
    if width(kind) == 64:
        return f"(u64)#{word + 1}# << 32 | #{word}#"
    return f"({C_TYPES[kind].replace('f', 'u')})(#{word}# >> {offset % 4 * 8})"


def _to_words(values: list[str], size: int) -> Iterator[str]:
    if size == 8:
        for value in values:
            yield from (value, f"(u64){value} >> 32")
        return
    for first in range(0, len(values), 4 // size):
        parts = enumerate(values[first : first + 4 // size])
        yield " | ".join(f"(u32)(u{8 * size}){value} << {8 * size * place}" for place, value in parts)
