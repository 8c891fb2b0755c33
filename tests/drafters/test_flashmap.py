"""FlashMap and its noise bank against the flashmap package, with the same weights and noise."""

from dataclasses import replace
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
import torch
from torch import nn

from draftaudit.drafters.context import Cache
from draftaudit.drafters.flashmap import DraftVocabulary, ExactState, FlashMapConfig, NoiseBank
from draftaudit.drafters.flashmap.state import jump_coefficients, token_normals, top_predictions
from draftaudit.errors import InputError

assert_close = partial(torch.testing.assert_close, atol=1e-5, rtol=0)
JUMPS = [1, 2, 3, 4]


@pytest.fixture
def jump_bank(flashmap):
    return flashmap.module("flashmap.sglang.jump_bank")


def context_of(model, features, counts=None):
    cache, slots = Cache(model, len(features), features.shape[1]), torch.arange(len(features))
    cache.commit(slots, features, counts)
    return cache.read(slots)


@pytest.mark.parametrize(("jumps", "gate"), [*((jumps, "jump") for jumps in JUMPS), (2, "constant")])
@pytest.mark.network
@pytest.mark.slow
def test_model_matches_upstream(flashmap, make_flashmap, target, jumps, gate):
    upstream, ours = flashmap.module("flashmap.modeling_flashmap"), make_flashmap(noise_gate=gate)
    settings = ours.config.model_dump(mode="json", exclude={"jump_grids", "model_type"})
    theirs = upstream.FlashMapDraftModel(upstream.FlashMapConfig(**settings)).eval()
    theirs.load_state_dict(ours.state_dict())
    features, anchors, counts = torch.randn(3, 9, 48), torch.tensor([4, 0, 11]), torch.tensor([9, 1, 6])
    state = ours.start(3, target, jumps)
    logits = ours.draft(context_of(ours, features, counts), anchors, target, state)

    embedding, head = nn.Embedding.from_pretrained(target.embedding), nn.Linear(16, 24, bias=False)
    head.weight.data = target.head
    for request, count in enumerate(counts.tolist()):
        cache = upstream.FlashMapCache(theirs.config, 1, 10)
        theirs.extend_context(cache, features[None, request, :count])
        expected = theirs.draft(
            anchors[None, request], cache, embedding, head, jumps, state.point[None, request]
        )
        assert_close(logits[request], expected[0])


@pytest.mark.network
def test_config_defaults_match_upstream(flashmap):
    theirs = flashmap.require("flashmap.configuration_flashmap", "FlashMapConfig")().to_dict()
    ours = FlashMapConfig().model_dump(mode="json")
    assert ours == {key: theirs[key] for key in ours}


def test_token_normals_match_bit_for_bit(jump_bank):
    seeds, tokens = torch.randint(2**31 - 1, (2000,)), torch.randint(152_000, (2000, 48))
    seeds[:2], tokens[:, 0] = torch.tensor([0, 2**31 - 2]), 0
    ours, theirs = token_normals(seeds, tokens), jump_bank.token_normals(seeds, tokens)
    assert torch.equal(ours.view(torch.int32), theirs.view(torch.int32))


@pytest.mark.parametrize("jumps", JUMPS)
def test_coefficients_match_upstream(jump_bank, jumps):
    grid = FlashMapConfig().grid(jumps)
    for jump, (alpha, betas) in enumerate(jump_bank.jump_coefficients(grid)):
        assert jump_coefficients(grid, jump) == (pytest.approx(alpha), pytest.approx(betas))


@pytest.mark.parametrize(
    ("jumps", "temperature", "restricted"), [(2, 1, False), (3, 0.7, True), (4, 1, False)]
)
def test_bank_matches_upstream(jump_bank, make_flashmap, target, jumps, temperature, restricted):
    model = make_flashmap()
    grid, options = model.config.grid(jumps), {"size": 300, "seed": 5, "temperature": temperature}
    drafter = SimpleNamespace(
        embedding=target.embedding,
        state_norm=model.state_norm,
        noise_norm=model.noise_norm,
        noise_gate_at=lambda start, end: model.noise_gate * (end - start),
    )
    ours, theirs = (
        NoiseBank(target.embedding, grid, top_k=4, **options),
        jump_bank.JumpNoiseBank(drafter, grid, **options),
    )
    assert ours.nbytes == theirs.nbytes()
    torch.manual_seed(1)
    state = ours.draw((40,))
    torch.manual_seed(1)
    rows, seeds = theirs.draw(40, "cpu")
    uniform = model.state_norm(target.embedding.mean(dim=0))
    assert_close(model.jump_input(state, *grid[:2]), theirs.first_input(drafter, rows, uniform))

    vocabulary = DraftVocabulary(torch.arange(1, 24, 2), 24) if restricted else None
    supports = []
    for jump in range(1, jumps):
        logits = 2 * torch.randn(40, 12 if restricted else 24)
        supports.append(jump_bank.top_predictions(logits, 4, vocabulary and vocabulary.ids))
        assert_close(top_predictions(logits, 4, vocabulary), supports[-1])
        state = state.after(logits, vocabulary)
        expected = theirs.jump_input(drafter, jump, rows, seeds, supports)
        assert_close(model.jump_input(state, *grid[jump : jump + 2]), expected)


@pytest.mark.parametrize("restricted", [False, True])
@pytest.mark.parametrize("grid", [*FlashMapConfig().jump_grids.values(), (0, 0.5, 0.97, 1)])
def test_bank_with_the_true_noise_and_no_cut_is_exact(make_flashmap, target, grid, restricted):
    model, vocabulary = make_flashmap(), DraftVocabulary(torch.arange(1, 24, 2), 24) if restricted else None
    banked = NoiseBank(target.embedding, grid, size=64, top_k=24, seed=3).draw((6, 5))
    noise = torch.randn(64, 24, generator=torch.Generator().manual_seed(3))[banked.rows]
    states = ExactState(noise, target.embedding, grid), replace(banked, normals=partial(noise.gather, -1))
    # Near time 1 the posterior's exponent is in the hundreds, and float32 rounding grows with it.
    tolerance = 1e-5 if grid[-2] < 0.9 else 1e-3
    for start, end in pairwise(grid):
        assert_close(*(model.jump_input(state, start, end) for state in states), atol=tolerance)
        if end < 1:
            logits = 2 * torch.randn(6, 5, 12 if restricted else 24)
            states = [state.after(logits, vocabulary) for state in states]


def test_a_restricted_draft_scores_the_frequent_tokens_under_their_own_ids(make_flashmap, target):
    model, vocabulary = make_flashmap(), DraftVocabulary.most_frequent(torch.tensor([20, 3, 7, 1]), 3, 24)
    given = context_of(model, torch.randn(2, 4, 48)), torch.tensor([1, 2]), target, model.start(2, target)
    expected = model.draft(*given).where(torch.isin(torch.arange(24), torch.tensor([3, 7, 20])), -torch.inf)
    assert_close(vocabulary.spread(model.draft(*given, vocabulary)), expected)


@pytest.mark.parametrize("ranking", [[1, 2], [1, 1, 2], [1, 2, 24], [-1, 2, 3]])
def test_a_bad_ranking_is_refused(ranking):
    with pytest.raises(InputError, match="3 different tokens from 0 to 23"):
        DraftVocabulary.most_frequent(torch.tensor(ranking), 3, 24)


@pytest.mark.parametrize("banked", [False, True])
def test_it_drafts_in_bfloat16(make_flashmap, target, banked):
    model, half = make_flashmap().bfloat16(), type(target)(*(matrix.bfloat16() for matrix in target))
    state = (
        NoiseBank(half.embedding, model.config.grid(2), size=8).draw((2, 5))
        if banked
        else model.start(2, half, 2)
    )
    logits = model.draft(
        context_of(model, torch.randn(2, 4, 48).bfloat16()), torch.tensor([1, 2]), half, state
    )
    assert (logits.shape, logits.dtype, bool(logits.isfinite().all())) == ((2, 5, 24), torch.bfloat16, True)
