"""Names what happened to a request in an engine's loop, from the record of its steps."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import accumulate, pairwise

from draftaudit.cases.sampling import Parameters, history_read
from draftaudit.drivers.endings import Ending
from draftaudit.loop.messages import Reply, Step
from draftaudit.toy.history import Thought


def events_of(reply: Reply, steps: Sequence[Step], longest: int) -> Iterator[str]:
    """Yield the events of the scheduler that the request met. A context has at most `longest` tokens."""
    if not reply.steps:
        return
    own, prompt = [steps[number] for number in reply.steps], len(reply.prompt)
    first_token = next((place for place, committed in enumerate(reply.rounds) if committed), 0)
    decoding = slice(first_token + 1, None)
    gaps = (range(last + 1, then) for last, then in pairwise(reply.steps[first_token:]))
    happened = {
        "reused-slot": reply.reused_slot,
        "preemption": reply.preemptions,
        "chunked-prefill": first_token,
        "cached-prefix": reply.cached,
        "overlap": any(step.overlaps for step in own[decoding]),
        "abort": any(step.aborts for step in steps[reply.steps[0] : reply.steps[-1]]),
        "late-arrival": reply.steps[0] > 0 and steps[reply.steps[0] - 1].requests and own[0].requests > 1,
        "lone-request": any(step.requests == 1 for step in own[decoding]),
        "sat-out": not reply.preemptions and any(steps[number].requests for gap in gaps for number in gap),
        "no-drafts": any(reply.drafts) and not all(reply.drafts[decoding]),
        "one-token-prompt": prompt == 1,
        "one-token-tail": 0 < reply.cached == prompt - 1,
        "full-context": prompt + len(reply.tokens) >= longest,
        "graph-replay": any(step.replays for step in own[decoding]),
    }
    yield from (event for event, holds in happened.items() if holds)


def events_in_rounds(reply: Reply, kind: Parameters, ending: Ending) -> Iterator[str]:
    """Yield the events in which something about the request changed before the last token of a round."""
    edges, end = {0, *accumulate(reply.rounds)}, ending.tokens
    if end not in edges and end < max(edges):
        yield f"{ending.cause}-in-round"
    if kind.min_tokens < end and kind.min_tokens not in edges:
        yield "min-tokens-in-round"
    if kind.thinking_budget:
        after = partial(Thought.after, reads=history_read([kind]))
        thoughts = accumulate(reply.tokens[: end - 1], after, initial=reduce(after, reply.prompt, Thought()))
        if any(thought.forces(kind) >= 0 and place not in edges for place, thought in enumerate(thoughts)):
            yield "budget-in-round"


def verified(replies: Sequence[Reply]) -> tuple[int, int, int]:
    """Return the numbers of request-rounds that had drafts, of those drafts, and of the accepted ones."""
    rounds = [
        (drafts, committed)
        for reply in replies
        for drafts, committed in zip(reply.drafts, reply.rounds, strict=True)
        if drafts and committed
    ]
    return len(rounds), sum(drafts for drafts, _ in rounds), sum(committed - 1 for _, committed in rounds)
