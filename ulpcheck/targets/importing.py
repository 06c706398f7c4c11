"""Finding a Python target: its module is imported once in a process, and again after an edit."""

import importlib
import sys
from copy import deepcopy
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from ulpcheck.errors import RunError, UlpcheckError, UsageError, unknown_name
from ulpcheck.float_environment import frameworks_environment
from ulpcheck.identity import Loaded, recording
from ulpcheck.storage import fingerprint
from ulpcheck.targets.fenv import loading
from ulpcheck.user_code import Source, describe, import_early, importing_afresh


class _Import(NamedTuple):
    module: ModuleType
    sources: list[Source]  # Those of the user's modules that are read from their paths.
    loaded: Loaded
    fingerprint: str

    def is_stale(self) -> bool:
        edited = any(map(Source.is_edited, self.sources))
        return edited or self.loaded.fingerprint() != self.fingerprint


_imported: dict["Origin", _Import] = {}  # The latest.


@dataclass(frozen=True)
class Origin:
    """Where a module comes from, in a form that can go to another process."""

    name: str  # A module's name, or a file's path.
    folder: Path  # Where to look first for what it imports.
    text: bytes | None = None  # A file's content.

    @classmethod
    def of_file(cls, path: Path) -> "Origin":
        file = Source.read(path)
        return cls(str(file.path), file.path.parent, file.text)

    def attribute(self, name: str) -> Any:
        """Import the module, and find a name in it, which may be dotted."""
        with loading(fingerprint(self.name, self.text or b""), frameworks_environment.get()):
            if self not in _imported or _imported[self].is_stale():
                _imported.clear()
                _imported[self] = self._import()
        module = _imported[self].module
        try:
            return reduce(getattr, name.split("."), module)
        except AttributeError:
            known = [key for key, value in vars(module).items() if callable(value)]
            raise unknown_name("name", name, known, f"{self.name} does not define it.") from None

    def loaded(self) -> Loaded:
        """All that the module just imported is made of."""
        return deepcopy(_imported[self].loaded)

    def _import(self) -> _Import:
        with recording() as loaded, importing_afresh(self.folder) as sources:
            try:
                if self.text is None:
                    module = importlib.import_module(self.name)
                else:
                    sources.append(Source(Path(self.name), self.text))
                    module = sources[0].run("target")
                import_early(sources, self.folder)
            except UlpcheckError:
                raise
            except (Exception, SystemExit) as error:
                raise self._failure(error, sources) from None
        # Last, so that an import within a function works, and no file there hides a package.
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))
        loaded.add_sources(sources)
        loaded.add_packages([self.name] if self.text is None else [])
        # A file's own text travels in the origin, whatever its path holds by now.
        others = sources if self.text is None else sources[1:]
        return _Import(module, others, loaded, loaded.fingerprint())

    def _failure(self, error: BaseException, sources: list[Source]) -> UlpcheckError:
        if isinstance(error, ModuleNotFoundError) and f"{self.name}.".startswith(f"{error.name}."):
            return UsageError(
                f"there is no library or Python module {self.name!r}; install it beside "
                "ulpcheck, or see `ulpcheck list` for the built-in libraries"
            )
        paths = [Path(self.name), *(source.path for source in sources)]
        return RunError(f"importing {self.name} failed: {describe(error, paths)}")
