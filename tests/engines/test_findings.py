"""The faults found in SGLang, lmdeploy, transformers and vLLM's V1 runner, shown without statistics."""

import asyncio
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.sources.source import Source
from draftaudit.verifiers import loading
from draftaudit.verifiers.conformance import committed, made_up_round
from draftaudit.verifiers.traits import Setup

pytestmark = [pytest.mark.slow, pytest.mark.network]


def answer_to(adapter, drafts, **parameters):
    """For a new request, whose target and q are (0.6, 0.3, 0.1) in every row."""
    setup = Setup("standard", 3, 2, 1, "cpu", "float32", (Parameters(**parameters),), has_q=True)
    round, logits = made_up_round(setup, 1), torch.tensor([0.6, 0.3, 0.1]).log().repeat(1, 3, 1)
    round = round._replace(
        requests=round.requests._replace(generated=torch.tensor([0])),
        target_logits=logits,
        draft_logits=logits[:, :2],
        draft_tokens=torch.tensor([drafts]),
    )
    with open_backend("interpreter").running(), torch.random.fork_rng():
        torch.manual_seed(0)
        return committed(adapter.start(setup).verify(round))[0]


@pytest.mark.parametrize("adapter", ["sglang", "sglang-dspark"])
@pytest.mark.parametrize(("version", "ignored"), [("0.5.20", True), ("0.5.23", True), ("1.0.1", False)])
def test_sglang_accepted_drafts_that_min_p_forbids(loaded, adapter, version, ignored):
    tokens = answer_to(loaded(adapter, f"sglang=={version}").adapter, [2, 2], min_p=0.4)
    assert (2 in tokens) == ignored


@pytest.mark.parametrize("version", ["0.5.20", "0.5.23"])
def test_sglang_lets_a_draft_repeat_under_any_penalty(loaded, version):
    tokens = answer_to(loaded("sglang", f"sglang=={version}").adapter, [1, 1], presence_penalty=100)
    assert tokens[:2] == [1, 1]


@pytest.mark.parametrize("adapter", ["sglang", "sglang-dspark"])
@pytest.mark.parametrize(("version", "kept"), [("0.5.20", False), ("0.5.23", False), ("1.0.1", True)])
def test_sglang_dropped_a_token_that_its_plain_sampler_keeps(loaded, adapter, version, kept):
    """Token 0 has 0.6 of the whole, which is short of top-p, and 2/3 of the top two, which isn't."""
    engine = loaded(adapter, f"sglang=={version}")
    name = "top_k_top_p_min_p_sampling_from_probs_torch"
    source = Source(
        loading.locate(
            VerifierSpec(adapter=adapter, package=f"sglang=={version}"), loading.adapter_class("sglang")
        )
    )
    source.excerpt("sglang")
    source.excerpt("sglang.srt.layers.sampler", name)
    plain = source.module("sglang.srt.layers.sampler")
    rows = torch.tensor([0.6, 0.3, 0.1]).repeat(200, 1)
    cuts = torch.full((200,), 2), torch.full((200,), 0.63), torch.zeros(200)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        assert set(getattr(plain, name)(rows, *cuts, False, None, None).tolist()) == {0, 1}
    assert (answer_to(engine.adapter, [1, 1], top_k=2, top_p=0.63)[0] == 1) == kept


@pytest.mark.parametrize(("version", "stops"), [("0.5.20", False), ("0.5.23", False), ("1.0.1", True)])
def test_sglang_held_a_stop_token_back_past_min_tokens(loaded, version, stops):
    tokens = answer_to(loaded("sglang", f"sglang=={version}").adapter, [1, 0], stop_tokens=(0,), min_tokens=1)
    assert (tokens[:2] == [1, 0]) == stops


@pytest.mark.skipif(not torch.cuda.is_available(), reason="only a GPU's scan rounds this way")
@pytest.mark.parametrize("block", [False, True])
def test_sglangs_chain_sampler_picks_a_padding_lane_with_its_largest_coin(loaded, block):
    kernels = loaded("sglang", "sglang==1.0.1").source.module(
        "sglang.kernels.ops.speculative.reject_sampling"
    )
    p = torch.randn(1000, 2, 5, generator=torch.Generator().manual_seed(0)).softmax(2)
    with torch.device("cuda"):
        outputs = [torch.zeros(shape, dtype=torch.int32) for shape in (2000, (1000, 2), 1000)]
        chain = (torch.zeros(1000, 2, dtype=torch.int64), torch.arange(2000).view(-1, 2), None, None)
        coins = (torch.zeros(1000, 1), torch.full((1000,), 1 - 2**-24))
    kernels.chain_speculative_sampling_triton(
        *outputs, *chain, *coins, p.cuda(), p[:, :1].cuda(), 1, 1, True, block_verification=block
    )
    assert outputs[0].max() >= 5


@pytest.mark.parametrize("version", ["0.5.23", "1.0.1"])
@pytest.mark.parametrize(("second_q", "accepted"), [(0.0, 1), (torch.nan, 0)])
def test_sglangs_block_kernels_drop_a_good_draft_before_a_nan(loaded, version, second_q, accepted):
    """The first draft has p / q = 0.8 and a coin of 0.1. Elsewhere the kernels read a NaN as 0."""
    kernels = loaded("sglang", f"sglang=={version}").source.module(
        "sglang.kernels.ops.speculative.reject_sampling"
    )
    p, q = torch.tensor([[[0.4, 0.6]] * 3]), torch.tensor([[[0.5, 0.5], [second_q] * 2]])
    outputs = [torch.zeros(shape, dtype=torch.int32) for shape in (3, (1, 3), 1)]
    chain = (torch.tensor([[0, 0, 0]]), torch.tensor([[0, 1, 2]]), None, None)
    coins = (torch.full((1, 2), 0.1), torch.full((1,), 0.1))
    with open_backend("interpreter").running():
        kernels.chain_speculative_sampling_triton(
            *outputs, *chain, *coins, p, q, 1, 1, True, block_verification=True
        )
    assert outputs[2].item() == accepted


def lmdeploy_directly(drafts, probabilities, **parameters):
    """The engine's own steps from a request's parameters on, for 200 requests, with no adapter between."""
    spec = VerifierSpec(adapter="lmdeploy", package="lmdeploy==0.18.0", options={"operators": "torch"})
    source = loading.load(spec).source
    source.stand_in("lmdeploy.pytorch.messages", SchedulerSequence=object)
    source.stand_in("lmdeploy.pytorch.strategies.base.sampling", SamplingStrategy=object)
    strategy, agent = (
        source.module(f"lmdeploy.pytorch.{name}")
        for name in ("strategies.ar.sampling", "spec_decode.spec_agent")
    )
    off = dict.fromkeys(("response_format", "random_seed", "logits_processors"))
    off |= dict.fromkeys(("temperature", "repetition_penalty", "top_p"), 1.0)
    off |= dict.fromkeys(("top_k", "min_p", "min_new_tokens"), 0)
    off |= dict.fromkeys(("repetition_ngram_size", "repetition_ngram_threshold"), 0)
    off |= {"bad_words": [], "stop_words": [], "ignore_eos": True, "num_logprobs": -1}
    request = SimpleNamespace(
        sampling_param=SimpleNamespace(**off | parameters),
        session=SimpleNamespace(session_id=0),
        seq_id=0,
        num_valid_ids=9,
        num_new_tokens=1,
        generated_ids=np.array([0]),
    )
    inputs = strategy.ARSamplingStrategy(0).make_sampling_inputs([request] * 200).to_device("cpu")
    inputs = agent._expand_sampling_inputs(inputs, 3)
    logits, _ = asyncio.run(
        agent.FusedLogitsProcessor(inputs)(torch.tensor(probabilities).log().repeat(600, 1))
    )
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return agent.RejectionSampler()(logits.view(200, 3, -1), torch.tensor([drafts] * 200), inputs)[0]


@pytest.mark.parametrize("cut", [{"top_k": 2}, {"top_p": 0.7}, {"min_p": 0.5}])
def test_lmdeploy_cuts_only_the_bonus_token(cut):
    tokens = lmdeploy_directly([0, 0], [0.5, 0.3, 0.2], **cut)
    assert [set(column) - {-1} for column in tokens.T.tolist()] == [{0, 1, 2}, {0, 1, 2}, {0, 1}]


def test_lmdeploy_penalises_committed_tokens_and_no_drafts():
    """Token 0 is committed, and never comes again. Token 1 comes as a draft, and then again."""
    tokens = lmdeploy_directly([1, 1], [0.4, 0.4, 0.2], repetition_penalty=100.0)
    assert 0 not in tokens
    assert (tokens[:, :2] == 1).all(1).any()


def test_lmdeploy_holds_a_stop_token_back_past_min_new_tokens():
    """The request has one token, so the ban on token 0 should lift after the first draft."""
    stop = {"stop_words": [0], "ignore_eos": False}
    assert 0 not in lmdeploy_directly([1, 1], [0.5, 0.4, 0.1], min_new_tokens=2, **stop)
    assert 0 in lmdeploy_directly([1, 1], [0.5, 0.4, 0.1], min_new_tokens=1, **stop)


def test_lmdeploys_kernels_emit_a_forbidden_token_at_the_edges(loaded):
    source = loaded("lmdeploy", "lmdeploy==0.18.0").source
    kernels = source.module("lmdeploy.pytorch.kernels.cuda.rejection_sampling")
    p, draft, one = torch.tensor([[[0, 0.6, 0.4]]]), torch.tensor([[0]]), torch.tensor([1])
    tokens, recovered = torch.full((1, 2), -1), torch.tensor([[2]])
    with open_backend("interpreter").running():
        outputs, uniform = (tokens, one.clone(), one.clone()), torch.zeros(1, 1, dtype=torch.float64)
        kernels.random_rejection_sample(*outputs, draft, None, p, one, recovered, uniform, None)
        kernels.sample_recovered_tokens(recovered, draft, torch.full_like(p, torch.nan), p, torch.ones(1, 3))
    assert (tokens.tolist(), recovered.tolist()) == ([[0, 1]], [[0]])


@pytest.mark.parametrize("version", ["0.18.0", "0.33.0"])
def test_the_bonus_token_of_vllms_v1_runner_is_held_back_past_min_tokens(loaded, version):
    """The engine's own processor, as its two samplers call it. Row 1 follows a draft, so it may stop."""
    source = loaded("vllm-v1", f"vllm=={version}").source
    processor = source.module("vllm.v1.sample.logits_processor.builtin").MinTokensLogitsProcessor
    request = SimpleNamespace(min_tokens=1, all_stop_token_ids={0}, structured_outputs=None)
    ban = processor(None, torch.device("cpu"), False)
    ban.update_state(SimpleNamespace(added=[(0, request, None, [])], removed=[], moved=[]))
    as_a_draft_row = ban.apply_with_spec_decode(torch.zeros(2, 3), [2])[1, 0]
    as_the_bonus_row = ban.apply(torch.zeros(1, 3))[0, 0]
    assert (as_a_draft_row, as_the_bonus_row) == (0, -torch.inf)


def test_transformers_raises_on_a_nan_q(loaded):
    source = loaded("transformers", "transformers==5.27.1").source
    verify = source.require("transformers.generation.utils", "_speculative_sampling")
    with pytest.raises(RuntimeError, match="probability tensor"):
        verify(torch.tensor([[0, 1]]), torch.full((1, 1, 3), torch.nan), 1, torch.zeros(1, 2, 3))
