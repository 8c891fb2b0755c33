"""Runs the standard battery on each known kind of fault, and writes reports/faults.md.

python benchmarks/faults.py DIR

Each fault's row is kept in DIR, and a second run goes on from them.
"""

import math
import sys
from itertools import product
from pathlib import Path

from draftaudit.backends import Backend, open_backend
from draftaudit.cases.load import load_suite
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case, Suite
from draftaudit.cases.trees import TreeProposal
from draftaudit.checks.finding import Record
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import plan_chunks
from draftaudit.drivers.tally import Tally
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery
from draftaudit.report.model import CaseResult
from draftaudit.run.audit import audit
from draftaudit.storage import DATA, write_atomically
from draftaudit.verifiers.loading import load

MARGINAL_TRIALS = 32_768
MARGINAL_LIMIT = 1 + 10 * math.sqrt(2)  # df + 10 sqrt(2 df)
TWO_TOKENS = (0.6, 0.4)
PROPOSALS = (
    {"kind": "fixed", "next": [0]},
    {"kind": "sampled", "rows": [[0.8, 0.2]]},
    {"kind": "sampled", "rows": [[0.8, 0.2]], "noise": "engine"},
)
SCALED_DOWN = "09-sixteen-bit-tail"  # gpu.yaml has the fault as it was shipped

HEADING = """\
# The standard battery against known faults

Written by `python benchmarks/faults.py DIR` on {device}.

Each fault is a patch on the reference verifier, from `audits/controls.yaml` or `audits/gpu.yaml`, and
[docs/battery.md](../docs/battery.md) describes it. A kind counts as caught if all its patches are.
Kinds that lie in a case's proposal, and not in a verifier, aren't listed.

| Test | Kinds caught, of {kinds} |
|---|--:|
| The standard battery, with probes | {battery} |
| Per-position marginals on two tokens | {marginal} |

- **Case** is one of the battery's that fails a fitting check: one that the fault's control must fail.
- **Trials** is the least power of 4 with which that case still does so, at its share of the battery's alpha
  and with seed 0. A dash means that one is enough, or that the check makes a study of its own.
- **Marginals** is a chi-square test at each of 4 positions: {trials:,} trials and a limit of {limit:.1f}.
  The target is {target} in every context, at temperature 1, with a window of 2. The test gets six chances:
  each method with fixed drafts, with sampled drafts and with the engine's draft sampler.

| Fault | Battery | Case | Checks that fail | Trials | Marginals |
|---|---|---|---|--:|---|
"""


class Row(Record):
    control: str
    catch: CaseResult | None
    trials: int | None
    marginal: bool

    def __str__(self) -> str:
        battery = ["**missed**", "", "", ""]
        if self.catch:
            trials = f"{self.trials:,}" if self.trials else "-"
            battery = ["caught", f"`{self.catch.name}`", ", ".join(failed(self.catch)), trials]
        return f"| {' | '.join([self.control, *battery, 'caught' if self.marginal else 'missed'])} |\n"


def controls() -> list[Case]:
    cases = [case for suite in ("controls", "gpu") for case in load_suite(f"builtin:{suite}").cases]
    faulty = [case for case in cases if case.expect != "pass" and case.name[:2].isdigit()]
    patched = (case for case in faulty if case.verifier.patches and case.name != SCALED_DOWN)
    return sorted(patched, key=lambda case: case.name)


def failed(result: CaseResult | None) -> list[str]:
    return [check for check, finding in result.checks.items() if finding.status == "fail"] if result else []


def features(case: Case) -> set[str]:
    """Return what a case exercises. That only orders the search, which tries every case in the end."""
    flags = {"q": case.has_q, "engine": case.engine_noise, "padding": case.q_padding, "probes": case.probes}
    flags["dead rows"] = getattr(case.window, "dead_rows", False)
    flags |= {
        "unseeded": case.seeds == "none",
        "sliced": case.logit_padding,
        f"{case.logprobs}": case.logprobs,
    }
    flags[case.proposal.kind] = isinstance(case.proposal, TreeProposal)
    return {case.method, *in_use(case.mix), *(name for name, is_set in flags.items() if is_set)}


def first_catch(control: Case, workers: Workers) -> tuple[CaseResult | None, int | None]:
    assert control.expect != "pass"
    suite, fitting = battery([control.verifier], probes=True), set(control.expect.fail)
    for case in sorted(suite.cases, key=lambda case: len(features(control) - features(case))):
        if (result := run(suite, case.name, None, workers)) and fitting.intersection(failed(result)):
            return result, least_trials(suite, result, fitting, workers)
    return None, None


def least_trials(suite: Suite, result: CaseResult, fitting: set[str], workers: Workers) -> int | None:
    trials = 1
    while trials < result.trials and fitting.isdisjoint(failed(run(suite, result.name, trials, workers))):
        trials *= 4
    return min(trials, result.trials) if trials > 1 else None


def run(suite: Suite, case: str, trials: int | None, workers: Workers) -> CaseResult | None:
    """Run one case, and return its result, or None if it is left out."""
    options = RunOptions(cases=(case,), trials=trials, backend="native", diagnose=False)
    return next(iter(audit(suite, options, workers).cases), None)


def marginals_fail(verifier: VerifierSpec, backend: Backend) -> bool:
    engine = load(verifier)
    toy = {"name": "marginals", "verifier": verifier, "target": {"rows": [TWO_TOKENS]}, "window": 2}
    for method, proposal in product(("standard", "block"), PROPOSALS):
        case = Case.model_validate(toy | {"method": method, "proposal": proposal, "trials": MARGINAL_TRIALS})
        driver, plan = open_driver(case, engine, backend), plan_chunks(case, seed=0)
        tally = sum((driver.count(plan.chunk(number)) for number in range(plan.chunks)), Tally())
        for counts in tally.tables["positions"][0] if tally.trials else ():
            expected = [tally.trials * chance for chance in TWO_TOKENS]
            if ((counts - expected) ** 2 / expected).sum() > MARGINAL_LIMIT:
                return True
    return False


def main(out: Path) -> None:
    backend, rows = open_backend("native"), []
    if marginals_fail(VerifierSpec(adapter="reference"), backend):
        raise SystemExit("The marginal test fails the reference verifier itself.")
    with Workers(1) as workers:
        for control in controls():
            if not (saved := out / f"{control.name}.json").exists():
                catch, trials = first_catch(control, workers)
                marginal = marginals_fail(control.verifier, backend)
                row = Row(control=control.name, catch=catch, trials=trials, marginal=marginal)
                write_atomically(saved, row.model_dump_json())
            rows.append(Row.model_validate_json(saved.read_bytes()))
            print(rows[-1], end="", flush=True)
    kinds = {row.control[:2] for row in rows}
    heading = HEADING.format(
        device=backend.describe(),
        kinds=len(kinds),
        battery=len(kinds - {row.control[:2] for row in rows if not row.catch}),
        marginal=len(kinds - {row.control[:2] for row in rows if not row.marginal}),
        trials=MARGINAL_TRIALS,
        limit=MARGINAL_LIMIT,
        target=TWO_TOKENS,
    )
    (DATA / "reports" / "faults.md").write_text(heading + "".join(map(str, rows)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
