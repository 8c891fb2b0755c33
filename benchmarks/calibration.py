"""Measures how often `law` and `calls` fail exact samples, and how often their bounds are too low.

python benchmarks/calibration.py [--samples N]

No verifier runs: each sample is a whole tally, drawn from a law that is known.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from draftaudit.cases.parsing.document import Place
from draftaudit.cases.schema import Case, Suite
from draftaudit.checks.calls.evidence import CallCounts
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import bias_bound, find_bias
from draftaudit.drivers.chunks import ChunkPlan
from draftaudit.drivers.tally import Tally, TallyLayout
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import plan_case
from draftaudit.report.model import Provenance
from draftaudit.run.evidence import Evidence, settings_of
from draftaudit.run.verdict import Judgement, is_settled, judge, looks
from draftaudit.toy.law import exact_law

TARGETS = {
    "flat": ([[1 / 3] * 3] * 3, 4),
    "skewed": ([[0.97, 0.02, 0.01], [0.2, 0.5, 0.3], [0.01, 0.01, 0.98]], 4),
    "sparse": ([[0.9, 0.0999, 1e-4, 0], [0, 0.5, 0, 0.5], [1e-3, 0, 0.999, 0], [0.25] * 4], 6),
}
ALPHAS = (1e-2, 1e-3, 1e-4)


class Sampler:
    """Draws tallies from a known chain, to be judged against the target `rows`."""

    def __init__(self, rows: list, length: int, bias: float = 0.0, seed: int = 0) -> None:
        """Move the share `bias` of each row's mass to its likeliest token."""
        self.case = Case.model_validate(
            {"name": "exact", "verifier": {"adapter": "reference"}, "target": {"rows": rows}, "window": 1}
            | {"proposal": {"kind": "fixed", "next": [0]}, "length": length}
        )
        self.law = exact_law(self.case)[1]
        self.layout = TallyLayout.of(self.law, 1, length)
        target, tokens = self.law.probabilities[0], len(rows)
        biased = (1 - bias) * target + bias * np.eye(tokens)[target.argmax(1)]
        self._sequences = np.array(list(itertools.product(range(tokens), repeat=length)))
        self._before = np.pad(self._sequences[:, :-1], ((0, 0), (1, 0)))
        self._chances = biased[self._before, self._sequences].prod(1)
        self.variation = np.abs(self._chances - target[self._before, self._sequences].prod(1)).sum() / 2
        self._rng = np.random.default_rng(seed)

    def tally(self, trials: int) -> Tally:
        counts = self._rng.multinomial(trials, self._chances)
        seen, tokens, length = counts > 0, self.layout.classes, self.layout.length

        def table(rows: np.ndarray, size: int) -> np.ndarray:
            cells = (rows * tokens + self._sequences[seen]).ravel()
            return (
                np.bincount(cells, counts[seen].repeat(length), size * tokens)
                .astype(int)
                .reshape(1, size, -1)
            )

        twins = [[trials // 2, self._rng.binomial(trials // 2, (self._chances**2).sum())]]
        tables = {
            "positions": table(np.arange(length), length),
            "transitions": table(self._before[seen], tokens),
        }
        return Tally(trials, tables=tables | {"sequences": counts[None], "twins": np.array(twins)})

    def p_value(self, trials: int) -> float:
        return find_bias(self.tally(trials), self.law, self.layout).p_value

    def bound(self, trials: int, alpha: float) -> float:
        return bias_bound(self.tally(trials), self.law, self.layout, alpha).value

    def stopped_early(self, alpha: float, tolerance: float) -> Judgement:
        """Return the judgement with which `trials: auto` would end, on chunks of 1,000 trials."""
        case, path = self.case.model_copy(update={"tolerance": tolerance}), Path("exact.yaml")
        suite = Suite(path, alpha, (case,), {case.name: Place(path, 1)})
        terms = settings_of(plan_case(case, suite, RunOptions(), "native"))
        evidence = Evidence(
            terms, Provenance(label="", adapter=""), plan=ChunkPlan(10**6, 1000, 1, 0), law=self.law
        )
        evidence.findings = dict.fromkeys(("acceptance", "drafts"), Finding(status="skipped"))
        for look in looks(evidence):
            evidence.tally += self.tally(1000 * look - evidence.tally.trials)
            if is_settled(evidence):
                break
        return judge(evidence)


def struck_calls(rate: float, calls: int, runs: int, alpha: float) -> tuple[int, int]:
    """Count the runs in which a call stands out, and those in which the bound of `calls` is too low.

    Each call has 64 requests. A share `rate` of the calls give all of them a token that should have 20%.
    """
    rng, chances = np.random.default_rng(300), np.array([[[0.2, 0.8]]])
    odd = too_low = 0
    for _ in range(runs):
        zeros = np.where(rng.random(calls) < rate, 64, rng.binomial(64, 0.2, calls))
        counts = CallCounts(chances)
        counts.add(np.stack([zeros, 64 - zeros], -1)[:, None, None])
        odd += counts.oddest.p_value <= alpha
        too_low += counts.bound(alpha) < 0.8 * rate
    return odd, too_low


def report(samples: int) -> Iterator[str]:
    yield f"False alarms in {samples:,} exact samples a row, at each alpha\n"
    yield f"{'target':8}{'trials':>14}" + "".join(f"{alpha:>9g}" for alpha in ALPHAS)
    totals = np.zeros(len(ALPHAS), int)
    rows = list(itertools.product(TARGETS.items(), (100, 3000, 10**6, 10**9)))
    for seed, ((name, target), trials) in enumerate(rows):
        sampler = Sampler(*target, seed=seed)
        alarms = (np.array([sampler.p_value(trials) for _ in range(samples)])[:, None] <= ALPHAS).sum(0)
        totals += alarms
        yield f"{name:8}{trials:14,}" + "".join(f"{count:9}" for count in alarms)
    yield f"{'all':22}" + "".join(f"{count:9}" for count in totals)
    yield f"{'allowed':22}" + "".join(f"{alpha * samples * len(rows):9g}" for alpha in ALPHAS)

    runs, alpha = samples // 20, 0.05
    yield f"\nWith `trials: auto` and tolerance 0.03, {runs:,} runs a row."
    yield f"Alpha {alpha} allows {alpha * runs:g}.\n"
    yield f"{'target':8}{'false alarms':>14}{'true bias':>12}{'bound too low':>16}"
    for name, target in TARGETS.items():
        exact, biased = Sampler(*target, seed=100), Sampler(*target, bias=0.01, seed=101)
        alarms = sum(exact.stopped_early(alpha, 0.03).findings["law"].status == "fail" for _ in range(runs))
        misses = sum(biased.stopped_early(alpha, 0.03).bound.value < biased.variation for _ in range(runs))
        yield f"{name:8}{alarms:14}{biased.variation:12.4f}{misses:16}"

    runs = samples // 10
    yield f"\nThe bound at a fixed count, {runs:,} samples a row."
    yield f"Alpha {alpha} allows {alpha * runs:g} too low.\n"
    yield f"{'target':8}{'trials':>14}{'true bias':>12}{'median bound':>14}{'too low':>9}"
    for (name, target), (trials, bias) in itertools.product(TARGETS.items(), [(300, 0.3), (10**8, 0.01)]):
        sampler = Sampler(*target, bias=bias, seed=200)
        bounds = np.array([sampler.bound(trials, alpha) for _ in range(runs)])
        misses = (bounds < sampler.variation).sum()
        yield f"{name:8}{trials:14,}{sampler.variation:12.4f}{np.median(bounds):14.4f}{misses:9}"

    yield f"\nFaults that strike whole calls, {runs:,} runs a row."
    yield f"Alpha {alpha} allows {alpha * runs:g} too low, and as many odd calls where none is struck.\n"
    yield f"{'calls':>6}{'struck':>9}{'true bias':>12}{'odd call seen':>15}{'too low':>9}"
    for calls, rate in itertools.product((128, 4096), (0, 1 / 1000, 1 / 50, 1 / 5)):
        odd, misses = struck_calls(rate, calls, runs, alpha)
        yield f"{calls:6,}{rate:9.1%}{0.8 * rate:12.4f}{odd:15}{misses:9}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--samples", type=int, default=10_000, help="for each of 12 rows (%(default)s)")
    for line in report(parser.parse_args().samples):
        print(line, flush=True)
