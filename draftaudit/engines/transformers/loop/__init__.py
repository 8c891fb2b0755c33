"""Declares the adapter for a release's own `generate`, with each of its ways to draft.

`adapter` runs in the worker. The other modules run in the engine's process, where `engine` is the way in.
"""

from collections.abc import Sequence

from draftaudit.loop import EngineLoop


class TransformersEngine(EngineLoop):
    markers = ("transformers/generation/candidate_generator.py",)
    oldest = "transformers==5.0.0"
    verified = ("transformers==5.27.1",)
    speculators: Sequence[str] = ("draft-model", "ngram", "mtp", "dflash")
    loop_code = ("transformers/generation/candidate_generator.py", "transformers/generation/utils.py")
    # It serves one request at a time, so the cases that other loops share, with their slots, don't apply.
    driver = EngineLoop.driver._replace(standard_cases="builtin:engine-loop-transformers")
    implemented_by = f"{__name__}.adapter:TransformersEngineAdapter"
