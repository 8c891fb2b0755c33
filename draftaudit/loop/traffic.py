"""Says when each request of a workload arrives, and records what the engine's scheduler does with them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from draftaudit.backends import graphs
from draftaudit.errors import ContractBreach
from draftaudit.loop.messages import EngineRequest, Replies, Reply, Step, TokenLogprobs

Sample = tuple[int, int]
"""A request's place in the workload, and which of its `n` samples is meant."""
LULL = 10_000
"""So many steps that the engine falls idle between arrivals that are this far apart."""
_PATIENCE = 2000  # steps in which no request ends


class Output(NamedTuple):
    """Holds what a client gets for one sample."""

    tokens: list[int]
    text: str | None = None
    logprobs: list[TokenLogprobs] | None = None


@dataclass
class Course:
    """Records what the scheduler has done with one sample. The fields are those of `Reply`."""

    rounds: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    drafts: list[int] = field(default_factory=list)
    cached: int = 0
    preemptions: int = 0
    reused_slot: bool = False


class Traffic:
    """Plays the clients of one workload. Its clock is the engine's steps, so a workload repeats exactly."""

    def __init__(self, requests: Sequence[EngineRequest]) -> None:
        self.requests = list(requests)
        self.courses: dict[Sample, Course] = defaultdict(Course)
        self._unsent = sorted(range(len(requests)), key=lambda number: requests[number].arrives)
        self._outputs: dict[int, Sequence[Output]] = {}
        self._steps: list[Step] = []
        self._clock = self._waited = 0
        self._replays = graphs.replays()

    @property
    def has_more(self) -> bool:
        """Whether some request is still to arrive."""
        return bool(self._unsent)

    def arrivals(self, is_idle: bool) -> list[tuple[int, EngineRequest]]:
        """Return the requests to send before the next step, each with its number and its whole prompt."""
        self._waited += 1
        if self._waited > _PATIENCE:
            raise ContractBreach(f"no request ended in {_PATIENCE:,} steps of the engine")
        due: list[int] = []
        for number in self._unsent:
            request = self.requests[number]
            is_ready = request.continues is None or request.continues in self._outputs
            if is_idle and is_ready and not due:
                self._clock = max(self._clock, request.arrives)
            if request.arrives > self._clock and (due or not is_idle):
                break
            if is_ready:
                due.append(number)
        if is_idle and self._unsent and not due:
            raise ContractBreach("the engine is idle, and a request that it was sent has had no reply")
        sent = set(due)
        self._unsent = [number for number in self._unsent if number not in sent] if due else self._unsent
        return [(number, self._with_whole_prompt(number)) for number in due]

    def stepped(self, rounds: Mapping[Sample, tuple[int, int]], overlaps: bool) -> None:
        """Record a step. `rounds` has the drafts that each sample verified, and the tokens that it got."""
        for sample, (drafts, committed) in rounds.items():
            course = self.courses[sample]
            course.rounds.append(committed)
            course.steps.append(len(self._steps))
            course.drafts.append(drafts)
        before, self._replays = self._replays, graphs.replays()
        self._steps.append(Step(len(rounds), overlaps, self._replays - before))
        self._clock += 1

    def aborted(self) -> None:
        """Record that the engine was told to abort a request after the latest step."""
        self._steps[-1] = self._steps[-1]._replace(aborts=True)

    def ended(self, number: int, outputs: Iterable[Output]) -> None:
        """Record the outputs of all of a request's samples."""
        self._outputs[number] = list(outputs)
        self._waited = 0

    def replies(self) -> Replies:
        replies = [
            Reply(
                request=number, prompt=request.prompt, **output._asdict(), **vars(self.courses[number, index])
            )
            for number, request in enumerate(self.requests)
            if request.abort_after is None
            for index, output in enumerate(self._outputs.get(number, ()))
        ]
        return Replies(replies, self._steps)

    def _with_whole_prompt(self, number: int) -> EngineRequest:
        request = self.requests[number]
        if (earlier := request.continues) is not None:
            text = [*self.requests[earlier].prompt, *self._outputs[earlier][0].tokens]
            request = self.requests[number] = request._replace(prompt=text + request.prompt)
        return request
