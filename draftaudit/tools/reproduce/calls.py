"""Finds the calls of the engine that each decide a whole round, and writes them out with their arguments."""

import dis
import inspect
import keyword
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from types import CodeType, FrameType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.tools.reproduce import NoReproducer
from draftaudit.tools.reproduce.counterexamples import (
    Counterexample,
    RecordedRound,
    draft_rows,
    play,
    target_rows,
)
from draftaudit.tools.reproduce.expressions import Bracketed, Expression, laid_out
from draftaudit.tools.reproduce.literals import Inexpressible, LiteralWriter

_FREE_TRIALS, _AGREEING, _ATTEMPTS = 16, 3, 2000


class WrittenCall(NamedTuple):
    function: str
    expression: Expression
    reading: str
    """The committed tokens, in terms of the call's `answer`."""
    imports: set[tuple[str, str]]


@dataclass
class _Seen:
    """Holds one call of one of the engine's functions."""

    code: CodeType
    is_outermost: bool
    writer: LiteralWriter | None = None
    expression: Expression | Inexpressible | None = None
    integers: dict[str, list[int]] = field(default_factory=dict)
    """The integers in its answer, by the expression that leads to them."""


class CallRecorder:
    """Watches the verifier on one request at a time."""

    def __init__(self, loaded: LoadedCase) -> None:
        self._loaded, self._source = loaded, loaded.engine.source
        self.mentioned: set[str] = set()
        self._mentioned_under: dict[CodeType, set[str]] = {}
        self._answers: dict[CodeType, list[Any]] = {}
        self._rounds: list[list[_Seen]] = []
        self._open: dict[FrameType, _Seen] = {}
        self._wanted: set[CodeType] = set()
        self._seed: int | None = None
        self._runs_cuda = False
        self._path = cache(self._source.relative)

    def writer(self, call: CodeType | None = None) -> LiteralWriter:
        mentioned = self._mentioned_under.get(call, set()) if call else self.mentioned
        return LiteralWriter(self._module_of, mentioned, self._answers, self._seed)

    def record(self, example: Counterexample) -> list[list[WrittenCall]]:
        """Return, for each function that will do, its call in each round. The shortest come first."""
        pinned = self._watch_example(example)
        if self._runs_cuda:
            raise NoReproducer(
                "its verifier is CUDA C++, which a script can't run without the engine's build"
            )
        free = [pair for seed in range(_FREE_TRIALS) for pair in self._watch(example, seed, pinned=False)]
        played = [*free, *(pair for pairs in pinned for pair in pairs)]
        once = [_called_once(calls) for _, calls in (pairs[0] for pairs in pinned)]
        readers = {
            code: reader
            for code in once[0]
            if all(code in calls for calls in once) and "<" not in code.co_qualname
            if (reader := _reader(code, played))
        }
        self._wanted = set(readers)
        found, problem = [], "no one call of the engine returns a round's tokens"
        watched = list(zip(example.rounds, self._watch_example(example), strict=True))
        for code, reader in readers.items():
            try:
                found.append([self._written(code, reader, round, pairs) for round, pairs in watched])
            except Inexpressible as error:
                problem = f"the engine's {code.co_qualname} is given {error}"
        if not found:
            raise NoReproducer(problem)
        return sorted(found, key=lambda calls: len(laid_out(calls[0].expression)))

    def _written(
        self,
        code: CodeType,
        reader: Callable[[RecordedRound], str],
        round: RecordedRound,
        pairs: list[tuple[RecordedRound, list[_Seen]]],
    ) -> WrittenCall:
        calls = [_called_once(seen)[code] for _, seen in pairs]
        first, others = calls[0], pairs[0][1]
        if isinstance(first.expression, Inexpressible):
            raise first.expression
        assert first.writer and first.expression
        # Otherwise the script would hold what the engine had drawn or got wrong, whatever is mended.
        if any(call.expression != first.expression for call in calls):
            raise Inexpressible("random numbers that were drawn before the call")
        p, q, tables = target_rows(self._loaded, round), draft_rows(self._loaded, round), first.writer.tables
        raw = self._loaded.target.logits(round.contexts[: round.depth + 1]).double().softmax(1)
        if first.is_outermost:
            is_whole = others[0] is first or _holds(tables, raw) or _holds(tables, p)
        else:
            is_whole = _holds(tables, p) and (round.q_logits is None or _holds(tables, q))
        if not is_whole:
            raise Inexpressible("logits that an earlier call has already changed")
        return WrittenCall(code.co_qualname, first.expression, reader(round), first.writer.imports)

    def _watch_example(self, example: Counterexample) -> list[list[tuple[RecordedRound, list[_Seen]]]]:
        """Take a few samples of each round, from trials whose earlier rounds went as recorded."""
        samples: list[list] = [[] for _ in example.rounds]
        for seed in range(_ATTEMPTS):
            trial = play(self._loaded, example.probe, 1, seed, example.rounds)
            if (
                trial
                and len(trial[0]) == len(example.rounds)
                and all(
                    one.tokens == round.tokens
                    for one, round in zip(trial[0], example.rounds[:-1], strict=False)
                )
            ):
                self._seed = trial[0][0].seed
                for kept, pair in zip(samples, self._watch(example, seed, pinned=True), strict=False):
                    kept.append(pair)
                if len(samples[-1]) == _AGREEING:
                    return samples
        raise NoReproducer("the fault doesn't show in a batch of one request")

    def _watch(
        self, example: Counterexample, seed: int, pinned: bool
    ) -> list[tuple[RecordedRound, list[_Seen]]]:
        self._rounds = []
        with _filling_new_tensors():
            trials = play(
                self._loaded, example.probe, 1, seed, example.rounds if pinned else (), self._profiling
            )
        return list(zip(trials[0], self._rounds, strict=True)) if trials else []

    @contextmanager
    def _profiling(self) -> Iterator[None]:
        self._rounds.append([])
        outer = sys.getprofile(), sys.gettrace()
        sys.settrace(self._note_names)
        sys.setprofile(self._observe)
        try:
            yield
        finally:
            sys.setprofile(outer[0])
            sys.settrace(outer[1])

    def _note_names(self, frame: FrameType, event: str, _: Any) -> Any:
        if not self._path(frame.f_code.co_filename):
            return None
        if event == "line":
            names = _names_by_line(frame.f_code).get(frame.f_lineno, set())
            self.mentioned |= names
            for call in self._open.values():
                self._mentioned_under.setdefault(call.code, set()).update(names)
        return self._note_names

    def _observe(self, frame: FrameType, event: str, answer: Any) -> None:
        if event not in ("call", "return"):
            return
        code = frame.f_code
        if not self._path(code.co_filename):
            self._runs_cuda |= frame.f_globals.get("__name__") == "draftaudit.backends.ptx.extension"
            if event == "return" and frame.f_back and self._path(frame.f_back.f_code.co_filename):
                self._answers.setdefault(code, []).append(answer)
        elif event == "return":
            if seen := self._open.pop(frame, None):
                seen.integers = dict(_integers(answer, "answer"))
        else:
            seen = _Seen(code, is_outermost=not self._open)
            self._open[frame] = seen
            self._rounds[-1].append(seen)
            if code in self._wanted:
                seen.writer = self.writer(code)
                try:
                    seen.expression = self._call(frame, seen.writer)
                except Inexpressible as error:
                    seen.expression = error

    def _call(self, frame: FrameType, writer: LiteralWriter) -> Expression:
        code, (names, more, keywords, values) = frame.f_code, inspect.getargvalues(frame)
        top, *inner = code.co_qualname.split(".")
        function = frame.f_globals.get(top)
        for name in inner:
            function = getattr(function, name, None)
        if function is None or (more and values[more]) or code.co_posonlyargcount:
            raise Inexpressible("arguments that have no names")
        defaults = {}
        with suppress(TypeError, ValueError):
            defaults = {name: one.default for name, one in inspect.signature(function).parameters.items()}
        given = {name: values[name] for name in names} | (values[keywords] if keywords else {})
        given = {name: value for name, value in given.items() if value is not defaults.get(name, ...)}
        if inspect.ismethod(function):
            del given[names[0]]
        positional = [writer.write(given.pop("self"))] if "self" in given else []
        writer.imports.add((self._module_in(code.co_filename), top))
        call = Bracketed(f"{code.co_qualname}(", positional + writer.keywords(given), ")")
        return Bracketed("asyncio.run(", [call], ")") if code.co_flags & inspect.CO_COROUTINE else call

    def _module_in(self, filename: str) -> str:
        """Return the dotted name of a file of the source, or ./PATH if no import statement can name it."""
        path = str(self._path(filename))
        parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
        is_taken = parts[0] in sys.stdlib_module_names
        if is_taken or not all(part.isidentifier() and not keyword.iskeyword(part) for part in parts):
            return f"./{path}"
        return ".".join(parts)

    def _module_of(self, thing: Any) -> str | None:
        if code := getattr(inspect.unwrap(thing), "__code__", None):
            return self._module_in(code.co_filename) if self._path(code.co_filename) else None
        stem = (getattr(thing, "__module__", None) or "").replace(".", "/")
        is_loaded = f"{stem}.py" in self._source.files or f"{stem}/__init__.py" in self._source.files
        return thing.__module__ if is_loaded else None


@contextmanager
def _filling_new_tensors() -> Iterator[None]:
    """Make `torch.empty` fill its tensors, so that a buffer holds the same in every recording."""
    before = torch._C._get_deterministic_algorithms(), torch._C._get_deterministic_algorithms_warn_only()
    torch._C._set_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch._C._set_deterministic_algorithms(before[0], warn_only=before[1])


@lru_cache(maxsize=1024)
def _names_by_line(code: CodeType) -> dict[int | None, set[str]]:
    """Return the names on each line of the code, and its strings, which `getattr` may take."""
    names: dict[int | None, set[str]] = {}
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, str) and "FAST" not in instruction.opname:
            names.setdefault(instruction.positions and instruction.positions.lineno, set()).add(
                instruction.argval
            )
    return names


def _called_once(calls: Sequence[_Seen]) -> dict[CodeType, _Seen]:
    times = Counter(call.code for call in calls)
    return {call.code: call for call in calls if times[call.code] == 1}


def _integers(value: Any, path: str, depth: int = 0) -> Iterator[tuple[str, list[int]]]:
    if isinstance(value, Tensor | np.ndarray | int) or (isinstance(value, list) and value):
        with suppress(TypeError, ValueError, RuntimeError):
            if not (tensor := torch.as_tensor(value)).is_floating_point() and tensor.numel() <= 256:
                yield f"integers({path})", tensor.flatten().tolist()
    if depth == 0 and isinstance(value, tuple | list):
        for index, item in enumerate(value):
            yield from _integers(item, f"{path}[{index}]", 1)
    elif depth == 0:
        for name, item in getattr(value, "__dict__", {}).items():
            yield from _integers(item, f"{path}.{name}", 1)


def _reader(
    code: CodeType, played: Sequence[tuple[RecordedRound, list[_Seen]]]
) -> Callable[[RecordedRound], str] | None:
    """Find an expression that gets the committed tokens from the function's answer in every round seen."""
    samples = [(round, seen.integers) for round, calls in played if (seen := _called_once(calls).get(code))]
    paths = [path for path in samples[0][1] if all(found.get(path) for _, found in samples)]

    def fits(read: Callable[..., Sequence[int]], *chosen: Any) -> bool:
        return all(tuple(read(round, found, *chosen)) == round.tokens for round, found in samples)

    counts = [
        (path, extra)
        for path in paths
        for extra in (0, 1)
        if all(found[path] == [len(round.tokens) - extra] for round, found in samples)
    ]
    for path in paths:
        for count, extra in counts:
            if fits(lambda round, found, path: found[path][: len(round.tokens)], path):
                return _constant(f"{path}[: {count}[0]{' + 1' if extra else ''}]")
        if fits(lambda round, found, path: [token for token in found[path] if token >= 0], path):
            return _constant(f"[token for token in {path} if token >= 0]")
    for path in paths if counts else ():  # only the number of drafts kept, and the token after them
        if fits(lambda round, found, path: (*round.tokens[:-1], *found[path]), path):
            kept = f"{counts[0][0]}[0]{'' if counts[0][1] else ' - 1'}"
            return lambda round: f"{list(round.drafts)}[: {kept}] + {path}"
    return None


def _constant(text: str) -> Callable[[RecordedRound], str]:
    return lambda round: text


def _holds(tables: Sequence[Tensor], rows: Tensor) -> bool:
    """Return whether each of these rows of probabilities is in some table, as it is or as logits."""
    width = rows.shape[1]
    given = [
        table.reshape(-1, table.shape[-1])[:, :width].double() for table in tables if table.shape[-1] >= width
    ]
    known = torch.cat([rows[:0], *given, *(table.softmax(1) for table in given)])
    return bool(torch.isclose(rows[:, None], known, rtol=1e-4, atol=1e-7, equal_nan=True).all(2).any(1).all())
