"""The drafters under audit, from `fit` to a verdict. audits/drafters.yaml has the cases at full size."""

import re

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cli import main
from draftaudit.errors import InputError
from draftaudit.storage import DATA

pytestmark = pytest.mark.slow

SUITE = """
version: 1
defaults:
  verifier: {{adapter: reference}}
  target: {{kind: random, tokens: 3, order: 2, seed: 1}}
  window: 2
  length: 4
  trials: 30000
  tolerance: 0.1
cases:
  - {{name: case, {keys}}}
"""
COINS = "target: {rows: [[3/4, 1/4]]}, proposal: {kind: sampled, rows: [[1/4, 3/4]]}"


@pytest.fixture
def written(tmp_path):
    def write(keys):
        (path := tmp_path / "written.yaml").write_text(SUITE.format(keys=keys))
        return str(path)

    return write


def failures(case):
    return {name for name, finding in case.checks.items() if finding.status == "fail"}


@pytest.mark.parametrize(
    ("proposal", "window"),
    [
        ("{kind: dspark, head: rnn}", "{kind: lagged-budget, max: 2, lag: 1, group: 2, capped: true}"),
        ("{kind: flashmap, jumps: 2, bank: {size: 64}, draft_vocab_size: 2}", "2"),
    ],
)
def test_a_fitted_checkpoint_is_accepted_more_and_passes(
    audited, written, tmp_path, capsys, proposal, window
):
    command = ["fit", written(f"proposal: {proposal}"), "--out", str(tmp_path / "fitted"), "--steps", "60"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    before, after = map(float, re.search(r"([\d.]+) before, ([\d.]+) after", printed).groups())
    assert after > before + 0.2
    (case,) = audited(SUITE.format(keys=f"window: {window}, {printed.splitlines()[-1]}")).cases
    assert case.verdict == "pass"

    assert main(command) == 2
    assert "replace it with --force" in capsys.readouterr().err


def test_fit_needs_a_drafter(written, tmp_path, capsys):
    assert main(["fit", written(COINS), "--out", str(tmp_path / "fitted")]) == 2
    assert "'case' has no drafter to fit" in capsys.readouterr().err


@pytest.mark.parametrize(
    "proposal",
    [
        "{kind: dspark, fault: q-without-markov-bias}",
        "{kind: dspark, fault: untempered-q}",
        "{kind: flashmap, fault: q-from-other-noise}",
    ],
)
def test_a_misreported_q_is_caught(audited, proposal):
    (case,) = audited(SUITE.format(keys=f"proposal: {proposal}, temperature: 0.5"), trials=10000).cases
    assert failures(case) >= {"law", "drafts"}


def test_unmapped_ids_are_caught(audited):
    # Tokens 1 and 2 are the frequent ones, and are drafted as 0 and 1.
    proposal = "{kind: flashmap, fault: unmapped-ids, draft_vocab_size: 2}"
    keys = f"proposal: {proposal}, target: {{rows: [[0.1, 0.3, 0.6]]}}"
    (case,) = audited(SUITE.format(keys=keys), trials=10000).cases
    assert failures(case) >= {"law", "drafts"}


def test_the_audit_measures_the_counter_example(audited):
    window = "{kind: look-ahead, max: 2, speeds: [1, 0.6, 0.56], confidence: [[0.5], [0.9, 0.1]]}"
    (case,) = audited(SUITE.format(keys=f"{COINS}, window: {window}"), trials=200_000).cases
    assert failures(case) == {"law", "window"}
    assert case.marginals[0][0] == pytest.approx(0.8125, abs=0.0035)  # four standard errors


@pytest.mark.parametrize("name", ["drafters", "lagged-budget"])
def test_the_shipped_cases_have_enough_trials(name):
    assert min(case.trials for case in load_suite(DATA / "audits" / f"{name}.yaml").cases) >= 200_000


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("proposal: {kind: dspark, checkpoint: ., head: rnn}", "Remove 'head'"),
        ("proposal: {kind: dspark, width: 6}", "multiple of 4"),
        ("proposal: {kind: dspark, fault: untempered-q}", "another temperature"),
        ("proposal: {kind: flashmap, jumps: 5}", "no grid for 5 jumps"),
        ("proposal: {kind: flashmap, fault: unmapped-ids}", "Add 'draft_vocab_size'"),
        ("proposal: {kind: flashmap, fault: unmapped-ids, draft_vocab_size: 3}", "no ids to map"),
        ("proposal: {kind: flashmap}, window: {kind: threshold, max: 2}", "this proposal has none"),
        ("proposal: {kind: dspark}, window: {kind: threshold, max: 2, lag: 1}", "doesn't use 'lag'"),
        ("proposal: {kind: dspark}, window: {kind: threshold, max: 2, confidence: [[1]]}", "1 entries for 2"),
        (
            "proposal: {kind: dspark}, window: {kind: threshold, max: 1, confidence: [[1, 0]]}",
            "2 values for 3",
        ),
        (
            "proposal: {kind: dspark}, window: {kind: early-stop, max: 2, capped: true, dead_rows: true}",
            "none is dead",
        ),
    ],
)
def test_a_mistake_in_a_case_says_how_to_mend_it(written, keys, message):
    with pytest.raises(InputError, match=message):
        load_suite(written(keys))
