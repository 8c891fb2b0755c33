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
    spelt: tuple[int, ...]
    """How many of those tokens its text may spell. Engines differ on whether it spells a stop token."""

    @classmethod
    def of(
        cls, tokens: Sequence[int], length: int, stop_tokens: Sequence[int], strings: Sequence[str]
    ) -> "Ending":
        """Return the ending that is due to a reply which begins with these tokens."""
        if stop_tokens or strings:
            text = toy.spelt(tokens)
            for end in range(1, min(len(tokens), length) + 1):
                cuts = tuple(end - len(string) for string in strings if text.endswith(string, 0, end))
                if tokens[end - 1] in stop_tokens:
                    return cls(end, "stop", (end - 1, end, *cuts))
                if cuts:
                    return cls(end, "stop-string", cuts)
        return cls(length, "length", (length,))

    def breaches(self, tokens: Sequence[int], text: str | None) -> Iterator[tuple[str, str]]:
        """Yield the code and the reason of each way in which a reply fails to end here."""
        if len(tokens) > self.tokens:
            yield f"contract.past-{self.cause}", f"the reply {tokens} goes on after its {_CAUSES[self.cause]}"
        elif len(tokens) < self.tokens:
            yield "contract.ends-early", f"the reply {tokens} ends before its {_CAUSES[self.cause]}"
        if text is not None and all(text != toy.spelt(tokens[:count]) for count in self.spelt):
            due = tokens[: self.spelt[0]]
            yield "contract.wrong-text", f"the text of the reply {tokens} doesn't spell just {due}"
