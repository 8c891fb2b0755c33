"""Finds where the lanes of a warp may part, and which registers hold one value for them all.

Most of a verifier is the same in every thread, such as the walk down a tree. That part then runs once a warp.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable

import networkx

from draftaudit.backends.ptx.steps import LaneStep, StepBlock

REGISTER = re.compile(r"@([^@]+)@")
_LANE = re.compile(r"\bl\b")


class Divergence:
    def __init__(self, blocks: list[StepBlock]) -> None:
        self.graph = _flow_graph(blocks)
        self.fixed = _fixed_registers(blocks)
        """Expressions for the registers that are set once, from what never changes in a thread's life."""
        self.temporary = _temporaries(blocks)
        """The registers that only one block uses, and sets first."""
        self.varying = {name for name, value in self.fixed.items() if _LANE.search(value)}
        self.parted: set[int] = set()
        """The blocks that some lanes may run while others wait."""
        meetings = networkx.immediate_dominators(self.graph.reverse(), "exit")
        branches = {number for number in range(len(blocks)) if self.graph.out_degree(number) > 1}
        while True:
            before = len(self.varying), len(self.parted)
            for number, block in enumerate(blocks):
                for step in block.steps:
                    self._spread(step, number in self.parted)
                if number in branches and self.varies([block.condition]):
                    branches.remove(number)
                    self.parted |= self._between(number, meetings.get(number))
            if before == (len(self.varying), len(self.parted)):
                break

    def varies(self, expressions: Iterable[str]) -> bool:
        text = " ".join(expressions)
        return bool(_LANE.search(text)) or not self.varying.isdisjoint(REGISTER.findall(text))

    def by_lane(self, step: LaneStep) -> bool:
        return step.kind in ("lanes", "warp") or self.varies(_read(step))

    def _spread(self, step: LaneStep, parted: bool) -> None:
        by_lane = self.by_lane(step)
        for name, _ in step.outputs:
            if name not in self.fixed and (by_lane or (parted and name not in self.temporary)):
                self.varying.add(name)

    def _between(self, branch: int, meeting: object) -> set[int]:
        found, pending = set(), list(self.graph[branch])
        while pending:
            if (number := pending.pop()) not in found and number not in (meeting, "exit"):
                found.add(number)
                pending += self.graph[number]
        return found


def _flow_graph(blocks: list[StepBlock]) -> networkx.DiGraph:
    """Return the graph of blocks. Lanes that leave early make no edge, as nobody waits for them."""
    graph = networkx.DiGraph()
    for number, block in enumerate(blocks):
        if block.condition != "1":
            graph.add_edge(number, number + 1)
        if isinstance(block.target, int):
            graph.add_edge(number, block.target)
        elif block.condition == "1":
            graph.add_edge(number, "exit")
    return graph


def _read(step: LaneStep) -> list[str]:
    return [step.address, step.guard, *step.inputs, *(value for _, value in step.outputs)]


def _fixed_registers(blocks: list[StepBlock]) -> dict[str, str]:
    steps = [step for block in blocks for step in block.steps]
    writes = Counter(name for step in steps for name, _ in step.outputs)
    return {
        name: value
        for step in steps
        if step.kind == "compute" and not step.guard
        for name, value in step.outputs
        if writes[name] == 1 and not REGISTER.search(value)
    }


def _temporaries(blocks: list[StepBlock]) -> set[str]:
    homes, inherited = defaultdict(set), set()
    for number, block in enumerate(blocks):
        written: set[str] = set()
        for step in [*block.steps, LaneStep([], guard=block.condition)]:
            names = {name for name, _ in step.outputs}
            inherited |= {*REGISTER.findall(" ".join(_read(step))), *(names if step.guard else ())} - written
            written |= names
        for name in written:
            homes[name].add(number)
    return {name for name, numbers in homes.items() if len(numbers) == 1} - inherited
