"""Reads numbers as people write them: 1e6, 1_000_000, "0.5", 1/3."""

import math
import re
from fractions import Fraction
from numbers import Integral, Real

from draftaudit.cases.parsing.document import comma_advice
from draftaudit.cases.parsing.mistakes import Mistake, shown

_DIGITS = r"[0-9]+(?:_[0-9]+)*"
DECIMAL = rf"[-+]?(?:{_DIGITS}(?:\.(?:{_DIGITS})?)?|\.{_DIGITS})(?:[eE][-+]?[0-9]{{1,3}})?"
NUMBER = re.compile(rf"\s*({DECIMAL})(?:\s*/\s*({DECIMAL}))?\s*")
_GROUPED = re.compile(r"\s*[-+]?[1-9][0-9]{0,2}(\.[0-9]{3})+\s*")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,32}")


def to_number(value: object) -> float:
    try:
        if isinstance(value, Real) and not isinstance(value, bool):
            number = float(value)
        else:
            number = float(_exact(value))
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise Mistake(f"{shown(value)} isn't a finite number. Give one, such as 0.5.")
    return number


def to_integer(value: object) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, str) and _GROUPED.fullmatch(value):
        whole, grouped = value.strip().partition(".")[0], value.strip().replace(".", "_")
        raise Mistake(f"{shown(value)} can be read in two ways. Write {grouped}, or {whole}.")
    number = _exact(repr(value) if isinstance(value, float) else value)
    if number.denominator != 1:
        raise Mistake(f"{shown(value)} isn't a whole number. Give one, such as 3, 1e6 or 1_000_000.")
    return number.numerator


def _exact(value: object) -> Fraction:
    if isinstance(value, str) and len(value) <= 400:
        if match := NUMBER.fullmatch(value):
            if divisor := Fraction(match[2] or 1):
                return Fraction(match[1]) / divisor
            raise Mistake(f"{shown(value)} divides by zero. Correct the fraction.")
        if _HEXADECIMAL.fullmatch(value):
            return Fraction(int(value, 16))
        if re.fullmatch(r"[-+]?\d+(,\d+)+", value):
            raise Mistake(f"{comma_advice(value)}.")
    raise Mistake(f"expected a finite number, such as 3, 0.5, 1e6 or 1/3, but found {shown(value)}.")
