"""What the adapters of SGLang, lmdeploy and transformers offer, and what they refuse."""

from dataclasses import replace

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.errors import InputError, Misfit, Unsupported
from draftaudit.verifiers import loading
from draftaudit.verifiers.conformance import check_adapter, committed, made_up_round
from draftaudit.verifiers.detect import detect
from draftaudit.verifiers.traits import Setup

pytestmark = [pytest.mark.slow, pytest.mark.network]

OLD, MIDDLE, NEW = (f"sglang=={version}" for version in ("0.5.20", "0.5.23", "1.0.1"))
LMDEPLOY, TRANSFORMERS = "lmdeploy==0.18.0", "transformers==5.27.1"
SETUP = Setup("standard", 5, 3, 64, "cpu", "float32", (Parameters(),), has_q=True)


def only(**parameters):
    return {"mix": (Parameters(**parameters),)}


# The last release of each adapter, with its default options, is tested with all the other adapters.
@pytest.mark.parametrize(
    ("adapter", "package", "options"),
    [
        ("sglang", OLD, {}),
        ("sglang", MIDDLE, {"sampler": "chain"}),
        ("sglang-dspark", OLD, {}),
        ("sglang-dspark", MIDDLE, {}),
        ("lmdeploy", LMDEPLOY, {"operators": "torch"}),
    ],
)
def test_other_releases_and_options_conform(adapter, package, options):
    modes = check_adapter({"adapter": adapter, "package": package, "options": options}, "native")
    assert {"plain, with q", "plain, without q", "greedy, with q", "truncation, with q"} <= set(modes)
    assert ("block, with q" in modes) == (package == MIDDLE)


@pytest.mark.parametrize("package", [OLD, MIDDLE, NEW, LMDEPLOY, TRANSFORMERS])
def test_a_release_is_recognised_and_its_pin_covers_it(loaded, package):
    adapters = [spec.adapter for spec in detect(package)]
    name = package.partition("==")[0]
    assert adapters == ([name, "sglang-dspark"] if name == "sglang" else [name])
    assert [loaded(adapter, package).source.notes for adapter in adapters] == [[]] * len(adapters)
    assert all(len(loaded(adapter, package).source.omissions) <= 1 for adapter in adapters)  # none is new


@pytest.mark.parametrize(
    ("adapter", "package", "options", "changes", "reason"),
    [
        ("sglang", OLD, {}, {"method": "block"}, "no block verification"),
        ("sglang", OLD, {"deterministic": True}, {}, "no deterministic mode"),
        ("sglang", MIDDLE, {"sampler": "target-only"}, {}, "no Triton port"),
        ("sglang", NEW, {"sampler": "target-only"}, {"method": "block"}, "no block verification"),
        ("sglang", OLD, {}, {"siblings": "top", "has_q": False}, "only as machine code"),
        ("sglang", NEW, {"sampler": "dflash"}, {}, "doesn't audit drafts that come with a q"),
        ("sglang", NEW, {}, {"ragged": True}, "no windows that vary"),
        ("sglang", NEW, {}, {"ragged": True, "dead_rows": True}, "no marker for dead rows"),
        ("sglang", OLD, {}, only(top_k=2, top_p=0.5, min_p=0.1), "whether any request of a batch has min_p"),
        ("sglang", NEW, {}, only(presence_penalty=1, repetition_penalty=2), "one count of tokens"),
        ("sglang", NEW, {}, only(top_k=2) | {"logprobs": "processed"}, "logprobs before top_k"),
        ("sglang", NEW, {"deterministic": True}, {"seeded": False}, "every request has a seed"),
        ("sglang", NEW, {}, {"greedy_ties": True}, "no rule for a greedy request's ties"),
        ("sglang-dspark", OLD, {}, only(presence_penalty=1), "no presence_penalty"),
        ("sglang-dspark", NEW, {}, {"ragged": True}, "no windows that vary"),
        ("sglang-dspark", NEW, {}, {"engine_noise": True}, "draft sampler"),
        ("sglang-dspark", OLD, {"blockwise": True}, {}, "no blockwise kernels"),
        ("sglang-dspark", NEW, {"blockwise": True}, only(top_k=2), "no blockwise kernels for"),
        ("lmdeploy", LMDEPLOY, {}, {"method": "block"}, "no block verification"),
        ("lmdeploy", LMDEPLOY, {}, only(presence_penalty=1), "no presence_penalty"),
        ("lmdeploy", LMDEPLOY, {}, only(bad_words=((1, 2),)), "no bad words of several tokens"),
        ("lmdeploy", LMDEPLOY, {}, {"logprobs": "raw", "dtype": "float16"}, "rounds its logprobs"),
        ("transformers", TRANSFORMERS, {}, only(temperature=0), "no greedy mode"),
    ],
)
def test_a_mode_that_the_engine_lacks_is_refused(loaded, adapter, package, options, changes, reason):
    with pytest.raises(Unsupported, match=reason):
        loaded(adapter, package, **options).start(replace(SETUP, **changes))


def test_sglang_is_keyed_where_it_has_a_deterministic_mode(loaded):
    sources = (loaded("sglang", OLD), loaded("sglang", MIDDLE), loaded("sglang", NEW, deterministic=False))
    assert [source.start(SETUP).traits.keyed for source in sources] == [False, True, False]


@pytest.mark.parametrize(
    ("package", "changes", "kernels"),
    [
        (NEW, {"has_q": False}, {"build_tree_efficient", "TreeSpeculativeSamplingTargetOnly"}),
        (NEW, {}, {"speculative_sampling_classic_kernel", "murmur_hash32_kernel"}),
        (NEW, {"seeded": False}, {"speculative_sampling_classic_kernel"}),
        (OLD, {"has_q": False}, {"speculative_sampling_classic_kernel"}),
    ],
)
def test_sglang_verifies_a_default_servers_drafts_as_that_server_does(loaded, package, changes, kernels):
    setup, backend = replace(SETUP, **changes), open_backend("native")
    with backend.running():
        verifier = loaded("sglang", package).start(setup)
        verifier.verify(made_up_round(setup, 8))
    assert backend.launched == kernels
    substituted = [(omission.kind, omission.cause) for omission in verifier.traits.omissions]
    assert substituted == ([("verifier", "substituted")] if package == OLD else [])


def forked(package, file, find, replace, adapter="sglang"):
    patch = {"file": file, "find": find, "replace": replace}
    return loading.load(VerifierSpec(adapter=adapter, package=package, patches=[patch]))


def test_the_law_follows_the_order_of_the_plain_sampler_as_it_runs(loaded):
    fork = forked(OLD, "sglang/srt/layers/sampler.py", 'order="joint"', 'order="joint" and "top_k_first"')
    setup = replace(SETUP, **only(top_k=2, top_p=0.5))
    assert loaded("sglang", OLD).adapter.sampling_order[-3:-1] == ("top_p", "top_k")
    assert fork.adapter.sampling_order[-3:-1] == ("top_k", "top_p")
    assert [len(engine.start(setup).traits.notes) for engine in (loaded("sglang", OLD), fork)] == [1, 0]


def test_an_order_that_cannot_be_found_stops_only_the_cases_that_need_it():
    fork = forked(OLD, "sglang/srt/layers/sampler.py", 'order="joint"', "order=self.new_attribute")
    fork.start(SETUP)
    with pytest.raises(Misfit):
        fork.start(replace(SETUP, **only(top_k=2, top_p=0.5)))


def test_a_verifier_that_needs_more_of_the_batch_is_a_misfit():
    find = "    logits_layout = logits_output.next_token_logits_layout\n"
    fork = forked(NEW, "sglang/srt/speculative/eagle_utils.py", find, f"    batch.tree_cache.size\n{find}")
    with open_backend("native").running(), pytest.raises(Misfit, match=r"eagle_utils\.py:832"):
        fork.start(SETUP).verify(made_up_round(SETUP, 8))


def test_a_draft_sampler_that_cannot_be_found_is_a_misfit_and_not_a_missing_feature():
    with pytest.raises(Misfit) as raised:
        forked(OLD, "sglang/srt/speculative/spec_utils.py", "def sample_draft_proposal(", "def propose(")
    assert raised.value.facts == {"name": "sample_draft_proposal", "stage": "load"}


def test_a_threshold_that_nothing_would_read_is_refused():
    with pytest.raises(InputError, match="Add `sampler: tree`"):
        loading.validate(VerifierSpec(adapter="sglang", package=NEW, options={"threshold_acc": 0.9}))


def test_a_fork_with_another_interface_is_refused():
    patch = {"file": "transformers/generation/utils.py", "find": "def _speculative_sampling(\n"}
    patch["replace"] = patch["find"] + "    lenience,\n"
    with pytest.raises(Misfit) as raised:
        loading.load(VerifierSpec(adapter="transformers", package=TRANSFORMERS, patches=[patch]))
    assert raised.value.facts == {"name": "lenience", "stage": "load"}


def test_dspark_runs_its_triton_kernels_and_leaves_torch_as_it_was(loaded):
    setup, backend = replace(SETUP, capped=True), open_backend("native")
    with backend.running():
        loaded("sglang-dspark", NEW).start(setup).verify(made_up_round(setup, 8))
    assert {"_softmax_temp_kernel", "_cap_correct_len_kernel", "_build_out_tokens_kernel"} <= backend.launched
    assert not torch.zeros(1).is_cuda


def test_blockwise_noise_moves_on_unless_the_round_is_played_again(loaded):
    setup = replace(SETUP, capped=True)
    round = made_up_round(setup, 64)
    with open_backend("native").running(), torch.random.fork_rng():
        verifier = loaded("sglang-dspark", NEW, blockwise=True).start(setup)
        answers = []
        for seed in (1, 1, 2):
            torch.manual_seed(seed)
            answers.append(committed(verifier.verify(round)))
    assert answers[0] == answers[1] != answers[2]
