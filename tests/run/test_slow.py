"""A function that takes one request at a time gets small chunks, and its user gets word."""

import time
from dataclasses import replace

import pytest

from draftaudit.plan.options import Shard
from draftaudit.report.terminal import Terminal
from draftaudit.run import forecast, saved
from draftaudit.run.resume import merge
from tests.suites import counts, subject, suite

WHOLE = (
    "    return _verify(target_probs, draft_tokens, draft_probs, depths, torch.rand(target_probs.shape[:2]))"
)
ONE_BY_ONE = """
    inputs = target_probs, draft_tokens, draft_probs, depths, torch.rand(target_probs.shape[:2])
    answers = [_verify(*(tensor[i : i + 1] for tensor in inputs)) for i in range(len(depths))]
    return tuple(map(torch.cat, zip(*answers)))
"""
PER_REQUEST = subject("stateful", (WHOLE, ONE_BY_ONE))


def evidence_in(out):
    return saved.load(saved.file_of(out, "case-0"))[1]


@pytest.mark.parametrize(
    ("verifier", "size"),
    [
        (PER_REQUEST, 128),
        (subject("stateful", ("def raises", "stateful.slow = True\ndef raises")), 128),
        (subject("stateful", (WHOLE, f"    for _ in range(500): pass\n{WHOLE}")), 2**16),
        (subject("keyed"), 2**16),
    ],
)
def test_only_a_loop_over_the_requests_makes_chunks_small(audited, tmp_path, verifier, size):
    audited(suite(verifier=verifier, trials=10), out=tmp_path)
    assert evidence_in(tmp_path).plan.size == size


@pytest.mark.slow
def test_small_chunks_repeat_in_shards_and_are_all_scored(audited, tmp_path):
    text = suite(verifier=PER_REQUEST, trials=800, tolerance=0.3)
    whole = audited(text, out=tmp_path)
    for number in (1, 2):
        audited(text, out=tmp_path / str(number), shard=Shard(number, 2))
    assert whole.ok and counts(merge([tmp_path / "1", tmp_path / "2"]).cases) == counts(whole.cases)
    assert evidence_in(tmp_path).tally.scored_rounds == whole.cases[0].request_rounds


def test_a_tolerance_that_is_hours_away_gets_a_warning_with_the_flag_to_pass(audited, tmp_path):
    (case,) = audited(suite(verifier=subject("stateful"), trials="auto"), out=tmp_path, tolerance=0.1).cases
    assert case.tolerance == 0.1 and case.rerun.count("--tolerance 0.1") == 1
    evidence = evidence_in(tmp_path)
    evidence = replace(evidence, settings=evidence.settings.model_copy(update={"tolerance": 0.005}))
    assert forecast.warning(replace(evidence, seconds=1), cases=10) is None
    assert "hours. For a quicker and coarser answer, pass --tolerance 0.0" in forecast.warning(
        replace(evidence, seconds=100), cases=10
    )
    slow = replace(evidence, seconds=1)
    assert forecast.warning(slow, cases=1000) and not forecast.warning(slow, cases=1000, earlier=[0.1] * 500)


def test_a_log_gets_progress_soon_and_then_seldom(monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    terminal = Terminal()
    for now in range(30):
        terminal.progressed("slow", now, None)
    assert capsys.readouterr().out == "progress: slow, 4 trials\nprogress: slow, 25 trials\n"
