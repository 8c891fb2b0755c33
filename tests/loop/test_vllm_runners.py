"""Which of vLLM's model runners a case is held to."""

import json

import pytest

from draftaudit.engines.vllm.loop import RUNNER
from draftaudit.engines.vllm.loop.runners import Runners
from draftaudit.errors import Unsupported
from draftaudit.loop.messages import BootSettings
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Folder

V1 = {"worker/gpu_model_runner.py": "", "spec_decode/eagle.py": "", "spec_decode/ngram_proposer.py": ""}
V2 = {f"worker/gpu/{path}.py": "" for path in ("model_runner", "spec_decode/eagle/a", "spec_decode/dspark/a")}
SAMPLING_V1 = V1 | {"worker/gpu_model_runner.py": "config.draft_sample_method"}
PLAIN = BootSettings("eagle", 3, "standard", False, 32, "float32", "default", "raw", False, False, (), "{}")


def forced(value):
    return {"settings": json.dumps({RUNNER: value})}


@pytest.fixture
def needed(tmp_path):
    def ask(files, changes):
        for path, text in files.items():
            (file := tmp_path / "vllm/v1" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return Runners(Source(Origin(Folder(tmp_path), "fork", tmp_path))).needed(PLAIN._replace(**changes))

    return ask


@pytest.mark.parametrize(
    ("files", "changes", "runner"),
    [
        (V1 | V2, {}, None),
        (V1 | V2, {"speculator": "none"}, None),
        (SAMPLING_V1 | V2, {"sampled": True}, None),
        (V1 | V2, {"sampled": True}, 2),
        (V1 | V2, {"method": "block"}, 2),
        (V1 | V2, {"speculator": "dspark"}, 2),
        (V1 | V2, {"speculator": "ngram"}, 1),
        (V1 | V2, forced(False), 1),
        (V1 | V2, forced("1"), 2),
        (V2, {}, 2),
    ],
)
def test_the_release_chooses_unless_one_runner_lacks_something(needed, files, changes, runner):
    assert needed(files, changes) == runner


@pytest.mark.parametrize(
    ("files", "changes"),
    [
        (V2, forced(0)),
        (V1 | V2, forced(0) | {"method": "block"}),
        (V1 | V2, {"speculator": "ngram", "method": "block"}),
        (V1 | V2, forced("v2")),
    ],
)
def test_a_setting_is_never_ignored(needed, files, changes):
    with pytest.raises(Unsupported):
        needed(files, changes)
