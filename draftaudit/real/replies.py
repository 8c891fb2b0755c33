"""Defines the checks of a reply's logprobs, of its randomness and of its reasoning tags."""

import re
from collections.abc import Sequence

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import Exhibit, Side
from draftaudit.engines.openai_server.server import Reply, Request, Server, unless_refused
from draftaudit.models.rollouts import Sampling, TopLogprobs
from draftaudit.real.endings import ASK_FOR_A_CONTROL
from draftaudit.real.exhibits import marked_side, replay_command, shown, spelt
from draftaudit.real.greedy import Text

_TEXTS, _LISTED = 4, 5
_LEAST_ERROR = 0.05
_FLUKES = 2  # wrong logprobs, which the noise's long tail might explain
_NO_CHANCE = -20  # a logprob
_QUESTIONS = ("What is 2 + 3? Answer in a word.", "Say hello.", "What colour is snow? Answer in a word.")
_THOUGHT = 2048  # tokens
_TAG = re.compile(r"</?(think|thinking|reasoning|seed:think)>|\[/?THINK\]|<\|(channel|message|end)\|>")


def logprobs(texts: Sequence[Text], on: Server, reference: Server, band: float) -> Finding:
    """Compare the logprobs of whole replies with the reference's for the same tokens."""
    answers = False
    with unless_refused():
        answers = bool(on.generate(Request(texts[0].request.prompt, 1, top_logprobs=1)))
    if not answers and reference is not on and reference.list_size:
        reason = "only the server without speculation gives logprobs"
        return Finding(status="inconclusive", reason=reason, code="logprobs.refused")
    if not answers or not reference.list_size:
        return skipped("a server gives no logprobs")
    tolerance, judged = max(2 * band, _LEAST_ERROR), 0
    wrong: dict[str, list[tuple[Text, Request, Reply, int]]] = {"placeholder": [], "missing": [], "value": []}
    for text in sorted(texts, key=lambda text: -text.reply.drafts.accepted)[:_TEXTS]:
        request = text.request._replace(top_logprobs=min(_LISTED, on.list_size or _LISTED))
        reply = on.generate(request)
        lists = (
            text.lists if reply.tokens == text.reply.tokens else reference.score(request.prompt, reply.tokens)
        )
        # Some servers list no entry for a token that ends inside a character, or for the end token.
        lacking = len(reply.tokens) - len(reply.logprobs)
        if on.has_ids and (lacking if on.lists_every_token else lacking > 1 and reply.text.isascii()):
            wrong["missing"].append((text, request, reply, min(len(reply.logprobs), len(reply.tokens) - 1)))
        for place, entry in enumerate(
            zip(reply.tokens, reply.logprobs, reply.top_logprobs, lists, strict=False)
        ):
            judged += bool(entry[-1])
            if kind := _wrong_in(*entry, tolerance):
                wrong[kind].append((text, request, reply, place))

    problems = {
        "placeholder": "have the logprob 0 and no list of top logprobs, as if each had been certain",
        "missing": "lack their logprob or their list of top logprobs",
        "value": f"have a logprob that is off by more than {tolerance:.2g}, which noise doesn't explain",
    }
    for kind, found in wrong.items():
        if found:
            text, request, reply, place = found[0]
            reason = f"{len(found):,} of {judged:,} tokens {problems[kind]}"
            exhibit = Exhibit(
                prompt=spelt(on, request.prompt),
                sides=(marked_side("With speculation", on, reply.tokens, place),),
                replay=replay_command(on, request),
            )
            return Finding(
                status="inconclusive" if kind == "value" and len(found) <= _FLUKES else "fail",
                reason=f"{reason}. The first is token {place + 1} of the reply to {text.place}",
                code=f"logprobs.{kind}",
                facts={"tokens": len(found)},
                exhibit=exhibit,
            )
    if not judged:
        return Finding(status="inconclusive", reason="no logprob could be compared", code="logprobs.none")
    return Finding(status="pass")


def _wrong_in(
    token: int, own: float | None, listed: TopLogprobs, due: TopLogprobs, tolerance: float
) -> str | None:
    if not due:
        return None
    if own is None or not listed:
        return "placeholder" if own == 0 else "missing"
    floor = min(due.values())  # no unlisted token is above it
    errors = (
        abs(value - due[other]) if other in due else value - floor
        for other, value in (*listed.items(), (token, own))
        if max(value, due.get(other, floor)) > -50
    )
    return "value" if max(errors, default=0) > tolerance else None


def unseeded(texts: Sequence[Text], on: Server, off: Server | None) -> Finding:
    """Check that two requests with no seed don't get a text in common that chance can't explain."""

    def repeats(server: Server, request: Request) -> bool:
        first, second = (server.generate(request).tokens for _ in range(2))
        lists = (off or on).score(request.prompt, first) if first == second else []
        return (
            sum(
                listed.get(token, min(listed.values()))
                for token, listed in zip(first, lists, strict=False)
                if listed
            )
            < _NO_CHANCE
        )

    for text in texts[-2:]:
        request = Request(text.request.prompt, min(32, text.request.max_tokens), Sampling())
        if repeats(on, request):
            reason = "two requests with no seed got the same sampled text, which chance can't explain"
            if off and not repeats(off, request):
                return Finding(
                    status="fail", reason=f"{reason}. Without speculation they differ", code="unseeded.same"
                )
            return Finding(
                status="inconclusive",
                reason=f"{reason}. Start the server with no fixed seed",
                code="unseeded.fixed",
            )
    return Finding(status="pass")


def reasoning(on: Server, off: Server | None) -> Finding:
    """Check that a chat's reasoning is parted from its answer in the same place, streamed or whole."""
    thinks = False
    with unless_refused():
        thinks = any(server.chat(_QUESTIONS[0], 32, stream=True)[0] for server in filter(None, (off, on)))
    if not thinks:
        return skipped("the server gives no reasoning apart from its answer")
    compared = 0
    clipped: list[str] = []
    for question in _QUESTIONS:
        whole, streamed = (on.chat(question, _THOUGHT, stream) for stream in (False, True))
        plain = off and [off.chat(question, _THOUGHT, stream) for stream in (False, True)]
        pairs = [(streamed, whole), *([(whole, plain[0])] if plain else [])]
        compared += any(
            other[1].strip() and _squeezed("".join(one)) == _squeezed("".join(other)) for one, other in pairs
        )
        for one, other in pairs:
            problem = _misparted(one, other)
            if not problem or (plain and _misparted(plain[1], plain[0]) == problem):
                continue
            # A near tie might drop a few characters once, but not in two chats.
            if problem == "clipped" and not set(clipped) - {question}:
                clipped.append(question)
                continue
            return _misparting(problem, question, one, other, on, sure=bool(off))
    if clipped or not compared:
        reason = "chats that should be the same differed, or never came to an answer"
        return Finding(status="inconclusive", reason=reason, code="reasoning.not-compared")
    return Finding(status="pass")


def _misparted(one: tuple[str, str], other: tuple[str, str]) -> str | None:
    """Say how one chat's reasoning and answer differ from another's, if they differ only where they meet."""
    if bool(_TAG.search("".join(one))) != bool(_TAG.search("".join(other))):
        return "tag"
    (thought, answer), (its_thought, its_answer) = (map(_squeezed, chat) for chat in (one, other))
    if (thought, answer) == (its_thought, its_answer):
        return None
    if thought + answer == its_thought + its_answer:
        return "moved"
    return "clipped" if its_thought.startswith(thought) and its_answer.endswith(answer) else None


def _misparting(
    problem: str, question: str, one: tuple[str, str], other: tuple[str, str], on: Server, sure: bool
) -> Finding:
    reason = {
        "tag": "a reasoning tag shows in a chat's text",
        "moved": "part of a chat is on the wrong side of the end of its reasoning",
        "clipped": "chats lose text where their reasoning ends",
    }[problem]
    labels = ("One reply, with its reasoning marked", "Another to the same request")
    sides = (
        Side(label=label, marked=shown(on, chat[0]), after=shown(on, chat[1]))
        for label, chat in zip(labels, (one, other), strict=True)
    )
    return Finding(
        status="fail" if sure else "inconclusive",
        reason=f"{reason}. {'Without speculation that is right' if sure else ASK_FOR_A_CONTROL}",
        code=f"reasoning.{problem}",
        exhibit=Exhibit(prompt=question, sides=tuple(sides)),
    )


def _squeezed(text: str) -> str:
    return "".join(text.split())


def skipped(reason: str) -> Finding:
    return Finding(status="skipped", reason=reason, code="skipped.hidden")
