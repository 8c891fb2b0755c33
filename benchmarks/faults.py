"""Runs the standard battery on each known kind of fault, and writes reports/faults.md.

python benchmarks/faults.py DIR

Each fault's row is kept in DIR, and a second run goes on from them.
"""

import sys
from pathlib import Path

from draftaudit.cases.load import load_suite
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.checks.finding import Record
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery
from draftaudit.report.model import CaseResult
from draftaudit.run.audit import audit
from draftaudit.storage import DATA, write_atomically

HEADING = """\
# The standard battery against known faults

Written by `python benchmarks/faults.py DIR` on {device}.

Each fault is a patch on the reference verifier, from `audits/controls.yaml`, and
[docs/battery.md](../docs/battery.md#kinds-of-fault) describes it. Faults that lie in a case's own proposal,
or that take a GPU, aren't listed. Probes run only for the faults whose control must fail them.

| Plan | Faults caught, of {faults} |
|---|--:|
| `check` | {whole} |
| `check --quick` | {quick} |

Each row gives a case that catches the fault, from the quick plan if that has one.

| Fault | Case | Quick | Checks that fail | Trials |
|---|---|---|---|--:|
"""
ON_A_GPU = "09-sixteen-bit-tail"  # its control is scaled down, and gpu.yaml has the fault as it was shipped


class Row(Record):
    control: str
    catch: CaseResult | None
    quick: bool = False

    def __str__(self) -> str:
        cells = ["**missed**", "", "", ""]
        if catch := self.catch:
            cells = [
                f"`{catch.name}`",
                "yes" if self.quick else "no",
                ", ".join(catch.failures),
                f"{catch.trials:,}",
            ]
        return f"| {' | '.join([self.control, *cells])} |\n"


def controls() -> list[Case]:
    cases = load_suite("builtin:controls").cases
    faulty = (case for case in cases if case.expect != "pass" and case.verifier.patches)
    return sorted((case for case in faulty if case.name != ON_A_GPU), key=lambda case: case.name)


def features(case: Case) -> set[str]:
    """Return what a case exercises. That only orders the search."""
    flags = {"q": case.has_q, "engine": case.engine_noise, "padding": case.q_padding, "probes": case.probes}
    flags["dead rows"] = getattr(case.window, "dead_rows", False)
    flags |= {
        "unseeded": case.seeds == "none",
        "sliced": case.logit_padding,
        f"{case.logprobs}": case.logprobs,
    }
    flags |= {"narrow q": case.q_lacks, "greedy": any(not kind.temperature for kind in case.mix)}
    flags |= {"tree": case.is_tree, getattr(case.proposal, "siblings", "top"): case.is_tree}
    flags["chosen"] = any(isinstance(top, tuple) for top in case.top_logprobs)
    return {case.method, *in_use(case.mix), *(name for name, is_set in flags.items() if is_set)}


def first_catch(control: Case, workers: Workers) -> Row:
    assert control.expect != "pass"
    suite = battery([control.verifier], probes="probes" in control.expect.fail)
    cases = (case for case in suite.cases if case.is_tree == control.is_tree)
    for case in sorted(cases, key=lambda case: (not case.quick, len(features(control) - features(case)))):
        options = RunOptions(cases=(case.name,), backend="native", diagnose=False)
        for result in audit(suite, options, workers).cases:
            if result.failures:
                return Row(control=control.name, catch=result, quick=case.quick)
    return Row(control=control.name, catch=None)


def main(out: Path) -> None:
    rows = []
    with Workers(1) as workers:
        device = workers.describe("native").result().device
        for control in controls():
            if not (saved := out / f"{control.name}.json").exists():
                write_atomically(saved, first_catch(control, workers).model_dump_json())
            rows.append(Row.model_validate_json(saved.read_bytes()))
            print(rows[-1], end="", flush=True)
    caught = {"whole": sum(bool(row.catch) for row in rows), "quick": sum(row.quick for row in rows)}
    heading = HEADING.format(device=device, faults=len(rows), **caught)
    (DATA / "reports" / "faults.md").write_text(heading + "".join(map(str, rows)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
