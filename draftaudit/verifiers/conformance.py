"""Tests that an adapter keeps to the protocol. Call `check_adapter` from a test of your own adapter.

It is a test of the adapter, not an audit of the engine. The rounds have only one right answer, since all of
a row's probability is on one token, so a wrong answer means that something was put in the wrong place.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from draftaudit.backends import Backend, fastest, open_backend
from draftaudit.cases.parts import VerifierSpec
from draftaudit.cases.sampling import Parameters
from draftaudit.cases.schema import Case
from draftaudit.errors import Unsupported
from draftaudit.rounds import Outcome, Requests, Round, Sampling, TreeOutcome, Window
from draftaudit.verifiers import loading
from draftaudit.verifiers.loading import LoadedEngine
from draftaudit.verifiers.protocol import Verifier, WholeEngine
from draftaudit.verifiers.shared import parameters_in_use
from draftaudit.verifiers.traits import Setup

_REQUESTS = 24
_PLAIN = Setup("standard", 5, 3, _REQUESTS + 7, "cpu", "float32", (Parameters(),), has_q=True, careful=True)
_MODES: dict[str, dict[str, Any]] = {
    "plain": {},
    "block": {"method": "block"},
    "ragged": {"ragged": True},
    "dead rows": {"ragged": True, "dead_rows": True},
    "capped": {"capped": True},
    "engine noise": {"engine_noise": True},
    "engine q": {"engine_noise": True, "engine_q": True},
    "padded q": {"q_padding": 3},
    "bfloat16": {"dtype": "bfloat16"},
    "greedy": {"mix": (Parameters(temperature=0),)},
    "mixed temperatures": {"mix": (Parameters(temperature=0), Parameters(temperature=0.5), Parameters())},
    "truncation": {"mix": (Parameters(top_k=2), Parameters(top_p=0.5), Parameters())},
    "padded logits": {"logit_padding": 3},
    "unseeded": {"seeded": False},
    "min-p": {"mix": (Parameters(min_p=0.1),)},
    "penalties": {"mix": (Parameters(repetition_penalty=1.1, presence_penalty=0.2), Parameters())},
}
_CYCLE = {
    "name": "conformance",
    "target": {"rows": [[0, 1, 0], [0, 0, 1], [1, 0, 0]]},
    "proposal": {"kind": "fixed", "next": [1, 2, 1]},
    "window": 3,
    "length": 6,
}


def check_adapter(verifier: VerifierSpec | Mapping[str, Any], backend: str | None = None) -> list[str]:
    """Raise `AssertionError` if the adapter breaks its contract. Returns the modes that it supports.

    `verifier` is written as in a suite, and should name a release that is free of faults.
    """
    spec = VerifierSpec.model_validate(verifier)
    runner = open_backend(backend or fastest())
    with runner.running():
        first = loading.load(spec)
        # Workers on other machines have nothing but the bundle.
        engine = loading.load(spec, first.source.bundle())
    if isinstance(engine.adapter, WholeEngine):
        _check_whole_engine(engine.adapter, Case.model_validate(_CYCLE | {"verifier": spec}))
        return ["whole engine"]
    loaded = set(engine.source.files)
    supported = list(_check_modes(engine, runner))
    _expect(bool(supported), "it supports no mode at all")
    late = sorted(set(engine.source.files) - loaded)
    _expect(not late, f"{', '.join(late)} wasn't loaded by its constructor, so no pin or patch can cover it")
    return supported


def made_up_round(setup: Setup, requests: int, seed: int = 0) -> Round:
    """Return a round on the CPU that uses everything the setup allows, with random logits and drafts."""
    noise = torch.Generator().manual_seed(seed)
    window, vocabulary = setup.window, setup.vocabulary

    def below(limit: int, *shape: int) -> Tensor:
        return torch.randint(limit, (requests, *shape), generator=noise)

    def logits(rows: int) -> Tensor:
        return torch.randn(requests, rows, vocabulary, generator=noise).to(getattr(torch, setup.dtype))

    trial, generated = torch.arange(requests), below(3)
    transcript = below(vocabulary, 4 + window)
    last = transcript[trial, generated]
    sampling = Sampling.of(setup.mix, "cpu").take(trial % len(setup.mix))
    slot, seeds = torch.randperm(setup.slots, generator=noise)[:requests], below(2**63 - 1) - 2**62
    batch = Requests(
        trial, slot, seeds, generated, generated, generated + 37, last, last, sampling, transcript
    )
    rows = below(window + 1) if setup.ragged else torch.full_like(trial, window)
    depth = torch.minimum(rows, below(window + 1)) if setup.dead_rows else rows
    drafts = below(vocabulary, window)
    if setup.dead_rows:
        drafts.masked_fill_(torch.arange(window) >= depth[:, None], -1)
    cut = Window(rows, depth, below(window + 1) if setup.capped else None)
    return Round(batch, logits(window + 1), drafts, logits(window) if setup.has_q else None, cut)


def committed(outcome: Outcome | TreeOutcome) -> list[list[int]]:
    return [row[:count] for row, count in zip(outcome.tokens.tolist(), outcome.counts.tolist(), strict=True)]


def _check_modes(engine: LoadedEngine, backend: Backend) -> Iterator[str]:
    for name, changes in _MODES.items():
        for has_q in (True,) if {"engine_noise", "q_padding"} & set(changes) else (True, False):
            mode = f"{name}, {'with' if has_q else 'without'} q"
            setup = replace(_PLAIN, device=backend.device, has_q=has_q, **changes)
            try:
                with backend.running():
                    verifier = engine.start(setup)
                    _check_known_answers(verifier, setup)
                    _check_replay(verifier, setup)
            except Unsupported as error:
                _expect(bool(str(error)), f"{mode}: `Unsupported` must give its reason")
                continue
            except AssertionError as error:
                raise AssertionError(f"{mode}: {error}") from error
            yield mode


def _check_known_answers(verifier: Verifier, setup: Setup) -> None:
    applied_by = verifier.traits.applied_by
    unnamed = set(parameters_in_use(setup)) - set(applied_by)
    _expect(not unnamed, f"`Traits.applied_by` doesn't say who applies {', '.join(sorted(unnamed))}")

    round = made_up_round(setup, _REQUESTS)
    drafts, window = round.draft_tokens, round.window
    right = round.target_logits.argmax(-1)
    # Request i is right about its first i drafts, modulo K + 1, and perhaps about others.
    guessed = torch.arange(setup.window) < round.requests.trial[:, None] % (setup.window + 1)
    drafts = torch.where(guessed & (drafts >= 0), right[:, :-1], drafts)
    q = _peaked(drafts.clamp(min=0), setup) if setup.has_q else None
    round = round._replace(target_logits=_peaked(right, setup), draft_tokens=drafts, draft_logits=q)
    accepted = torch.minimum((drafts == right[:, :-1]).cumprod(1).sum(1), window.depth)
    if window.cap is not None and verifier.traits.applies_cap:
        accepted = torch.minimum(accepted, window.cap)

    given = _copied(round, setup.device)
    if setup.engine_noise:
        drawn = _drafted(verifier, given, setup)
        _expect(drawn.tolist() == drafts.clamp(min=0).tolist(), "`draft` didn't draw the only likely token")
    outcome = verifier.verify(given)
    shapes = (list(outcome.tokens.shape), list(outcome.counts.shape))
    _expect(shapes == ([_REQUESTS, setup.window + 1], [_REQUESTS]), f"the outcome has the shapes {shapes}")
    _expect(outcome.tokens.dtype == outcome.counts.dtype == torch.int64, "the outcome isn't int64")
    for got, wanted in zip(committed(outcome), committed(Outcome(right, accepted + 1)), strict=True):
        _expect(got == wanted, f"it returned {got} where only {wanted} is possible")
    same = map(torch.equal, _tensors(round), _tensors(_copied(given, "cpu")))
    _expect(all(same), "it changed a tensor of the round")


def _check_replay(verifier: Verifier, setup: Setup) -> None:
    """Check that a round can be played again, and by a keyed verifier in part and in another order."""

    def play(round: Round) -> list[list[int]]:
        torch.manual_seed(0)
        round = _copied(round, setup.device)
        if setup.engine_noise:
            round = round._replace(draft_tokens=_drafted(verifier, round, setup))
        return committed(verifier.verify(round))

    round = made_up_round(setup, _REQUESTS, seed=1)
    with torch.random.fork_rng():
        first = play(round)
        _expect(play(round) == first, "the same round, with the same seed for torch, gave other tokens")
        if verifier.traits.keyed:
            chosen = torch.arange(_REQUESTS - 1, 0, -2)
            part = _mapped(round, lambda tensor: tensor[chosen])
            part = part._replace(requests=part.requests._replace(transcript=round.requests.transcript))
            _expect(
                play(part) == [first[index] for index in chosen],
                "it says that it is keyed, but a request's tokens depend on the rest of the batch",
            )


def _check_whole_engine(engine: WholeEngine, case: Case) -> None:
    engine.describe(case)
    generated = engine.generate(case, [1, 2, 3])
    tokens = generated.tokens.tolist()
    _expect(tokens == [[1, 2, 0, 1, 2, 0]] * 3, f"it returned {tokens} for a target that counts 1, 2, 0")
    _expect(0 < generated.accepted < generated.drafted, "it reported no accepted draft, or no rejected one")


def _drafted(verifier: Verifier, round: Round, setup: Setup) -> Tensor:
    assert round.draft_logits is not None
    steps = enumerate(round.draft_logits.unbind(1))
    return torch.stack([verifier.draft(round.requests, row.contiguous(), step) for step, row in steps], 1)


def _peaked(tokens: Tensor, setup: Setup) -> Tensor:
    """Return logits that all but force these tokens.

    They are finite, since what an engine makes of -inf is a matter for the audit.
    """
    return (torch.nn.functional.one_hot(tokens, setup.vocabulary) * 30).to(getattr(torch, setup.dtype))


def _mapped(record: Any, change: Any) -> Any:
    if isinstance(record, tuple):
        return type(record)(*(_mapped(field, change) for field in record))
    return None if record is None else change(record)


def _copied(round: Round, device: str) -> Round:
    return _mapped(round, lambda tensor: tensor.to(device, copy=True))


def _tensors(round: Round) -> list[Tensor]:
    found: list[Tensor] = []
    _mapped(round, found.append)
    return found


def _expect(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)
