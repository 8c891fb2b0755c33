"""Says in a few words what a source does wrong, by the code of a failed finding."""

from draftaudit.cases.conditions import Condition
from draftaudit.report.model import CaseResult

BIASED = "is NOT lossless"
_BIAS_CHECKS = ("rows", "keys", "window", "law", "paired", "calls")
"""A failure of any of these shows that tokens don't follow the target. The most telling comes first."""
_BY_CODE = {
    "acceptance.rate": "accepts drafts at the wrong rate",
    "contract.assertion": "fails an assertion of its own",
    "contract.batch-dependence": "lets a seeded request's tokens depend on the rest of its batch",
    "contract.changed-input": "overwrites an input of its verifier",
    "contract.dead-row-accepted": "accepts a draft that is only padding",
    "contract.differs-from-plain": "gives other tokens than it does without speculation",
    "contract.ends-early": "can end a reply too early",
    "contract.invalid-token": "can return a token that is outside the vocabulary",
    "contract.missing-logprobs": "can leave out the logprobs that a request asked for",
    "contract.missing-reply": "can leave a request without a reply",
    "contract.not-argmax": "can give a greedy request a token that isn't the likeliest",
    "contract.out-of-bounds": "reads or writes memory out of bounds",
    "contract.past-length": "can run past a request's length limit",
    "contract.past-stop": "can run past a stop token",
    "contract.past-stop-string": "can run past a stop string",
    "contract.race": "has a race in a kernel",
    "contract.stuck-generator": "draws the same random numbers in every call",
    "contract.unrepeatable": "can give different tokens for the same seed and inputs",
    "contract.unwritten-memory": "reads memory that it hasn't written",
    "contract.wrong-context": "can sample a token from the wrong context",
    "contract.wrong-text": "can return text that doesn't match its tokens",
    "drafts.not-from-q": "draws drafts that don't follow the q that it verifies against",
    "logprobs.list": "reports wrong top logprobs",
    "logprobs.rank": "reports wrong ranks with its logprobs",
    "logprobs.value": "reports wrong logprobs",
    "scenario.bias": BIASED,
    "scenario.graphs-differ": "gives other results with CUDA graphs than without",
    "scenario.wrong-logprobs": "gives tokens the wrong probabilities",
    "scenario.wrong-token": BIASED,
    "state.step-without-drafts": "computes wrong logits",
    "state.without-speculation": "computes wrong logits",
    "state.wrong-logprobs": "computes wrong logits",
    "state.wrong-token": BIASED,
    "seeds.too-few": "gives different unseeded requests the same random numbers",
}
_OF_THE_CASE = {
    "drafts": "its drafts don't follow the q that it gives the verifier",
    "window": "it looks at a draft before it decides whether to verify that draft",
}


def telling_checks(case: CaseResult) -> list[str]:
    """Return the case's failed checks, the one that says most about the cause first."""
    failures = sorted(case.telling_failures, key=lambda name: (*_BIAS_CHECKS, name).index(name))
    return [name for name in failures if name != "paired" or "law" not in failures]  # it says the same


def symptom(case: CaseResult) -> str:
    """Return the words that follow the source's name, as in "can run past a stop token"."""
    checks = telling_checks(case)
    if any(check in _BIAS_CHECKS for check in checks):
        return BIASED
    if all(check.startswith("probes") for check in checks):
        return "has a fault on inputs that sampling almost never meets"
    codes = (case.findings[check].code for check in checks if not check.startswith("probes"))
    return next((_BY_CODE[code] for code in codes if code in _BY_CODE), "has a fault")


def own_mistake(case: CaseResult) -> str | None:
    """Say what the case's own drafter or window does wrong, if that is why it failed."""
    checks = set(case.telling_failures) - (
        {"drafts"} if Condition.ENGINE_DRAFTS in case.conditions else set()
    )
    return next((words for check, words in _OF_THE_CASE.items() if check in checks), None)
