"""Reseeds the generators that a user's file keeps. Each worker would otherwise replay the same stream."""

import random
from collections.abc import Iterable
from typing import Any

import numpy
import torch

_KINDS = (torch.Generator, numpy.random.Generator, numpy.random.RandomState, random.Random)


def kept_generators(values: Iterable[object]) -> list[Any]:
    return [value for value in values if isinstance(value, _KINDS)]


def reseed(generators: Iterable[Any]) -> None:
    """From torch's global generator, so that they follow the chunk's seed as it does."""
    for generator in generators:
        seed = int(torch.randint(2**32, ()))
        if isinstance(generator, torch.Generator):
            generator.manual_seed(seed)
        elif isinstance(generator, numpy.random.Generator):
            generator.bit_generator.state = type(generator.bit_generator)(seed).state
        else:
            generator.seed(seed)
