"""Memory, control flow and the instructions that span a warp, against plain Python. And what is refused."""

import functools
import itertools
import operator
import random

import pytest
import torch

from draftaudit.backends.ptx import steps
from draftaudit.errors import BackendError, ContractBreach

UNKNOWN = "backend.untranslatable"
OWN = "mad.wide.u32 %d1, %thread, 4, %x; mad.wide.u32 %d2, %thread, 4, %y; ld.global.u32 %r1, [%d1];"
VALUES = random.Random(0).sample(range(-500, 500), 128)
COMBINE = {
    "add": operator.add,
    "min": min,
    "max": max,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def columns(launch, parts, threads=32, **keys):
    """Each part sets %r0 from %r1, which holds the thread's value. Returns a list for each."""
    body = OWN + "".join(
        f"{part}\nst.global.u32 [%d2+{4 * threads * n}], %r0;\n" for n, part in enumerate(parts)
    )
    out = torch.zeros(len(parts), threads, dtype=torch.int32)
    return launch(body, torch.tensor(VALUES, dtype=torch.int32), out, threads=threads, **keys).tolist()


def test_shuffles_at_every_width(launch):
    parts, wanted = [], []
    for mode, width, step in itertools.product(("up", "down", "bfly", "idx"), (32, 8), (1, 5)):
        bounds = (32 - width) << 8 | (0 if mode == "up" else 31)
        parts += [f"shfl.sync.{mode}.b32 %r0|%p1, %r1, {step}, {bounds}, -1;", "selp.u32 %r0, 1, 0, %p1;"]
        places = [lane % width for lane in range(32)]
        goals = [{"up": at - step, "down": at + step, "bfly": at ^ step, "idx": step}[mode] for at in places]
        inside = [0 <= goal < width for goal in goals]
        wanted += [[VALUES[lane + (goals[lane] - places[lane]) * inside[lane]] for lane in range(32)], inside]
    assert columns(launch, parts) == wanted


def test_votes_and_reductions_in_a_partial_warp(launch):
    values, mask = VALUES[:20], 2**20 - 1
    kinds = {name: "b32" if name in ("and", "or", "xor") else "s32" for name in steps.REDUCTIONS}
    parts = [f"redux.sync.{name}.{kind} %r0, %r1, {mask};" for name, kind in kinds.items()]
    wanted = [functools.reduce(COMBINE[name], values) for name in kinds]
    for limit in (-1000, 0, 1000):
        votes = [value > limit for value in values]
        parts.append(f"setp.gt.s32 %p1, %r1, {limit}; vote.sync.ballot.b32 %r0, %p1, {mask};")
        parts += [
            f"vote.sync.{mode}.pred %p2, %p1, {mask}; selp.u32 %r0, 1, 0, %p2;"
            for mode in ("any", "all", "uni")
        ]
        wanted += [
            sum(vote << lane for lane, vote in enumerate(votes)),
            any(votes),
            all(votes),
            len(set(votes)) == 1,
        ]
    parts.append(f"bar.warp.sync {mask}; membar.gl; activemask.b32 %r0;")
    assert columns(launch, parts, threads=20) == [[value] * 20 for value in (*wanted, mask)]


@pytest.mark.parametrize("size", [4, 16])
def test_an_asynchronous_copy_reaches_shared_memory(launch, size):
    copy = f"""
        .shared .align 16 .b8 staged[512];
        mov.u32 %r2, staged; mad.lo.u32 %r3, %thread, {size}, %r2; mad.wide.u32 %d3, %thread, {size}, %x;
        cp.async.ca.shared.global [%r3], [%d3], {size}; cp.async.commit_group; cp.async.wait_group 0;
        ld.shared.u32 %r0, [%r3+{size - 4}];"""
    assert columns(launch, [copy]) == [VALUES[size // 4 - 1 :: size // 4][:32]]


def test_atomics(launch):
    start = 0x5A5A
    kinds = {name: "s32" if name in ("add", "min", "max") else "b32" for name in steps.ATOMICS}
    again = f"bar.sync 0; st.shared.u32 [cell], {start}; bar.sync 0;"
    parts = [
        f"{again} atom.shared.{name}.{kinds[name]} %r2, [cell], %r1; bar.sync 0; ld.shared.u32 %r0, [cell];"
        for name in COMBINE
    ]
    parts += [
        f"{again} atom.shared.exch.b32 %r0, [cell], %r1;",
        f"{again} atom.shared.cas.b32 %r0, [cell], {start}, %r1;",
    ]
    parts.append(f"{again} red.shared.add.u32 [cell], 2; bar.sync 0; ld.shared.u32 %r0, [cell];")
    parts += [
        f"bar.sync 0; st.shared.u32 [cell], 3; bar.sync 0; atom.shared.{name}.u32 %r2, [cell], 9;"
        "bar.sync 0; ld.shared.u32 %r0, [cell];"
        for name in ("inc", "dec")
    ]
    *totals, swapped, compared, counted, up, down = columns(
        launch, parts, 64, module=".shared .align 4 .b8 cell[4];"
    )
    assert set(kinds) == {*COMBINE, "exch", "inc", "dec", "cas"}
    assert totals == [[functools.reduce(function, VALUES[:64], start)] * 64 for function in COMBINE.values()]
    assert len(set(swapped)) == 64 and set(swapped) <= {start, *VALUES[:64]}
    assert set(compared) == {start, VALUES[compared.index(start)]} and compared.count(start) == 1
    assert counted == [start + 128] * 64
    assert (up, down) == ([(3 + 64) % 10] * 64, [(3 - 64) % 10] * 64)


def test_a_barrier_takes_the_whole_blocks_vote(launch):
    parts, wanted = [], []
    for first in (0, 69, 70):  # all 70 threads say yes, only the last, and none
        vote = f"setp.ge.u32 %p1, %thread, {first};"
        parts.append(f"{vote} bar.red.popc.u32 %r0, 0, %p1;")
        parts += [
            f"{vote} bar.red.{name}.pred %p2, 0, %p1; selp.u32 %r0, 1, 0, %p2;" for name in ("or", "and")
        ]
        wanted += [70 - first, first < 70, first == 0]
    assert columns(launch, parts, 70) == [[value] * 70 for value in wanted]


def test_each_kind_of_memory(launch):
    module = ".shared .align 4 .b8 row[512];\n.const .align 2 .b8 table[4] = {1, 255, 3, 4};"
    parts = [
        # Threads swap values across warps, through a generic address.
        "mov.u64 %d3, row; cvta.shared.u64 %d3, %d3; mad.wide.u32 %d4, %thread, 4, %d3; st.u32 [%d4], %r1;"
        "bar.sync 0; sub.u32 %r2, 95, %thread; mad.wide.u32 %d4, %r2, 4, %d3; ld.u32 %r0, [%d4];",
        ".local .align 8 .b8 own[8]; st.local.v2.u32 [own], {%r1, %thread};"
        "bar.sync 0; ld.local.u32 %r0, [own];",
        "ld.const.s8 %r0, [table+1];",
        "ld.global.nc.v4.u32 {%r2, %r3, %r4, %r0}, [%x+16];",
        "ld.global.v2.u16 {%h1, %h2}, [%d1]; mov.b32 %r0, {%h1, %h2};",
        "ld.global.u64 %d3, [%x+8]; mov.b64 {%r2, %r0}, %d3;",
        "mov.u32 %r0, %lanemask_lt; popc.b32 %r0, %r0;",
    ]
    values = VALUES[:96]
    wanted = [values[::-1], values, [-1] * 96, [values[7]] * 96, values, [values[3]] * 96, [*range(32)] * 3]
    assert columns(launch, parts, 96, module=module) == wanted


def random_program(noise, depth, labels):
    """Nested branches and loops on %r0, some uniform and some not: as PTX, and as lines of Python."""
    text, lines = "", []
    for _ in range(2):
        kind, label = noise.choice(["if", "loop", "guard"]) if depth else "step", f"$L{next(labels)}"
        register, name = noise.choice([("%r0", "x"), ("%r1", "value"), ("%r2", "shared")])
        if kind in ("step", "guard"):
            guard = f"and.b32 %r3, {register}, 1; setp.ne.u32 %p1, %r3, 0; @%p1 " * (kind == "guard")
            own, own_name = noise.choice([("%r0", "x"), ("%r0", "x"), ("%r2", "shared")])
            text += f"{guard}mad.lo.u32 {own}, {own}, 3, {(add := noise.randrange(99))};\n"
            lines.append(f"if {f'{name} & 1' if guard else True}: {own_name} = {own_name} * 3 + {add}")
            continue
        inner, inner_lines = random_program(noise, depth - 1, labels)
        if kind == "if":
            text += (
                f"and.b32 %r3, {register}, 2; setp.eq.u32 %p1, %r3, 0; @%p1 bra {label};\n{inner}{label}:\n"
            )
            lines.append(f"if {name} & 2:")
        else:
            count = f"%r{3 + depth}"
            text += f"and.b32 {count}, {register}, 3;\n{label}:\n{inner}sub.s32 {count}, {count}, 1;"
            text += f"setp.ge.s32 %p1, {count}, 0; @%p1 bra {label};\n"
            lines.append(f"for _ in range(1 + ({name} & 3)):")
        lines += [f" {line}" for line in inner_lines]
    return text, lines


def test_generated_branches_and_loops_give_what_each_thread_would_alone(launch):
    noise, labels, parts, wanted = random.Random(1), itertools.count(), [], []
    for _ in range(10):
        text, lines = random_program(noise, 3, labels)
        parts.append(
            f"mov.u32 %r0, 5; mov.u32 %r2, 6;\n{text}add.u32 %r0, %r0, %r2;"
            "shfl.sync.bfly.b32 %r0, %r0, 1, 31, -1;"
        )
        states = [{"x": 5, "shared": 6, "value": value} for value in VALUES[:64]]
        for state in states:
            exec("\n".join(lines), state)
        wanted.append([(states[lane ^ 1]["x"] + states[lane ^ 1]["shared"]) % 2**32 for lane in range(64)])
    assert [[value % 2**32 for value in row] for row in columns(launch, parts, 64)] == wanted


def test_threads_that_leave_early_hold_nobody_up(launch):
    part = "setp.lt.s32 %p1, %r1, 0; @%p1 ret; bar.sync 0; mov.u32 %r0, 7;"
    assert columns(launch, [part], 70) == [[7 * (value >= 0) for value in VALUES[:70]]]


@pytest.mark.parametrize(
    ("body", "code", "facts"),
    [
        ("ld.global.u32 %r0, [%x+512];", "contract.out-of-bounds", {"access": "reads", "index": 128}),
        (f"{OWN} st.global.u32 [%d2+-4], 1;", "contract.out-of-bounds", {"access": "writes", "index": -1}),
        (".shared .b8 row[8]; st.shared.u32 [row+8], 1;", "contract.out-of-bounds", {}),
        ("ld.global.u64 %d1, [%x+4];", "contract.misaligned", {}),
        ("setp.eq.u32 %p1, %thread, 9; @%p1 trap;", "contract.assertion", {}),
        ("$again: ld.global.u32 %r1, [%x]; setp.eq.u32 %p1, %r1, 0; @%p1 bra $again;", "backend.endless", {}),
        ("match.any.sync.b32 %r0, %r1, -1;", UNKNOWN, {"what": "the instruction match.any.sync.b32"}),
        ("add.sat.s32 %r0, %r1, %r1;", UNKNOWN, {"what": "the instruction add.sat.s32"}),
        ("max.NaN.f32 %r0, %r1, %r1;", UNKNOWN, {"what": "the instruction max.NaN.f32"}),
        ("mov.u32 %r0, %clock;", UNKNOWN, {"what": "the operand %clock of mov.u32"}),
        ("call.uni helper, ();", UNKNOWN, {}),
    ],
)
def test_what_goes_wrong_is_named(launch, zeros, body, code, facts):
    with pytest.raises((BackendError, ContractBreach)) as raised:
        launch(body, zeros, zeros.clone(), on_cpu=True)
    error = raised.value
    assert error.code == code and facts.items() <= error.facts.items()
    assert isinstance(error, BackendError) or (error.file, error.line) == ("kernel.cu", 7)


def test_an_overrun_into_the_next_tensor_is_still_out_of_bounds(launch, zeros):
    with pytest.raises(ContractBreach) as raised:
        launch("ld.global.u32 %r0, [%x+256];", zeros[:64], zeros[64:], on_cpu=True)
    assert (raised.value.facts["tensor"], raised.value.facts["index"]) == ("the launcher's tensor 1", 64)


def test_blocks_that_race_are_named_and_blocks_that_cooperate_are_not(launch, zeros):
    def watched(body):
        return launch(body, zeros, zeros.clone(), blocks=2, on_cpu=True)

    assert watched("st.global.u32 [%y], 7; atom.global.add.u32 %r3, [%y+4], 1;")[:2].tolist() == [7, 64]
    with pytest.raises(ContractBreach) as raised:
        watched(
            f"{OWN} st.global.u32 [%d2], 1;\n.loc 1 9 1\nld.global.u32 %r3, [%y+8]; st.global.u32 [%d2], %r3;"
        )
    expected = {"index": 2, "first": "kernel.cu:9", "second": "kernel.cu:9"}
    assert raised.value.code == "contract.race" and expected.items() <= raised.value.facts.items()
