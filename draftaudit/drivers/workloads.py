"""Makes the requests for a chunk's trials, for an engine that runs its own loop."""

from typing import cast

import numpy as np
import torch

from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.parts import FixedProposal, PowerProposal
from draftaudit.cases.sampling import Parameters, in_use
from draftaudit.cases.schema import Case
from draftaudit.drivers.batch import trial_seeds
from draftaudit.drivers.chunks import Chunk
from draftaudit.loop import toy
from draftaudit.loop.messages import EngineRequest, Workload
from draftaudit.loop.traffic import LULL
from draftaudit.toy.chain import as_served, build_chain, logarithm

_NEIGHBOUR = Parameters(temperature=0.25, top_k=2)  # unlike any trial, in case it lingers in a slot
_EVERY = 4  # requests, there is a neighbour to abort
_TRICKLE = 16  # requests
_FAMILIES = 16  # of prompts that begin alike


def workload_of(case: Case, chunk: Chunk, with_toys: bool, most: int | None) -> tuple[Workload, list[int]]:
    """Return the requests for the chunk's trials, or for the first `most`, and the trial of each reply.

    A request for several samples may add later trials.
    """
    spec, mix, tops = case.engine or EngineSpec(), case.mix, case.wanted_logprobs
    rng, kinds = np.random.default_rng(chunk.seed), len(mix)
    # A request's `n` trials are of one kind, and neighbours in it, where the law looks for twins.
    firsts = [trial for trial in range(chunk.trials) if trial // kinds % spec.n == 0]
    noise = torch.Generator().manual_seed(chunk.seed)
    seeds = trial_seeds(case, chunk.first + torch.tensor(firsts), noise).tolist()
    plain = np.full((len(firsts), case.prompt.position + 1), case.prompt.token)
    prompts = (_filled(plain, case, spec, rng) if with_toys else plain).tolist()
    shared = EngineRequest(
        prompt=[],
        seed=None,
        parameters=mix[0],
        length=case.length,
        n=spec.n,
        stop_strings=tuple(map(toy.spelt, spec.stop_strings)),
    )
    requests, firsts = [], [trial for trial in firsts if trial < (most or chunk.trials)]
    for number, (trial, seed, prompt) in enumerate(zip(firsts, seeds, prompts, strict=False)):
        seed = None if case.seeds == "none" else seed
        kind, top = mix[trial % kinds], cast(int | None, tops[trial % len(tops)])
        arrives = _arrival(number, len(firsts))
        requests.append(
            shared._replace(prompt=prompt, seed=seed, parameters=kind, logprobs=top, arrives=arrives)
        )
        if "abort" in spec.events and number % _EVERY == 0:
            length, after = case.length + case.window.max, 1 + number // _EVERY % case.length
            requests.append(
                EngineRequest(
                    prompts[number - 1], number, _NEIGHBOUR, length, abort_after=after, arrives=arrives
                )
            )
    trials = [trial + sibling * kinds for trial in firsts for sibling in range(spec.n)]
    return Workload(requests, tables_of(case) if with_toys else None, chunk.seed), trials


def _arrival(number: int, requests: int) -> int:
    """Return the step at which a request arrives: alone, in a trickle, or in two waves after a lull."""
    if number < _TRICKLE:
        return LULL + number // 2 if number else 0
    return 2 * LULL + (0 if number < requests // 4 else 2)


def _filled(prompts: np.ndarray, case: Case, spec: EngineSpec, rng: np.random.Generator) -> np.ndarray:
    """Randomise the part of each prompt that the law ignores, so that no request passes for another."""
    vocabulary, (count, length) = toy.vocabulary_for(case.target.tokens), prompts.shape
    free = length - toy.ORDER
    if free > 0:
        prompts[:, :free] = rng.integers(toy.FILLERS, size=(count, free)) + vocabulary - toy.SPARE
        # An n-gram drafter needs the toy's own tokens here, but these parameters would read them too.
        if not {"repetition_penalty", "thinking_markers"} & set(in_use(case.mix)):
            own = rng.integers(case.target.tokens, size=(count, free))
            prompts[:, :free] = np.where(rng.random((count, free)) < 0.75, own, prompts[:, :free])
        if "cached-prefix" in spec.events:
            family = prompts[rng.integers(min(count, _FAMILIES), size=count)]
            alike = np.arange(length) < rng.integers(length // 3, 3 * length // 2 + 1, size=(count, 1))
            prompts = np.where(alike, family, prompts)
        toy.seal(prompts[:, :free], vocabulary)
    return prompts


def tables_of(case: Case) -> toy.ToyTables:
    """Return the logits of the case's target and proposal, as the engine's toys hold them."""
    target, tokens = build_chain(case).logits, case.target.tokens
    match spec := case.proposal:
        case FixedProposal():
            draft = np.eye(tokens)[np.resize(spec.next, tokens)]
        case PowerProposal():
            draft = np.where(np.isinf(target), -np.inf, np.nan_to_num(target, neginf=0) * spec.power)
        case _:
            draft = logarithm(rows) if (rows := getattr(spec, "rows", None)) else target
    return toy.ToyTables(as_served(target, case), as_served(draft, case))
