from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.drivers.base import open_driver
from draftaudit.drivers.chunks import Chunk, plan_chunks
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop, sample
from draftaudit.drivers.scoring import count_tokens
from draftaudit.drivers.validator import OutcomeValidator
from draftaudit.rounds import Outcome, Round, Window
from draftaudit.verifiers.loading import load


@pytest.fixture(scope="module")
def load_case(make_case):
    engine, backend = load(make_case().verifier), open_backend("native")
    return lambda **keys: LoadedCase(make_case(**keys), engine, backend)


def test_batches_look_like_productions_and_each_trial_gets_its_own_tokens(load_case):
    loop = RoundLoop(
        load_case(window={"kind": "varying", "max": 4, "dead_rows": True}, length=7), Chunk(0, 0, 200, 16, 1)
    )
    texts, slots, ages = {}, {}, []

    def step(requests):
        drafted = loop.draft(requests)
        committed = loop.settle(drafted)
        assert len(set(requests.slot.tolist())) == len(requests.slot)
        assert torch.equal(
            drafted.round.draft_tokens == -1, torch.arange(4) >= drafted.round.window.depth[:, None]
        )
        ages.append(set(requests.age.tolist()))
        for row, trial in enumerate(requests.trial.tolist()):
            text = texts.setdefault(trial, [0])
            assert (requests.start[row], requests.last[row]) == (36 + len(text), text[-1])
            assert slots.setdefault(trial, int(requests.slot[row])) == requests.slot[row]
            text += committed.tokens[row, : committed.counts[row]].tolist()
        return committed

    tally, tokens = loop.play(step)
    assert tokens.tolist() == [texts[trial][1:8] for trial in range(200)]
    assert tally.accepted + tally.rounds == sum(len(text) - 1 for text in texts.values())
    assert [slots[trial] for trial in range(16)] != list(range(16))
    assert max(map(len, ages)) > 2


def test_stepped_seeds_go_on_across_chunks_and_wrap(load_case):
    loop, seen = (
        RoundLoop(load_case(seeds={"first": 2**63 - 3, "step": 1}, length=1), Chunk(1, 2, 3, 4, 1)),
        [],
    )
    loop.play(lambda requests: seen.extend(requests.seed.tolist()) or loop.step(requests))
    assert seen == [2**63 - 1, -(2**63), -(2**63) + 1]


def test_a_cap_limits_what_is_committed(load_case):
    window = {"kind": "varying", "max": 4, "capped": True}
    loop = RoundLoop(
        load_case(window=window, proposal={"kind": "power", "power": 1}), Chunk(0, 0, 100, 50, 1)
    )

    def step(requests):
        drafted = loop.draft(requests)
        committed = loop.settle(drafted)
        assert torch.equal(committed.counts, drafted.round.window.cap + 1)
        return committed

    assert loop.play(step)[0].trials == 100


def test_tokens_are_counted_as_plain_python_counts_them(load_case):
    loaded = load_case(temperature=[1, 0.5], length=3)
    tokens = torch.randint(3, (501, 3), generator=torch.Generator().manual_seed(0))
    tables = count_tokens(tokens, loaded.target, loaded.layout)
    for stratum in (0, 1):
        trials = tokens.tolist()[stratum::2]
        pairs = Counter(pair for trial in trials for pair in zip([0, *trial], trial, strict=False))
        assert dict(np.ndenumerate(tables["transitions"][stratum])) == pairs
        assert +Counter(dict(np.ndenumerate(tables["sequences"][stratum].reshape(3, 3, 3)))) == Counter(
            map(tuple, trials)
        )
        assert dict(np.ndenumerate(tables["positions"][stratum])) == Counter(
            c for t in trials for c in enumerate(t)
        )
        assert tables["twins"][stratum].tolist() == [
            125,
            sum(trials[i] == trials[i + 1] for i in range(0, 250, 2)),
        ]


def test_scoring_a_chunk_changes_none_of_its_tokens(load_case):
    loaded, chunk = load_case(method="block"), Chunk(0, 0, 2000, 300, 5)
    driver = open_driver(loaded.case, loaded.engine, loaded.backend)
    scored, plain = driver.count(chunk), driver.count(chunk._replace(number=1))
    assert (scored.scored_rounds, plain.scored_rounds) == (plain.rounds, 0)
    assert np.array_equal(scored.tables["sequences"], plain.tables["sequences"])


def test_chunks_cover_the_trials_once_with_seeds_that_torch_can_tell_apart(make_case):
    plan = replace(plan_chunks(make_case(temperature=[1, 0.5, 2]), seed=2**40), trials=10**9 + 7)
    chunks = [plan.chunk(number) for number in range(plan.chunks)]
    assert sum(chunk.trials for chunk in chunks) == 10**9 + 7
    assert all(chunk.first % 3 == 0 for chunk in chunks)
    assert len({(chunk.seed + use) % 2**32 for chunk in chunks for use in (0, 1)}) == 2 * len(chunks)
    assert [chunk.number for chunk in chunks[:100] if chunk.scored] == [0, 4, 16, 64]


def test_fresh_draws_follow_the_tempered_logits():
    logits = torch.tensor([0.0, 0.2, 0.0, 0.8, 0.0]).log().expand(300_000, -1)
    temperature = torch.tensor([1.0, 0.5, 0.0]).repeat(100_000)
    drawn = sample(logits, temperature, torch.Generator().manual_seed(0)).view(-1, 3)
    assert set(drawn.unique().tolist()) == {1, 3}
    assert (drawn == 1).double().mean(0).tolist() == pytest.approx([0.2, 1 / 17, 0], abs=0.005)


@pytest.mark.parametrize(
    ("tokens", "count", "code"),
    [
        ([2, 0, -7, 99], 2, None),
        ([2, 1, 0, -1], 3, None),
        ([2, 1, -1, 0], 4, "contract.dead-row-accepted"),
        ([2, 1, 0, 0], 0, "contract.count"),
        ([2, 1, 0, 0], 9, "contract.count"),
        ([1, 1, 0, 0], 2, "contract.not-the-drafts"),
        ([2, 3, 0, 0], 2, "contract.invalid-token"),
        ([-1, 0, 0, 0], 1, "contract.invalid-token"),
    ],
)
def test_the_validator_names_each_breach_and_mends_it(tokens, count, code):
    validator = OutcomeValidator(window=3, vocabulary=3, device="cpu")
    window = Window(torch.tensor([3, 3]), torch.tensor([3, 2]))
    round = Round(None, None, torch.tensor([[0, 0, 0], [2, 1, -1]]), None, window)
    mended, accepted = validator.admit(
        round, Outcome(torch.tensor([[0] * 4, tokens]), torch.tensor([4, count]))
    )
    assert (validator.breach and validator.breach.code) == code
    assert 0 <= mended.min() <= mended.max() <= 2
    assert 0 <= accepted[1] <= 2
