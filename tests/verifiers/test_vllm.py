"""The adapters for vLLM, on its published code."""

from dataclasses import replace
from functools import reduce

import pytest
import yaml

from draftaudit.backends import open_backend
from draftaudit.cases.load import load_suite
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.engines.vllm import answers
from draftaudit.errors import Misfit, SourceError, Unsupported
from draftaudit.sources import pins
from draftaudit.storage import DATA
from draftaudit.verifiers import loading
from draftaudit.verifiers.conformance import committed, made_up_round
from draftaudit.verifiers.loading import adapter_class
from draftaudit.verifiers.traits import Setup
from tests.suites import patched

pytestmark = [pytest.mark.slow, pytest.mark.network]
RUNNER = "vllm/v1/worker/gpu"
KERNELS = f"{RUNNER}/spec_decode/rejection_sampler_utils.py"
CALLER = f"{RUNNER}/spec_decode/rejection_sampler.py"
V1 = "vllm/v1/sample/rejection_sampler.py"
LATEST = {"adapter": "vllm", "package": "vllm==0.35.0"}
LATEST_V1 = {"adapter": "vllm-v1", "package": "vllm==0.33.0"}
PLAIN = Setup("standard", 5, 3, 300, "cpu", "float32", (Parameters(),), has_q=True)
# Every sampling parameter at once, beside requests that use none.
BUSY = {
    "temperature": [0.7, 1],
    "top_k": [2, 0],
    "presence_penalty": [0.3, 0],
    "repetition_penalty": [1.4, 1],
}


def load(verifier, **changes):
    return loading.load(VerifierSpec(**verifier | changes))


@pytest.fixture
def checks(audited):
    """The checks that fail in a case on this verifier."""

    def run(verifier, **case):
        case = {"name": "a", "target": "sticky", "proposal": "contrary", "window": 3, "length": 3} | case
        case |= {"calls": 16, "studies": "new-paths"}
        suite = {"version": 1, "include": [str(DATA / "toys/markov.yaml")]}
        (result,) = audited(
            yaml.dump(suite | {"cases": [case | {"verifier": verifier}]}), trials=30_000
        ).cases
        assert result.verdict in ("pass", "fail"), result.error
        return {name for name, finding in result.checks.items() if finding.status == "fail"}

    return run


@pytest.mark.parametrize("verifier", [LATEST, LATEST_V1])
def test_a_sound_release_passes_with_its_own_sampler_and_parameters(checks, verifier):
    assert checks(verifier, proposal="gapped-engine-noise", **BUSY) == set()


@pytest.mark.parametrize(
    ("verifier", "case"),
    [
        (patched(LATEST, KERNELS, "tl.log(u) + draft_logprob", "tl.log(u) + draft_logprob - 0.3"), {}),
        (patched(LATEST_V1, V1, "target_prob - draft_prob, 0.0", "target_prob, 0.0"), {}),
        (patched(LATEST, f"{RUNNER}/sample/states.py", "(temp_np == 1.0)", "(temp_np <= 1.0)"), BUSY),
        (
            patched(
                LATEST,
                f"{RUNNER}/spec_decode/speculator.py",
                "logits_cache_row_mapping=draft_logits.row_mapping",
                "logits_cache_source=logits * 2",
            ),
            {"proposal": "gapped-engine-noise"},
        ),
    ],
    ids=["kernel", "v1 kernel", "sampler", "speculator"],
)
def test_a_fault_in_any_layer_is_caught(checks, verifier, case):
    assert "law" in checks(verifier, **case)


def test_the_variant_for_probabilities_is_lossless_and_needs_its_patch(checks):
    variant = load_suite(DATA / "audits/probabilities.yaml").cases[0].verifier.model_dump(mode="json")
    assert checks(variant, proposal="gapped", temperature=0.7) == set()
    assert "law" in checks(variant | {"patches": []}, proposal="gapped", temperature=0.7)


def test_a_wrong_count_of_rejected_rows_breaks_the_contract(checks):
    faulty = patched(LATEST, CALLER, "num_rejected=num_rejected", "num_rejected=num_rejected + 1")
    assert checks(faulty) == {"contract"}


def test_a_kernel_that_ignores_where_the_drafts_lie_breaks_the_contract(checks):
    ignoring = patched(LATEST, CALLER, "tl.load(logits_indices_ptr + block, mask=mask)", "block")
    assert checks(ignoring) == {"contract"}


@pytest.mark.parametrize(("fault", "failing"), [("is_drafting=True", set()), ("is_drafting=False", {"law"})])
def test_a_fork_that_renames_things_is_still_audited_through_them(checks, tmp_path, fault, failing):
    renames = {
        "rejection_sampler_utils": "kernels",
        "rejection_sample(": "verify(",
        "rejection_sample,": "verify,",
        "sample_draft": "draw",
        "use_block_verification": "blockwise",
        'method == "block"': 'method in ("block",)',
        "is_drafting=True": fault,
    }

    def renamed(text):
        return reduce(lambda text, rename: text.replace(*rename), renames.items(), text)

    source = load(LATEST).source
    for path in source.files:
        (tmp_path / renamed(path)).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / renamed(path)).write_text(renamed(source.read(path)))
    proposal = {"kind": "sampled", "rows": [[0.6, 0.35, 0.05]], "noise": "engine"}
    toy = {"target": {"rows": [[0.1, 0.5, 0.4]]}, "proposal": proposal, "window": 1, "method": "block"}
    assert checks({"adapter": "vllm", "path": str(tmp_path)}, **toy) == failing


# One release of each layout: q in batch order, tempered q, and raw q in a cache object.
@pytest.mark.parametrize("minor", [18, 26, 35])
def test_both_entries_give_the_same_tokens(minor):
    """One applies the parameters and derives the drafts' keys with vLLM's code, and the other with ours.

    vLLM's Triton top-p can drop a token, which test_vllm_findings.py shows, so its torch version runs here.
    """
    mix = (Parameters(1.3, 0.4, 0.7, 0.05, 4, 0.9), Parameters(), Parameters(temperature=1.5))
    setup = replace(PLAIN, mix=mix, ragged=True, q_padding=2)
    round = made_up_round(setup, 256)
    answers = []
    for entry in ("sampler", "kernel"):
        adapter = load(LATEST, package=f"vllm==0.{minor}.0", options={"entry": entry, "truncation": "torch"})
        with open_backend("native").running():
            verifier = adapter.start(setup)
            answers.append(committed(verifier.verify(round)))
        assert (verifier.traits.applied_by["top_k"] == "draftaudit") == (entry == "kernel")
        assert adapter.source.notes == []  # the pin covers every file
    assert answers[0] == answers[1]


@pytest.mark.parametrize("minor", [26, 35])
def test_a_draft_is_keyed_by_the_position_of_the_row_that_verifies_it(minor):
    """The speculators of these releases are given different positions, and end up with the same."""
    adapter = load(LATEST, package=f"vllm==0.{minor}.0")
    round = made_up_round(PLAIN, 256)
    drafts = []
    with open_backend("native").running():
        for speculator in (adapter.adapter.speculator, None):
            adapter.adapter.speculator = speculator
            drafts.append(adapter.start(PLAIN).draft(round.requests, round.draft_logits[:, 2], 2).tolist())
    assert drafts[0] == drafts[1]


def test_the_bare_call_does_the_work_of_the_round():
    round = made_up_round(PLAIN, 256)
    with open_backend("native").running():
        verifier = load(LATEST).start(PLAIN)
        assert verifier.prepare(round)().num_sampled.tolist() == verifier.verify(round).counts.tolist()


def test_a_checkout_of_the_kernels_alone_is_entered_there_only_if_the_suite_says_so(tmp_path):
    source = load(LATEST, options={"entry": "kernel"}).source
    for path in source.files:
        if path.startswith(RUNNER) and not path.endswith(("/sampler.py", "/speculator.py")):
            (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / path).write_bytes(source.original(path))
    with pytest.raises(Misfit, match="entry: kernel"):
        load({"adapter": "vllm", "path": tmp_path})
    verifier = load({"adapter": "vllm", "path": tmp_path, "options": {"entry": "kernel"}}).start(PLAIN)
    assert any("RejectionSampler" in layer for layer in verifier.traits.not_run)
    with open_backend("native").running():
        round = made_up_round(PLAIN, 256)
        assert committed(verifier.verify(round)) == committed(load(LATEST).start(PLAIN).verify(round))


def test_the_first_releases_match_drafts_that_have_no_q():
    adapter = load(LATEST, package="vllm==0.18.0")
    assert [adapter.start(replace(PLAIN, has_q=q)).traits.rule for q in (True, False)] == ["ratio", "match"]


@pytest.mark.parametrize(
    ("verifier", "changes", "reason"),
    [
        (LATEST | {"package": "vllm==0.18.0"}, {"method": "block"}, "no block verification"),
        (LATEST | {"package": "vllm==0.18.0"}, {"dead_rows": True}, "dead rows"),
        (LATEST | {"options": {"q": "probabilities"}}, {"engine_q": True}, "keeps logits"),
        (LATEST_V1, {"method": "block"}, "no block verification"),
        (LATEST_V1, {"mix": (Parameters(min_p=0.1),)}, "min_p"),
    ],
)
def test_a_mode_that_a_release_lacks_is_unsupported(verifier, changes, reason):
    with pytest.raises(Unsupported, match=reason):
        load(verifier).start(replace(PLAIN, **changes))


@pytest.mark.parametrize(
    ("verifier", "message"),
    [
        (LATEST | {"options": {"speculative_config": {"speed": 1}}}, "no field 'speed'"),
        (
            LATEST | {"options": {"speculative_config": {"rejection_sample_method": "x"}}},
            "It has: block, fly",
        ),
        (
            patched(LATEST, "vllm/v1/sample/ops/topk_topp_triton.py", "import torch\n", "")
            | {"options": {"truncation": "torch"}},
            "truncation: triton",
        ),
        (patched(LATEST, f"{RUNNER}/sample/states.py", "np[req_idx] = seed\n", "np[req_idx] = 0\n"), "seed"),
    ],
)
def test_what_could_not_take_effect_is_an_error(verifier, message):
    with pytest.raises(SourceError, match=message):
        load(verifier).start(replace(PLAIN, slots=2000))


@pytest.mark.parametrize("name", ["vllm", "vllm-v1"])
def test_every_verified_release_has_a_pin(name):
    for text in adapter_class(name).verified:
        release = pins.release(text)
        pin = yaml.safe_load((pins.FOLDER / pins.file_name(release)).read_text())
        assert pin["verifiers"][pins.verifier_name(name, release)]["sha256"]


@pytest.mark.parametrize(
    ("find", "replace", "edited"),
    [
        ("return 1", "return 2", {"A.f"}),
        ("g(): pass", "g(): 0", {"g"}),
        ("x = 1", "x = 2", {answers._OUTSIDE}),
    ],
)
def test_a_patch_is_traced_to_the_functions_that_it_edits(find, replace, edited):
    code = "x = 1\ndef g(): pass\nclass A:\n    def f(self):\n        return 1\n"
    assert answers._edited_functions(code.encode(), code.replace(find, replace).encode()) == edited


def test_a_forks_own_setting_can_be_set_and_is_read_by_its_sampler():
    """test_vllm_refactors.py has such a setting at its default."""
    field, caller = "    fly_entropy_top_k: int", "        self.sampler = sampler\n"
    patches = [
        {"file": "vllm/config/speculative.py", "find": field, "replace": f"    mine: int = 3\n{field}"},
        {"file": CALLER, "find": caller, "replace": f"{caller}        self.mine = spec_config.mine\n"},
        {"file": CALLER, "find": "num_rejected=num_rejected", "replace": "num_rejected=self.mine"},
    ]
    with open_backend("native").running():
        verifier = load(LATEST, patches=patches, options={"speculative_config": {"mine": 4}}).start(PLAIN)
        assert verifier.prepare(made_up_round(PLAIN, 8))().num_rejected == 4
    assert verifier.traits.unmodelled == ("mine",)
    assert verifier.traits.omissions == ()
