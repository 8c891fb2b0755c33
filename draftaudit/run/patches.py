"""Finds patches whose lines no case reached. A pass would say nothing of such a patch."""

import ast
import difflib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

from draftaudit.coverage.outline import outlines
from draftaudit.drivers.reach import ArcReader, combined
from draftaudit.errors import AuditError
from draftaudit.loop.lines import RETURNED
from draftaudit.omissions import Omission
from draftaudit.run.coverage import CaseReach, readable


def unreached_patches(cases: Iterable[tuple[str, CaseReach]]) -> Iterator[Omission]:
    """Yield an omission for each patched file whose changes none of these named cases reached."""
    patched: dict[object, dict[str, CaseReach]] = defaultdict(dict)
    for name, case in cases:
        if case.verifier.patches and case.provenance.files:
            patched[case.verifier.model_copy(update={"adapter": "", "options": {}})][name] = case
    for alike in patched.values():
        if not all(case.reach for case in alike.values()):  # some driver doesn't trace its engine
            continue
        first, reach = next(iter(alike.values())), combined(case.reach for case in alike.values())
        with suppress(AuditError, SyntaxError):
            source = readable(first.verifier)
            for file in (file for file in source.patched if file.endswith(".py")):
                reached = set(reach.get(file, ()))
                lines = _changed_statements(source.original(file).decode(errors="replace"), source.read(file))
                if lines and lines.isdisjoint(reached):
                    yield Omission(
                        kind="verifier",
                        cause="unsupported",
                        what=f"No case was seen to reach the patch at {file}:{min(lines)}.",
                        remedy="Add a case that takes the patched path.",
                        cases=tuple(alike),
                    )


def _changed_statements(before: str, after: str) -> set[int]:
    """Return the first lines of the statements that changed, or none unless a trace can show them all.

    A trace shows only what is inside a function, and nothing of a deleted line.
    """
    reader, changed = ArcReader(after), set[int]()
    matcher = difflib.SequenceMatcher(None, before.splitlines(), after.splitlines(), autojunk=False)
    for tag, _, _, start, end in matcher.get_opcodes():
        if tag == "delete":
            return set()
        if tag != "equal":
            changed.update(reader.lines((RETURNED, line) for line in range(start + 1, end + 1)))
    tree = ast.parse(after.removeprefix("\ufeff"))
    traced = {line for outline in outlines("", tree, changed) for line in outline.statements}
    return changed if changed <= traced else set()
