"""Programs that race are named, programs that cooperate pass, and programs that wait really take turns."""

import pytest
import torch

from draftaudit.errors import ContractBreach


@pytest.fixture
def run(native, module_of):
    """Launch four programs on four integers, while watching for races. The body begins on line 5."""

    def launch(body, *more):
        lines = "".join(f"    {line}\n" for line in body.split("\n"))
        source = "@triton.jit\ndef kernel(xs, out, counter):\n    me = tl.program_id(0)\n" + lines
        tensors = [*more, *(torch.zeros(4, dtype=torch.int32) for _ in range(3))][:3]
        with native.running(), native.watching_races():
            module_of(source).kernel[(4,)](*tensors)
        return [tensor.tolist() for tensor in tensors]

    return launch


@pytest.mark.parametrize(
    ("body", "index", "lines"),
    [
        ("tl.store(xs + 2, me)", 2, (5, 5)),
        ("tl.store(xs + me, 7)\ntl.store(out + me, tl.sum(tl.load(xs + tl.arange(0, 4))))", 1, (6, 5)),
        ("tl.store(xs + me, 7)\ntl.store(out + me, tl.load(xs))", 0, (5, 6)),
        ("if me == 0:\n    tl.store(xs, 5)\ntl.atomic_add(xs, 1)", 0, (6, 7)),
        ("tl.store(xs, 1)\nif me == 3:\n    tl.debug_barrier()\n    tl.store(xs, 2)", 0, (5, 8)),
        ("tl.store(xs, me)\ntl.atomic_add(counter, 1)", 0, (5, 5)),
    ],
    ids=["writes", "read-first", "write-first", "cleared-by-one", "equal-then-other", "mere-count"],
)
def test_a_conflict_names_both_lines(run, body, index, lines):
    with pytest.raises(ContractBreach) as caught:
        run(body)
    facts = caught.value.facts
    assert (caught.value.code, facts["tensor"], facts["index"]) == ("contract.race", "xs", index)
    assert (facts["first"], facts["second"]) == tuple(f"generated.py:{line}" for line in lines)


def test_a_race_through_two_views_of_one_tensor_is_found(run):
    whole = torch.arange(5, dtype=torch.int32)
    with pytest.raises(ContractBreach) as caught:
        run("tl.store(out + me, tl.load(xs + me))", whole[1:], whole[:-1])
    assert caught.value.code == "contract.race"


LAST_ONE_SUMS = """tl.store(xs + me, me + 1)
if tl.atomic_add(counter, 1) == 3:
    tl.store(out, tl.sum(tl.load(xs + tl.arange(0, 4))))"""
BARRIER = """mine = tl.load(out + tl.arange(0, 16) % 4 * 0 + me) + me
tl.store(xs + me, me + 1)
tl.atomic_add(counter, 1)
while tl.atomic_add(counter, 0) < tl.num_programs(0):
    pass
tl.store(out + me, tl.sum(tl.load(xs + tl.arange(0, 4))) + tl.max(tl.cumsum(mine, 0)))"""


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("tl.store(xs, 3)\ntl.debug_barrier()\ntl.store(out + me, tl.load(xs))", [3, 3, 3, 3]),
        ("tl.atomic_add(out, me)\ntl.atomic_max(out + 1, me)", [6, 3, 0, 0]),
        ("tl.store(xs + me, me)\ntl.debug_barrier()\ntl.store(out + me, tl.load(xs + me))", [0, 1, 2, 3]),
        (LAST_ONE_SUMS, [10, 0, 0, 0]),
        (BARRIER, [10, 26, 42, 58]),
    ],
    ids=["equal-stores", "atomics", "own-scratch", "last-one-sums", "barrier"],
)
def test_correct_programs_pass(run, body, expected):
    assert run(body)[1] == expected


def test_a_large_noinline_function_is_compiled_only_if_it_is_called(native, module_of, monkeypatch):
    kernel = module_of("""
        @triton.jit(noinline=True)
        def rare(xs, at):
            value = tl.load(xs + at)
            for step in tl.static_range(80):
                value = (value * 5 + step) % 101
            return value, value * 0.5

        @triton.jit
        def kernel(out, xs, at):
            if at >= 0:
                value, half = rare(xs, at)
                tl.store(out + tl.program_id(0), value + half)
    """).kernel
    parts, build = [], native._builder._part
    monkeypatch.setattr(native._builder, "_part", lambda *given: parts.append(given) or build(*given))
    out, xs, expected = torch.zeros(2), torch.tensor([3, 4, 9], dtype=torch.int32), 9
    for step in range(80):
        expected = (expected * 5 + step) % 101
    with native.running():
        kernel[(2,)](out, xs, -1)
        assert not parts
        kernel[(2,)](out, xs, 2)
        assert (len(parts), out.tolist()) == (1, [1.5 * expected] * 2)
        with pytest.raises(ContractBreach) as caught:
            kernel[(2,)](out, xs, 3)
    assert (caught.value.code, caught.value.facts["index"], caught.value.line) == (
        "contract.out-of-bounds",
        3,
        4,
    )
