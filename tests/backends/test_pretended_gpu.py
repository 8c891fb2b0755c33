"""The pretended GPU has the interfaces of the real classes, and behaves as they do."""

import ast
import inspect
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton
from triton.compiler import CompiledKernel

from draftaudit.backends.pretend_gpu import pretending_gpu
from draftaudit.errors import BackendError

FILL = """
@triton.jit
def fill(out, value, N: tl.constexpr):
    tl.store(out + tl.program_id(0) * N + tl.arange(0, N), value)
"""


@pytest.fixture(scope="module")
def declared():
    """The public names of each class in torch's own stubs, which a CPU build has too."""
    tree = ast.parse((Path(torch.__file__).parent / "_C" / "__init__.pyi").read_text())
    classes = {node.name: node.body for node in tree.body if isinstance(node, ast.ClassDef)}

    def names(*wanted):
        members = [member for name in wanted for member in classes[name]]
        found = {member.name for member in members if isinstance(member, ast.FunctionDef)}
        found |= {member.target.id for member in members if isinstance(member, ast.AnnAssign)}
        return {name for name in found if not name.startswith("_")}

    return names


@pytest.mark.parametrize(
    ("classes", "make"),
    [
        (["_CudaDeviceProperties"], lambda: torch.cuda.get_device_properties(0)),
        (["Stream", "_CudaStreamBase"], lambda: torch.cuda.current_stream()),
        (["Event", "_CudaEventBase"], lambda: torch.cuda.Event(enable_timing=True)),
        (["Generator"], lambda: torch.Generator("cuda")),
    ],
)
def test_an_object_has_every_public_attribute_of_the_real_class(declared, classes, make):
    with pretending_gpu():
        assert declared(*classes) - set(dir(make())) == set()


def test_every_way_of_asking_finds_a_gpu_and_only_inside_the_block():
    def answers():
        x = torch.zeros(1)
        return [
            *(torch.cuda.is_available(), torch.accelerator.is_available(), torch.backends.cuda.is_built()),
            *(torch.cuda.device_count(), torch.accelerator.device_count(), torch.version.cuda),
            *(x.is_cuda, x.device.type == "cuda", x.get_device() == 0, torch.cuda.is_initialized()),
        ]

    before = answers()
    with pretending_gpu():
        with pretending_gpu():
            pass
        assert all(answers())
        assert triton.runtime.driver.active.get_current_target().arch == 90
        with torch.device("cuda"), torch.cuda.stream(torch.cuda.Stream()), torch.cuda.nvtx.range("name"):
            assert torch.nn.Linear(1, 1, device="cuda").to(0).weight.device == torch.device("cuda", 0)
    assert answers() == before


def test_what_has_no_stand_in_is_an_error_of_ours():
    with pretending_gpu(), pytest.raises(BackendError) as error:
        torch.hann_window(4, device="cuda")
    assert error.value.code == "backend.needs-gpu"


@pytest.mark.parametrize("default", [False, True])
def test_a_generator_has_a_seed_and_an_offset_that_decide_what_it_draws(default):
    with pretending_gpu():
        generator = torch.cuda.default_generators[0] if default else torch.Generator("cuda")

        def draw():
            return torch.rand(4, device="cuda", generator=None if default else generator).tolist()

        assert isinstance(torch.default_generator, torch.Generator)
        assert generator.manual_seed(7).get_offset() == 0
        first, state = draw(), generator.get_state()
        seed, offset = state.view(torch.int64).tolist()
        assert (
            (seed, offset) == (generator.initial_seed(), generator.get_offset()) and seed == 7 and offset > 0
        )
        second = draw()
        assert second != first
        generator.set_state(state)
        assert draw() == second
        generator.set_offset(0)
        assert draw() == first


def test_a_launch_and_a_warm_up_return_a_kernel_that_can_be_launched(native, module_of):
    tree = ast.parse(inspect.getsource(CompiledKernel))
    stores = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    fields = {node.attr for node in stores if isinstance(node.ctx, ast.Store)} | set(dir(CompiledKernel))
    fill, out = module_of(FILL).fill, torch.zeros(4)
    with native.running():
        warmed = fill.warmup(out, 1.0, N=2, grid=(1,), num_warps=8)
        assert out.tolist() == [0, 0, 0, 0]
        launched = fill[(1,)](out, 2.0, N=2)
        assert out.tolist() == [2, 2, 0, 0]
        warmed[2, 1, 1](out, 3.0, 2)
        assert out.tolist() == [3, 3, 3, 3]
        launched.run(1, 1, 1, 0, launched.function, launched.packed_metadata, None, None, None, out, 4.0, 2)
        assert out.tolist() == [4, 4, 3, 3]
    assert {name for name in fields if not name.startswith("_")} <= set(dir(warmed))
    assert (warmed.metadata.num_warps, launched.metadata.num_warps, warmed.name) == (8, 4, "fill")


@pytest.mark.slow
def test_a_whole_engine_keeps_its_pretence_and_pays_only_for_the_memory_that_it_writes():
    program = """
import resource, torch
from draftaudit.backends.pretend_gpu import pretend_for_whole_engine, pretending_gpu
with pretending_gpu():
    pretend_for_whole_engine()
with pretending_gpu():
    pass
host = torch.ones(2)
moved = host.to("cuda")
host += 1
assert moved.tolist() == [1, 1] and moved.is_cuda and host.device.type == "cpu"
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
table = torch.zeros(4096, 16384, dtype=torch.int32, pin_memory=True).to("cuda")
table[-1, -1] = 5
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 64 << 10
assert table.cpu().count_nonzero() == 1
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    "make",
    [
        lambda x: torch.empty(3, dtype=x.dtype, device="cuda"),
        lambda x: torch.empty_like(x),
        lambda x: torch.empty_strided((3,), (2,), dtype=x.dtype),
        lambda x: x.new_empty(3),
        lambda x: x.new_empty_strided((3,), (1,)),
        lambda x: x.new(3),
        lambda x: x.resize_(9)[3:],
    ],
)
def test_every_kind_of_empty_is_poisoned(make):
    with pretending_gpu():
        assert make(torch.zeros(3)).isnan().all()
        assert (make(torch.zeros(3, dtype=torch.int32)) > 2**30).all()
        assert make(torch.zeros(3, dtype=torch.bool)).all()
