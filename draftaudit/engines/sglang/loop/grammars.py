"""Puts a case's automaton in the place of xgrammar. SGLang's own backend for xgrammar drives it."""

from concurrent.futures import Executor, Future
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import torch

from draftaudit.engines.sglang.loop.operators import OnGpu
from draftaudit.loop.automaton import AutomatonMatcher


class _AutomatonCompiler:
    def __init__(self, **unused: object) -> None: ...

    def compile_grammar(self, text: str) -> str:
        return text

    def clear_cache(self) -> None: ...


class _AtOnce(Executor):
    """Runs each task as it is submitted, since a thread would make the order of requests a race."""

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> Future:
        future: Future = Future()
        future.set_result(function(*args, **kwargs))
        return future


def stand_in() -> None:
    """Fill in the blank xgrammar. Call it before the engine takes names from it."""
    vars(import_module("xgrammar")).update(
        GrammarCompiler=_AutomatonCompiler,
        GrammarMatcher=AutomatonMatcher,
        TokenizerInfo=SimpleNamespace(from_huggingface=lambda *args, **kwargs: None),
        bitmask_dtype=torch.int32,
        get_bitmask_shape=lambda rows, tokens: (rows, -(-tokens // 32)),
    )
    vars(import_module("sglang.srt.constrained.base_grammar_backend")).update(ThreadPoolExecutor=_AtOnce)


def mask_as_on_a_gpu() -> None:
    """Have the engine mask logits with its Triton kernel. It chooses that by the device of the logits."""
    grammar = import_module("sglang.srt.constrained.xgrammar_backend").XGrammarGrammar
    apply = grammar.apply_vocab_mask
    grammar.apply_vocab_mask = lambda self, logits, vocab_mask: apply(
        self, logits.as_subclass(OnGpu), vocab_mask
    )
