"""Generated scenarios, on an engine in plain Python that shares no arithmetic with them."""

import random
from collections import Counter
from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.checks.scenario.pairs import PairCount
from draftaudit.checks.scenario.toys import study_toy
from draftaudit.checks.scenario.twins import first_parting, is_confirmed
from draftaudit.drivers.events import events_of
from draftaudit.errors import InputError
from draftaudit.loop.messages import EngineRequest, Reply, Step
from draftaudit.loop.traffic import LULL, Output, Traffic
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import with_named_scenarios
from draftaudit.plan.scenarios import drawn, most_promising, renumbered, templates
from draftaudit.report.model import LeftOut
from draftaudit.run.exploration import Exploration
from tests.loop.plain_engine import PlainEngine

TOY = {"target": {"kind": "random", "tokens": 4, "order": 2}, "proposal": {"kind": "power", "power": 0.4}}


@pytest.fixture
def studied(make_case):
    def run(*faults, case=None, seed=0, slots=8):
        engine = {"scenario": 1, "context": 64, "slots": slots, "memory": 128}
        case = case or make_case(
            **TOY, verifier={"adapter": "vllm-engine", "package": "vllm==1"}, engine=engine
        )
        loaded = SimpleNamespace(case=case, engine=SimpleNamespace(adapter=PlainEngine(*faults)))
        return study_toy(loaded, seed, alpha=1e-6, explains=True)

    return run


def replayed(example, tmp_path):
    (tmp_path / "replay.yaml").write_text(example.suite)
    (case,) = load_suite(tmp_path / "replay.yaml").cases
    return case


@pytest.mark.parametrize("seed", range(2))
def test_a_correct_engine_passes_with_every_feature(studied, seed):
    finding = studied(seed=seed)
    assert finding.status == "pass", finding.reason
    assert finding.traffic.compared > 400 and finding.traffic.twinned > 30
    met, _ = PairCount.of([finding.traffic])
    assert {feature for feature, _ in met} == PlainEngine.supported_features - {"processed_logprobs"}
    assert {"one-token-prompt", "full-context", "late-arrival", "lone-request"} <= {event for _, event in met}


def test_a_wrong_row_is_shrunk_to_one_request_with_one_feature_and_replays(studied, tmp_path):
    finding = studied("penalty-skips-drafts")
    example = finding.counterexamples[0]
    assert (example.needs, example.without_speculation) == (("speculation",), False)
    case = replayed(example, tmp_path)
    (request,) = case.engine.requests
    assert set(request.model_fields_set) - {"prompt", "max_tokens", "seed", "logprobs", "temperature"} == {
        "frequency_penalty"
    }
    assert (case.engine.slots, case.engine.memory, case.engine.graphs) == (None, None, False)
    assert studied("penalty-skips-drafts", case=case).code == example.code
    assert studied(case=case).status == "pass"


@pytest.mark.slow
def test_a_common_fault_does_not_hide_one_that_needs_a_coincidence(studied):
    examples = studied("penalty-skips-drafts", "strings-before-tokens", slots=64).counterexamples
    (rare,) = (example for example in examples if example.code == "contract.past-stop")
    assert {"stop_tokens", "stop strings"} <= set(rare.conditions)
    assert any("frequency_penalty" in example.conditions for example in examples)


def test_twins_show_a_fault_of_padding_that_leaves_every_row_right(studied, tmp_path):
    finding = studied("stale-padding")
    assert finding.code == "scenario.graphs-differ"
    assert "CUDA graphs" in finding.counterexamples[0].needs
    assert len(replayed(finding.counterexamples[0], tmp_path).engine.requests) < 8


def test_twins_that_were_scheduled_differently_prove_nothing():
    one = Reply([0, 1, 2], [1, 2], steps=[0, 1], drafts=[0, 3])
    other = one._replace(tokens=[0, 2, 2])
    assert first_parting([one], [other]).number == 2
    assert first_parting([one], [other._replace(drafts=[0, 2])]) is None
    assert first_parting([one], [other._replace(rounds=[0, 3])]) is None  # its prompt took another step


def test_twins_prove_a_fault_only_if_the_engine_repeats_its_tokens():
    graphed = Reply([0, 1, 2, 0], [1, 2, 1], steps=[0, 1, 2], drafts=[0, 3, 3])
    eager = graphed._replace(tokens=[0, 2, 2, 0])
    assert is_confirmed([graphed], [eager], [eager._replace(cached=7)])
    assert not is_confirmed([graphed], [eager], [graphed])
    assert not is_confirmed([graphed], [eager], [eager._replace(tokens=[0, 2, 2, 1])])


def test_a_bias_behind_right_logprobs_is_found_by_counting(studied):
    assert studied("leans-to-even-ids").code == "scenario.bias"


def test_a_fault_of_stops_does_not_hide_a_bias(studied):
    finding = studied("strings-before-tokens", "leans-to-even-ids", slots=64)
    assert (finding.code, finding.facts["also"]) == ("contract.past-stop", "scenario.bias")


def test_a_feature_that_the_engine_refuses_is_left_out_and_named(studied):
    finding = studied("refuses-min-p")
    assert (finding.status, finding.traffic.refused) == ("pass", "min_p")


def test_requests_arrive_by_the_clock_and_an_idle_engine_skips_ahead():
    def request(prompt, **more):
        return EngineRequest(prompt, None, None, 1, **more)

    traffic = Traffic(
        [request([1]), request([2], arrives=1), request([3], continues=0), request([4], arrives=LULL)]
    )
    sent = [traffic.arrivals(is_idle=True)]
    traffic.stepped({}, overlaps=False)
    sent.append(traffic.arrivals(is_idle=False))
    traffic.ended(0, [Output([7])])
    sent += [traffic.arrivals(is_idle=False), traffic.arrivals(is_idle=False), traffic.arrivals(is_idle=True)]
    assert [[one.prompt for _, one in due] for due in sent] == [[[1]], [[2]], [[1, 7, 3]], [], [[4]]]


@pytest.mark.parametrize(
    ("course", "events"),
    [
        ({}, set()),
        ({"steps": [0, 1, 3]}, {"sat-out"}),
        ({"steps": [0, 1, 3], "preemptions": 1}, {"preemption"}),
        ({"steps": [1, 2, 3], "drafts": [0, 0, 3]}, {"late-arrival", "no-drafts"}),
        ({"rounds": [0, 1, 3], "drafts": [0, 0, 3]}, {"chunked-prefill"}),
        ({"cached": 2}, {"cached-prefix", "one-token-tail"}),
        ({"prompt": [0]}, {"one-token-prompt"}),
        ({"prompt": [0] * 60}, {"full-context"}),
    ],
)
def test_events_follow_from_the_record_of_steps(course, events):
    reply = Reply([0] * 4, [1, 2, 1], prompt=[0] * 3, steps=[0, 1, 2], drafts=[0, 3, 3])._replace(**course)
    assert set(events_of(reply, [Step(requests=2)] * 4, longest=64)) == events


def test_a_seed_draws_only_the_settings_that_a_case_leaves_out(make_case):
    def settings(**engine):
        return drawn(make_case(verifier={"adapter": "vllm-engine"}, engine=engine))

    cases = [settings(scenario=seed, slots=5) for seed in range(60)]
    assert {case.engine.slots for case in cases} == {5}
    assert len({case.engine.speculator for case in cases}) == 9
    assert cases[7] == settings(scenario=7, slots=5) == drawn(cases[7])


def test_exploration_steers_and_each_of_its_scenarios_can_be_named():
    suite = load_suite("builtin:engine-loop")
    (template,) = templates(suite)
    rng = random.Random(0)
    assert all(most_promising(template, rng, {"preemption"}, Counter()).engine.memory for _ in range(8))

    planned = []

    def start(case):
        planned.append(case)
        future = Future()
        future.set_result(LeftOut(name=case.case.name, mode="", reason="it has no such speculator"))
        return future

    exploration = Exploration(suite, RunOptions(explore=1000))
    assert not list(exploration.outcomes([], start, "native", at_once=2))
    assert [omission.cause for omission in exploration.omissions()] == ["failed"]
    assert sum(one.alpha for one in planned) < suite.alpha / len(suite.cases)
    explored = planned[3].case
    named = with_named_scenarios(suite, RunOptions(cases=(explored.name,))).cases[-1]
    assert drawn(named) == explored == drawn(renumbered(template, explored.engine.scenario))


def test_there_must_be_a_loop_to_explore():
    with pytest.raises(InputError) as raised:
        Exploration(load_suite("builtin:history"), RunOptions(explore=1))
    assert raised.value.code == "input.nothing-to-explore"


@pytest.mark.parametrize(
    "request_keys",
    ["continues: 0", "max_tokens: 255", "logprobs: 2", "stop_tokens: [9]", "stop_strings: [[9]]"],
)
def test_a_request_that_cannot_be_served_is_refused_with_its_place(tmp_path, request_keys):
    keys = request_keys if "max_tokens" in request_keys else f"max_tokens: 2, {request_keys}"
    (tmp_path / "suite.yaml").write_text(
        "version: 1\ncases:\n- name: a\n  verifier: {adapter: vllm-engine}\n  target: {rows: [[0.5, 0.5]]}\n"
        f"  proposal: {{kind: fixed, next: [0]}}\n  window: 1\n  engine:\n    requests:\n"
        f"    - {{prompt: [0, 1], {keys}}}\n"
    )
    with pytest.raises(InputError, match=r"suite\.yaml:10"):
        load_suite(tmp_path / "suite.yaml")


@pytest.mark.parametrize("needs", ["requests: [{prompt: [0, 1], max_tokens: 2}]", "events: one-token-prompt"])
def test_a_case_that_needs_traffic_cannot_switch_it_off(tmp_path, needs):
    (tmp_path / "suite.yaml").write_text(
        "version: 1\ncases:\n- name: a\n  verifier: {adapter: vllm-engine}\n  target: {rows: [[0.5, 0.5]]}\n"
        f"  proposal: {{kind: fixed, next: [0]}}\n  window: 1\n  engine:\n    {needs}\n    traffic: 0\n"
    )
    with pytest.raises(InputError, match=r"suite\.yaml:10.*Leave this key out"):
        load_suite(tmp_path / "suite.yaml")
