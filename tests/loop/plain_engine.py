"""A small engine in plain Python, with its own arithmetic, in which a test can plant faults."""

import math
import random
from types import SimpleNamespace

from draftaudit.cases.sampling import ORDER
from draftaudit.checks.scenario.features import FEATURES
from draftaudit.errors import Unsupported
from draftaudit.loop import toy
from draftaudit.loop.messages import TokenLogprobs
from draftaudit.loop.traffic import Output, Traffic


class PlainEngine:
    """Stands for an adapter and its engine. A round commits up to four tokens, each drawn from the target."""

    supported_features = {*FEATURES, "processed_logprobs"} - {"thinking_budget"}
    sampling_order = ORDER
    penalises_prompt = logprobs_follow_cuts = True
    raw_is_only_untempered = False

    def __init__(self, *faults):
        self.faults = faults

    def longest(self, case):
        return case.engine.context

    def reads_seeds(self, case):
        return True

    def boot_settings(self, case):
        return SimpleNamespace(**vars(case.engine) | {"speculator": case.engine.speculator or "plain"})

    def serve(self, case, workload):
        traffic, running, shared = Traffic(workload.requests), {}, random.Random(workload.seed)
        self.spec, self.table = case.engine, workload.toy.target.tolist()
        while running or traffic.has_more:
            for number, request in traffic.arrivals(is_idle=not running):
                if request.parameters.min_p and "refuses-min-p" in self.faults:
                    raise Unsupported("no min_p")
                rngs = [
                    shared if request.seed is None else random.Random(request.seed + i)
                    for i in range(request.n)
                ]
                running[number] = (
                    request,
                    [SimpleNamespace(rng=rng, tokens=[], told=[], end=None) for rng in rngs],
                )
            rounds = {
                (number, index): self._round(request, sample, crowd=len(running))
                for number, (request, samples) in running.items()
                for index, sample in enumerate(samples)
                if sample.end is None
            }
            traffic.stepped(rounds, overlaps=False)
            for number, (request, samples) in list(running.items()):
                if all(sample.end is not None for sample in samples):
                    traffic.ended(
                        number, (self._output(request, sample) for sample in running.pop(number)[1])
                    )
        replies = traffic.replies()
        steps = [step._replace(replays=int(self.spec.graphs is not False)) for step in replies.steps]
        return SimpleNamespace(replies=replies._replace(steps=steps))

    def _output(self, request, sample):
        return Output(
            sample.tokens, toy.spelt(sample.tokens[: sample.end]), sample.told if request.logprobs else None
        )

    def _round(self, request, sample, crowd):
        speculates = self.spec.speculator != "none" and bool(sample.tokens)
        had, count = len(sample.tokens), sample.rng.randint(1, 4) if speculates else 1
        if "stale-padding" in self.faults and self.spec.graphs is not False and crowd % 4 == 3:
            sample.rng.random()
        for _ in range(count):
            counted = sample.tokens[:had] if "penalty-skips-drafts" in self.faults else sample.tokens
            row = self._row(request, sample.tokens, counted)
            weights = [math.exp(value) for value in row]
            if "leans-to-even-ids" in self.faults and request.parameters.temperature:
                weights = [weight * (2 - token % 2) for token, weight in enumerate(weights)]
            token = sample.rng.choices(range(len(row)), weights)[0]
            token = token if request.parameters.temperature else row.index(max(row))
            sample.tokens.append(token)
            sample.told.append(TokenLogprobs(row[token], None, list(enumerate(row))))
        self._stop(request, sample, had)
        return 3 * speculates, count

    def _stop(self, request, sample, had):
        """End the sample at the first of its stops."""
        places, text = range(had + 1, min(len(sample.tokens), request.length) + 1), toy.spelt(sample.tokens)
        tokens = [(end, end) for end in places if sample.tokens[end - 1] in request.parameters.stop_tokens]
        strings = [
            (end, end - len(one))
            for end in places
            for one in request.stop_strings
            if text[:end].endswith(one)
        ]
        stops = strings or tokens if "strings-before-tokens" in self.faults else tokens + strings
        if stops or len(sample.tokens) >= request.length:
            end, sample.end = min(stops, key=lambda stop: stop[0], default=(request.length,) * 2)
            del sample.tokens[end:], sample.told[end:]

    def _row(self, request, output, counted):
        kind, text, size = (
            request.parameters,
            [*request.prompt[:1], *request.prompt, *output],
            len(self.table[0]),
        )
        logits = list(self.table[(text[-2] * size + text[-1]) % len(self.table)])
        state = 0
        for token in output if kind.grammar else ():
            state = kind.grammar[state][token]
        for token in range(size):
            value = logits[token] + kind.logit_bias.get(token, 0)
            if token in text:
                value = value / kind.repetition_penalty if value > 0 else value * kind.repetition_penalty
            value -= kind.presence_penalty * (token in output) + kind.frequency_penalty * counted.count(token)
            banned = (
                (kind.allowed_tokens and token not in kind.allowed_tokens)
                or (kind.grammar and token not in kind.grammar[state])
                or (token in kind.stop_tokens and len(output) < kind.min_tokens)
                or any((*output, token)[-len(word) :] == word for word in kind.bad_words)
            )
            logits[token] = -math.inf if banned else value / (kind.temperature or 1)
        chances = _normalised([math.exp(value) for value in logits])
        kept = [
            chance >= kind.min_p * max(chances)
            and sum(other > chance for other in chances) < (kind.top_k or size)
            and sum(other for other in chances if other > chance) < kind.top_p
            for chance in chances
        ]
        chances = _normalised(
            [chance * (keep or not kind.temperature) for chance, keep in zip(chances, kept, strict=True)]
        )
        return [math.log(chance) if chance else -math.inf for chance in chances]


def _normalised(weights):
    return [weight / sum(weights) for weight in weights]
