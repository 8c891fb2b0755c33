"""The shape of the source. `lint-imports` holds the layers of packages, and these go deeper."""

import graphlib
import sys
import tomllib
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path

import grimp
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name


def test_no_modules_import_each_other_even_inside_a_function_or_for_a_type():
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "draftaudit.models.enumeration" in imports["draftaudit.toy.chain"]  # one that is inside a function
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_the_triton_translator_needs_nothing_of_the_ptx_translator_that_builds_on_it():
    """A package's `__init__` runs before its modules do, so an import there can close a cycle unseen."""
    graph = grimp.build_graph("draftaudit", cache_dir=None)
    assert not graph.chain_exists("draftaudit.backends.native", "draftaudit.backends.ptx", as_packages=True)


def test_every_package_that_is_imported_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    extras = (project["optional-dependencies"][name] for name in ("export", "ray"))
    declared = {canonicalize_name(Requirement(text).name) for text in chain(project["dependencies"], *extras)}
    graph = grimp.build_graph("draftaudit", include_external_packages=True, cache_dir=None)
    imported = {module for module in graph.modules if "." not in module} - {"draftaudit"}
    homes = packages_distributions()  # The engines aren't installed, and so have none.
    assert "tokenizers" in imported
    undeclared = {
        name for name in imported & homes.keys() if declared.isdisjoint(map(canonicalize_name, homes[name]))
    }
    assert undeclared - sys.stdlib_module_names <= {
        "pydantic_core",
        "pytest",
    }  # pydantic's, and the plugin's host
