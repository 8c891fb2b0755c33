"""The `window` check: is each draft admitted without a look at that draft, or at later ones?"""

from draftaudit.checks.finding import Finding
from draftaudit.simulate.lookahead import LookAhead


def check_window(found: LookAhead) -> Finding:
    if found.changes:
        return Finding(status="fail", reason=f"the window looks ahead: {found.example}")
    if not found.blocks:
        return Finding(status="inconclusive", reason="no block came out differently when it was drawn again")
    return Finding(status="pass")
