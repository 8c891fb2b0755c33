import cProfile
import pstats
from pathlib import Path

import pytest

from draftaudit.cases import limits
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parsing.numbers import to_integer
from draftaudit.plan import suites
from draftaudit.plan.suites import validate_suite


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ("window: {}", limits.WINDOW),
        ("length: {}", limits.LENGTH),
        ("trials: {}", limits.TRIALS),
        ("max_trials: {}", limits.TRIALS),
        ("batch: {}", limits.BATCH),
        ("vocabulary: {{size: {}}}", limits.VOCABULARY),
        ("prompt: {{position: {}}}", limits.POSITION),
        ("proposal: {{kind: fixed, next: 0}}\ntarget: {{kind: zipf, tokens: {}}}", limits.VOCABULARY),
    ],
)
def test_a_number_may_reach_its_limit_and_no_further(folder, keys, limit):
    folder.case(keys.format(limit))
    message = folder.refusal(folder.with_case(keys.format(limit + 1)))
    assert "over the limit" in message and f"{limit:,}" in message


@pytest.mark.parametrize(
    ("keys", "limit"),
    [
        ("target: {kind: random, tokens: 1000, order: 16}", limits.TABLE),
        ("target: {kind: random, tokens: 2, order: 12}\nvocabulary: {size: 1e6}", limits.SERVED),
        ("vocabulary: {size: 1e6}\nbatch: 1e6", limits.CALL),
        (f"temperature: {[1] * (limits.MIX + 1)}", limits.MIX),
    ],
    ids=["table", "served", "call", "mix"],
)
def test_sizes_that_multiply(folder, keys, limit):
    assert f"over the limit of {limit:,}" in folder.refusal(folder.with_case(keys))


def test_a_long_name(folder):
    text = folder.with_parts(f"cases: [{{name: {'x' * (limits.NAME + 1)}}}]")
    assert f"over the limit of {limits.NAME}" in folder.refusal(text)


def test_a_large_file(folder):
    assert f"over the limit of {limits.FILE_BYTES:,} bytes" in folder.refusal(b"#" * (limits.FILE_BYTES + 1))


@pytest.mark.parametrize("level", ["[{}]", "{{<<: [{}]}}"])
def test_aliases_that_would_expand_to_billions(folder, level):
    lines = [f"a{n + 1}: &a{n + 1} " + level.format(", ".join([f"*a{n}"] * 10)) for n in range(12)]
    assert f"over the limit of {limits.VALUES:,}" in folder.refusal("\n".join(["a0: &a0 {a: 1}", *lines]))


def test_aliases_of_a_long_string(folder):
    text = f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 1000}]"
    assert f"over the limit of {limits.VALUES:,}" in folder.refusal(text)


@pytest.mark.parametrize(
    "text",
    ["[" * 500, "\n".join(["a0: &a0 1", *(f"a{n + 1}: &a{n + 1} [*a{n}]" for n in range(2000))])],
    ids=["brackets", "aliases"],
)
def test_deep_nesting(folder, text):
    assert f"over the limit of {limits.NESTING} levels" in folder.refusal(text)


def chain(folder, depth, include):
    for n in range(depth):
        folder.write(include.format(f"level{n + 1}.yaml"), f"level{n}.yaml")
    folder.write("version: 1", f"level{depth}.yaml")
    return "include: level0.yaml"


def test_deep_includes(folder):
    assert f"limit of {limits.INCLUDE_DEPTH}" in folder.refusal(chain(folder, 40, "include: {}"))


def test_includes_that_double_at_each_level(folder):
    text = chain(folder, 30, "include: [{{file: {0}, prefix: a}}, {{file: {0}, prefix: b}}]")
    assert f"limit of {limits.INCLUDES:,} includes" in folder.refusal(text)


def many_cases(folder, count):
    windows = "".join(f"  w{n}: 3\n" for n in range(count))
    cases = "".join(f"- {{name: case {n}, window: w{n}}}\n" for n in range(count))
    return folder.with_parts(f"windows:\n{windows}cases:\n{cases}")


def test_too_many_cases(folder, monkeypatch):
    monkeypatch.setattr(limits, "CASES", 5)
    assert len(folder.load(many_cases(folder, 5)).cases) == 5
    monkeypatch.setattr("draftaudit.cases.load.check_case", None)  # no case is built before the refusal
    assert "over the limit of 5 cases" in folder.refusal(many_cases(folder, 6))


@pytest.mark.parametrize("written", ["20.000", "1.000.000"])
def test_dots_that_may_group_digits_are_refused(written):
    with pytest.raises(Mistake, match=written.replace(".", "_")):
        to_integer(written)
    assert to_integer("20.0") == to_integer("2.000e1") == 20


def test_ten_times_the_cases_take_ten_times_the_calls(folder):
    def calls(count):
        suites._validate_law.cache_clear()
        with cProfile.Profile() as profile:
            validate_suite(folder.load(many_cases(folder, count)))
        return pstats.Stats(profile).total_calls

    calls(1)  # pays for the imports
    assert calls(500) < 12 * calls(50)


def test_the_docs_list_every_limit():
    page = (Path(__file__).parents[2] / "docs/suites.md").read_text().partition("## Limits")[2]
    values = [value for name, value in vars(limits).items() if name.isupper()]
    assert [value for value in values if f"| {value:,} |" not in page] == []
