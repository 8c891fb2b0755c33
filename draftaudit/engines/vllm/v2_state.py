"""vLLM's own `Sampler` and `RequestState`, and two ways to admit requests into their slots."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import PENALTIES, history_read, in_use
from draftaudit.engines.vllm.requests import logprobs_fields, request_fields
from draftaudit.engines.vllm.v2_tables import HostTable
from draftaudit.errors import SourceError, Unsupported
from draftaudit.rounds import Requests
from draftaudit.verifiers.parameters import output_counts
from draftaudit.verifiers.standins import Given, by_name, parameters
from draftaudit.verifiers.traits import Setup

_SEED = -0x0123456789ABCDEF
_SERVED_SLOTS = 1024  # the largest batch that vLLM serves by default
_LONGEST_PROMPT = 4096  # tokens that are written out for each request
_COPIED = {*PENALTIES, "temperature", "min_p", "top_k", "top_p"}


class Callers(NamedTuple):
    """The layers above the kernels."""

    rejection_sampler: Any
    sampler: Any
    request_state: Any
    post_update: Any
    grammar_worker: Any
    request_defaults: dict[str, Any]
    config: dict[str, Any]
    methods: set[str]
    """The values of `rejection_sample_method` that the source knows."""


def in_bulk(setup: Setup) -> bool:
    """The engine admits each request itself, unless the batch or the prompt is too large for that."""
    can_copy = setup.seeded and not setup.logprobs and set(in_use(setup.mix)) <= _COPIED
    if setup.prompt_length > _LONGEST_PROMPT and not can_copy:
        raise Unsupported(f"these requests can have a prompt of {_LONGEST_PROMPT} tokens at most")
    return can_copy and (setup.slots > _SERVED_SLOTS or setup.prompt_length > _LONGEST_PROMPT)


class SamplerState(ABC):
    def __init__(self, callers: Callers, setup: Setup, fp64_noise: bool) -> None:
        self._callers, self._setup = callers, setup
        self._slots = max(setup.slots, len(setup.mix) + 1)
        package = callers.sampler.__module__.partition(".")[0]
        reasoning = {"reasoning_config": _reasoning_config(setup)}
        offers = {
            "max_num_reqs": self._slots,
            "vocab_size": setup.vocabulary,
            "device": engine_device(setup.device),
            "max_model_len": min(setup.prompt_length, _LONGEST_PROMPT) + setup.length + setup.window + 1,
            "max_num_batched_tokens": self._slots * (setup.window + 1),
            **dict.fromkeys(("num_speculative_steps", "num_speculative_tokens"), setup.window),
            "model_dtype": getattr(torch, setup.dtype),
            "cache_draft_logits": False,
            **dict.fromkeys(("vllm_config", f"{package}_config"), Given("VllmConfig", **reasoning)),
            **reasoning,
            "logprobs_mode": f"{setup.logprobs or 'raw'}_logprobs",
            "use_fp64_gumbel": fp64_noise,
        }
        self._requests = by_name(callers.request_state, offers)()
        self.sampler = by_name(callers.sampler, offers | {"req_states": self._requests})()
        self._parts = list(_parts([self.sampler, self._requests], package, set()))
        for table in self._parts:
            if isinstance(table, HostTable):
                table.device = setup.device
                vars(table).pop("gpu", None)
        self._fields = [callers.request_defaults | request_fields(kind, setup) for kind in setup.mix]
        self._takes_prompt = "prompt_len" in parameters(self.sampler.add_request)

    @abstractmethod
    def admit(self, requests: Requests) -> None:
        """Bring the engine's state up to this round. Doing it again changes nothing."""

    def tables(self) -> dict[str, Tensor]:
        """By slot."""
        states = self.sampler.sampling_states
        return {"temperature": states.temperature.gpu, "seed": states.seeds.gpu}

    def _add_to_sampler(self, slot: int, trial: int, seed: int | None) -> None:
        fields = self._fields[trial % len(self._fields)] | logprobs_fields(self._setup.wants(trial))
        request = Given("SamplingParams", **fields | {"seed": seed})
        self.sampler.add_request(slot, *[self._setup.prompt_length] * self._takes_prompt, request)

    def _end_prefill(self, requests: Requests) -> None:
        """The engine drafts only after its prefill, so that ends before the first round's row 0."""
        self._requests.prefill_len.gpu.scatter_(0, requests.slot, (requests.start - requests.generated).int())


class OneByOne(SamplerState):
    """As the model runner does it. A request whose seed changes is admitted again, as after a preemption."""

    def __init__(self, callers: Callers, setup: Setup, fp64_noise: bool) -> None:
        super().__init__(callers, setup, fp64_noise)
        self._known = torch.full((3, self._slots), -1, device=setup.device)  # trial, seed and output length
        if "repetition_penalty" in in_use(setup.mix):  # it reads the prompt, which a case's requests share
            earlier = [token % setup.vocabulary for token in range(setup.prompt_length)]
            self._add((slot, slot, _SEED, earlier) for slot in range(self._slots))

    def admit(self, requests: Requests) -> None:
        now = torch.stack([requests.trial, requests.seed * self._setup.seeded, requests.generated])
        before = self._known[:, requests.slot]
        gained = now[2] - before[2]
        stays = (now[:2] == before[:2]).all(0) & (gained >= 0) & (gained <= self._setup.window + 1)
        self._known[:, requests.slot] = now
        if len(continuing := (stays & (gained > 0)).nonzero()[:, 0]):
            self._record_tokens(requests, continuing, gained[continuing])
        if len(new := (~stays).nonzero()[:, 0]):
            columns = requests.slot, requests.trial, requests.seed, requests.generated, requests.history()
            rows = zip(*(column[new].tolist() for column in columns), strict=True)
            self._add(
                (slot, trial, seed, text[:1] * self._setup.prompt_length + text[1 : 1 + generated])
                for slot, trial, seed, generated, text in rows
            )
            self._end_prefill(requests)

    def _add(self, arrivals: Iterable[tuple[int, int, int, list[int]]]) -> None:
        """Each is a slot, a trial, a seed, and the tokens of the prompt and the output."""
        setup, states = self._setup, self._requests
        offers = dict.fromkeys(("req_id", "all_token_ids")) | {"prompt_len": setup.prompt_length}
        add = by_name(states.add_request, offers | {"num_computed_tokens": 0, "max_tokens": setup.length})
        for slot, trial, seed, tokens in arrivals:
            states.remove_request(str(slot))
            states.free_indices[:] = [slot]
            add(req_id=str(slot), all_token_ids=tokens)
            self._add_to_sampler(slot, trial, seed if setup.seeded else None)
        states.apply_staged_writes()
        self.sampler.apply_staged_writes()

    def _record_tokens(self, requests: Requests, continuing: Tensor, gained: Tensor) -> None:
        """The engine's update after a round. It waits for the next, as a round may be replayed."""
        states, rows = self._requests, torch.arange(self._setup.window + 1, device=gained.device)
        places = (requests.generated[continuing] - gained + 1)[:, None] + rows
        history = requests.history()[continuing]
        offers = {
            "idx_mapping": requests.slot[continuing].int(),
            "num_computed_tokens": states.num_computed_tokens.gpu,
            "last_sampled_tokens": states.last_sampled_tokens,
            "output_bin_counts": self.sampler.penalties_state.output_bin_counts,
            "sampled_tokens": history.gather(1, places.clamp(max=history.shape[1] - 1)),
            "num_sampled": gained.int(),
            "num_rejected": (len(rows) - gained).int(),
            "query_start_loc": torch.arange(len(gained) + 1, device=gained.device).int() * len(rows),
            "all_token_ids": states.all_token_ids.gpu,
            "total_len": states.total_len.gpu,
        }
        by_name(self._callers.post_update, offers)()


class InBulk(SamplerState):
    """The engine admits one request of each kind, and what that wrote is copied to the others' slots."""

    def __init__(self, callers: Callers, setup: Setup, fp64_noise: bool) -> None:
        super().__init__(callers, setup, fp64_noise)
        kinds = len(setup.mix)
        for kind in range(kinds):
            self._add_to_sampler(kind, kind, _SEED)
        self._seeds = self.sampler.sampling_states.seeds
        if (self._seeds.np[:kinds] != _SEED).any():
            raise SourceError(
                "The engine doesn't store a request's seed as it is given, so the adapter can't admit "
                f"requests in bulk. Give the case a `batch` of {_SERVED_SLOTS} or less."
            )
        self._varying: list[tuple[Any, numpy.ndarray, numpy.ndarray]] = []
        for owner in self._parts:
            for table in [owner.np] if isinstance(owner, HostTable) else vars(owner).values():
                if isinstance(table, numpy.ndarray) and table.shape[:1] == (self._slots,):
                    if (table[:kinds] != table[0]).any():
                        self._varying.append((owner, table, table[:kinds].copy()))
                    elif (table[kinds] != table[0]).any():
                        table[:] = table[0]
            if isinstance(owner, HostTable):
                owner.copy_to_uva()
        self._penalised = history_read(setup.mix).counts > 0

    def admit(self, requests: Requests) -> None:
        if self._varying:
            slots, kinds = requests.slot.cpu().numpy(), (requests.trial % len(self._setup.mix)).cpu().numpy()
            for owner, table, by_kind in self._varying:
                table[slots] = by_kind[kinds]
                if isinstance(owner, HostTable):
                    owner.copy_to_uva()
        self._seeds.gpu.scatter_(0, requests.slot, requests.seed)
        self._end_prefill(requests)
        if self._penalised:
            penalties, prompt = self.sampler.penalties_state, requests.history()[:, 0]
            penalties.output_bin_counts.index_copy_(
                0, requests.slot, output_counts(requests, self._setup.vocabulary)
            )
            penalties.prompt_bin_mask.index_fill_(0, requests.slot, 0)
            penalties.prompt_bin_mask[requests.slot, prompt // 32] = (1 << prompt % 32).int()


def _reasoning_config(setup: Setup) -> Given | None:
    if not (markers := setup.mix[0].thinking_markers):
        return None
    start, end = map(list, markers)
    ends = dict.fromkeys(("reasoning_end_token_ids", "natural_reasoning_end_token_ids"), end)
    return Given("ReasoningConfig", enabled=True, reasoning_start_token_ids=start, **ends)


def _parts(things: list[Any], package: str, seen: set[int]) -> Iterator[Any]:
    """These objects, and all the engine's objects and tables that they hold."""
    for thing in things:
        if isinstance(thing, list):
            yield from _parts(thing, package, seen)
        elif id(thing) not in seen and (
            isinstance(thing, HostTable) or type(thing).__module__.startswith(f"{package}.")
        ):
            seen.add(id(thing))
            if hasattr(thing, "__dict__"):
                yield thing
                yield from _parts(list(vars(thing).values()), package, seen)
