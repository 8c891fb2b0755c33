import itertools

import pytest
import torch

from draftaudit.drivers import oracle


def accepted_lengths(rule, p, q, window, depth):
    """The law of the accepted length, over every block of drafts, when all rows are alike."""
    drafts = torch.tensor(list(itertools.product(range(len(p)), repeat=window))).T
    p, q = torch.tensor(p, dtype=torch.float64), torch.tensor(q, dtype=torch.float64)
    tables = [row[None, :, None].expand(window, -1, drafts.shape[1]) for row in (p, q)]
    live = (torch.arange(window) < depth)[:, None].expand_as(drafts)
    survival = rule(tables[0], drafts, live) if rule is oracle.by_match else rule(*tables, drafts, live)
    at_least = [1, *(survival @ q[drafts].prod(0)).tolist(), 0]
    return [more - fewer for more, fewer in itertools.pairwise(at_least)]


@pytest.mark.parametrize(
    ("rule", "ninths"),
    [(oracle.by_token, [3, 2, 4]), (oracle.by_block, [3, 1, 5]), (oracle.by_match, [5, 20 / 9, 16 / 9])],
)
@pytest.mark.parametrize("dead_rows", [0, 2])
def test_the_example_of_sun_et_al(rule, ninths, dead_rows):
    lengths = accepted_lengths(rule, [1 / 3, 2 / 3], [2 / 3, 1 / 3], 2 + dead_rows, 2)
    assert lengths == pytest.approx([n / 9 for n in ninths] + [0] * dead_rows)


@pytest.mark.parametrize("rule", [oracle.by_token, oracle.by_block])
def test_equal_laws_accept_everything_and_disjoint_ones_nothing(rule):
    assert accepted_lengths(rule, [0.3, 0.7, 0], [0.3, 0.7, 0], 3, 3) == pytest.approx([0, 0, 0, 1])
    assert accepted_lengths(rule, [1, 0, 0], [0, 0.5, 0.5], 3, 3) == pytest.approx([1, 0, 0, 0])
