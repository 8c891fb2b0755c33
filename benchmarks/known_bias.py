"""Pairs random verifiers whose bias is known exactly: the bound must cover it, and false alarms be rare.

python benchmarks/known_bias.py [VERIFIERS [TRIALS]]

It pairs that many verifiers of chains, and as many of trees.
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
from draftaudit.checks.keys.study import study_keys
from draftaudit.checks.paired import CHECK
from draftaudit.checks.paired.pairing import pair
from draftaudit.checks.paired.role_search import find_roles
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import Chunk
from draftaudit.verifiers import loading

ALPHA = 0.05
TOKENS, DEPTH, LENGTH = 3, 2, 3
VERIFIER = {"adapter": "function", "path": str(Path(__file__).resolve().with_name("adjustable_kernel.py"))}


class Faults(NamedTuple):
    lenience: float = 0.0  # added to what the coin must be below
    rotation: float = 0.0  # added to the coin, modulo 1: another coupling, and no bias
    share: float = 1.0  # of q, or of the siblings, that the residual loses
    peek: float = 0.0  # a coin below this is looked at, and another key is used instead
    stuck: float = 0.0  # this share of the requests read one key for all their coins
    aliased: float = 0.0  # for this share of the requests, the coins' keys differ and give the same word
    halves: float = 0.0  # if 1, two neighbouring coins are the halves of one word, which is no fault


def random_faults(kind, rng):
    size = float(10 ** rng.uniform(-3.5, -1))
    sizes = {
        "lenience": size,
        "rotation": size,
        "share": 1 - size,
        "peek": size,
        "stuck": round(size * 2**16) / 2**16,
        "aliased": round(size * 2**16) / 2**16,
        "halves": 1.0,
    }
    return Faults(**{kind: sizes[kind]}) if kind in sizes else Faults()


class Chain:
    """Models a verifier of sampled drafts, each accepted if its coin is below p / q."""

    function = "verify"

    def __init__(self, p, q, faults):
        self.keys = {"proposal": {"kind": "sampled", "rows": q.tolist()}, "window": DEPTH}
        self.limits = (p / q + faults.lenience).clip(0, 1)
        self._q, self._residual = q, (p - faults.share * q).clip(0)

    def steps(self, below):
        """Return, for each step, the chance to keep draft x after token c and the residual, both by [c, x].

        `below` is the chance that a coin is below each of the `limits`.
        """
        return [(self._q * below, self._residual)] * DEPTH


class Tree:
    """Models target-only verification of q's two likeliest tokens, and below each of them q's likeliest."""

    function, branching = "verify_tree", (2, 1)

    def __init__(self, p, q, faults):
        self.keys = {
            "proposal": {"kind": "tree", "rows": q.tolist(), "branching": self.branching},
            "window": 4,
        }
        self._p, self._share, order = p, faults.share, np.argsort(-q)
        self._rank = np.argsort(order)
        self.limits = (np.take_along_axis(p, order, 1).cumsum(1) + faults.lenience).clip(0, 1)

    def steps(self, below):
        chance = np.take_along_axis(np.diff(below, prepend=0), self._rank, 1)
        drafted = [self._rank < siblings for siblings in self.branching]
        return [(chance * mask, self._p * (1 - self._share * mask)) for mask in drafted]


def exact_bias(p, shape, faults):
    """Return the total variation of the whole text, by listing every way to write it."""
    limits, one_coin = shape.limits, faults.stuck + faults.aliased
    law = (1 - one_coin) * _law(p, shape.steps((limits - faults.peek).clip(0) + faults.peek * limits))
    for low, high in itertools.pairwise(np.unique([0, 1, *limits.ravel()]) if one_coin else ()):
        law += one_coin * (high - low) * _law(p, shape.steps(1.0 * (limits > low)))
    return np.abs(law - _law(p, [])).sum() / 2


def _law(p, steps):
    def rest(text, last, step):
        if not text:
            return 1.0
        token, text = text[0], text[1:]
        if step == len(steps):
            return p[last, token] * rest(text, token, 0)
        kept, residual = (table[last] for table in steps[step])
        replaced = (1 - kept.sum()) * residual[token] / residual.sum()
        return kept[token] * rest(text, token, step + 1) + replaced * rest(text, token, 0)

    return np.array([rest(text, 0, 0) for text in itertools.product(range(TOKENS), repeat=LENGTH)])


def case_of(**keys):
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.yaml")
        suite.write_text(json.dumps({"version": 1, "cases": [{"name": "paired", **keys}]}))
        return load_suite(suite).cases[0]


def judged(driver, tally, alpha):
    """Return the paired finding, with its bound however large."""
    loaded = driver.loaded
    strata = ("",) * len(loaded.case.mix)
    counts = Counts(tally, loaded.target.law, loaded.layout, strata, (), Bound(1, ""), 1, {"paired": 1})
    return CHECK.judge(counts, alpha)


def audits(drafts, verifiers, trials):
    """Yield the kind of each verifier, its exact bias, and its finding.

    All use the roles of the faultless one, so that a gross fault is paired too. Those that split a word
    go through the `keys` check as well.
    """
    backend, rng, engine, roles = open_backend("native"), np.random.default_rng(0), None, None
    for number, kind in zip(range(verifiers), itertools.cycle(("none", *Faults._fields))):
        p, q = (0.05 + 0.85 * rng.dirichlet([1] * TOKENS, TOKENS) for _ in "pq")
        shape = drafts(p, q, faults := random_faults(kind, rng))
        verifier = VERIFIER | {"options": {"function": shape.function}}
        case = case_of(verifier=verifier, target={"rows": p.tolist()}, length=LENGTH, **shape.keys)
        with mock.patch.dict(os.environ, FAULTS=json.dumps(faults)), backend.running():
            engine = engine or loading.load(case.verifier, None)
            driver = open_driver(case, engine, backend)
            roles = roles or find_roles(driver.loaded)
            tally = driver.count(Chunk(1, 0, trials, 8192, 2 * number), (), [partial(pair, plan=roles)])
            finding = judged(driver, tally, ALPHA)
            if faults.halves and (keys := study_keys(driver.loaded, number, 12, ALPHA)).status == "fail":
                finding = finding.turned("fail", str(keys.reason), keys.code)
        yield kind, exact_bias(p, shape, faults), finding


def main(verifiers=240, trials=50_000):
    run, missed, failed = Counter(), Counter(), Counter()
    for drafts in (Chain, Tree):
        for kind, bias, finding in audits(drafts, verifiers, trials):
            kind = f"{drafts.__name__}: {kind}, {'biased' if bias > 1e-12 else 'lossless'}"
            run[kind] += 1
            missed[kind] += finding.bound < bias
            failed[kind] += finding.status == "fail"
    print(f"{trials:,} trials each, at alpha {ALPHA}.\n")
    print("| Fault | Verifiers | Bound below the bias | Failed |\n|---|--:|--:|--:|")
    for kind in run:
        print(f"| {kind} | {run[kind]} | {missed[kind]} | {failed[kind]} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
