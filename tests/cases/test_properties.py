"""The parsers, against exact arithmetic and PyYAML's own loader, and on input that nobody planned for."""

from contextlib import suppress
from fractions import Fraction

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from draftaudit.cases.parsing.document import read_document
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parsing.numbers import to_integer, to_number
from draftaudit.errors import InputError
from draftaudit.plan.suites import validate_suite

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

SUITE = """\
version: 1
alpha: 1e-4
include: [{file: "builtin:toys/markov", prefix: x, verifier: mine, set: {length: 3}}]
defaults: {verifier: mine, target: sticky, window: 2}
verifiers:
  mine: {adapter: reference, options: {q: logits}, rule: ratio, patches: [{file: a, find: b, replace: c}]}
targets:
  drawn: {kind: random, tokens: 3, order: 2, seed: 1, concentration: 2}
  tail: {kind: zipf, tokens: 9, exponent: 1, gap: 0}
windows:
  budget: {kind: lagged-budget, max: 2, group: 2, speeds: [2, 1], confidence: [[0.5], [0.5]]}
cases:
  - name: a
    target: {rows: [[0.25, 0.75], [1/2, 1/2]]}
    proposal: {kind: sampled, rows: [[0.5, 0.5]], draw_from: [[1, 0]], noise: fresh}
    window: {kind: varying, min: 0, max: 3, dead_rows: true}
    temperature: [1, 0.5]
    vocabulary: {size: 9, ids: [1, 4]}
    seeds: {first: 1, step: 2}
    prompt: {token: 1, position: 5}
    probes: [replay]
    expect: {fail: [law]}
  - {name: b, target: drawn, proposal: {kind: power, power: 1}, window: budget, trials: 10, top_p: 0.9}
  - {name: c, target: tail, proposal: {kind: fixed, next: [0]}, dtype: float16, logit_shift: 1, min_p: 0.15}
"""


def trees(leaves, keys):
    return st.recursive(
        leaves,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )


def slots(value):
    """Each container in a tree, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots(value[key])


def loads_or_is_refused(folder, content):
    try:
        validate_suite(folder.load(content))
    except InputError as error:
        assert str(error).startswith(str(folder.path)) and "\n" not in str(error)


@seeded
@given(st.floats(allow_nan=False, allow_infinity=False), st.sampled_from(["{!r}", "{:.17e}", " {:+.17G} "]))
def test_a_float_is_read_back_exactly(number, form):
    assert to_number(form.format(number)) == number


@seeded
@given(st.integers(-(2**70), 2**70), st.sampled_from(["{}", "{:_}", "{}.0", "{}0e-1", "{}00/100"]))
def test_a_whole_number_is_read_back_exactly(number, form):
    assert to_integer(form.format(number)) == number


@seeded
@given(st.integers(), st.integers(min_value=1))
def test_a_fraction_is_rounded_once(above, below):
    assert to_number(f"{above}/{below}") == float(Fraction(above, below))


@seeded
@given(st.text("0123456789_.eE+-/, x", max_size=8))
def test_a_decimal_that_is_taken_means_what_it_does_in_python(text):
    with suppress(Mistake):
        number = to_number(text)
        assert "/" in text or "x" in text or number == float(text)


@seeded
@given(
    trees(st.text(), st.text()), st.sampled_from([None, True, False]), st.sampled_from(["utf-8", "utf-16"])
)
def test_a_document_is_read_as_it_was_dumped(folder, tree, flow, encoding):
    twice = [tree, tree]  # the second becomes an alias
    dumped = yaml.safe_dump(twice, default_flow_style=flow).encode(encoding)
    assert read_document(folder.write(dumped)) == twice


def test_the_suite_to_be_damaged_is_sound(folder):
    validate_suite(folder.load(SUITE))


WORDS = sorted({str(key) for _, key in slots(yaml.safe_load(SUITE))} | {"file", "path", "package", "<<"})
NUMBERS = st.sampled_from([None, True, -1, 0, 1, 2, 0.5, 1e-320, 1e300, 2**64, float("nan"), "1,5", "auto"])


@settings(seeded, max_examples=400)
@given(st.data(), trees(NUMBERS | st.text(max_size=4) | st.sampled_from(WORDS), st.sampled_from(WORDS)))
def test_any_value_in_any_place_loads_or_is_refused(folder, data, value):
    suite = yaml.load(SUITE, yaml.CSafeLoader)
    container, key = data.draw(st.sampled_from(list(slots(suite))))
    container[key] = value
    loads_or_is_refused(folder, yaml.dump(suite, Dumper=yaml.CSafeDumper).encode())


@settings(seeded, max_examples=300)
@given(
    st.integers(0, len(SUITE)),
    st.integers(0, 8),
    st.binary(max_size=4)
    | st.text(":-[]{},#&*!|>'\"%@?\\ \t\n\xa0\x85\u2028\ufeff", max_size=4).map(str.encode),
)
def test_any_slip_of_the_keyboard_loads_or_is_refused(folder, at, removed, typed):
    loads_or_is_refused(folder, SUITE.encode()[:at] + typed + SUITE.encode()[at + removed :])
