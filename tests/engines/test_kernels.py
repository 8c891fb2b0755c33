"""The real kernels of SGLang and lmdeploy give the same tokens on the native backend and the interpreter."""

from dataclasses import replace

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.cases.sampling import Parameters
from draftaudit.verifiers.conformance import committed, made_up_round
from draftaudit.verifiers.traits import Setup

pytestmark = [pytest.mark.slow, pytest.mark.network]

SGLANG, LMDEPLOY = "sglang==1.0.1", "lmdeploy==0.18.0"
MIXED = (Parameters(), Parameters(temperature=0.7), Parameters(temperature=0))
GREEDY = (Parameters(temperature=0),)
SETUP = Setup("standard", 5, 3, 140, "cpu", "float32", (Parameters(temperature=0.8),), has_q=True)

# A kernel that must run, and how to reach it.
PATHS = {
    "speculative_sampling_classic_kernel": ("sglang", SGLANG, {}, {"mix": MIXED, "engine_noise": True}),
    "_block_split_final_kernel": ("sglang", SGLANG, {}, {"method": "block"}),
    "_split_cdf_kernel": ("sglang", SGLANG, {}, {"vocabulary": 4099}),
    "verify_tree_greedy_kernel_triton": ("sglang", SGLANG, {"sampler": "target-only"}, {"mix": GREEDY}),
    "tree_speculative_sampling_target_only_kernel": ("sglang", SGLANG, {"sampler": "target-only"}, {}),
    "murmur_hash32_kernel": ("sglang", "sglang==0.5.23", {}, {"method": "block"}),
    "_mixed_accept_select_kernel": ("sglang-dspark", SGLANG, {}, {"mix": MIXED, "capped": True}),
    "_resample_kernel": ("sglang-dspark", SGLANG, {"blockwise": True}, {"capped": True}),
    "_rejection_greedy_sample_kernel": ("lmdeploy", LMDEPLOY, {}, {"mix": MIXED, "has_q": False}),
    "_sample_recovered_tokens_kernel": ("lmdeploy", LMDEPLOY, {}, {}),
}


def hard_round(setup):
    """It has -inf logits, weight on the last token, and drafts good enough to be accepted."""
    round = made_up_round(setup, 12, seed=3)
    target = round.target_logits * 3
    target[..., 1] = -torch.inf
    target[::2, :, -1] = target[::2].amax(-1) + 1
    finite = target[:, :-1].nan_to_num(neginf=0)
    q = finite + 0.7 * finite.roll(1, -1)
    q[..., 2] = -torch.inf
    logits = q if setup.has_q else None
    return round._replace(target_logits=target, draft_tokens=q.argmax(-1), draft_logits=logits)


def play(adapter, backend, setup):
    round = hard_round(setup)
    with backend.running(), torch.random.fork_rng():
        torch.manual_seed(0)
        verifier = adapter.start(setup)
        drafts = setup.engine_noise and verifier.draft(round.requests, round.draft_logits[:, 1], 1).tolist()
        return drafts, committed(verifier.verify(round))


@pytest.mark.parametrize("kernel", PATHS)
def test_native_returns_the_interpreters_tokens(loaded, kernel):
    name, package, options, changes = PATHS[kernel]
    adapter, setup = loaded(name, package, **options).adapter, replace(SETUP, **changes)
    native, interpreter = open_backend("native"), open_backend("interpreter")
    drafts, tokens = play(adapter, interpreter, setup)
    assert play(adapter, native, setup) == (drafts, tokens)
    assert kernel in native.launched & interpreter.launched
    assert len({len(row) for row in tokens}) > 1


def test_the_two_block_kernels_agree(loaded):
    """The engine promises the same bits from both, and seeded coins don't depend on the batch."""
    adapter, setup = loaded("sglang", SGLANG).adapter, replace(SETUP, method="block")
    many = made_up_round(setup, 128)
    requests = many.requests._make(
        field._replace(temperature=field.temperature[:127]) if name == "sampling" else field[:127]
        for name, field in many.requests._asdict().items()
    )
    few = type(many)(requests, *(tensor[:127] for tensor in many[1:4]), many.window)
    answers, launched = [], []
    for round in (many, few):
        backend = open_backend("native")
        with backend.running():
            answers.append(committed(adapter.start(setup).verify(round)))
        launched.append(backend.launched - {"murmur_hash32_kernel"})
    assert answers[0][:127] == answers[1]
    assert launched[0] == {"speculative_sampling_classic_kernel"}
    assert launched[0].isdisjoint(launched[1])
