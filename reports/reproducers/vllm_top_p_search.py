"""Shows that the top-p kernel of vllm 0.35.0 cuts in the wrong place between two tokens that are close.

It needs torch, NumPy, Triton and vLLM's files. It runs on a GPU if there is one, and otherwise on the CPU.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import ast
import importlib.machinery
import os
import sys
import traceback
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
if DEVICE.type == "cpu":
    os.environ.setdefault("TRITON_INTERPRET", "1")


def main():
    from vllm.v1.sample.ops.topk_topp_triton import apply_top_k_top_p_triton

    rows, p = 1, [0.8, 0.0700005, 0.0699995, 0.05, 0.01]
    logits = torch.tensor([p] * rows, device=DEVICE).log()
    top_k, top_p = torch.full((rows,), 4, device=DEVICE), torch.full((rows,), 0.85, device=DEVICE)
    kept = apply_top_k_top_p_triton(logits, top_k, top_p)[0].isfinite().nonzero().flatten().tolist()
    print(f"On {DEVICE}, the tokens that top-p 0.85 keeps of {p}:")
    print("  expected: [0, 1]")
    print(f"  observed: {kept}")
    return int(kept != [0, 1])


# The rest imports the engine without its dependencies.


def mend_interpreter():
    """Triton's interpreter falls short of a GPU in these ways."""
    from triton.runtime import interpreter

    def visit_loop(self, loop):  # its variable must be a tensor, which an assignment makes it
        if isinstance(loop.target, ast.Name) and ast.unparse(loop.iter).startswith(("range(", "tl.range(")):
            loop.body[:0] = ast.parse(f"{loop.target.id} = {loop.target.id}").body
        return self.generic_visit(loop)

    def run(self, *args, grid, original=interpreter.InterpretedFunction.run, **kwargs):
        with np.errstate(all="ignore"):
            return original(self, *args, grid=tuple(grid) if isinstance(grid, list) else grid, **kwargs)

    interpreter.ASTTransformer.visit_For, interpreter.InterpretedFunction.run = visit_loop, run


def stand_ins():
    """What the engine is given in place of its own names, by module."""
    import triton
    import triton.language

    platform = SimpleNamespace(is_cuda=lambda: True, is_cuda_alike=lambda: True)
    platform.is_cpu = platform.is_rocm = platform.is_xpu = lambda: False
    return {
        "vllm.triton_utils": {"triton": triton, "tl": triton.language, "HAS_TRITON": True},
        "vllm.logger": {"init_logger": Mock()},
        "vllm.platforms": {"current_platform": platform},
        "vllm.utils.platform_utils": {"num_compute_units": lambda *_: 132},
    }


class OnDemand(importlib.machinery.SourceFileLoader):
    """Runs a top-level statement of the engine only when a name that it binds is needed."""

    given = None

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name.partition(".")[0] not in ["vllm"]:
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec and str(spec.origin).endswith(".py"):
            spec.loader = cls(name, spec.origin)
        return spec

    def exec_module(self, module):
        names, waiting = vars(module), {}
        for statement in ast.parse(self.get_source(self.name)).body:
            parts = [statement]
            if isinstance(statement, ast.ImportFrom):
                parts = [type(statement)(**vars(statement) | {"names": [one]}) for one in statement.names]
            for part in parts:
                for name in bound_by(part):
                    waiting.setdefault(name, []).append(part)

        def need(name):
            if name in self.given.get(self.name, ()):
                names[name] = self.given[self.name].pop(name)
            for part in waiting.pop(name, ()) if name not in names else ():
                # Annotations stay text, by the flag of `from __future__ import annotations`.
                exec(compile(ast.Module([part], []), self.path, "exec", flags=0x1000000), names)
                if hasattr(names.get(name), "fn"):  # Triton reads a kernel's globals directly
                    for node in ast.walk(part):
                        need(getattr(node, "id", None))
            return name in names

        class Builtins(dict):
            def __missing__(self, name):
                need(name)
                return names[name]

        def attribute(name):
            if need(name):
                return names[name]
            if own:
                return own(name)
            raise AttributeError(f"{self.name} has no {name}")

        names["__builtins__"] = Builtins(vars(sys.modules["builtins"]))
        own = names["__getattr__"] if need("__getattr__") else None
        names["__getattr__"] = attribute


def bound_by(node):
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.alias):
        return {getattr(node, "asname", None) or node.name.partition(".")[0]}
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
    return set().union(*map(bound_by, ast.iter_child_nodes(node)))


if __name__ == "__main__":
    try:
        if os.environ.get("TRITON_INTERPRET") == "1":
            mend_interpreter()
        torch.compile = lambda function=None, **_: function or (lambda function: function)
        OnDemand.given = stand_ins()
        sys.meta_path.insert(0, OnDemand)
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
