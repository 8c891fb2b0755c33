"""One planner decides what runs, whatever the command."""

import shlex
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from draftaudit.cases.load import load_suite
from draftaudit.errors import InputError
from draftaudit.execution.dispatch import Dispatcher, Executors
from draftaudit.execution.messages import Machine
from draftaudit.plan.model import read_plan, save_plan
from draftaudit.plan.options import RunOptions
from draftaudit.plan.planner import make_plan
from draftaudit.plan.sizing import FEWER_TRIALS
from draftaudit.plan.suites import open_suite, standard_suite
from draftaudit.storage import DATA

MACHINE = Machine("native", "a CPU", None, {})
ONE_BY_ONE = """
whole = verify
def verify(target_probs, draft_tokens, draft_probs):
    for row in draft_tokens.tolist():
        assert row
    return whole(target_probs, draft_tokens, draft_probs)
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


UNTUNED = SimpleNamespace(submit=lambda job: SimpleNamespace(result=lambda: (False, 1)))
"""Workers that say of any source that it has no autotuned kernel."""


def plan_of(suite, workers=UNTUNED, **options):
    return make_plan(suite, RunOptions(**options), Executors(workers, None, MACHINE, run=hash(Path.cwd())))


def gaps(plan):
    return [(omission.kind, omission.cause) for omission in plan.omissions]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """It has just the files by which vLLM's verifier and loop are recognised."""
    root = tmp_path_factory.mktemp("fork")
    for name in ("vllm/v1/worker/gpu/spec_decode/rejection_sampler.py", "vllm/v1/engine/llm_engine.py"):
        (root / name).parent.mkdir(parents=True)
        (root / name).touch()
    return root


@pytest.fixture(scope="module")
def checked(checkout):
    return standard_suite(str(checkout))


@pytest.mark.parametrize("name", ["battery", "drafters", "engine-loop-controls", "served"])
def test_a_saved_plan_gives_back_the_same_cases(name, tmp_path):
    plan = plan_of(load_suite(f"builtin:{name}"))
    digest = save_plan(plan, tmp_path)
    assert [one.case for one in read_plan(tmp_path, digest).cases] == [one.case for one in plan.cases]
    assert read_plan(tmp_path, "the hash of another plan") is None


def test_a_saved_plan_holds_no_command(tmp_path):
    plan = plan_of(replace(load_suite("builtin:cases"), command=("check", "--serve", "what the user typed")))
    save_plan(plan, tmp_path)
    assert "what the user typed" in plan.cases[0].rerun
    assert "what the user typed" not in (tmp_path / "plan.json").read_text()


def test_a_suite_that_includes_the_battery_has_the_plan_of_check(checkout, checked):
    verifier = f"{{adapter: vllm, path: {checkout}}}"
    Path("s.yaml").write_text(
        f"include: [{{file: builtin:battery, verifier: {verifier}, set: {{probes: no}}}}]"
    )
    by_suite, by_check = plan_of(open_suite("s.yaml")), plan_of(checked)
    assert [(one.case, one.alpha) for one in by_suite.cases] == [
        (one.case, one.alpha) for one in by_check.cases
    ]
    assert {one.driver for one in by_suite.cases} == {"rounds", "loop"}
    assert gaps(by_suite) == gaps(by_check) == [("check", "requested")]

    Path("s.yaml").write_text(Path("s.yaml").read_text().replace("probes: no", "engine: null"))
    assert gaps(plan_of(open_suite("s.yaml"))) == [("loop", "requested")]


@pytest.mark.parametrize(
    ("options", "has_loop", "says_so"),
    [
        ({"trials": 100}, False, True),
        ({"tolerance": 0.5}, False, True),
        ({"ray": "auto"}, False, True),
        ({"trials": 100, "engine": True}, True, False),
        ({"trials": 100, "cases": ("vllm-engine/grammar",)}, True, False),
        ({"trials": 100, "cases": ("standard-fixed",)}, False, False),
    ],
)
def test_a_flag_that_drops_the_loop_leaves_an_omission(checked, options, has_loop, says_so):
    plan = plan_of(checked, **options)
    assert any(one.driver == "loop" for one in plan.cases) == has_loop
    assert (("loop", "requested") in gaps(plan)) == says_so


@pytest.mark.slow
@pytest.mark.network
def test_a_release_gets_the_loop_that_its_adapter_can_run():
    assert ("loop", "unsupported") in gaps(plan_of(standard_suite("vllm==0.11.0")))
    shared = {case.name: case for case in standard_suite("sglang==1.0.1").cases}
    assert "sglang-engine/eagle-tree" in shared
    assert (shared["sglang-engine/grammar"].trials, shared["sglang-engine/grammar"].tolerance) == (512, 0.57)
    with pytest.raises(InputError) as refusal:
        standard_suite("lmdeploy==0.18.0", engine=True)
    assert refusal.value.code == "input.no-loop"


@pytest.mark.slow
@pytest.mark.parametrize("is_slow", [False, True])
def test_a_slow_function_gets_every_case_and_the_same_again_when_one_is_repeated(workers, is_slow):
    code = (DATA / "examples/plain_python.py").read_text()
    Path("mine.py").write_text(code + ONE_BY_ONE if is_slow else code)
    suite = standard_suite("mine.py:verify")
    plan = plan_of(suite, workers)
    assert [one.case.name for one in plan.cases] == [case.name for case in suite.cases]
    for planned, case in zip(plan.cases, suite.cases, strict=True):
        assert (planned.case.tolerance > case.tolerance) == (FEWER_TRIALS in planned.omissions) == is_slow
    last = plan.cases[-1]
    assert shlex.split(last.rerun)[:5] == ["draftaudit", "check", "mine.py:verify", "--case", last.case.name]
    assert plan_of(suite, workers, cases=(last.case.name,)).cases == (last,)
    full = plan_of(suite, workers, full=True).cases
    assert [one.case.tolerance for one in full] == [case.tolerance for case in suite.cases]


def test_cases_are_prepared_side_by_side(make_case):
    """Each preparation ends only once all four have begun."""
    all_begun = threading.Barrier(4, timeout=60)

    def submit(job):
        (future := Future()).set_result(all_begun.wait())
        return future

    executors = Executors(SimpleNamespace(submit=submit), None, MACHINE, run=0)
    with ThreadPoolExecutor(4) as threads:
        places = threads.map(lambda _: Dispatcher(make_case(), executors, 0).prepared, range(4))
    assert sorted(places) == [0, 1, 2, 3]
