import itertools
import math

import pytest

from draftaudit.toy.law import exact_law
from tests.suites import patched, subject, suite

ROWS = [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]
VLLM = {"adapter": "vllm", "package": "vllm==0.35.0"}


def test_the_law_is_that_of_counting_token_by_token(make_case):
    def chance(text):
        total = 1.0
        for n, token in enumerate(text):
            row = ROWS[(0, *text)[n]]
            weights = [
                p * math.exp(-0.7 * text[:n].count(v) + 0.3 * (v in text[:n])) for v, p in enumerate(row)
            ]
            total *= weights[token] / sum(weights)
        return total

    _, law = exact_law(make_case(frequency_penalty=0.7, presence_penalty=-0.3, length=5))
    expected = list(map(chance, itertools.product(range(3), repeat=5)))
    assert law.sequences(0, 5) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("verifier", "verdict"),
    [
        ({"adapter": "reference"}, "pass"),
        (subject(), "pass"),
        (VLLM, "pass"),
        ({"adapter": "vllm-v1", "package": "vllm==0.33.0"}, "pass"),
        (
            patched(
                VLLM,
                "vllm/v1/worker/gpu/sample/penalties.py",
                "freq_penalty * output_bin_counts",
                "freq_penalty * base_output_counts",
            ),
            "fail",
        ),
        ({"adapter": "sglang", "package": "sglang==0.5.23"}, "fail"),  # it doesn't count the round's drafts
    ],
)
def test_engines_are_held_to_it(audited, verifier, verdict):
    (case,) = audited(suite(verifier=verifier, frequency_penalty=[0.8, -0.4], trials=60_000)).cases
    assert (case.verdict, case.checks["law"].status) == (verdict, verdict)


def test_an_adapter_that_doesnt_declare_it_leaves_the_case_out(audited):
    lmdeploy = {"adapter": "lmdeploy", "package": "lmdeploy==0.18.0"}
    (left,) = audited(suite(verifier=lmdeploy, frequency_penalty=0.8, optional=True)).left_out
    assert left.reason.endswith("has no frequency_penalty")
