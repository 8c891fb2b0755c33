"""Imports a release of transformers in place of the installed one, and boots it with the toys."""

import sys
from importlib import import_module
from pathlib import Path

from draftaudit.loop import blanks
from draftaudit.loop.messages import BootSettings, RunningEngine


def load() -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == "transformers"]:
        del sys.modules[name]
    blanks.leave_blank("transformers.dependency_versions_check")  # which would refuse a newer hub client
    blanks.leave_missing_blank("transformers")
    import_module(f"{__package__}.serving")


def boot(settings: BootSettings, folder: Path) -> RunningEngine:
    from draftaudit.engines.transformers.loop.serving import RunningTransformers

    return RunningTransformers(settings)
