"""The drafters and schedulers as the round loop uses them: by slot, and with rounds played again."""

import pytest
import torch

from draftaudit.cases.schema import Case
from draftaudit.drafters import building
from draftaudit.drafters.context import Cache
from draftaudit.drafters.subjects import make_proposal, make_window
from draftaudit.errors import InputError
from draftaudit.rounds import Drafts, Requests, Sampling
from draftaudit.toy.target import Target

TARGET = {"kind": "random", "tokens": 5, "order": 2}


def case_of(proposal, **keys):
    plain = {"name": "case", "verifier": {"adapter": "reference"}, "target": TARGET, "window": 3, "length": 8}
    return Case.model_validate(plain | {"proposal": proposal} | keys)


def requests_of(trial, slot, age, generated, transcript):
    trial, slot, age, generated = map(torch.tensor, (trial, slot, age, generated))
    sampling = Sampling(None, None, torch.ones(len(trial)), None, None, None)
    last = transcript[trial, generated]
    return Requests(trial, slot, trial, age, generated, 37 + generated, last, last, sampling, transcript)


def greedy(logits, step):
    return logits.argmax(dim=-1)


def test_the_cache_follows_each_request_through_replays_and_reused_slots():
    case = case_of({"kind": "dspark", "head": "gated", "context": 5})
    model, view, *_ = building.build(case, case.proposal, "cpu")
    proposal = make_proposal(case, Target(case, "cpu"), slots=3)
    transcript = torch.randint(5, (3, 12)) * (torch.arange(12) > 0)
    rounds = [
        ([0, 1], [2, 0], [0, 0], [0, 0]),
        ([1, 0], [0, 2], [1, 1], [4, 1]),
        ([2, 0], [0, 2], [0, 2], [0, 4]),
    ]
    for played in [*rounds, rounds[-1], ([2, 0], [0, 2], [1, 3], [2, 7])]:
        requests = requests_of(*played, transcript)
        drafts = proposal.propose(requests, greedy, torch.Generator())
        for index, (trial, generated) in enumerate(zip(played[0], played[3], strict=True)):
            tokens = [0] * 6 + transcript[trial, : generated + 1].tolist()
            states = [5 * tokens[i - 1] + tokens[i] for i in range(len(tokens) - 6, len(tokens) - 1)]
            cache, slot = Cache(model, 1, 5), torch.tensor([0])
            cache.commit(slot, view.features[None, states])
            alone = model.draft(cache.read(slot), torch.tensor(tokens[-1:]), view.weights, greedy)
            torch.testing.assert_close(drafts.logits[index], alone.logits[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "proposal", [{"kind": "dspark"}, {"kind": "flashmap", "jumps": 3, "draft_vocab_size": 2}]
)
def test_drafts_are_drawn_from_the_very_logits_that_are_reported(proposal):
    ids = [3, 31, 32, 63, 69]
    case = case_of(proposal, dtype="bfloat16", vocabulary={"size": 70, "ids": ids})
    requests, drawn_from = requests_of([0, 1], [0, 1], [0, 0], [0, 0], torch.full((2, 12), 3)), []

    def draw(logits, step):
        drawn_from.append(logits)
        return greedy(logits, step)

    drafts = make_proposal(case, Target(case, "cpu"), 2).propose(requests, draw, torch.Generator())
    torch.testing.assert_close(drafts.logits, torch.stack(drawn_from, dim=1), atol=0, rtol=0)
    assert torch.equal(drafts.tokens, drafts.logits.argmax(dim=-1))
    support = drafts.logits[0, 0].isfinite().nonzero().flatten().tolist()
    assert set(support) <= set(ids) and len(support) == proposal.get("draft_vocab_size", 5)


def test_a_lagged_budget_is_set_by_its_own_groups_past():
    window = {"kind": "lagged-budget", "max": 2, "group": 2, "lag": 1, "speeds": [1, 1, 0.9, 0.8, 0.7, 0.64]}
    policy = make_window(case_of({"kind": "dspark"}, window=window), slots=4, device="cpu")

    def cut(trials, age, confidence):
        requests = requests_of(
            trials, trials, [age] * len(trials), [0] * len(trials), torch.zeros(4, 1).long()
        )
        return policy.cut(requests, Drafts(None, None, torch.tensor(confidence))).depth.tolist()

    sure, unsure = [0.99, 0.99], [0.01, 0.01]
    assert cut([0, 1, 2, 3], 0, [unsure, unsure, sure, unsure]) == [2, 2, 2, 2]  # newcomers count as sure
    for _ in range(2):
        assert cut([0, 1, 2, 3], 1, [sure, sure, unsure, sure]) == [0, 0, 0, 2]
    assert cut([1, 2], 2, [unsure, sure]) == [2, 1]  # alone now, and at these speeds one draft is free


@pytest.mark.parametrize(
    ("proposal", "keys", "message"),
    [
        ("dspark", {"target": TARGET | {"tokens": 4}}, "vocab_size is 5, and the target has 4 tokens"),
        ("flashmap", {"window": 4}, "block_size is 3, and the window takes 4 drafts"),
        ("dspark", {"target": {"kind": "model", "tokens": 5}, "length": 1}, r"embedding has shape \(5, 32\)"),
    ],
)
def test_a_checkpoint_for_another_case_is_refused(tmp_path, proposal, keys, message):
    seeded = case_of({"kind": proposal})
    building.build(seeded, seeded.proposal, "cpu").model.save(tmp_path)
    case = case_of({"kind": proposal, "checkpoint": tmp_path}, **keys)
    with pytest.raises(InputError, match=rf"config\.json: .*{message}"):
        building.build(case, case.proposal, "cpu")


@pytest.mark.slow
def test_a_fit_is_made_once_and_shared(tmp_path, monkeypatch):
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path))
    case = case_of({"kind": "dspark", "fit": 2})
    first = building.build(case, case.proposal, "cpu")
    monkeypatch.setattr(building, "fit", lambda *_: pytest.fail("it was fitted again"))
    again = building.build(case, case.proposal, "cpu")
    torch.testing.assert_close(again.model.state_dict(), first.model.state_dict(), atol=0, rtol=0)
    assert len(again.calibration.temperatures) == 3

    other = case_of({"kind": "dspark", "fit": 2}, target=TARGET | {"seed": 1})
    with pytest.raises(pytest.fail.Exception, match="fitted again"):
        building.build(other, other.proposal, "cpu")
