"""Does a binary search over versions of which some give no verdict."""

from collections.abc import Callable
from itertools import pairwise


def narrow(count: int, passes: Callable[[int], bool | None]) -> tuple[int, int]:
    """Return the closest passing and failing versions, given that 0 passes and `count - 1` fails.

    `passes` is asked once at most about each of the others. It has answered None for all between the two.
    """
    good, bad, skipped = 0, count - 1, set[int]()
    while set(range(good + 1, bad)) - skipped:
        # Versions that don't load come in runs, so go for the middle of the longest stretch not yet tried.
        marks = [good, *sorted(number for number in skipped if good < number < bad), bad]
        low, high = max(pairwise(marks), key=lambda pair: pair[1] - pair[0])
        number = (low + high) // 2
        match passes(number):
            case None:
                skipped.add(number)
            case True:
                good = number
            case False:
                bad = number
    return good, bad
