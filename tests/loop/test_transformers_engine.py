"""transformers' own `generate`, on a release that isn't the installed one."""

import pytest

pytestmark = [pytest.mark.network, pytest.mark.slow]

SUITE = """
    version: 1
    include: ["builtin:toys/engine-loop"]
    defaults:
      verifier: {adapter: transformers-engine, package: transformers==5.15.0}
      target: second-order
      proposal: sampled
      prompt: {token: 1, position: 12}
      window: 3
      length: 6
      trials: 96
      tolerance: 0.99
    cases:
      - {name: lookup, engine: {speculator: ngram}, proposal: fixed, logprobs: processed, temperature: 0.7}
      - {name: plain, engine: {speculator: none, stop_strings: [[1, 2]]}, stop_tokens: [0]}
      - {name: blocks, engine: {speculator: dflash}, stop_tokens: [0]}
"""


def test_a_block_of_drafts_runs_past_the_end_of_text_and_the_rest_is_sound(audited):
    report = audited(SUITE)
    lookup, plain, blocks = report.cases
    assert (lookup.verdict, plain.verdict) == ("pass", "pass")
    assert lookup.checks["scenario"].traffic.compared > 0
    assert blocks.checks["contract"].code == "contract.past-stop"
    recognised = {fault.recognised.name for fault in report.faults if fault.recognised}
    assert "end of text inside a block" in recognised
