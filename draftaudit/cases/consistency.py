"""The checks between the parts of a case, each of which is sound by itself."""

from typing import TYPE_CHECKING

from draftaudit.cases import limits
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parts import SampledProposal

if TYPE_CHECKING:
    from draftaudit.cases.schema import Case


def check_case(case: "Case") -> None:
    _check_tokens(case)
    for part in (case.target, case.proposal, case.window):
        part.check_in(case)
    if case.expect != "pass" and "probes" in case.expect.fail and not case.probes:
        raise Mistake("the check `probes` can't fail, as the case runs none. Add `probes: all`.", "expect")
    _check_groups(case)
    _check_sizes(case)


def _check_tokens(case: "Case") -> None:
    tokens = case.target.tokens
    if case.prompt.token >= tokens:
        raise Mistake(
            f"the target has no token {case.prompt.token}. Give 0 to {tokens - 1}.", "prompt", "token"
        )
    if case.vocabulary and case.vocabulary.size < tokens:
        message = f"{case.vocabulary.size} ids can't hold the target's {tokens} tokens. Give a larger size."
        raise Mistake(message, "vocabulary", "size")
    if case.vocabulary and case.vocabulary.ids is not None and len(case.vocabulary.ids) != tokens:
        message = f"the target has {tokens} tokens, and this list {len(case.vocabulary.ids)}."
        raise Mistake(f"{message} Give one id per token.", "vocabulary", "ids")


def _check_groups(case: "Case") -> None:
    """Requests that share a budget are played together, and counted together."""
    for key in ("trials", "batch"):
        if isinstance(count := getattr(case, key), int) and count % case.group:
            fix = count + -count % case.group
            raise Mistake(
                f"{count:,} doesn't divide into the window's groups of {case.group}. Write {fix}.", key
            )
    if case.trials == "auto" and case.max_trials < case.group:
        raise Mistake(
            f"this is less than one of the window's groups. Give {case.group} or more.", "max_trials"
        )


def _check_sizes(case: "Case") -> None:
    contexts = getattr(case.target, "contexts", 1)
    if (cells := len(case.mix) * contexts * case.target.tokens) > limits.TABLE:
        raise Mistake(
            f"with {len(case.mix)} kinds of request its law has {cells:,} cells, which is over the limit of "
            f"{limits.TABLE:,}. Use a smaller target, or shorter lists of sampling parameters.",
            "target",
        )
    if case.penalised:  # a context then includes the set of tokens generated so far
        contexts <<= min(case.target.tokens, 32)
    if isinstance(case.proposal, SampledProposal):
        contexts = max(contexts, len(case.proposal.rows), len(case.proposal.draw_from or ()))
    if case.vocabulary and contexts * case.vocabulary.size > limits.SERVED:
        raise Mistake(
            f"{contexts:,} rows of this size are over the limit of {limits.SERVED:,} logits. "
            "Use a target with fewer contexts, or a smaller size.",
            "vocabulary",
        )
    requests = case.batch or case.group
    if (logits := requests * (case.window.max + 1) * (case.vocabulary_size + case.q_padding)) > limits.CALL:
        raise Mistake(
            f"one call of the verifier would take {logits:,} logits, which is over the limit of "
            f"{limits.CALL:,}. Use a smaller batch, window or vocabulary.",
            "batch" if case.batch else "window",
        )
