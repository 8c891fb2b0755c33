"""Reads the proof that a server speculated, from its replies or from its Prometheus counters."""

import math
from collections import Counter
from typing import Any, NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from draftaudit.engines.openai_server.connection import Connection, ServerError, at

# Where a reply counts its drafts: the path to the object, and its fields for all drafts and the accepted.
_COUNTS_IN_REPLIES = (
    (("timings",), "draft_n", "draft_n_accepted"),  # llama.cpp
    (("metrics", "speculative_decoding"), "num_draft_tokens", "num_accepted_draft_tokens"),  # vLLM
    (("sglext", "spec_tokens_details"), "spec_num_proposed_drafts", "spec_num_correct_drafts"),  # SGLang
    (("meta_info",), "spec_num_proposed_drafts", "spec_num_correct_drafts"),  # SGLang's /generate
    (("meta_info",), "spec_draft_token_num", "spec_accept_token_num"),  # the same, in earlier releases
)
# The counters that vLLM publishes at /metrics.
DRAFTED, _ACCEPTED = "spec_decode_num_draft_tokens_total", "spec_decode_num_accepted_tokens_total"
_ROUNDS, _REQUESTS, _TOKENS = (
    "spec_decode_num_drafts_total",
    "request_success_total",
    "generation_tokens_total",
)


class DraftCounts(NamedTuple):
    drafted: int = 0
    accepted: int = 0
    window: int = 0
    """How many drafts a round verifies, or 0 if the server doesn't tell."""

    def plus(self, other: "DraftCounts") -> "DraftCounts":
        return DraftCounts(
            self.drafted + other.drafted, self.accepted + other.accepted, max(self.window, other.window)
        )


def drafts_in(reply: Any) -> DraftCounts:
    for path, *fields in _COUNTS_IN_REPLIES:
        counts = at(reply, *path)
        drafted, accepted = (at(counts, field) for field in fields)
        if isinstance(drafted, int) and isinstance(accepted, int) and 0 <= accepted <= drafted < 2**31:
            window = _share(at(counts, "num_spec_tokens"), 1) or _share(drafted, at(counts, "spec_verify_ct"))
            return DraftCounts(drafted, accepted, window)
    # TensorRT-LLM tells only the tokens of a step. All but one of them were accepted drafts.
    each, tokens = (
        at(reply, "choices", 0, "avg_decoded_tokens_per_iter"),
        at(reply, "usage", "completion_tokens"),
    )
    if isinstance(each, int | float) and isinstance(tokens, int) and 1 < each <= tokens:
        accepted = tokens - round(tokens / each)
        return DraftCounts(accepted, accepted)
    return DraftCounts()


def counters(connection: Connection) -> dict[str, int]:
    """Read the server's Prometheus metrics, summed over their labels and named without their prefix."""
    totals: Counter[str] = Counter()
    try:
        for family in text_string_to_metric_families(connection.text("/metrics")):
            for sample in family.samples:
                if math.isfinite(sample.value):
                    totals[sample.name.rpartition(":")[2]] += int(sample.value)
    except (ServerError, ValueError):  # the page is optional, and a server that is down shows it soon
        return {}
    return totals


def own_drafts(before: dict[str, int], after: dict[str, int], requests: int, tokens: int) -> DraftCounts:
    """Return what the counters gained, if they gained no more `requests` and `tokens` than we asked for.

    Otherwise the drafts may be another client's, and prove nothing.
    """
    gain = Counter({name: max(0, count - before.get(name, 0)) for name, count in after.items()})
    if not 0 < gain[_REQUESTS] <= requests or gain[_TOKENS] > tokens:
        return DraftCounts()
    return DraftCounts(gain[DRAFTED], gain[_ACCEPTED], _share(gain[DRAFTED], gain[_ROUNDS]))


def _share(drafts: object, rounds: object) -> int:
    known = isinstance(drafts, int) and isinstance(rounds, int) and drafts > 0 and rounds > 0
    return math.ceil(drafts / rounds) if known else 0  # type: ignore[operator]
