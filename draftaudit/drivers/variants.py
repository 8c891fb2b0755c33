"""Makes variants of a case with one thing changed, for studies that need a simpler or a different one."""

from draftaudit.cases.drafters import ScheduledWindow
from draftaudit.cases.engine import NO_SPECULATOR, EngineSpec
from draftaudit.cases.parts import (
    FixedProposal,
    FixedWindow,
    PowerProposal,
    RandomTarget,
    TableProposal,
    VaryingWindow,
)
from draftaudit.cases.sampling import NamesTokens, Parameters, notes_on
from draftaudit.cases.schema import Case, Prompt

_NARROW = 32
_SHORT = 16


def changed(case: Case, **changes: object) -> Case:
    return case.model_copy(update=changes)


def with_parameters(case: Case, *mix: Parameters) -> Case:
    return changed(case, **dict(zip(Parameters._fields, zip(*mix, strict=True), strict=True)))


def with_proposal(case: Case, proposal: TableProposal) -> Case:
    """Return the case with a table of full width as its proposal, and with a window that suits a table."""
    scheduled = isinstance(case.window, ScheduledWindow)
    window = FixedWindow(max=case.window.max) if scheduled else case.window
    return changed(case, proposal=proposal, window=window, q_lacks=0)


def with_engine(case: Case, **changes: object) -> Case:
    return changed(case, engine=(case.engine or EngineSpec()).model_copy(update=changes))


def without_speculation(case: Case) -> Case:
    return with_engine(case, speculator=NO_SPECULATOR, traced=False)


class EmptyWindow(VaryingWindow):
    """Gives no request a draft, in tensors that have room for `max`."""


def without_drafts(case: Case) -> Case:
    """Return the case with no drafts, and with as many rows in a call, since that may choose the kernels."""
    window = EmptyWindow(kind="varying", min=0, max=case.window.max)
    return changed(case, window=window, batch=case.batch and case.batch * (case.window.max + 1))


def shortened(case: Case) -> Case:
    """Return the case with only a few rounds in each trial, for a study that plays each several times."""
    length = max(_SHORT, case.window.max + 2)
    return changed(case, length=length) if case.length > length else case


def narrowed(case: Case) -> Case:
    """Return a case with the same modes on a few tokens, since a kernel's draw for every token is logged."""
    if case.vocabulary_size <= _NARROW:
        return case
    if case.target.tokens <= _NARROW and isinstance(case.proposal, TableProposal):
        return changed(case, vocabulary=None)
    proposal: TableProposal = FixedProposal(kind="fixed", next=(0,))
    if case.has_q:
        proposal = PowerProposal(kind="power", power=0.3, noise="engine" if case.engine_noise else "fresh")
    case = with_parameters(case, *(_without_tokens(kind) for kind in case.mix))
    target, prompt = RandomTarget(kind="random", tokens=6), Prompt(position=case.prompt.position)
    return changed(with_proposal(case, proposal), target=target, prompt=prompt, vocabulary=None)


def _without_tokens(kind: Parameters) -> Parameters:
    """Switch off the parameters that name tokens, so that the rest suit another toy."""
    off = Parameters._field_defaults
    named = {name: off[name] for name in off if notes_on(name, NamesTokens)}
    return kind._replace(min_tokens=0, thinking_budget=0, **named)
