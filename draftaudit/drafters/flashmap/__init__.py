"""Implements FlashMap, a flow map that jumps from Gaussian noise to a block of drafts."""

from draftaudit.drafters.flashmap.config import FlashMapConfig
from draftaudit.drafters.flashmap.model import FlashMap
from draftaudit.drafters.flashmap.state import ExactState, NoiseBank
from draftaudit.drafters.flashmap.vocabulary import DraftVocabulary

__all__ = ["DraftVocabulary", "ExactState", "FlashMap", "FlashMapConfig", "NoiseBank"]
