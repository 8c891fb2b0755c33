"""The shape of the source. `lint-imports` holds the layers of packages, and these go deeper."""

import ast
import graphlib
from collections import Counter
from pathlib import Path

import grimp

import draftaudit


def test_no_modules_import_each_other_even_inside_a_function_or_for_a_type():
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "draftaudit.toy.model" in imports["draftaudit.toy.chain"]  # one that is inside a function
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_triton_translator_needs_nothing_of_the_ptx_translator_that_builds_on_it():
    """A package's `__init__` runs before its modules do, so an import there can close a cycle unseen."""
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    assert not graph.chain_exists("draftaudit.backends.native", "draftaudit.backends.ptx", as_packages=True)


def test_each_name_of_a_type_is_used_for_one_thing():
    names = Counter()
    for file in Path(draftaudit.__file__).parent.rglob("*.py"):
        for statement in ast.parse(file.read_text()).body:
            match statement:
                case ast.ClassDef(name) | ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    names[name.lstrip("_")] += name.lstrip("_")[0].isupper() and not name.isupper()
    assert names["Case"] == 1
    assert [name for name, count in names.items() if count > 1] == []
