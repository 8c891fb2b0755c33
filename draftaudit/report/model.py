"""Defines the result of a run, which is also the format of report.json. Renderers only format it."""

from typing import Literal

from pydantic import Field

from draftaudit.checks.finding import Counterexample, Finding, Record, Status
from draftaudit.checks.real_figures import RealModel
from draftaudit.coverage.model import Coverage
from draftaudit.omissions import Omission

Verdict = Literal["pass", "fail", "inconclusive", "error"]
EMPTY_BOUND = 0.99
"""A bound above this reads 1.0, which holds for any verifier at all."""
SPECULATION_OFF = "speculation off"
"""With this `change`, a cause's `law` stands for all the checks, and its `meaning` is that of the outcome."""


class Cause(Record):
    """Holds a biased case, run again with one thing changed."""

    change: str
    """What was changed, such as "a new seed each round"."""
    law: Status
    """`pass` means that the bias went away."""
    meaning: str
    """What it points to, if the bias went away."""


class Provenance(Record):
    """Says which code was audited."""

    label: str
    """The source's name, such as "vllm 0.32.0, patched"."""
    adapter: str
    title: str = ""
    """The engine's own name for the part that the adapter runs, such as "the V2 model runner"."""
    root: str | None = None
    """The folder that `files` are relative to, when the source is a checkout."""
    files: dict[str, str] = {}
    """The SHA-256 of each source file loaded, before patches."""
    patched: dict[str, str] = {}
    """The SHA-256 of each patched file, after them."""
    identity: str | None = None
    """For a source on this machine: a hash of the code that it starts with, or that its imports name."""
    kernels: tuple[str, ...] = ()
    applied_by: dict[str, str] = {}
    not_run: tuple[str, ...] = ()
    omissions: tuple[Omission, ...] = ()
    notes: tuple[str, ...] = ()
    known_code: tuple[str, ...] = ()
    """The known faults whose code the source has. That alone isn't a finding."""


class CaseResult(Record):
    """Holds the verdict on one case, with its evidence."""

    name: str
    verdict: Verdict
    as_expected: bool
    known: bool = False
    """Whether it failed, with nothing wrong that wasn't wrong in the baseline."""
    known_failures: tuple[str, ...] = ()
    """The failed checks that the baseline had too, with the same code and no smaller."""
    changed_failures: tuple[str, ...] = ()
    """The failed checks that the baseline had too, but which have grown or have another code."""
    expected_failures: tuple[str, ...] = ()
    """The checks that a negative control must fail."""
    error: str | None = None
    error_code: str | None = None
    """The kind of error, such as "source.misfit". Programs match it, and not the message."""
    error_facts: dict[str, str | int] = {}
    traceback: str | None = None
    """The traceback of the exception behind `error`."""
    mode: str
    """How drafts are made and verified, such as "block verification, sampled drafts"."""
    conditions: tuple[str, ...] = ()
    """What the case puts in the verifier's way, such as "top_p" or "small batches"."""
    backend: str
    trials: int = 0
    request_rounds: int = 0
    seconds: float = 0.0
    mean_accepted: float | None = None
    marginals: list[list[float]] | None = None
    bias_bound: float | None = None
    bias_scope: str | None = None
    tolerance: float
    alpha: float
    """This case's share of the run's chance of a false alarm."""
    checks: dict[str, Finding] = {}
    causes: tuple[Cause, ...] = ()
    verifier: Provenance
    suite_file: str
    suite_line: int
    rerun: str
    """The shell command that repeats the case, already quoted."""
    omissions: tuple[Omission, ...] = ()
    """How the planner weakened or replaced this case."""

    @property
    def paired_bound(self) -> float | None:
        """The bound from pairing. Unlike `bias_bound`, it assumes an ideal generator."""
        paired = self.checks.get("paired")
        return paired.bound if paired and paired.status != "fail" else None

    @property
    def best_bound(self) -> float | None:
        """The tighter of the counted bound and the paired one."""
        return min(filter(None, (self.bias_bound, self.paired_bound)), default=None)

    @property
    def calls_bound(self) -> float | None:
        """The bound on the error in a token's chance that holds even if a fault strikes whole calls."""
        calls = self.checks.get("calls")
        if calls and calls.status == "pass" and calls.bound and calls.bound <= EMPTY_BOUND:
            return calls.bound
        return None

    @property
    def findings(self) -> dict[str, Finding]:
        """The findings by check, with each probe apart, as in "probes/zero-q"."""
        findings: dict[str, Finding] = {}
        for check, finding in self.checks.items():
            probes = {f"{check}/{probe}": found for probe, found in (finding.probes or {}).items()}
            findings |= probes or {check: finding}
        return findings

    @property
    def failures(self) -> list[str]:
        return [name for name, finding in self.findings.items() if finding.status == "fail"]

    @property
    def telling_failures(self) -> list[str]:
        """The failures that the baseline lacks, or all of them if it lacks none."""
        return [name for name in self.failures if name not in self.known_failures] or self.failures

    @property
    def counterexamples(self) -> list[Counterexample]:
        return [example for found in self.checks.values() for example in found.counterexamples or ()]

    def as_shrunk(self, example: Counterexample) -> "CaseResult":
        """Return the case as one of its counterexamples shows it: that one failure, with its conditions."""
        check = next(name for name, found in self.checks.items() if example in (found.counterexamples or ()))
        finding = Finding(status="fail", reason=example.reason, code=example.code, counterexamples=(example,))
        return self.model_copy(
            update={"checks": {check: finding}, "conditions": example.conditions, "causes": ()}
        )

    @property
    def acceptable(self) -> bool:
        """Whether the case lets the run be green."""
        return self.as_expected or self.known

    @property
    def contradicted(self) -> bool:
        """Whether a fault was found that the baseline lacks, or a negative control slipped through."""
        if not self.expected_failures:
            known = self.known_failures and set(self.failures) <= set(self.known_failures)
            return self.verdict == "fail" and not known
        named = [self.checks.get(name) for name in self.expected_failures]
        return (
            self.verdict in ("pass", "fail")
            and not self.as_expected
            and any(finding is None or finding.status in ("pass", "skipped") for finding in named)
        )


class LeftOut(Record):
    """Holds an optional case that its verifier doesn't support."""

    name: str
    adapter: str = ""
    mode: str
    reason: str


class RecognisedFault(Record):
    """Holds an entry of the ledger."""

    name: str
    what: str
    fixed_in: str | None = None
    avoid: str | None = None
    when: str | None = None
    """When it shows, as in "when a round completes two stop strings"."""
    cases: int
    """How many of the cases bear its marks. The others are there for being like them."""


class Fault(Record):
    """Failed cases that seem to have one cause."""

    label: str
    conditions: tuple[str, ...]
    """The conditions that the cases share and that set them apart, in the engine's own words."""
    cases: tuple[str, ...]
    """The cases' names, the simplest first."""
    in_baseline: bool = False
    recognised: RecognisedFault | None = None
    counterexample: Counterexample | None = None
    """The shrunk scenario that shows it in the first case, if that is how it was found."""
    without_speculation: bool | None = None
    """Whether the engine has it with speculation off too, if a rerun or the ledger tells."""


class ReachedCode(Record):
    """Says which cases reach some stretches of a file, so that a later run can tell what to try first."""

    file: str
    cases: str = Field(pattern="^[0-9a-f]+$")
    """A number in hexadecimal, whose bit n is set if the report's case n is one of them."""
    stretches: str = Field(pattern=r"^\d{1,3}:\w+( \d{1,3}:\w+)*$")
    """Each stretch's number of lines and a hash of them, as in "3:9f86d0 1:60303a"."""


class Report(Record):
    """Holds the result of a run."""

    version: Literal[1] = 1
    ok: bool
    alpha: float
    seed: int
    suite: str
    cases: tuple[CaseResult, ...]
    faults: tuple[Fault, ...] = ()
    omissions: tuple[Omission, ...] = ()
    """All that was left out, substituted or doubted, the gravest first."""
    doubts: tuple[str, ...] = ()
    """The sentences of the omissions whose cause is `failed`. With any, the run isn't green."""
    left_out: tuple[LeftOut, ...] = ()
    not_reached: tuple[str, ...] = ()
    """The cases that `--fail-fast` stopped the run before."""
    baseline: str | None = None
    """The report that `--baseline` named."""
    carried_over: tuple[CaseResult, ...] = ()
    """The baseline's cases that this run didn't repeat or mend, kept for when this report is the baseline."""
    plan: str | None = None
    """The SHA-256 of the run's plan.json."""
    coverage: tuple[Coverage, ...] = ()
    reached: tuple[ReachedCode, ...] = ()
    notes: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    """The versions of draftaudit, Python, torch and Triton."""
    device: str = ""
    real_model: RealModel | None = None
    """What `live` or `rollouts` audited."""

    @property
    def worst_case(self) -> CaseResult:
        """The first of the gravest results. One selected case has several if its kernels are autotuned."""
        return max(
            self.cases, key=lambda case: (not case.acceptable, case.contradicted, not case.as_expected)
        )

    @property
    def exit_code(self) -> int:
        if self.ok:
            return 0
        return 1 if any(case.contradicted for case in self.cases) else 3
