"""Running users' Python, and the modules of theirs that it imports, always from its text.

Cached bytecode is matched to its source by size and by time in whole seconds, so it can miss an
edit. Installed packages are imported as usual.
"""

import ast
import importlib
import inspect
import linecache
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

from ulpcheck.errors import UsageError
from ulpcheck.storage import fingerprint
from ulpcheck.whole_files import read_bytes

# Never imported twice, even where they run from a checkout.
OUR_PACKAGES = ("ulpcheck", "mpmath", "numpy")
_STANDARD = sysconfig.get_path("stdlib")


class Source(NamedTuple):
    """A file, and the text that it had when it was read."""

    path: Path
    text: bytes
    package: str = ""

    @classmethod
    def read(cls, path: Path) -> "Source":
        try:
            text = read_bytes(path, "name a source file, and keep its tables in files of data")
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}; check the path") from None
        if b"\0" in text:
            raise UsageError(
                f"{path} holds zero bytes, as UTF-16 and binary files do; save it as UTF-8 text"
            )
        return cls(path.absolute(), text)

    def is_edited(self) -> bool:
        return not self.path.is_file() or self.path.read_bytes() != self.text

    def code(self) -> CodeType:
        name = str(self.path)
        code = compile(self.text, name, "exec", dont_inherit=True)
        # Tracebacks and the routine language read this text, not whatever the file holds by then.
        lines = decode_source(self.text).splitlines(keepends=True)
        linecache.cache[name] = (len(self.text), None, lines, name)
        return code

    def run(self, role: str) -> ModuleType:
        """The file as a new module. One file may serve in two roles, as two modules."""
        module = ModuleType(f"ulpcheck_{role}_{fingerprint(str(self.path), self.text)}")
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module
        exec(self.code(), vars(module))
        return module


class _TextLoader(SourceFileLoader):
    def __init__(self, spec: ModuleSpec, sources: list[Source]) -> None:
        super().__init__(spec.name, str(spec.origin))
        self._package, self._sources = spec.parent or "", sources

    def get_code(self, fullname: str) -> CodeType:
        self._sources.append(Source(Path(self.path), self.get_data(self.path), self._package))
        return self._sources[-1].code()


class _TextFinder:
    def __init__(self) -> None:
        self.sources: list[Source] = []

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and is_users(spec):
            spec.loader = _TextLoader(spec, self.sources)
        return spec


def site_folders() -> list[str]:
    """Where packages are installed, also by an environment that this one is layered on."""
    named = (entry for entry in sys.path if entry.endswith(("site-packages", "dist-packages")))
    return list(dict.fromkeys([*named, *site.getsitepackages(), site.getusersitepackages()]))


def is_users(spec: ModuleSpec) -> bool:
    return (
        isinstance(spec.loader, SourceFileLoader)
        and spec.name.partition(".")[0] not in OUR_PACKAGES
        and not any(map(Path(str(spec.origin)).is_relative_to, (_STANDARD, *site_folders())))
    )


def is_users_module(name: str | None) -> bool:
    """Whether a module is not an installed one. That of a pickled function may be absent."""
    if (name or "").partition(".")[0] in (*OUR_PACKAGES, *sys.stdlib_module_names):
        return False
    file = getattr(sys.modules.get(name or ""), "__file__", None)
    return not (file and any(map(Path(file).is_relative_to, site_folders())))


@contextmanager
def importing_afresh(folder: Path) -> Iterator[list[Source]]:
    """Within this, the user's modules are imported anew, and first from `folder`.

    Each is added to the list that this gives.
    """
    neighbours = {entry.stem for entry in folder.iterdir()} - {"__main__"}
    specs = (getattr(module, "__dict__", {}).get("__spec__") for module in [*sys.modules.values()])
    packages = {
        top
        for spec in filter(None, specs)
        for top in spec.name.split(".")[:1]
        if isinstance(spec.loader, _TextLoader) or (top in neighbours and is_users(spec))
    }
    names = [name for name in sys.modules if name.partition(".")[0] in packages]
    hidden = {name: sys.modules.pop(name) for name in names}
    finder = _TextFinder()
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
    try:
        yield finder.sources
    finally:
        sys.meta_path.remove(finder)
        with suppress(ValueError):
            sys.path.remove(str(folder))
        for name, module in hidden.items():
            sys.modules.setdefault(name, module)


def import_early(sources: list[Source], folder: Path) -> None:
    """Import now the user's modules that functions import when called, so that a hash has them.

    Call this within `importing_afresh`, with its list.
    """
    for source in sources:  # The list grows as it is read.
        for name, names, level in _imports_in_functions(source):
            if level or _is_in(folder, name):
                with suppress(Exception, SystemExit):  # The function may never be called.
                    __import__(name, {"__package__": source.package}, None, names, level)


def _imports_in_functions(source: Source) -> Iterator[tuple[str, list[str], int]]:
    """(module, names, level) of each, as `__import__` takes them."""
    nodes = ast.walk(ast.parse(source.text))
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    for node in (inner for function in functions for inner in ast.walk(function)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, [], 0) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (source.package or not node.level):
            yield node.module or "", [alias.name for alias in node.names], node.level


def _is_in(folder: Path, name: str) -> bool:
    top = name.partition(".")[0]
    found = (folder / f"{top}.py").is_file() or (folder / top).is_dir()
    return found and top not in OUR_PACKAGES


def signature_of(call: Callable[..., Any], follow_wrapped: bool = True) -> inspect.Signature:
    """A user's parameters. From Python 3.14, annotations may name what is never imported."""
    options: dict[str, Any] = {}
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        options["annotation_format"] = Format.FORWARDREF
    return inspect.signature(call, follow_wrapped=follow_wrapped, **options)


def describe(error: BaseException, paths: Collection[Path]) -> str:
    """An exception, and the last line of these files that led to it."""
    names = {str(path.absolute()) for path in paths}
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in names]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
