"""Lists what a case puts in a verifier's way. Failures are grouped and recognised by these conditions."""

from draftaudit.cases.conditions import Condition, speculator_condition
from draftaudit.cases.parts import FixedWindow, MarkovTarget, RandomTarget
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import NgramProposal
from draftaudit.drivers.variants import changed, with_parameters
from draftaudit.errors import InputError
from draftaudit.models.shrunk.architectures import kind_of
from draftaudit.toy.law import exact_law

_WIDE, _SMALL, _LONG = 1024, 128, 64
_STATE = {"dense": Condition.ATTENTION, "sliding": Condition.SLIDING} | dict.fromkeys(
    ("mamba2", "hybrid"), Condition.RECURRENT
)


def conditions_of(case: Case) -> tuple[str, ...]:
    """Return the conditions that the case has, in alphabetical order."""
    engine = case.engine
    requests = engine.requests if engine else ()
    mix = [*case.mix, *(request.parameters for request in requests)]
    temperatures = {kind.temperature for kind in mix}
    conditions: dict[str, object] = {
        Condition.TREE: case.is_tree,
        Condition.STANDARD: not case.is_tree and case.method == "standard",
        Condition.BLOCK: not case.is_tree and case.method == "block",
        Condition.SAMPLED_DRAFTS: case.has_q,
        Condition.FIXED_DRAFTS: not case.has_q,
        Condition.NGRAM_DRAFTS: isinstance(case.proposal, NgramProposal),
        Condition.ENGINE_DRAFTS: case.engine_noise,
        Condition.GREEDY: 0 in temperatures,
        "temperature": temperatures - {0, 1},
        **dict.fromkeys(set(in_use(mix)) - {"temperature", "thinking_markers"}, True),
        Condition.TOP_P_CUTS_NOTHING: _top_p_cuts_nothing(with_parameters(case, *dict.fromkeys(mix))),
        Condition.LOGPROBS: any(one.logprobs is not None for one in requests) if requests else case.logprobs,
        Condition.CHOSEN_LOGPROBS: any(isinstance(top, tuple) for top in case.top_logprobs),
        Condition.UNSEEDED: case.seeds == "none",
        Condition.VARYING_WINDOWS: not isinstance(case.window, FixedWindow),
        Condition.DEAD_ROWS: getattr(case.window, "dead_rows", False),
        Condition.FLOAT16: case.dtype == "float16",
        Condition.BFLOAT16: case.dtype == "bfloat16",
        Condition.NARROW_Q: case.q_lacks,
        Condition.PADDED_ROWS: case.q_padding or case.logit_padding,
        Condition.WIDE_VOCABULARY: case.vocabulary_size > _WIDE,
        Condition.SMALL_BATCHES: case.batch and case.batch < _SMALL,
        Condition.LONG_TEXTS: case.length > _LONG,
    }
    if engine:
        conditions |= dict.fromkeys(engine.events, True)
        conditions[Condition.NGRAM_DRAFTS] = engine.speculator == "ngram"
        conditions[Condition.STOP_STRINGS] = engine.stop_strings or any(one.stop_strings for one in requests)
        conditions["one-token-prompt"] = conditions.get("one-token-prompt") or any(
            len(one.prompt) == 1 and one.continues is None for one in requests
        )
        if case.is_shrunk:  # its requests all ask for logprobs, and its dtype is seldom a choice
            conditions |= dict.fromkeys((Condition.LOGPROBS, Condition.FLOAT16), False)
            conditions[_STATE[kind_of(engine.architecture)]] = True
        if engine.speculator:
            conditions[speculator_condition(engine.speculator)] = True
    return tuple(sorted(str(name) for name, holds in conditions.items() if holds))


def _top_p_cuts_nothing(case: Case) -> bool:
    """Return whether top-p keeps all of some row's tokens, so that a search for its cut runs to the end."""
    if "top_p" not in in_use(case.mix) or not isinstance(case.target, MarkovTarget | RandomTarget):
        return False
    try:
        cut, whole = (exact_law(one)[1].probabilities > 0 for one in (case, changed(case, top_p=(1.0,))))
    except InputError:
        return False
    asked = [number for number, kind in enumerate(case.mix) if kind.top_p < 1]
    return bool(((cut == whole).all(2) & (cut.sum(2) > 1))[asked].any())
