"""Admits requests into the slots of vLLM's own `Sampler` and `RequestState`, one by one or in bulk."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy
import torch
from torch import Tensor

from draftaudit.backends.machine import replaced
from draftaudit.cases.sampling import PENALTIES, history_read, in_use
from draftaudit.engines.vllm.layout import V2Layout
from draftaudit.engines.vllm.requests import RequestMaker
from draftaudit.engines.vllm.runner import Shape
from draftaudit.errors import Misfit, Unsupported
from draftaudit.rounds import Requests
from draftaudit.verifiers.parameters import output_counts
from draftaudit.verifiers.standins import by_name, parameters
from draftaudit.verifiers.traits import Setup

_SEED = -0x0123456789ABCDEF
_SERVED_SLOTS = 1024  # the largest batch that vLLM serves by default
_LONGEST_PROMPT = 4096  # tokens that are written out for each request
_COPIED = {*PENALTIES, "temperature", "min_p", "top_k", "top_p"}


def can_copy(setup: Setup) -> bool:
    """Return whether a request's state can be copied from that of another request of its kind."""
    return setup.seeded and not setup.logprobs and set(in_use(setup.mix)) <= _COPIED


def in_bulk(setup: Setup) -> bool:
    """Return whether the batch or the prompt is too large for the engine to admit each request itself."""
    if setup.prompt_length > _LONGEST_PROMPT and not can_copy(setup):
        raise Unsupported(f"these requests can have a prompt of {_LONGEST_PROMPT} tokens at most")
    return can_copy(setup) and (setup.slots > _SERVED_SLOTS or setup.prompt_length > _LONGEST_PROMPT)


def shape_of(setup: Setup, method: str, arguments: dict[str, Any]) -> Shape:
    """Return the sizes and modes of an engine that would serve this setup."""
    return Shape(
        slots=max(setup.slots, len(setup.mix) + 1),
        vocabulary=setup.vocabulary,
        window=setup.window,
        context=min(setup.prompt_length, _LONGEST_PROMPT) + setup.length + setup.window + 1,
        method=method,
        sampled=setup.has_q,
        logprobs=setup.logprobs or "raw",
        dtype=setup.dtype,
        thinking_markers=setup.mix[0].thinking_markers,
        arguments=tuple(arguments.items()),
    )


class Admission(ABC):
    """Keeps the engine's request state and samplers for one chunk in step with the round loop's requests."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape) -> None:
        self._engine, self._setup, self._slots = engine, setup, shape.slots
        self._shape, self.parts = shape, dict[str, Any]()
        self._states = self.make("req_states")
        self.sampler = self.make("sampler")
        self._request = RequestMaker(engine.request_class, setup)
        self._takes_prompt = "prompt_len" in parameters(self.sampler.add_request)

    def make(self, part: str) -> Any:
        """Make one of the runner's parts, with the arguments that the runner gives it."""
        arguments = self._engine.runner.arguments(part, self._shape, self._setup.device, self.parts)
        with _zeros_on_first_use(self._setup):
            self.parts[part] = self._engine.classes[part](**arguments)
        return self.parts[part]

    @abstractmethod
    def admit(self, requests: Requests) -> None:
        """Bring the engine's state up to this round. Doing it again changes nothing."""

    def tables(self) -> dict[str, Tensor]:
        """Return the tables, by slot, that the runner gives its speculator."""
        states = self.sampler.sampling_states
        drafting = getattr(states, "draft_temperature", states.temperature)
        return {
            "temperature": states.temperature.gpu,
            "draft_temperature": drafting.gpu,
            "seed": states.seeds.gpu,
        }

    def _add_to_sampler(self, slot: int, trial: int, seed: int | None) -> None:
        prompt = [self._setup.prompt_length] if self._takes_prompt else []
        self.sampler.add_request(slot, *prompt, self._request(trial, seed))

    def _end_prefill(self, requests: Requests) -> None:
        """Make each prefill end before the first round's row 0, since the engine drafts only after it."""
        self._states.prefill_len.gpu.scatter_(0, requests.slot, (requests.start - requests.generated).int())


class OneByOne(Admission):
    """Admits each request as the runner does. One whose seed changes comes again, as after a preemption."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape) -> None:
        super().__init__(engine, setup, shape)
        self._known = torch.full((3, self._slots), -1, device=setup.device)  # trial, seed and output length
        if "repetition_penalty" in in_use(setup.mix):  # it reads the prompt, which a case's requests share
            earlier = [token % setup.vocabulary for token in range(setup.prompt_length)]
            self._add((slot, slot, _SEED, earlier) for slot in range(self._slots))

    def admit(self, requests: Requests) -> None:
        seeds = requests.seed if self._setup.seeded else torch.zeros_like(requests.seed)
        now = torch.stack([requests.trial, seeds, requests.generated])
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
        """Admit requests, each given as its slot, trial, seed, and the tokens of its prompt and output."""
        setup, states = self._setup, self._states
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
        """Run the engine's update for the last round. It waits until now, as a round may be replayed."""
        states, rows = self._states, torch.arange(self._setup.window + 1, device=gained.device)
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
        by_name(self._engine.post_update, offers)()


class InBulk(Admission):
    """Has the engine admit one request of each kind, and copies what that wrote to the others' slots."""

    def __init__(self, engine: V2Layout, setup: Setup, shape: Shape) -> None:
        super().__init__(engine, setup, shape)
        kinds = len(setup.mix)
        for kind in range(kinds):
            self._add_to_sampler(kind, kind, _SEED)
        self._seeds = self.sampler.sampling_states.seeds
        if (self._seeds.np[:kinds] != _SEED).any():
            raise not_copyable("doesn't store a request's seed as it is given")
        self._varying: list[tuple[Any, numpy.ndarray, numpy.ndarray]] = []
        for owner in _held(
            [self.sampler, self._states], type(self.sampler).__module__.partition(".")[0], set()
        ):
            for table in [owner.np] if _is_host_table(owner) else vars(owner).values():
                if isinstance(table, numpy.ndarray) and table.shape[:1] == (self._slots,):
                    if (table[:kinds] != table[0]).any():
                        self._varying.append((owner, table, table[:kinds].copy()))
                    elif (table[kinds] != table[0]).any():
                        table[:] = table[0]
            if _is_host_table(owner):
                owner.copy_to_uva()
        self._penalised = history_read(setup.mix).counts > 0

    def admit(self, requests: Requests) -> None:
        if self._varying:
            slots, kinds = requests.slot.cpu().numpy(), (requests.trial % len(self._setup.mix)).cpu().numpy()
            for owner, table, by_kind in self._varying:
                table[slots] = by_kind[kinds]
                if _is_host_table(owner):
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


def not_copyable(reason: str) -> Misfit:
    """Return the error for an engine whose requests can't be admitted in bulk."""
    return Misfit(
        f"The engine {reason}, so the adapter can't admit requests in bulk. "
        f"Give the case a `batch` of {_SERVED_SLOTS} or less.",
        code="source.misfit.admission",
    )


def _held(things: list[Any], package: str, seen: set[int]) -> Iterator[Any]:
    """Yield these objects, and all the engine's objects that they hold, down to its tables."""
    for thing in things:
        if isinstance(thing, list):
            yield from _held(thing, package, seen)
        elif id(thing) not in seen and type(thing).__module__.startswith(f"{package}."):
            seen.add(id(thing))
            if hasattr(thing, "__dict__"):
                yield thing
                if "gpu" not in vars(thing):
                    yield from _held(list(vars(thing).values()), package, seen)


def _is_host_table(thing: Any) -> bool:
    """Return whether it is a table that is written on the host, and then published to the device."""
    return hasattr(type(thing), "copy_to_uva") and "np" in vars(thing)


@contextmanager
def _zeros_on_first_use(setup: Setup) -> Iterator[None]:
    """Take new tables from NumPy, whose zeros cost nothing until they are written. Most never are."""
    eager = torch.zeros

    def zeros(*size: Any, dtype: Any = None, **more: Any) -> Tensor:
        if setup.device != "cpu" or dtype not in _NUMPY_TYPES or not size:
            return eager(*size, dtype=dtype, **more)
        return torch.from_numpy(numpy.zeros(size[0] if len(size) == 1 else size, _NUMPY_TYPES[dtype]))

    with replaced(torch, "zeros", zeros):
        yield


_NUMPY_TYPES = {torch.int32: numpy.int32, torch.int64: numpy.int64, torch.float32: numpy.float32}
