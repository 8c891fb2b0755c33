import json

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.cli._running import publish
from draftaudit.errors import AuditError, InputError
from draftaudit.plan.suites import validate_suite
from draftaudit.report.files import read_report, to_json, write_reports
from draftaudit.report.terminal import Terminal


def test_a_suite_of_version_1_still_loads(stored):
    suite = load_suite(stored / "suite.yaml")
    validate_suite(suite)
    assert [case.name for case in suite.cases] == [case.name for case in read_report(stored).cases]
    control = suite.cases[2]
    assert (control.trials, control.window.dead_rows, control.expect.fail) == (200_000, True, ("law",))


def holds(new, old):
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_a_report_of_version_1_still_opens_and_loses_nothing(stored):
    report = read_report(stored / "report.json")
    assert holds(json.loads(to_json(report)), json.loads((stored / "report.json").read_text()))
    assert report.exit_code == 1


def test_a_key_from_a_later_release_is_ignored(stored, tmp_path):
    data = json.loads((stored / "report.json").read_text())
    data["new"] = data["cases"][0]["new"] = 1
    (tmp_path / "report.json").write_text(json.dumps(data), encoding="utf-16")
    assert read_report(tmp_path) == read_report(stored)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "can't read"),
        ('{"version": 1, "ok"', "isn't JSON"),
        ("[" * 10**5, "isn't JSON"),
        ("[]", "isn't a draftaudit report"),
        ('{"version": 1}', "ok: Field required"),
        ('{"version": 2}', "Upgrade"),
    ],
    ids=range(6),
)
def test_what_is_no_report_is_refused(tmp_path, content, words):
    if content:
        (tmp_path / "report.json").write_text(content)
    with pytest.raises(InputError, match=f"report.json: .*{words}"):
        read_report(tmp_path)


def test_four_files_are_written_and_read_back(report, tmp_path):
    write_reports(report, tmp_path / "my reports")
    names = {path.name for path in (tmp_path / "my reports").iterdir()}
    assert names == {"report.json", "report.html", "junit.xml", "summary.md"}
    assert read_report(str(tmp_path / "my reports")) == report


def test_a_fault_keeps_its_exit_code_when_the_reports_cannot_be_written(report, tmp_path):
    (tmp_path / "taken").touch()
    assert publish(report, tmp_path / "taken", Terminal()) == 1


def test_a_folder_that_cannot_be_written(report, tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(AuditError, match="choose another folder"):
        write_reports(report, tmp_path / "taken")
