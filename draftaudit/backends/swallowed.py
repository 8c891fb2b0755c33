"""Raises again an error of ours that audited code has caught.

A wrapper may try its kernel, and fall back on torch after any exception. A GPU would never raise ours, so the
audit would be of a fallback that production doesn't run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from draftaudit.backends.machine import replaced
from draftaudit.errors import AuditError, BackendError, ContractBreach


@contextmanager
def despite_except() -> Iterator[None]:
    """Raise at the end of the block the first error of a backend that audited code caught inside it."""
    made: list[AuditError] = []
    initialise = AuditError.__init__

    def note(error: AuditError, *args: Any, **kwargs: Any) -> None:
        initialise(error, *args, **kwargs)
        if isinstance(error, BackendError | ContractBreach) or error.code == "source.extension":
            made.append(error)

    try:
        with replaced(AuditError, "__init__", note):
            yield
    except Exception:
        _raise_swallowed(made)  # The fallback has failed too, but ours is the cause.
        raise
    _raise_swallowed(made)


def _raise_swallowed(errors: list[AuditError]) -> None:
    for error in errors:
        # A traceback begins at the frame that caught its error.
        catcher = error.__traceback__.tb_frame.f_globals.get("__name__", "") if error.__traceback__ else None
        if catcher is not None and catcher.partition(".")[0] not in ("draftaudit", "contextlib"):
            raise error
