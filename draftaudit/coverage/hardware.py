"""Tells from the words of a test whether it asks about hardware, and what one NVIDIA GPU answers."""

import ast
import operator
import re
from collections.abc import Callable

_OTHERS = "rocm|hip|aiter|xpu|npu|tpu|hpu|cpu|mps|musa|out_of_tree"
_ANSWERS: dict[str, object] = {
    rf"(is|has|use|on)_({_OTHERS})(_\w+)?": False,
    rf"({_OTHERS})_(\w+_)?(supported|available|enabled)": False,
    r"is_cuda(_alike)?|has_triton": True,
    r"(get_)?(\w+_)?(world|tp|dp|pp)_size": 1,
    r"device_type": "cuda",
}
_COMPARISONS: dict[type, Callable] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Gt: operator.gt,
    ast.LtE: operator.le,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def on_one_gpu(test: ast.expr) -> bool | None:
    """Return the test's outcome on a single NVIDIA GPU, or None if the hardware doesn't settle it."""
    match test:
        case ast.UnaryOp(ast.Not(), operand):
            return None if (outcome := on_one_gpu(operand)) is None else not outcome
        case ast.BoolOp(connective, terms):
            decisive, outcomes = isinstance(connective, ast.Or), set(map(on_one_gpu, terms))
            return decisive if decisive in outcomes else None if None in outcomes else not decisive
        case ast.Compare(left, [comparison], [right]) if (value := _answer(left)) is not None:
            try:
                return _COMPARISONS[type(comparison)](value, ast.literal_eval(right))
            except (KeyError, TypeError, ValueError):
                return None
    return answer if isinstance(answer := _answer(test), bool) else None


def _answer(node: ast.expr) -> object:
    match node:
        case ast.Call(function):
            return _answer(function)
        case ast.Attribute(ast.Attribute(_, "device") | ast.Name("device"), "type"):
            return "cuda"
        case ast.Name(name) | ast.Attribute(_, name):
            word = name.lstrip("_").lower()
            return next((answer for pattern, answer in _ANSWERS.items() if re.fullmatch(pattern, word)), None)
    return None
