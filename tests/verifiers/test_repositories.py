"""A source given as git+URL@REVISION."""

import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from draftaudit.cli import main
from draftaudit.errors import InputError, SourceError
from draftaudit.execution.dispatch import Executors
from draftaudit.execution.messages import Machine
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import make_plan
from draftaudit.plan.suites import open_suite
from draftaudit.sources.repository import Revision
from tests.suites import suite


def git(folder, *words):
    author = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return subprocess.check_output(["git", "-C", folder, *author, *words], text=True).strip()


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "A change")
    return git(folder, "rev-parse", "HEAD")


@pytest.fixture
def repository(checkout, tmp_path, monkeypatch):
    """The tag `first` answers 1, the branch `main` 2, and the working tree 3."""
    monkeypatch.setenv("DRAFTAUDIT_CACHE", str(tmp_path / "cache"))
    folder = checkout()
    git(folder, "init", "-qb", "main")
    commit(folder)
    git(folder, "tag", "-am", "The first", "first")
    commit(checkout({"toyengine/helper.py": "OFFSET = 2\n"}))
    return checkout({"toyengine/helper.py": "OFFSET = 3\n"})


def test_each_kind_of_revision_gives_its_own_commit(repository, load_toy, tmp_path):
    first = git(repository, "rev-parse", "first^{commit}")
    for revision, offset in {"@first": 1, f"@{first}": 1, f"@{first[:7]}": 1, "@main": 2, "": 2}.items():
        engine = load_toy(package=f"git+{repository.as_uri()}{revision}")
        assert engine.adapter.answer(0) == offset
        assert (engine.source.label == f"checkout@{first[:10]}") == (offset == 1)
        shutil.rmtree(tmp_path / "cache")


def test_a_run_stays_on_one_commit_while_its_branch_moves(repository, toy_adapter, tmp_path):
    url, before = f"git+{repository.as_uri()}", git(repository, "rev-parse", "main")
    (tmp_path / "s.yaml").write_text(
        suite({}, {}, verifier={"adapter": toy_adapter, "package": f"{url}@main"})
    )
    opened = open_suite(tmp_path / "s.yaml")
    untuned = SimpleNamespace(submit=lambda job: SimpleNamespace(result=lambda: (False, 1)))
    executors = Executors(untuned, None, Machine("native", "a CPU", None, {}), run=0)
    for name in ("case-0", "case-1"):  # as the pytest plugin plans them
        plan = make_plan(opened, RunOptions(cases=(name,)), executors)
        assert plan.cases[0].case.verifier.package == plan.sources[f"{url}@main"].package == f"{url}@{before}"
        (repository / name).touch()
        commit(repository)


def test_a_branch_is_followed_and_a_hash_works_offline(repository, load_toy):
    url, second = f"git+{repository.as_uri()}", git(repository, "rev-parse", "main")
    before = load_toy(package=f"{url}@main")
    commit(repository)
    after = load_toy(package=f"{url}@main")
    assert (before.adapter.answer(0), after.adapter.answer(0)) == (2, 3)
    assert before.identity != after.identity
    shutil.rmtree(repository)
    assert load_toy(package=f"{url}@{second[:8]}").adapter.answer(0) == 2
    with pytest.raises(SourceError, match=r"Can't fetch .* give the path of a checkout"):
        load_toy(package=f"{url}@main")


@pytest.mark.parametrize(
    ("end", "message"),
    [
        ("@mian", "no branch or tag mian"),
        ("@0123abc", "no branch or tag leads to such a commit"),
        ("@main#subdirectory=absent", "has no folder absent"),
    ],
)
def test_what_the_repository_lacks_is_named(repository, load_toy, end, message):
    with pytest.raises(SourceError, match=message):
        load_toy(package=f"git+{repository.as_uri()}{end}")


@pytest.mark.parametrize(
    "text",
    [
        "git+engine",
        "git+file:///engine@",
        "git+file:///engine@--all",
        "git+file:///engine@main#subdirectory=../other",
        "git+https://user:secret@example.com/engine@main",
        "git+https://secret@example.com/engine@main",
    ],
)
def test_a_bad_url_is_refused_and_its_login_is_not_repeated(text):
    with pytest.raises(InputError) as caught:
        Revision.parse(text)
    assert "secret" not in str(caught.value)


def test_the_user_of_an_ssh_url_is_not_its_revision():
    assert Revision.parse("git+ssh://git@example.com/a.git")[:2] == ("ssh://git@example.com/a.git", "HEAD")


def test_init_writes_the_url_into_a_suite(repository, checkout, tmp_path, monkeypatch):
    commit(checkout({"python/vllm/v1/sample/rejection_sampler.py": ""}))
    monkeypatch.chdir(tmp_path)
    url = f"git+{repository.as_uri()}@main"
    assert main(["init", "--verifier", url]) == 0
    verifiers = {case.verifier for case in open_suite(Path("draftaudit.yaml")).cases}
    assert {(verifier.adapter, verifier.package) for verifier in verifiers} == {("vllm-v1", url)}
