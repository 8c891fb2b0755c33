"""Lists the speculative and sampling settings that a release of SGLang offers, from its own classes."""

import re
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

from draftaudit.verifiers.standins import fields_of

CATALOGUE = Path(__file__).with_suffix(".yaml")
_OF_SAMPLING = re.compile(
    r"specul|(^|_)spec(_|$)|draft|eagle|sampl|determin|logit_|_on_policy|token_ids|enable_watermark"
)


def offered_settings(server_args: type, sampling_params: type, algorithms: Iterable[Enum]) -> list[str]:
    """Return the server's arguments that are named for speculation or sampling, and all of a request's."""
    return [
        *filter(_OF_SAMPLING.search, fields_of(server_args)),
        *fields_of(sampling_params),
        *(f"speculative_algorithm={algorithm.name}" for algorithm in algorithms),
    ]
