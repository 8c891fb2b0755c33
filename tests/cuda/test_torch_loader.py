"""CUDA C++ that torch's `load` is asked for, on a CPU."""

from pathlib import Path

import pytest
import torch

from draftaudit.backends import open_backend
from draftaudit.backends.ptx.torch_extension import with_places_swapped
from draftaudit.cases.parts import VerifierSpec
from draftaudit.errors import ContractBreach, SourceError
from draftaudit.verifiers import loading
from tests.suites import suite

EXAMPLE = Path(__file__).parents[2] / "examples" / "torch_kernel.py"


@pytest.mark.slow
@pytest.mark.network
def test_the_example_passes_and_is_paired(audited):
    (case,) = audited(suite(verifier={"adapter": "function", "path": str(EXAMPLE)})).cases
    assert (case.verdict, case.verifier.kernels) == ("pass", ("accept_chain",))
    assert case.checks["paired"].status == "pass"


@pytest.mark.slow
@pytest.mark.network
def test_a_tensor_that_the_launcher_made_bounds_the_kernel():
    """The launcher copies a p that isn't contiguous. It has one row here, and the kernel needs a second."""
    p, q = torch.full((1, 1, 1), 0.5).expand(1, 1, 2), torch.full((1, 1, 2), 0.5)
    drafts, depths, coins = torch.tensor([[0]]), torch.tensor([1]), torch.zeros(1, 2)
    with open_backend("native").running():
        source = loading.load(VerifierSpec(adapter="function", path=EXAMPLE)).source
        with pytest.raises(ContractBreach, match=r"reads out of bounds: element 2 .* \[1, 1, 2\]") as raised:
            source.module(source.entry).kernels.verify_chain(p, q, drafts, depths, coins, coins[0])
    assert raised.value.file == "torch_kernel.cu"


@pytest.mark.parametrize(
    ("written", "compiled"),
    [
        ("x.is_cuda() && y.type().is_cuda()", "x.is_cpu() && y.is_cpu()"),
        ("if (x.device().is_cpu()) twin();", "if (x.device().is_cuda()) twin();"),
        ("options.device(torch::kCUDA)", "options.device(c10::kCPU)"),
        ("type == at::kCPU || at::DeviceType::CPU != type", "type == c10::kCUDA || c10::kCUDA != type"),
        ("case kCPU: case c10::DeviceType::CUDA:", "case c10::kCUDA: case c10::kCPU:"),
        ("bool is_cuda = x.to(torch::kCPU).item();", "bool is_cuda = x.to(torch::kCPU).item();"),
    ],
)
def test_a_launcher_takes_its_branch_for_a_gpu(written, compiled):
    assert with_places_swapped(written.encode()).decode() == compiled


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("'TORCH_LIBRARY(mine, m) {}', '// CUDA'", "operators of torch, which needs `--backend cuda`"),
        ("'', '// CUDA', is_python_module=False", "export them with PYBIND11_MODULE"),
        ("'', '// CUDA', extra_ldflags=['-lcublas']", "loaded with `extra_ldflags`"),
    ],
)
def test_what_needs_a_gpu_is_refused_and_the_way_out_is_named(tmp_path, arguments, words):
    file = tmp_path / "wrapper.py"
    file.write_text(f"from torch.utils.cpp_extension import load_inline\nload_inline('mine', {arguments})\n")
    with pytest.raises(SourceError, match=words):
        loading.load(VerifierSpec(adapter="function", path=file))
