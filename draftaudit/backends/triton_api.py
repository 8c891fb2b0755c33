"""Every use of Triton's private API, for Triton 3.6 to 3.9: catching, binding, lowering and interpreting."""

import functools
import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias

import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice as libdevice_stubs
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from draftaudit.errors import BackendError

VERSION: str = triton.__version__

Kernel: TypeAlias = Any
"""What `@triton.jit` returns."""
Launcher: TypeAlias = Callable[[Kernel, Any, tuple, dict[str, Any]], Any]
"""Takes a kernel, its grid, and its positional and keyword arguments."""

_run_on_gpu = JITFunction.run
_run_interpreted = interpreter.InterpretedFunction.run
_LIBDEVICE_MODULES = {module.__name__: module for module in (libdevice_stubs, cuda_libdevice)}
_LIBDEVICE_FUNCTIONS = dict(inspect.getmembers(cuda_libdevice, tl.core.is_builtin))
_ABSENT = object()


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    original = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if original is _ABSENT:
            delattr(owner, name)
        else:
            setattr(owner, name, original)


# Catching launches


@contextmanager
def intercepting(launch: Launcher) -> Iterator[None]:
    """Hand every launch to `launch`. A warm-up runs nothing, so it is dropped."""

    def run(kernel: Kernel, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        return None if warmup else launch(kernel, grid, args, kwargs)

    with _replaced(JITFunction, "run", run), _replaced(interpreter.InterpretedFunction, "run", run):
        yield


@contextmanager
def without_autotuning() -> Iterator[None]:
    """Make `@triton.autotune` take its first configuration: timings need a GPU, and don't repeat."""
    with (
        _replaced(Autotuner, "_bench", lambda *args, **kwargs: [0.0]),
        _replaced(Autotuner, "check_disk_cache", lambda self, key, configs, choose: choose()),
    ):
        yield


def require_compiled_mode(backend: str) -> None:
    """Refuse a process whose Triton was imported for the interpreter, since it can't compile."""
    if not isinstance(tl.rand, JITFunction) or triton.knobs.runtime.interpret:
        raise BackendError(f"TRITON_INTERPRET is set, so the {backend} backend can't compile. Unset it.")


def launch_on_gpu(kernel: Kernel, grid: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    return _run_on_gpu(kernel, *args, grid=grid, warmup=False, **kwargs)


@contextmanager
def timing_builds(record: Callable[[float], None]) -> Iterator[None]:
    """Tell `record` the seconds that each build for the GPU takes, its launcher's included."""

    def timed(build: Callable[..., Any]) -> Callable[..., Any]:
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            start = time.perf_counter()
            try:
                return build(*args, **kwargs)
            finally:
                record(time.perf_counter() - start)

        return wrapper

    compiled = triton.compiler.CompiledKernel
    with (
        _replaced(JITFunction, "create_binder", timed(JITFunction.create_binder)),
        _replaced(JITFunction, "_do_compile", timed(JITFunction._do_compile)),
        _replaced(compiled, "_init_handles", timed(compiled._init_handles)),
    ):
        yield


# Interpreting


def interpret(
    kernel: Kernel, grid: Any, args: tuple, kwargs: dict[str, Any], libdevice: Callable[[str], Callable]
) -> None:
    """Run a launch on the interpreter, with its faults mended, and leave Triton as it was found.

    `libdevice` gives the NumPy function that stands for the libdevice function of a name.
    """
    builder = interpreter.interpreter_builder
    patch_language, create_splat = interpreter._patch_lang, builder.create_splat
    patched: set[int] = set()

    def patch_until_the_end(function: Any) -> Any:
        scope = patch_language(function)
        # Triton 3.6 takes int() of a one-element array, which NumPy 2.4 refuses.
        scope.set_attr(tl.tensor, "__index__", lambda self: int(self.handle.data.item()))
        if id(names := function.__globals__) not in patched:
            patched.add(id(names))
            # The interpreter itself never takes back what it patches for a called function.
            undo.callback(scope.restore)
            imported = {name: value for name, value in names.items() if _is_libdevice(value)}
            undo.callback(names.update, imported)
            names.update({name: _supplied(value.__name__, libdevice) for name, value in imported.items()})
        return interpreter._LangPatchScope()

    def splat(block_type: Any, scalar: Any) -> Any:
        # A comparison's result is labelled with its operands' type, and would be cast back to it.
        if scalar.data.dtype == np.bool_:
            scalar = interpreter.TensorHandle(scalar.data, tl.int1)
        return create_splat(block_type, scalar)

    def as_method(function: Kernel, instance: Any, owner: Any = None) -> Any:
        return function if instance is None else functools.partial(function, instance)

    with ExitStack() as undo:
        undo.enter_context(_replaced(interpreter, "_patch_lang", patch_until_the_end))
        undo.enter_context(_replaced(builder, "create_splat", splat))
        # Functions decorated without TRITON_INTERPRET, Triton's own among them, can't be called as they are.
        undo.enter_context(_replaced(JITFunction, "__call__", lambda f, *a, **k: _interpreted(f)(*a, **k)))
        undo.enter_context(_replaced(JITFunction, "__get__", as_method))
        for name in _LIBDEVICE_FUNCTIONS:
            for module in _LIBDEVICE_MODULES.values():
                undo.enter_context(_replaced(module, name, _supplied(name, libdevice)))
        _run_interpreted(_interpreted(kernel), *args, grid=grid, warmup=False, **kwargs)


def _interpreted(function: Kernel) -> Any:
    return interpreter.InterpretedFunction(function.fn) if isinstance(function, JITFunction) else function


def _is_libdevice(value: Any) -> bool:
    return inspect.isfunction(value) and value.__module__ in _LIBDEVICE_MODULES


def _supplied(name: str, libdevice: Callable[[str], Callable]) -> Callable[..., Any]:
    """A libdevice function with CUDA's rules for types, and values from NumPy."""

    def compute(library: str, path: str, symbol: str, operands: list, result: Any, pure: bool) -> Any:
        values = libdevice(name)(*(operand.data for operand in operands))
        element = result.scalar
        return interpreter.TensorHandle(values.astype(interpreter._get_np_dtype(element)), element)

    def call(*args: Any) -> Any:
        with _replaced(interpreter.interpreter_builder, "create_extern_elementwise", compute):
            return _LIBDEVICE_FUNCTIONS[name](*args, _semantic=interpreter.interpreter_semantic)

    return call
