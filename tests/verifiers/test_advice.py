"""A source that can't load is told what was looked for, what does load, and what to try."""

import pytest

from draftaudit.errors import InputError, SourceError
from draftaudit.verifiers import loading
from draftaudit.verifiers.detect import detect

V1 = "v1/sample/rejection_sampler.py"


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("vllm/engine.py", [f"vllm/{V1}", "vllm 0.9.0 to ", "FILE.py:FUNCTION"]),
        ("vllm_mine/__init__.py", ["check vllm==VERSION --plugin"]),
        ("other/engine.py", ["none of the folders", "sglang/", "running server"]),
    ],
)
def test_a_source_that_no_adapter_recognises(checkout, file, words):
    with pytest.raises(InputError) as caught:
        detect(str(checkout({file: ""})))
    assert [word for word in words if word not in str(caught.value)] == []


def test_a_source_that_lacks_what_its_adapter_calls(checkout):
    with pytest.raises(SourceError) as caught:
        loading.load(*detect(str(checkout({f"mine/{V1}": ""}))))
    words = [f"mine/{V1} has no RejectionSampler", "vllm 0.9.0 to ", "FILE.py:FUNCTION"]
    assert [word for word in words if word not in str(caught.value)] == []


def test_a_neighbouring_folder_is_not_taken_for_a_renamed_fork(checkout):
    root = checkout({f"mine/{V1}": ""})
    assert detect(str(root / "mine"))[0].adapter == "vllm-v1"
    with pytest.raises(InputError, match="No adapter recognises"):
        detect(str(root / "toyengine"))
