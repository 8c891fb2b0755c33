"""Makes `@triton.autotune` take the configuration that a case names, since a GPU may take any of them.

The planner gives each configuration a case of its own. The state here lasts from one job to the next.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from draftaudit.backends.machine import replaced
from draftaudit.errors import BackendError
from draftaudit.omissions import Omission

_run, _initialise = Autotuner.run, Autotuner.__init__
_chosen = 1
most_offered = 1
"""The most configurations that a launch has had to choose from, since `choose` was called."""
is_used = False
"""Whether any kernel of this process has more than one configuration."""


def choose(number: int) -> None:
    """Take each kernel's configuration of this number, from 1. Past its last, the count starts again."""
    global _chosen, most_offered
    _chosen, most_offered = number, 1


def omissions(named: int | None) -> Iterator[Omission]:
    """Yield an omission if a launch had a choice, and the case has `named` no configuration."""
    if most_offered > 1 and not named:
        yield Omission(
            kind="verifier",
            cause="failed",
            what=f"A kernel has {most_offered} autotune configurations, and only the first was audited.",
            remedy="Write a suite with a case for each, and give its number as `autotune`.",
        )


@contextmanager
def choosing() -> Iterator[None]:
    with replaced(Autotuner, "run", _run_chosen), replaced(Autotuner, "__init__", _note_use):
        yield


def _note_use(tuner: Autotuner, *args: Any, **kwargs: Any) -> None:
    global is_used
    _initialise(tuner, *args, **kwargs)
    is_used |= len(tuner.configs) > 1


def _run_chosen(tuner: Autotuner, *args: Any, **kwargs: Any) -> Any:
    """Launch the chosen configuration. If a GPU would skip it, as it can't be compiled, launch the next."""
    global most_offered
    tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
    configs = tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs
    most_offered = max(most_offered, len(configs))
    first = (_chosen - 1) % len(configs)
    *earlier, last = list(configs[first:]) + list(configs[:first])
    skipped = vars(tuner).setdefault("draftaudit_skipped", set())
    constants = repr(
        [getattr(value, "dtype", value) for value in (*args, *kwargs.values())] if earlier else []
    )
    for config in earlier:
        if (id(config), constants) in skipped:
            continue
        try:
            with replaced(tuner, "configs", [config]):
                return _run(tuner, *args, **kwargs)
        except (BackendError, CompileTimeAssertionFailure, OutOfResources) as error:
            if isinstance(error, BackendError) and not isinstance(
                error.__cause__, CompileTimeAssertionFailure
            ):
                raise
            skipped.add((id(config), constants))
    with replaced(tuner, "configs", [last]):
        return _run(tuner, *args, **kwargs)
