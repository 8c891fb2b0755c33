"""Tells which accelerator a deployment runs on, and whether the pretended GPU stands for it."""

import re
from collections.abc import Iterator

from draftaudit.errors import InputError

PRETENDED = ("h100", "h200", "h800", "h20", "gh200")
"""An engine chooses its code by a GPU's maker and compute capability, and these all have an H100's."""
_SIGNS = {
    "rocm": r"rocm|(?-i:\b(HIP|HSA|ROCR|RCCL)_[A-Z]|_AITER)|/dev/kfd|amd\.com/gpu|\bmi[23]\d\dx?\b",
    "ascend": r"vllm[-_]ascend|(?-i:\bASCEND_[A-Z])|/dev/davinci",
    "xpu": r"[-:]xpu\b|\bZE_AFFINITY_MASK|intel\.com/(gpu|xe|i915)",
    "tpu": r"vllm-tpu|google\.com/tpu",
}


def named(written: str) -> str:
    """Return the name of `--gpu` in lower case. A known one is cut out of a longer, as nvidia-smi gives."""
    if not re.fullmatch(r"\w[\w .-]{0,63}", written.strip()):
        raise InputError("--gpu takes a device's name, such as h100 or mi300x.", code="input.serve.gpu")
    words = re.findall(r"[a-z0-9]+", written.lower())
    return next((word for word in words if word in PRETENDED), "-".join(words))


def implied_by(text: str) -> str | None:
    """Return the kind of accelerator that a launch line's images, devices or variables point to."""
    commands = re.sub(r"(?m)^\s*#(?!.*--).*$", "", text)  # a comment, unless it may be root's prompt
    return next((name for name, sign in _SIGNS.items() if re.search(sign, commands, re.IGNORECASE)), None)


def doubts(name: str, is_implied: bool) -> Iterator[str]:
    """Yield the doubt on an accelerator that draftaudit can't pretend to be."""
    if name not in PRETENDED:
        whose = f"the line points to {name}" if is_implied else f"the deployment runs on {name}"
        way_on = (
            "If it runs on an H100, say --gpu h100"
            if is_implied
            else f"Those stand for: {', '.join(PRETENDED)}"
        )
        yield f"{whose}, where the engine may take other paths, and only an H100's were audited. {way_on}."
