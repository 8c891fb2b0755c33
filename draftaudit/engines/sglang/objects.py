"""Makes SGLang's settings, requests and batches from the release's own classes, with its own defaults."""

import copy
from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import PENALTIES, Parameters
from draftaudit.errors import Misfit
from draftaudit.rounds import Requests
from draftaudit.sources.source import Source
from draftaudit.verifiers.lookup import annotated, find, home_of
from draftaudit.verifiers.standins import Given, fields_of, made
from draftaudit.verifiers.traits import Setup

SCHEDULER = "sglang.srt.managers.scheduler"
RUNNER = "sglang.srt.model_executor.model_runner"
_ARGUMENTS = "sglang.srt.server_args"
_CONTEXT = "sglang.srt.runtime_context"
_SEEDS = ("sampling_seed", "sampling_seeds")
_COPIES = 11
"""Of each kind of request in the batch that the engine admits. A field of that length is one per request."""
_NO_TOKENIZER = Given("tokenizer", additional_stop_token_ids=None, eos_token_id=None)


class EngineObjects:
    """Holds the release's classes. Each is found through the engine's own imports and annotations."""

    def __init__(self, source: Source) -> None:
        self._source = source
        with source.exposed():
            self.server_args = find(source, "ServerArgs", _ARGUMENTS, SCHEDULER)
        self._published: dict[str, Any] | None = None
        self._stand_in_for_the_ranks()
        self.publish({})
        self._batch = find(source, "ScheduleBatch", "sglang.srt.managers.schedule_batch", SCHEDULER)
        self._mode = annotated(source, self._batch, "forward_mode")
        self.algorithm = annotated(source, self._batch, "spec_algorithm")
        self.sampling_info = annotated(source, self._batch, "sampling_info")
        self._request = annotated(source, self._batch, "reqs")
        self.sampling_params = annotated(source, self._request.__init__, "sampling_params")
        self._output = find(source, "LogitsProcessorOutput", "sglang.srt.layers.logits_processor", RUNNER)
        self._pool = None
        if not hasattr(self.sampling_info, "from_schedule_batch"):
            self._pool = find(
                source, "SamplingParamsPool", "sglang.srt.sampling.sampling_params_pool", RUNNER
            )

    def has_setting(self, name: str) -> bool:
        return name in fields_of(self.server_args)

    def publish(self, settings: dict[str, Any]) -> None:
        """Make these the settings of the engine's process. Verifiers take turns, so each round calls it.

        A setting that is off may be one that the release lacks.
        """
        if settings == self._published:
            return
        needed = {name: value for name, value in settings.items() if value is not False}
        with self._source.exposed():
            arguments = made(
                self.server_args,
                settings,
                model_path="dummy",
                device="cuda",
                sampling_backend="flashinfer",
                **needed,
            )
            # The engine's own `publish` would first check the machine and the model, which aren't there.
            has_context = home_of(self._source, "get_context", _CONTEXT)
            context = self._source.module(_CONTEXT).get_context() if has_context else None
            if context and hasattr(context, "set_server_args"):
                context.set_server_args(arguments)
            else:
                self._source.require(_ARGUMENTS, "set_global_server_args_for_scheduler")(arguments)
        self._published = settings

    def request(self, kind: Parameters, number: int, prompt: Sequence[int], output: Sequence[int]) -> Any:
        """Make a `Req`. Its grammar, and the seed of a deterministic server, are the caller's to set."""
        sampling = made(
            self.sampling_params,
            temperature=kind.temperature,
            top_k=kind.top_k or -1,
            top_p=kind.top_p,
            min_p=kind.min_p,
            **{name: getattr(kind, name) for name in PENALTIES},
            min_new_tokens=kind.min_tokens,
            stop_token_ids=set(kind.stop_tokens) or None,
            logit_bias={str(token): bias for token, bias in kind.logit_bias.items()} or None,
        )
        request = made(
            self._request,
            {"origin_input_text": ""},
            rid=str(number),
            origin_input_ids=array("q", prompt),
            sampling_params=sampling,
        )
        request.output_ids.extend(output)
        request.tokenizer = _NO_TOKENIZER
        return request

    def admit(self, requests: list[Any], vocabulary: int, device: str, facts: Any = None) -> Any:
        """Have the engine make these requests' `SamplingBatchInfo`, as it does before a step.

        A request may be listed many times. `facts` are those of an earlier batch, whose paths through the
        verifier this one should take.
        """
        device = engine_device(device)
        if not self._pool:
            batch = made(self._batch, reqs=requests, device=device)
            return self.sampling_info.from_schedule_batch(batch, vocabulary).copy_for_forward()
        distinct = list(dict.fromkeys(requests))
        for slot, request in enumerate(distinct, 1):  # slot 0 is for padding
            request.kv.req_pool_idx = slot
        pool = made(self._pool, num_rows=len(distinct) + 1, vocab_size=vocabulary, device=device)
        pool.admit(distinct)
        slots = torch.tensor([request.kv.req_pool_idx for request in requests])
        rows = pool.gather(slots.to(device), slots)
        info = made(self.sampling_info, vocab_size=vocabulary, device=device)
        info.set_launch_state(requests, rows._replace(facts=facts or rows.facts), num_prefill_rows=0)
        return info

    def batch(self, setup: Setup, requests: Requests, algorithm: str, **fields: Any) -> Any:
        """Make the `ScheduleBatch` of a step that verifies. It has no memory pools and no model."""
        tops = list(map(setup.wants, requests.trial.tolist())) if setup.logprobs else None
        described = {
            "seq_lens_cpu": requests.start.to("cpu", copy=True),
            "seq_lens_sum": int(requests.start.sum()),
            "orig_seq_lens": requests.start.int(),
            "req_pool_indices": requests.slot.clone(),
            "req_pool_indices_cpu": requests.slot.to("cpu", copy=True),
            "spec_algorithm": self.algorithm.from_string(algorithm),
            "return_logprob": bool(tops),
            "has_grammar": any(kind.grammar for kind in setup.mix),
        }
        if tops:
            fields["top_logprobs_nums"] = [top if isinstance(top, int) else 0 for top in tops]
            fields["token_ids_logprobs"] = [list(top) if isinstance(top, tuple) else None for top in tops]
        return made(
            self._batch,
            described,
            reqs=_WhenRead(len(requests.trial), lambda: self._requests(setup, requests)),
            device=engine_device(setup.device),
            forward_mode=self._mode.TARGET_VERIFY,
            seq_lens=requests.start.clone(),
            **fields,
        )

    def output(self, logits: Tensor) -> Any:
        return made(self._output, next_token_logits=logits)

    def _requests(self, setup: Setup, requests: Requests) -> list[Any]:
        return [
            self.request(setup.mix[kind], number, text[:1] * setup.prompt_length, text[1:])
            for number, (kind, text) in enumerate(kinds_and_texts(setup, requests))
        ]

    def _stand_in_for_the_ranks(self) -> None:
        """There are no process groups, so each is a stand-in of one rank."""
        source = self._source
        group = Given("the process group", world_size=1, rank=0, rank_in_group=0, device_group=None)
        source.stand_in("sglang.srt.distributed", get_tp_group=lambda: group)
        source.stand_in("sglang.srt.layers.dp_attention", get_attention_tp_group=lambda: group)
        if home_of(source, "get_parallel", _CONTEXT):
            parallel = _OneRank(source.require(_CONTEXT, "get_parallel")(), group)
            source.stand_in(_CONTEXT, get_parallel=lambda: parallel)


class SamplingInfos:
    """Gives each round its `SamplingBatchInfo`, cut from one that the engine made for the kinds of request.

    To admit each request of each round would take longer than to verify it. Penalties, biases and grammars
    depend on the round, so they are left out here.
    """

    def __init__(self, objects: EngineObjects, setup: Setup) -> None:
        self._kinds = len(setup.mix)
        cuts = ("temperature", "top_k", "top_p", "min_p")
        plain = [Parameters(**{name: getattr(kind, name) for name in cuts}) for kind in setup.mix]
        requests = [objects.request(kind, number, [0], []) for number, kind in enumerate(plain)] * _COPIES
        self._admitted = objects.admit(requests, setup.vocabulary, setup.device)
        self._per_request = {
            name: value
            for name, value in vars(self._admitted).items()
            if (isinstance(value, Tensor) and value.shape[:1] == (len(requests),))
            or (isinstance(value, list) and len(value) == len(requests))
        }
        top_ks = self._admitted.top_ks.tolist()
        self.top_k_range: tuple[int, int] = min(top_ks), max(top_ks)

    def of(self, requests: Requests, seeded: bool = False) -> Any:
        info, kinds = copy.copy(self._admitted), requests.trial % self._kinds
        for name, value in self._per_request.items():
            if isinstance(value, Tensor):
                setattr(info, name, value.index_select(0, kinds.to(value.device)))
            else:
                setattr(info, name, [value[kind] for kind in kinds.tolist()])
        if seeded:
            if not (names := self._per_request.keys() & _SEEDS):
                raise Misfit(f"The engine's {type(info).__name__} has no {_SEEDS[-1]}.", name=_SEEDS[-1])
            vars(info).update(dict.fromkeys(names, requests.seed.clone()))
        return info


def kinds_and_texts(setup: Setup, requests: Requests) -> list[tuple[int, tuple[int, ...]]]:
    """Return each request's place in the mix, and its text: the prompt's token, and then its output."""
    rows = zip(requests.trial.tolist(), requests.history().tolist(), requests.generated.tolist(), strict=True)
    return [(trial % len(setup.mix), tuple(text[: generated + 1])) for trial, text, generated in rows]


class _WhenRead(Sequence[Any]):
    """Acts as a list that is made only if its items are read. Verifiers seldom read a batch's requests."""

    def __init__(self, length: int, make: Callable[[], list[Any]]) -> None:
        self._length, self._make = length, make

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: Any) -> Any:
        return self._items[index]

    @cached_property
    def _items(self) -> list[Any]:
        return self._make()


class _OneRank:
    """Wraps the engine's own parallel context, with the ranks and groups that only a launch would give it."""

    def __init__(self, context: Any, group: Given) -> None:
        self._context, self._group = context, group

    def __getattr__(self, name: str) -> Any:
        if name.endswith(("_group", "_rank")):
            value = self._group if name.endswith("_group") else 0
        else:
            value = getattr(self._context, name)
        return vars(self).setdefault(name, value)
