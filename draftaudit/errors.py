"""Defines the errors that draftaudit raises on purpose. Each message says what is wrong and how to fix it."""

GAVE_UP = "The verifier gave up on the case part of the way"
"""Once a verifier has played a round, `Unsupported` would drop evidence, so it becomes this error."""


class AuditError(Exception):
    """Serves as the base of draftaudit's errors.

    Its message is shown to the user as it is, with no traceback.
    """

    code = "error"
    """Names the kind of error. Programs and tests match this and `facts`, and never the message."""
    traceback: str | None = None
    """The traceback of the exception in audited code that led to this error, for the report."""

    def __init__(self, message: str = "", *, code: str | None = None, **facts: str | int) -> None:
        """Make an error. A `code` refines the class's own, as "input.unknown-key" refines "input"."""
        super().__init__(message)
        self.code = code or self.code
        self.facts = facts


class InputError(AuditError):
    """Raised when a suite, an argument or a file that the user gave is wrong."""

    code = "input"


class BrokenPlugin(InputError):
    """Raised when a plug-in is there, but can't be imported. A run goes on without its cases."""

    code = "input.broken-plugin"


class SourceError(AuditError):
    """Raised when an engine's source differs from its pin, or can't be fetched, patched or imported."""

    code = "source"


class Misfit(SourceError):
    """Raised when the source's code isn't as its adapter expects."""

    code = "source.misfit"


class MissingPackage(Misfit):
    """Raised when the source imports a package that isn't installed."""

    code = "source.misfit.missing-package"

    @classmethod
    def behind(cls, error: BaseException, place: str) -> "MissingPackage | None":
        """Return this error if a whole package's absence is what the source's line at `place` ran into."""
        if not isinstance(error, ModuleNotFoundError) or not error.name or "." in error.name:
            return None
        return cls(
            f"{place} imports {error.name}, which isn't installed. Install it beside draftaudit.",
            package=error.name,
        )


class Unsupported(AuditError):
    """Raised when the verifier has no such mode, so the case can't be run on it."""

    code = "unsupported"


class BackendError(AuditError):
    """Raised when a backend isn't available, or can't run a kernel."""

    code = "backend"


class ContractBreach(AuditError):
    """Raised when the verifier did what must never happen.

    This fails the `contract` check; it isn't an error.
    """

    code = "contract"

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        *,
        code: str | None = None,
        **facts: str | int,
    ) -> None:
        super().__init__(message, code=code, **facts)
        self.file = file
        self.line = line


class Stopped(BaseException):
    """Raised when the run is ending, and its workers are gone.

    Like `KeyboardInterrupt`, it is no case's error.
    """
