"""Puts a case's automaton in the place of xgrammar. vLLM's scheduler and runner treat it as any grammar."""

from importlib import import_module
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1 import structured_output
from vllm.v1.structured_output import backend_xgrammar
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar

from draftaudit.cases.sampling import Grammar
from draftaudit.loop.automaton import AutomatonMatcher, as_text


def as_request(grammar: Grammar) -> StructuredOutputsParams:
    return StructuredOutputsParams(grammar=as_text(grammar))


class _Matcher(AutomatonMatcher, StructuredOutputGrammar):
    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return all(map(self.accept_token, tokens))

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        valid = list(takewhile(self.accept_token, tokens))
        self.rollback(len(valid))
        return valid

    def fill_bitmask(self, bitmask: Tensor, batch_index: int) -> None:
        self.fill_next_token_bitmask(bitmask, batch_index)


class _Automata(StructuredOutputBackend):
    def compile_grammar(self, request_type: Any, grammar_spec: str, **unused: Any) -> _Matcher:
        return _Matcher(grammar_spec)

    def allocate_token_bitmask(self, max_num_seqs: int) -> Tensor:
        return torch.full((max_num_seqs, -(-self.vocab_size // 32)), -1, dtype=torch.int32)

    def destroy(self) -> None: ...


def _apply_bitmask(logits: Tensor, bitmask: Tensor, *, indices: Any = None) -> None:
    """Mask the given rows, or all. The V1 runner leaves this to xgrammar, where V2 has a kernel."""
    rows = slice(None) if indices is None else torch.as_tensor(indices, device=logits.device).long()
    tokens = torch.arange(logits.shape[1], device=logits.device)
    is_forbidden = (bitmask[rows][:, tokens // 32] >> tokens % 32) & 1 == 0
    logits[rows] = logits[rows].masked_fill(is_forbidden, -torch.inf)


def install(manager: Any) -> None:
    vars(import_module("xgrammar")).update(apply_token_bitmask_inplace=_apply_bitmask)
    structured_output.XgrammarBackend = _Automata
    backend_xgrammar.validate_xgrammar_grammar = lambda *args, **kwargs: None
    manager._use_async_grammar_compilation = False  # a thread would make the order of requests a race
