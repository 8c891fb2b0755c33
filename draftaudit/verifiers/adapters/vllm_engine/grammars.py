"""A case's automaton in the place of xgrammar. vLLM's scheduler and runner handle it as any grammar."""

import json
from typing import Any

import torch
from torch import Tensor
from vllm.sampling_params import StructuredOutputsParams
from vllm.v1 import structured_output
from vllm.v1.structured_output import backend_xgrammar
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar

from draftaudit.cases.sampling import Grammar


def as_request(grammar: Grammar) -> StructuredOutputsParams:
    return StructuredOutputsParams(grammar=json.dumps([list(state.items()) for state in grammar]))


class _Matcher(StructuredOutputGrammar):
    def __init__(self, states: list[dict[int, int]]) -> None:
        self._states, self._path = states, [0]

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        for token in tokens:
            if token not in (allowed := self._states[self._path[-1]]):
                return False
            self._path.append(allowed[token])
        return True

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        before = len(self._path)
        self.accept_tokens("", tokens)
        self.rollback(valid := len(self._path) - before)
        return tokens[:valid]

    def rollback(self, num_tokens: int) -> None:
        del self._path[len(self._path) - num_tokens :]

    def fill_bitmask(self, bitmask: Tensor, batch_index: int) -> None:
        row = bitmask.numpy()[batch_index]
        bits = sum(1 << token for token in self._states[self._path[-1]])
        row.data.cast("B")[:] = bits.to_bytes(row.nbytes, "little")

    def is_terminated(self) -> bool:
        return False

    def reset(self) -> None:
        self._path = [0]


class _Automata(StructuredOutputBackend):
    def compile_grammar(self, request_type: Any, grammar_spec: str, **unused: Any) -> _Matcher:
        return _Matcher([dict(state) for state in json.loads(grammar_spec)])

    def allocate_token_bitmask(self, max_num_seqs: int) -> Tensor:
        return torch.full((max_num_seqs, -(-self.vocab_size // 32)), -1, dtype=torch.int32)

    def destroy(self) -> None: ...


def install(manager: Any) -> None:
    structured_output.XgrammarBackend = _Automata
    backend_xgrammar.validate_xgrammar_grammar = lambda *args, **kwargs: None
    manager._use_async_grammar_compilation = False  # a thread would make the order of requests a race
