"""`reproduce`: its scripts show a fault without draftaudit, and stop showing it once it is mended."""

import subprocess
import sys
from contextlib import nullcontext
from itertools import product
from pathlib import Path

import pytest
import torch

from draftaudit.cli import main
from draftaudit.report.files import write_reports
from draftaudit.storage import DATA
from draftaudit.tools.reproduce.outcomes import outcome_law
from draftaudit.tools.reproduce.script import docstring
from tests.suites import subject, suite

SOUND = (DATA / "examples/plain_python.py").read_text()
ALONE = "import runpy, sys; sys.modules['draftaudit'] = None; runpy.run_path('shown.py', run_name='__main__')"


@pytest.fixture
def reproduce(tmp_path, monkeypatch, workers, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("draftaudit.cli.reproduce.Workers", lambda *_: nullcontext(workers))
    return lambda case: (main(["reproduce", ".", case, "--out", "shown.py"]), "".join(capsys.readouterr()))


@pytest.mark.parametrize("rule", ["standard", "block", "match"])
def test_the_law_of_a_round_gives_the_target_back_over_all_drafts(rule):
    p, q = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.2, 0.7]], dtype=torch.float64)
    pairs = torch.zeros(3, 3, dtype=torch.float64)
    for first, second in product(range(3), repeat=2):
        law = outcome_law(p.expand(3, 3), q.expand(2, 3), torch.tensor([first, second]), rule)
        law *= q[first] * q[second]
        pairs += law[0, :, None] * p  # the next round draws the second token
        pairs[first] += law[1]
        pairs[first, second] += law[2].sum()
    assert torch.allclose(pairs, p[:, None] * p)


@pytest.mark.slow
def test_a_script_follows_the_code_that_it_was_made_from(reproduce, audited, tmp_path):
    Path("my-kernel.v2.py").write_text(SOUND.replace("* q < p", "* q < 3 * p"))
    verifier = subject("verify", path=tmp_path / "my-kernel.v2.py")
    write_reports(
        audited(suite({"name": "eager", "paired": False}, verifier=verifier), out=tmp_path), tmp_path
    )
    Path("suite.yaml").unlink()  # the plan has the case
    code, said = reproduce("eager")
    assert code == 0 and "Run without draftaudit" in said and "The fault shows." in said
    assert reproduce("eager")[0] == 2  # the file is there

    Path("my-kernel.v2.py").write_text(SOUND)
    mended = subprocess.run([sys.executable, "-B", "-c", ALONE], capture_output=True, text=True)
    assert mended.returncode == 0 and "The fault doesn't show." in mended.stdout
    Path("shown.py").unlink()
    code, said = reproduce("eager")
    assert code == 2 and "my-kernel.v2.py has changed since the report was made" in said


@pytest.mark.slow
@pytest.mark.network
def test_a_probe_of_a_release_becomes_a_call_of_its_function(reproduce, audited, tmp_path):
    case = {"name": "nan", "probes": ["nan-row"], "window": 1, "paired": False}
    case |= {"target": {"rows": [[0, 0.5, 0.5]]}, "verifier": {"adapter": "vllm", "package": "vllm==0.35.0"}}
    write_reports(audited(suite(case)), tmp_path)
    code, said = reproduce("nan")
    assert code == 0 and "commits [0]" in said and "observed: 100.0%" in said
    assert "answer = rejection_sample(" in Path("shown.py").read_text()


def test_it_says_why_there_is_no_script(reproduce, audited, tmp_path):
    patched = {"name": "patched", "verifier": subject("stateful", ("* q_draft <", "* q_draft < 3 *"))}
    write_reports(
        audited(suite(patched, {"name": "sound"}, verifier=subject("stateful"), paired=False)), tmp_path
    )
    for case, status, message in [
        ("patched", 3, "its verifier is patched"),
        ("sound", 2, "the verdict of sound is pass"),
        ("patchd", 2, "patched"),
    ]:
        code, said = reproduce(case)
        assert code == status and message in said and not Path("shown.py").exists()


def test_a_name_cannot_end_a_docstring():
    names = {}
    exec(f'"""{docstring(chr(34) * 3 + "; ran = 1 #" + chr(92))}\n"""', names)
    assert "ran" not in names and "ran = 1" in names["__doc__"]
