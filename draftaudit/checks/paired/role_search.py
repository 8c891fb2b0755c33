"""Finds the roles of a verifier's words by trying each on a few rounds of a toy. It knows no engine.

The toy and its seed depend only on the case's modes. So all workers, shards and resumed runs find the same
roles, and cases of the same modes share one search. A wrong role can only loosen the bound.
"""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from draftaudit.backends.tracing import Uniforms
from draftaudit.cases.parts import FixedProposal, MarkovTarget, SampledProposal, TableProposal
from draftaudit.cases.schema import Case
from draftaudit.cases.trees import Siblings, StaticTreeProposal, TreeProposal
from draftaudit.checks.paired import is_target_only
from draftaudit.checks.paired.recorder import Recorder, recording
from draftaudit.checks.paired.roles import Form, Purpose, Role, Roles, RowLayout, candidates
from draftaudit.checks.paired.shadow import AnsweredRound, Shadow
from draftaudit.drivers.batch import Committed
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.rounds import Requests

_REQUESTS = 256
_SEED = (
    4226252383660275883  # any will do, but another could find other roles, and change which trials diverge
)
_NARROW, _TOKENS = 32, 5  # a narrow case keeps its size, for which its kernels are compiled anyway
_FEWEST_IN_A_TREE = 4  # two siblings must leave a choice of tokens
_REACHING_THE_END = 0.4  # about this share of the toy's rounds accept every draft
_EXPLAINED = 0.9  # of a role's choices
_COINCIDENCES = 4  # equal words from different keys; chance gives 0.3 in the largest search
_CHOICES = {
    Purpose.COIN: "how many drafts it accepts",
    Purpose.RESIDUAL: "its token after a rejection",
    Purpose.BONUS: "its token after the last draft",
    Purpose.DRAFT: "its drafts",
}
_NO_WORDS = Role("", RowLayout.REQUEST, 0, 0, 0, False, Form.INVERSE)

_found: WeakKeyDictionary[object, dict[str, Roles | str]] = WeakKeyDictionary()


def find_roles(loaded: LoadedCase) -> Roles | str:
    """Return what the verifier uses its words for, or else the reason why it can't be paired."""
    target_only = is_target_only(loaded.case, RoundLoop(loaded, Chunk(0, 0, 1, 1, 0)).verifier.traits)
    toy, known = _toy(loaded.case, target_only), _found.setdefault(loaded.engine.adapter, {})
    if (key := repr(toy)) not in known:
        known[key] = _search(loaded.with_case(toy))
    return known[key]


def _toy(case: Case, target_only: bool) -> Case:
    """Return a case of one round a trial, on which wrong roles stand out.

    Each way for a round to end is common, and the tokens aren't in order of rank.
    """
    is_tree, window = isinstance(case.proposal, TreeProposal), case.window.max
    fewest = _FEWEST_IN_A_TREE if is_tree else 0
    tokens = case.vocabulary_size if fewest <= case.vocabulary_size <= _NARROW else _TOKENS
    # A tree forks once, at the root. Below that, a node's number, its depth and its child's place all differ.
    branching = (min(window, 2), *[1] * ((window - 1) // 2))
    spread = 1 + np.arange(1, tokens + 1) * 0.618034 % 1
    spread /= spread.sum()
    first, kept = np.arange(tokens) == 0, _REACHING_THE_END ** (1 / (len(branching) if is_tree else window))
    proposal: TableProposal | TreeProposal = FixedProposal(kind="fixed", next=(0,))
    p = kept * first + (1 - kept) * spread
    if is_tree:
        siblings: Siblings = getattr(case.proposal, "siblings", "top")
        proposal = StaticTreeProposal.model_construct(
            kind="tree", rows=(tuple(p),), branching=branching, siblings=siblings
        )
    elif case.has_q:
        p, q = (p, p) if target_only else (spread, kept * spread + (1 - kept) * first)
        noise = "engine" if case.engine_noise else "fresh"
        proposal = SampledProposal.model_construct(kind="sampled", rows=(tuple(q),), noise=noise)
    return Case.model_construct(
        name="role search",
        target=MarkovTarget.model_construct(rows=(tuple(p),)),
        proposal=proposal,
        length=1,
        seeds="none" if case.seeds == "none" else "random",
        **{name: getattr(case, name) for name in ("verifier", "method", "window", "dtype")},
    )


def _search(loaded: LoadedCase) -> Roles | str:
    case, seed = loaded.case, _SEED
    loop, rounds = RoundLoop(loaded, Chunk(0, 0, _REQUESTS, _REQUESTS, seed)), []

    def step(recorder: Recorder, requests: Requests) -> Committed:
        drafted = recorder.draft(requests)
        rounds.append(AnsweredRound(loaded, drafted, recorder.settle(drafted)))
        return rounds[-1].committed

    with recording(loaded, loop, lambda site: max(case.vocabulary_size, case.window.max + 2)) as recorder:
        loop.study(partial(step, recorder))
    drawn = [*recorder.words(Purpose.DRAFT).values(), *recorder.words(Purpose.COIN).values()]
    if not drawn:
        return "not paired: the verifier draws from no generator that can be captured, in Triton or in torch"
    if _coincidences(drawn) >= _COINCIDENCES:
        return "not paired: different keys give the verifier the same words, so they aren't independent"

    shadow, roles = Shadow(loop), {}
    is_tree = isinstance(case.proposal, TreeProposal)
    for purpose in Purpose if shadow.draws_the_drafts else list(Purpose)[:-1]:
        best, roles[purpose] = 0.0, _NO_WORDS
        for site, words in recorder.words(purpose).items():
            for role in candidates(purpose, site, words, _REQUESTS, case.window.max, is_tree):
                if best < 1 and (share := abs(shadow.agreement(rounds[0], purpose, role, words))) > best:
                    best, roles[purpose] = share, role
        if best < _EXPLAINED:
            return f"not paired: no known use of the verifier's random words explains {_CHOICES[purpose]}"
    return roles


def _coincidences(drawn: list[Uniforms]) -> int:
    """Count the repeats among the words of 31 bits or more whose keys were new."""
    fine = [words.cells for words in drawn if words.width <= 2.0**-31 and not words.exponential]
    values = np.concatenate([[], *(cells[: 2**14 // cells.shape[1]].ravel() for cells in fine)])
    values = values[values >= 0]
    return len(values) - len(np.unique(values))
