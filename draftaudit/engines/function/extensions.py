"""Builds the CUDA C++ that a user's file loads with `load` or `load_inline`, be they TVM FFI's or torch's."""

import inspect
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import torch.utils.cpp_extension
import tvm_ffi.cpp

from draftaudit.backends.machine import replaced
from draftaudit.backends.ptx.extension import Extension
from draftaudit.backends.ptx.launches import launch_device
from draftaudit.backends.ptx.nvcc import BuildRecipe
from draftaudit.backends.ptx.torch_extension import TorchExtension
from draftaudit.errors import SourceError
from draftaudit.sources.source import Source
from draftaudit.sources.toolkit import PinnedToolkit
from draftaudit.verifiers.cuda_code import FFI_PRELUDE, exports, read_files, with_includes

Texts = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None

_IMPLICIT_HEADERS = {".cpp": ("torch/extension.h",), ".cu": ("torch/types.h", "cuda.h", "cuda_runtime.h")}
_WITHOUT_EFFECT = (
    "build_directory",
    "keep_module_alive",
    "keep_intermediates",
    "use_pch",
    "verbose",
    "with_cuda",
    "with_pytorch_error_handling",
)


@contextmanager
def loading_extensions(source: Source) -> Iterator[None]:
    with ExitStack() as stack:
        for name, loader in {"load": _load, "load_inline": _load_inline}.items():
            stack.enter_context(replaced(tvm_ffi.cpp, name, partial(loader, source)))
            torchs = partial(_load_for_torch, source, getattr(torch.utils.cpp_extension, name))
            stack.enter_context(replaced(torch.utils.cpp_extension, name, torchs))
        yield


def _load(
    source: Source,
    name: str,
    *,
    sources: Texts = None,
    cpp_files: Texts = None,
    cuda_files: Texts = None,
    **options: Any,
) -> Extension:
    paths = [source.path_of(file) for files in (sources, cpp_files, cuda_files) for file in _listed(files)]
    return _extension(source, name, read_files(source, paths), **options)


def _load_inline(
    source: Source,
    name: str,
    *,
    cpp_sources: Texts = None,
    cuda_sources: Texts = None,
    functions: Texts = None,
    **options: Any,
) -> Extension:
    given = {f"{name}.cpp": cpp_sources, f"{name}.cu": cuda_sources}
    units = {path: FFI_PRELUDE + "\n".join(_listed(texts)) + "\n" for path, texts in given.items() if texts}
    for path in list(units)[:1]:
        units[path] += exports((function, function) for function in _listed(functions))
    return _extension(source, name, {path: text.encode() for path, text in units.items()}, **options)


def _extension(source: Source, name: str, units: Mapping[str, bytes], **options: Any) -> Extension:
    recipe = _recipe(source, name, units, ("-std=c++17",), **options)
    return _prebuilt(Extension(lambda: recipe, PinnedToolkit()))


def _load_for_torch(source: Source, loader: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
    """Stand in for torch's loader. The real one does the work on a GPU, and for plain C++."""
    options = inspect.signature(loader).bind(*args, **keywords).arguments
    name, files = options.pop("name"), _listed(options.pop("sources", None))
    if launch_device() == "cuda" or not (
        options.get("cuda_sources") or any(f.endswith(".cu") for f in files)
    ):
        return loader(*args, **keywords)
    units = read_files(source, map(source.path_of, files)) if files else _torchs_inline_units(name, options)
    is_module = options.pop("is_python_module", True)
    recipe = _recipe(source, name, units, (), **options)
    if not is_module or any(
        re.search(rb"^\s*\w*TORCH_LIBRARY", text, re.M) for text in recipe.files.values()
    ):
        raise SourceError(
            f"{name} registers its launchers as operators of torch, which needs `--backend cuda`. "
            "To run them on a CPU, export them with PYBIND11_MODULE, as examples/torch_kernel.cpp does.",
            code="source.extension",
        )
    return _prebuilt(TorchExtension(recipe, PinnedToolkit()))


def _torchs_inline_units(name: str, options: dict[str, Any]) -> dict[str, bytes]:
    """Return the files that torch's `load_inline` would write, and take their options out of `options`."""
    texts = {".cpp": _listed(options.pop("cpp_sources")), ".cu": _listed(options.pop("cuda_sources"))}
    if not options.pop("no_implicit_headers", False):
        for suffix, headers in _IMPLICIT_HEADERS.items():
            texts[suffix].insert(0, "".join(f"#include <{header}>\n" for header in headers) + "#line 1")
    if functions := _listed(options.pop("functions", None)):
        bound = "".join(f' m.def("{function}", {function});' for function in functions)
        texts[".cpp"].append(f"PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {{{bound} }}")
    return {name + suffix: "\n".join([*lines, ""]).encode() for suffix, lines in texts.items()}


def _recipe(
    source: Source,
    name: str,
    units: Mapping[str, bytes],
    first_flags: tuple[str, ...],
    extra_cflags: Texts = None,
    extra_cuda_cflags: Texts = None,
    extra_include_paths: Texts = None,
    **unknown: object,
) -> BuildRecipe:
    if stray := [key for key, value in unknown.items() if value and key not in _WITHOUT_EFFECT]:
        raise SourceError(
            f"{name} is loaded with `{stray[0]}`, which draftaudit can't build with.", code="source.extension"
        )
    flags = "\0".join(["", *_listed(extra_cuda_cflags), *_listed(extra_cflags)])
    named = re.findall(r"\0(?:-I[ \0]?|(?:-isystem|--include-path)[= \0])([^\0]+)", flags)
    # Headers from elsewhere, such as a library's, are left to the compiler, and the cache hashes them.
    own = [folder for folder in named if Path(folder).resolve().is_relative_to(Path.cwd())]
    folders = tuple(dict.fromkeys(map(source.path_of, [*_listed(extra_include_paths), *own])))
    cuda_flags, host_flags = (
        (*first_flags, *_listed(flags)) for flags in (_without_targets(extra_cuda_cflags), extra_cflags)
    )
    files = with_includes(source, units, folders)
    return BuildRecipe(name, files, tuple(units), folders, cuda_flags, host_flags)


def _without_targets(flags: Texts) -> list[str]:
    """Return the flags without those that name a GPU, as the backend says which to compile for."""
    target = r"(?:^|\0)--?(?:gencode|generate-code|arch|gpu-architecture|code|gpu-code)[= \0][^\0]*"
    return list(filter(None, re.sub(target, "", "\0".join(_listed(flags))).split("\0")))


def _prebuilt(extension: Extension) -> Extension:
    if launch_device():
        extension.prebuild()
    return extension


def _listed(texts: Texts) -> list[str]:
    return [os.fspath(text) for text in ([texts] if isinstance(texts, str | os.PathLike) else texts or ())]
