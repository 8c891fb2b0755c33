"""vLLM's own `Sampler`, with a whole batch of requests admitted at once.

The engine admits one request at a time, in Python. So it admits one request of each kind, and what that
wrote in its per-slot tables is copied to the slots of all the others.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy
import torch
from torch import Tensor

from draftaudit.backends.pretend_gpu import engine_device
from draftaudit.cases.sampling import Parameters, history_read
from draftaudit.errors import SourceError
from draftaudit.rounds import Round, Sampling
from draftaudit.verifiers.shared import output_counts
from draftaudit.verifiers.standins import Given, by_name
from draftaudit.verifiers.traits import Setup

_SEED = -0x0123456789ABCDEF


class Callers(NamedTuple):
    """The layers above the kernels."""

    rejection_sampler: Any
    sampler: Any
    request_defaults: dict[str, Any]
    config: dict[str, Any]
    methods: set[str]
    """The values of `rejection_sample_method` that the source knows."""


class HostTable:
    """Stands for vLLM's tensors that are staged on the host. Most are wide and never used, so it is lazy."""

    def __init__(self, size: Any, dtype: torch.dtype, device: Any = "cpu", **_: Any) -> None:
        self.size, self.dtype, self.device = size, dtype, device

    @cached_property
    def np(self) -> numpy.ndarray:
        return numpy.zeros(self.size, torch.empty(0, dtype=self.dtype).numpy().dtype)

    @cached_property
    def gpu(self) -> Tensor:
        return torch.from_numpy(self.np).to(self.device)

    def copy_to_uva(self) -> None:
        vars(self).pop("gpu", None)


class SamplerState:
    def __init__(self, callers: Callers, setup: Setup, fp64_noise: bool) -> None:
        self._setup = setup
        kinds = len(setup.mix)
        slots = max(setup.slots, kinds + 1)
        shared = {
            "max_num_reqs": slots,
            "vocab_size": setup.vocabulary,
            "device": engine_device(setup.device),
        }
        lengths = {name: HostTable(slots, torch.int32) for name in ("prompt_len", "prefill_len", "total_len")}
        self._requests = Given("RequestState", **shared, **lengths, all_token_ids=Given("all_token_ids"))
        offers = {
            "vllm_config": Given("VllmConfig", reasoning_config=None),
            "req_states": self._requests,
            "num_speculative_tokens": setup.window,
            "use_fp64_gumbel": fp64_noise,
        }
        self.sampler = by_name(callers.sampler, shared | offers)()
        for slot, kind in enumerate(setup.mix):
            values = callers.request_defaults | kind._asdict() | {"seed": _SEED}
            request = {"req_idx": slot, "prompt_len": 1, "sampling_params": Given("SamplingParams", **values)}
            by_name(self.sampler.add_request, request)()
        self._seeds = self.sampler.sampling_states.seeds
        if (self._seeds.np[:kinds] != _SEED).any():
            raise SourceError(
                "The engine doesn't store a request's seed as it is given, so the adapter can't admit "
                "requests in bulk. The option `entry: kernel` audits the code below its sampler."
            )

        self._varying: list[tuple[Any, numpy.ndarray, numpy.ndarray]] = []
        for owner in _parts([self.sampler, self._requests], set()):
            if isinstance(owner, HostTable):
                owner.device = setup.device
            for table in vars(owner).values():
                if isinstance(table, numpy.ndarray) and table.shape[:1] == (slots,):
                    if (table[:kinds] != table[0]).any():
                        self._varying.append((owner, table, table[:kinds].copy()))
                    elif (table[kinds] != table[0]).any():
                        table[:] = table[0]
        self._penalised = history_read(setup.mix).counts > 0

    def admit(self, round: Round, slots: numpy.ndarray) -> None:
        """`slots` are the requests', on the host."""
        requests = round.requests
        if self._varying:
            kinds = _kinds(requests.sampling, self._setup.mix).cpu().numpy()
            for owner, table, by_kind in self._varying:
                table[slots] = by_kind[kinds]
                if isinstance(owner, HostTable):
                    owner.copy_to_uva()
        self._seeds.gpu.scatter_(0, requests.slot, requests.seed)
        # The prefill ended with the first round's row 0, which is as late as it can.
        self._requests.prefill_len.gpu.scatter_(0, requests.slot, (requests.start - requests.generated).int())
        if self._penalised:
            self._count_tokens(round)

    def inputs(self) -> dict[str, Tensor]:
        states = self.sampler.sampling_states
        return {"temperature": states.temperature.gpu, "seed": states.seeds.gpu}

    def _count_tokens(self, round: Round) -> None:
        penalties, slots = self.sampler.penalties_state, round.requests.slot
        penalties.output_bin_counts.index_copy_(0, slots, output_counts(round))
        prompt = round.requests.history()[:, 0]
        penalties.prompt_bin_mask.index_fill_(0, slots, 0)
        penalties.prompt_bin_mask[slots, prompt // 32] = (1 << prompt % 32).int()


def _parts(things: list[Any], seen: set[int]) -> Iterator[Any]:
    """These objects, and all the engine's objects and tables that they hold."""
    for thing in things:
        if isinstance(thing, list):
            yield from _parts(thing, seen)
        elif id(thing) not in seen and (
            isinstance(thing, HostTable | Given) or type(thing).__module__.startswith("vllm.")
        ):
            seen.add(id(thing))
            if hasattr(thing, "__dict__"):
                yield thing
                yield from _parts(list(vars(thing).values()), seen)


def _kinds(sampling: Sampling, mix: tuple[Parameters, ...]) -> Tensor:
    """[B]: the index in `mix` of each request's parameters."""
    kinds = torch.zeros_like(sampling.temperature, dtype=torch.int64)
    for index, kind in enumerate(mix[1:], 1):
        same = torch.ones_like(kinds, dtype=torch.bool)
        for column, value in zip(sampling, kind, strict=True):
            if column is not None:
                same &= column == value
        kinds.masked_fill_(same, index)
    return kinds
