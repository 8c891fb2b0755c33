"""Builds the CUDA C++ that a user's file loads with TVM FFI's `load` or `load_inline`, for any backend."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch.utils.cpp_extension
import tvm_ffi.cpp

from draftaudit.backends.machine import replaced
from draftaudit.backends.ptx.extension import Extension
from draftaudit.backends.ptx.launches import launch_device
from draftaudit.backends.ptx.nvcc import BuildRecipe
from draftaudit.errors import SourceError
from draftaudit.sources.source import Source
from draftaudit.sources.toolkit import PinnedToolkit
from draftaudit.verifiers.cuda_code import FFI_PRELUDE, exports, read_files, with_includes

Texts = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


@contextmanager
def loading_extensions(source: Source) -> Iterator[None]:
    with ExitStack() as stack:
        for name, loader in {"load": _load, "load_inline": _load_inline}.items():
            stack.enter_context(replaced(tvm_ffi.cpp, name, partial(loader, source)))
            torchs = partial(_only_on_a_gpu, getattr(torch.utils.cpp_extension, name))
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


def _extension(
    source: Source,
    name: str,
    units: Mapping[str, bytes],
    extra_cflags: Texts = None,
    extra_cuda_cflags: Texts = None,
    extra_include_paths: Texts = None,
    build_directory: object = None,
    keep_module_alive: object = None,
    **unknown: object,
) -> Extension:
    if stray := [key for key, value in unknown.items() if value]:
        raise SourceError(f"{name} is loaded with `{stray[0]}`, which draftaudit can't build with.")
    folders = tuple(map(source.path_of, _listed(extra_include_paths)))
    cuda_flags, host_flags = (("-std=c++17", *_listed(flags)) for flags in (extra_cuda_cflags, extra_cflags))
    recipe = BuildRecipe(
        name, with_includes(source, units, folders), tuple(units), folders, cuda_flags, host_flags
    )
    extension = Extension(lambda: recipe, PinnedToolkit())
    if launch_device():
        extension.prebuild()
    return extension


def _only_on_a_gpu(loader: Callable[..., Any], name: str, *args: Any, **options: Any) -> Any:
    given = inspect.signature(loader).bind(name, *args, **options).arguments
    has_cuda = given.get("cuda_sources") or any(
        path.endswith(".cu") for path in _listed(given.get("sources"))
    )
    if has_cuda and launch_device() != "cuda":
        raise SourceError(
            f"{name} is CUDA C++ for torch's `{loader.__name__}`, which needs a GPU. Use `--backend cuda`, "
            f"or load it with `tvm_ffi.cpp.{loader.__name__}`, as examples/cuda_kernel.py does."
        )
    return loader(name, *args, **options)


def _listed(texts: Texts) -> list[str]:
    return [os.fspath(text) for text in ([texts] if isinstance(texts, str | os.PathLike) else texts or ())]
