"""What a run tells its user as it goes."""

from draftaudit.cases.schema import Suite
from draftaudit.report.model import CaseResult, LeftOut


class Listener:
    """This one says nothing. `note` and `progressed` may be called from any thread."""

    def started(self, suite: Suite, cases: int, backend: str, device: str, workers: int) -> None: ...

    def note(self, message: str) -> None: ...

    def progressed(self, case: str, trials: int, total: int | None) -> None:
        """`total` is None while the case may stop early."""

    def finished(self, case: str, outcome: CaseResult | LeftOut | None) -> None:
        """Cases come in the suite's order. The outcome of a shard's case is None: it has no verdict yet."""
