"""A hardware plug-in laid over vLLM."""

import json
from pathlib import Path

import pytest

from draftaudit.cases.parts import VerifierSpec
from draftaudit.cli import main
from draftaudit.errors import InputError, SourceError
from draftaudit.report.files import read_report
from draftaudit.verifiers import loading
from draftaudit.verifiers.detect import detect

pytestmark = [pytest.mark.slow, pytest.mark.network]
ENGINE = "vllm==0.23.0"
ASCEND = {"adapter": "vllm-plugin", "package": ENGINE, "plugin": "vllm-ascend==0.23.0"}
SUBCLASS = """
from vllm.v1.sample import rejection_sampler

class Mine(rejection_sampler.RejectionSampler):
    def forward(self, metadata, draft_probs, logits, sampling_metadata):
        return super().forward(metadata, draft_probs, logits * {scale}, sampling_metadata)
"""
ASSIGNMENT = """
import vllm.v1.sample.rejection_sampler as verifier
from vllm.v1.worker import gpu_model_runner
from my_device import Runner

def unconstrained(logits, *_):
    return logits * 2

gpu_model_runner.GPUModelRunner = Runner
verifier.apply_sampling_constraints = unconstrained
"""


def write_plugin(folder, code):
    (package := folder / "plugin" / "vllm_mine").mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "changes.py").write_text(code)
    return package.parent


@pytest.fixture
def play(audited):
    def run(verifier, **keys):
        case = {"name": "case", "target": "sticky", "window": 3, "trials": 4096, "tolerance": 0.2}
        case |= {"proposal": {"kind": "fixed", "next": [1, 2, 2]}, "paired": False, "verifier": verifier}
        suite = {"version": 1, "include": ["builtin:toys/markov"], "cases": [case | keys]}
        return audited(json.dumps(suite)).cases[0]

    return run


@pytest.mark.parametrize(
    ("code", "verdict"),
    [(SUBCLASS.format(scale=1), "pass"), (SUBCLASS.format(scale=2), "fail"), (ASSIGNMENT, "fail")],
    ids=["sound subclass", "biased subclass", "biased assignment"],
)
def test_what_a_plug_in_replaces_is_what_runs(play, tmp_path, code, verdict):
    write_plugin(tmp_path, code)
    result = play(ASCEND | {"plugin": "plugin"})
    assert result.verdict == verdict and "vllm_mine/changes.py" in result.verifier.files, result.error


def test_a_plug_in_is_shipped_with_its_engine(tmp_path):
    (spec,) = detect(ENGINE, plugin=str(folder := write_plugin(tmp_path, SUBCLASS.format(scale=1))))
    shipped = loading.load(spec).source.bundle()
    folder.rename(tmp_path / "gone")
    assert loading.load(spec, shipped).adapter.rejection_sampler.__name__ == "Mine"


def test_a_plug_in_that_replaces_nothing_is_not_passed(tmp_path):
    with pytest.raises(SourceError, match="none of its code would be audited"):
        loading.load(*detect(ENGINE, plugin=str(write_plugin(tmp_path, "x = 1\n"))))


def test_check_catches_the_block_verification_of_vllm_ascend(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cases = [f"--case=vllm-plugin-torch/{method}-fixed" for method in ("standard", "block")]
    flags = ["--trials=8192", "--workers=1", "--no-diagnosis"]
    assert main(["check", ENGINE, "--plugin", ASCEND["plugin"], *cases, *flags]) == 1
    standard, block = read_report(Path("reports/latest")).cases
    assert standard.verdict == "pass" and "law" in block.failures
    assert f"--plugin {ASCEND['plugin']}" in block.rerun


def test_the_triton_kernels_of_vllm_ascend_are_sound_but_for_a_read_before_each_array(play):
    assert "reads out of bounds: element -1" in play(ASCEND).checks["contract"].reason
    loads = {
        "offsets - 1, not_greedy_mask": "offsets - 1, not_greedy_mask & (offsets > 0)",
        "offset - 1, len_mask": "offset - 1, len_mask & (offset > 0)",
        "req_idx - 1)": "req_idx - 1, req_idx > 0)",
    }
    file = "vllm_ascend/ops/triton/reject_sample.py"
    masks = [{"file": file, "find": find, "replace": replace} for find, replace in loads.items()]
    assert play(ASCEND | {"patches": masks}).verdict == "pass"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"adapter": "vllm"}, "takes no `plugin`"),
        ({"plugin": None}, "needs a `plugin`"),
        ({"options": {"additional_config": {"enable_reduce_sample": True}}}, "enable_reduce_sample"),
        (
            {"options": {"additional_config": {"rejection_sampler_config": {"enable_block": 1}}}},
            "Did you mean",
        ),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        loading.load(VerifierSpec(**ASCEND | changes))
