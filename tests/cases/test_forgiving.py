"""A suite as people write it loads as the clean one does."""

import codecs
import unicodedata

import numpy as np
import pytest

from draftaudit.cases.load import load_suite
from draftaudit.errors import InputError

CLEAN = """\
version: 1
alpha: 0.0001
verifiers:
  mine: {adapter: reference, options: {q: logits}}
cases:
  - name: pile ou façe
    verifier: mine
    target: {kind: markov, rows: [[0.25, 0.75], [0.5, 0.5]]}
    proposal: {kind: sampled, rows: [[0.5, 0.5]], noise: engine}
    window: {kind: varying, max: 3, dead_rows: true}
    method: block
    temperature: [0.5]
    trials: 1000000
    seeds: each-round
    probes: [zero-q]
    expect: {fail: [law]}
"""


def meaning(suite):
    return suite.alpha, suite.cases, suite.notes


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + CLEAN.encode(),
        codecs.BOM_UTF16_LE + CLEAN.encode("utf-16-le"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-32"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", " \t\n").encode(),
        f"%YAML 1.2\n---\n{CLEAN}...\n".encode(),
        f"---\n{CLEAN}---\n".encode(),
    ],
    ids=range(12),
)
def test_how_a_file_was_saved_changes_nothing(folder, saved):
    clean, suite = folder.load(CLEAN), folder.load(saved)
    assert meaning(suite) == meaning(clean)
    assert suite.cases[0].name == "pile ou façe"


@pytest.mark.parametrize(
    ("clean", "written"),
    [
        *[("1000000", number) for number in ("1e6", "1E+6", "1_000_000", "1.0e6", "'1000000'", '"1e6"')],
        *[("0.0001", number) for number in ("1e-4", "1/10000", "'1e-4'", ".0001", "+1.0E-04")],
        ("0.25, 0.75", "1/4, 3 / 4"),
        ("0.25, 0.75", "'0.25', \"3/4\""),
        ("version: 1", "version: '1.0'"),
        ("version: 1", "targets:"),
        ("block", "BLOCK"),
        ("block", "\uff42\uff4c\uff4f\uff43\uff4b"),  # in full width
        ("façe", "fac\u0327e"),
        ("kind: sampled", "kind: Sampled"),
        ("kind: markov, ", ""),
        ("engine", "Engine"),
        ("reference", "Reference"),
        ("each-round", "Each_Round"),
        ("true", "Yes"),
        ("[law]", "LAW"),
        ("[zero-q]", "Zero-Q"),
        ("[0.5]\n", "1/2\n"),
        ("    method: block", "    <<: [{method: block, trials: 5}, {method: standard}]"),
    ],
)
def test_another_spelling_means_the_same(folder, clean, written):
    assert clean in CLEAN
    assert meaning(folder.load(CLEAN.replace(clean, written))) == meaning(folder.load(CLEAN))


def test_the_clean_suite_means_what_it_says(folder):
    suite = folder.load(CLEAN)
    (case,) = suite.cases
    assert (suite.alpha, case.trials, case.method, case.temperature) == (1e-4, 10**6, "block", (0.5,))
    assert case.target.rows == ((0.25, 0.75), (0.5, 0.5))
    assert (case.window.max, case.window.dead_rows, case.expect.fail) == (3, True, ("law",))
    assert suite.places[case.name].line == 6


def test_a_case_overrides_what_it_merges_and_both_override_the_defaults(folder):
    cases = "cases:\n- &a {name: a, window: 4, length: 9}\n- {length: 3, <<: *a, name: b}\n- {name: c}"
    suite = folder.load(folder.with_parts(cases))
    assert [(c.name, c.window.max, c.length) for c in suite.cases] == [("a", 4, 9), ("b", 4, 3), ("c", 2, 4)]


@pytest.mark.parametrize(
    "name", ["硬币", "монета", "عملة", "🎲 die", "no", "010", "0.30", "1e3", "2024-01-02"]
)
def test_a_name_stays_as_it_was_written(folder, name):
    text = f"windows:\n  {name}: 7\ncases:\n  - name: {name}\n    window: {name}"
    (case,) = folder.load(folder.with_parts(text)).cases
    assert (case.name, case.window.max) == (name, 7)


def test_an_accent_may_be_stored_either_way(folder):
    apart = unicodedata.normalize("NFD", "fenêtre")
    text = f"windows: {{fenêtre: 7}}\ncases: [{{name: a, window: {apart}}}]"
    assert folder.load(folder.with_parts(text)).cases[0].window.max == 7


@pytest.mark.parametrize(
    "row", ["0.33, 0.33, 0.33", "0.3334, 0.3334, 0.3334", "0.333333, 0.333333, 0.333333"]
)
def test_a_row_that_misses_one_by_rounding_is_normalised_with_a_note(folder, row):
    suite = folder.load(folder.with_case(f"target: {{rows: [[{row}]]}}\nproposal: {{kind: fixed, next: 0}}"))
    assert suite.cases[0].target.rows[0] == pytest.approx([1 / 3] * 3, abs=1e-15)
    (note,) = suite.notes
    assert "suite.yaml:6" in note and "normalised" in note


def test_options_get_their_types_unless_quoted(folder):
    case = folder.case("verifier: {adapter: x, options: {a: 1_000, b: 1e-2, c: yes, d: '7', e: [x, 2]}}")
    assert case.verifier.options == {"a": 1000, "b": 0.01, "c": True, "d": "7", "e": ["x", 2]}


def test_paths_have_spaces_and_start_at_the_file_that_holds_them(folder):
    folder.write(
        "verifiers: {fork: {adapter: vllm, path: ../my fork, patches: a b.yaml}}", "my parts/v 1.yaml"
    )
    folder.write("[{file: x.py, find: ' 1', replace: 2}]", "my parts/a b.yaml")
    suite = folder.load(folder.with_parts("include: my parts/v 1.yaml\ncases: [{name: a, verifier: fork}]"))
    verifier = suite.cases[0].verifier
    assert verifier.path == folder.path / "my fork"
    assert [(patch.find, patch.replace) for patch in verifier.patches] == [(" 1", "2")]


def test_a_table_may_come_from_numpy(folder):
    table = np.random.default_rng(0).dirichlet([1, 1], (2, 2))
    np.save(folder.path / "table.npy", table.astype(np.float32))
    rows = np.array(folder.case("target: {file: table.npy}").target.rows)
    assert rows == pytest.approx(table.reshape(4, 2), abs=1e-6)
    assert rows.sum(axis=1) == pytest.approx(1, abs=1e-15)


def test_an_include_keeps_its_own_defaults_and_comes_once(folder):
    folder.write(folder.with_parts("alpha: 0.5\ncases: [{name: shared}]"), "base.yaml")
    folder.write("include: [base.yaml]", "middle.yaml")
    suite = folder.load("""
        include: [base.yaml, middle.yaml]
        defaults: {verifier: {adapter: reference}, window: 5, length: 9}
        cases: [{name: own, target: coin, proposal: zeros}]
    """)
    assert [(c.name, c.window.max, c.length) for c in suite.cases] == [("shared", 2, 4), ("own", 5, 9)]
    assert suite.alpha == 1e-4


def test_an_include_may_replace_the_verifier_and_other_keys(folder):
    folder.write(folder.with_parts("cases: [{name: it, length: 5, trials: 10}]"), "base.yaml")
    folder.write("include: {file: base.yaml, prefix: b/, set: {length: 6, trials: 20}}", "middle.yaml")
    suite = folder.load("""
        verifiers: {mine: {adapter: vllm, package: vllm==1}}
        include: [base.yaml, {file: middle.yaml, prefix: a/, verifier: mine, set: {length: 7}}]
    """)
    assert [(case.name, case.verifier.adapter, case.length, case.trials) for case in suite.cases] == [
        ("it", "reference", 5, 10),
        ("a/b/it", "vllm", 7, 20),
    ]


def test_a_builtin_suite_goes_by_its_name():
    assert load_suite("builtin:Battery.yaml").path == load_suite("builtin:battery").path
    with pytest.raises(InputError, match="Did you mean 'builtin:battery'"):
        load_suite("builtin:batery")
