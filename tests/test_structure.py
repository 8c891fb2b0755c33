"""The shape of the source. `lint-imports` holds the layers of packages, and these go deeper."""

import graphlib

import grimp


def test_no_modules_import_each_other_even_inside_a_function_or_for_a_type():
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "draftaudit.models.enumeration" in imports["draftaudit.toy.chain"]  # one that is inside a function
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_triton_translator_needs_nothing_of_the_ptx_translator_that_builds_on_it():
    """A package's `__init__` runs before its modules do, so an import there can close a cycle unseen."""
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    assert not graph.chain_exists("draftaudit.backends.native", "draftaudit.backends.ptx", as_packages=True)
