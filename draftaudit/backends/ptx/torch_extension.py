"""Runs on a CPU the launchers that are written for torch's `load`: a pybind11 module that takes tensors.

They are compiled against torch's own headers and linked to its CPU libraries, so they get CPU tensors.
"""

import functools
import importlib.util
import re
import sysconfig
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree, cpp_extension
from torch.utils._python_dispatch import TorchDispatchMode

from draftaudit.backends.poison import poison
from draftaudit.backends.ptx import nvcc
from draftaudit.backends.ptx.extension import Extension, Launchers
from draftaudit.errors import BackendError, SourceError

_STAND_INS = "draftaudit-torch"
_REPLACED_HEADERS = (
    *(f"ATen/cuda/{name}.h" for name in ("CUDAContext", "CUDAContextLight", "Exceptions")),
    *(f"c10/cuda/CUDA{name}.h" for name in ("Exception", "Functions", "Guard", "Stream")),
)
_CPU = rb"(?:\w+::)*(?:kCPU|DeviceType::CPU)\b"
# Every question about a tensor's place gets a GPU's answer, so that no launcher takes its CPU twin.
_PLACES = re.compile(
    rb"(?P<is_cpu>\b(?:type\(\)\.)?is_cuda(?= *\())|(?P<is_cuda>\bis_cpu(?= *\())"
    rb"|(?P<kCPU>\b(?:\w+::)*(?:kCUDA|DeviceType::CUDA)\b)"
    rb"|(?P<test>(?:[=!]=|\bcase)\s*|\b(?=%s\s*[=!]=))(?P<kCUDA>%s)" % (_CPU, _CPU)
)


class TorchExtension(Extension):
    def __init__(self, recipe: nvcc.BuildRecipe, toolkit: nvcc.CudaToolkit) -> None:
        """Take a recipe that has the module's name, and only the user's own files and flags."""
        super().__init__(functools.partial(_for_a_cpu, recipe), toolkit)
        self._name = recipe.name

    def _open(self, path: Path) -> Launchers:
        return _open(path, self._name)


class _TorchLaunchers(Launchers):
    def _invoke(self, launcher: Callable[..., Any], arguments: tuple, options: dict[str, Any]) -> Any:
        with _KeepingTensors(self._tensors) as keeper:
            keeper.keep((arguments, options))
            return launcher(*arguments, **options)


class _KeepingTensors(TorchDispatchMode):
    """Lists the tensors that a launcher makes, each of which bounds the pointers into it."""

    def __init__(self, tensors: list[Tensor]) -> None:
        super().__init__()
        self._tensors = tensors

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def __torch_dispatch__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **kwargs or {})
        return self.keep(poison(result) if "empty" in function.__name__ else result)

    def keep(self, values: Any) -> Any:
        for value in _pytree.tree_leaves(values):
            if isinstance(value, Tensor) and not any(value is kept for kept in self._tensors):
                self._tensors.append(value)
        return values


def with_places_swapped(text: bytes) -> bytes:
    """Return C++ in which a CPU's tensors pass for a GPU's. Its lines keep their numbers."""

    def swapped(match: re.Match[bytes]) -> bytes:
        name = str(match.lastgroup).encode()
        return (match["test"] or b"") + (b"c10::" + name if name.startswith(b"k") else name)

    return _PLACES.sub(swapped, text)


def _for_a_cpu(recipe: nvcc.BuildRecipe) -> nvcc.BuildRecipe:
    python, root = sysconfig.get_path("include"), Path(torch.__file__).parent
    if not Path(python, "Python.h").exists():
        raise BackendError(
            f"{recipe.name} is a Python module in C++, and {python} has no Python.h. "
            "Install Python's headers (`apt install python3-dev`).",
            code="backend.compiler",
        )
    files = {path: with_places_swapped(text) for path, text in recipe.files.items()}
    files[f"{_STAND_INS}/torch_cuda.h"] = Path(__file__).with_name("torch_cuda.h").read_bytes()
    files |= {f"{_STAND_INS}/{header}": b"#include <torch_cuda.h>\n" for header in _REPLACED_HEADERS}
    common = (
        "-std=c++20",
        f"-DTORCH_EXTENSION_NAME={recipe.name}",
        "-DTORCH_API_INCLUDE_EXTENSION_H",
        f"-DDRAFTAUDIT_TORCH={torch.__version__}",  # so that another torch gets another build
    )
    headers = (str(root / "include"), str(root / "include/torch/csrc/api/include"), python)
    return recipe._replace(
        files=files,
        include=(_STAND_INS, *recipe.include, *headers),
        cuda_flags=(*common, *cpp_extension.COMMON_NVCC_FLAGS, *recipe.cuda_flags),
        host_flags=(*common, "-O0", *recipe.host_flags),
        link_flags=(f"-L{root / 'lib'}", "-lc10", "-ltorch_cpu", "-ltorch_python"),
    )


@functools.cache
def _open(path: Path, name: str) -> Launchers:
    # pybind11 keeps modules by their full names, and would hand a patched library the original's functions.
    spec = importlib.util.spec_from_file_location(f"draftaudit_{path.stem}.{name}", path)
    assert spec and spec.loader
    try:
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    except ImportError as error:
        reason = str(error).removeprefix(f"{path}: ")
        raise SourceError(
            f"{name} can't be loaded without a GPU: {reason}. Use `--backend cuda`.", code="source.extension"
        ) from None
    return _TorchLaunchers(path, module)
