"""Defines vLLM's CUDA platform without the parts that need a driver.

Its CPU platform would take other paths.
"""

from vllm.platforms.cuda import NonNvmlCudaPlatform


class DriverlessCuda(NonNvmlCudaPlatform):
    dist_backend = "gloo"
    dispatch_key = "CPU"
    simple_compile_backend = "eager"

    @classmethod
    def device_count(cls) -> int:
        return 1

    @classmethod
    def is_arch_support_pdl(cls) -> bool:
        return False
