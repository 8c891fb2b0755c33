"""Shows a fault of lmdeploy 0.18.0 in standard verification, fixed drafts; with torch's uniforms at one end
of their range.

It calls RejectionSampler.forward on one request, with the arguments that draftaudit recorded for the case
`zero-uniform`. It needs torch, NumPy, Triton and the engine's files, without the engine's other
dependencies. It runs on a GPU if there is one, and otherwise on the CPU.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import ast
import importlib.machinery
import math
import os
import random
import sys
import traceback
from functools import partial
from pkgutil import resolve_name
from types import SimpleNamespace

import numpy as np
import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
if DEVICE.type == "cpu":
    os.environ.setdefault("TRITON_INTERPRET", "1")


def round_1(seed):
    """The request's first round, with the drafts [0, 0].

    p, after the sampling parameters: [[0.0, 0.6, 0.4], [0.0, 0.6, 0.4], [0.0, 0.6, 0.4]]
    """
    from lmdeploy.pytorch.backends.cuda.rejection_sampling import CudaRejectionSamplingImpl
    from lmdeploy.pytorch.engine.logits_process import SamplingInputs
    from lmdeploy.pytorch.spec_decode.reject_sampler import RejectionSampler

    answer = RejectionSampler.forward(
        make(RejectionSampler, _impl=make(CudaRejectionSamplingImpl)),
        target_logits=tensor(
            [
                [
                    [-math.inf, -0.51082563, -0.91629076],
                    [-math.inf, -0.51082563, -0.91629076],
                    [-math.inf, -0.51082563, -0.91629076],
                ],
            ],
            torch.float32,
        ),
        draft_token_ids=tensor([[0, 0]], torch.int64),
        expanded_sampling_inputs=make(
            SamplingInputs,
            temperature=tensor([1.0, 1.0, 1.0], torch.float32),
            random_seeds=tensor([seed, seed, seed], torch.int64),
            random_offsets=tensor([38, 39, 40], torch.int64),
            max_top_k=0,
            response_formats=(),
            logits_processors=[],
            max_num_logprobs=-1,
            batch_size=3,
        ),
    )
    return [token for token in integers(answer[0]) if token >= 0]


def main():
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    force_uniforms(top=False)
    seeds = random.sample(range(2**30, 2**31), 20)
    with torch.no_grad():
        count = sum(round_1(seed) == [0, 0, 1] for seed in seeds)
    print(f"On {DEVICE}, round 1 commits [0, 0, 1]:")
    print("  expected: 0.0% of trials, 0 of 20")
    print(f"  observed: {count / len(seeds):.1%} of trials, {count} of {len(seeds)}")
    shows = count > 0
    print("The fault shows." if shows else "The fault doesn't show.")
    return int(shows)


# The rest builds the arguments, and imports the engine without its dependencies.


def tensor(values, dtype, device=DEVICE):
    return torch.tensor(values, dtype=dtype, device=device)


def integers(values):
    return torch.as_tensor(values).flatten().tolist()


def make(cls, /, **attributes):
    """An object of the engine, in the state that it was recorded in."""
    thing = cls.__new__(cls)
    if isinstance(thing, torch.nn.Module):
        torch.nn.Module.__init__(thing)
    for name, value in attributes.items():
        object.__setattr__(thing, name, value)
    return thing


def force_uniforms(top):
    """Put torch's uniforms at the bottom of their range, or at its top."""

    def forced(draw, *args, **kwargs):
        drawn = draw(*args, **kwargs)
        return drawn.fill_(1 - torch.finfo(drawn.dtype).eps / 2 if top else 0)

    torch.rand, torch.rand_like = partial(forced, torch.rand), partial(forced, torch.rand_like)
    torch.Tensor.uniform_ = lambda self, draw=torch.Tensor.uniform_, **kwargs: forced(draw, self, **kwargs)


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


class Later(partial):
    """A stand-in that is made of the engine's own parts, once it is needed."""


def stand_ins():
    """What the engine is given in place of its own names, by module."""
    return {
        "lmdeploy.pytorch.kernels.cuda": {
            "multinomial_sampling": Later(
                resolve_name,
                "lmdeploy.pytorch.kernels.cuda.multinomial_sampling:multinomial_sampling",
            ),
        },
        "lmdeploy.pytorch.backends": {
            "get_backend": lambda *_, **__: SimpleNamespace(
                build_op=lambda *_, **__: make(
                    resolve_name(
                        "lmdeploy.pytorch.backends.cuda.multinomial_sampling:TritonMultinomialSamplingImpl"
                    ),
                ),
            ),
        },
    }


class OnDemand(importlib.machinery.SourceFileLoader):
    """Runs a top-level statement of the engine only when a name that it binds is needed."""

    given = None

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name.partition(".")[0] not in ["lmdeploy"]:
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
                names[name] = names[name]() if isinstance(names[name], Later) else names[name]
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
