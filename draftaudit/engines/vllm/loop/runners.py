"""Reads from a release's source what each of its two model runners offers, and so which a case needs."""

import json
from itertools import chain

from draftaudit.cases.engine import NO_SPECULATOR
from draftaudit.engines.vllm.loop import RUNNER
from draftaudit.errors import Unsupported
from draftaudit.loop.messages import BootSettings
from draftaudit.sources.source import Source

_V1, _V2 = "vllm/v1/worker/gpu_model_runner.py", "vllm/v1/worker/gpu/model_runner.py"
_V1_SPECULATORS = {"eagle": ("eagle", "mtp"), "draft_model": ("draft-model",), "ngram_proposer": ("ngram",)}
"""The speculators that each module of the V1 runner holds."""
_V2_SPECULATORS = {
    **dict.fromkeys(("standalone_ar", "draft_model"), ("draft-model",)),
    **{name: (name,) for name in ("eagle", "mtp", "ngram", "dflash", "dflash2", "dspark")},
    "single_forward": ("single-forward", "double-forward"),
}
"""The speculators that each package of the V2 runner holds."""


class Runners:
    def __init__(self, source: Source) -> None:
        def offered(homes: dict[str, tuple[str, ...]], path: str) -> list[str]:
            return [name for home, names in homes.items() if source.has(path.format(home)) for name in names]

        self._label, self._has_v1 = source.label, source.has(_V1)
        self._has_v2 = source.has(_V2) or not self._has_v1
        self._in_v1 = offered(_V1_SPECULATORS, "vllm/v1/spec_decode/{}.py") if self._has_v1 else []
        # If they have all moved, booting tells which there are.
        self._in_v2 = offered(_V2_SPECULATORS, "vllm/v1/worker/gpu/spec_decode/{}/") or (
            [] if self._has_v1 else list(chain(*_V2_SPECULATORS.values()))
        )
        self._v1_samples_drafts = self._has_v1 and b"draft_sample_method" in source.origin.tree.read(_V1)
        self.speculators = list(dict.fromkeys((*self._in_v2, *self._in_v1)))

    def needed(self, settings: BootSettings) -> int | None:
        """Return 1 or 2 if only that runner can serve these settings, or None if the release may choose."""
        lacks = {1: self._v1_lacks(settings), 2: self._v2_lacks(settings)}
        if (chosen := json.loads(settings.settings).get(RUNNER)) is not None:
            if str(chosen) not in ("0", "1", "False", "True"):
                raise Unsupported(f"The setting {RUNNER} takes 0 or 1")
            runner = 2 if str(chosen) in ("1", "True") else 1
            lacks = {runner: lacks[runner]}
        able = [runner for runner, lack in lacks.items() if not lack]
        if not able:
            raise Unsupported(
                f"The loop of {self._label} has no {', and no '.join(map(str, lacks.values()))}"
            )
        return able[0] if len(able) == 1 else None

    def _v1_lacks(self, settings: BootSettings) -> str | None:
        if not self._has_v1:
            return "V1 runner"
        if not _offers(self._in_v1, settings):
            return f"{settings.speculator} that runs here on its V1 runner"
        # The V1 runner accepts these two settings, and ignores them.
        if settings.method != "standard":
            return f"{settings.method} verification on its V1 runner"
        if settings.sampled and settings.speculator != "ngram" and not self._v1_samples_drafts:
            return "sampled drafts on its V1 runner"
        return None

    def _v2_lacks(self, settings: BootSettings) -> str | None:
        if not self._has_v2:
            return "V2 runner"
        return None if _offers(self._in_v2, settings) else f"{settings.speculator} on its V2 runner"


def _offers(speculators: list[str], settings: BootSettings) -> bool:
    return settings.speculator.replace("eagle3", "eagle") in (NO_SPECULATOR, *speculators)
