"""What counts as the engine's code, what is set apart, and how a record of a run is held against it."""

import ast
import textwrap

import pytest

from draftaudit.coverage.hardware import on_one_gpu
from draftaudit.coverage.scope import measure


def measured(**files):
    """A line that ends in "# ran" was reached, and "# ran, false" says that its test was false too."""
    texts = {f"{name}.py": textwrap.dedent(text) for name, text in files.items()}
    reach = {}
    for path, text in texts.items():
        lines = list(enumerate(text.splitlines(), 1))
        reach[path] = [n for n, line in lines if "# ran" in line] + [
            -n for n, line in lines if ", false" in line
        ]
    return {function.name: function for function in measure("engine", texts, reach).functions}


def ways(branches):
    return [(branch.way, branch.apart) if branch.apart else branch.way for branch in branches]


def test_the_scope_is_what_was_entered_and_all_that_it_can_call():
    functions = measured(
        sampler="""
            import masks
            from noise import draw as sample

            class Sampler:
                def __call__(self):
                    return self.plain()
                def plain(self):
                    return masks.allow()
                def verify(self, rare):
                    if rare:  # ran, false
                        self.state.apply(State(), sample)
                    if is_rocm():  # ran, false
                        on_rocm()
                def unrelated(self):
                    return 1

            class State:
                def __init__(self):
                    self.size = 1
                def apply(self):
                    return 1

            class Unused:
                def apply(self):
                    return 1

            def on_rocm():
                return 1
        """,
        noise="def draw():\n return mix()\ndef mix():\n return 1\ndef spare():\n return 1",
        masks="def allow():\n return 1\ndef mix():\n return 1",
    )
    assert {(function.file, name) for name, function in functions.items()} == {
        *(("sampler.py", f"Sampler.{name}") for name in ("__call__", "plain", "verify")),
        *(("sampler.py", f"State.{name}") for name in ("__init__", "apply")),
        ("noise.py", "draw"),
        ("noise.py", "mix"),
        ("masks.py", "allow"),
    }
    assert [name for name, function in functions.items() if function.entered] == ["Sampler.verify"]


def test_branches_and_lines_are_counted():
    function = measured(
        engine="""
            def verify(rows, mode):
                "A docstring is no statement."
                for row in rows:  # ran
                    row.clear()
                if mode == 1:  # ran, false
                    return 1
                elif mode == 2:  # ran
                    try:  # ran
                        return 2  # ran
                    except KeyError:
                        pass
                return 3
        """
    )["verify"]
    assert (function.lines, function.unreached_lines) == (9, (5, 7, 12, 13))
    assert function.branches == 6
    assert ways(function.unreached_branches) == [
        "for row in rows runs",
        "if mode == 1 is true",
        "except catches",
        "if mode == 2 is false",
    ]


def test_other_hardware_and_raises_are_apart_and_their_tests_are_no_choice():
    function = measured(
        engine="""
            def verify(logits):
                if logits is None:  # ran, false
                    log()
                    raise ValueError
                if logits.is_cuda:  # ran
                    return fast(logits)  # ran
                if logits.sum():
                    return slow(logits)
        """
    )["verify"]
    assert ways(function.apart) == [
        ("if logits is None is true", "raises"),
        ("if logits.is_cuda is false", "other hardware"),
    ]
    assert (function.lines, function.branches, function.unreached_lines) == (3, 0, ())


def test_what_ran_is_never_apart():
    function = measured(engine="def verify(x):\n if x.is_cpu:  # ran\n  return 1  # ran\n return 2")["verify"]
    assert not function.apart
    assert ways(function.unreached_branches) == ["if x.is_cpu is false"]


@pytest.mark.parametrize(
    ("test", "outcome"),
    [
        ("current_platform.is_rocm()", False),
        ("not _is_hip", True),
        ("self.use_xpu_sampler and seeded", False),
        ("_is_npu or seeded", None),
        ("HAS_TRITON and logits.is_cuda", True),
        ("logits.device.type in ('cpu', 'xpu')", False),
        ("logits.device.type != kind", None),
        ("group.world_size > 1", False),
        ("vocab_size > 1", None),
        ("seq_lens_cpu is None", None),
        ("use_cuda_graph", None),
        ("is_cuda_graph", None),
    ],
)
def test_what_one_gpu_answers(test, outcome):
    assert on_one_gpu(ast.parse(test, mode="eval").body) is outcome
