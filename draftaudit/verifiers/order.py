"""Tells the user when an engine's plain sampler applies the sampling parameters in an order of its own."""

from collections.abc import Sequence

from draftaudit.cases.sampling import ORDER, Parameters, in_use


def order_notes(order: Sequence[str], mix: Sequence[Parameters]) -> tuple[str, ...]:
    """Return a note for each kind of request whose parameters come in another order than usual."""
    notes = []
    for kind in mix:
        own, usual = ([name for name in names if name in in_use([kind])] for names in (order, ORDER))
        if own != usual:
            notes.append(
                f"The law follows the engine's plain sampler, which applies {', then '.join(own)}. "
                f"The usual order is {', '.join(usual)}."
            )
    return tuple(dict.fromkeys(notes))
