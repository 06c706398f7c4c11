"""Running a file of definitions, and the user's modules that it imports, from rewritten text."""

import builtins
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

import mpmath

from ulpcheck.balls.binding import is_mpmath
from ulpcheck.functions.user.text import names_for, rewritten
from ulpcheck.storage import fingerprint
from ulpcheck.user_code import Source, import_early, importing_afresh, is_users


class Modules:
    """One run of the user's files, in which `import mpmath` gives `library`.

    They are no use to anyone else, so they are in `sys.modules` only while one is being imported.
    """

    def __init__(self, file: Source, library: Any) -> None:
        self.file, self.library = file, library
        self.sources = [file]
        self.loaded: list[ModuleType] = []
        self._imported: dict[str, ModuleType] = {}
        self._builtins = {**vars(builtins), "__import__": self._import}

    def run(self) -> ModuleType:
        role = "definitions" if self.library is mpmath else "balls"
        module = ModuleType(f"ulpcheck_{role}_{fingerprint(str(self.file.path), self.file.text)}")
        module.__file__ = str(self.file.path)
        sys.modules[module.__name__] = module
        folder = self.file.path.parent
        with importing_afresh(folder):
            sys.meta_path.insert(sys.meta_path.index(PathFinder) - 1, self)
            try:
                self.execute(self.file, module)
                import_early(self.sources, folder)
            finally:
                sys.meta_path.remove(self)
                for name in self._imported:
                    sys.modules.pop(name, None)
        return module

    def owns(self, function: Any) -> bool:
        return getattr(function, "__builtins__", None) is self._builtins

    def execute(self, source: Source, module: ModuleType) -> None:
        source.code()  # This reports bad syntax, and keeps the text for tracebacks.
        self.loaded.append(module)
        vars(module).update(names_for(self.library), __builtins__=self._builtins)
        exec(rewritten(decode_source(source.text), str(source.path)), vars(module))

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if not spec or not (is_users(spec) or (spec.origin is None and self._is_beside(name))):
            return None
        spec.loader = _Loader(spec, self)
        return spec

    def _is_beside(self, package: str) -> bool:
        return self.file.path.parent.joinpath(*package.split(".")).is_dir()

    def adopt(self, module: ModuleType) -> None:
        self._imported[module.__name__] = module

    def _import(self, name: str, *args: Any, **keywords: Any) -> Any:
        if is_mpmath(name, *args, **keywords):
            return self.library
        with self._visible():
            return builtins.__import__(name, *args, **keywords)

    @contextmanager
    def _visible(self) -> Iterator[None]:
        """For an import within a function, which runs long after the file did."""
        before = {name: sys.modules.get(name) for name in self._imported}
        sys.modules.update(self._imported)
        try:
            yield
        finally:
            for name, module in before.items():
                if module is None:
                    sys.modules.pop(name, None)
                else:
                    sys.modules[name] = module


class _Loader(SourceFileLoader):
    def __init__(self, spec: ModuleSpec, modules: Modules) -> None:
        super().__init__(spec.name, spec.origin or "")
        self._package, self._modules = spec.parent or "", modules

    def exec_module(self, module: ModuleType) -> None:
        self._modules.adopt(module)
        if self.path:  # A folder with no __init__.py has no text.
            source = Source(Path(self.path), self.get_data(self.path), self._package)
            self._modules.sources.append(source)
            self._modules.execute(source, module)
