import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

from draftaudit.errors import InputError
from draftaudit.report import stale
from draftaudit.report.files import read_report, write_reports
from draftaudit.run import folder, saved
from tests.suites import SUBJECTS, counts, subject, suite

# In the command's own folder it stalls once counts are saved, so no run can end before its signal comes.
STALL = "    while __import__('glob').glob('out/counts/*.npz'):\n        time.sleep(1)\n"
LONG = suite(
    verifier=subject("stateful", ("    requests, live =", f"{STALL}    requests, live =")), trials=500_000
)
SHORT = suite(verifier=subject("stateful"), trials=150_000)


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def children(pid):
    return [
        int(child)
        for file in Path(f"/proc/{pid}/task").glob("*/children")
        for child in file.read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def start(home, text):
    (home / "suite.yaml").write_text(text)
    command = [
        sys.executable,
        "-m",
        "draftaudit",
        "suite.yaml",
        "--out",
        "out",
        "--workers",
        "1",
        "--backend",
        "native",
    ]
    # A shell's background job ignores Ctrl-C, and would pass that on.
    heed_interrupts = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command,
        cwd=home,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=heed_interrupts,
    )


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.slow
def test_a_run_that_is_cut_off_resumes_to_the_same_counts_and_leaves_no_worker(audited, tmp_path, how):
    write_reports(audited(SHORT, trials=20_000), tmp_path / "out")
    run, path = start(tmp_path, LONG), saved.file_of(tmp_path / "out", "case-0")
    wait_until(path.exists)
    workers = children(run.pid)
    run.send_signal(how)
    _, errors = run.communicate()
    assert workers and "Traceback" not in errors
    assert not [file for file in (tmp_path / "out").iterdir() if file.name in stale.FILES]
    assert how == signal.SIGKILL or (run.returncode, "--resume" in errors) == (130, True)
    wait_until(lambda: not any(map(is_running, workers)))
    assert 0 < saved.load(path)[1].tally.trials < 500_000
    assert counts(audited(LONG, out=tmp_path / "out", resume=True).cases) == counts(audited(LONG).cases)


@pytest.mark.slow
def test_a_stuck_worker_and_its_child_die_with_their_run(tmp_path):
    child = "__import__('subprocess').Popen(['sleep', '120'])"
    edit = "time.sleep", f"print({child}.pid, file=open('stuck', 'w'), flush=True); time.sleep"
    run, marker = start(tmp_path, suite(verifier=subject("hangs", edit))), tmp_path / "stuck"
    wait_until(lambda: marker.exists() and marker.read_text())
    (worker,) = children(run.pid)
    sleeper = int(marker.read_text())
    assert is_running(sleeper)
    run.kill()
    run.communicate()
    wait_until(lambda: not is_running(worker) and not is_running(sleeper))


@pytest.mark.slow
def test_a_run_whose_reader_has_gone_still_writes_its_reports(tmp_path):
    run = start(tmp_path, suite(verifier=subject("stateful")))
    run.stdout.close()
    with run.stderr:
        assert (run.stderr.read(), run.wait()) == ("", 0)
    assert read_report(tmp_path / "out").ok


def test_a_study_whose_worker_was_lost_is_tried_again(audited, tmp_path):
    flaw = f"    assert len(p) != 61 or os.path.exists({str(tmp_path / 'mended')!r})\n    requests, live ="
    text = suite(verifier=subject("stateful", ("    requests, live =", flaw)))
    (first,) = audited(text, out=tmp_path).cases
    (tmp_path / "mended").touch()
    (second,) = audited(text, out=tmp_path, resume=True).cases
    assert (first.verdict, second.verdict, second.seconds) == ("inconclusive", "pass", first.seconds)


def test_a_full_disk_spoils_neither_the_run_nor_its_saved_counts(audited, tmp_path, monkeypatch):
    write, out = Path.write_bytes, tmp_path / "out"

    def fill_up(path, content):
        if saved.file_of(out, "case-0").exists():
            write(path, content[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        whole = audited(SHORT, out=out)
    (file,) = (out / "counts").iterdir()
    assert saved.load(file)[1].chunks == 1
    assert counts(audited(SHORT, out=out, resume=True).cases) == counts(whole.cases)


def test_an_unfinished_run_outlives_a_run_that_forgot_to_resume_it(audited, tmp_path):
    def run(**options):
        with folder.claimed(tmp_path, options.get("resume", False)):
            return audited(SHORT, out=tmp_path, **options)

    first = run()
    folder.unfinished(tmp_path).touch()
    run(trials=1000)
    assert run(resume=True).cases == first.cases  # with the very same seconds, so nothing was counted again
    again = run()
    assert run(resume=True).cases == again.cases != first.cases


def test_a_folder_serves_one_run_at_a_time(tmp_path):
    with folder.claimed(tmp_path):
        (tmp_path / "report.json").touch()
        with pytest.raises(InputError) as refusal, folder.claimed(tmp_path):
            pass
        assert refusal.value.code == "input.folder-in-use" and (tmp_path / "report.json").exists()
    with folder.claimed(tmp_path):
        assert not (tmp_path / "report.json").exists()


def test_finished_counts_are_not_counted_again_but_damaged_ones_are(audited, tmp_path):
    first = audited(SHORT, out=tmp_path)
    assert audited(SHORT, out=tmp_path, resume=True).cases == first.cases
    path = saved.file_of(tmp_path, "case-0")
    content = bytearray(path.read_bytes())
    content[content.index(b"case-0")] ^= 1
    path.write_bytes(content)
    again = audited(SHORT, out=tmp_path, resume=True)
    assert counts(again.cases) == counts(first.cases)
    assert again.cases[0].seconds != first.cases[0].seconds


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, {"seed": 1}, "another seed, 0"),
        ({"length": 3}, {}, "another version of the case"),
        ({}, {"trials": 30_000}, "another number of trials"),
        ({}, {}, "another kernel: subjects.py differs"),
    ],
)
def test_counts_from_elsewhere_are_refused_and_kept(audited, tmp_path, keys, options, message):
    kernel = Path(shutil.copy(SUBJECTS, tmp_path))
    audited(suite(verifier=subject("stateful", path=kernel)), out=tmp_path)
    before = saved.file_of(tmp_path, "case-0").read_bytes()
    if "kernel" in message:
        kernel.write_text(kernel.read_text() + "# edited\n")
    with pytest.raises(InputError, match=message):
        audited(
            suite(verifier=subject("stateful", path=kernel), **keys), out=tmp_path, resume=True, **options
        )
    assert saved.file_of(tmp_path, "case-0").read_bytes() == before


@pytest.mark.slow
def test_the_command_writes_strict_json_and_its_rerun_line_repeats_a_case(tmp_path):
    name = "it's a $(lie)"
    run = start(tmp_path, suite({}, {"name": name, "proposal": "lying"}, verifier=subject("stateful")))
    output, _ = run.communicate()
    assert run.returncode == 1
    assert f"FAIL {name}" in output and "PASS case-0" in output
    json.loads((tmp_path / "out/report.json").read_text(), parse_constant=pytest.fail)
    failed = read_report(tmp_path / "out").cases[1]
    subprocess.run(
        f"{sys.executable} -m {failed.rerun} --workers 1", shell=True, cwd=tmp_path, capture_output=True
    )
    assert counts(read_report(tmp_path / "reports/repeat").cases) == counts([failed])
