"""From FILE.py:NAME to a `Function`."""

import inspect
import math
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout, suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any, get_args, get_origin

import mpmath

from ulpcheck.balls.binding import Binder
from ulpcheck.balls.meanings import meaning_of
from ulpcheck.balls.stand_in import MPMATH
from ulpcheck.balls.time_limit import TooSlow, time_limit
from ulpcheck.balls.working import NoBall, Unsettled, Working, evaluation, lock, working
from ulpcheck.errors import UlpcheckError, UsageError, unknown_name
from ulpcheck.functions.complex_samplers import plane_sampler, power_sampler
from ulpcheck.functions.model import Definition, Function
from ulpcheck.functions.parameters import Texts, refuse_unknown
from ulpcheck.functions.user import Declared, declared_of
from ulpcheck.functions.user.answers import Answers, refusing_doubles
from ulpcheck.functions.user.complex_values import complex_sides, on_parts
from ulpcheck.functions.user.contents import contents_of, named_variables
from ulpcheck.functions.user.modules import Modules
from ulpcheck.functions.user.operations import is_as_written
from ulpcheck.functions.user.parameters import names_of, with_values
from ulpcheck.identity import Loaded, file_hash, recording
from ulpcheck.storage import fingerprint
from ulpcheck.user_code import Source, describe, is_users_module, signature_of

SECONDS = 1.0  # Of CPU time, for one input.
_REMEDY = (
    "Give the value, as in @ulpcheck.declare(special={0: 1}), rewrite the definition, "
    "or narrow --range"
)
_CONSTANT_BITS = 1024  # The precision while the file loads, which its constants keep.
_PROBE_BITS = 160  # No less than mpmath is ever asked for, since a helper may keep what it finds.
_PROBES = (0.75, 1.75, -0.625, 0.125, 6.5, -3.25)


def _definition(modules: Modules, path: Path, name: str) -> Callable[..., Any]:
    module = _run(modules, path)
    python: Callable[..., Any] | None = vars(module).get(name)
    if not callable(python):
        known = [key for key, value in vars(module).items() if inspect.isfunction(value)]
        raise unknown_name("definition", name, known, f"{path} has no function of that name.")
    if is_as_written(python):
        raise UsageError(f"{path}: {name} is compiled; write the definition in plain mpmath")
    return python


def parameter_names(path: Path, name: str) -> list[str]:
    """Whatever it takes by name, but for its first argument."""
    with lock, refusing_doubles(path), redirect_stdout(sys.stderr):
        python = _definition(Modules(Source.read(path), mpmath), path, name)
    return names_of(python)[1:]


def load_function(path: Path, name: str, texts: Texts | None = None) -> Function:
    """The function that `name` defines in a file, as the file stands now, with these parameters."""
    texts = dict(texts or {})
    file = Source.read(path)
    modules = Modules(file, mpmath)
    with lock, recording() as loaded, refusing_doubles(path), redirect_stdout(sys.stderr):
        python = _definition(modules, path, name)
        contents = contents_of(modules.loaded)
        refuse_unknown(name, texts, names_of(python))
        python = with_values(python, texts)
        sides = complex_sides(python, name)
        python = on_parts(python, sides)
        slots, count = _read_signature(python, name)
        declared = declared_of(python)
        table = _checked_table(declared, slots, name)
        twin = _Twin(file, name, python, texts, sides)
        answers = Answers(python, twin, path, name, count)
        _probe(answers, slots)
    loaded.add_sources(modules.sources)
    twin.known_files = files = loaded.files
    points = [*declared.breaks, *table] if len(slots) == 1 else list(table)
    landmarks = [tuple(map(_plain, p if isinstance(p, tuple) else (p,))) for p in points]
    breaks = {*declared.breaks, *(float(key) for key in table if len(slots) == 1)}
    breaks |= {-point for point in breaks if declared.symmetry}
    sources = [source.text for source in modules.sources]
    return Function(
        f"{path}:{name}",
        f"{','.join(slots)}:{','.join('f' * answers.count)}",
        tuple(
            Definition(
                partial(answers.value, at),
                partial(answers.special, at),
                tuple(sorted(filter(math.isfinite, breaks))),
                on_balls=partial(answers.on_balls, at),
                seconds=SECONDS,
                remedy=_REMEDY,
                is_part=sides[1],
                smooth=declared.smooth,
                traced=",".join(slots) if len(slots) > 1 else "",
                passes_nan_on=not callable(declared.special),
            )
            for at in range(answers.count)
        ),
        (inspect.getdoc(python) or "").partition("\n")[0],
        is_complex=sides[1],
        takes_complex=sides[0] > 0,
        sampler={1: plane_sampler(), 2: power_sampler()}.get(sides[0]),
        landmarks=lambda _: [mark for mark in landmarks if all(map(math.isfinite, mark))],
        default_samples=Function.default_samples if slots == ["f"] else 20_000,
        symmetry=declared.symmetry,
        bounds=declared.bounds,
        rising=declared.rising,
        falling=declared.falling,
        source=fingerprint(*sources, *sorted(map(file_hash, files))),
        constants=fingerprint(contents, repr(named_variables(sources)), repr(loaded.versions)),
        parameters=texts,
    )


def _plain(number: Any) -> float | int:
    return number if isinstance(number, int) else float(number)


def _run(modules: Modules, path: Path) -> ModuleType:
    try:
        with mpmath.workprec(_CONSTANT_BITS):
            return modules.run()
    except UlpcheckError:
        raise
    except (Exception, SystemExit, Unsettled) as error:
        cause = describe(error, [source.path for source in modules.sources])
        raise UsageError(f"{path} does not load: {cause}") from None


def _read_signature(python: Callable[..., Any], name: str) -> tuple[list[str], int]:
    """The arguments' places in the shape, and the count of results, or 0 if it is not said."""
    try:
        signature = signature_of(python)
    except ValueError:
        signature = inspect.Signature()
    slots = [
        "i32" if parameter.annotation in (int, "int") else "f"
        for parameter in signature.parameters.values()
        if parameter.default is parameter.empty and parameter.kind < parameter.VAR_POSITIONAL
    ]
    for parameter in signature.parameters.values():
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.default is parameter.empty:
            raise UsageError(
                f"{name} needs a value for {parameter.name}; add --param {parameter.name}=VALUE"
            )
    if not slots:
        raise UsageError(f"{name} names no arguments; write it as `def {name}(x):`")
    annotation = signature.return_annotation
    parts = get_args(annotation) if get_origin(annotation) is tuple else ()
    return slots, 0 if ... in parts else len(parts)


def _checked_table(declared: Declared, slots: list[str], name: str) -> Mapping[Any, Any]:
    if declared.symmetry and slots != ["f"]:
        raise UsageError(f"{name} declares a symmetry, which needs a single float argument")
    table = declared.special if isinstance(declared.special, Mapping) else {}
    for key, given in table.items():
        if len(key if isinstance(key, tuple) else (key,)) != len(slots):
            raise UsageError(f"special key {key!r} of {name} needs {len(slots)} value(s)")
        for part in given if isinstance(given, tuple | list) else (given,):
            if isinstance(part, float) and math.isfinite(part) and part != key:
                meaning_of(part)  # It refuses math.pi and its like.
    return table


def _probe(answers: Answers, slots: list[str]) -> None:
    """Count the results, and meet any mistake now, before a sweep starts."""
    for start in range(len(_PROBES)):
        floats = (_PROBES[(start + at) % len(_PROBES)] for at in range(len(slots)))
        args = [mpmath.mpf(x) if slot == "f" else 2 for x, slot in zip(floats, slots, strict=True)]
        try:
            with mpmath.workprec(_PROBE_BITS), time_limit(SECONDS), suppress(Unsettled):
                answers.evaluate(args)
        except TooSlow:
            break
    answers.count = answers.count or 1


_opened: list[list[str]] = []  # While a definition runs on balls, the files that it opens.


@cache
def _watch_files() -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and _opened and isinstance(args[0], str | os.PathLike):
            _opened[-1].append(os.fspath(args[0]))

    sys.addaudithook(audit)


class _Twin:
    """The definition on balls. Calling it raises `NoBall` if the file does not load that way."""

    def __init__(
        self,
        file: Source,
        name: str,
        python: Callable[..., Any],
        texts: Texts,
        sides: tuple[int, bool],
    ) -> None:
        modules = Modules(file, MPMATH)
        self.known_files: set[Path] = set()
        self._unknown_file = self._obstacle = ""
        self._text = python
        with evaluation(_CONSTANT_BITS, Working(has_forms=True)) as state:
            try:
                self._text = vars(modules.run())[name]
                if not modules.owns(self._text):  # It was passed as a callable, or is mpmath's own.
                    self._text = Binder(is_users_module).copy(self._text)
                self._text = on_parts(with_values(self._text, texts), sides, MPMATH)
            except (Exception, NoBall, Unsettled) as error:
                self._obstacle = describe(error, [source.path for source in modules.sources])
        self._estimated = state.estimated
        self._contents = partial(contents_of, modules.loaded)
        self._first_contents, self._forgotten = self._contents(), {""}
        self.ulpcheck_declared = declared_of(self._text)
        _watch_files()

    def __call__(self, *args: Any) -> Any:
        if self._obstacle:
            raise NoBall(self._obstacle)
        state = working()
        state.estimated = state.estimated or self._estimated
        _opened.append([])
        try:
            returned = self._text(*args)
        finally:
            self._note_files(_opened.pop())
            self._note_estimate(state.estimated)
        # The name of a cached screen covers only the files that were known when it was loaded.
        if state.order and self._unknown_file:
            raise NoBall(f"reading {self._unknown_file} while it runs")
        return returned

    def _note_estimate(self, call: str) -> None:
        """If a cache has kept an estimate, later values rest on it with no call to show it."""
        if call not in self._forgotten and not self._estimated:
            if self._contents() == self._first_contents:
                self._forgotten.add(call)
            else:
                self._estimated = call

    def _note_files(self, opened: list[str]) -> None:
        if opened and not self._unknown_file:
            loaded = Loaded()
            loaded.add_named(opened, Path.cwd())
            self._unknown_file = min(map(str, loaded.files - self.known_files), default="")
