"""Uses CUDA graphs as an engine does. Every assertion is what a real GPU gives, and holds there too.

`test_graphs.py` runs this file in a process of its own, since a whole engine's pretence can't be undone.
"""

import sys

import torch
import triton
import triton.language as tl

from draftaudit.backends import graphs, open_backend
from draftaudit.backends.pretend_gpu import pretend_for_whole_engine


@triton.jit
def add(x, amount, N: tl.constexpr):
    tl.store(x + tl.arange(0, N), tl.load(x + tl.arange(0, N)) + amount)


def captured(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=torch.cuda.graph_pool_handle()):
        assert torch.cuda.is_current_stream_capturing()
        result = work()
    assert not torch.cuda.is_current_stream_capturing()
    return graph, result


def a_capture_changes_nothing_and_each_replay_does():
    x, total = torch.ones(2, device="cuda"), torch.zeros(2, device="cuda")
    add[(1,)](x, 0.0, N=2)

    def work():
        add[(1,)](x, 2.0, N=2)
        torch.add(total, x, out=total)
        return (x * 10).reshape(2, 1).t().contiguous().long().max(1)

    graph, (largest, where) = captured(work)
    assert (x.tolist(), total.tolist()) == ([1, 1], [0, 0])
    graph.replay()
    x[1] = 7
    graph.replay()
    assert (x.tolist(), total.tolist(), largest.item(), where.item()) == ([5, 9], [8, 12], 90, 1)


def scalars_and_addresses_are_frozen():
    state = {"x": torch.ones(2, device="cuda"), "scale": 2}
    first = state["x"]
    graph, result = captured(lambda: state["x"] * state["scale"])
    state.update(x=torch.zeros(2, device="cuda"), scale=5)
    first += 2
    graph.replay()
    assert result.tolist() == [6, 6]


def new_tensors_start_afresh_in_each_replay():
    x = torch.ones(2, device="cuda")
    graph, result = captured(lambda: torch.zeros(2, device=x.device).add_(x).unsqueeze_(0))
    graph.replay()
    graph.replay()
    assert result.tolist() == [[1, 1]]


def operators_on_the_host_run_once():
    calls, x = torch.zeros(1), torch.ones(1, device="cuda")
    lengths = torch.arange(4) * 2

    def work():
        calls.add_(1)
        return x * (calls + 1).item() * lengths.diff().max().item() * len(calls.tolist())

    graph, result = captured(work)
    graph.replay()
    graph.replay()
    assert (calls.item(), result.item()) == (1, 4)


def a_copy_from_pinned_memory_is_replayed():
    host = torch.zeros(1, pin_memory=True)
    graph, result = captured(lambda: host.to("cuda", non_blocking=True) + 1)
    host[0] = 4
    graph.replay()
    assert result.item() == 5


def each_replay_draws_afresh():
    x = torch.empty(4, device="cuda")
    graph, result = captured(lambda: torch.rand(4, device="cuda") + x.exponential_())
    draws = []
    for _ in range(2):
        graph.replay()
        draws += [x.tolist(), (result - x).tolist()]
    assert len({value for draw in draws for value in draw}) == 16


def the_python_of_an_engines_operator_is_not_replayed():
    amounts = [3.0]
    library = torch.library.Library("engine", "DEF")
    library.define("add(Tensor(a!) x) -> ()")
    library.impl("add", lambda x: add[(1,)](x, amounts.pop(), N=2) and None, "CompositeExplicitAutograd")
    x = torch.zeros(2, device="cuda")
    graph, _ = captured(lambda: torch.ops.engine.add(x))
    graph.replay()
    graph.replay()
    assert x.tolist() == [6, 6]


def a_toy_may_branch_on_values():
    x, out = torch.tensor([1, -2], device="cuda"), torch.zeros(1, device="cuda")
    count = graphs.as_one_kernel(lambda x: torch.tensor([len(x[x > 0])]))
    store = graphs.as_one_launch(lambda out, value: out.fill_(value.item()))
    graph, _ = captured(lambda: store(out, count(x) * 2))
    assert out.item() == 0
    x.abs_()
    graph.replay()
    assert out.item() == 4


def reading_a_value_is_an_error():
    x = torch.ones(2, device="cuda")
    reads = (lambda: x[0].item(), lambda: bool(x.sum()), lambda: x.tolist(), x.nonzero, lambda: x[x > 0])
    for read in reads:
        try:
            captured(read)
        except RuntimeError as error:
            assert "captur" in str(error)
        else:
            raise AssertionError("a value was read")


ON_ANY_GPU = [
    a_capture_changes_nothing_and_each_replay_does,
    scalars_and_addresses_are_frozen,
    new_tensors_start_afresh_in_each_replay,
    operators_on_the_host_run_once,
    a_copy_from_pinned_memory_is_replayed,
    each_replay_draws_afresh,
    the_python_of_an_engines_operator_is_not_replayed,
]

if __name__ == "__main__":
    backend = open_backend(sys.argv[1])
    with backend.running():
        programs = ON_ANY_GPU
        if backend.device == "cpu":
            pretend_for_whole_engine()
            programs = [*programs, a_toy_may_branch_on_values]
        for mode in (torch.no_grad, torch.inference_mode):
            for program in programs:
                with mode():
                    program()
        reading_a_value_is_an_error()  # last, since a real GPU doesn't recover from it
        assert graphs.replays() > 0
        print(len(programs) + 1, "programs ran")
