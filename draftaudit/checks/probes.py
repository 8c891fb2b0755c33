"""The `probes` check: does the verifier stay sound on inputs that sampling would never meet?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from draftaudit.checks.contract import breached
from draftaudit.checks.finding import Finding
from draftaudit.checks.law import find_bias, find_forbidden

if TYPE_CHECKING:
    from draftaudit.simulate.probes import Probed


def check_probe(runs: "list[Probed]", alpha: float) -> Finding:
    if not runs:
        return Finding(status="skipped", reason="it alters q, and the drafts of this case have none")
    for circumstance, law, tally, sound in runs:
        if tally.breach:
            finding = breached(tally.breach)
            return finding.turned("fail", f"{circumstance}, {finding.reason}")
        bias = find_forbidden(tally, law) or (sound and find_bias(sound[0], law, sound[1]))
        if bias and bias.p_value <= alpha / len(runs):
            return Finding(status="fail", reason=f"{circumstance}, {bias.reason}", p_value=bias.p_value)
    return Finding(status="pass")


def check_probes(probes: Mapping[str, Finding]) -> Finding:
    """One finding for all of a case's probes, which takes the worst status among them."""
    for status in ("fail", "inconclusive", "pass", "skipped"):
        if found := {name: finding for name, finding in probes.items() if finding.status == status}:
            reason = "; ".join(
                f"{name}: {finding.reason}" for name, finding in found.items() if finding.reason
            )
            source = next((finding.source for finding in found.values() if finding.source), None)
            return Finding(status=status, reason=reason or None, source=source, probes=dict(probes))
    return Finding(status="skipped", reason="the case asks for no probes")
