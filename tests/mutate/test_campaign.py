import json

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cli import main
from draftaudit.errors import AuditError, InputError
from draftaudit.storage import DATA
from draftaudit.tools.mutate.campaign import MutateOptions, mutate

KERNEL = """\
import torch


def verify(target_probs, draft_tokens):
    torch.rand(1)
    scale = 2.0
    sampled = torch.multinomial(target_probs.flatten(0, 1) * scale, 1).view(len(draft_tokens), -1)
    if scale < 0:
        sampled = sampled + 7
    return sampled, (sampled[:, :-1] == draft_tokens).cumprod(1).sum(1) + 1


verify.rule = "match"
"""
SUITE = """\
defaults:
  {verifier: {adapter: function, path: kernel.py}, window: 2, trials: 20000, calls: 16, optional: true}
cases:
  - {name: coin, target: {rows: [[0.6, 0.4]]}, proposal: {kind: fixed, next: [0]}}
  - {name: unsupported, method: block, target: {rows: [[0.6, 0.4]]}, proposal: {kind: fixed, next: [0]}}
  - {name: too-short, trials: 10, target: {rows: [[0.6, 0.4]]}, proposal: {kind: fixed, next: [0]}}
"""


@pytest.fixture
def campaign(tmp_path, workers):
    """Returns the results, and the mutants that this run tried."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "suite.yaml").write_text(SUITE)

    def run(**choices):
        told = []
        suite = load_suite(tmp_path / "suite.yaml")
        return mutate(suite, MutateOptions(out=tmp_path / "out", **choices), workers, told.append), told

    return run


@pytest.mark.slow
def test_each_fate(campaign):
    results, _ = campaign(count=1000)
    fates = {(m.line, m.before, m.after): (m.fate, m.check) for m in results.mutants}
    assert len(fates) <= len(results.mutants) == results.possible
    assert fates[5, "torch.rand(1)", "pass"] == ("survived", None)
    assert fates[6, "2.0", "3.0"] == ("unchanged", None)
    assert fates[7, "0", "1"] == ("broken", None)
    assert fates[10, "sampled[:, :-1] == draft_tokens", "sampled[:, :-1] != draft_tokens"][0] == "caught"
    assert {mutant.fate for mutant in results.mutants if mutant.line == 9} == {"unreached"}
    assert [guard.case for guard in results.baseline.guards] == ["coin"]
    assert list(results.baseline.unusable) == ["too-short"]


def test_a_resumed_run_tries_only_the_rest_and_ends_the_same(campaign):
    whole, _ = campaign(count=5)
    campaign(count=2)
    resumed, told = campaign(count=5, resume=True)
    assert resumed == whole
    assert len(told) == 3


def test_the_results_of_the_first_release_are_resumed(campaign, tmp_path):
    whole, _ = campaign(count=2)
    saved = whole.model_dump(exclude={"baseline": {"reach"}})
    (tmp_path / "out" / "mutants.json").write_text(json.dumps(saved))
    assert campaign(count=2, resume=True) == (whole, [])


def test_results_of_something_else_are_not_resumed(campaign, tmp_path):
    campaign(count=1)
    with pytest.raises(InputError, match="another verifier, battery, seed"):
        campaign(count=1, resume=True, seed=1)
    (tmp_path / "kernel.py").write_text(KERNEL + "# edited\n")
    with pytest.raises(InputError, match=r"kernel\.py has changed"):
        campaign(count=1, resume=True)
    (tmp_path / "out" / "mutants.json").write_text("{")
    with pytest.raises(InputError, match="can't be read"):
        campaign(count=1, resume=True)


def test_a_file_that_does_not_run(campaign):
    with pytest.raises(InputError, match=r"nothing to edit .* 'sampler'\. The cases run: kernel\.py"):
        campaign(count=1, files=["sampler"])


def test_a_folder_that_cannot_be_made_is_refused_before_anything_runs(campaign, tmp_path):
    (tmp_path / "out").touch()
    with pytest.raises(InputError, match="Choose another --out"):
        campaign(count=1)


def test_a_verifier_that_is_already_broken(campaign, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL.replace("* scale", "** scale"))
    with pytest.raises(AuditError, match="passes no case as it is"):
        campaign(count=1)


def test_a_kernel_s_branch_that_is_compiled_out_is_unreached(campaign, tmp_path):
    (tmp_path / "suite.yaml").write_text(
        SUITE.replace("function, path: kernel.py", "reference").split("  - {name: un")[0]
    )
    results, _ = campaign(count=1, files=["sampling.py"])
    lines = (DATA / "kernels" / "reference" / "kernels.py").read_text().splitlines()
    run = "\n".join(lines[n - 1] for n in results.baseline.guards[0].lines["kernels.py"] if n > 0)
    assert "if u < ratio(" in run
    assert "threshold" not in run
    assert "live &=" not in run


@pytest.mark.slow
def test_the_command(tmp_path, capsys):
    (tmp_path / "kernel.py").write_text(KERNEL)
    words = [
        "mutate",
        f"{tmp_path / 'kernel.py'}:verify",
        "-k",
        "fixed-top-p",
        "--count",
        "2",
        "--workers",
        "1",
    ]
    assert main([*words, "--out", str(tmp_path)]) == 0
    assert "2 of " in capsys.readouterr().out
    assert len(json.loads((tmp_path / "mutants.json").read_text())["mutants"]) == 2
