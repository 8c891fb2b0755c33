"""Records which cases reach which stretches of code, and runs those first whose code has since changed."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise

from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import AuditError
from draftaudit.plan.model import Plan
from draftaudit.report.model import ReachedCode
from draftaudit.run.coverage import CaseReach, readable

_LONGEST = 40  # lines in a stretch


def reached_code(names: Sequence[str], reached: Mapping[str, CaseReach]) -> tuple[ReachedCode, ...]:
    """Return the code that these cases reached, grouped by the cases that reach it.

    A *stretch* runs from one reached statement to the next, so it changes too when a line is put in.
    """
    files: dict[tuple[VerifierSpec, str], dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for number, name in enumerate(names):
        if case := reached.get(name):
            for file, lines in case.reach.items():
                masks = files[_source(case.verifier), file]
                for line in lines:
                    masks[abs(line)] |= 1 << number
    stretches, read = defaultdict(list), _reader()
    for (verifier, file), masks in files.items():
        text = read(verifier, file)
        for line, end in pairwise([*sorted(masks), len(text) + 1]) if text else ():
            stretches[file, masks[line]].append(_stretch(text[line - 1 : min(end - 1, line - 1 + _LONGEST)]))
    return tuple(
        ReachedCode(file=file, cases=f"{mask:x}", stretches=" ".join(some))
        for (file, mask), some in stretches.items()
    )


def changed_first(plan: Plan, names: Sequence[str], code: Sequence[ReachedCode]) -> Plan:
    """Move to the front the cases that reached `code` which has changed. `names` are the baseline's cases.

    Code that few cases reach comes first, since those cases are about it.
    """
    verifiers = {planned.case.name: _source(planned.case.verifier) for planned in plan.cases}
    present: dict[tuple[VerifierSpec, str], _Stretches] = {}
    rank: dict[str, int] = {}
    read = _reader()
    for part in code:
        cases = [name for name in _named(part.cases, names) if name in verifiers]
        if not cases:
            continue
        if (key := (verifiers[cases[0]], part.file)) not in present:
            present[key] = _Stretches(read(*key))
        if not all(map(present[key].has, part.stretches.split())):
            rank |= {name: min(len(cases), rank.get(name, len(cases))) for name in cases}
    if not rank:
        return plan
    ordered = sorted(plan.cases, key=lambda planned: rank.get(planned.case.name, len(names) + 1))
    note = f"Code has changed since the baseline. The cases that reach it, {len(rank):,} in all, run first."
    return plan.model_copy(update={"cases": tuple(ordered), "notes": (*plan.notes, note)})


class _Stretches:
    """Tells whether a file has a stretch, wherever that has moved to."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._by_length: dict[int, set[str]] = {}

    def has(self, stretch: str) -> bool:
        if (length := int(stretch.partition(":")[0])) not in self._by_length:
            starts = range(len(self._lines))
            self._by_length[length] = {_stretch(self._lines[start : start + length]) for start in starts}
        return stretch in self._by_length[length]


def _stretch(lines: list[str]) -> str:
    return f"{len(lines)}:{hashlib.sha256(ascii(lines).encode()).hexdigest()[:6]}"


def _named(mask: str, names: Sequence[str]) -> Iterator[str]:
    bits = int(mask, 16)
    return (name for number, name in enumerate(names) if bits >> number & 1)


def _source(verifier: VerifierSpec) -> VerifierSpec:
    return verifier.model_copy(update={"options": {}})


def _reader() -> Callable[[VerifierSpec, str], list[str]]:
    """Return a function that gives a file's lines, or none if it can't be read."""
    opened = cache(readable)

    def read(verifier: VerifierSpec, file: str) -> list[str]:
        with suppress(AuditError, OSError):  # the order of the cases is only a convenience
            return [line.rstrip() for line in opened(verifier).read(file).split("\n")]
        return []

    return read
