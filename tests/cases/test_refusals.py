"""What can't be read with certainty is refused with the file, the line, the key and the fix."""

import numpy as np
import pytest

from draftaudit.cases.load import load_suite
from draftaudit.errors import InputError
from draftaudit.plan.suites import validate_suite

CHECKS = "law, keys, contract, acceptance, drafts, window, probes"


@pytest.mark.parametrize(
    ("keys", "where", "fix"),
    [
        ("trails: 5", "trails", "Did you mean 'trials'?"),
        ("Trials: 5", "Trials", "Did you mean 'trials'?"),
        ("window: {kind: varying, max: 3, deadrows: true}", "window.deadrows", "Did you mean 'dead_rows'?"),
        ("proposal: {knd: fixed, next: 0}", "proposal.knd", "Did you mean 'kind'?"),
        ("proposal: {next: 0}", "proposal", "is missing or empty. Add it, with one of: fixed, sampled"),
        ("proposal: {kind: sampeld}", "proposal.kind", "Did you mean 'sampled'?"),
        ("proposal: {kind: fixed}", "proposal", "the key 'next' is missing"),
        ("target: coins", "target", "Did you mean 'coin'?"),
        ("method: blok", "method", "Did you mean 'block'?"),
        ("dtype: 8", "dtype", "Choose from: float32, float16, bfloat16"),
        ("expect: fail", "expect", "{fail: [law]}"),
        ("expect: {fail: [bias]}", "expect.fail[0]", CHECKS),
        ("expect: {fail: []}", "expect.fail", "at least one"),
        ("expect: {fail: probes}", "expect", "Add `probes: all`"),
        ("seeds: randm", "seeds", "'random'"),
        ("optional: perhaps", "optional", "true or false"),
        ("temperature:", "temperature", "found an empty value"),
        ("temperature: 0,7", "temperature", "Write 0.7"),
        ("temperature: [0,7]", "temperature[1]", "Write 0.7"),
        ("temperature: -1", "temperature", "at least 0"),
        ("temperature: 1e-40", "temperature", "Write 0 for greedy"),
        ("temperature: .inf", "temperature", "finite"),
        ("temperature: 1e999", "temperature", "finite"),
        ("top_p: 90%", "top_p", "such as 3, 0.5"),
        ("trials: 1,000,000", "trials", "1_000_000"),
        ("trials: 1 000 000", "trials", "1e6"),
        ("trials: 2.5", "trials", "whole number"),
        ("trials: 0", "trials", "at least 1"),
        ("trials: true", "trials", "'auto'"),
        ("trials: 1/0", "trials", "divides by zero"),
        ("target: {rows: [[0,5, 0,5]]}", "target.rows[0][1]", "Write 0.5"),
        ("target: {rows: [['0,5', '0,5']]}", "target.rows[0][0]", "Write 0.5"),
        ("target: {rows: [[-0.5, 1.5]]}", "target.rows[0][0]", "at least 0"),
        ("target: {rows: [[0.5, .nan]]}", "target.rows[0][1]", "finite"),
        ("target: {rows: [[0.5, 0.4]]}", "target.rows[0]", "adds up to 0.9. Make it add up to 1"),
        ("target: {rows: [[0.51, 0.52]]}", "target.rows[0]", "adds up to 1.03"),
        ("target: {rows: [[0.5, 0.49]]}", "target.rows[0]", "adds up to 0.99"),
        ("target: {rows: [[0, 0]]}", "target.rows[0]", "adds up to 0"),
        ("target: {rows: [0.5, 0.5]}", "target.rows", "[[0.5, 0.5]]"),
        ("target: {rows: [[0.5, 0.5], [1]]}", "target.rows[1]", "one value per token"),
        ("target: {rows: [[1, 0], [1, 0], [1, 0]]}", "target.rows", "one row per context"),
        ("target: {file: none.npy}", "target.file", "relative to the file"),
        ("proposal: {kind: sampled, rows: [[1, 0, 0]]}", "proposal.rows", "Make it 2 by 2"),
        ("proposal: {kind: fixed, next: [0, 0, 0]}", "proposal.next", "one for all"),
        ("proposal: {kind: fixed, next: [0, 2]}", "proposal.next", "Give 0 to 1"),
        ("prompt: {token: 2}", "prompt.token", "Give 0 to 1"),
        ("q_lacks: 1", "q_lacks", "kind sampled"),
        ("q_lacks: 1\nproposal: {kind: sampled, rows: [[0.5, 0.5]]}", "q_lacks", "the probability 0"),
        ("window: 0", "window", "at least 1"),
        ("window: {kind: varying, min: 4, max: 3}", "window.min", "raise max"),
        ("vocabulary: {size: 9, ids: [5, 1]}", "vocabulary.ids", "must ascend"),
        ("top_k: [1, 2]\ntop_p: [1, 1, 1]", "top_k", "one for all"),
        ("verifier: {adapter: vllm, sha256: {a.py: abc}}", "verifier.sha256.a.py", "64 hexadecimal"),
        ("verifier: {adapter: vllm, patches: [{file: a}]}", "verifier.patches[0]", "'find' is missing"),
    ],
)
def test_a_wrong_value(folder, keys, where, fix):
    message = folder.refusal(folder.with_case(keys))
    assert message.startswith((f"suite.yaml:6: cases.it.{where}: ", f"suite.yaml:6: cases[0].{where}: "))
    assert fix in message


@pytest.mark.parametrize(
    ("text", "line", "fix"),
    [
        ("alpha: 0.1\nalpha: 0.2", 5, "duplicate key 'alpha', first on line 4"),
        ("cases:\n- name: a\n- name: a", 6, "duplicate case name 'a', first at suite.yaml:5"),
        ("cases:\n- name: é\n- name: e\u0301", 6, "duplicate case name"),
        ("cases:\n\t- name: a", 5, "Use spaces"),
        ("cases:\n  - name: a\n\tlength: 3", 6, "Use spaces"),
        ("cases:\n\xa0\xa0- name: a", 5, "no-break space"),
        ("cases: [{name: a, temperature: 0,7}]", 4, "temperature: 0,7 has a decimal comma. Write 0.7"),
        ("cases: [{name: a, trials: 1,000,000}]", 4, "trials: 1,000 has a comma"),
        ("cases: [{length: 3}]", 4, "the key 'name' is missing"),
        ("cases: [{name: ' '}]", 4, "can't be empty"),
        ("cases: [{name: a}\nalpha: 1", 5, "isn't valid YAML"),
        ("cases: {name: a}", 4, "expected a list"),
        ("cases: [a]", 4, "expected a mapping"),
        ("case: []", 4, "Did you mean 'cases'?"),
        ("version: 2", 4, "Write `version: 1`, or upgrade"),
        ("alpha: 1", 4, "below 1"),
        ("alpha: *small", 4, "*small refers to nothing"),
        ("windows: &w {a: *w}", 4, "*w refers to nothing"),
        ("cases: [{<<: 3}]", 4, "takes a mapping"),
        ("alpha: !!python/name:math.pi", 4, "can't use the tag"),
        ("---\nalpha: 0.1", 4, "a second YAML document"),
        ("alpha: \x07", 4, "Remove it"),
        ("include: [none.yaml]", 4, "relative to the file"),
        ("include: [suite.yaml]", 4, "cycle: suite.yaml -> suite.yaml"),
        ("windows:\n  unused: 0", 5, "windows.unused"),
    ],
)
def test_a_wrong_file(folder, text, line, fix):
    message = folder.refusal(folder.with_parts(text))
    assert message.startswith(f"suite.yaml:{line}: ") and fix in message, message


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "draftaudit init"),
        (b"```yaml\nversion: 1\n```", "suite.yaml:1: this Markdown fence"),
        (b"- a list", "this file holds a list"),
        ("a: 1\nb: façe".encode("cp1252"), "suite.yaml:2: this isn't UTF-8"),
    ],
)
def test_what_is_no_suite(folder, content, words):
    assert words in folder.refusal(content)


def test_a_path_that_is_no_file(folder):
    for path in (folder.path, folder.path / "none.yaml"):
        with pytest.raises(InputError, match="can't read this file"):
            load_suite(path)


def test_a_mistake_is_placed_where_it_was_written(folder):
    folder.write("defaults:\n  length: 0\ncases: [{name: a}]", "other.yaml")
    parts = "{verifier: {adapter: reference}, target: coin, proposal: zeros, window: 1}"
    message = folder.refusal(folder.with_parts(f"include: {{file: other.yaml, set: {parts}}}"))
    assert message.startswith("other.yaml:2: cases.a.length: ")


def test_a_mistake_has_a_code_and_its_place_as_facts(folder):
    with pytest.raises(InputError) as caught:
        folder.case("length: 0")
    facts = {"file": str(folder.path / "suite.yaml"), "line": 6, "key": "cases.it.length"}
    assert (caught.value.code, caught.value.facts) == ("input.suite", facts)


def test_a_cycle_through_other_files(folder):
    folder.write("include: b.yaml", "a.yaml")
    folder.write("\ninclude: a.yaml", "b.yaml")
    assert "b.yaml:2: include: the includes form a cycle: a.yaml -> b.yaml -> a.yaml" in folder.refusal(
        "include: a.yaml"
    )


def test_a_name_that_two_includes_give_differently(folder):
    folder.write("windows: {w: 1}", "a.yaml")
    folder.write("windows: {w: 2}", "b.yaml")
    text = folder.with_parts("include: [a.yaml, b.yaml]\ncases: [{name: a, window: w}]")
    assert "'w' is both a.yaml:1 and b.yaml:1" in folder.refusal(text)


def test_a_table_file_is_never_unpickled(folder):
    np.save(folder.path / "objects.npy", np.array([[0.5, 0.5]], dtype=object))
    assert "isn't a .npy file of numbers" in folder.refusal(folder.with_case("target: {file: objects.npy}"))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("verifier: {adapter: vlm}", "no adapter 'vlm'"),
        ("verifier: {adapter: vllm}", "needs a `package`"),
        ("verifier: {adapter: reference, options: {p: logits}}", "unknown option 'p'"),
        ("proposal: {kind: 'no_such_module:Thing'}", "can't be imported"),
        ("top_k: 1", "lands on a tie"),
    ],
)
def test_vetting_places_what_the_text_alone_does_not_show(folder, keys, words):
    suite = folder.load(folder.with_case(keys))
    with pytest.raises(InputError, match=f"suite.yaml:5: case 'it': .*{words}"):
        validate_suite(suite)


def test_a_suite_without_cases_cannot_pass(folder):
    with pytest.raises(InputError, match="has no cases"):
        validate_suite(folder.load(folder.with_parts("")))
