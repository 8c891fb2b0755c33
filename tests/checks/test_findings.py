"""Each check passes a correct verifier, and fails one that is broken in the way that it looks for."""

import pytest

from tests.suites import SUBJECTS, patched, subject, suite

KEY = "position * count + step"
TEST = "u[:, :-1] * q_draft < p_draft"
ANSWER = "return tokens, accepted + 1"
ALL_PASS = dict.fromkeys(("law", "keys", "contract", "acceptance", "drafts", "paired", "calls"), "pass")
FORBIDDING = {"rows": [[0, 0.5, 0.5]]}


@pytest.fixture
def case(audited):
    def run(*edits, function="stateful", diagnose=False, **keys):
        return audited(suite(verifier=subject(function, *edits), **keys), diagnose=diagnose).cases[0]

    return run


def statuses(result):
    return {name: finding.status for name, finding in result.checks.items() if finding.status != "skipped"}


def test_a_correct_verifier_passes_every_check_that_applies(case):
    result = case(function="keyed", window="ragged", temperature=[0, 0.7, 1], trials=90_000)
    assert statuses(result) == ALL_PASS
    assert (result.verdict, result.bias_scope, result.checks["keys"].rereads) == ("pass", "sequence", 0)
    assert result.verifier.kernels == ("_uniforms",)


def test_a_stateful_generator_has_no_keys_to_check(case):
    result = case()
    assert (result.verdict, result.checks["keys"].status) == ("pass", "skipped")


def test_a_reread_key_has_a_witness_and_a_cause(case):
    result = case((KEY, "position + step"), function="keyed", diagnose=True, trials=60_000)
    witness = result.checks["keys"].witness
    assert (result.checks["law"].status, result.checks["keys"].status) == ("fail", "fail")
    assert KEY in SUBJECTS.read_text().splitlines()[witness.frames[0].line - 1]
    assert (result.checks["keys"].code, result.checks["keys"].facts["file"]) == ("keys.reread", SUBJECTS.name)
    assert witness.positions == tuple(witness.timeline[number - 1].start for number in witness.rounds)
    assert {cause.change: cause.law for cause in result.causes}["a new seed each round"] == "pass"


def test_a_key_that_is_drawn_twice_but_decides_once_passes(case):
    by_position = "tl.where(step < count - 1, position + step, -position)"
    assert case((KEY, by_position), function="keyed", window=4).verdict == "pass"


@pytest.mark.parametrize(
    ("key", "keys"),
    [
        (f"({KEY}) % 384", {"length": 300, "trials": 600}),
        ("position * (1 if WIDE else count) + step", {"vocabulary": {"size": 100}}),
    ],
)
@pytest.mark.slow
def test_a_reread_that_takes_a_long_text_or_a_wide_vocabulary_is_found(case, key, keys):
    edits = [
        (KEY, key),
        ("positions, count):", "positions, count, WIDE: tl.constexpr):"),
        ("positions, count)\n", "positions, count, target_probs.shape[2] > 64)\n"),
    ]
    assert case(*edits, function="keyed", trials=2000).checks["keys"].status == "pass"
    assert case(*edits, function="keyed", **keys).checks["keys"].status == "fail"


@pytest.mark.parametrize(("key", "status"), [(KEY, "pass"), ("position + step", "fail")])
def test_a_word_that_only_seeds_other_draws_may_be_read_in_every_round(case, key, status):
    derived = (f"tl.rand(seed, {KEY})", f"tl.rand(tl.abs(tl.randint(seed, 0 * step)), {key})")
    finding = case(derived, function="keyed", vocabulary={"size": 100}, trials=2000).checks["keys"]
    assert finding.status == status and not (finding.witness and finding.witness.key.startswith("tl.randint"))


@pytest.mark.parametrize(("shift", "code"), [(16, None), (0, "keys.reread")])
def test_two_rounds_may_read_different_bits_of_one_word_but_not_the_same(case, shift, code):
    word = "tl.randint(seed, position // 2 * count + step).to(tl.int64)"
    half = (f"tl.rand(seed, {KEY})", f"({word} >> position % 2 * {shift} & 0xFFFF).to(tl.float32) / 65536")
    finding = case(half, function="keyed", proposal="habit", trials=2000).checks["keys"]
    assert (finding.status == "pass", finding.code) == (not code, code)


def colder_drafts(traits):
    """The reference verifier, whose q is at 0.4 times a request's temperature."""
    verifier = patched({"adapter": "reference"}, "caller.py", "applied_by=applied_by", traits)
    for line in ("softmax(logits[:, None], requests.", "round.requests.slot, round.requests."):
        line += "sampling.temperature"
        verifier["patches"].append({"file": "caller.py", "find": line, "replace": f"{line} * 0.4"})
    return verifier


@pytest.mark.parametrize("proposal", ["contrary", "gapped-engine-noise"])
def test_a_scaled_draft_temperature_is_honoured_by_every_check(audited, proposal):
    (result,) = audited(suite(verifier=colder_drafts("draft_temperature_scale=0.4"), proposal=proposal)).cases
    assert statuses(result) == ALL_PASS


def test_an_unmodelled_setting_skips_the_checks_that_assume_q(audited):
    told, untold = (
        audited(suite(verifier=colder_drafts(traits), proposal="gapped-engine-noise")).cases[0]
        for traits in ("unmodelled=('colder',)", "unmodelled=()")
    )
    assert statuses(told) == dict.fromkeys(("law", "keys", "contract", "calls"), "pass")
    assert untold.checks["drafts"].code == "drafts.not-from-q"


def test_keys_need_a_second_round(case):
    assert case(function="keyed", length=1).checks["keys"].code == "keys.one-round"
    assert case(function="keyed", length=3, proposal={"kind": "power", "power": 1}).verdict == "pass"


@pytest.mark.parametrize(
    ("draw", "code"),
    [
        ("((seed >> 20 * step) & 0xFFFF) / 65536", "keys.no-generator"),
        (f"tl.where(step > 0, tl.rand(seed, {KEY}), (seed & 0xFFFF) / 65536)", "keys.untraced"),
    ],
)
def test_randomness_that_the_trace_cannot_see_is_no_pass(case, draw, code):
    finding = case((f"tl.rand(seed, {KEY})", draw), function="keyed").checks["keys"]
    assert (finding.status, finding.code) == ("inconclusive", code)


def test_a_forbidden_token_fails_at_once(case):
    result = case((TEST, "u[:, :-1] * q_draft < p_draft + 1e-3"), target=FORBIDDING)
    assert result.checks["law"].p_value == 0
    assert result.checks["law"].code == "law.forbidden-token"


def test_biases_that_cancel_between_kinds_of_request_are_found(case):
    swapped = ("    requests, live =", "    p = p.flip(0)\n    requests, live =")
    result = case(swapped, target={"rows": [[0.7, 0.2, 0.1]]}, temperature=[0.5, 2], length=1)
    assert result.checks["law"].code == "law.bias"


def test_requests_that_share_a_stream_are_found(case):
    halved = ("tl.rand(seed, ", "tl.rand(seed >> 1, ")
    result = case(halved, function="keyed", proposal="habit", seeds={"first": 0})
    assert result.checks["law"].code == "law.bias"


def test_a_verifier_that_uses_no_draft_is_lossless_but_fails_acceptance(case):
    result = case(("    requests, live =", "    depths = depths * 0\n    requests, live ="))
    assert statuses(result) == {
        "law": "inconclusive",
        "contract": "pass",
        "acceptance": "fail",
        "drafts": "pass",
    }
    assert result.checks["law"].facts == {"missing": "an accepted draft"}


def test_drafts_from_another_law_are_blamed_on_the_drafter(case):
    assert statuses(case(proposal="lying")) == {
        "law": "fail",
        "contract": "pass",
        "acceptance": "pass",
        "drafts": "fail",
        "paired": "fail",
    }


@pytest.mark.parametrize(
    ("edit", "keys", "code"),
    [
        ((ANSWER, "return tokens, accepted"), {}, "contract.count"),
        ((ANSWER, f"p.zero_()\n    {ANSWER}"), {}, "contract.changed-input"),
        (("seeds + request)", "seeds + request + 1)"), {}, "contract.out-of-bounds"),
        ((KEY, f"{KEY} + 1000 * request"), {}, "contract.batch-dependence"),
        ((TEST, "u[:, :-1] < 2"), {"temperature": 0}, "contract.not-argmax"),
    ],
)
def test_a_breach_of_the_contract_is_named(case, edit, keys, code):
    result = case(edit, function="keyed", **keys)
    assert (result.verdict, result.checks["contract"].status) == ("fail", "fail")
    assert result.checks["contract"].code == code


def test_a_biased_case_gains_no_failure_from_rearranged_batches(case):
    result = case((KEY, f"{KEY} + 1000 * request"), (TEST, "u[:, :-1] < 2"), function="keyed")
    assert (result.checks["law"].status, result.checks["contract"].status) == ("fail", "pass")


@pytest.mark.parametrize(
    ("probe", "edit", "function"),
    [
        ("forced-draws", (TEST, "u[:, :-1] * q_draft <= p_draft"), "keyed"),
        ("forced-draws", (TEST, "u[:, :-1] * q_draft <= p_draft"), "stateful"),
        ("zero-q", (TEST, f"({TEST}) | (q_draft == 0)"), "stateful"),
        (
            "equal-q",
            (TEST, f"({TEST}) & (p_draft != q_draft) | (p_draft == q_draft) & (drafts == 1)"),
            "stateful",
        ),
        ("nan-row", ("residual.sum(1, keepdim=True) > 0", "residual.sum(1, keepdim=True) != 0"), "stateful"),
        (
            "empty-row",
            ("residual.sum(1, keepdim=True) > 0", "residual.sum(1, keepdim=True) != 0"),
            "stateful",
        ),
        (
            "replay",
            (
                "torch.rand(target_probs.shape[:2])",
                "torch.rand(target_probs.shape[:2], generator=torch.Generator().manual_seed(time.time_ns()))",
            ),
            "stateful",
        ),
    ],
)
def test_a_probe_finds_what_sampling_would_not(case, probe, edit, function):
    keys = {"function": function, "target": FORBIDDING, "probes": [probe]}
    assert case(edit, **keys).checks["probes"].probes[probe].status == "fail"


def test_a_correct_verifier_passes_the_probes(case):
    probes = case(target=FORBIDDING, probes="all").checks["probes"].probes
    assert [finding.status for finding in probes.values()] == ["pass"] * 6


def test_too_few_trials_are_inconclusive(case):
    result = case(trials=3000)
    assert (result.verdict, result.as_expected) == ("inconclusive", False)
    assert result.bias_bound > 0.05


@pytest.mark.parametrize(
    ("keys", "scope"),
    [
        ({"length": 40, "trials": 8000}, "transitions"),
        (
            {
                "target": {"kind": "zipf", "tokens": 5000},
                "proposal": {"kind": "power", "power": 0.5},
                "length": 2,
                "trials": 1000,
                "tolerance": 0.2,
            },
            "pooled tokens",
        ),
        (
            {
                "target": {"kind": "random", "tokens": 9, "order": 3},
                "proposal": {"kind": "power", "power": 0.5},
                "tolerance": 0.2,
            },
            "prefix of 3",
        ),
    ],
)
def test_a_large_table_is_bounded_in_a_coarser_view(case, keys, scope):
    result = case(**keys)
    assert (result.verdict, result.bias_scope) == ("pass", scope)
    assert case((TEST, "u[:, :-1] * q_draft < 3 * p_draft"), **keys).checks["law"].status == "fail"


def test_auto_trials_stop_at_the_tolerance_or_at_a_clear_failure(case):
    settings = {"trials": "auto", "tolerance": 0.015, "max_trials": 10**7}
    passed, failed = case(**settings), case(proposal="lying", **settings)
    assert (passed.verdict, failed.verdict) == ("pass", "fail")
    assert failed.trials < passed.trials < 10**6
    assert passed.bias_bound <= 0.015
    assert case(**settings | {"max_trials": 70_000}).verdict == "inconclusive"


MATCHED = """
    below = target_probs.cumsum(2)
    tokens = (below <= uniforms[..., None] * below[..., -1:]).sum(2)
    return tokens, (tokens[:, :-1] == draft_tokens).cumprod(1).sum(1).clamp(min=1)
"""


@pytest.mark.parametrize(("key", "status"), [("position + step", "pass"), ("(position + step) % 5", "fail")])
def test_a_key_may_be_read_again_for_the_same_token_if_the_text_ignores_the_drafts(audited, key, status):
    matching = ("    return _verify(target_probs, draft_tokens, draft_probs, depths, uniforms)\n", MATCHED)
    verifier = subject("keyed", (KEY, key), matching) | {"rule": "unknown"}
    (result,) = audited(suite(verifier=verifier, proposal="habit", window=3, length=12)).cases
    assert result.checks["keys"].status == status
