"""Names what happened to a request in an engine's loop, from the record of its steps."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from draftaudit.loop.messages import Reply, Step


def events_of(reply: Reply, steps: Sequence[Step], context: int) -> Iterator[str]:
    """Yield the events of the scheduler that the request met. `context` is the engine's longest."""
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
        "full-context": prompt + len(reply.tokens) >= context - 2,  # an engine may keep a place or two free
        "graph-replay": any(step.replays for step in own[decoding]),
    }
    yield from (event for event, holds in happened.items() if holds)


def verified(replies: Sequence[Reply]) -> tuple[int, int, int]:
    """Return the numbers of request-rounds that had drafts, of those drafts, and of the accepted ones."""
    rounds = [
        (drafts, committed)
        for reply in replies
        for drafts, committed in zip(reply.drafts, reply.rounds, strict=True)
        if drafts and committed
    ]
    return len(rounds), sum(drafts for drafts, _ in rounds), sum(committed - 1 for _, committed in rounds)
