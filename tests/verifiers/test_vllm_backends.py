"""vLLM's real kernels give the same answers however they are executed."""

from dataclasses import replace

import pytest
import torch

from draftaudit.backends import open_backend, triton_api
from draftaudit.backends.native_backend import NativeBackend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.verifiers import loading
from draftaudit.verifiers.conformance import committed, made_up_round
from draftaudit.verifiers.traits import Setup

pytestmark = [pytest.mark.slow, pytest.mark.network]
REQUESTS = 12
MIX = (Parameters(), Parameters(temperature=0.7), Parameters(temperature=0))
SETUP = Setup("standard", 5, 3, REQUESTS + 3, "cpu", "float32", MIX, True, ragged=True, dead_rows=True)


@pytest.fixture(scope="module")
def vllm():
    return loading.load(VerifierSpec(adapter="vllm", package="vllm==0.35.0")).adapter


def hard_round(setup):
    """It has dead rows, greedy requests and -inf logits, and drafts good enough to be accepted."""
    round = made_up_round(setup, REQUESTS, seed=3)
    target = round.target_logits * 3
    target[..., 1] = -torch.inf
    target[::2, :, -1] = target[::2].amax(-1) + 1  # the last lane of the last tile matters
    q = target[:, :-1].roll(1, -1).nan_to_num(neginf=0) * 0.2 + target[:, :-1].nan_to_num(neginf=0)
    q[..., 2] = -torch.inf
    drafts = q.argmax(-1)
    drafts[::3, 1] = drafts[1::4, 0] = 1  # which the target forbids
    drafts = torch.where(round.draft_tokens < 0, -1, drafts)
    return round._replace(target_logits=target, draft_tokens=drafts, draft_logits=q if setup.has_q else None)


def play(adapter, backend, setup, round):
    with backend.running():
        verifier = adapter.start(setup)
        drafts = setup.has_q and verifier.draft(round.requests, round.draft_logits[:, 1], 1).tolist()
        return drafts, committed(verifier.verify(round))


@pytest.mark.parametrize("method", ["standard", "block"])
@pytest.mark.parametrize("has_q", [True, False])
def test_native_returns_the_interpreters_tokens(vllm, method, has_q):
    setup = replace(SETUP, method=method, has_q=has_q)
    round = hard_round(setup)
    drafts, tokens = play(vllm, open_backend("interpreter"), setup, round)
    assert play(vllm, open_backend("native"), setup, round) == (drafts, tokens)
    depths = round.window.depth.tolist()
    assert (round.window.depth < round.window.rows).any()
    assert any(len(row) > 1 for row in tokens)
    assert any(len(row) <= depth for row, depth in zip(tokens, depths, strict=True))


def test_native_returns_the_interpreters_tokens_in_the_v1_runner():
    adapter = loading.load(VerifierSpec(adapter="vllm-v1", package="vllm==0.33.0")).adapter
    answers = []
    for name in ("interpreter", "native"):
        torch.manual_seed(0)
        answers.append(play(adapter, open_backend(name), SETUP, hard_round(SETUP)))
    assert answers[0] == answers[1]


class Recording(NativeBackend):
    """Keeps the bytes of every tensor after every launch: sums and maxima too, not tokens alone."""

    def __init__(self, fold):
        super().__init__(fold=fold)
        self.record = []

    def _launch(self, kernel: triton_api.Kernel, grid, args, kwargs):
        super()._launch(kernel, grid, args, kwargs)
        tensors = [value for value in (*args, *kwargs.values()) if isinstance(value, torch.Tensor)]
        self.record.append((kernel.__name__, [tensor.numpy().tobytes() for tensor in tensors]))


@pytest.fixture
def filled_memory():
    """Makes `torch.empty` fill its memory, so that entries which no kernel writes compare equal."""
    before = torch._C._get_deterministic_algorithms()
    torch._C._set_deterministic_algorithms(True)
    yield
    torch._C._set_deterministic_algorithms(before)


# The kernels' tiles are 1,024 and 8,192 wide.
@pytest.mark.parametrize("vocabulary", [1023, 1025, 8191, 8193])
def test_folded_code_equals_unfolded_code_bit_for_bit(vllm, filled_memory, vocabulary):
    setup = replace(SETUP, method="block", vocabulary=vocabulary)
    folded, unfolded = Recording(fold=True), Recording(fold=False)
    for backend in (folded, unfolded):
        play(vllm, backend, setup, hard_round(setup))
    assert {"_rejection_kernel", "_resample_kernel", "_gumbel_sample_kernel"} <= folded.launched
    for (name, ours), (_, theirs) in zip(folded.record, unfolded.record, strict=True):
        assert [a == b for a, b in zip(ours, theirs, strict=True)] == [True] * len(ours), name
