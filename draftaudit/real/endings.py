"""Defines the checks of where a reply ends, and of its stream.

Near ties make greedy replies differ for no fault. So most of these checks ask for *passages*: stretches of
greedy text with no near tie, whose every token, and so whose every ending, is known beforehand.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import Exhibit, Side
from draftaudit.engines.openai_server.server import Request, Server
from draftaudit.real.exhibits import replay_command, shown, spelt
from draftaudit.real.greedy import Text, gap, lead

ASK_FOR_A_CONTROL = "Give --without, to see whether speculation is the cause"
_SHORTEST, _LONGEST = 4, 12  # tokens of a passage
_TRIED, _KEPT = 12, 2  # passages


class Passage(NamedTuple):
    place: str
    prompt: list[int]
    tokens: list[int]
    texts: list[str]
    """The text of its first n tokens, from n = 0."""


class Seen(NamedTuple):
    """Holds what a client sees of a reply. A stream shows only text."""

    text: str
    length: int | None = None
    tokens: list[int] | None = None


class Question(NamedTuple):
    request: Request
    answers: list[Seen]
    """The replies that are right."""
    stream: bool = False


def find_passages(on: Server, texts: Sequence[Text], band: float) -> list[Passage]:
    """Return a few passages that the server gives as expected, those with the most accepted drafts first."""
    stretches = []
    for text in texts:
        tokens = text.reply.tokens[: len(text.reply.tokens) - text.reply.stopped]  # an end token has no text
        clear = [
            not gap(listed, token) and lead(listed) > 1.5 * band
            for token, listed in zip(tokens, text.lists, strict=False)
        ]
        runs = [list(run) for is_clear, run in groupby(range(len(clear)), clear.__getitem__) if is_clear]
        # A late stretch is the likeliest to have drafts that copy earlier text.
        stretches.append((max(reversed(runs), key=len, default=[]), text))
    found = []
    for run, text in sorted(stretches, key=lambda pair: -len(pair[0]))[:_TRIED]:
        if len(run := run[-_LONGEST:]) < _SHORTEST:
            continue
        prompt, tokens = (
            text.request.prompt + text.reply.tokens[: run[0]],
            text.reply.tokens[run[0] : run[-1] + 1],
        )
        with on.watching() as counted:
            reply = on.generate(Request(prompt, len(tokens)))
            accepted = counted().accepted
        # A tokenizer may spell a text's first token in another way, so the prompt's end goes before it.
        spellings = [on.spell(prompt[-2:] + tokens[:n]) for n in range(len(tokens) + 1)]
        spelled = [spelling.removeprefix(spellings[0]) for spelling in spellings]
        is_whole = "\ufffd" not in "".join(spelled) and reply.text.startswith(spelled[-1])
        if is_whole and reply.tokens[: len(tokens)] == tokens:
            found.append((accepted, Passage(text.place, prompt, tokens, spelled)))
    return [passage for _, passage in sorted(found, key=lambda pair: -pair[0])[:_KEPT]]


def limits(passage: Passage) -> Iterator[Question]:
    """Ask for each length, so that `max_tokens` falls at every place of a round."""
    for length in range(1, len(passage.tokens) + 1):
        yield Question(
            Request(passage.prompt, length), [Seen(passage.texts[length], length, passage.tokens[:length])]
        )


def stop_strings(passage: Passage) -> Iterator[Question]:
    """Ask to stop at strings that end in each token, and begin inside the one before."""
    whole = passage.texts[-1]
    for before, after in zip(passage.texts[1:], passage.texts[2:], strict=False):
        if (stop := after[max(len(before) - 2, 0) :]).strip():
            length = next(n for n, text in enumerate(passage.texts) if stop in text)
            answer = Seen(whole[: whole.index(stop)], length, passage.tokens[:length])
            yield Question(Request(passage.prompt, len(passage.tokens), stop=stop), [answer])


def stop_tokens(passage: Passage) -> Iterator[Question]:
    for token in dict.fromkeys(passage.tokens):
        length = passage.tokens.index(token) + 1
        answers = [
            Seen(text, length, passage.tokens[:length]) for text in passage.texts[length - 1 : length + 1]
        ]
        yield Question(Request(passage.prompt, len(passage.tokens), stop_token=token), answers)


def streams(passage: Passage) -> Iterator[Question]:
    for question in (*list(limits(passage))[::-3], *list(stop_strings(passage))[::-2]):
        yield Question(question.request, [Seen(answer.text) for answer in question.answers], stream=True)


QUESTIONS: dict[str, tuple[Callable[[Passage], Iterator[Question]], str]] = {
    "max-tokens": (limits, "a reply doesn't end at `max_tokens`"),
    "stop-strings": (stop_strings, "a reply doesn't end at its stop string"),
    "stop-tokens": (stop_tokens, "a reply doesn't end at its stop token"),
    "stream": (streams, "a streamed reply isn't the whole one"),
}


def ask(check: str, passages: Sequence[Passage], on: Server, off: Server | None) -> Finding:
    """Put one kind of question. A wrong answer is a fault of speculation only if `off` answers otherwise."""
    questions, problem = QUESTIONS[check]
    asked = [(passage, question) for passage in passages for question in questions(passage)]
    if not asked:
        reason = "no reply had a stretch without near ties that could be asked for again. Give other prompts"
        return Finding(status="inconclusive", reason=reason, code=f"{check}.no-passage")
    finding = Finding(status="pass")
    for passage, question in asked:
        seen = _seen(on, question)
        if _is_right(seen, question):
            continue
        plain = off and _seen(off, question)
        if plain == seen:
            continue
        right = question.answers[0]
        reason = f"{problem}: it has {_size(seen)}, where {_size(right)} are due"
        if plain and _is_right(plain, question):
            finding = finding.turned("fail", f"{reason}. Without speculation it is right", f"{check}.differs")
        else:
            advice = "The reference is wrong in another way" if off else ASK_FOR_A_CONTROL
            finding = finding.turned("inconclusive", f"{reason}. {advice}", f"{check}.unexplained")
        exhibit = Exhibit(
            prompt=spelt(on, passage.prompt),
            sides=(
                Side(label="With speculation", before=shown(on, seen.text)),
                Side(label="Due", before=shown(on, right.text)),
            ),
            replay=replay_command(on, question.request, question.stream),
        )
        finding = finding.model_copy(update={"exhibit": exhibit})
        if finding.status == "fail":
            break
    return finding


def at_end_token(texts: Sequence[Text]) -> Finding:
    """Check that whole replies end at the model's end token, and neither before nor after it."""
    replies = [
        reply for text in texts for reply in (text.plain or text.reply,) if reply.stopped and reply.tokens
    ]
    ends = {reply.tokens[-1] for reply in replies}
    for text in texts:
        tokens = text.reply.tokens
        plain = text.plain.tokens if text.plain else tokens
        if len(tokens) != len(plain) and text.agreed == min(len(tokens), len(plain)):
            way = "early" if len(tokens) < len(plain) else "late"
            reason = f"the reply to {text.place} ends {way}: after {len(tokens)} tokens, and not {len(plain)}"
            return Finding(status="fail", reason=reason, code=f"ending.{way}", facts={"prompt": text.place})
        if text.plain and ends.intersection(tokens[:-1]).difference(plain[:-1]):
            reason = f"the reply to {text.place} goes on after the model's end token"
            return Finding(status="fail", reason=reason, code="ending.late", facts={"prompt": text.place})
    if not ends or not texts[0].plain:
        why = (
            "there is no server without speculation to compare with"
            if ends
            else "no reply came to an end token"
        )
        return Finding(status="skipped", reason=why, code="skipped.hidden")
    return Finding(status="pass")


def _seen(server: Server, question: Question) -> Seen:
    if question.stream:
        return Seen(server.stream(question.request))
    reply = server.generate(question.request)
    return Seen(reply.text, reply.length or None, reply.tokens if server.has_ids else None)


def _is_right(seen: Seen, question: Question) -> bool:
    return any(
        all(got is None or got == due for got, due in zip(seen, answer, strict=True))
        for answer in question.answers
    )


def _size(seen: Seen) -> str:
    tokens = len(seen.tokens) if seen.tokens is not None and len(seen.tokens) != seen.length else seen.length
    return f"{'' if tokens is None else f'{tokens} tokens and '}{len(seen.text)} characters"
