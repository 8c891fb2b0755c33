"""Checkouts, wheels on disk, patches, options, and finding the adapter for a source."""

import sys
from pathlib import Path

import pytest

from draftaudit.cli import main
from draftaudit.errors import InputError, MissingPackage, SourceError
from draftaudit.plan.suites import standard_suite
from draftaudit.verifiers.detect import detect
from draftaudit.verifiers.loading import adapter_class, adapter_names
from tests.suites import suite

HELPER = "toyengine/helper.py"


def patch(find, replace, file=HELPER):
    return {"file": file, "find": find, "replace": replace}


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_patches_apply_in_order_to_a_private_copy(checkout, load_toy):
    folder = checkout()
    before = contents(folder)
    patched = load_toy(path=folder, patches=[patch("= 1", "= 20"), patch("20", "20 + 3")])
    assert patched.adapter.answer(0) == 23
    assert patched.source.patched[HELPER] != patched.source.files[HELPER]
    assert load_toy(path=folder).adapter.answer(0) == 1
    assert contents(folder) == before


def test_an_anchor_matches_across_windows_line_ends(checkout, load_toy):
    folder = checkout({HELPER: "A = 1\r\nOFFSET = A\r\n"})
    assert load_toy(path=folder, patches=[patch("1\nOFFSET", "2\nOFFSET")]).adapter.answer(0) == 2


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (patch("absent", ""), "doesn't occur in toyengine/helper.py"),
        (patch("F", ""), "occurs 2 times"),
        (patch("", "x"), "exactly once"),
        (patch("1", "(", HELPER), r"Can't import toyengine/helper.py:1: SyntaxError"),
        (patch("0", "1", "toyengine/unrelated.py"), "would change nothing"),
        (patch("1", "2", "toyengine/absent.py"), "isn't a file of"),
        (patch("1", "2", "../outside.py"), "isn't a file of"),
        (patch("1", "2", "toyengine/../../outside.py"), "isn't a file of"),
    ],
)
def test_a_patch_that_cannot_take_effect_is_refused(checkout, load_toy, tmp_path, edit, message):
    (tmp_path / "outside.py").write_text("1")
    with pytest.raises(SourceError, match=message):
        load_toy(path=checkout(), patches=[edit])
    assert (tmp_path / "outside.py").read_text() == "1"


@pytest.mark.parametrize(("written", "named"), [("a b", "a b"), ("a/python", "a"), ("a", "a/toyengine")])
def test_a_checkout_is_found_in_the_usual_layouts(checkout, load_toy, tmp_path, written, named):
    checkout(folder=written)
    assert load_toy(path=tmp_path / named).adapter.answer(0) == 1


def test_a_wheel_on_disk(index, load_toy, tmp_path):
    ((name, content),) = index.wheels.items()
    (tmp_path / name).write_bytes(content)
    adapter, source, *_ = load_toy(path=tmp_path / name)
    assert (adapter.answer(0), source.notes) == (1, [])
    (tmp_path / name).write_bytes(content[:1000])
    with pytest.raises(SourceError, match="not a wheel"):
        load_toy(path=tmp_path / name)


@pytest.mark.parametrize(
    ("kernel", "message"),
    [("def answer(y): pass", "answer doesn't take x"), ("def reply(x): pass", "has no answer")],
)
def test_another_interface_is_refused_with_what_differs(checkout, load_toy, kernel, message):
    with pytest.raises(SourceError, match=message):
        load_toy(path=checkout({"toyengine/kernel.py": kernel}))


def test_a_source_of_another_engine(load_toy, tmp_path):
    with pytest.raises(SourceError, match=r"looks for toyengine/kernel\.py"):
        load_toy(path=tmp_path)
    with pytest.raises(SourceError, match="doesn't exist"):
        load_toy(path=tmp_path / "absent")


def test_options_are_checked(checkout, load_toy):
    assert load_toy(path=checkout(), options={"volume": 3}).adapter.options.volume == 3
    with pytest.raises(InputError, match=r"unknown option 'volum'\. Did you mean 'volume"):
        load_toy(path=checkout(), options={"volum": 3})
    with pytest.raises(InputError, match="The option 'volume'"):
        load_toy(path=checkout(), options={"volume": "loud"})


@pytest.fixture
def register(monkeypatch, tmp_path):
    """Installs a package that has these entry points."""
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)

    def install(package, **entries):
        (folder := site / f"{package}-1.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Name: {package}\nVersion: 1\n")
        lines = "".join(f"{name} = {target}\n" for name, target in entries.items())
        (folder / "entry_points.txt").write_text(f"[draftaudit.adapters]\n{lines}")
        monkeypatch.syspath_prepend(site)  # it clears the caches

    return install


def test_registering_twice_is_harmless(register, toy_adapter):
    register("one", toy=toy_adapter)
    register("two", toy=toy_adapter)
    assert adapter_names().count("toy") == 1
    assert adapter_class("toy") is sys.modules["toy_plugin"].Adapter


def test_two_adapters_of_one_name_are_told_apart(register, toy_adapter):
    register("one", toy=toy_adapter)
    register("two", toy="other:Adapter")
    with pytest.raises(InputError, match=f"other:Adapter or {toy_adapter}"):
        adapter_class("toy")


@pytest.mark.slow
def test_a_broken_plugin_keeps_check_from_passing_and_stops_no_other(register, toy_adapter, checkout):
    register("one", toy=toy_adapter, broken="not_installed:Adapter")
    suite = standard_suite(source := str(checkout()))
    assert {case.verifier.adapter for case in suite.cases} == {"toy"}
    assert [one.kind for one in suite.omissions if one.cause == "failed"] == ["verifier"]
    assert not [one for one in standard_suite(source, "toy").omissions if one.cause == "failed"]


def test_a_broken_plugin_in_a_suite_costs_only_its_own_cases(audited, tmp_path):
    broken = {"verifier": {"adapter": "tests.verifiers.broken_plugin:Adapter"}}
    report = audited(suite(broken, {}))
    assert [case.verdict for case in report.cases] == ["error", "pass"]
    assert "can't be imported: RuntimeError: out of order" in report.cases[0].error
    assert main(["validate", str(tmp_path / "suite.yaml")]) == 2


@pytest.mark.parametrize(("name", "message"), [("vlm", "Choose from .*vllm"), ("os:path", "subclass")])
def test_a_name_that_is_no_adapter(name, message):
    with pytest.raises(InputError, match=message):
        adapter_class(name)


def test_a_release_is_detected_by_its_files(index, register, toy_adapter):
    with pytest.raises(InputError, match="No adapter recognises"):
        detect("toyengine==1.0")
    register("one", toy=toy_adapter)
    assert [(spec.adapter, spec.package) for spec in detect("toyengine==1.0")] == [("toy", "toyengine==1.0")]


def test_the_main_runner_of_vllm_comes_first(checkout):
    files = ["vllm/v1/sample/rejection_sampler.py", "vllm/v1/worker/gpu/spec_decode/rejection_sampler.py"]
    assert [spec.adapter for spec in detect(str(checkout(dict.fromkeys(files, ""))))] == ["vllm", "vllm-v1"]


def test_a_function_is_detected(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").touch()
    (spec,) = detect("mine.py:go")
    assert (spec.adapter, spec.path, spec.options) == ("function", tmp_path / "mine.py", {"function": "go"})
    with pytest.raises(InputError, match=r"no file or folder 'yours\.py'"):
        detect("yours.py:go")


@pytest.mark.parametrize(
    "code", ["import absent_package\nOFFSET = absent_package.X\n", "from absent_package import *\n"]
)
def test_a_package_that_the_source_needs_is_named_as_itself(load_toy, checkout, code):
    with pytest.raises(SourceError) as refusal:
        load_toy(path=checkout({HELPER: code})).adapter.answer(0)
    assert (refusal.value.code, refusal.value.facts["package"]) == (MissingPackage.code, "absent_package")
    assert "adapter" not in str(refusal.value)
