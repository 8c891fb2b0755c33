"""Defines vLLM's CUDA platform without the parts that need a driver.

Its CPU platform would take other paths.
"""

from vllm.platforms.cuda import NonNvmlCudaPlatform

from draftaudit.backends.pretend_gpu import is_pretending


class DriverlessCuda(NonNvmlCudaPlatform):
    dist_backend = "gloo"
    dispatch_key = "CPU" if is_pretending() else "CUDA"
    simple_compile_backend = "eager"

    @classmethod
    def device_count(cls) -> int:
        return 1

    @classmethod
    def is_arch_support_pdl(cls) -> bool:
        return False
