"""Each vLLM fault in the ledger, shown by calling the engine's function directly, with no adapter between."""

import functools
import inspect
import math
from types import SimpleNamespace

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.errors import ContractBreach
from draftaudit.verifiers import loading

pytestmark = [pytest.mark.slow, pytest.mark.network]
NAN = math.nan
MANY = 20_000  # a share's standard error is then under 0.004


@functools.cache
def module(minor, name):
    adapter = "vllm-v1" if name == "sample.rejection_sampler" else "vllm"
    options = {"entry": "kernel"} if adapter == "vllm" else {}  # which needs no boot
    spec = loading.VerifierSpec(adapter=adapter, package=f"vllm==0.{minor}.0", options=options)
    return loading.load(spec).source.module(f"vllm.v1.{name}")


def run(backend, function, **arguments):
    taken = inspect.signature(function).parameters
    with open_backend(backend).running():
        return function(**{name: value for name, value in arguments.items() if name in taken})


def logits(row, *shape):
    return torch.tensor(row).float().log().repeat(*shape, 1)


def seeds(count):
    return torch.randint(2**62, (count,), generator=torch.Generator().manual_seed(0))


def v2(minor, p, q, drafts, backend="native", start=37, temperature=1.0, block=False, window=None):
    """Every row has the law `p`, and `drafts` is [B, K]."""
    count, rows = len(drafts), drafts.shape[1] + 1
    window = window or rows - 1
    kernels = module(minor, f"worker.gpu.spec_decode.rejection_sampler{'' if minor == 18 else '_utils'}")
    slots, local = torch.arange(count).int(), torch.arange(rows).int().repeat(count)
    q = q and logits(q, count, window)
    return run(
        backend,
        getattr(kernels, "rejection_sample", None) or kernels.probabilistic_rejection_sample,
        target_logits=logits(p, count * rows),
        draft_logits=q,
        draft_logits_cache=SimpleNamespace(values=q, row_mapping=None),
        draft_sampled=torch.nn.functional.pad(drafts, (1, 0)).flatten().int(),
        cu_num_logits=torch.arange(count + 1).int() * rows,
        pos=torch.as_tensor(start).expand(count).repeat_interleave(rows) + local,
        idx_mapping=slots,
        expanded_idx_mapping=slots.repeat_interleave(rows),
        expanded_local_pos=local,
        temperature=torch.full((count,), temperature),
        seed=seeds(count),
        num_speculative_steps=window,
        use_block_verification=block,
    )


def v2_drafts(minor, q, start, window):
    """[MANY, K], as the speculators draw them."""
    sample = functools.partial(
        run,
        "native",
        module(minor, "worker.gpu.sample.gumbel").gumbel_sample,
        logits=logits(q, MANY),
        expanded_idx_mapping=torch.arange(MANY).int(),
        temperature=torch.ones(MANY),
        seed=seeds(MANY),
        apply_temperature=True,
        is_drafting=True,
        logits_cache=logits(q, MANY, window),
    )
    first = torch.as_tensor(start).expand(MANY)
    return torch.stack([sample(pos=first + i, logits_cache_col=torch.tensor(i)) for i in range(window)], 1)


def v1(p, q, draft, count=MANY, backend="native"):
    """The first token of requests with one draft."""
    torch.manual_seed(0)
    metadata = SimpleNamespace(
        all_greedy=False, all_random=True, temperature=torch.ones(count), generators={}
    )
    return run(
        backend,
        module(33, "sample.rejection_sampler").rejection_sample,
        draft_token_ids=torch.full((count,), draft).int(),
        num_draft_tokens=[1] * count,
        max_spec_len=1,
        cu_num_draft_tokens=torch.arange(1, count + 1).int(),
        draft_probs=logits(q, count).exp(),
        target_logits=logits(p, count),
        bonus_token_ids=torch.ones(count, 1).int(),
        sampling_metadata=metadata,
    )[:, 0]


def share(tokens, token):
    return float((tokens == token).float().mean())


def second_token(play):
    """`play` verifies a round from the given positions."""
    tokens, counts = play(37)
    return torch.where(counts > 1, tokens[:, 1], play(37 + counts.long())[0][:, 0])


@pytest.mark.parametrize(("minor", "expected"), [(32, 5 / 12), (33, 1 / 2)])
def test_block_uniforms_are_read_again(minor, expected):
    drafts = torch.zeros(MANY, 2).long()
    second = second_token(lambda start: v2(minor, [0.5, 0.5], None, drafts, start=start, block=True))
    assert share(second, 0) == pytest.approx(expected, abs=0.015)


@pytest.mark.parametrize(("minor", "again"), [(32, True), (33, False)])
def test_draft_noise_is_drawn_again_in_the_next_round(minor, again):
    now, later = (v2_drafts(minor, [0.5, 0.5], start, 2) for start in (37, 38))
    assert torch.equal(now[:, 1], later[:, 0]) == again


@pytest.mark.parametrize(("minor", "biased"), [(28, True), (32, False)])
def test_a_drafts_noise_picks_its_replacement(minor, biased):
    p, q = [0.1, 0.5, 0.4], [0.6, 0.38, 0.02]
    tokens, _ = v2(minor, p, q, v2_drafts(minor, q, 37, 1))
    assert (abs(share(tokens[:, 0], 1) - 0.5) > 0.03) == biased


def test_a_dead_row_is_followed_by_the_residual():
    """Token 0 has half of p, and none of max(p - q, 0)."""
    p, q = [0.5, 0.5], [0.9, 0.1]
    assert share(v2(26, p, q, torch.full((MANY, 1), -1))[0][:, 0], 0) == 0
    assert share(v1(p, q, -1), 0) == 0
    assert share(v2(28, p, q, torch.full((MANY, 1), -1))[0][:, 0], 0) == pytest.approx(0.5, abs=0.015)


def test_block_verification_takes_a_dead_row_for_a_draft():
    with pytest.raises(ContractBreach):
        v2(26, [0.5, 0.5], None, torch.tensor([[-1]]), block=True)


def test_a_short_last_window_is_read_past_its_end():
    short = {"p": [0.5, 0.5], "q": [0.9, 0.1], "drafts": torch.tensor([[0]]), "block": True, "window": 2}
    v2(32, **short)
    with pytest.raises(ContractBreach, match="draft_sampled"):
        v2(28, **short)


def test_greedy_requests_are_verified_by_the_ratio():
    tokens, _ = v2(18, [0.4, 0.6], [0.6, 0.4], torch.zeros(12, 1).long(), "interpreter", temperature=0.0)
    assert 0 in tokens[:, 0]


def test_a_nan_q_gives_token_zero():
    p, q = [0, 0.5, 0.5], [NAN] * 3
    assert v2(35, p, q, torch.tensor([[1]]), "interpreter")[0][0, 0] == 0
    assert v1(p, q, 1, count=1, backend="interpreter") == 0


def test_block_verification_accepts_a_draft_that_p_and_q_both_rule_out():
    tokens, counts = v2(35, [0, 0.5, 0.5], [0, 0.9, 0.1], torch.tensor([[0]]), "interpreter", block=True)
    assert (tokens[0, 0], counts[0]) == (0, 2)


def test_a_uniform_of_zero_accepts_a_forbidden_draft(monkeypatch):
    zeros = torch.zeros(1, dtype=torch.float64)
    monkeypatch.setattr(module(33, "sample.rejection_sampler"), "generate_uniform_probs", lambda *args: zeros)
    assert v1([0, 1], [0.5, 0.5], 0, count=1, backend="interpreter") == 0


def test_a_uniform_of_one_lets_a_forbidden_token_win():
    """Its Gumbel noise is infinite, which turns a logit of -inf into NaN."""
    backend = open_backend("native")
    sample = module(19, "worker.gpu.sample.gumbel").gumbel_sample
    one = torch.ones(1).long()
    with backend.running(), backend.tracing({}, everything=2):
        assert sample(logits([0, 1, 0, 0, 0], 1), (one - 1).int(), one.float(), one, one, False) != 1


def test_the_top_p_kernel_drops_a_token_that_it_should_keep():
    """The first two tokens have 0.8 between them, short of 0.85. Up to 64 rows take other kernels."""
    truncation = module(35, "sample.ops.topk_topp_sampler")
    arguments = {"k": None, "p": torch.full((65,), 0.85)}
    kept = [
        run("interpreter", getattr(truncation, name), logits=logits([0.5, 0.3, 0.2], 65), **arguments)[0]
        .isfinite()
        .sum()
        for name in ("apply_top_k_top_p_pytorch", "apply_top_k_top_p_triton")
    ]
    assert kept == [3, 2]
