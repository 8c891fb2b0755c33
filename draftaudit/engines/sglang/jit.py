"""Stands in for SGLang's `load_jit`, so that its own launchers and CUDA kernels run on any backend."""

import functools
import math
import re
from collections.abc import Sequence
from typing import Any

import torch
import tvm_ffi
from torch import Tensor

from draftaudit.backends.ptx.extension import Extension
from draftaudit.backends.ptx.nvcc import BuildRecipe
from draftaudit.engines.flashinfer.library import open_release
from draftaudit.errors import Misfit
from draftaudit.sources.source import Source, digest_of
from draftaudit.sources.toolkit import PinnedToolkit
from draftaudit.verifiers.cuda_code import FFI_PRELUDE, exports, read_files, with_includes
from draftaudit.verifiers.standins import path_of
from draftaudit.verifiers.traits import Setup

KERNELS = "sglang.kernels.ops.speculative"
_ONE_WARP = 32
"""Up to this vocabulary, the first warp of a block holds a whole row, and the others only add zeros."""

_ROOT = "sglang/kernels/jit"
_FOLDERS = (f"{_ROOT}/include",)
_FLASHINFER_HEADERS = ("flashinfer/data/include",)
_LAUNCH_CHECKS = "sglang/srt/entrypoints/engine.py"
_HOST_FLAGS = ("-std=c++20",)
_CUDA_FLAGS = (*_HOST_FLAGS, "--expt-relaxed-constexpr", "-DSGL_CUDA_ARCH={arch}0")
_SAMPLER = "tree_speculative_sampling_target_only"
CORPUS_TYPE = "sgl.NgramCorpus"
_REPLAYED = 8
NARROWED = f"the tree verifier at full width, but for {_REPLAYED} requests a round: the rest got one warp"

_corpus_classes: dict[str, Any] = {}


def has_cuda_source(source: Source) -> bool:
    """Return whether the release builds its tree kernels. Before 0.5.21 they are only machine code."""
    return source.has(path_of(f"{KERNELS}.sampling")) or source.has(f"{_ROOT}/csrc/speculative/sampling.cuh")


def wanted_flashinfer(source: Source) -> str | None:
    """Return the release of FlashInfer that the engine asks for when it starts."""
    wanted = re.search(r'"flashinfer_python",\s*"([^"]+)"', source.read(_LAUNCH_CHECKS))
    return f"flashinfer-python=={wanted[1]}" if wanted else None


def narrowing(setup: Setup) -> list[str]:
    """Return a line of `Traits.not_run`, if `_NarrowWhereExact` applies."""
    return [NARROWED] if setup.device == "cpu" and setup.vocabulary <= _ONE_WARP else []


class JitModules:
    """Builds the modules that the engine asks `load_jit` for."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._flashinfer = wanted_flashinfer(source)

        # TVM FFI has one table of types for a process, in which a patched corpus must not meet another.
        digests = {
            path: source.patched.get(path) or source.digest(path) for path in self._files("ngram_corpus")
        }
        self.corpus_type = f"{CORPUS_TYPE}{digest_of(digests)[:16]}"

    def fetch(self) -> None:
        """Fill the cache with the compiler and the headers, for a process that may not use the network."""
        PinnedToolkit().root()
        with_includes(self._dependency(), self._files("sampling"), _FLASHINFER_HEADERS)

    def _files(self, module: str) -> dict[str, bytes]:
        return self._gather(
            re.findall(r'"([\w/]+\.(?:cuh?|cpp))"', self._source.read(path_of(f"{KERNELS}.{module}")))
        )

    def _gather(self, names: Sequence[str]) -> dict[str, bytes]:
        return with_includes(self._source, read_files(self._source, map(_path, names)), _FOLDERS)

    def load(
        self,
        name: str,
        *_: object,
        cpp_files: Sequence[str] = (),
        cuda_files: Sequence[str] = (),
        cuda_wrappers: Sequence[tuple[str, str]] = (),
        extra_cuda_cflags: Sequence[str] = (),
        extra_dependencies: Sequence[str] = (),
        header_only: bool = True,
        **unknown: object,
    ) -> Any:
        if stray := [*unknown, *set(extra_dependencies) - {"flashinfer"}]:
            raise Misfit(f"The engine builds {name} with {stray[0]}, which the adapter doesn't supply.")
        files = self._gather([*cpp_files, *cuda_files])
        files = {
            path: text.replace(CORPUS_TYPE.encode(), self.corpus_type.encode())
            for path, text in files.items()
        }
        units = tuple(map(_path, (*cpp_files, *cuda_files)))
        twins = [(export, function) for export, function in cuda_wrappers if function.startswith(_SAMPLER)]
        if header_only:
            text = FFI_PRELUDE + "".join(f'#include "{unit}"\n' for unit in units)
            if twins:
                narrow = re.sub(rb"(block_threads = )1024", rb"\g<1>%d" % _ONE_WARP, files[units[0]])
                files[f"{units[0]}.narrow"] = re.sub(rb"\b(?=%s\b)" % _SAMPLER.encode(), b"narrow_", narrow)
                text += f'#include "{units[0]}.narrow"\n'
            wrappers = [
                *cuda_wrappers,
                *((f"narrow_{export}", f"narrow_{function}") for export, function in twins),
            ]
            files["module.cu"], units = (
                f"{text}namespace sglang {{\n{exports(wrappers)}}}\n".encode(),
                ("module.cu",),
            )

        def recipe() -> BuildRecipe:
            whole = (
                with_includes(self._dependency(), files, _FLASHINFER_HEADERS) if extra_dependencies else files
            )
            flags = (*_CUDA_FLAGS, *extra_cuda_cflags)
            return BuildRecipe(
                f"SGLang's {name}", whole, units, _FOLDERS + _FLASHINFER_HEADERS, flags, _HOST_FLAGS
            )

        extension = Extension(recipe, PinnedToolkit())
        return _NarrowWhereExact(extension) if twins and header_only else extension

    def _dependency(self) -> Source:
        if not self._flashinfer:
            raise Misfit(f"{_LAUNCH_CHECKS} of {self._source.label} names no version of flashinfer_python.")
        return open_release(self._flashinfer)


class JitCode(JitModules):
    """Gives the fast adapter's source those modules, in place of the engine's own compiler."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        source.excerpt("sglang.kernels.jit.utils")
        source.stand_in("sglang.kernels.jit.utils", load_jit=self.load, cache_once=functools.cache)
        source.stand_in("sglang.kernels.kernel_api_logging", debug_kernel_api=lambda function: function)
        # Each file is read now, long before it is compiled, so that it is pinned, patched and shipped.
        self._files("sampling"), self._files("tree")
        register = functools.partial(tvm_ffi.register_object, self.corpus_type)
        source.stand_in("tvm_ffi", Object=tvm_ffi.Object, register_object=lambda name: register())
        make_class = source.require(f"{KERNELS}.ngram_corpus", "get_ngram_corpus_cls")
        source.stand_in(
            f"{KERNELS}.ngram_corpus",
            get_ngram_corpus_cls=lambda: (
                _corpus_classes.get(self.corpus_type)
                or _corpus_classes.setdefault(self.corpus_type, make_class())
            ),
        )

    def prebuild_sampler(self, vocabulary: int) -> None:
        module = self._source.require(f"{KERNELS}.sampling", "_jit_sampling_module")
        module(math.gcd(4, vocabulary), True).prebuild()

    def prebuild_tree_kernels(self) -> None:
        self._source.require(f"{KERNELS}.tree", "_jit_tree_module")().prebuild()


def _path(name: str) -> str:
    return f"{_ROOT}/csrc/{name}"


class _NarrowWhereExact:
    """Gives a toy's rows to blocks of one warp, which a CPU runs many times faster than blocks of 32.

    The first requests of each launch are played at full width too. If the two ever differ, it stays so.
    """

    def __init__(self, extension: Extension) -> None:
        self._extension, self._agrees, self.prebuild = extension, True, extension.prebuild

    def __getattr__(self, name: str) -> Any:
        return functools.partial(
            self._call, getattr(self._extension, name), getattr(self._extension, f"narrow_{name}")
        )

    def _call(self, full: Any, narrow: Any, *arguments: Any) -> None:
        tensors = [argument for argument in arguments if isinstance(argument, Tensor)]
        batch, vocabulary = len(tensors[-1]), tensors[-1].shape[-1]
        if self._agrees and tensors[-1].is_cpu and vocabulary <= _ONE_WARP and batch > 2 * _REPLAYED:
            answers = []
            for launcher in (full, narrow):
                heads = [tensor[: len(tensor) // batch * _REPLAYED].clone() for tensor in tensors]
                launcher(*heads, *arguments[len(tensors) :])
                answers.append(torch.cat([head.flatten().view(torch.uint8) for head in heads]))
            self._agrees = torch.equal(*answers)
            full = narrow if self._agrees else full
        full(*arguments)
