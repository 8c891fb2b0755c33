"""Records what became of each mutant. This is also the format of mutants.json, which a run resumes from."""

from collections import Counter
from typing import Literal

from draftaudit.checks.finding import Record
from draftaudit.drivers.reach import Reach

Fate = Literal["survived", "unchanged", "unreached", "caught", "broken"]
FATES: dict[Fate, str] = {
    "survived": "changed some tokens, and failed no check",
    "unchanged": "gave the very same tokens as the original",
    "unreached": "edited code that no passing case reaches",
    "caught": "failed a check",
    "broken": "didn't compile, raised an error or hung",
}


class MutantResult(Record):
    name: str
    file: str
    line: int
    function: str
    before: str
    after: str
    fate: Fate
    case: str | None = None
    """The case that caught it or broke it, or else the first whose tokens it changed."""
    check: str | None = None
    reason: str | None = None


class PassingCase(Record):
    """Holds a case that the original passes, so that it can catch a mutant."""

    case: str
    probes: tuple[str, ...]
    """The probes that the original passes."""
    digest: str
    """A hash of what the original did in a sample of the trials."""
    lines: Reach


class Baseline(Record):
    """Holds the battery's results on the verifier as it is."""

    label: str
    files: dict[str, str]
    """The SHA-256 of each file that the verifier loads."""
    guards: tuple[PassingCase, ...]
    unusable: dict[str, str]
    """The cases and probes that the original doesn't pass, with the reasons."""
    reach: Reach = {}
    """The lines that all the cases reach, passing or not. The first release didn't save them."""


class MutateResults(Record):
    version: Literal[1] = 1
    fingerprint: str
    """A hash of the verifier, the cases, the seed and the versions."""
    device: str
    baseline: Baseline
    possible: int = 0
    """How many mutants there are to choose from."""
    mutants: tuple[MutantResult, ...] = ()

    def summary(self) -> list[str]:
        counts = Counter(mutant.fate for mutant in self.mutants)
        lines = [f"{len(self.mutants):,} of {self.possible:,} possible mutants of {self.baseline.label}:"]
        lines += [f"{counts[fate]:6,} {fate}: {meaning}" for fate, meaning in FATES.items()]
        if changed := counts["caught"] + counts["survived"]:
            share = counts["caught"] / changed
            lines.append(f"{share:.1%} of the {changed:,} that ran and changed behaviour were caught.")
        return lines
