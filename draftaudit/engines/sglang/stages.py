"""Runs the stages that edit the target's logits before either of SGLang's verifiers sees them.

They are the penalties, the grammar's mask and the logit bias of `VerifyStep.adjust`. A round may be played
again, so each one admits its requests afresh, as the engine does after a retraction.
"""

from types import SimpleNamespace
from typing import Any

import numpy
import torch
from torch import Tensor

from draftaudit.backends.gpu_objects import H100
from draftaudit.cases.sampling import PENALTIES, Grammar, Parameters
from draftaudit.engines.sglang.trees import TreeLinks
from draftaudit.errors import Unsupported
from draftaudit.rounds import Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.standins import Given, path_of
from draftaudit.verifiers.traits import Setup

_SAMPLING = "sglang.srt.sampling"
_PIPELINE = f"{_SAMPLING}.sampling_pipeline"
_COUNTED = (*PENALTIES, "min_tokens")
APPLIED_BY = {
    **dict.fromkeys((*_COUNTED, "stop_tokens"), "penalties.PenaltyRows.apply_verify"),
    "grammar": "grammar_mask.build_verify_grammar_mask",
    "logit_bias": "logit_bias.apply_logit_bias",
}


def has_stages(source: Source) -> bool:
    return source.has(path_of(_PIPELINE))


class Stages:
    def __init__(self, source: Source) -> None:
        self._label = source.label
        source.excerpt("sglang.srt.utils.device", "rows_where")
        source.stand_in(
            "sglang.srt.utils.device",
            async_h2d_tensor=lambda tensor, device: tensor.to(device),
            get_compiler_backend=lambda: "eager",
            get_device_sm=lambda: 75,  # from sm_80 on, the penalties take a kernel in CUDA C++
            is_cuda=lambda: True,
            is_hip=lambda: False,
            is_npu=lambda: False,
            is_pin_memory_available=lambda device=None: False,
        )
        source.stand_in("sglang.srt.utils", get_device_core_count=lambda: H100.multi_processor_count)
        source.excerpt("sglang.srt.constrained.base_grammar_backend", "GrammarMask")
        source.stand_in(f"{_SAMPLING}.custom_logit_processor", apply_custom_logit_processor=_nothing)
        self._step = source.require(_PIPELINE, "VerifyStep")
        self._rows = source.require(f"{_SAMPLING}.verify_rows", "VerifyRows")
        self._host_tree = source.require(f"{_SAMPLING}.host_verify_tree", "HostVerifyTree")
        self._penalties = source.module(f"{_SAMPLING}.penalties")
        self._biases = source.module(f"{_SAMPLING}.logit_bias")
        self._apply_mask = source.require(
            "sglang.kernels.ops.grammar.bitmask_ops", "apply_token_bitmask_inplace_triton"
        )
        source.require(_PIPELINE, "VerifyStep.adjust", "logits_output", "host_tree", "barrier")
        source.require(f"{_SAMPLING}.penalties", "PenaltyRows.build")
        source.follow(self._biases.LogitBiasStore)

    def refuse_another_law(self, setup: Setup) -> None:
        for kind in setup.mix:
            if kind.repetition_penalty != 1 and (kind.presence_penalty or kind.frequency_penalty):
                raise Unsupported(
                    f"{self._label} has one count of tokens for all penalties, "
                    "and this case counts the prompt for repetition_penalty alone"
                )

    def not_run(self, setup: Setup) -> list[str]:
        used = set(parameters_in_use(setup))
        layers = {
            "the CUDA C++ penalties, in whose place the engine's torch code ran": used & set(_COUNTED),
            "the penalties' count of the tokens that a round commits": used & set(_COUNTED),
            "the grammar's matcher, in whose place the adapter's own ran": "grammar" in used,
        }
        return [layer for layer, skipped in layers.items() if skipped]

    def adjust(self, setup: Setup, round: Round, logits: Tensor, info: Given, tree: Given | None) -> Tensor:
        """`logits` is [B * (K + 1), V]. Without EAGLE's `tree`, the drafts are a block, as DSpark's are."""
        requests, used = round.requests, set(parameters_in_use(setup))
        tokens = torch.cat([requests.last[:, None], round.draft_tokens], 1)
        vars(info).update(vocab_size=setup.vocabulary, penalties=None, logit_bias=None)
        host_tree = None
        if used & set(APPLIED_BY):
            logits = logits.float()  # as the engine's logits processor leaves them
            kinds = [setup.mix[trial % len(setup.mix)] for trial in requests.trial.tolist()]
            lengths = (requests.generated + 1).tolist()
            texts = [row[:length] for row, length in zip(requests.history().tolist(), lengths, strict=True)]
            if used & set(_COUNTED):
                vars(info)["penalties"] = self._penalty_rows(setup, kinds, texts)
            if "logit_bias" in used:
                vars(info)["logit_bias"] = self._bias_rows(setup, kinds)
            if "grammar" in used:
                vars(info)["grammars"] = [
                    _GrammarStates(kind.grammar, text[1:], self._apply_mask) if kind.grammar else None
                    for kind, text in zip(kinds, texts, strict=True)
                ]
                links = tree or TreeLinks.of_chains(tokens)
                parts = links.retrieve_next_token, links.retrieve_next_sibling, tokens
                host_tree = self._host_tree.from_host(*(part.cpu() for part in parts))
        step = self._step(
            batch=Given(
                "ScheduleBatch", sampling_info=info, forward_mode=Given("Mode", is_idle=lambda: False)
            ),
            rows=self._rows.tree(tree, full_mask=True) if tree else self._rows.block(tokens),
            watermark=None,
        )
        output = Given("LogitsProcessorOutput", next_token_logits=logits, gather_vocab_shard=lambda: logits)
        return step.adjust(output, host_tree=host_tree, barrier=None)[0]

    def _penalty_rows(self, setup: Setup, kinds: list[Parameters], texts: list[list[int]]) -> Any:
        pool = self._penalties.PenaltyStatePool(setup.vocabulary, setup.device)
        admitted = list(map(_request, kinds, texts))
        pool.alloc(admitted)
        pool.reset_history(admitted)
        indices = numpy.array([-1 if one.penalty_index is None else one.penalty_index for one in admitted])
        return self._penalties.PenaltyRows.build(pool, torch.from_numpy(indices).to(setup.device), indices)

    def _bias_rows(self, setup: Setup, kinds: list[Parameters]) -> Any:
        store, slots = self._biases.LogitBiasStore(len(kinds), setup.device), numpy.arange(len(kinds))
        parse = self._biases.LogitBiasEntries.parse
        store.write(slots.tolist(), [parse(kind.logit_bias) if kind.logit_bias else None for kind in kinds])
        places = torch.from_numpy(numpy.stack([store.offsets_host, store.counts_host])).int()
        return store.gather(slots, *places.to(setup.device))


def _request(kind: Parameters, text: list[int]) -> SimpleNamespace:
    """The engine's repetition penalty counts only output, so such a request is given its prompt as that."""
    prompted = kind.repetition_penalty != 1
    return SimpleNamespace(
        sampling_params=SimpleNamespace(
            **{name: getattr(kind, name) for name in PENALTIES},
            min_new_tokens=kind.min_tokens and kind.min_tokens + prompted,
            stop_token_ids=set(kind.stop_tokens),
        ),
        output_ids=text if prompted else text[1:],
        penalty_index=None,
        eos_token_ids=None,
        tokenizer=SimpleNamespace(additional_stop_token_ids=None, eos_token_id=None),
    )


def _nothing(*_: Any, **__: Any) -> None: ...


class _GrammarStates:
    """A request's grammar, in place of xgrammar's. The engine walks it along the drafts, and back."""

    def __init__(self, grammar: Grammar, output: list[int], apply_mask: Any) -> None:
        self._grammar, self._states, self._apply_mask = grammar, [0], apply_mask
        for token in output:
            self.accept_token(token)

    def accept_token(self, token: int) -> None:
        self._states.append(self._grammar[self._states[-1]].get(token, self._states[-1]))

    def rollback(self, tokens: int) -> None:
        del self._states[len(self._states) - tokens :]

    def is_terminated(self) -> bool:
        return False

    def allocate_vocab_mask(self, vocab_size: int, batch_size: int, device: Any) -> Tensor:
        return torch.full((batch_size, -(-vocab_size // 32)), -1, dtype=torch.int32)

    def apply_vocab_mask(self, logits: Tensor, vocab_mask: Tensor) -> None:
        self._apply_mask(logits, vocab_mask)

    def fill_vocab_mask(self, vocab_mask: Tensor, row: int) -> None:
        words = vocab_mask.numpy().view(numpy.uint32)[row]
        words[:] = 0
        for token in self._grammar[self._states[-1]]:
            words[token // 32] |= 1 << token % 32
