"""Trees: their shapes, the contract for a path, and the oracle against exact arithmetic."""

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.drivers import oracle
from draftaudit.drivers.chunks import Chunk
from draftaudit.drivers.loaded_case import LoadedCase
from draftaudit.drivers.round_loop import RoundLoop
from draftaudit.drivers.validator import OutcomeValidator
from draftaudit.errors import ContractBreach, InputError
from draftaudit.rounds import Drafts, DraftTree, Outcome, Round, TreeOutcome, Window
from draftaudit.verifiers.loading import load
from draftaudit.verifiers.shared import apply_sampling
from tests.suites import suite

Q = [[0.1, 0.6, 0.3], [0.5, 0.1, 0.4], [0.2, 0.1, 0.7]]
BEAM = {"kind": "beam", "rows": Q, "width": 2, "depth": 3}
TREE = DraftTree(torch.tensor([[-1, 0, 0, 2, 0]]), torch.tensor([[True] * 4 + [False]]))


@pytest.fixture
def rounds(make_case):
    def play(**keys):
        case, seen = make_case(**keys), []
        loop = RoundLoop(
            LoadedCase(case, load(case.verifier), open_backend("native")), Chunk(0, 0, 50, 50, 1)
        )
        loop.play(lambda requests: seen.append(loop.draft(requests)) or loop.settle(seen[-1]))
        return loop.loaded.target, seen

    return play


@pytest.mark.parametrize(
    ("proposal", "tokens", "parents"),
    [
        ({"kind": "tree", "rows": Q, "branching": [2, 1]}, [1, 2, 0, 2, -1], [0, 0, 1, 2, 0]),
        (BEAM, [1, 2, 0, 2, 2], [0, 0, 1, 1, 2]),  # 0.6, 0.3, 0.3, 0.24 and 0.21, ahead of 0.18
        ({"kind": "ngram", "corpus": [[0, 2, 1], [0, 1], [0, 1]]}, [1, 2, 1, -1, -1], [0, 0, 2, 0, 0]),
        ({"kind": "ngram", "corpus": [[0, 1]], "padding": "token-0"}, [1, 0, 0, 0, 0], [0] * 5),
    ],
)
def test_each_shape(rounds, proposal, tokens, parents):
    round = rounds(proposal=proposal, window=5)[1][0].round
    assert (round.draft_tokens[0].tolist(), round.tree.parents[0, 1:].tolist()) == (tokens, parents)


def test_the_parameters_that_draftaudit_applies_follow_each_nodes_path(rounds):
    keys = {"frequency_penalty": 0.7, "bad_words": [[1, 2, 2]], "grammar": [{0: 0, 1: 1, 2: 0}, {0: 0, 2: 0}]}
    target, seen = rounds(proposal=BEAM, window=8, **keys)
    for drafted in seen:
        exact = target.probabilities[0, drafted.contexts].float()
        torch.testing.assert_close(apply_sampling(drafted.round).softmax(-1), exact)


@pytest.mark.parametrize(
    ("q", "replaced", "expected"),
    [
        (None, False, [0.5 + 0.3, 0.3 * 0.2]),
        # 5/6 for the first sibling. Then p is (0, 1/2, 1/2), and q(1) is 0.25, or 0.625 without token 0.
        ([0.6, 0.25, 0.15], True, [5 / 6 + 1 / 6, 1 / 6]),
        ([0.6, 0.25, 0.15], False, [5 / 6 + 0.8 / 6, 0.8 / 6]),
    ],
)
def test_the_oracle(q, replaced, expected):
    p, q = (row and torch.tensor(row)[None, :, None].repeat(4, 1, 1) for row in ([0.5, 0.3, 0.2], q))
    drafts = torch.tensor([[0, 1, 2, 2]]).T
    survival = oracle.by_tree(p, q, drafts, TREE.parents[:, 1:].T, TREE.live[:, 1:].T, replaced)
    assert survival[:, 0].tolist() == pytest.approx([*expected, 0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("tokens", "nodes", "is_path"),
    [
        ([1, 2, 0], None, True),
        ([1, 2, 0], [2, 3], True),
        ([1, 2, 0], [1, 3], False),
        ([2, 0], None, False),
        ([1, 1, 0], None, False),
    ],
)
def test_the_accepted_tokens_must_be_a_path(tokens, nodes, is_path):
    round = Round(
        None, None, torch.tensor([[1, 1, 2, -1]]), None, Window(torch.tensor([4]), torch.tensor([3])), TREE
    )
    answer = torch.tensor([(tokens + [0] * 5)[:5]]), torch.tensor([len(tokens)])
    validator = OutcomeValidator(4, 3, "cpu")
    validator.admit(
        round, TreeOutcome(*answer, torch.tensor([[*nodes, 0, 0]])) if nodes else Outcome(*answer)
    )
    assert validator.breach is None if is_path else validator.breach.code == "contract.not-a-path"


def test_an_engines_malformed_tree_is_named():
    looped = Drafts(
        torch.zeros(1, 4).long(), None, tree=TREE._replace(parents=torch.tensor([[-1, 0, 3, 2, 0]]))
    )
    with pytest.raises(ContractBreach, check=lambda error: error.code == "contract.malformed-tree"):
        OutcomeValidator(4, 3, "cpu").admit_tree(looped)


@pytest.mark.parametrize(
    ("keys", "words"), [({"method": "block"}, "is of a chain"), ({"window": "ragged"}, "number of nodes")]
)
def test_what_a_tree_cant_be_is_refused(audited, keys, words):
    with pytest.raises(InputError, match=words):
        audited(suite(proposal=BEAM, **keys))
