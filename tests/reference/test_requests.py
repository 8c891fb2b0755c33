"""The requests that users send: their exact law, by brute force, and the verifiers that must follow it."""

import itertools
import math
from functools import partial

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cases.sampling import ORDER
from draftaudit.errors import InputError
from draftaudit.toy.law import exact_law
from tests import suites
from tests.suites import patched, subject

ROWS = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]
VLLM = {"adapter": "vllm", "package": "vllm==0.35.0"}
RUNNER = "vllm/v1/worker/gpu"
REQUESTS = {
    "penalties": {"frequency_penalty": 0.7, "presence_penalty": -0.3},
    "bias": {"logit_bias": {0: 1.5, 2: -0.5}, "repetition_penalty": 1.7},
    "allowed": {"allowed_tokens": [0, 2]},
    "bad words": {"bad_words": [[0, 1], [1, 2, 2]]},
    "grammar": {"grammar": [{0: 1, 1: 0}, {0: 1, 2: 0}]},
    "stop": {"stop_tokens": [1], "min_tokens": 2, "frequency_penalty": 0.4},
}
THOUGHTS = {
    "opened by the prompt": {"thinking_markers": [[0], [2, 1]], "thinking_budget": 2},
    "begun in the prompt": {
        "thinking_markers": [[0, 1], [2]],
        "thinking_budget": 1,
        "allowed_tokens": [0, 1],
    },
    "opened later": {"thinking_markers": [[1], [0, 2]], "thinking_budget": 1, "frequency_penalty": 0.4},
}
FORCED = {
    "forced": {"forced_tokens": [2, 1, 1], "bad_words": [[1]], "presence_penalty": 0.5},
    "forced in a thought": {"forced_tokens": [1, 1, 0], **THOUGHTS["opened by the prompt"]},
}


# These tests are about the law. Tracing keys would translate every kernel a second time.
suite = partial(suites.suite, studies="new-paths")


def forced(output, keys):
    """The token that a thinking budget asks for next, found by searching the text."""
    text, start, end = ("".join(map(str, part)) for part in ([0, *output], *keys["thinking_markers"]))
    if text.rfind(start) > text.rfind(end) and len(text.rpartition(start)[2]) >= keys["thinking_budget"]:
        return int(end[max(size for size in range(len(end)) if text.endswith(end[:size]))])
    return None


def chance(text, keys):
    """Of a text, one token at a time, as an engine without speculation would make it."""
    total, state = 1.0, 0
    for n, token in enumerate(text):
        output, stops = list(text[:n]), keys.get("stop_tokens", ())
        if output and output[-1] in stops:
            total *= token == output[-1]
            continue
        if n < len(keys.get("forced_tokens", ())):
            total *= token == keys["forced_tokens"][n]
            continue
        if "thinking_budget" in keys and (due := forced(output, keys)) is not None:
            total *= token == due
            continue
        weights = []
        for v, p in enumerate(ROWS[(0, *text)[n]]):
            logit = math.log(p) + keys.get("logit_bias", {}).get(v, 0)
            if v in (0, *output):
                logit *= keys.get("repetition_penalty", 1) ** (-1 if logit > 0 else 1)
            logit -= keys.get("frequency_penalty", 0) * output.count(v) + keys.get("presence_penalty", 0) * (
                v in output
            )
            banned = (
                v not in keys.get("allowed_tokens", range(3))
                or any([*output, v][-len(word) :] == word for word in keys.get("bad_words", ()))
                or (v in stops and n < keys["min_tokens"])
                or ("grammar" in keys and v not in keys["grammar"][state])
            )
            weights.append(0 if banned else math.exp(logit))
        total *= weights[token] / sum(weights)
        state = keys["grammar"][state].get(token, 0) if "grammar" in keys else 0
    return total


@pytest.mark.parametrize("keys", (REQUESTS | THOUGHTS | FORCED).values(), ids=REQUESTS | THOUGHTS | FORCED)
def test_the_law_is_that_of_sampling_token_by_token(make_case, keys):
    _, law = exact_law(make_case(**keys, length=5))
    expected = [chance(text, keys) for text in itertools.product(range(3), repeat=5)]
    assert law.sequences(0, 5) == pytest.approx(expected, rel=1e-5)


def test_the_law_follows_an_engines_own_order(make_case):
    case = make_case(target={"rows": [[0.5, 0.3, 0.2]]}, top_k=2, top_p=0.6)
    top_p_first = ("top_p", *ORDER[:-1])
    laws = [exact_law(case, order)[1].probabilities[0, 0] for order in (ORDER, top_p_first)]
    assert [law.tolist() for law in laws] == [[1, 0, 0], pytest.approx([0.625, 0.375, 0])]


def test_a_greedy_request_takes_the_lowest_id_of_a_tie(make_case):
    _, law = exact_law(make_case(target={"rows": [[0.2, 0.4, 0.4]]}, temperature=0))
    assert (law.probabilities[0, 0].tolist(), law.greedy_ties) == ([0, 1, 0], True)


on_each_verifier = pytest.mark.parametrize(
    "verifier", [{"adapter": "reference"}, subject("stateful"), VLLM], ids=["reference", "function", "vllm"]
)


@on_each_verifier
@pytest.mark.slow
@pytest.mark.network
def test_verifiers_end_a_thought_when_its_budget_is_spent(audited, verifier):
    cases = (keys | {"thinking_budget": [keys["thinking_budget"], 0]} for keys in THOUGHTS.values())
    report = audited(suite(*cases, verifier=verifier, length=5, trials=2000, batch=200, tolerance=0.5))
    assert [case.verdict for case in report.cases] == ["pass"] * 3


@pytest.mark.parametrize(
    "release", ["vllm==0.28.0", "vllm==0.35.0"]
)  # their samplers take the markers differently
@pytest.mark.slow
@pytest.mark.network
def test_a_forced_token_leaves_vllms_processed_logprobs_right(audited, release):
    keys = THOUGHTS["opened by the prompt"] | {"logprobs": "processed", "trials": 500, "tolerance": 0.5}
    (case,) = audited(suite(verifier=VLLM | {"package": release}, **keys)).cases
    assert (case.verdict, case.checks["logprobs"].status) == ("pass", "pass")


@on_each_verifier
@pytest.mark.slow
@pytest.mark.network
def test_verifiers_follow_it_with_every_kind_in_one_batch(audited, verifier):
    off = {"repetition_penalty": 1, "logit_bias": {}} | dict.fromkeys(
        ("presence_penalty", "frequency_penalty", "min_tokens"), 0
    )
    names = {name for keys in REQUESTS.values() for name in keys}
    mix = {name: [keys.get(name, off.get(name, [])) for keys in REQUESTS.values()] for name in names}
    (case,) = audited(
        suite(verifier=verifier, **mix, window="ragged", length=3, trials=12_000, batch=500, tolerance=0.15)
    ).cases
    assert case.verdict == "pass", case


@pytest.mark.parametrize(
    ("keys", "file", "find", "replace", "check"),
    [
        (
            {"frequency_penalty": 0.8},
            "sample/penalties.py",
            "freq_penalty * output_bin_counts",
            "freq_penalty * base_output_counts",
            "law",
        ),
        (
            THOUGHTS["opened later"],
            "sample/thinking_budget.py",
            "pos - total_len + 1",
            "pos - total_len",
            "law",
        ),
        ({"presence_penalty": 0.8}, "input_batch.py", "count + 1)", "count)", "law"),
        (
            {"min_p": [0.5, 0]},
            "sample/states.py",
            "np[req_idx] = min_p",
            "np[req_idx] = min_p or self.min_p.np[req_idx]",
            "law",
        ),
        (
            {"seeds": "none"},
            "sample/states.py",
            "np.random.randint(_NP_INT64_MIN, _NP_INT64_MAX)",
            "np.random.randint(2**20)",
            "seeds",
        ),
        ({"temperature": 0.5}, "sample/states.py", "self.temperature.copy_to_uva()", "pass", "law"),
        (
            {"logprobs": "raw", "temperature": 0.5},
            "spec_decode/rejection_sampler.py",
            "if use_processed_logits else logits[lo:hi],",
            ",",
            "logprobs",
        ),
        ({"logprobs": "processed"}, "sample/logprob.py", "logits >= x", "logits > x", "logprobs"),
        (
            {"logprobs": "raw", "top_logprobs": 0},
            "sample/sampler.py",
            "== NO_LOGPROBS and",
            "<= 0 and",
            "contract",
        ),
        (
            {"logprobs": "raw", "top_logprobs": [1, None, 3]},
            "sample/states.py",
            "np.max(self.num_logprobs[idx_mapping_np])",
            "np.max(self.num_logprobs[idx_mapping_np].clip(max=2))",
            "logprobs",
        ),
        (
            {"logprobs": "raw", "top_logprobs": [[2, 0], 1]},
            "sample/logprob.py",
            "if num_custom > 0:",
            "if num_custom > 2:",
            "logprobs",
        ),
    ],
)
@pytest.mark.slow
@pytest.mark.network
def test_vllms_own_admission_counting_and_logprobs_run(audited, keys, file, find, replace, check):
    keys = keys | {"proposal": "habit", "trials": 2000, "batch": 100, "tolerance": 0.3}
    edited = {"verifier": patched(VLLM, f"{RUNNER}/{file}", find, replace), "expect": {"fail": [check]}}
    released, caught = audited(suite({"verifier": VLLM}, edited, **keys)).cases
    assert (released.verdict, caught.checks[check].status) == ("pass", "fail")


@pytest.mark.slow
@pytest.mark.network
def test_an_adapter_that_doesnt_declare_a_parameter_leaves_the_case_out(audited):
    lmdeploy = {"adapter": "lmdeploy", "package": "lmdeploy==0.18.0"}
    (left,) = audited(suite(verifier=lmdeploy, frequency_penalty=0.8, optional=True)).left_out
    assert left.reason.endswith("has no frequency_penalty")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"logit_bias": {7: 1}}, "logit_bias: the target has no token 7"),
        ({"bad_words": [0, 1]}, r"bad_words.*expected a list"),
        ({"grammar": [{0: 1}]}, "there is no state 1"),
        ({"thinking_budget": 2}, "Add `thinking_markers`"),
        ({"thinking_markers": [[0, 1], [1]]}, "none twice"),
        ({"thinking_markers": [[[0], [1]], [[0], [2]]]}, "Give one pair"),
        ({"min_tokens": 2}, "Add `stop_tokens`"),
        ({"allowed_tokens": [0], "bad_words": [[0, 0]]}, "no token is left after 0"),
        ({"grammar": [{0: 0}], "logprobs": "raw"}, "Write `processed`"),
        ({"top_logprobs": 0}, "Add `logprobs: raw`"),
        ({"logprobs": "raw", "top_logprobs": [None]}, "no request wants logprobs"),
        ({"logprobs": "raw", "top_logprobs": [1, [0, 7]]}, "top_logprobs: the target has no token 7"),
        ({"logprobs": "raw", "top_logprobs": [1, -1]}, r"top_logprobs\[1\]"),
        ({"logprobs": "raw", "top_logprobs": [1, 2], "engine": {"n": 2}}, "Give one value"),
    ],
)
def test_a_request_that_has_no_law_is_refused(tmp_path, keys, message):
    (tmp_path / "suite.yaml").write_text(suite(**keys))
    with pytest.raises(InputError, match=message):
        exact_law(load_suite(tmp_path / "suite.yaml").cases[0])
