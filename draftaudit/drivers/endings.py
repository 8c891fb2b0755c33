"""Says where a reply must end, and how one that ends elsewhere is wrong."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from draftaudit.loop import toy

_CAUSES = {"length": "limit of tokens", "stop": "stop token", "stop-string": "stop string"}


class Ending(NamedTuple):
    tokens: int
    """How many tokens the reply should have."""
    cause: str
    """`length`, `stop` or `stop-string`."""
    spelt: int
    """How many of those tokens its text spells."""

    @classmethod
    def of(
        cls, tokens: Sequence[int], length: int, stop_tokens: Sequence[int], strings: Sequence[str]
    ) -> "Ending":
        """Return the ending that is due to a reply which begins with these tokens."""
        if stop_tokens or strings:
            text = toy.spelt(tokens)
            for end in range(1, min(len(tokens), length) + 1):
                if tokens[end - 1] in stop_tokens:
                    return cls(end, "stop", end)
                for string in strings:
                    if text.endswith(string, 0, end):
                        return cls(end, "stop-string", end - len(string))
        return cls(length, "length", length)

    def breaches(self, tokens: Sequence[int], text: str | None) -> Iterator[tuple[str, str]]:
        """Yield the code and the reason of each way in which a reply fails to end here."""
        if len(tokens) > self.tokens:
            yield f"contract.past-{self.cause}", f"the reply {tokens} goes on after its {_CAUSES[self.cause]}"
        elif len(tokens) < self.tokens:
            yield "contract.ends-early", f"the reply {tokens} ends before its {_CAUSES[self.cause]}"
        # Engines differ on whether the text spells a stop token.
        due = tokens[: self.spelt]
        if (
            text is not None
            and text != toy.spelt(due)
            and (self.cause != "stop" or text != toy.spelt(due[:-1]))
        ):
            yield "contract.wrong-text", f"the text of the reply {tokens} doesn't spell just {due}"
