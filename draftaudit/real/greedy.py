"""Defines the `greedy` and `crowd` checks. Is each greedy token the reference's best, or nearly tied?

A token's *gap* is the reference's best logprob minus its own, given the audited text before it. So a harmless
flip doesn't end the comparison. *Noise* is the change in the top five's gaps when the reference sees the same
text in a batch of another size. A gap of more than twice the largest noise is corruption.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

from draftaudit.checks.finding import Finding
from draftaudit.checks.real_figures import Exhibit, GreedyFigures
from draftaudit.engines.openai_server.connection import ServerError
from draftaudit.engines.openai_server.drafts import DraftCounts
from draftaudit.engines.openai_server.server import Reply, Request, Server
from draftaudit.models.rollouts import Sampling, TopLogprobs
from draftaudit.real.exhibits import marked_side, replay_command, spelt

_LEAST_BAND = 1e-3
_PROBED_TEXTS, _PROBES = 8, 48
_WALKS = 4  # through one text, at most
_MOST_HIDDEN, _MOST_UNJUDGED = 0.5, 0.2  # shares, beyond which a pass would say too little
_BYSTANDERS = (Sampling(), Sampling(temperature=0.7, top_p=0.9), Sampling(temperature=1.3))


class Text(NamedTuple):
    """Holds a greedy reply of the audited server, with the reference's view of it."""

    place: str
    request: Request
    reply: Reply
    lists: list[TopLogprobs]
    """The reference's likeliest tokens at each position."""
    plain: Reply | None
    """The reply of the server without speculation."""

    @property
    def agreed(self) -> int:
        """The number of tokens with which both replies begin."""
        return common_length(self.reply.tokens, self.plain.tokens) if self.plain else 0

    @property
    def gaps(self) -> list[float | None]:
        """Each token's gap, or None where the reference is silent. An unlisted token's is at least this."""
        pairs, agreed = zip(self.reply.tokens, self.lists, strict=True), self.agreed
        return [0 if place < agreed else gap(listed, token) for place, (token, listed) in enumerate(pairs)]


class Noise(NamedTuple):
    changes: list[float]
    batch: int | None = None

    @property
    def largest(self) -> float:
        return max(self.changes, default=0)

    @property
    def typical(self) -> float:
        return math.sqrt(sum(change**2 for change in self.changes) / max(len(self.changes), 1))

    @property
    def band(self) -> float:
        return max(2 * self.largest, _LEAST_BAND)


class Study(NamedTuple):
    """Holds the greedy replies to requests that were sent in one way, and the noise that goes with it."""

    texts: list[Text]
    noise: Noise
    drafts: DraftCounts


def gap(listed: TopLogprobs, token: int) -> float | None:
    return max(listed.values()) - listed.get(token, min(listed.values())) if listed else None


def lead(listed: TopLogprobs) -> float:
    """Return the runner-up's gap."""
    best, second, *_ = sorted([*listed.values(), -math.inf, -math.inf], reverse=True)
    return best - second if listed else math.inf


def common_length(one: Sequence[int], other: Sequence[int]) -> int:
    return next(
        (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other))
    )


def changes(one: Sequence[TopLogprobs], other: Sequence[TopLogprobs]) -> list[float]:
    """Return how far the gaps of the top five differ between two scorings of the same positions."""
    found = []
    for first, second in zip(one, other, strict=False):
        shared = [
            token for token in sorted(first, key=first.__getitem__, reverse=True)[:5] if token in second
        ]
        # A forbidden token's logprob is a placeholder, and far below any that a flip could reach.
        found += [
            abs(first[shared[0]] - first[t] - second[shared[0]] + second[t])
            for t in shared[1:]
            if first[t] > -50
        ]
    return found


class Greedy:
    def __init__(self, on: Server, off: Server | None, progress: Callable[[str], None]) -> None:
        self._on, self._off, self._reference, self._progress = on, off, off or on, progress

    def alone(self, requests: dict[str, Request]) -> tuple[Study, Noise]:
        """Send the requests one at a time. Also return the noise of batches as large as a whole prefix."""
        with self._on.watching() as counted:
            replies = [
                self._first_reply(place, requests[place]) for place in self._counting(requests, "asking")
            ]
            drafts = counted()
        texts: list[Text] = []
        for place, reply in zip(self._counting(requests, "comparing"), replies, strict=True):
            request, afresh = requests[place], len(texts) < _PROBED_TEXTS
            texts.append(self._scored(place, request, reply, self._plain(request), afresh))

        drafty = sorted(texts, key=lambda text: -text.reply.drafts.drafted)[:4]
        window = drafts.window or self._on.window([text.request for text in drafty])
        decoding = [change for text in texts for change in _against(text, text.plain)]
        steps = self._probes(texts, window + 1) if window else []
        wide = Noise(decoding + steps + self._probes(texts, None))
        return Study(texts, Noise(decoding + steps, window + 1) if window else wide, drafts), wide

    def in_a_crowd(self, alone: Study, wide: Noise) -> Study:
        """Send the same requests together, among sampled ones of other lengths that come and go."""
        self._progress("greedy: in a crowd")
        crowd = []
        for number, (text, sampling) in enumerate(zip(alone.texts, cycle(_BYSTANDERS))):
            length = 1 + number * 7 % min(text.request.max_tokens, 24)
            crowd += [text.request, Request(alone.texts[-number].request.prompt, length, sampling)]
        with self._on.watching() as counted:
            replies = self._on.together(self._on.generate, crowd)[::2]
            drafts = counted()
        texts = [
            text._replace(reply=reply)
            if reply.tokens == text.reply.tokens
            else self._scored(text.place, text.request, reply, text.plain, False)
            for text, reply in zip(alone.texts, replies, strict=True)
        ]
        probed = alone.texts[:_PROBED_TEXTS]
        plains = self._reference.together(self._plain, [text.request for text in probed])
        crowded = [
            change for text, plain in zip(probed, plains, strict=True) for change in _against(text, plain)
        ]
        return Study(texts, Noise(wide.changes + crowded), drafts)

    def judge(self, study: Study, check: str) -> Finding:
        figures = _figures(study)
        finding, noise = Finding(status="pass", greedy=figures), study.noise
        suspects = [
            (text, n) for text in study.texts for n, size in enumerate(text.gaps) if (size or 0) > noise.band
        ]
        if sum(position == 0 for _, position in suspects) > max(2, len(study.texts) / 2) and self._off:
            reason = "most replies differ at their first token, before any draft. Serve one model on both"
            return finding.turned("inconclusive", reason, f"{check}.other-model")
        for text, position in suspects if noise.changes else ():
            if self._stays(text, position, noise):
                return self._accusation(finding, text, position, noise.band, check)
        blind = any(text.plain and text.gaps[text.agreed : text.agreed + 1] == [None] for text in study.texts)
        blind |= figures.unjudged >= _MOST_UNJUDGED * figures.tokens
        if blind or (suspects and not noise.changes):
            reason = "the reference gave too few top logprobs to tell a near tie from corruption"
            return finding.turned("inconclusive", reason, f"{check}.no-logprobs")
        if figures.flips and figures.hidden > _MOST_HIDDEN:
            reason = f"the reference is so noisy that it would hide {figures.hidden:.0%} of runner-up tokens"
            return finding.turned("inconclusive", reason, f"{check}.too-noisy")
        return finding

    def _counting(self, places: Collection[str], doing: str) -> Iterator[str]:
        for number, place in enumerate(places):
            self._progress(f"greedy: {doing}, {number:,} of {len(places):,} prompts done")
            yield place

    def _first_reply(self, place: str, request: Request) -> Reply:
        try:
            return self._on.generate(request)
        except ServerError as error:  # most often the prompt is too long for it
            error.args = (f"{place}: {error}",)
            raise

    def _plain(self, request: Request) -> Reply | None:
        if not self._off:
            return None
        return self._off.generate(request._replace(top_logprobs=self._off.list_size or None))

    def _scored(self, place: str, request: Request, reply: Reply, plain: Reply | None, afresh: bool) -> Text:
        """Score a reply. If it equals the plain one, that one's lists serve, unless `afresh`."""
        if (
            plain
            and not afresh
            and plain.tokens == reply.tokens
            and len(plain.top_logprobs) == len(reply.tokens)
        ):
            return Text(place, request, reply, plain.top_logprobs, plain)
        return Text(place, request, reply, self._reference.score(request.prompt, reply.tokens), plain)

    def _probes(self, texts: list[Text], batch: int | None) -> list[float]:
        """Score texts again in steps of `batch` tokens, or with None a whole prefix at a time."""
        usable = sorted((text for text in texts if any(text.lists)), key=lambda text: not any(text.gaps))
        found: list[float] = []
        probes = 0
        for walk, text in enumerate(usable * _WALKS):
            if walk >= _PROBED_TEXTS and probes >= (_PROBES if batch else _PROBES / 2):
                break
            self._progress(f"greedy: measuring the noise, {probes} probes done")
            length = len(text.lists)
            last = length - 1 - (walk * 5) % max(1, min(length // 3, batch or length))
            found += self._probe(text, last, batch)
            probes += max(1, last // batch) if batch else 1
        return found

    def _probe(self, text: Text, last: int, batch: int | None) -> list[float]:
        """Return the noise on a walk that ends at the reply's position `last`."""
        start = len(text.request.prompt)
        ends = [start + last]
        if batch and last >= batch:  # the prompt is one batch, as it was for the audited server
            ends = [start, *range(start + last, start, -batch)[::-1]]
        elif batch:  # only the prompt's end can fill a batch this early
            ends = [max(1, start + last - batch), start + last]
        lists = self._reference.walk(text.request.prompt + text.reply.tokens, ends)
        pairs = [
            (text.lists[end - start], listed) for end, listed in zip(ends, lists, strict=True) if end >= start
        ]
        return changes(*zip(*pairs, strict=True))

    def _stays(self, text: Text, position: int, noise: Noise) -> bool:
        """Whether a suspect's gap is still too large once the noise is measured on the way to it."""
        nearby = Noise(self._probe(text, position, noise.batch))
        return (text.gaps[position] or 0) > nearby.band

    def _accusation(self, finding: Finding, text: Text, position: int, band: float, check: str) -> Finding:
        tokens = text.reply.tokens[: position + 1]
        repeats = self._on.generate(text.request).tokens[: position + 1] == tokens
        undrafted = self._on.generate(Request(text.request.prompt + tokens[:-1], 1)).tokens == tokens[-1:]
        size = f"{'' if tokens[-1] in text.lists[position] else 'at least '}{text.gaps[position]:.3g}"
        sentences = [
            f"token {position + 1} of the reply to {text.place} is corrupt",
            f"Its logprob is {size} below the best token's, and noise explains at most {band:.3g}",
        ]
        if undrafted:
            sentences.append("The server picks it without drafts too, so look at its weights and its cache")
        if check == "crowd" and not repeats:
            sentences.append("The same request is right when it is alone")
        replay = "replays it" if repeats else "didn't give it a second time"
        sentences.append(f"report.html shows both texts, with the request, which {replay}")
        code = f"{check}.differs-without-drafts" if undrafted else f"{check}.corrupt-token"
        facts: dict[str, str | int] = {"prompt": text.place, "token": position + 1, "replays": int(repeats)}
        failed = finding.turned("fail", ". ".join(sentences), code, **facts)
        return failed.model_copy(update={"exhibit": self._side_by_side(text, position)})

    def _side_by_side(self, text: Text, position: int) -> Exhibit:
        listed, prompt = text.lists[position], text.request.prompt
        due = [*text.reply.tokens[:position], max(listed, key=listed.__getitem__)]
        if self._off and (left := len(text.reply.tokens) - len(due)):
            due += self._off.generate(Request(prompt + due, left)).tokens
        return Exhibit(
            prompt=spelt(self._on, prompt),
            sides=(
                marked_side("With speculation", self._on, text.reply.tokens, position),
                marked_side("The reference", self._on, due, position),
            ),
            replay=replay_command(self._on, text.request),
        )


def _against(text: Text, plain: Reply | None) -> list[float]:
    """Return the noise between a text's lists and those of a plain reply, as far as the two texts agree."""
    if plain is None or plain.top_logprobs is text.lists:
        return []
    return changes(text.lists[: common_length(text.reply.tokens, plain.tokens) + 1], plain.top_logprobs)


def _figures(study: Study) -> GreedyFigures:
    gaps = [size for text in study.texts for size in text.gaps]
    leads = [lead(listed) for text in study.texts for listed in text.lists if listed]
    # Without ids, a reply's tokens may be known only in part. That is no loss if its text is the plain one.
    differing = [text.reply for text in study.texts if not text.plain or text.plain.text != text.reply.text]
    unread = sum(max(0, reply.length - len(reply.tokens)) for reply in differing)
    return GreedyFigures(
        texts=len(study.texts),
        tokens=len(gaps) + unread,
        unjudged=gaps.count(None) + unread,
        differing=sum(
            text.reply.tokens != text.plain.tokens if text.plain else any(text.gaps) for text in study.texts
        ),
        flips=sum(map(bool, gaps)),
        largest_gap=max(filter(None, gaps), default=0),
        batch=study.noise.batch,
        band=study.noise.band if study.noise.changes else None,
        hidden=sum(size <= study.noise.band for size in leads) / max(len(leads), 1),
    )
