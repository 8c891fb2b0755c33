"""Declares the adapter for FlashInfer's chain verifier."""

from draftaudit.verifiers.base import BaseAdapter


class Flashinfer(BaseAdapter):
    markers = ("flashinfer/sampling.py",)
    verified = ("flashinfer-python==0.7.2", "flashinfer-python==0.7.7", "flashinfer-python==0.7.8")
    implemented_by = f"{__name__}.chain:FlashinferAdapter"
