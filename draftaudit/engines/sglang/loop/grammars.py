"""A case's automaton in the place of xgrammar. SGLang's own backend for xgrammar drives it."""

from concurrent.futures import Executor, Future
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from draftaudit.loop.automaton import AutomatonMatcher


class _AutomatonCompiler:
    def __init__(self, **unused: object) -> None: ...

    def compile_grammar(self, text: str) -> str:
        return text

    def clear_cache(self) -> None: ...


class _AtOnce(Executor):
    """A thread would make the order of requests a race."""

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        future.set_result(function(*args, **kwargs))
        return future


def stand_in() -> None:
    """Call it once xgrammar is blank, and before the engine takes names from it."""
    vars(import_module("xgrammar")).update(
        GrammarCompiler=_AutomatonCompiler,
        GrammarMatcher=AutomatonMatcher,
        TokenizerInfo=SimpleNamespace(from_huggingface=lambda *args, **kwargs: None),
        bitmask_dtype=torch.int32,
        get_bitmask_shape=lambda rows, tokens: (rows, -(-tokens // 32)),
        apply_token_bitmask_inplace=_apply_mask,
    )
    vars(import_module("sglang.srt.constrained.base_grammar_backend")).update(ThreadPoolExecutor=_AtOnce)


def _apply_mask(logits: Tensor, mask: Tensor, backend: str) -> None:
    """The engine sees that the logits are on a CPU. This is the kernel that it would take on a GPU."""
    import_module("sglang.srt.constrained.xgrammar_backend").apply_token_bitmask_inplace_triton(logits, mask)
