"""FlashInfer's top-k and top-p, through its own Python, against a sort in float64."""

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.engines.flashinfer.library import SamplingLibrary, open_release
from draftaudit.engines.flashinfer.renorm import RENORM_UNITS, Renorm, runs_top_k

pytestmark = [pytest.mark.slow, pytest.mark.network]


@pytest.fixture
def renorm():
    with open_backend("native").running():
        yield Renorm(SamplingLibrary(open_release("flashinfer-python==0.7.7"), RENORM_UNITS))


def rows(vocabulary):
    """Three different rows, each of which comes several times."""
    logits = torch.randn(3, vocabulary, generator=torch.Generator().manual_seed(0))
    return (3 * logits).softmax(1)[[0, 1, 0, 2, 1, 0]]


def kept(probs, ranks):
    floor = probs.sort(descending=True).values.gather(1, ranks[:, None])
    return torch.nn.functional.normalize(probs * (probs >= floor), p=1)


@pytest.mark.parametrize("vocabulary", [5, 2047])
def test_each_row_is_cut_by_its_own_limit(renorm, vocabulary):
    probs = rows(vocabulary)
    top_ks, top_ps = torch.tensor([1, 2, 3, 5, 2, 1]), torch.tensor([0.3, 0.7, 0.99, 0.9, 0.7, 0.3])
    torch.testing.assert_close(renorm.top_k(probs, top_ks), kept(probs, top_ks - 1))
    sums = probs.double().sort(descending=True).values.cumsum(1)
    torch.testing.assert_close(renorm.top_p(probs, top_ps), kept(probs, (sums < top_ps[:, None]).sum(1)))


def test_top_k_runs_on_the_widest_row_that_it_is_given(renorm):
    widest = 57_087  # odd, like the others, so that the same kernel serves
    assert runs_top_k(widest) and not runs_top_k(widest + 2)
    probs, top_ks = rows(widest)[:1], torch.tensor([50])
    torch.testing.assert_close(renorm.top_k(probs, top_ks), kept(probs, top_ks - 1))
