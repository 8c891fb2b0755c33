"""DSpark against SGLang's heads and the dflash package's backbone, with the same weights."""

import pytest
import torch
from torch.nn import functional

from draftaudit.drafters.context import Cache
from draftaudit.drafters.dspark import Calibration
from draftaudit.errors import InputError

HEADS = {"vanilla": "VanillaMarkov", "gated": "GatedMarkovHead", "rnn": "RNNHead"}


def assert_close(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=0)


def context_of(model, features, counts=None, **options):
    slots = torch.arange(len(features))
    cache = Cache(model, len(features), **{"capacity": features.shape[1]} | options)
    cache.commit(slots, features, counts)
    return cache.read(slots)


def greedy(logits, step):
    return logits.argmax(dim=-1)


@pytest.mark.parametrize("kind", HEADS)
@pytest.mark.network
def test_markov_head_matches_sglang(sglang, make_dspark, kind):
    ours = make_dspark(markov_head_type=kind).markov_head
    width = {} if kind == "vanilla" else {"hidden_size": 16}
    theirs = sglang.require("sglang.srt.models.dspark", HEADS[kind])(vocab_size=24, markov_rank=3, **width)
    theirs.load_state_dict(ours.state_dict())
    base, hidden, previous = torch.randn(7, 5, 24), torch.randn(7, 5, 16), torch.randint(24, (7, 5))
    noise = torch.randn(5, 7, 24)

    def draw(logits, step):
        return (logits + noise[step]).argmax(dim=-1)

    assert_close(
        ours.step(previous[:, 0], hidden[:, 0])[0], theirs.compute_step_bias(previous[:, 0], hidden[:, 0])
    )
    assert_close(
        ours(base, previous, hidden),
        theirs.apply_block_logits(base, token_ids=previous, hidden_states=hidden),
    )
    assert_close(
        ours.sample(base, previous[:, 0], hidden, draw),
        theirs.sample_block(base, first_prev_tokens=previous[:, 0], hidden_states=hidden, sampler=draw),
    )


@pytest.mark.parametrize("with_markov", [True, False])
@pytest.mark.network
def test_confidence_head_matches_sglang(sglang, make_dspark, with_markov):
    ours = make_dspark(confidence_head_with_markov=with_markov).confidence_head
    head = sglang.require("sglang.srt.models.dspark", "DSparkConfidenceHead")
    theirs = head(hidden_size=16, markov_rank=3, with_markov=with_markov)
    theirs.load_state_dict(ours.state_dict())
    calibration = Calibration(temperatures=(0.5, 1, 2, 3, 0.2))
    theirs.sts_temperatures = torch.tensor(calibration.temperatures)
    hidden, embedded = torch.randn(7, 5, 16), torch.randn(7, 5, 3)
    assert_close(ours(hidden, embedded), theirs(hidden, embedded))
    assert_close(calibration.confidence(ours(hidden, embedded)), theirs.apply_sts(theirs(hidden, embedded)))


@pytest.mark.network
def test_calibration_matches_sglang(sglang):
    upstream = sglang.module("sglang.benchmark.dspark_sts_fit")
    logits = 1 + 2 * torch.randn(4000, 4)
    survived = (torch.rand(4000, 4) < (logits / torch.tensor([2, 0.5, 1, 3])).sigmoid()).cumprod(dim=1)
    ours = Calibration.fit(logits, survived.sum(dim=1))
    theirs = upstream.fit_sts_temperatures(
        logits=logits, prefix_mask=survived, grid=upstream.default_temperature_grid()
    )
    for key, values in theirs.items():
        assert getattr(ours, key) == pytest.approx(values, abs=1e-5)
    assert ours.temperatures[:2] == pytest.approx([2, 0.5], rel=0.3)


YARN = {"rope_type": "yarn", "rope_theta": 500.0, "factor": 16.0, "original_max_position_embeddings": 256}


@pytest.mark.parametrize(
    ("from_anchor", "rope"),
    [
        (True, None),
        (False, None),
        (True, YARN),
        (True, YARN | {"truncate": False, "beta_fast": 8.0, "mscale": 1.0, "mscale_all_dim": 0.5}),
        (True, YARN | {"attention_factor": 0.7, "beta_slow": 2.0}),
    ],
)
@pytest.mark.network
def test_backbone_matches_dflash(dflash, make_dspark, dspark_json, target, from_anchor, rope):
    from transformers import Qwen3Config

    dspark_json |= {"rope_parameters": dict(rope), "max_position_embeddings": 4096} if rope else {}
    ours = make_dspark(sample_from_anchor=from_anchor)
    theirs = dflash.require("dflash.model", "DFlashDraftModel")(Qwen3Config(**dspark_json)).eval()
    theirs.load_state_dict(
        {name: tensor for name, tensor in ours.state_dict().items() if "_head." not in name}
    )
    features, anchors, counts = torch.randn(3, 9, 48), torch.tensor([4, 0, 11]), torch.tensor([9, 1, 6])
    hidden = ours(context_of(ours, features, counts), anchors, target.embedding)

    for request, count in enumerate(counts.tolist()):
        block = torch.tensor([[anchors[request]] + [23] * (4 if from_anchor else 5)])
        expected = theirs(
            position_ids=torch.arange(count + block.shape[1])[None],
            noise_embedding=target.embedding[block],
            target_hidden=features[None, request, :count],
        )
        assert_close(hidden[request], expected[0, -5:])


@pytest.mark.parametrize("kind", HEADS)
def test_scoring_a_drafted_block_gives_it_back(make_dspark, target, kind):
    model = make_dspark(markov_head_type=kind)
    context, anchors = context_of(model, torch.randn(6, 4, 48)), torch.randint(24, (6,))
    block = model.draft(context, anchors, target, greedy)
    assert_close(model.score(context, anchors, target, block.tokens), block)


def test_confidence_sees_only_the_token_before_its_draft(make_dspark, target):
    model = make_dspark()
    context, anchors = context_of(model, torch.randn(1, 4, 48)), torch.tensor([3])
    one, other = (
        model.score(context, anchors, target, torch.tensor([tokens])).confidence_logits
        for tokens in ([1, 2, 3, 4, 5], [1, 2, 9, 4, 6])
    )
    assert (one != other).tolist() == [[False, False, False, True, False]]


def test_a_padded_head_is_cropped_and_a_foreign_one_refused(make_dspark, target):
    model = make_dspark()
    context, anchors = context_of(model, torch.randn(2, 4, 48)), torch.tensor([3, 5])
    padded = target._replace(head=functional.pad(target.head, (0, 0, 0, 8), value=9))
    assert_close(model.draft(context, anchors, padded, greedy), model.draft(context, anchors, target, greedy))
    with pytest.raises(InputError, match=r"head has shape \(20, 16\)"):
        model.draft(context, anchors, target._replace(head=target.head[:20]), greedy)


def test_it_drafts_in_bfloat16_with_confidences_in_float32(make_dspark, target):
    model, features, anchors = make_dspark(), torch.randn(2, 4, 48), torch.tensor([3, 5])
    full = model.draft(context_of(model, features), anchors, target, greedy)
    half = model.bfloat16().score(
        context_of(model, features.bfloat16()),
        anchors,
        type(target)(*(m.bfloat16() for m in target)),
        full.tokens,
    )
    torch.testing.assert_close(half.logits.float(), full.logits, atol=0.2, rtol=0)
    assert half.confidence_logits.dtype == torch.float32


class TestCache:
    def test_it_keeps_only_committed_rows(self, make_dspark, target):
        model, features, anchors = make_dspark(), torch.randn(2, 7, 48), torch.tensor([3, 5])
        cache, slots = Cache(model, slots=4, capacity=9), torch.tensor([3, 1])
        cache.commit(slots, torch.randn(2, 9, 48))  # the slots' earlier requests
        cache.clear(slots)
        cache.commit(slots, features[:, :3])
        model.draft(cache.read(slots), anchors, target, greedy)
        verified = features[:, 3:].clone()
        verified[0, 1:] = torch.nan  # rejected
        cache.commit(slots, verified, counts=torch.tensor([1, 4]))
        at_once = context_of(model, features, torch.tensor([4, 7]))
        assert_close(
            model(cache.read(slots), anchors, target.embedding), model(at_once, anchors, target.embedding)
        )

    def test_a_sliding_one_holds_the_latest_rows(self, make_dspark, target):
        model, features, anchors = make_dspark(), torch.randn(2, 11, 48), torch.tensor([3, 5])
        slid, latest = (
            context_of(model, features, capacity=4, sliding=True),
            context_of(model, features[:, -4:]),
        )
        assert_close(model(slid, anchors, target.embedding), model(latest, anchors, target.embedding))

    def test_any_other_refuses_to_forget(self, make_dspark):
        with pytest.raises(InputError, match="5 rows don't fit a cache of 4"):
            context_of(make_dspark(), torch.randn(1, 5, 48), capacity=4)
