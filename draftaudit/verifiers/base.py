"""What every adapter class declares about itself."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from draftaudit.cases.fields import Part
from draftaudit.sources.source import Source


class BaseAdapter:
    """A subclass adds the methods of `protocol.Adapter` or of `protocol.WholeEngine`.

    Its constructor loads the engine's code, every mode's, and raises `SourceError` if the source lacks the
    interface that it expects. `source.require` does both.
    """

    class Options(Part):
        """The `options` of a verifier in a suite."""

    takes: ClassVar[Literal["tree", "file", "nothing"]] = "tree"
    """A package, checkout or wheel; one Python file; or no source at all."""
    default_path: ClassVar[Path | None] = None
    """The source to use when the suite names none."""
    markers: ClassVar[tuple[str, ...]] = ()
    """It recognises a source that has any of these files."""
    verified: ClassVar[tuple[str, ...]] = ()
    """The releases that it was verified on, as NAME==VERSION. Empty if the engine has no releases."""
    rank: ClassVar[int] = 0
    """Among the adapters that recognise a source, the lowest is the engine's main one."""
    variants: ClassVar[dict[str, dict[str, Any]]] = {}
    """Named options that select another source of randomness. `check` runs the plain modes on each too."""

    def __init__(self, source: Source, options: Any) -> None:
        self.source = source
        self.options = options

    @classmethod
    def recognises(cls, source: Source) -> bool:
        return any(source.has(marker) for marker in cls.markers)
