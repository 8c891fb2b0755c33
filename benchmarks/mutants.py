"""Runs the standard battery on mutants of vLLM and on harmless edits to it, and writes reports/mutants.md.

python benchmarks/mutants.py DIR

Results are kept in DIR, and a second run goes on from them. mutants.yaml holds the harmless edits, and an
explanation of each mutant that wasn't caught, under FILE:LINE:COLUMN, FILE:LINE or FILE:FUNCTION.
"""

import sys
from collections import Counter
from pathlib import Path

import yaml

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.schema import Suite
from draftaudit.execution.workers import Workers
from draftaudit.plan.options import RunOptions
from draftaudit.plan.suites import battery
from draftaudit.report import text
from draftaudit.report.model import Report
from draftaudit.run.audit import audit
from draftaudit.storage import DATA
from draftaudit.tools.mutate.campaign import MutateOptions, mutate
from draftaudit.tools.mutate.results import FATES, MutantResult, MutateResults

VLLM = {"adapter": "vllm", "package": "vllm==0.35.0"}
COUNT, SEED = 150, 3  # take a new seed whenever the battery has been changed to catch a sample
NOTES = yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text())
VERDICTS = {
    "equivalent": "It can't change the tokens of a valid request.",
    "lossless": "It changes which tokens a seed gives, but not their law.",
    "out of scope": "It matters only with a feature or an input that these cases don't send.",
    "missed": "It biases the tokens, by less than the battery can see.",
}


def place(mutant: MutantResult) -> str:
    return f"{mutant.file.rpartition('/')[2]}:{mutant.line}"


def code(source: str) -> str:
    return f"`{source if len(source) <= 48 else f'{source[:22]} … {source[-23:]}'}`".replace("|", r"\|")


def edit(mutant: MutantResult) -> str:
    return f"{place(mutant)} | {code(mutant.before)} to {code(mutant.after)}"


def note(mutant: MutantResult) -> list[str]:
    exact = mutant.name.split()[0].rpartition("/")[2]
    keys = exact, place(mutant), f"{exact.partition(':')[0]}:{mutant.function}"
    return next((NOTES["survivors"][key] for key in keys if key in NOTES["survivors"]), [])


def explained(results: MutateResults) -> list[tuple[MutantResult, str, str]]:
    """Return each mutant that was neither caught nor broken, with its verdict and the reason."""
    uncaught = [mutant for mutant in results.mutants if mutant.fate not in ("caught", "broken")]
    if missing := [mutant for mutant in uncaught if not note(mutant)]:
        raise SystemExit("\n".join(["Explain these in mutants.yaml:", *(m.name for m in missing)]))
    rows = [(mutant, *note(mutant)) for mutant in uncaught]
    return sorted(rows, key=lambda row: (-list(VERDICTS).index(row[1]), row[0].file, row[0].line))


def render(results: MutateResults, harmless: Report, original: Suite) -> str:
    rows, fates = explained(results), Counter(mutant.fate for mutant in results.mutants)
    verdicts, caught = Counter(verdict for _, verdict, _ in rows), fates["caught"]

    quick = {case.name for case in original.cases if case.quick}
    by_quick = sum(m.fate == "caught" and m.case in quick and m.check != "probes" for m in results.mutants)
    failing = [f"`{case.name}`" for case in original.cases if case.name in results.baseline.unusable]
    accused = {case.name for case in harmless.cases if case.failures} - set(results.baseline.unusable)

    def share(others: int) -> str:
        return f"{caught} of {caught + others} ({caught / (caught + others):.1%})"

    lines = [
        f"# Mutants of {results.baseline.label}",
        "",
        f"Written by `python benchmarks/mutants.py DIR` on {results.device}. It tried {len(results.mutants)} "
        f"mutants, drawn at random with seed {SEED} from the {results.possible:,} that are possible. "
        "[docs/battery.md](../docs/battery.md#mutants) explains the method. "
        "The cases of the engine's own loop aren't tried.",
        "",
        "| Fate | Mutants | Meaning |",
        "|---|--:|---|",
        *(f"| {fate} | {fates[fate]} | It {meaning}. |" for fate, meaning in FATES.items()),
        "",
        "| Of the mutants that | Caught |",
        "|---|--:|",
        f"| changed any token, or failed a check | {share(fates['survived'])} |",
        f"| are faults on the inputs that these cases send | {share(verdicts['missed'])} |",
        f"| are faults on any input | {share(verdicts['missed'] + verdicts['out of scope'])} |",
        "",
        "The first row is measured. The others rest on the verdicts below, which are model-labelled.",
        "",
        f"The cases of `check --quick` are tried first, and caught {by_quick} of the {caught} "
        f"({by_quick / caught:.1%}). They were chosen before this sample was drawn.",
        "",
        f"The original fails {', '.join(failing)} and {len(results.baseline.unusable) - len(failing)} probes "
        "of other cases, so those caught nothing.",
        "",
        "## Harmless edits",
        "",
        f"With all of these applied at once, the battery without probes gave {text.totals(harmless)}. "
        f"Of the failed cases, {len(accused)} pass on the original.",
        "",
        *(f"- {entry['what']}" for entry in NOTES["harmless"]),
        "",
        "## Not caught",
        "",
        *(f"- **{verdict}** ({verdicts[verdict]}): {meaning}" for verdict, meaning in VERDICTS.items()),
        "",
        "| Place | Edit | Fate | Verdict | Why |",
        "|---|---|---|---|---|",
        *(f"| {edit(mutant)} | {mutant.fate} | {verdict} | {why} |" for mutant, verdict, why in rows),
        "",
        "## Caught",
        "",
        "| Place | Edit | Case | Check |",
        "|---|---|---|---|",
        *(
            f"| {edit(mutant)} | {mutant.case} | {mutant.check} |"
            for mutant in sorted(results.mutants, key=lambda mutant: (mutant.file, mutant.line))
            if mutant.fate == "caught"
        ),
    ]
    return "\n".join(lines) + "\n"


def main(out: Path) -> None:
    original = battery([VerifierSpec.model_validate(VLLM)], probes=True)
    patches = [{key: entry[key] for key in ("file", "find", "replace")} for entry in NOTES["harmless"]]
    edited = battery([VerifierSpec.model_validate(VLLM | {"patches": patches})], probes=False)
    with Workers(1, time_limit=60) as workers:
        choices = MutateOptions(out=out, count=COUNT, seed=SEED, resume=True)
        results = mutate(original, choices, workers, lambda m: print(m.fate, m.name, flush=True))
        harmless = audit(edited, RunOptions(out=out, resume=True, backend="native"), workers)
    (DATA / "reports" / "mutants.md").write_text(render(results, harmless, original))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
