"""What a case puts in a verifier's way, in words. Failures are grouped and recognised by these."""

from draftaudit.cases.parts import FixedWindow, MarkovTarget, RandomTarget
from draftaudit.cases.sampling import in_use
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import NgramProposal
from draftaudit.drivers.variants import changed
from draftaudit.errors import InputError
from draftaudit.toy.law import exact_law

_WIDE, _SMALL, _LONG = 1024, 128, 64


def conditions_of(case: Case) -> tuple[str, ...]:
    temperatures, engine = {kind.temperature for kind in case.mix}, case.engine
    conditions = {
        f"{'tree' if case.is_tree else case.method} verification": True,
        "sampled drafts" if case.has_q else "fixed drafts": True,
        "n-gram drafts": isinstance(case.proposal, NgramProposal),
        "the engine's drafts": case.engine_noise,
        "greedy requests": 0 in temperatures,
        "temperature": temperatures - {0, 1},
        **dict.fromkeys(set(in_use(case.mix)) - {"temperature", "thinking_markers"}, True),
        "a top_p that cuts nothing": _top_p_cuts_nothing(case),
        "logprobs": case.logprobs,
        "logprobs of chosen tokens": any(isinstance(top, tuple) for top in case.top_logprobs),
        "unseeded requests": case.seeds == "none",
        "windows that vary": not isinstance(case.window, FixedWindow),
        "dead rows": getattr(case.window, "dead_rows", False),
        f"{case.dtype} logits": case.dtype != "float32",
        "a narrower q": case.q_lacks,
        "padded rows": case.q_padding or case.logit_padding,
        "a wide vocabulary": case.vocabulary_size > _WIDE,
        "small batches": case.batch and case.batch < _SMALL,
        "long texts": case.length > _LONG,
    }
    if engine:
        conditions |= dict.fromkeys(engine.events, True)
        conditions |= {"n-gram drafts": engine.speculator == "ngram"}
        conditions |= {f"the {engine.speculator} speculator": engine.speculator}
        conditions |= {"stop strings": engine.stop_strings}
    return tuple(sorted(name for name, holds in conditions.items() if holds))


def _top_p_cuts_nothing(case: Case) -> bool:
    """In some row with several tokens, where its search for a cut then runs to the end."""
    if "top_p" not in in_use(case.mix) or not isinstance(case.target, MarkovTarget | RandomTarget):
        return False
    try:
        cut, whole = (exact_law(one)[1].probabilities > 0 for one in (case, changed(case, top_p=(1.0,))))
    except InputError:
        return False
    asked = [number for number, kind in enumerate(case.mix) if kind.top_p < 1]
    return bool(((cut == whole).all(2) & (cut.sum(2) > 1))[asked].any())
