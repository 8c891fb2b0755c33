"""Writes a toy's tokens into paged KV memory, and reads contexts back, in a way that a GPU can capture.

The `memory` is [blocks, places in a block, 4 or more channels].
"""

import torch
from torch import Tensor

from draftaudit.backends.graphs import as_one_launch
from draftaudit.cases.engine import LONGEST
from draftaudit.loop import toy


@as_one_launch
def write(memory: Tensor, tokens: Tensor, positions: Tensor, slots: Tensor) -> None:
    """Write to the first two channels of each row's slot. A row without one writes two that nothing reads."""
    slots, size = slots[:, None].long(), memory.shape[1]
    channels = torch.arange(2, device=slots.device) + 2 * (slots < 0)
    slots = slots.clamp(min=0)
    memory[slots // size, slots % size, channels] = torch.stack([tokens, positions + 1], 1).to(memory.dtype)


@as_one_launch
def read(memory: Tensor, table: Tensor, lengths: Tensor, starts: Tensor, size: int, hidden: Tensor) -> None:
    """Read each row's context into `hidden`. Like attention, go by lengths, and not by positions."""
    rows = torch.arange(len(hidden), device=hidden.device)
    lengths, ends = lengths.long(), starts[1 : len(lengths) + 1].long()
    request = torch.searchsorted(ends, rows, right=True).clamp(max=len(ends) - 1)
    place = lengths[request] - (ends[request] - rows)
    longest = max(0, int(lengths.max())) if lengths.is_cpu else LONGEST  # a CPU can afford to look
    blocks = table[: len(lengths), : longest // memory.shape[1] + 1].long()
    tokens, positions = memory[..., :2][blocks].flatten(1, 2).long().unbind(2)
    hidden[:, : toy.FEATURES] = toy.read_context(tokens, positions, request, place, size)
