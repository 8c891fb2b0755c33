"""Binds, lowers and interprets launches. Only this and `triton_launches.py` use Triton's internals."""

import ast
import copy
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import triton
import triton.language as tl
from triton._C.libtriton import ir, passes
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.compiler.code_generator import CodeGenerator
from triton.language.extra import libdevice as libdevice_stubs
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.jit import JITCallable, JITFunction, create_function_from_signature

from draftaudit.backends.machine import replaced
from draftaudit.errors import AuditError, BackendError

VERSION: str = triton.__version__
PHILOX = "triton.language.random.philox_impl"
"""How the names of Philox's functions begin in TTIR."""
SORT = "draftaudit sort "
"""How the inline assembly that stands for `tl.sort` begins. The order and the dtype follow."""
_SORT_BODY = f"""
core.static_assert(dim is None or dim == len(x.shape) - 1, "only minor dimension is currently supported")
order: core.constexpr = "descending " if descending else "ascending "
text: core.constexpr = "{SORT}" + order + x.dtype.name
return core.inline_asm_elementwise(text, "=r,r", [x], x.dtype, True, 1)
"""

Kernel: TypeAlias = Any
"""What `@triton.jit` returns."""

_run_interpreted = interpreter.InterpretedFunction.run
_LIBDEVICE_MODULES = {module.__name__: module for module in (libdevice_stubs, cuda_libdevice)}
_LIBDEVICE_FUNCTIONS = dict(inspect.getmembers(cuda_libdevice, tl.core.is_builtin))
_FOLDER = triton.__path__[0] + os.sep
TARGET = GPUTarget("cuda", 90, 32)


def require_compiled_mode(backend: str) -> None:
    """Refuse a process whose Triton was imported for the interpreter, since it can't compile."""
    if not isinstance(tl.rand, JITFunction) or triton.knobs.runtime.interpret:
        raise BackendError(
            f"TRITON_INTERPRET is set, so the {backend} backend can't compile. Unset it.",
            code="backend.environment",
        )


# Reading a kernel


class FunctionSource(NamedTuple):
    text: str
    file: str
    line: int
    scope: dict[str, Any]
    """The globals and the closure in which its names are looked up."""
    settings: tuple
    """What else bears on its code: its kind, its default arguments, and its decorator's options."""


def is_jitted(value: Any) -> bool:
    return isinstance(value, JITCallable)


def source_of(function: Kernel) -> FunctionSource:
    defaults = [p.default for p in function.signature.parameters.values() if p.default is not p.empty]
    options = [getattr(function, name, None) for name in ("debug", "noinline")]
    return FunctionSource(
        function.src,
        function.fn.__code__.co_filename,
        function.starting_line_number + len(function.raw_src) - function.src.count("\n"),
        function.get_capture_scope(),
        (type(function).__name__, defaults, options),
    )


def unwrapped(value: Any) -> Any:
    """Return a `tl.constexpr` as a tuple that says so, and anything else as it is."""
    return ("constexpr", value.value) if isinstance(value, tl.constexpr) else value


def type_name(value: Any) -> str | None:
    return str(value) if isinstance(value, tl.dtype) else None


def is_own_file(file: str) -> bool:
    return file.startswith(_FOLDER)


def settings() -> tuple:
    """Return what the environment changes in a kernel's TTIR: TRITON_DEBUG and TRITON_F32_DEFAULT."""
    return triton.knobs.runtime.debug, triton.knobs.language.fp32_default


# Binding and lowering


class Parameter(NamedTuple):
    """Describes an argument that is passed at run time. A tuple has one for each of its items."""

    name: str
    type: str
    """In Triton's notation, such as "*fp32" or "i64"."""


class Lowered(NamedTuple):
    text: str
    """The module's TTIR, with source locations."""
    functions: list[Kernel]

    def function_at(self, place: tuple[str, int]) -> str:
        """Return the name of the function that has this line. Triton's own begin with "tl."."""
        file, line = place
        for function in self.functions:
            first = function.starting_line_number
            if function.fn.__code__.co_filename == file and first <= line < first + len(function.raw_src):
                return f"tl.{function.__name__}" if is_own_file(file) else function.__name__
        return ""


class Assembly(ast.stmt):
    """Stands for inline assembly with a side effect, as a statement that an `Edit` can insert."""

    _fields = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


Edit: TypeAlias = Callable[[ast.FunctionDef, int], None]
"""Changes a function before it is compiled. It is told where the function's line 1 lies in its file."""


class Launch:
    """Binds a launch's arguments, and gives them the types that they would have on a GPU."""

    def __init__(self, kernel: Kernel, args: tuple, kwargs: dict[str, Any]) -> None:
        self.kernel = kernel
        for hook in kernel.pre_run_hooks:
            hook(*args, **kwargs)
        if not hasattr(kernel, "draftaudit_binder"):
            kernel.draftaudit_binder = _binder(kernel)
        binder = kernel.draftaudit_binder
        self.arguments, self.specialisation, self.options = binder(*args, **kwargs)
        # The reprs tell 1 from True and 0.0 from -0.0.
        constants = [
            value for type, value in self.specialisation if type == "constexpr" or type.__class__ is not str
        ]
        self.key = (binder, *self.specialisation, repr((constants, self.options)))
        """Equal for two launches that can run the same code."""

    def values(self) -> list[Any]:
        """Return what to pass for each of the `parameters`."""
        values = []
        for (type, _), value in zip(self.specialisation, self.arguments.values(), strict=True):
            if isinstance(type, tuple):
                values += [leaf for _, _, leaf in _leaves("", type, value)]
            elif type != "constexpr":
                values.append(value)
        return values

    def parameters(self) -> list[Parameter]:
        pairs = zip(self.specialisation, self.arguments.items(), strict=True)
        leaves = (leaf for (type, _), (name, value) in pairs for leaf in _leaves(name, type, value))
        return [Parameter(name, type) for name, type, _ in leaves]

    def lower(self, edit: Edit | None = None) -> Lowered:
        """Run Triton's front end. Philox stays a call, by which draws are found, and `tl.sort` is one op.

        `edit` is applied to each function that isn't Triton's own.
        """
        functions, parse = [], JITFunction.parse

        def parse_and_note(function: Kernel) -> Any:
            functions.append(function)
            tree = parse(function)
            if function is tl.sort:
                tree.body[0].body = ast.parse(_SORT_BODY).body
            elif edit and not is_own_file(function.fn.__code__.co_filename):
                edit(tree.body[0], source_of(function).line)
            return tree

        def assemble(generator: CodeGenerator, node: Assembly) -> None:
            builder = generator.builder
            builder.create_inline_asm(node.text, "=r", [], [builder.get_int32_ty()], False, 1)

        with (
            replaced(CodeGenerator, "visit_Assembly", assemble),
            replaced(JITFunction, "parse", parse_and_note),
            triton.knobs.compilation.scope(),
        ):
            triton.knobs.compilation.disable_line_info = False
            try:
                return Lowered(self._ttir(), functions)
            except AuditError:
                raise
            except Exception as error:
                raise BackendError(
                    _why_not_compiled(self.kernel, error, functions), code="backend.triton"
                ) from error

    def _ttir(self) -> str:
        backend = gpu_backend()
        debug = bool(self.options.get("debug", self.kernel.debug) or triton.knobs.runtime.debug)
        # Fusion is decided after TTIR. Naming it only keeps Triton 3.9 from warning about its default.
        keywords = {"enable_fp_fusion": False, **self.options, "debug": debug, "sanitize_overflow": False}
        options, signature, constants, _ = self.kernel._pack_args(
            backend, keywords, self.arguments, self.specialisation, self.options
        )
        context = ir.context()
        ir.load_dialects(context)
        backend.load_dialects(context)
        module = ASTSource(self.kernel, signature, constants).make_ir(
            TARGET, options, backend.get_codegen_implementation(options), backend.get_module_map(), context
        )
        # The front end allows `noinline` only with scalar arguments, so it is set afterwards.
        names: list[str | None] = []
        module.walk(lambda op: names.append(op.get_str_attr("sym_name")))
        for name in names:
            if name and name.startswith(PHILOX):
                module.get_function(name).set_attr("noinline", ir.builder(context).get_bool_attr(True))
        manager = ir.pass_manager(context)
        passes.common.add_inliner(manager)
        # Later releases expand block pointers in the front end.
        if hasattr(passes.ttir, "add_rewrite_tensor_pointer"):
            passes.ttir.add_rewrite_tensor_pointer(manager)
        passes.ttir.add_rewrite_tensor_descriptor_to_pointer(manager)
        passes.common.add_canonicalizer(manager)
        passes.common.add_cse(manager)
        passes.common.add_symbol_dce(manager)
        manager.run(module, "draftaudit")
        return str(module)


@functools.cache
def gpu_backend() -> Any:
    """Return Triton's backend for an H100, which needs no driver to make TTIR."""
    return make_backend(TARGET)


def _binder(kernel: Kernel) -> Callable[..., tuple[dict[str, Any], list[tuple], dict[str, Any]]]:
    """Return Triton's function that binds arguments. It ignores alignment, which changes no result."""
    parameters = [copy.copy(parameter) for parameter in kernel.params]
    for parameter in parameters:
        parameter.do_not_specialize_on_alignment = True
    return create_function_from_signature(kernel.signature, parameters, gpu_backend())


def _leaves(name: str, type: str | tuple, value: Any) -> Iterator[tuple[str, str, Any]]:
    if isinstance(type, tuple):
        for index, (inner, item) in enumerate(zip(type, value, strict=True)):
            yield from _leaves(f"{name}[{index}]", inner, item)
    elif type.startswith("tensordesc"):
        raise BackendError(
            f"The native backend can't take {name}, a tensor descriptor. Use `--backend cuda`.",
            code="backend.untranslatable",
        )
    elif type != "constexpr":
        yield name, type, value


def _why_not_compiled(kernel: Kernel, error: BaseException, functions: list[Kernel]) -> str:
    """Say why Triton failed, and where. It wraps an error once a call, and the innermost has both."""
    place, sources = "", {function.src: source_of(function) for function in functions}
    while True:
        source = sources.get(getattr(error, "src", None))
        if source and not is_own_file(source.file) and (line := getattr(error.node, "lineno", None)):  # type: ignore[attr-defined]
            place = f" ({source.file}:{source.line + line - 1})"
        if error.__cause__ is None:
            break
        error = error.__cause__
    reason = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
    return f"Triton {VERSION} can't compile {kernel.__name__}{place}: {reason}"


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

    def all_ones(type: Any) -> Any:
        # Up to Triton 3.8 it asks NumPy for an unsigned -1, which NumPy 2 refuses.
        return interpreter.TensorHandle(np.full(1, -1).astype(interpreter._get_np_dtype(type)), type.scalar)

    def visit_loop(transformer: ast.NodeTransformer, loop: ast.For) -> ast.AST:
        # The interpreter leaves a loop's variable a Python int. Assigning it makes it a tensor, as on a GPU.
        if isinstance(loop.target, ast.Name) and ast.unparse(loop.iter).startswith(("range(", "tl.range(")):
            assignment = ast.parse(f"{loop.target.id} = {loop.target.id}").body[0]
            loop.body.insert(0, ast.increment_lineno(assignment, loop.lineno - 1))
        return transformer.generic_visit(loop)

    def as_method(function: Kernel, instance: Any, owner: Any = None) -> Any:
        return function if instance is None else functools.partial(function, instance)

    with ExitStack() as undo:
        undo.enter_context(replaced(interpreter, "_patch_lang", patch_until_the_end))
        undo.enter_context(replaced(builder, "create_splat", splat))
        undo.enter_context(replaced(builder, "get_all_ones_value", all_ones))
        undo.enter_context(replaced(interpreter.ASTTransformer, "visit_For", visit_loop))
        # Functions decorated without TRITON_INTERPRET, Triton's own among them, can't be called as they are.
        undo.enter_context(replaced(JITFunction, "__call__", lambda f, *a, **k: _interpreted(f)(*a, **k)))
        undo.enter_context(replaced(JITFunction, "__get__", as_method))
        for name in _LIBDEVICE_FUNCTIONS:
            for module in _LIBDEVICE_MODULES.values():
                undo.enter_context(replaced(module, name, _supplied(name, libdevice)))
        _run_interpreted(_interpreted(kernel), *args, grid=grid, warmup=False, **kwargs)


def _interpreted(function: Kernel) -> Any:
    return interpreter.InterpretedFunction(function.fn) if isinstance(function, JITFunction) else function


def _is_libdevice(value: Any) -> bool:
    return inspect.isfunction(value) and value.__module__ in _LIBDEVICE_MODULES


def _supplied(name: str, libdevice: Callable[[str], Callable]) -> Callable[..., Any]:
    """Return a libdevice function that has CUDA's rules for types, and takes its values from NumPy."""

    def compute(library: str, path: str, symbol: str, operands: list, result: Any, pure: bool) -> Any:
        values = libdevice(name)(*(operand.data for operand in operands))
        element = result.scalar
        return interpreter.TensorHandle(values.astype(interpreter._get_np_dtype(element)), element)

    def call(*args: Any) -> Any:
        with replaced(interpreter.interpreter_builder, "create_extern_elementwise", compute):
            return _LIBDEVICE_FUNCTIONS[name](*args, _semantic=interpreter.interpreter_semantic)

    return call
