import itertools
from fractions import Fraction as F

import numpy as np
import pytest
import torch
from transformers import MinPLogitsWarper, TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from draftaudit.errors import InputError
from draftaudit.toy.chain import as_served
from draftaudit.toy.law import OTHER, exact_law
from draftaudit.toy.proposals import AliasTable


def test_a_second_order_chain_matches_exact_arithmetic(make_case):
    rows = [[F(1, 2), F(1, 2)], [F(1, 4), F(3, 4)], [F(1), F(0)], [F(1, 8), F(7, 8)]]
    target = {"rows": [[float(p) for p in row] for row in rows]}
    _, law = exact_law(make_case(target=target, proposal={"kind": "power", "power": 0}, prompt={"token": 1}))
    expected = []
    for tokens in itertools.product((0, 1), repeat=4):
        text = (1, 1, *tokens)
        expected.append(float(np.prod([rows[2 * text[i] + text[i + 1]][text[i + 2]] for i in range(4)])))
    assert law.sequences(0, 4) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(5))
def test_truncation_matches_transformers(make_case, seed):
    target = {"kind": "random", "tokens": 12, "seed": seed}
    settings = {"temperature": 0.7, "min_p": 0.05, "top_k": 7, "top_p": 0.85}
    chain, law = exact_law(make_case(target=target, proposal={"kind": "power", "power": 0}, **settings))
    scores = torch.tensor(chain.logits)
    for warper in (
        TemperatureLogitsWarper(0.7),
        MinPLogitsWarper(0.05),
        TopKLogitsWarper(7),
        TopPLogitsWarper(0.85),
    ):
        scores = warper(None, scores)
    assert law.probabilities[0] == pytest.approx(scores.softmax(-1).numpy(), abs=1e-12)


def test_a_huge_presence_penalty_leaves_only_permutations(make_case):
    _, law = exact_law(make_case(target={"rows": [[1 / 3] * 3]}, presence_penalty=100, length=3))
    distinct = [len(set(tokens)) == 3 for tokens in itertools.product(range(3), repeat=3)]
    assert law.sequences(0, 3) == pytest.approx(np.array(distinct) / 6, abs=1e-7)


@pytest.mark.parametrize("cut", [{"top_k": 2}, {"top_p": 0.75}, {"min_p": 0.5}])
def test_a_cut_on_a_tie_is_refused(make_case, cut):
    with pytest.raises(InputError, check=lambda error: error.code == "input.tie"):
        exact_law(make_case(target={"rows": [[0.5, 0.25, 0.25]]}, **cut))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_logits_are_rounded_as_torch_rounds_them(make_case, dtype):
    logits = np.append(np.random.default_rng(0).normal(0, 10, 10_000), -np.inf)
    expected = torch.tensor(logits + 3).float().to(getattr(torch, dtype)).double().numpy()
    assert np.array_equal(as_served(logits, make_case(dtype=dtype, logit_shift=3)), expected)


def test_a_placed_toy_straddles_a_tile_boundary_and_forbids_the_rest(make_case):
    _, law = exact_law(make_case(vocabulary={"size": 151_936}))
    assert law.ids.tolist() == [131_071, 131_072, 151_935, OTHER]
    assert not law.probabilities[..., -1].any()


def test_an_alias_table_draws_its_rows_and_never_a_zero():
    rows = np.array([[0.7, 0, 0.3, 0], [0.01, 0.04, 0.15, 0.8]])
    which = torch.arange(400_000) % 2
    drawn = AliasTable(rows, "cpu").sample(which, torch.Generator().manual_seed(0))
    shares = torch.bincount(which * 4 + drawn).view(2, 4).numpy() / 200_000
    assert shares == pytest.approx(rows, abs=0.005)
    assert not shares[rows == 0].any()
