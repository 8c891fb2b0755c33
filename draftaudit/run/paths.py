"""Lets a case go without its costly studies when earlier cases have had them on the same code.

A case's *path* is the set of lines that it reached, together with the shapes of its rounds that can matter
without changing a line, such as a wide vocabulary. Cases ask in the plan's order, so the answers don't depend
on the number of workers.
"""

from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from draftaudit.cases.conditions import DRAFTS, METHODS, Condition
from draftaudit.cases.schema import Case
from draftaudit.run.evidence import Evidence

_LAYOUTS = {
    Condition.VARYING_WINDOWS,
    Condition.DEAD_ROWS,
    Condition.WIDE_VOCABULARY,
    Condition.LONG_TEXTS,
}
"""These change how rows and keys are addressed, which each method does in its own way."""

Studied = dict[Hashable, "Turn"]
"""For each part of a path, the first case that was studied on it."""


class Turn:
    """Holds one case's place in the order."""

    def __init__(self, case: Case, earlier: "Turn | None") -> None:
        self._case, self._earlier = case, earlier
        self._studied: Future[Studied] = Future()  # by this case and all before it
        self._sound: Future[bool] = Future()

    def is_covered(self, evidence: Evidence) -> bool:
        """Return whether every part of the case's path was studied in an earlier case that passed."""
        earlier = self._take(evidence)
        return bool(earlier) and all(turn and turn._sound.result() for turn in earlier)

    @contextmanager
    def taken(self, evidence: Evidence) -> Iterator[None]:
        """Run the case inside this block. However it ends, the later cases can go on."""
        try:
            yield
        finally:
            statuses = {finding.status for finding in evidence.findings.values()}
            ran = evidence.finished and not (evidence.error or evidence.left_out)
            self._sound.set_result(ran and statuses <= {"pass", "skipped"})
            if not self._studied.done():
                self._take(evidence if ran else None)

    def _take(self, evidence: Evidence | None) -> set["Turn | None"]:
        """Add the case's path, and return the cases that had its parts first. None stands for a new part."""
        studied = self._earlier._studied.result() if self._earlier else {}
        path = _path(self._case, evidence) if evidence and evidence.reach else set()
        earlier = {studied.get(part) for part in path}
        studied |= dict.fromkeys(path - studied.keys(), self)
        self._studied.set_result(studied)
        return earlier


def turns_of(cases: Iterable[Case]) -> Iterator[Turn]:
    """Yield each case's turn. A case that is always studied stands alone, and keeps no other waiting."""
    last = None
    for case in cases:
        if case.studies == "always":
            yield Turn(case, None)
        else:
            yield (last := Turn(case, last))


def _path(case: Case, evidence: Evidence) -> set[Hashable]:
    conditions, verifier = set(evidence.settings.conditions), case.verifier
    (mode,), drafts = conditions & METHODS, frozenset(conditions & DRAFTS)
    parts = {
        *((file, line) for file, lines in evidence.reach.items() for line in lines),
        *((kernel, Condition.WIDE_VOCABULARY in conditions) for kernel in evidence.provenance.kernels),
        *conditions,
        *((mode, layout) for layout in conditions & _LAYOUTS),
        (mode, drafts),
        (repr(verifier.options), case.autotune),
    }
    source = verifier.adapter, verifier.package, verifier.path, verifier.plugin, verifier.patches
    return {(source, part) for part in parts}
