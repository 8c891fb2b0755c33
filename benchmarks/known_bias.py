"""Pairs random verifiers whose bias is known exactly: the bound must cover it, and false alarms be rare.

python benchmarks/known_bias.py [VERIFIERS [TRIALS]]
"""

import itertools
import json
import os
import sys
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np

from draftaudit.backends import open_backend
from draftaudit.cases.load import load_suite
from draftaudit.checks.base import Bound, Counts
from draftaudit.checks.paired import CHECK
from draftaudit.checks.paired.pairing import pair
from draftaudit.checks.paired.pilot import find_roles
from draftaudit.simulate.chunks import Chunk
from draftaudit.simulate.drivers import open_driver
from draftaudit.verifiers import loading

ALPHA = 0.05
TOKENS, WINDOW, LENGTH = 3, 2, 3
VERIFIER = {
    "adapter": "function",
    "path": str(Path(__file__).resolve().with_name("adjustable_kernel.py")),
    "options": {"function": "verify"},
}


class Faults(NamedTuple):
    lenience: float = 0.0  # added to p / q
    rotation: float = 0.0  # added to the coin, modulo 1: another coupling, and no bias
    share: float = 1.0  # of q, in the residual
    peek: float = 0.0  # a coin below this is looked at, and another key is used instead
    stuck: float = 0.0  # this share of the requests read one key for all their coins


def random_faults(kind, rng):
    size = float(10 ** rng.uniform(-3.5, -1))
    sizes = {
        "lenience": size,
        "rotation": size,
        "share": 1 - size,
        "peek": size,
        "stuck": round(size * 2**16) / 2**16,
    }
    return Faults(**{kind: sizes[kind]}) if kind in sizes else Faults()


def exact_bias(p, q, faults):
    """The total variation of the whole text, by listing every way to write it."""
    ratio = (p / q + faults.lenience).clip(0, 1)
    law = (1 - faults.stuck) * _law(p, q, (ratio - faults.peek).clip(0) + faults.peek * ratio, faults.share)
    for low, high in itertools.pairwise(np.unique([0, 1, *ratio.ravel()]) if faults.stuck else ()):
        law += faults.stuck * (high - low) * _law(p, q, ratio > low, faults.share)
    return np.abs(law - _law(p, p, np.ones_like(p), 0)).sum() / 2


def _law(p, q, chance, share):
    """Of the texts, if a draft x after the token c is accepted with `chance[c, x]`."""
    residual = (p - share * q).clip(0)
    replaced = (q * (1 - chance)).sum(1, keepdims=True) * residual / residual.sum(1, keepdims=True)

    def rest(text, last, step):
        if not text:
            return 1.0
        token, text = text[0], text[1:]
        if step == WINDOW:
            return p[last, token] * rest(text, token, 0)
        kept = q[last, token] * chance[last, token] * rest(text, token, step + 1)
        return kept + replaced[last, token] * rest(text, token, 0)

    return np.array([rest(text, 0, 0) for text in itertools.product(range(TOKENS), repeat=LENGTH)])


def case_of(**keys):
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text(json.dumps({"version": 1, "cases": [{"name": "paired", **keys}]}))
        return load_suite(suite).cases[0]


def judged(driver, tally, alpha):
    """The finding, with its bound however large."""
    loaded = driver.loaded
    strata = ("",) * len(loaded.case.mix)
    counts = Counts(tally, loaded.target.law, loaded.layout, strata, (), Bound(1, ""), 1, {"paired": 1})
    return CHECK.judge(counts, alpha)


def audits(verifiers, trials):
    """Gives the kind of each verifier, its exact bias, and its finding.

    All use the roles of the faultless one, so that no pilot can turn a gross fault away.
    """
    backend, rng, engine, roles = open_backend("native"), np.random.default_rng(0), None, None
    for number, kind in zip(range(verifiers), itertools.cycle(("none", *Faults._fields))):
        p, q = (0.05 + 0.85 * rng.dirichlet([1] * TOKENS, TOKENS) for _ in "pq")
        proposal, faults = {"kind": "sampled", "rows": q.tolist()}, random_faults(kind, rng)
        case = case_of(
            verifier=VERIFIER, target={"rows": p.tolist()}, proposal=proposal, window=WINDOW, length=LENGTH
        )
        with mock.patch.dict(os.environ, FAULTS=json.dumps(faults)), backend.running():
            engine = engine or loading.load(case.verifier, None)
            driver = open_driver(case, engine, backend)
            roles = roles or find_roles(driver.loaded)
            tally = driver.count(Chunk(1, 0, trials, 8192, 2 * number), (), [partial(pair, plan=roles)])
        yield kind, exact_bias(p, q, faults), judged(driver, tally, ALPHA)


def main(verifiers=240, trials=50_000):
    run, missed, failed = Counter(), Counter(), Counter()
    for kind, bias, finding in audits(verifiers, trials):
        kind = f"{kind}, {'biased' if bias > 1e-12 else 'lossless'}"
        run[kind] += 1
        missed[kind] += finding.bound < bias
        failed[kind] += finding.status == "fail"
    print(f"{trials:,} trials each, at alpha {ALPHA}.\n")
    print("| Fault | Verifiers | Bound below the bias | Failed |\n|---|--:|--:|--:|")
    for kind in run:
        print(f"| {kind} | {run[kind]} | {missed[kind]} | {failed[kind]} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
