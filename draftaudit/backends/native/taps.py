"""Finds where a kernel draws random words, and adds an op there that captures the word, or that traces it.

Philox is Triton's own function, which the front end leaves as a call. A hash is known by its shape, whatever
it is called and however it is split into functions: multiplications by large odd constants, and at the end
`h ^ (h >> n)`. MurmurHash3, SplitMix, xxHash and PCG all end so.

A word that only goes on to seed another generator is no draw. Reusing it is harmless unless the words made
from it are reused, and those are tapped.
"""

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import takewhile

from draftaudit.backends.native.ir import Op, Value, blocks, handovers, walk
from draftaudit.backends.native.pointwise import integer
from draftaudit.backends.native.sites import Tap
from draftaudit.backends.tracing import Frame
from draftaudit.backends.triton_api import PHILOX

_RESHAPES = {"tt.splat", "tt.broadcast", "tt.expand_dims", "tt.reshape"}
_CASTS = {"arith.extsi", "arith.extui", "arith.trunci", "tt.bitcast"}
_CUTS = {"arith.andi", "arith.shrsi", "arith.shrui"}
_ARITHMETIC = {
    "arith.addi",
    "arith.subi",
    "arith.muli",
    "arith.xori",
    "arith.ori",
    "arith.shli",
    "arith.select",
}
_INTEGER_OPS = _RESHAPES | _CASTS | _CUTS | _ARITHMETIC
_HANDING_OVER = {"scf.yield", "scf.condition", "scf.for", "scf.while", "tt.call", "tt.return"}
_LARGE = 1 << 16


def insert(kernel: Op, function_at: Callable[[Frame], str]) -> list[Tap]:
    """Change `kernel` in place. Each new op is named "tap", and has its place in the list as an attribute."""
    flow = _Flow(kernel)
    return _insert(kernel, "tap", [*_philox_words(flow, function_at), *_hash_words(flow, function_at)])


def insert_captures(kernel: Op) -> list[Tap]:
    """Add an op named "capture" after each draw. Its operands are the word and all that determines it."""
    flow, found = _Flow(kernel), []
    for word, key, tap in (*_philox_words(flow, lambda _: ""), *_hash_words(flow, lambda _: "")):
        assert word.source
        function = word.source.results.index(word)
        if tap.generator == "hash":
            key, constants = _inputs(word, flow.mixed)
            function = zlib.crc32(repr(sorted(constants)).encode())
        varying = [_varies(value) for value in key for _ in range(-(-value.type.bits // 32))]
        counter = varying.index(True) if any(varying) else -1
        found.append((word, key, tap._replace(function=function, counter=counter)))
    return _insert(kernel, "capture", found)


def _insert(kernel: Op, name: str, found: list[tuple[Value, list[Value], Tap]]) -> list[Tap]:
    for number, (word, arguments, tap) in reversed(list(enumerate(found))):
        _insert_after(kernel, word, Op(name, tap.frames, [word, *arguments], attributes={"tap": str(number)}))
    return [tap for _, _, tap in found]


class _Flow:
    """Follows where each value goes, outside Philox."""

    def __init__(self, kernel: Op) -> None:
        hidden = {inner for op in walk(kernel) if is_philox(op) for inner in walk(op)}
        self.ops = [op for op in walk(kernel) if op not in hidden]
        self.users: dict[Value, list[Op]] = defaultdict(list)
        self._heirs: dict[Value, list[Value]] = defaultdict(list)
        for op in self.ops:
            for operand in op.operands:
                self.users[operand].append(op)
        for value, heir in handovers(kernel):
            self._heirs[value].append(heir)
        products = [op.results[0] for op in self.ops if _scrambles(op)]
        self.mixed = self.downstream(products, lambda op: op.name in _INTEGER_OPS)
        """The states that a hash may go through."""

    def downstream(self, values: list[Value], through: Callable[[Op], bool]) -> set[Value]:
        """Return these values, and all that control flow and the ops that pass `through` make from them."""
        reached, pending = set(), list(values)
        while pending:
            if (value := pending.pop()) not in reached:
                reached.add(value)
                pending += self._heirs[value] + [op.results[0] for op in self.users[value] if through(op)]
        return reached

    def is_drawn(self, word: Value) -> bool:
        """Return whether the word is put to any use but as a generator's input."""
        reached = self.downstream([word], lambda op: op.name in _INTEGER_OPS and not _scrambles(op))
        return any(op.name not in _INTEGER_OPS | _HANDING_OVER for v in reached for op in self.users[v])

    def is_folded_by_sign(self, word: Value) -> bool:
        """Return whether negative words are mapped onto the others, as `tl.rand` does."""
        users = (
            op for v in self.downstream([word], lambda op: op.name == "tt.bitcast") for op in self.users[v]
        )
        return any(op.attributes.get("predicate") == "slt" and _constant(op.operands[1]) == 0 for op in users)


_Found = Iterator[tuple[Value, list[Value], Tap]]


def _philox_words(flow: _Flow, function_at: Callable[[Frame], str]) -> _Found:
    for call in filter(is_philox, flow.ops):
        # The innermost frames are in Triton's module of generators. The last of them is the one called.
        own = [frame for frame in call.frames if function_at(frame).startswith("tl.")]
        name = function_at(own[-1]) if own else "tl.philox_impl"
        for word in filter(flow.is_drawn, call.results):
            ones = 2**word.type.bits - 1
            ends = (0, ones >> 1) if flow.is_folded_by_sign(word) else (0, ones >> 1, ones)
            arguments = call.operands[:6]
            yield word, arguments, Tap("philox", call.frames, name, ends, word.type.bits, len(arguments))


def _hash_words(flow: _Flow, function_at: Callable[[Frame], str]) -> _Found:
    mixed = flow.mixed
    for op in flow.ops:
        state = _xor_shifted(op)
        if state and state in mixed and flow.is_drawn(word := op.results[0]):
            steps, arguments = _ingredients(op, mixed)
            # The hash is the innermost function that holds all its steps.
            callers = sum(
                1 for _ in takewhile(_all_equal, zip(*(s.frames[::-1] for s in steps), strict=False))
            )
            frames = op.frames[-callers - 1 :]
            bits = _significant_bits(state)
            ends = (0, 2**bits - 1 >> flow.is_folded_by_sign(word))
            name = function_at(frames[0]) if frames else "hash"
            yield word, arguments, Tap("hash", frames[1:] or frames, name, ends, bits, len(arguments))


def _all_equal(frames: tuple[Frame, ...]) -> bool:
    return len(set(frames)) == 1


def is_philox(op: Op) -> bool:
    return op.name == "tt.call" and PHILOX in op.attributes["callee"]


def _constant(value: Value) -> int | None:
    """Return an integer constant's value, unsigned, or None if the value is no such constant."""
    op = value.source
    if not op or op.name != "arith.constant" or value.type.is_float:
        return None
    return integer(op.attributes["value"], value.type) % 2**value.type.bits


def _scrambles(op: Op) -> bool:
    if op.name != "arith.muli":
        return False
    factors = filter(None, map(_constant, op.operands))
    return any(factor % 2 and _LARGE < factor < 2**op.type.bits - _LARGE for factor in factors)


def _xor_shifted(op: Op) -> Value | None:
    """Return h if the op is `h ^ (h >> n)`. A signed shift may be masked to act as an unsigned one."""
    if op.name == "arith.xori":
        for state, other in (op.operands, op.operands[::-1]):
            shift = other.source
            if shift and shift.name == "arith.andi":
                shift = shift.operands[0].source
            if shift and shift.name in ("arith.shrui", "arith.shrsi") and shift.operands[0] is state:
                return state
    return None


def _significant_bits(state: Value) -> int:
    """Return the width of a hash's state, which is 32 for a 32-bit hash that is computed in 64 bits."""
    op = state.source
    if op and op.name == "arith.andi" and (mask := _constant(op.operands[1])):
        return mask.bit_length()
    return op.operands[0].type.bits if op and op.name == "arith.extui" else state.type.bits


def _ingredients(last: Op, mixed: set[Value]) -> tuple[list[Op], list[Value]]:
    """Return a hash's last step and multiplications, and the integers that went into it, in order."""
    steps, arguments, seen, pending = [last], [], set(), [last.results[0]]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        op = value.source
        if op and op.name in _INTEGER_OPS and (value in mixed or _only_picks_bits(op)):
            if _scrambles(op):
                steps.append(op)
            pending += op.operands[::-1]
        elif _constant(value) is None and not value.type.is_float:
            arguments.append(value)
    return steps, [value for value in arguments if value.type.size in (1, last.type.size)]


def _inputs(word: Value, mixed: set[Value]) -> tuple[list[Value], set[int]]:
    """Return the integers that enter a hash's state, after any bits are dropped, and its constants."""
    inputs, constants, seen, pending = [], set(), set(), [word]
    while pending:
        if (value := pending.pop()) in seen:
            continue
        seen.add(value)
        if (constant := _constant(value)) is not None:
            constants.add(constant)
        elif value.type.size not in (1, word.type.size) or value.type.is_float:
            continue  # without it, keys that differ pass for the same, which is the safe mistake
        elif value in mixed and value.source and value.source.name in _INTEGER_OPS:
            pending += value.source.operands[::-1]
        else:
            inputs.append(value)
    return inputs, constants


def _varies(value: Value) -> bool:
    return value.type.size > 1 and not (value.source and value.source.name in ("tt.splat", "arith.constant"))


def _only_picks_bits(op: Op) -> bool:
    if op.name in _CUTS:
        return _constant(op.operands[1]) is not None
    return op.name in _CASTS or op.name == "tt.splat"


def _insert_after(kernel: Op, word: Value, tap: Op) -> None:
    tap.results = [Value(word.type, tap)]
    for op in walk(kernel):
        for operands in (op.operands, *(jump.operands for jump in op.jumps)):
            operands[:] = [tap.results[0] if value is word else value for value in operands]
    for block in blocks(kernel):
        if word.source in block.ops:
            block.ops.insert(block.ops.index(word.source) + 1, tap)
