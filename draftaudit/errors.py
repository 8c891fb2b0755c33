"""The errors that draftaudit raises on purpose. Each message says what is wrong and how to fix it."""

GAVE_UP = "The verifier gave up on the case part of the way"
"""Once a verifier has played a round, `Unsupported` would drop evidence, so it becomes this error."""


class AuditError(Exception):
    """The base of them all: shown to the user as it is, with no traceback."""

    traceback: str | None = None
    """Of the exception in audited code that led to it, for the report."""


class InputError(AuditError):
    """A suite, an argument or a file that the user gave is wrong."""


class BrokenPlugin(InputError):
    """A plug-in is there, but can't be imported. A run goes on without its cases."""


class SourceError(AuditError):
    """An engine's source can't be fetched, differs from its pin, or can't be patched or imported."""


class Misfit(SourceError):
    """The source's code isn't as its adapter expects."""


class Unsupported(AuditError):
    """The verifier has no such mode, so the case can't be run on it."""


class BackendError(AuditError):
    """A backend isn't available, or can't run a kernel."""


class ContractBreach(AuditError):
    """The verifier did what must never happen. This fails the `contract` check; it isn't an error."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.file = file
        self.line = line


class Stopped(BaseException):
    """The run is ending, and its workers are gone. Like `KeyboardInterrupt`, it is no case's error."""
