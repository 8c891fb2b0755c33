"""A user's CUDA C++, from the compiler's wheels to a verdict."""

import ctypes
import importlib
import shutil
import zipfile
from pathlib import Path

import pytest

from draftaudit.backends.ptx import nvcc
from draftaudit.errors import BackendError, SourceError
from draftaudit.sources import toolkit

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.slow
@pytest.mark.network
def test_the_example_passes_and_a_patch_that_rereads_a_key_is_traced_to_its_line(audited, tmp_path):
    for suffix in (".py", ".cu"):
        shutil.copy(EXAMPLES / f"cuda_kernel{suffix}", tmp_path)
    report = audited("""
        version: 1
        defaults:
          target: {rows: [[0.5, 0.3, 0.2], [0.2, 0.5, 0.3], [0.3, 0.2, 0.5]]}
          proposal: {kind: beam, rows: [[0.2, 0.5, 0.3]], width: 2, depth: 3}
          window: 6
          trials: 10000
          tolerance: 0.1
        cases:
          - {name: sound, verifier: &own {adapter: function, path: cuda_kernel.py}}
          - name: rereads
            verifier:
              <<: *own
              patches: [{file: cuda_kernel.cu, find: "+ depth, 0", replace: "+ 2 * depth, 0"}]
    """)
    sound, rereads = report.cases
    assert (sound.verdict, sound.checks["keys"].status, sound.verifier.kernels) == (
        "pass",
        "pass",
        ("walk_tree",),
    )
    assert sound.checks["paired"].reason.startswith("not paired")
    assert {"law", "keys"} <= set(rereads.failures)
    lines = (EXAMPLES / "cuda_kernel.cu").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "curand_uniform" in text)
    assert f"cuda_kernel.cu:{line}" in rereads.checks["keys"].reason


def test_a_missing_compiler_and_an_error_in_the_code_are_explained(monkeypatch):
    recipe = nvcc.BuildRecipe("mine", {"../mine.cpp": b"\nint x = ;"}, ("../mine.cpp",))
    with pytest.raises(SourceError, match=r"couldn't compile mine:\n.*mine\.cpp:2"):
        nvcc.build(recipe, toolkit.PinnedToolkit(), (9, 0))
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(BackendError, match=r"no-such-compiler isn't on the path.*apt install g\+\+"):
        nvcc.build(recipe, toolkit.PinnedToolkit(), (9, 0))


def test_a_library_is_built_again_when_any_header_that_it_included_changes(tmp_path):
    (folder := tmp_path / "my headers").mkdir()
    unit = (
        b'#include <outer.h>\nextern "C" __attribute__((visibility("default"))) int value() { return VALUE; }'
    )
    recipe = nvcc.BuildRecipe("mine", {"mine.cpp": unit}, ("mine.cpp",), host_flags=(f"-I{folder}",))
    importlib.import_module("tvm_ffi")  # which the library is linked to

    def value_with(name, text):
        (folder / name).write_text(text)
        return ctypes.CDLL(nvcc.build(recipe, toolkit.PinnedToolkit(), (9, 0))).value()

    assert value_with("outer.h", "#define VALUE 1") == 1
    (folder / "inner.h").write_text("#define VALUE 2")
    assert value_with("outer.h", "#include <inner.h>") == 2
    assert value_with("inner.h", "#define VALUE 3") == 3


def test_a_wheel_that_differs_from_its_pin_is_never_unpacked(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "compiler-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("nvidia/cu13/bin/nvcc", "")
    monkeypatch.setattr(toolkit, "WHEELS", {"compiler==1.0": "0" * 64})
    monkeypatch.setattr("os.getppid", lambda: 1)  # as in a container, where that process's files are closed
    for name, value in {"DRAFTAUDIT_CACHE": tmp_path, "PIP_FIND_LINKS": tmp_path, "PIP_NO_INDEX": 1}.items():
        monkeypatch.setenv(name, str(value))
    with pytest.raises(SourceError, match=r"compiler==1\.0 differs from its pin"):
        toolkit.PinnedToolkit().root()
    assert not list(tmp_path.glob("**/nvcc"))
