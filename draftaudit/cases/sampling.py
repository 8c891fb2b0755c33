"""Lists every sampling parameter. A case's keys, a round's tensors and the features follow from the list."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple, get_args

from pydantic import AfterValidator, Field

from draftaudit.cases import limits
from draftaudit.cases.fields import Number, Probability, Token
from draftaudit.cases.parsing.mistakes import Mistake


class TokenMap(dict[int, Any]):
    """A mapping from tokens that can be hashed, as every part of a case must be."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


class Reads(NamedTuple):
    """Says what a parameter reads of the tokens generated so far, and so what the exact law must remember."""

    counts: int = 0
    """How often each token has come, counted up to this."""
    suffix: int = 0
    """This many of the latest tokens."""
    length: int = 0
    """How many tokens have come, counted up to this."""
    grammars: tuple[tuple[TokenMap, ...], ...] = ()
    """The state of each of these."""
    markers: tuple[tuple[int, ...], ...] = ()
    """Whether the first of these has opened a thought that the second hasn't closed."""
    thought: int = 0
    """How many tokens that thought has, counted up to this."""


class ByValue(NamedTuple):
    """Stands in for `Reads`, where what a parameter reads depends on its value."""

    reads: Callable[[Any], Reads]


class NamesTokens(NamedTuple):
    """Marks a parameter that holds tokens: in lists nested this deep, or as the keys of mappings in them."""

    lists: int


def _computable(temperature: float) -> float:
    if 0 < temperature < 1e-6:
        raise Mistake(
            f"{temperature:g} is too small for float32 logits. Write 0 for greedy, or 1e-6 or more."
        )
    return temperature


def _closed(grammar: "Grammar") -> "Grammar":
    for number, state in enumerate(grammar):
        if not state:
            raise Mistake("this state allows no token. Give it one, as in {0: 0}.", number)
        if (furthest := max(state.values())) >= len(grammar):
            raise Mistake(f"there is no state {furthest}. Give 0 to {len(grammar) - 1}.", number)
    return grammar


def _a_pair(markers: "Words") -> "Words":
    tokens = sum(markers, ())
    if markers and (len(markers) != 2 or len(set(tokens)) < len(tokens)):
        raise Mistake(
            "give the tokens that open a thought and those that close it, none twice: [[0], [2, 1]]."
        )
    return markers


Penalty = Annotated[Number, Field(ge=-100, le=100)]
TokenSet = Annotated[tuple[Token, ...], Field(max_length=limits.LISTED), NamesTokens(1)]
Biases = Annotated[dict[Token, Penalty], AfterValidator(TokenMap), NamesTokens(0)]
Words = Annotated[tuple[Annotated[tuple[Token, ...], Field(min_length=1)], ...], NamesTokens(2)]
Grammar = tuple[Annotated[dict[Token, Token], AfterValidator(TokenMap)], ...]
"""Each state, from state 0 on, maps the tokens that it allows to the states that follow them."""


class Parameters(NamedTuple):
    """One request's sampling parameters. Each default changes nothing.

    Plug-ins may count on the order of the rows, so a new one goes last.
    """

    repetition_penalty: Annotated[Number, Field(gt=0, le=100), Reads(counts=1)] = 1.0
    presence_penalty: Annotated[Penalty, Reads(counts=1)] = 0.0
    temperature: Annotated[Number, Field(ge=0, le=1e6), AfterValidator(_computable)] = 1.0
    min_p: Probability = 0.0
    top_k: Annotated[Token, Field(le=limits.VOCABULARY)] = 0
    top_p: Annotated[Number, Field(gt=0, le=1)] = 1.0
    frequency_penalty: Annotated[Penalty, Reads(counts=limits.LENGTH)] = 0.0
    logit_bias: Biases = TokenMap()
    allowed_tokens: TokenSet = ()
    bad_words: Annotated[Words, ByValue(lambda words: Reads(suffix=max(map(len, words)) - 1))] = ()
    grammar: Annotated[
        Grammar, AfterValidator(_closed), NamesTokens(1), ByValue(lambda g: Reads(grammars=(g,)))
    ] = ()
    stop_tokens: Annotated[TokenSet, Reads(suffix=1)] = ()
    min_tokens: Annotated[Token, Field(le=limits.LENGTH), ByValue(lambda n: Reads(length=n))] = 0
    thinking_markers: Annotated[Words, AfterValidator(_a_pair), ByValue(lambda m: Reads(markers=m))] = ()
    thinking_budget: Annotated[Token, Field(le=limits.LENGTH), ByValue(lambda n: Reads(thought=n))] = 0
    forced_tokens: Annotated[TokenSet, ByValue(lambda tokens: Reads(length=len(tokens)))] = ()


PENALTIES = ("repetition_penalty", "presence_penalty", "frequency_penalty")
THINKING = ("thinking_markers", "thinking_budget")
MASKS = ("allowed_tokens", "bad_words", "grammar", "stop_tokens", "min_tokens", *THINKING)
ORDER = (
    *("logit_bias", "repetition_penalty", "presence_penalty", "frequency_penalty"),
    *("temperature", "min_p", "top_k", "top_p"),
)
"""In which they apply, unless an adapter gives its engine's own. Tokens are forbidden before all of them."""


def in_use(mix: Sequence[Parameters]) -> tuple[str, ...]:
    """Return the names of the parameters that some kind of request sets."""
    off = Parameters._field_defaults
    return tuple(name for name in off if any(getattr(kind, name) != off[name] for kind in mix))


def history_read(mix: Sequence[Parameters]) -> Reads:
    """Return the most that any parameter in use reads."""
    reads = [Reads()]
    for kind in mix:
        for name in in_use([kind]):
            reads += notes_on(name, Reads)
            reads += [note.reads(getattr(kind, name)) for note in notes_on(name, ByValue)]
    grammars = dict.fromkeys(grammar for read in reads for grammar in read.grammars)
    most = map(max, zip(*(read._replace(grammars=()) for read in reads), strict=True))
    return Reads(*most)._replace(grammars=tuple(grammars))


def with_tokens(kind: Parameters, rename: Callable[[int], int]) -> Parameters:
    """Return the same parameters, with each token that they name passed through `rename`."""

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return TokenMap({rename(token): entry for token, entry in value.items()})
        return tuple(map(renamed, value)) if isinstance(value, tuple) else rename(value)

    named = (name for name in in_use([kind]) if notes_on(name, NamesTokens))
    return kind._replace(**{name: renamed(getattr(kind, name)) for name in named})


def notes_on(name: str, kind: type) -> list[Any]:
    return [note for note in get_args(Parameters.__annotations__[name]) if isinstance(note, kind)]
