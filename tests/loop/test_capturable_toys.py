"""The toys' kernels give the right answers in a form that a real GPU can capture."""

import numpy as np
import torch
from torch._subclasses import FakeTensorMode

from draftaudit.loop import paged_memory, toy
from draftaudit.loop.resident_tables import ResidentTables


def served(device):
    """Two requests in scattered blocks of 4, with two rows of padding after them."""

    def tensor(values):
        return torch.tensor(values, dtype=torch.int32).to(device)

    memory, hidden = torch.zeros(4, 4, 8, device=device), torch.zeros(9, 8, device=device)
    tokens, positions = tensor([2, 0, 1, 1, 2, 1, 0, 7, 7]), tensor([0, 1, 2, 3, 4, 0, 1, 9, 9])
    paged_memory.write(memory, tokens, positions, tensor([12, 13, 14, 15, 4, 0, 1, -1, -1]))
    blocks = tensor([[3, 1], [0, 2], [0, 0]])
    paged_memory.read(memory, blocks, tensor([5, 2, 0]), tensor([0, 5, 7, 7]), 32, hidden)
    return hidden


def test_a_row_reads_its_own_context_and_padding_spoils_none():
    hidden = served("cpu")[:, : toy.FEATURES].tolist()
    assert (hidden[4], hidden[6]) == ([2, 1, 1, 0, 0], [0, 1, 1, 1, 0])


def test_nothing_is_read_on_the_host_or_left_on_it():
    """A fake tensor has no values, and refuses to meet a tensor of another device."""
    with FakeTensorMode():
        tables = ResidentTables("meta")
        assert tables.target_logits(served("meta"), 32).shape == (9, 32)


def test_tables_of_any_size_take_each_others_place():
    rng, resident = np.random.default_rng(0), ResidentTables("cpu")
    for tokens, order in ((5, 3), (2, 1), (3, 4)):
        tables = toy.ToyTables(*rng.normal(size=(2, tokens**order, tokens)))
        hidden = torch.from_numpy(rng.integers(tokens, size=(40, toy.FEATURES))).float()
        resident.load(tables)
        assert resident.target_logits(hidden, 32).equal(tables.target_logits(hidden, 32))
        assert resident.draft_logits(hidden, 32).equal(tables.draft_logits(hidden, 32))
