"""Imports point one way, form no circle, and are declared."""

import ast
import re
import subprocess
import sys
import tomllib
from functools import cache
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ulpcheck"
LAYERS = (
    *("__main__", "cli", "__init__", "api", "report", "gate", "run", "trace", "workers", "result"),
    *(
        "targets",
        "inputs",
        "routines",
        "judge",
        "screen",
        "functions",
        "balls",
        "language",
        "formats",
    ),
    *("options", "outputs", "identity", "user_code", "loader", "storage", "whole_files"),
    *("errors", "version", "phrases", "float_environment"),
)


# Where a package is installed under another name than it is imported by.
DISTRIBUTIONS = {
    "cuda": "cuda-pathfinder",
    "cupy": "cupy-cuda13x",
    "elftools": "pyelftools",
    "flint": "python-flint",
}
# Imported only for a routine written with them, on Python 3.14, and by a type checker.
NOT_NEEDED = {"torch", "jax", "annotationlib", "typing_extensions"}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
    for path in PACKAGE.rglob("*.py")
}


def imported(text, package):
    """The modules that some code imports: at its top, within a function, or for its types."""
    for node in ast.walk(ast.parse(text)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for name in names:
            outer = name.rpartition(".")[0]
            choices = (name, f"{name}.__init__", outer, f"{outer}.__init__")
            yield next((known for known in choices if known in MODULES), name.partition(".")[0])


@cache
def imports():
    return {
        name: {*imported(path.read_bytes(), name.rpartition(".")[0])}
        for name, path in MODULES.items()
    }


def layer_of(module):
    layer = module.split(".")[1]
    assert layer in LAYERS, f"give {layer} its place in LAYERS"
    return LAYERS.index(layer)


def test_no_layer_imports_one_above_it():
    pairs = [(name, other) for name in MODULES for other in imports()[name] & MODULES.keys()]
    assert not [pair for pair in pairs if layer_of(pair[0]) > layer_of(pair[1])]


def test_there_is_no_circle():
    order = TopologicalSorter(imports()).static_order()  # Its error names the circle.
    assert MODULES.keys() <= {*order}


@pytest.mark.parametrize(
    "text",
    [
        "import ulpcheck.gate.verdict",
        "from ulpcheck.gate import verdict",
        "from ..gate import verdict",
        "def late():\n    from ulpcheck.gate.verdict import gate_of",
        "if TYPE_CHECKING:\n    from ulpcheck.gate.verdict import gate_of",
    ],
)
def test_every_form_of_import_is_seen(text):
    assert list(imported(text, "ulpcheck.run")) == ["ulpcheck.gate.verdict"]


def test_the_dependencies_are_what_is_imported():
    project = tomllib.loads((PACKAGE.parent / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if name != "test"]
    required, *optional = (
        {re.match(r"[\w-]+", line)[0] for line in lines}
        for lines in (project["dependencies"], *extras)
    )
    others = set().union(*imports().values()) - MODULES.keys() - sys.stdlib_module_names
    used = {DISTRIBUTIONS.get(name, name) for name in others - NOT_NEEDED}
    assert not used.difference(required, *optional)
    assert not required - used


def test_help_loads_nothing_heavy():
    """This is what keeps --help quick."""
    script = (
        "import sys; from ulpcheck.cli import COMMANDS, main\n"
        "for words in [[], *([name] for name in COMMANDS)]:\n"
        "    main([*words, '--help'], standalone_mode=False)\n"
        "print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    heavy = {"numpy", "mpmath", "numba", "llvmlite", "matplotlib", "pandas", "rich"}
    assert not heavy & set(done.stderr.split())
