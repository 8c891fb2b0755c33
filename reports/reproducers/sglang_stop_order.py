"""Shows that a request of sglang 1.0.1 ends at the stop string that it lists first, not the first to come.

It needs torch and SGLang's files, and runs no kernel.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import ast
import importlib.machinery
import sys
import traceback
from types import SimpleNamespace

import torch


def main():
    from sglang.srt.managers.req import Req

    request = Req.__new__(Req)
    request.tokenizer = SimpleNamespace(decode=lambda ids, **_: "".join(map(chr, ids)))
    request.sampling_params = SimpleNamespace(
        stop_strs=["d", "b"], stop_regex_strs=[], stop_str_max_len=1, stop_regex_max_len=0
    )
    request.output_ids = list(b"abcde")
    request._check_str_based_finish(new_accepted_len=4)
    text = "abcde"[: request.finished_len]
    print("With the stop strings d and b, after a round that adds bcde to a, the output runs to:")
    print("  expected: ab")
    print(f"  observed: {text}")
    return int(text != "ab")


# The rest imports the engine without its dependencies.


def stand_ins():
    """What the engine is given in place of its own names, by module."""
    return {}


class OnDemand(importlib.machinery.SourceFileLoader):
    """Runs a top-level statement of the engine only when a name that it binds is needed."""

    given = None

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name.partition(".")[0] not in ["sglang"]:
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
        torch.compile = lambda function=None, **_: function or (lambda function: function)
        OnDemand.given = stand_ins()
        sys.meta_path.insert(0, OnDemand)
        sys.exit(main())
    except Exception:
        traceback.print_exc()
        sys.exit(2)
