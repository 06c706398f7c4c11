"""Imports point one way: from each layer only to those below it."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "ulpcheck"
LAYERS = (
    *("__main__", "cli", "__init__", "api", "report", "gate", "run", "workers", "result"),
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
    *("options", "outputs", "identity", "user_code", "loader", "storage", "errors", "version"),
)


def imported_layers(text, package):
    """Those that a module imports, at its top or within a function."""
    for node in ast.walk(ast.parse(text)):
        names = []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for top, layer, *_ in (f"{name}.".split(".") for name in names):
            if top == "ulpcheck":
                yield layer if layer in LAYERS else "__init__"


def test_no_layer_imports_one_above_it():
    upward = []
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        assert parts[1] in LAYERS, f"give {parts[1]} its place in LAYERS"
        above = LAYERS[: LAYERS.index(parts[1])]
        layers = imported_layers(path.read_bytes(), ".".join(parts[:-1]))
        upward += [f"{'.'.join(parts)} imports {layer}" for layer in layers if layer in above]
    assert not upward


@pytest.mark.parametrize(
    "text",
    [
        "import ulpcheck.gate.verdict",
        "from ulpcheck import gate",
        "from ..gate import verdict",
        "def late():\n    from ulpcheck.gate.verdict import gate_of",
    ],
)
def test_every_form_of_import_is_seen(text):
    assert list(imported_layers(text, "ulpcheck.run")) == ["gate"]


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
    heavy = {"numpy", "mpmath", "numba", "llvmlite", "matplotlib", "pandas", "rich", "loky"}
    assert not heavy & set(done.stderr.split())
