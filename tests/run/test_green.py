"""Green means that this very code was checked, just now."""

import random
from pathlib import Path

import pytest

from draftaudit.cli import main
from draftaudit.errors import InputError
from draftaudit.plan.options import RunOptions, Shard
from draftaudit.plan.suites import open_suite
from draftaudit.report.files import read_report, write_reports
from draftaudit.report.terminal import Listener
from draftaudit.run import folder
from draftaudit.run.audit import audit
from draftaudit.run.resume import merge
from draftaudit.storage import DATA
from tests.suites import suite

GOOD = (DATA / "examples/plain_python.py").read_text()
BAD = GOOD.replace("* q < p", "* q < 2 * p")
LAZY = """
def verify(target_probs, draft_tokens, draft_probs):
    try:
        import fast as impl
    except ImportError:
        impl = __import__("im" + "pl")
    return impl.verify(target_probs, draft_tokens, draft_probs)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Killer(Listener):
    def finished(self, case, outcome):
        raise KeyboardInterrupt


class Repository:
    """The code that runs is other.py if the suite names it, else fast.py if that exists, else impl.py."""

    def __init__(self, chance, workers):
        self.chance, self.workers = chance, workers
        self.files = {"k.py": LAZY, "impl.py": GOOD, "other.py": GOOD + "\n", "fast.py": None}
        self.entry = "k.py"
        self.write()

    def write(self):
        for name, text in self.files.items():
            Path(name).write_text(text) if text else Path(name).unlink(missing_ok=True)
        verifier = {"adapter": "function", "path": self.entry}
        Path("s.yaml").write_text(suite({}, {}, verifier=verifier, length=2, trials=3000, tolerance=0.2))

    def edit(self):
        name = self.chance.choice(["impl.py", "other.py", "fast.py", "s.yaml"])
        if name == "s.yaml":
            self.entry = "k.py" if self.entry == "other.py" else "other.py"
        else:
            self.files[name] = BAD if self.files[name] != BAD else None if name == "fast.py" else GOOD
        self.write()

    @property
    def broken(self):
        running = (
            "other.py" if self.entry == "other.py" else "fast.py" if self.files["fast.py"] else "impl.py"
        )
        return self.files[running] == BAD

    def run(self, out, killed=False, **options):
        """Whether it ends green."""
        options = RunOptions(out=Path(out).resolve(), backend="native", diagnose=False, **options)
        try:
            with folder.claimed(Path(out), options.resume):
                report = audit(open_suite("s.yaml"), options, self.workers, Killer() if killed else None)
        except (InputError, KeyboardInterrupt):
            return Path(out, "report.json").exists()
        if not options.shard:
            write_reports(report, Path(out))
        return report.ok and not options.shard

    def merge(self):
        try:
            return merge([Path("1"), Path("2")]).ok
        except InputError:
            return False


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_no_sequence_of_steps_ends_green_on_broken_code(workers, seed):
    chance = random.Random(seed)
    repository, steps = Repository(chance, workers), []
    assert repository.run("out") and repository.run("out", resume=True)
    assert not any(repository.run(str(number), shard=Shard(number, 2)) for number in (1, 2))
    assert repository.merge()
    for _ in range(25):
        steps.append(step := chance.choice(["edit", "run", "resume", "resume", "shard", "merge"]))
        green, killed, number = False, chance.random() < 0.25, chance.randint(1, 2)
        if step == "edit":
            repository.edit()
        elif step == "merge":
            green = repository.merge()
        elif step == "shard":
            repository.run(str(number), killed, shard=Shard(number, 2), resume=chance.random() < 0.5)
        else:
            green = repository.run("out", killed, resume=step == "resume")
            assert step == "resume" or green == (not killed and not repository.broken), steps
        assert not (green and repository.broken), steps


@pytest.mark.parametrize("words", ["s.yaml", "s.yaml --trails 5", "check none.py", "merge none"])
def test_bad_input_leaves_no_report_of_an_earlier_run(words):
    report = read_report(Path(__file__).parents[1] / "report/version-1")
    write_reports(report, Path("out"))
    Path("s.yaml").write_text("trails: 5")
    try:
        code = main([*words.split(), "--out", "out"])
    except SystemExit as ending:
        code = ending.code
    assert code == 2 and {file.suffix for file in Path("out").iterdir()} == {".previous"}
    write_reports(report, Path("out"))
    assert len(list(Path("out").iterdir())) == 4
