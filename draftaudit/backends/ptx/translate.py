"""Writes the C function that runs one warp of a kernel up to its next barrier.

Steps that only compute share one loop over the 32 lanes, which the C compiler turns into vector code. Lanes
that have parted wait at their blocks, and the earliest block that needs no other lanes runs first.
"""

import re
from pathlib import Path
from typing import NamedTuple

from draftaudit.backends.native.sites import StopSite
from draftaudit.backends.ptx.divergence import REGISTER, Divergence
from draftaudit.backends.ptx.steps import LaneStep, LoweredKernel, StepBlock
from draftaudit.backends.tracing import Frame

_WORD = re.compile(r"#(\d+)#")


class WarpProgram(NamedTuple):
    source: str
    sites: list[StopSite]
    """The places where a launch may stop, by the numbers that the C knows them by."""
    taps: list[tuple[Frame, ...]]


def translate(kernel: LoweredKernel) -> WarpProgram:
    divergence = Divergence(kernel.blocks)
    # The first pass finds the registers that outlive their loop, and so must be kept in memory.
    kept = _WarpWriter(kernel, divergence, set()).fetched
    writer = _WarpWriter(kernel, divergence, kept)
    fields = [
        f"u{kernel.registers[name]} {_lanes(name, divergence, '[32]')};"
        for name in sorted(kept, key=lambda name: (name not in divergence.varying, name))
    ]
    cases = " ".join(f"case {writer.rank[number]}: goto B{number};" for number in sorted(writer.stops))
    definitions = {
        "REGISTERS": " ".join(fields),
        "BLOCKS": len(kernel.blocks),
        "FIRST_RANK": writer.rank[0],
        "FIRST_JOINT_RANK": writer.first_joint_rank,
        "CONSTANTS": "{" + ",".join(map(str, kernel.constants or [0])) + "}",
        "RESUME": f"switch (rank) {{ {cases} }}",
        **{f"SIZE_{space}": size for space, size in kernel.sizes.items()},
    }
    head = "".join(f"#define {name} {value}\n" for name, value in definitions.items())
    body = "\n".join(writer.lines)
    runtime = Path(__file__).with_name("warp.h").read_text()
    return WarpProgram(
        f"{head}{runtime}RUN_WARP {{ BEGIN_WARP B0:;\n{body}\ngoto choose; }}\n", writer.sites, writer.taps
    )


def _registers_read(blocks: list[StepBlock]) -> set[str]:
    texts = [block.condition for block in blocks]
    for step in (step for block in blocks for step in block.steps):
        texts += [step.address, step.guard, *step.inputs, *(value for _, value in step.outputs)]
    return set(REGISTER.findall(" ".join(texts)))


def _lanes(register: str, divergence: Divergence, index: str) -> str:
    """Return a register's field in a warp, with `index` after it if each lane has its own value."""
    return _field(register) + index if register in divergence.varying else _field(register)


def _field(register: str) -> str:
    return "r_" + re.sub(r"\W", "", register)


class _WarpWriter:
    def __init__(self, kernel: LoweredKernel, divergence: Divergence, kept: set[str]) -> None:
        self._bits, self._divergence, self._kept = kernel.registers, divergence, kept
        self.lines: list[str] = []
        self.sites = [StopSite("asserts", ())]
        self.taps: list[tuple[Frame, ...]] = []
        self.fetched: set[str] = set()
        self.stops = {0}
        """The blocks at which lanes may wait."""
        self._scalars: list[str] = []
        self._loop: list[str] = []
        self._current: dict[str, str] = {}
        self._count, self._parted = 0, False

        blocks, graph = kernel.blocks, divergence.graph
        self._read = _registers_read(blocks)
        patience = [self._patience(number, block) for number, block in enumerate(blocks)]
        order = sorted(range(len(blocks)), key=patience.__getitem__)
        self.rank = {number: rank for rank, number in enumerate(order)}
        self.first_joint_rank = sum(level < 2 for level in patience)
        for number, block in enumerate(blocks):
            self._parted = number in divergence.parted
            if any(source >= number for source in graph.predecessors(number)):
                frames = next((step.frames for step in block.steps if step.frames), block.frames)
                self._scalars.append(f"COUNT_TURN({self._site(frames)});")
            if block.steps:
                self._scalars.append(f"blocks_reached[{number}] = 1;")
            for step in block.steps:
                self._write(step, number)
            pauses = any(step.kind == "barrier" for step in block.steps)
            alone = not (block.condition or pauses) and graph.in_degree(number + 1) == 1
            alike = self._parted == (number + 1 in divergence.parted)
            if not (alone and alike and (not self._parted or not patience[number + 1])):
                self._leave(number, block)

    def _patience(self, number: int, block: StepBlock) -> int:
        """Return 0 if any lanes may run a block, 1 if it names those that it needs, and 2 if it needs all."""
        if number not in self._divergence.parted:
            return 2
        return {"warp": 1, "barrier": 2}.get(block.steps[0].kind, 0) if block.steps else 0

    def _write(self, step: LaneStep, number: int) -> None:
        by_lane, words = self._divergence.by_lane(step), r"OUT[\1][l]"
        site = self._site(step.frames, step) if step.address or step.kind == "warp" else 0
        if step.kind == "barrier":
            self._flush()
            self.lines.append(f"BARRIER({self.rank[number + 1]});")
        elif step.kind == "tap":
            self.taps.append(step.frames)
            step = step._replace(call=f"tap_lanes({len(self.taps) - 1}, m)")
        if step.kind not in ("compute", "barrier") and by_lane:
            self._call_by_lane(step, site)
        elif step.kind in ("load", "store", "tap"):
            array, values = self._fresh(), ", ".join(map(self._value, step.inputs)) or "0"
            self._scalars.append(f"u32 {array}[{max(len(step.inputs), -(-step.size // 4))}] = {{{values}}};")
            if step.kind == "tap":
                self._scalars.append(f"{array}[0] = tap_word({len(self.taps) - 1}, {array});")
            else:
                address = self._value(step.address)
                self._scalars.append(f"{step.kind.upper()}({array}, {address}, {step.size}, {site});")
            words = rf"{array}[\1]"
        results = {}
        for name, value in step.outputs:
            if name in self._bits and name not in self._divergence.fixed:
                value = f"(u{self._bits[name]})({_WORD.sub(words, value)})"
                value = self._value(f"{step.guard} ? {value} : @{name}@" if step.guard else value)
                results[name] = self._define(name, value)
        self._current |= results

    def _call_by_lane(self, step: LaneStep, site: int) -> None:
        self._loop += [f"IN[{place}][l] = {self._value(value)};" for place, value in enumerate(step.inputs)]
        if step.address:
            self._loop.append(f"AT[l] = {self._value(step.address)};")
        self._flush()
        if step.kind == "warp" and self._parted:
            self.lines.append(f"require_members(m, w->live, {site});")
        call = step.call.replace("SITE", str(site))
        self.lines.append(
            f"{call};" if call or not step.address else f"{step.kind}_lanes_{step.size}(m, {site});"
        )

    def _leave(self, number: int, block: StepBlock) -> None:
        if not block.condition:
            taken = "0"
        elif self._divergence.varies([block.condition]):
            self._loop.append(f"IN[0][l] = {self._value(block.condition)};")
            taken = "m & lanes_where(IN[0])"
        else:
            self._scalars.append(f"holds = {self._value(block.condition)};")
            taken = "holds ? m : 0"
        self._flush()
        self.lines.append(f"taken = {taken};")
        if isinstance(block.target, int):
            self.stops.add(block.target)
            self.lines.append(f"JUMP(B{block.target}, {self.rank[block.target]});")
        elif block.condition:
            self.lines.append("LEAVE;" if block.target == "exit" else f"TRAP({self._site(block.frames)});")
        if number + 1 in self.rank:
            self.stops.add(number + 1)
            self.lines.append(f"GO_ON({self.rank[number + 1]}); B{number + 1}:;")

    def _value(self, expression: str) -> str:
        return REGISTER.sub(lambda match: self._register(match[1]), expression)

    def _register(self, name: str) -> str:
        if name in self._divergence.fixed:
            return f"((u{self._bits[name]})({self._divergence.fixed[name]}))"
        if name in self._current:
            return self._current[name]
        self.fetched.add(name)
        return f"w->{_lanes(name, self._divergence, '[l]')}"

    def _define(self, name: str, value: str) -> str:
        variable = self._fresh()
        lines = self._loop if name in self._divergence.varying else self._scalars
        lines.append(f"u{self._bits[name]} {variable} = {value};")
        return variable

    def _flush(self) -> None:
        """End the loop over the lanes, and store the registers that it set."""
        after = []
        for name, value in self._current.items():
            if name not in self._kept:
                continue
            if name not in self._divergence.varying:
                after.append(f"w->{_field(name)} = {value};")
            elif self._parted and name not in self._divergence.temporary:
                self._loop.append(f"SET_ACTIVE(w->{_field(name)}[l], {value});")
            else:
                self._loop.append(f"w->{_field(name)}[l] = {value};")
        loop = ["ALL_LANES {", *self._loop, "}"] if self._loop else []
        self.lines.append(" ".join(["{", *self._scalars, *loop, *after, "}"]))
        self._scalars, self._loop, self._current = [], [], {}

    def _site(self, frames: tuple[Frame, ...], step: LaneStep | None = None) -> int:
        site = StopSite("asserts", frames)
        if step and step.address:
            acquires = step.atomic and any(name in self._read for name, _ in step.outputs)
            site = StopSite(
                "reads" if step.kind == "load" else "writes", frames, atomic=step.atomic, acquires=acquires
            )
        self.sites.append(site)
        return len(self.sites) - 1

    def _fresh(self) -> str:
        self._count += 1
        return f"t{self._count}"
