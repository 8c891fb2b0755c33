import functools
import struct

import pytest
import torch

from draftaudit.backends.native.build import ProgramBuilder
from draftaudit.backends.native.races import RaceWatcher
from draftaudit.backends.ptx.cpu import CpuRunner
from draftaudit.backends.ptx.gpu import GpuRunner
from draftaudit.backends.ptx.launches import KernelLaunch
from draftaudit.backends.ptx.parser import kernels_of

FRAME = """.version 9.0
.target sm_90
.address_size 64
{module}
.visible .entry kernel(.param .u64 first, .param .u64 second)
{{
.reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<9>; .reg .b64 %d<9>; .reg .b32 %thread; .reg .b64 %x, %y;
.loc 1 7 1
ld.param.u64 %x, [first]; ld.param.u64 %y, [second];
cvta.to.global.u64 %x, %x; cvta.to.global.u64 %y, %y;
mov.u32 %thread, %tid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %ctaid.x;
mad.lo.u32 %thread, %r1, %r2, %thread;
{body}
ret;
}}
.file 1 "kernel.cu"
"""


@pytest.fixture(scope="session")
def launch():
    """Runs PTX on two tensors, %x and %y, and returns the second. A GPU tests the tests' own answers."""

    def run(body, first, second, blocks=1, threads=32, module="", on_cpu=False):
        device = "cuda" if torch.cuda.is_available() and not on_cpu else "cpu"
        races = RaceWatcher(ProgramBuilder(True, [].append).plain_library) if on_cpu else None
        cpu = functools.partial(CpuRunner, races=lambda: races)
        runner = {"cuda": GpuRunner, "cpu": cpu}[device](set().add, [].append)
        tensors = [first.to(device), second.to(device)]
        arguments = [struct.pack("Q", tensor.data_ptr()) for tensor in tensors]
        kernel = kernels_of(FRAME.format(body=body, module=module))["kernel"]
        runner.launch(KernelLaunch(kernel, (blocks, 1, 1), (threads, 1, 1), 0, arguments, tensors))
        return tensors[1].cpu()

    return run


@pytest.fixture
def zeros():
    return torch.zeros(128, dtype=torch.int32)
