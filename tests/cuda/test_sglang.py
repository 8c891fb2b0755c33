"""SGLang's CUDA kernels, through its own Python and launchers. One build serves every odd vocabulary."""

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import BackendError, ContractBreach
from draftaudit.verifiers import loading

KERNELS = "sglang.kernels.ops.speculative"
LARGEST_COIN = 1 - 2**-24

pytestmark = [pytest.mark.slow, pytest.mark.network]


@pytest.fixture(scope="module")
def source():
    with open_backend("native").running():
        yield loading.load(VerifierSpec(adapter="sglang", package="sglang==1.0.1")).source


def first_tokens(source, tokens, links, p, coins):
    """Every request has this tree, and this p in each row."""
    batch, nodes = len(coins), len(tokens)
    outputs = [torch.zeros(shape, dtype=torch.int32) for shape in (batch * nodes, (batch, nodes), batch)]
    tokens, *links = (torch.as_tensor(row).repeat(batch, 1) for row in (tokens, *links))
    rows, p = torch.arange(batch * nodes).view(batch, nodes), torch.tensor(p).repeat(batch, nodes, 1)
    coins = coins[:, None].repeat(1, nodes)
    source.module(f"{KERNELS}.sampling").tree_speculative_sampling_target_only(
        *outputs, tokens, rows, *links, coins, torch.full((batch,), 0.5), p, torch.zeros_like(p)
    )
    return outputs[0][::nodes]


def test_a_sibling_is_accepted_where_the_running_sum_passes_the_coin(source):
    coins, links = (torch.arange(100) + 0.5) / 100, ([1, -1, -1], [-1, 2, -1])
    tokens = first_tokens(source, [0, 2, 0], links, [0.2, 0.5, 0.3], coins)
    assert tokens.tolist() == [2] * 30 + [0] * 20 + [1] * 50


def test_ngram_turns_5_percent_for_token_0_into_55(source):
    corpus = source.module("sglang.srt.speculative.cpp_ngram.ngram_corpus").NgramCorpus
    tokens, mask = corpus(draft_token_num=12, capacity=100).batch_get(["request"], [[1]], [1])
    positions, *links = torch.zeros(4, 1, 12, dtype=torch.int64)
    source.module(f"{KERNELS}.tree").reconstruct_indices_from_tree_mask(
        torch.from_numpy(mask).bool(), torch.tensor([1]), positions[0], *links, 1, 12
    )
    coins = (torch.arange(100) + 0.5) / 100
    assert (first_tokens(source, tokens, links[1:], [0.05, 0.45, 0.5], coins) == 0).sum() == 55


@pytest.mark.parametrize("p", [[0.5, LARGEST_COIN - 0.5, 0], [torch.nan] * 3])
def test_the_last_id_comes_out_when_the_siblings_leave_nothing(source, p):
    links = [1, -1, -1], [-1, 2, -1]
    assert first_tokens(source, [0, 0, 1], links, p, torch.tensor([LARGEST_COIN])).tolist() == [2]


def test_links_that_form_a_cycle_are_stopped(source):
    with pytest.raises(BackendError, match=r"speculative/sampling\.cuh:\d+, was stopped .* loops for ever"):
        first_tokens(source, [0, 2, 2], ([1, -1, -1], [-1, 2, 1]), [0.5, 0.5, 0], torch.tensor([0.5]))


def test_the_builder_overruns_when_a_parent_is_missing(source):
    """The second draft is a child of the beam that holds draft 1, which wasn't selected."""
    build = source.module("sglang.srt.speculative.eagle_utils").build_tree_kernel_efficient
    chosen, parents = torch.tensor([[0, 4]]), torch.tensor([[-1, 0, 1]])
    with pytest.raises(ContractBreach, match="build_tree_efficient, block 0, reads out of bounds") as raised:
        build(torch.tensor([0]), parents, chosen, chosen, torch.tensor([1]), 1, 2, 2, 3)
    assert source.relative(raised.value.file).endswith("speculative/eagle.cuh")


def test_the_default_path_launches_the_cuda_kernels_and_passes_on_sound_trees(audited):
    report = audited("""
        version: 1
        defaults:
          verifier: {adapter: sglang, package: sglang==1.0.1}
          target: {rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]}
          proposal: {kind: beam, rows: [[0.2, 0.5, 0.3]], width: 2, depth: 3}
          window: 6
          trials: 4000
          tolerance: 0.1
        cases:
          - {name: sampled}
          - {name: greedy, temperature: 0}
          - {name: penalised, presence_penalty: 1.2, length: 3, tolerance: 0.3, trials: 2000}
          - {name: cut, temperature: [1, 1, 0], top_k: [2, 0, 0], top_p: [1, 0.7, 1], tolerance: 0.3}
          - name: dflash
            verifier: {adapter: sglang, package: sglang==1.0.1, options: {sampler: dflash}}
            proposal: {kind: fixed, next: [1, 2, 0]}
    """)
    assert [case.verdict for case in report.cases] == ["pass"] * 5
    paired = [case.checks["paired"] for case in report.cases if case.name != "greedy"]
    assert all(found.status == "pass" and found.diverged <= 1 for found in paired)
    sampled, greedy, _, cut, dflash = (set(case.verifier.kernels) for case in report.cases)
    assert sampled >= {"build_tree_efficient", "TreeSpeculativeSamplingTargetOnly"}
    assert cut >= {"RadixTopKRenormProbKernel_MultiCTA", "TopPRenormProbKernel"}
    assert "VerifyTreeGreedy" in greedy
    assert "TreeSpeculativeSamplingTargetOnly" in dflash


def test_pairing_bounds_a_default_chain_and_catches_a_threshold_of_0_998(audited):
    sound, lenient = audited("""
        version: 1
        defaults:
          verifier: &sglang {adapter: sglang, package: sglang==1.0.1}
          target: {rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]}
          proposal: {kind: fixed, next: [0, 1, 2]}
          window: 3
          tolerance: 0.1
        cases:
          - {name: sound, trials: 20000}
          - {name: lenient, verifier: {<<: *sglang, options: {sampler: tree, threshold_acc: 0.998}}}
    """).cases
    assert "TreeSpeculativeSamplingTargetOnly" in sound.verifier.kernels
    assert sound.paired_bound < sound.bias_bound / 10
    witness = lenient.checks["paired"].divergence
    assert lenient.failures == ["paired"] and 0.5 < witness.uniform < 0.5 / 0.998
