"""Stand-ins never answer for a real object in silence, and real objects keep their own defaults."""

import pickle
from dataclasses import dataclass

import msgspec
import pytest

from draftaudit.errors import Misfit
from draftaudit.verifiers.standins import Given, made


@dataclass
class Plain:
    size: int
    rank: int
    label: str = "its own"


class Packed(msgspec.Struct, kw_only=True):
    label: str = "its own"
    size: int
    rank: "NotImported"  # noqa: F821


@pytest.mark.parametrize(
    "ask", [lambda thing: getattr(thing, "top_k", 0), lambda thing: hasattr(thing, "top_k")]
)
def test_a_stand_in_takes_no_default_unless_the_real_object_lacks_the_name(ask):
    with pytest.raises(Misfit) as raised:
        ask(Given("request", top_p=1))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.facts, str(copy)) == ({"name": "request.top_k"}, str(raised.value))
    assert not ask(Given("request", top_p=1).lacking("top_k"))


@pytest.mark.parametrize("cls", [Plain, Packed])
def test_a_made_object_has_its_defaults_and_refuses_the_use_of_what_is_unknown(cls):
    thing = made(cls, {"removed": 1}, size=3)
    assert (thing.size, thing.label) == (3, "its own")
    for use in (bool, lambda value: value == 0, lambda value: value.shape):
        with pytest.raises(Misfit):
            use(thing.rank)
    with pytest.raises(Misfit):
        made(cls, size=3, removed=1)
