"""Checks that the parts of a case agree with each other, once each is known to be valid by itself."""

from collections.abc import Callable
from functools import partial

from draftaudit.cases import limits
from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal, ScheduledWindow
from draftaudit.cases.engine import EngineSpec
from draftaudit.cases.parsing.mistakes import Mistake
from draftaudit.cases.parts import FixedProposal, FixedWindow, PowerProposal, SampledProposal
from draftaudit.cases.recorded import RecordedProposal, RecordedTarget, open_rows
from draftaudit.cases.sampling import Parameters, history_read, in_use, with_tokens
from draftaudit.cases.schema import Case, SteppedSeeds
from draftaudit.cases.trees import BeamProposal, NgramProposal, StaticTreeProposal


def check_case(case: Case) -> None:
    if case.is_shrunk:
        _check_shrunk(case)
    _check_tokens(case)
    _check_parameters(case)
    _check_proposal(case)
    if case.q_lacks:
        _check_narrow_q(case)
    if isinstance(case.target, RecordedTarget):
        _check_recorded(case)
    if case.is_tree:
        _check_tree(case)
    if case.engine:
        _check_engine(case, case.engine)
    if isinstance(case.window, ScheduledWindow):
        _check_confidences(case, case.window)
    if case.expect != "pass" and "probes" in case.expect.fail and not case.probes:
        raise Mistake("the check `probes` can't fail, as the case runs none. Add `probes: all`.", "expect")
    _check_groups(case)
    _check_sizes(case)


def _check_shrunk(case: Case) -> None:
    for name in sorted(set(in_use(case.mix)) - {"temperature"}):
        raise Mistake("a shrunk model's requests take only a temperature. Audit this on a toy.", name)
    if not isinstance(case.proposal, FixedProposal | PowerProposal | BeamProposal):
        message = "a shrunk model has its own drafters. Remove it, or ask for sampled drafts"
        raise Mistake(f"{message} with `{{kind: power, power: 1}}`.", "proposal")


def _check_tokens(case: Case) -> None:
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


def _check_parameters(case: Case) -> None:
    _check_logprobs(case, partial(_known_token, case, ("top_logprobs",)))
    for kind in case.mix:
        for name in in_use([kind]):
            with_tokens(Parameters(**{name: getattr(kind, name)}), partial(_known_token, case, (name,)))
        if kind.grammar and case.logprobs == "raw":
            raise Mistake(
                "engines differ on whether these include a grammar's mask. Write `processed`.", "logprobs"
            )
        if kind.forced_tokens and case.logprobs == "processed":
            raise Mistake("engines differ on whether these know of forced tokens. Write `raw`.", "logprobs")
        if kind.min_tokens and not kind.stop_tokens:
            raise Mistake(
                "it only holds stop tokens back, and there are none. Add `stop_tokens`.", "min_tokens"
            )
        if kind.thinking_budget and not kind.thinking_markers:
            raise Mistake("nothing opens a thought. Add `thinking_markers`.", "thinking_budget")
        if kind.thinking_markers != case.mix[0].thinking_markers:
            raise Mistake(
                "they are the model's, so all requests share them. Give one pair.", "thinking_markers"
            )


def _check_logprobs(case: Case, known: Callable[[int], int]) -> None:
    for token in (token for top in case.top_logprobs if isinstance(top, tuple) for token in top):
        known(token)
    if case.top_logprobs != Case.model_fields["top_logprobs"].default and not case.logprobs:
        raise Mistake("the case asks for no logprobs. Add `logprobs: raw`, or `processed`.", "top_logprobs")
    if set(case.top_logprobs) == {None}:
        raise Mistake("no request wants logprobs. Give one a count, or remove `logprobs`.", "top_logprobs")
    if len(case.top_logprobs) > 1 and case.engine and case.engine.n > 1:
        raise Mistake("the `n` replies to one request share it. Give one value.", "top_logprobs")


def _check_proposal(case: Case) -> None:
    tokens = case.target.tokens
    match case.proposal:
        case FixedProposal(next=drafts) if len(drafts) not in (1, tokens):
            message = f"the target has {tokens} tokens, and this list {len(drafts)}."
            raise Mistake(f"{message} Give the draft after each token, or one for all.", "proposal", "next")
        case FixedProposal(next=drafts) if max(drafts) >= tokens:
            raise Mistake(
                f"the target has no token {max(drafts)}. Give 0 to {tokens - 1}.", "proposal", "next"
            )
        case NgramProposal(corpus=corpus) if (
            highest := max(max(text, default=0) for text in corpus)
        ) >= tokens:
            raise Mistake(f"the target has no token {highest}. Give 0 to {tokens - 1}.", "proposal", "corpus")
        case SampledProposal() | StaticTreeProposal() | BeamProposal():
            for key in ("rows", "draw_from"):
                if (rows := getattr(case.proposal, key, None)) and (
                    len(rows) not in (1, tokens) or len(rows[0]) != tokens
                ):
                    message = (
                        f"this table is {len(rows)} by {len(rows[0])}, and the target has {tokens} tokens."
                    )
                    raise Mistake(
                        f"{message} Make it {tokens} by {tokens}, or 1 by {tokens}.", "proposal", key
                    )
        case RecordedProposal() if not (
            isinstance(case.target, RecordedTarget) and "draft" in open_rows(case.target.path).tensors
        ):
            message = "it needs a recorded target whose file has the draft's rows too."
            raise Mistake(f"{message} Record them with --draft, or use `kind: power`.", "proposal")
        case RecordedProposal(greedy=True, noise="engine"):
            raise Mistake("greedy drafts take no noise. Remove it.", "proposal", "noise")
        case DSparkProposal(fault="untempered-q") if all(kind.temperature in (0, 1) for kind in case.mix):
            message = "this fault changes nothing at temperature 0 or 1. Give the case another temperature."
            raise Mistake(message, "proposal", "fault")
        case FlashMapProposal(fault="unmapped-ids", draft_vocab_size=size) if size >= tokens:
            message = f"with all {tokens} tokens drafted, there are no ids to map. Give fewer."
            raise Mistake(message, "proposal", "draft_vocab_size")


def _check_narrow_q(case: Case) -> None:
    if not isinstance(spec := case.proposal, SampledProposal):
        raise Mistake("it needs a proposal of kind sampled. Use one, or remove it.", "q_lacks")
    if case.q_padding:
        raise Mistake("q can't be both narrower and wider than the target. Remove `q_padding`.", "q_lacks")
    if any(any(row[-case.q_lacks :]) for row in (*spec.rows, *(spec.draw_from or ()))):
        message = f"the proposal drafts some of the last {case.q_lacks} tokens."
        raise Mistake(f"{message} Give them the probability 0 in each of its rows.", "q_lacks")


def _check_recorded(case: Case) -> None:
    if len(case.mix) > 1 or len(case.top_logprobs) > 1:
        raise Mistake("its figures are for one kind of request. Write a case for each kind.", "target")
    if any(history_read(case.mix)):
        message = "its rows don't depend on the output, so no sampling parameter may read that."
        raise Mistake(f"{message} Remove penalties, stop tokens, long bad words and grammars.", "target")
    if not isinstance(case.proposal, RecordedProposal | PowerProposal | FixedProposal):
        raise Mistake("a recorded target takes a proposal of kind recorded, power or fixed.", "proposal")
    for key, value in {"vocabulary": case.vocabulary, "engine": case.engine}.items():
        if value:
            raise Mistake("this doesn't go with a recorded target. Remove it.", key)
    if isinstance(case.window, ScheduledWindow):
        raise Mistake("a recorded target takes a fixed or a varying window.", "window")


def _check_tree(case: Case) -> None:
    if case.method != "standard":
        raise Mistake("block verification is of a chain, and this proposal is a tree. Remove it.", "method")
    if not isinstance(case.window, FixedWindow):
        raise Mistake("a tree's window is its number of nodes. Give an integer.", "window")
    if set(case.probes) - {"forced-draws", "replay"}:
        raise Mistake("the probes of q are for a chain. Choose from: forced-draws, replay.", "probes")


def _check_engine(case: Case, spec: EngineSpec) -> None:
    tokens, used = case.target.tokens, in_use(case.mix)
    if (highest := max(sum(spec.stop_strings, ()), default=0)) >= tokens:
        raise Mistake(f"the target has no token {highest}. Give 0 to {tokens - 1}.", "engine", "stop_strings")
    if spec.stop_strings and "min_tokens" in used:
        raise Mistake(
            "engines differ on whether `min_tokens` holds these back. Remove one.", "engine", "stop_strings"
        )
    if spec.n > 1 and isinstance(case.seeds, SteppedSeeds):
        raise Mistake("a request's trials take neighbouring seeds. Remove `seeds`.", "engine", "n")
    if spec.memory and spec.memory < spec.context:
        message = (
            f"this is less than the context of {spec.context} tokens. Give more, or a shorter `context`."
        )
        raise Mistake(message, "engine", "memory")
    if spec.requests and spec.scenario is not None:
        raise Mistake("a scenario's requests are generated. Remove it, or `requests`.", "engine", "scenario")
    _check_requests(case, spec)


def _check_requests(case: Case, spec: EngineSpec) -> None:
    totals: list[int] = []
    for number, request in enumerate(spec.requests):
        place, earlier = ("engine", "requests", number), request.continues
        kind = request.parameters
        if earlier is not None and (earlier >= number or spec.requests[earlier].abort_after):
            raise Mistake("give an earlier request that isn't aborted, counted from 0.", *place, "continues")
        totals.append((0 if earlier is None else totals[earlier]) + len(request.prompt) + request.max_tokens)
        if totals[-1] > spec.context:
            message = (
                f"its prompt and reply can reach {totals[-1]} tokens, and the context has {spec.context}."
            )
            raise Mistake(f"{message} Shorten them.", *place)
        if request.logprobs is not None and not case.logprobs:
            raise Mistake(
                "the case must say which kind. Add `logprobs: processed` to it.", *place, "logprobs"
            )
        if kind.thinking_budget and not case.mix[0].thinking_markers:
            raise Mistake(
                "nothing opens a thought. Give the case `thinking_markers`.", *place, "thinking_budget"
            )
        if kind.min_tokens and request.stop_strings:
            raise Mistake(
                "engines differ on whether `min_tokens` holds stop strings back. Remove one.", *place
            )
        if sum((kind.top_k > 0, kind.top_p < 1, kind.min_p > 0)) > 1:
            raise Mistake("engines differ on the order of top_k, top_p and min_p. Give one of them.", *place)
        known = partial(_known_token, case, place)
        with_tokens(kind, known)
        known(max(sum(request.stop_strings, ()), default=0))


def _known_token(case: Case, place: tuple[str | int, ...], token: int) -> int:
    if token >= case.target.tokens:
        raise Mistake(f"the target has no token {token}. Give 0 to {case.target.tokens - 1}.", *place)
    return token


def _check_confidences(case: Case, window: ScheduledWindow) -> None:
    if not window.confidence and not getattr(case.proposal, "has_confidence", False):
        message = f"a window of kind {window.kind} reads the drafts' confidences, and this proposal has none."
        raise Mistake(f"{message} Use a dspark proposal, or give the window a 'confidence' table.", "window")
    for index, row in enumerate(window.confidence or ()):
        if len(row) not in (1, case.target.tokens):
            message = f"there are {len(row)} values for {case.target.tokens} tokens."
            raise Mistake(f"{message} Give one for each, or one for all.", "window", "confidence", index)


def _check_groups(case: Case) -> None:
    """Refuse counts that would split a group, since requests that share a budget are played together."""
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


def _check_sizes(case: Case) -> None:
    contexts = getattr(case.target, "contexts", 1)
    if (cells := len(case.mix) * contexts * case.target.tokens) > limits.TABLE:
        raise Mistake(
            f"with {len(case.mix)} kinds of request its law has {cells:,} cells, which is over the limit of "
            f"{limits.TABLE:,}. Use a smaller target, or shorter lists of sampling parameters.",
            "target",
        )
    if isinstance(case.proposal, SampledProposal):
        contexts = max(contexts, len(case.proposal.rows), len(case.proposal.draw_from or ()))
    if case.vocabulary and contexts * case.vocabulary.size > limits.SERVED:
        raise Mistake(
            f"{contexts:,} rows of this size are over the limit of {limits.SERVED:,} logits. "
            "Use a target with fewer contexts, or a smaller size.",
            "vocabulary",
        )
    requests = case.batch or case.group
    if (
        logits := requests
        * (case.window.max + 1)
        * (case.vocabulary_size + max(case.q_padding, case.logit_padding))
    ) > limits.CALL:
        raise Mistake(
            f"one call of the verifier would take {logits:,} logits, which is over the limit of "
            f"{limits.CALL:,}. Use a smaller batch, window or vocabulary.",
            "batch" if case.batch else "window",
        )
