"""Runs the stages that edit the target's logits before either of SGLang's verifiers sees them.

They are the penalties, the grammar's mask and the logit bias of `VerifyStep.adjust`. A round may be played
again, so each one admits its requests afresh, as the engine does after a retraction.
"""

from typing import Any

import numpy
import torch
from torch import Tensor

from draftaudit.cases.sampling import PENALTIES, Grammar, Parameters
from draftaudit.engines.sglang.objects import RUNNER, EngineObjects, kinds_and_texts
from draftaudit.engines.sglang.trees import TreeLinks
from draftaudit.errors import Unsupported
from draftaudit.rounds import Requests, Round
from draftaudit.sources.source import Source
from draftaudit.verifiers.lookup import annotated, find, home_of
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.standins import by_name, made
from draftaudit.verifiers.traits import Setup

_COUNTED = (*PENALTIES, "min_tokens")
APPLIED_BY = {
    **dict.fromkeys((*_COUNTED, "stop_tokens"), "penalties.PenaltyRows.apply_verify"),
    "grammar": "grammar_mask.build_verify_grammar_mask",
    "logit_bias": "logit_bias.apply_logit_bias",
}


class Stages:
    def __init__(self, source: Source, objects: EngineObjects) -> None:
        self._label, self._objects = source.label, objects
        pipeline = find(source, "SamplingPipeline", "sglang.srt.sampling.sampling_pipeline", RUNNER)
        self._pipeline = made(pipeline, watermark=None)
        self._rows = annotated(source, pipeline.bind_verify, "rows")
        step = annotated(source, pipeline.bind_verify, "return")
        self._host_tree = annotated(source, step.adjust, "host_tree")
        self._apply_mask = find(
            source,
            "apply_token_bitmask_inplace_triton",
            "sglang.kernels.ops.grammar.bitmask_ops",
            "sglang.srt.constrained.xgrammar_backend",
        )
        source.follow(step)
        source.follow(annotated(source, objects.sampling_info, "penalties"))
        if store := home_of(source, "LogitBiasStore", "sglang.srt.sampling.logit_bias"):
            source.follow(source.require(*store))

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

    def adjust(self, setup: Setup, round: Round, logits: Tensor, batch: Any) -> Tensor:
        """Return the edited `logits` [B * (K + 1), V], and complete the batch's `sampling_info`.

        If the batch has no `spec_info`, which is EAGLE's tree, the drafts are a block, as DSpark's are.
        """
        requests, used, tree = round.requests, set(parameters_in_use(setup)), batch.spec_info
        tokens = torch.cat([requests.last[:, None], round.draft_tokens], 1)
        host_tree = None
        if used & set(APPLIED_BY):
            logits = logits.float()  # as the engine's logits processor leaves them
            batch.sampling_info = self._admit(setup, round.requests, batch.sampling_info)
        if "grammar" in used:
            links = tree or TreeLinks.of_chains(tokens)
            parts = links.retrieve_next_token, links.retrieve_next_sibling, tokens
            host_tree = self._host_tree.from_host(*(part.cpu() for part in parts))
        rows = self._rows.tree(tree, full_mask=True) if tree else self._rows.block(tokens)
        step = self._pipeline.bind_verify(batch, rows)
        offers = {"logits_output": self._objects.output(logits), "host_tree": host_tree, "barrier": None}
        logits, batch.sampling_info = by_name(step.adjust, offers)()
        return logits

    def _admit(self, setup: Setup, requests: Requests, plain: Any) -> Any:
        """Make the `SamplingBatchInfo` with stages. Equal requests share one `Req`, which is slow to make."""
        keys = kinds_and_texts(setup, requests)
        distinct = {
            (kind, text): self._request(number, setup.mix[kind], text)
            for number, (kind, text) in enumerate(dict.fromkeys(keys))
        }
        info = self._objects.admit(
            [distinct[key] for key in keys], setup.vocabulary, setup.device, plain.facts
        )
        info.sampling_seeds = plain.sampling_seeds
        if info.grammars:  # the engine walks each of them
            info.grammars = [grammar and grammar.copy() for grammar in info.grammars]
        return info

    def _request(self, number: int, kind: Parameters, text: tuple[int, ...]) -> Any:
        """Make a request. The repetition penalty counts only output, so the prompt is given as output."""
        output = text[1:]
        if kind.repetition_penalty != 1:
            output = text
            if kind.min_tokens:
                kind = kind._replace(min_tokens=kind.min_tokens + 1)
        request = self._objects.request(kind, number, text[:1], output)
        if kind.grammar:
            request.grammar = _GrammarStates(kind.grammar, text[1:], self._apply_mask)
        return request


class _GrammarStates:
    """Stands for xgrammar's matcher of a request. The engine walks it along the drafts, and back."""

    def __init__(self, grammar: Grammar, output: tuple[int, ...], apply_mask: Any) -> None:
        self._grammar, self._states, self._apply_mask = grammar, [0], apply_mask
        for token in output:
            self.accept_token(token)

    def copy(self) -> "_GrammarStates":
        twin = _GrammarStates(self._grammar, (), self._apply_mask)
        twin._states = self._states.copy()
        return twin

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
