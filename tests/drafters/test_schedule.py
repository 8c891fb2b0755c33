"""The schedulers against SGLang's, and their effect on the law by exact enumeration."""

import itertools
from collections import Counter
from fractions import Fraction

import pytest
import torch

from draftaudit.drafters.dspark import schedule

A, B = 0, 1
P, Q = (Fraction(3, 4), Fraction(1, 4)), (Fraction(1, 4), Fraction(3, 4))
POLICIES = {
    "threshold": lambda confidence, speeds: schedule.threshold(confidence, 0.5),
    "early-stop": schedule.early_stop,
    "lagged-budget": lambda confidence, speeds: schedule.budgeted(
        confidence, torch.ones_like(confidence), speeds
    ),
    "look-ahead": lambda confidence, speeds: schedule.budgeted(confidence, confidence, speeds),
}


def verified(drafts):
    """The law of what rejection sampling emits, as (tokens, chance)."""
    if not drafts:
        return [((token,), P[token]) for token in (A, B)]
    accept = min(1, P[drafts[0]] / Q[drafts[0]])
    # Only A has p above q, so it is the whole residual.
    return [
        ((A,), 1 - accept),
        *(((drafts[0], *rest), accept * chance) for rest, chance in verified(drafts[1:])),
    ]


def first_two_tokens(policy, speeds, capped):
    """Confidences are 1/2, but the last is 0.9 after A and 0.1 after B. A second round counts as exact."""
    gamma, law = len(speeds) - 1, Counter()
    for drafts in itertools.product((A, B), repeat=gamma):
        confidence = torch.tensor([[[0.5] * (gamma - 1) + [(0.9, 0.1)[drafts[-2]]]]])
        window = int(POLICIES[policy](confidence, torch.tensor(speeds, dtype=torch.float64)))
        drafted = Q[A] ** drafts.count(A) * Q[B] ** drafts.count(B)
        for tokens, chance in verified(drafts if capped else drafts[:window]):
            for following in (A, B):
                law[(*tokens[: window + 1], following)[:2]] += drafted * chance * P[following]
    return law


EXACT = {(first, second): P[first] * P[second] for first in (A, B) for second in (A, B)}
MINIMAL, DEEPER = (1, 0.6, 0.56), (1, 0.534, 0.534, 0.534)


def test_looking_ahead_gives_the_counter_example():
    law = first_two_tokens("look-ahead", MINIMAL, capped=False)
    assert law[A, A] + law[A, B] == Fraction(13, 16) == 0.8125


def test_a_cap_forgives_one_token_of_look_ahead():
    assert first_two_tokens("look-ahead", MINIMAL, capped=True) == EXACT


@pytest.mark.parametrize("capped", [False, True])
def test_two_tokens_of_look_ahead_bias_the_second_token(capped):
    law = first_two_tokens("look-ahead", DEEPER, capped)
    assert (law[A, A] + law[A, B], law[A, A] + law[B, A]) == (0.75, 0.78125)


@pytest.mark.parametrize("policy", ["threshold", "early-stop", "lagged-budget"])
@pytest.mark.parametrize("speeds", [MINIMAL, DEEPER, (1, 0.9, 0.7), (1, 0.9, 0.8, 0.72)])
@pytest.mark.parametrize("capped", [False, True])
def test_the_other_policies_are_exact(policy, speeds, capped):
    assert first_two_tokens(policy, speeds, capped) == EXACT


@pytest.mark.network
def test_the_budget_and_its_shares_match_sglang(sglang):
    planner = sglang.module("sglang.srt.speculative.dspark_components.dspark_planner")
    share = sglang.require(
        "sglang.kernels.ops.speculative.dspark.dspark_schedule", "schedule_verify_lens_topk"
    )
    levels = torch.tensor([0, 1e-4, 0.25, 0.5, 0.5, 0.9, 1, 1])  # few, so that ties are common
    old, new = levels[torch.randint(8, (2, 300, 4, 5))]
    present = torch.rand(300, 4) < 0.8
    present[:, 2] = True
    speeds = (1 - 0.15 * torch.rand(16, dtype=torch.float64)).cumprod(dim=0)
    windows = schedule.budgeted(new, old, speeds, present)

    settings = planner.DSparkScheduleConfig(gamma=5)
    table = planner.SpsCostTable(list(range(1, 17)), speeds.tolist(), 16)
    for group, members in enumerate(present):
        budget = planner.compute_verify_token_budget(
            history_survival_probs=old[group, members].cumprod(dim=1), sps_table=table, cfg=settings
        ).budget
        expected = share(confidence=new[group, members], budget=budget, cfg=settings) - 1
        assert windows[group, members].tolist() == expected.tolist()
    assert not windows[~present].any()
    assert set(windows.flatten().tolist()) == set(range(6))


def test_early_stop_ends_at_the_first_draft_that_doesnt_pay():
    confidence = torch.tensor([[[0.9, 0.9], [0.5, 0.8]]])
    # Tokens per round are 2, 2.9, 3.71, 4.21 and 4.61, so the third draft loses and the fourth would win.
    speeds = torch.tensor([1, 1, 0.9, 0.8, 0.7, 0.7])
    assert schedule.early_stop(confidence, speeds).tolist() == [[2, 0]]
    assert schedule.budgeted(confidence, confidence, speeds).tolist() == [[2, 2]]


def test_threshold_ends_before_the_first_doubtful_draft():
    confidence = torch.tensor([[[0.5, 0.9, 0.4, 0.9], [0.4, 1, 1, 1], [1, 1, 1, 1]]])
    assert schedule.threshold(confidence, 0.5).tolist() == [[2, 0, 4]]
