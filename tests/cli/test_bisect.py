"""`bisect`, on a repository of a small verifier and on a folder of wheels."""

import subprocess
from contextlib import nullcontext
from functools import partial
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest

from draftaudit.checks.finding import Finding
from draftaudit.cli import main
from draftaudit.errors import InputError
from draftaudit.report.files import read_report
from draftaudit.storage import DATA
from draftaudit.tools.bisect.search import narrow
from draftaudit.tools.bisect.verdicts import judged
from draftaudit.tools.bisect.versions import Candidate, Span, span
from tests.suites import suite

SOUND = (DATA / "examples/plain_python.py").read_text()
BIASED = SOUND.replace("* q < p", "* q < 2 * p")
HISTORY = {"a": SOUND, "b": "def verify(:", "c": SOUND + "\n", "d": BIASED, "e": "def verify(:", "f": SOUND}


def git(*words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return subprocess.check_output(["git", "-C", "repo", *author, *words], text=True).strip()


@pytest.fixture
def bisect(tmp_path, monkeypatch, workers, capsys):
    """Runs the command in a checkout that has a tag for each step of `HISTORY`, and an unsaved edit."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("draftaudit.cli.bisect.Workers", lambda *_: nullcontext(workers))
    Path("repo").mkdir()
    git("init", "-qb", "main")
    for tag, text in HISTORY.items():
        Path("repo/mine.py").write_text(text)
        git("add", "-A")
        git("commit", "-qm", f"Step {tag}")
        git("tag", tag)
    Path("repo/mine.py").write_text("unsaved")
    Path("suite.yaml").write_text(suite({"name": "quick", "paired": False, "expect": {"fail": ["law"]}}))

    def run(good, bad, case="quick"):
        flags = ["--good", good, "--bad", bad, "--case", case, "--suite", "suite.yaml", "--backend", "native"]
        return main(["bisect", "repo/mine.py:verify", *flags]), "".join(capsys.readouterr())

    return run


def test_the_search_ends_on_the_closest_pair_whatever_is_skipped():
    for *loads, first_bad in product(*[(True, False)] * 6, range(1, 8)):
        verdicts = [True, *(n < first_bad if ok else None for n, ok in enumerate(loads, 1)), False]
        unasked = dict(enumerate(verdicts))
        last_good = max(number for number, verdict in enumerate(verdicts) if verdict)
        assert narrow(8, unasked.pop) == (last_good, verdicts.index(False))
    asked = []
    assert narrow(1025, lambda number: asked.append(number) or number < 700) == (699, 700)
    assert len(asked) == 10


@pytest.mark.slow
def test_it_names_the_commit_past_one_that_does_not_load_and_leaves_the_checkout_alone(bisect):
    def files():
        return {path: path.stat().st_mtime_ns for path in Path("repo").rglob("*")}

    before, (code, said) = files(), bisect("a", "d")
    assert code == 0 and f"{git('rev-parse', 'd')[:10]} (Step d) brought the fault in" in said
    assert "skipped" in said and files() == before


def test_a_fix_behind_a_commit_that_does_not_load_leaves_a_range(bisect):
    code, said = bisect("f", "d")
    assert code == 3 and "1 commit between them gave none, so any of these may have fixed the fault" in said
    assert [tag for tag in HISTORY if f"(Step {tag})" in said] == ["e", "f"]


def test_the_ends_are_checked(bisect):
    for ends, status, message in [
        (("d", "c"), 3, "Swap them"),
        (("a", "c"), 3, "passes on --bad c"),
        (("b", "d"), 3, "has no verdict on --good b"),
        (("a", "z"), 2, "has no commit, branch or tag 'z'"),
        (("f", "main"), 2, "the same commit"),
        (("a", "d", "quack"), 2, "quick"),
    ]:
        code, said = bisect(*ends)
        assert code == status and message in said


@pytest.mark.parametrize(
    ("checks", "passes"),
    [
        ({"keys": "keys.reread", "law": None}, False),
        ({"keys": None, "law": "law.bias"}, True),
        ({"keys": "keys.other", "law": "law.bias"}, None),
    ],
)
def test_only_the_bad_ends_own_fault_counts(checks, passes):
    def result(**codes):
        found = {name: Finding(status="fail" if code else "pass", code=code) for name, code in codes.items()}
        return stored.model_copy(update={"checks": found, "verdict": "fail"})

    stored = read_report(Path(__file__).parents[1] / "report/version-1").cases[0]
    sought = judged(result(keys="keys.reread", law="law.bias"), frozenset()).symptoms
    assert judged(result(**checks), sought).passes is passes


@pytest.mark.parametrize("by_suite", [False, True])
def test_every_version_gets_the_same_adapter_and_plug_in(tmp_path, monkeypatch, by_suite):
    """The older release has only the V1 runner, so it has another main adapter."""
    monkeypatch.chdir(tmp_path)
    v1, v2 = "vllm/v1/sample/rejection_sampler.py", "vllm/v1/worker/gpu/spec_decode/rejection_sampler.py"
    for file in (f"old/{v1}", f"new/{v1}", f"new/{v2}", "plug/__init__.py"):
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).touch()
    ends = Span([Candidate(name, "", partial(str, name)) for name in ("new", "old")], False, "release")
    verifiers = []

    def audit(suite, options, workers):
        verifiers.extend(case.verifier for case in suite.cases if case.name in options.cases)
        return SimpleNamespace(cases=(), left_out=[SimpleNamespace(reason="it is not run here")])

    monkeypatch.setattr("draftaudit.cli.bisect.span", lambda *_: ends)
    monkeypatch.setattr("draftaudit.tools.bisect.verdicts.audit", audit)
    verifier = {"adapter": "vllm-plugin", "path": "new", "plugin": "plug"}
    Path("s.yaml").write_text(suite({"name": "standard-fixed"}, verifier=verifier))
    words = ["bisect", "vllm", "--good", "new", "--bad", "old", "--case", "standard-fixed"]
    assert main([*words, "--suite", "s.yaml"] if by_suite else words) == 3
    expected = ("vllm-plugin", str(tmp_path / "plug")) if by_suite else ("vllm-v1", None)
    assert [(one.path.name, one.adapter, one.plugin) for one in verifiers] == [
        ("old", *expected),
        ("new", *expected),
    ]


def test_neighbours_are_parent_and_child_across_a_merge(bisect):
    git("checkout", "-qfb", "side", "c")
    git("commit", "-qm", "Aside", "--allow-empty")
    with pytest.raises(InputError, match="Neither of side and d descends"):
        span("repo", "side", "d")
    git("checkout", "-q", "main")
    git("merge", "-qm", "Merged", "side")
    for source in ("repo", f"git+{Path('repo').absolute().as_uri()}"):
        assert [one.subject for one in span(source, "main", "side").candidates] == ["Merged", "Aside"]
        assert [one.subject for one in span(source, "e", "main").candidates] == ["Step e", "Step f", "Merged"]


def test_releases_come_in_the_order_of_their_versions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("toy").mkdir()
    for version in ("0.8", "0.9.0", "0.9.0.post1", "0.10.0rc1", "0.10.0", "0.10.0+cpu", "0.11.0", "1.0"):
        Path(f"toy-{version}-py3-none-any.whl").touch()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    found = span("toy", "0.11", "0.9")
    assert [one.source()[5:] for one in found.candidates] == ["0.11.0", "0.10.0", "0.9.0.post1", "0.9.0"]
    assert not found.good_is_older
    with pytest.raises(InputError, match=r"no wheel of 0\.12\. Nearby are 0\.11\.0, 1\.0"):
        span("toy", "0.12", "0.9")
