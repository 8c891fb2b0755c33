import importlib.util
import textwrap

import pytest

from draftaudit.backends.interpreter import InterpreterBackend
from draftaudit.backends.native_backend import NativeBackend

PREAMBLE = "import triton; import triton.language as tl; from triton.language.extra import libdevice\n"


@pytest.fixture(scope="session")
def native():
    return NativeBackend()


@pytest.fixture(scope="session")
def unfolded():
    return NativeBackend(fold=False)


@pytest.fixture(scope="session")
def interpreter():
    return InterpreterBackend()


@pytest.fixture(scope="session")
def module_of(tmp_path_factory):
    """Imports source text from a new file, since Triton reads kernels from files. It starts on line 2."""

    def load(text):
        path = tmp_path_factory.mktemp("kernel") / "generated.py"
        path.write_text(PREAMBLE + textwrap.dedent(text).lstrip("\n"))
        spec = importlib.util.spec_from_file_location("generated", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return load


@pytest.fixture(scope="session")
def launched():
    """Launches a kernel on copies of its tensors, and returns the copies."""

    def launch(backend, kernel, *arguments, grid=(1,), **constants):
        copies = [value.clone() if hasattr(value, "clone") else value for value in arguments]
        with backend.running():
            kernel[grid](*copies, **constants)
        return [value for value in copies if hasattr(value, "clone")]

    return launch
