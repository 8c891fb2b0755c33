"""Coverage from the trace of a verifier's rounds to the reports."""

import json

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.plan.options import RunOptions, Shard
from draftaudit.report.coverage import summary
from draftaudit.report.files import read_report, to_html, to_json
from draftaudit.run.audit import audit
from draftaudit.run.resume import merge

KERNEL = """\
import torch
import triton
import triton.language as tl


@triton.jit
def copy(source, target):
    token = tl.load(source + tl.program_id(0))
    if token > 1:
        token -= 1
    tl.store(target + tl.program_id(0), token)


def spare(probs):
    return probs


def verify(target_probs, draft_tokens):
    if (
        any(size < 0 for size in draft_tokens.shape)
        or draft_tokens.shape[1] > 2
    ):
        target_probs = target_probs.clone()
    if len(draft_tokens) > 0:
        drawn = torch.multinomial(target_probs.flatten(0, 1), 1)
    if "<b>" in __name__:
        spare(target_probs)
    sampled = torch.empty_like(drawn)
    copy[(len(drawn),)](drawn, sampled)
    sampled = sampled.view(len(draft_tokens), -1)
    return sampled, (sampled[:, :-1] == draft_tokens).cumprod(1).sum(1) + 1


verify.rule = "match"
"""
SUITE = """\
defaults:
  verifier: {adapter: function, path: kernel.py}
  target: {rows: [[0.6, 0.4]]}
  proposal: {kind: fixed, next: [0]}
  trials: 70000
  calls: 16
  length: 2
cases:
  - {name: short, window: 2}
  - {name: long, window: 3}
"""
ALWAYS = {"if token > 1 is true", "if len(draft_tokens) > 0 is false", "if '<b>' in __name__ is true"}
WIDE = "if any((size < 0 for size in draft_tokens.shape)) or draft_tokens.shape[1] > 2 is"


@pytest.fixture
def run(tmp_path, workers):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "suite.yaml").write_text(SUITE)
    suite = load_suite(tmp_path / "suite.yaml")
    return lambda **options: audit(suite, RunOptions(backend="native", **options), workers)


def missed(report):
    (coverage,) = report.coverage
    lines = {line for function in coverage.functions for line in function.unreached_lines}
    return lines, {branch.way for function in coverage.functions for branch in function.unreached_branches}


def test_what_the_cases_reach_adds_up(run):
    assert missed(run(cases=("short",))) == ({10, 15, 23, 27}, ALWAYS | {f"{WIDE} true"})
    assert missed(run(cases=("long",))) == ({10, 15, 27}, ALWAYS | {f"{WIDE} false"})
    assert missed(run()) == ({10, 15, 27}, ALWAYS)


def test_shards_and_a_resumed_run_agree_with_the_whole(run, tmp_path):
    whole = run(out=tmp_path / "whole").coverage
    assert whole
    assert run(out=tmp_path / "whole", resume=True).coverage == whole
    folders = [tmp_path / "2", tmp_path / "1"]
    for folder in folders:
        run(out=folder, shard=Shard(int(folder.name), 2))
    (tmp_path / "kernel.py").unlink()
    assert merge(folders).coverage == whole


def test_the_reports(run, tmp_path):
    report = run()
    assert summary(report.coverage[0]) == (
        "Of the sampling code of kernel.py, the audit reached "
        "5 of 8 (62.5%) branches and 12 of 15 (80.0%) lines. 1 function never ran: spare."
    )
    page = to_html(report)
    assert "26: <code>if &#39;&lt;b&gt;&#39; in __name__ is true</code>" in page
    assert "Lines 10<" in page
    (tmp_path / "report.json").write_text(to_json(report))
    assert read_report(tmp_path).coverage == report.coverage
    assert json.loads(to_json(report))["coverage"][0]["functions"][0]["unreached_lines"] == [10]
