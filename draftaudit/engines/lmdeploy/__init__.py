"""Declares the adapter for lmdeploy's PyTorch engine, entered above its logits processor."""

from typing import Literal

from draftaudit.cases.fields import Part
from draftaudit.verifiers.base import BaseAdapter


class Lmdeploy(BaseAdapter):
    class Options(Part):
        operators: Literal["triton", "torch"] = "triton"
        """The engine's operators for CUDA, or those that its other devices fall back on."""

    markers = ("lmdeploy/pytorch/spec_decode/reject_sampler.py",)
    verified = ("lmdeploy==0.18.0",)
    oldest = "lmdeploy==0.16.0"
    implemented_by = f"{__name__}.agent:LmdeployAgent"
