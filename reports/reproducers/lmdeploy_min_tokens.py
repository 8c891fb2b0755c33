"""Shows a fault of lmdeploy 0.18.0 in standard verification, fixed drafts; stop_tokens (1,), min_tokens 1.

It calls SpecModelAgent._rejection_sampling on one request, with the arguments that draftaudit recorded for
the case `min-tokens`. It needs torch, NumPy, Triton and the engine's files, without the engine's other
dependencies. It runs on a GPU if there is one, and otherwise on the CPU.

The exit code is 1 if the fault shows, 0 if it doesn't, and 2 if the script couldn't run.
"""

import ast
import asyncio
import importlib.machinery
import os
import random
import sys
import traceback
from functools import partial
from pkgutil import resolve_name
from types import SimpleNamespace
from unittest.mock import AsyncMock

import numpy as np
import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
if DEVICE.type == "cpu":
    os.environ.setdefault("TRITON_INTERPRET", "1")


def round_1(seed):
    """The request's first round, with the drafts [0, 0, 0].

    p, after the sampling parameters: [[0.714, 0.0, 0.286], [0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.5, 0.3,
    0.2]]
    """
    from lmdeploy.pytorch.backends.cuda.rejection_sampling import CudaRejectionSamplingImpl
    from lmdeploy.pytorch.engine.logits_process import SamplingInputs
    from lmdeploy.pytorch.spec_decode.reject_sampler import RejectionSampler
    from lmdeploy.pytorch.spec_decode.spec_agent import SpecModelAgent

    answer = asyncio.run(
        SpecModelAgent._rejection_sampling(
            make(
                SpecModelAgent,
                num_spec_tokens=3,
                misc_config=SimpleNamespace(logprobs_mode=None),
                guided_helper=SimpleNamespace(
                    accept_rejection_sampled_tokens=AsyncMock(return_value=None),
                    cleanup_sessions=lambda *_, **__: None,
                    get_processors=lambda *_, **__: {},
                ),
                rejection_sampler=partial(
                    make(RejectionSampler, _impl=make(CudaRejectionSamplingImpl)),
                    draft_probs=None,
                ),
            ),
            model_inputs=SimpleNamespace(
                seq_length=tensor([4], torch.int64),
                is_dummy=False,
                is_decoding=True,
            ),
            extra_inputs=SimpleNamespace(
                target_logits=tensor(
                    [
                        [-0.6931472, -1.2039728, -1.609438],
                        [-0.6931472, -1.2039728, -1.609438],
                        [-0.6931472, -1.2039728, -1.609438],
                        [-0.6931472, -1.2039728, -1.609438],
                    ],
                    torch.float32,
                ),
                output_draft_token_ids=tensor([[0, 0, 0]], torch.int64),
                clone=SimpleNamespace,
            ),
            sampling_inputs=make(
                SamplingInputs,
                temperature=tensor([1.0], torch.float32),
                stop_words=tensor([[1]], torch.int64),
                stop_mask=tensor([[True]], torch.bool),
                random_seeds=tensor([seed], torch.int64),
                random_offsets=tensor([38], torch.int64),
                max_top_k=0,
                response_formats=(),
                logits_processors=[],
                max_num_logprobs=-1,
                num_ignore_eos=tensor([1], torch.int64),
                batch_size=1,
            ),
        ),
    )
    return integers(answer.output_token_ids)[: integers(answer.last_token_indices)[0] + 1]


def main():
    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    seeds = random.sample(range(2**30, 2**31), 80)
    with torch.no_grad():
        count = sum(round_1(seed) == [0, 1] for seed in seeds)
    print(f"On {DEVICE}, round 1 commits [0, 1]:")
    print("  expected: 21.4% of trials, 2 to 37 of 80")
    print(f"  observed: {count / len(seeds):.1%} of trials, {count} of {len(seeds)}")
    shows = not 2 <= count <= 37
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
        "lmdeploy.pytorch.spec_decode.base": {"BaseSpecModelAgent": object},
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
