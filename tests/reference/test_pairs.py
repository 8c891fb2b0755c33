"""audits/pairs.yaml is what its generator writes, and every pair of features meets in it."""

import itertools

from tools import make_pairs
from tools.make_pairs import FEATURES, PARAMETERS


def test_the_file_is_current():
    assert make_pairs.FILE.read_text() == make_pairs.text()


def test_every_pair_meets_in_a_case_in_which_both_matter():
    rows = [row for row in make_pairs.rows() if make_pairs.counts(row)]
    met = {pair for row in rows for pair in itertools.combinations(sorted(row.items()), 2)}
    choices = [
        (name, choice) for name, some in (FEATURES | {"parameter": PARAMETERS}).items() for choice in some
    ]
    missing = {pair for pair in itertools.combinations(sorted(choices), 2) if pair[0][0] != pair[1][0]} - met
    assert missing == {
        (("logprobs", "raw"), ("parameter", "grammar")),
        *((("parameter", name), ("temperature", "greedy")) for name in ("top-k", "top-p", "min-p")),
    }
