"""What the round loop asks for, once a chunk: a drafter as a proposal, and a scheduler as a window."""

import functools

import torch

from draftaudit.cases.drafters import DSparkProposal, FlashMapProposal, ScheduledWindow
from draftaudit.cases.schema import Case
from draftaudit.drafters.building import build
from draftaudit.drafters.dspark import DSpark
from draftaudit.drafters.flashmap import FlashMap
from draftaudit.drafters.proposals import DSparkDrafts, Feed, FlashMapDrafts
from draftaudit.drafters.windows import Scheduled
from draftaudit.rounds import Proposal, WindowPolicy
from draftaudit.toy.chain import token_ids
from draftaudit.toy.target import Target

_built = functools.lru_cache(maxsize=4)(build)


def make_proposal(case: Case, target: Target, slots: int) -> Proposal:
    """For a case whose proposal is of kind dspark or flashmap."""
    spec = case.proposal
    assert isinstance(spec, DSparkProposal | FlashMapProposal)
    with torch.inference_mode(False):  # it may have to be fitted
        built = _built(case, spec, target.device)
    feed = Feed(case, spec, built, target, slots)
    if isinstance(spec, DSparkProposal):
        assert isinstance(built.model, DSpark)
        return DSparkDrafts(spec, built.model, built, feed)
    assert isinstance(built.model, FlashMap)
    return FlashMapDrafts(spec, built.model, built, feed, case.window.max)


def make_window(case: Case, slots: int, device: str) -> WindowPolicy:
    """For a case whose window is scheduled."""
    assert isinstance(case.window, ScheduledWindow)
    return Scheduled(case.window, token_ids(case.target.tokens, case.vocabulary), slots, device)
