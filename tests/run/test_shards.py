from dataclasses import replace

import pytest

from draftaudit.cli import main
from draftaudit.errors import InputError
from draftaudit.plan.options import Shard
from draftaudit.report.files import read_report
from draftaudit.run import saved
from draftaudit.run.resume import merge
from tests.suites import counts, subject, suite

CASES = {"trials": 270_000}, {"proposal": "lying"}, {"method": "block", "optional": True}
TEXT = suite(*CASES, verifier=subject("stateful"))


@pytest.fixture
def shard(audited, tmp_path):
    def run(number, of, text=TEXT, **options):
        folder = tmp_path / f"{number} of {of}"
        assert audited(text, out=folder, shard=Shard(number, of), **options).exit_code == 0
        return folder

    return run


@pytest.mark.slow
def test_merged_shards_equal_one_run(audited, shard, tmp_path):
    folders = [str(shard(number, 3)) for number in (3, 1, 2)]
    assert main(["merge", *folders, "--out", str(tmp_path / "merged")]) == 1
    merged, whole = read_report(tmp_path / "merged"), audited(TEXT)
    assert (counts(merged.cases), merged.left_out) == (counts(whole.cases), whole.left_out)


@pytest.mark.slow
def test_an_overlap_a_gap_and_a_mix_are_refused(shard, tmp_path):
    one, two = shard(1, 2), shard(2, 2)
    for folders, message in [
        ([one, two, one], "overlap"),
        ([two], "no folder holds shard 1/2"),
        ([one, shard(2, 3)], "a run in 3 shards"),
        ([one, shard(2, 4, seed=5)], "another seed"),
        ([one, shard(2, 5, cases=("case-1",))], "different cases"),
        ([one, tmp_path], "holds no shard"),
    ]:
        with pytest.raises(InputError, match=message):
            merge(folders)

    path = saved.file_of(two, "case-0")
    heading, evidence = saved.load(path)
    on_a_gpu = replace(evidence, settings=evidence.settings.model_copy(update={"backend": "cuda"}))
    for changed, message in [
        (on_a_gpu, "another backend, cuda"),
        (replace(evidence, finished=False), "--resume"),
    ]:
        saved.save(path, heading, changed)
        with pytest.raises(InputError, match=message):
            merge([one, two])


def test_a_shard_needs_a_fixed_number_of_trials(shard):
    with pytest.raises(InputError, match="trials: auto"):
        shard(1, 2, suite(trials="auto"))
