"""Implements DSpark: a parallel backbone, a Markov head, a confidence head and its schedulers."""

from draftaudit.drafters.dspark.calibration import Calibration
from draftaudit.drafters.dspark.config import DSparkConfig
from draftaudit.drafters.dspark.model import Block, DSpark

__all__ = ["Block", "Calibration", "DSpark", "DSparkConfig"]
