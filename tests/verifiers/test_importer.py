import sys
import traceback
import types

import pytest

from draftaudit.errors import SourceError
from draftaudit.sources.source import Origin, Source
from draftaudit.sources.trees import Bundle, Folder


def source_of(**modules):
    files = {f"engine/{name}.py": text.encode() for name, text in modules.items()}
    return Source(Origin(Bundle(files), "engine"))


def test_two_releases_and_an_installed_one_stay_apart(monkeypatch):
    installed = types.ModuleType("engine.b")
    installed.VALUE = 0
    monkeypatch.setitem(sys.modules, "engine", types.ModuleType("engine"))
    monkeypatch.setitem(sys.modules, "engine.b", installed)
    text = "def get():\n    from engine.b import VALUE\n    return VALUE"
    one, two = (source_of(a=text, b=f"VALUE = {value}").require("engine.a", "get") for value in (1, 2))
    assert (one(), two(), one()) == (1, 2, 1)
    assert sys.modules["engine.b"] is installed
    assert "engine.a" not in sys.modules


@pytest.mark.parametrize(
    ("statement", "use"),
    [
        ("from engine.b import VALUE", "VALUE"),
        ("from .b import VALUE as other", "other"),
        ("from . import b", "b.VALUE"),
        ("import engine.b", "engine.b.VALUE"),
        ("import engine.b as other", "other.VALUE"),
        ("from engine.b import *", "VALUE"),
        ("if True:\n    import not_installed\n    from engine.b import VALUE", "VALUE"),
        (
            "try:\n    from engine.absent import VALUE\nexcept ImportError:\n    from engine.b import VALUE",
            "VALUE",
        ),
    ],
)
def test_every_form_of_import_is_followed_ahead_of_use(statement, use):
    source = source_of(a=f"{statement}\ndef get(): return {use}", b="VALUE = 7", __init__="raise OSError")
    get = source.require("engine.a", "get")
    assert "engine/b.py" in source.files
    assert get() == 7


def test_an_import_inside_a_function_waits_for_its_call():
    source = source_of(
        a="def get():\n    from engine.b import value\n    return value()", b="def value(): return 7"
    )
    get = source.require("engine.a", "get")
    assert "engine/b.py" not in source.files
    assert get() == 7
    assert "engine/b.py" in source.files


def test_what_cannot_be_imported_fails_where_it_is_used_and_not_before():
    source = source_of(a="import not_installed\ndef fine(): return 1\ndef needy(): return not_installed.x")
    assert source.require("engine.a", "fine")() == 1
    with pytest.raises(SourceError, match=r"engine/a\.py:1 imports not_installed"):
        source.require("engine.a", "needy")()


def test_a_type_is_no_reason_to_import():
    text = "from dataclasses import dataclass\nfrom engine.b import T\n"
    text += "@dataclass\nclass A:\n    x: T\ndef f(x: T) -> T: pass"
    source = source_of(a=text, b="raise OSError")
    assert source.require("engine.a", "A")(3).x == 3
    assert set(source.files) == {"engine/a.py"}


def test_a_module_imported_for_its_effect_does_run():
    source = source_of(
        a="from engine import fix\nimport engine.b\ndef get(): return engine.b.VALUE",
        b="VALUE = 1",
        fix="from engine import b\nb.VALUE\nb.VALUE = 2",
    )
    assert source.require("engine.a", "get")() == 2


def test_a_stand_in_replaces_only_the_names_that_it_gives():
    source = source_of(a="from engine.b import X, Y\ndef x(): return X\ndef y(): return Y", b="X = Y = 1")
    source.stand_in("engine.b", X=2)
    assert source.require("engine.a", "x")() == 2
    assert "engine/b.py" not in source.files
    assert source.require("engine.a", "y")() == 1
    assert source.module("engine.b").X == 2


def test_an_excerpt_runs_only_what_its_names_lead_to():
    text = "import math\nif True:\n    K = 4\nraise OSError\nBAD = 1 / 0\n"
    text += "def root(): return math.sqrt(K)\ndef get(): return root()"
    source = source_of(a=text)
    source.excerpt("engine.a", "get")
    assert source.require("engine.a", "get")() == 2


def test_a_definition_outside_an_excerpt_runs_when_it_is_asked_for():
    source = source_of(
        a="from engine.b import *\nraise OSError\nSEEN = []\nBAD = 1 / 0\ndef late(): return SEEN",
        b="raise OSError\nSTARRED = 3",
    )
    source.excerpt("engine.a", "SEEN")
    module = source.module("engine.a")
    seen = module.SEEN
    assert module.late() is seen
    assert module.STARRED == 3
    assert not hasattr(module, "absent")
    for _ in range(2):
        with pytest.raises(SourceError, match=r"a\.py:4"):
            source.require("engine.a", "BAD")


def test_an_excerpt_still_has_the_names_that_its_module_makes_on_demand():
    source = source_of(a="raise OSError\ndef __getattr__(name): return name.lower()")
    source.excerpt("engine.a")
    assert source.module("engine.a").LAZY == "lazy"


def test_an_engine_can_read_the_annotations_of_its_own_classes():
    text = "from typing import get_type_hints\nfrom engine.b import B\nclass A:\n    field: B\n"
    source = source_of(a=text + "def hints(): return get_type_hints(A)", b="class B: ...")
    with source.exposed():
        assert source.require("engine.a", "hints")() == {"field": source.require("engine.b", "B")}
    assert "engine.a" not in sys.modules


def test_following_a_class_loads_what_its_methods_need():
    source = source_of(
        a="from engine.b import X\nclass A:\n    @staticmethod\n    def get(): return X", b="X = 1"
    )
    owner = source.require("engine.a", "A")
    assert "engine/b.py" not in source.files
    source.follow(owner)
    assert "engine/b.py" in source.files


def test_a_traceback_gives_the_engines_file_and_line():
    source = source_of(a="import os\nimport re, json\n\ndef fail():\n    raise KeyError\n")
    with pytest.raises(KeyError) as raised:
        source.require("engine.a", "fail")()
    frame = traceback.extract_tb(raised.tb)[-1]
    assert (source.relative(frame.filename), frame.lineno, frame.line) == ("engine/a.py", 5, "raise KeyError")


@pytest.mark.parametrize("text", ["\nraise SystemExit(3)", "\n1 / 0", "\ndef ("])
def test_a_module_that_fails_is_an_error_with_its_line(text):
    source = source_of(a=text)
    for _ in range(2):
        with pytest.raises(SourceError, match=r"Can't import engine/a\.py:2"):
            source.module("engine.a")


@pytest.mark.parametrize(
    ("a", "answer"),
    [
        ("from engine import b\nb.VALUE = 2\ndef get(): return b.get()", 2),
        ("from engine.b import VALUE\nfrom engine import b\nb.VALUE = 2\ndef get(): return VALUE", 1),
        ("from engine.b import VALUE, bump\nbump()\ndef get(): return VALUE", 1),
        ("import importlib\ndef get(): return importlib.import_module('engine.b').VALUE", 1),
        ("def get():\n from importlib import import_module as m\n return m('.b', 'engine').VALUE", 1),
    ],
)
def test_a_name_has_the_value_that_python_would_give_it(a, answer):
    b = "VALUE = 1\ndef get(): return VALUE\ndef bump():\n    global VALUE\n    VALUE += 1"
    assert source_of(a=a, b=b).require("engine.a", "get")() == answer


def test_a_relative_import_cannot_climb_out_of_the_source():
    with pytest.raises(SourceError, match="relative import beyond"):
        source_of(a="from ...engine import b", b="").module("engine.a")


def test_a_checkout_has_real_paths(checkout):
    root = checkout()
    module = Source(Origin(Folder(root), "checkout", root)).module("toyengine.helper")
    assert module.__file__ == str(root / "toyengine/helper.py")


@pytest.mark.parametrize(
    "changes",
    [
        {"toyengine/__init__.py": "from . import helper\nhelper.OFFSET = 2"},
        {"toyengine/unrelated.py": "import toyengine.helper\nif True:\n    toyengine.helper.OFFSET = 2"},
        {
            "toyengine/__init__.py": "import toyengine.fix",
            "toyengine/fix.py": "from toyengine import kernel as k\nsetattr(k, 'answer', abs)",
        },
    ],
)
def test_a_fork_that_alters_its_verifier_from_a_file_that_is_not_run_is_refused(load_toy, checkout, changes):
    with pytest.raises(SourceError, match=r"py:\d sets toyengine\.\w+\.\w+ when it is imported"):
        load_toy(path=checkout(changes))


def test_a_kernel_of_an_engine_may_reach_a_helper_through_its_module(tmp_path):
    import torch

    from draftaudit.backends import open_backend

    jit = "import triton, triton.language as tl\n@triton.jit\n"
    a = f"from engine import b\n{jit}def fill(out):\n    tl.store(out, b.seven())\n"
    source, out = source_of(a=a, b=f"{jit}def seven():\n    return 7\n"), torch.zeros(1)
    with open_backend("native").running():
        source.require("engine.a", "fill")[(1,)](out)
    assert out.item() == 7


def test_compiled_functions_run_as_written():
    import torch

    original = torch.compile
    source = source_of(a="import torch\n@torch.compile(dynamic=True)\ndef f(): return 1")
    assert source.require("engine.a", "f").__code__.co_name == "f"
    assert torch.compile is original
