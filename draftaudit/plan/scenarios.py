"""Draws the engine's settings for a generated scenario, and chooses the scenarios that `--explore` tries."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterator

from draftaudit.cases.parts import FixedProposal, FixedWindow, SampledProposal
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case, Suite
from draftaudit.drivers.variants import changed, with_engine
from draftaudit.verifiers.loading import adapter_class

_WINDOWS, _SLOTS, _CONTEXTS = (1, 2, 3, 3, 5, 7), (4, 8, 16, 64), (64, 96, 128)
_MARKERS = ((0,), (2, 1))
_CANDIDATES = 8
_NAME = re.compile(r"(?P<prefix>.*)scenario-(?P<number>[0-9]{1,9})")


def drawn(case: Case) -> Case:
    """Return the case with a value for each setting that it leaves to its `engine.scenario`."""
    if not (spec := case.engine) or spec.scenario is None:
        return case
    if not (loop := adapter_class(case.verifier.adapter)).speculators:
        return case  # its driver will refuse it
    rng = random.Random(spec.scenario)
    window, slots, context = rng.choice(_WINDOWS), spec.slots or rng.choice(_SLOTS), rng.choice(_CONTEXTS)
    if isinstance(case.window, FixedWindow) and not case.is_tree:
        case = changed(case, window=FixedWindow(max=min(window, case.window.max)))
    # An engine may give a real model much larger blocks, which need the whole context.
    if "context" in spec.model_fields_set or spec.model != "toy":
        context = spec.context
    rows = slots * (case.window.max + 1)
    settings = {
        "scheduling": rng.choice(("default", "default", "sync")),
        "slots": slots,
        # The first is too small for a round of every slot, but leaves room for a drafter's own rows.
        "token_budget": rng.choice((rows - slots + case.window.max + 2, rows + 24, None)),
        "memory": rng.choice((context + 4 * slots + 32, context + 16 * slots, None)),
        "context": context,
        "prefix_cache": rng.choice((None, None, None, False)),
    }
    if "speculator" not in spec.model_fields_set and not case.is_tree:
        speculator = rng.choice(loop.speculators)
        settings["speculator"] = speculator
        case = _with_drawn_drafts(case, has_q=speculator not in loop.without_q, rng=rng)
    return with_engine(
        case, **{key: value for key, value in settings.items() if key not in spec.model_fields_set}
    )


def _with_drawn_drafts(case: Case, has_q: bool, rng: random.Random) -> Case:
    """Draw how drafts are made and verified, and what the model and its clients ask of the engine's boot."""
    tokens, drafts = range(case.target.tokens), rng.random() if has_q else 0
    if drafts < 0.25:
        following = tuple(rng.choice(tokens) for _ in tokens)
        case = changed(case, proposal=FixedProposal(kind="fixed", next=following))
    elif rng.random() < 0.25 and "method" not in case.model_fields_set:
        case = changed(case, method="block")
    if drafts > 0.6:  # a q that favours the next id, so that a draft which isn't from its q shows
        rest = 0.5 / len(tokens)
        rows = tuple(tuple(rest + 0.5 * (id == (last + 1) % len(tokens)) for id in tokens) for last in tokens)
        case = changed(case, proposal=SampledProposal(kind="sampled", rows=rows))
    if in_use(case.mix) or case.logprobs:
        return case
    if rng.random() < 0.25 and case.target.tokens > 2:
        case = changed(case, thinking_markers=(_MARKERS,))
    return changed(case, logprobs=rng.choice((None, "raw", "processed")))


def templates(suite: Suite) -> list[Case]:
    """Return the suite's scenarios that leave every setting to their seed, one for each verifier."""
    found = {
        (case.verifier, match["prefix"]): case
        for case in reversed(suite.cases)
        if (match := _NAME.fullmatch(case.name))
        and case.engine
        and case.engine.model_fields_set == {"scenario"}
    }
    return list(found.values())


def renumbered(template: Case, number: int) -> Case:
    """Return the scenario with this number, on the verifier and the toy of the `template`."""
    name = f"{template.name.rpartition('-')[0]}-{number}"
    return with_engine(changed(template, name=name, optional=True), scenario=number)


def named_scenarios(suite: Suite, names: Collection[str]) -> Iterator[tuple[Case, Case]]:
    """Yield each scenario that `--explore` would call by one of these names, with its template."""
    for name in names:
        if name not in suite.places and (match := _NAME.fullmatch(name)):
            scenarios = (
                (renumbered(template, int(match["number"])), template) for template in templates(suite)
            )
            yield from ((case, template) for case, template in scenarios if case.name == name)


def most_promising(template: Case, rng: random.Random, wanted: Collection[str], tried: Counter[str]) -> Case:
    """Return a new scenario, with a speculator that has seldom been `tried`.

    Of those, it takes one whose settings can bring about many of the `wanted` events.
    """

    def promise(case: Case) -> tuple[int, int]:
        assert case.engine
        spec = case.engine
        enables = {
            "preemption": spec.memory,
            "chunked-prefill": spec.token_budget,
            "sat-out": spec.token_budget,
            "no-drafts": spec.token_budget,
            "overlap": spec.scheduling != "sync",
            "cached-prefix": spec.prefix_cache is None,
            "one-token-tail": spec.prefix_cache is None,
            "budget-in-round": case.mix[0].thinking_markers,
        }
        return -tried[str(spec.speculator)], sum(bool(enables.get(event)) for event in wanted)

    return max((drawn(renumbered(template, rng.randrange(10**9))) for _ in range(_CANDIDATES)), key=promise)
