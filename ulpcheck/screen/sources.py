"""A hash of the code that a fitted table depends on, so that a cached one is never stale."""

import os
import re
from functools import cache
from pathlib import Path

import flint
import mpmath

from ulpcheck.functions import Function, families
from ulpcheck.storage import fingerprint

_ROOT = Path(__file__).parents[2]
# A table holds no compiled code, so the routine language is no part of it.
_PACKAGES = ("ulpcheck.balls", "ulpcheck.formats", "ulpcheck.functions", "ulpcheck.screen")
# The package's imports of its own are absolute.
_IMPORT = re.compile(r"^ *(?:from|import) (ulpcheck[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def source_files(function: Function) -> list[Path]:
    """The fit, the function's family, and all that they import. A user's may import any family."""
    maker = function.remake or function  # Its parameters do not change its family.
    own = [
        name for name, all_of in families().items() if any((f.remake or f) is maker for f in all_of)
    ]
    users = [*families(), "ulpcheck.functions.user.loading"]
    waiting, seen = ["ulpcheck.screen.fit", *(own or users)], set()
    while waiting:
        file = _file_of(waiting.pop())
        if file and file not in seen:
            seen.add(file)
            waiting += _imports(file)
    return sorted(seen)


def source_hash(function: Function) -> str:
    texts = (file.read_bytes() for file in source_files(function))
    return fingerprint(mpmath.__version__, flint.__version__, function.source, *texts)


@cache
def _file_of(module: str) -> Path | None:
    """Most names are no module, and for those pathlib would take most of the time."""
    path = f"{_ROOT}/{module.replace('.', '/')}"
    files = (f"{path}.py", f"{path}/__init__.py") if module.startswith(_PACKAGES) else ()
    return next(map(Path, filter(os.path.isfile, files)), None)


@cache
def _imports(file: Path) -> tuple[str, ...]:
    """Every name that may be a module. Parsing the file would take longer than a small run."""
    found = _IMPORT.findall(file.read_text(encoding="utf-8"))
    inner = (f"{module}.{name}" for module, names in found for name in re.findall(r"\w+", names))
    return (*(module for module, _ in found), *inner)
