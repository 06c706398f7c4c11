"""What OpenCL and WGSL targets share: their names, their source files, and the choice of a device.

A driver starts threads, which a fork loses. So only workers import one, and a target holds text.
"""

import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from ulpcheck.errors import CannotStart, UsageError, unknown_name
from ulpcheck.formats import Bits, Format, Signature
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.targets import abi
from ulpcheck.targets.model import BlockMap, Request
from ulpcheck.targets.naming import Implied, settle
from ulpcheck.user_code import Source

OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
MOST_AT_ONCE = 1 << 20  # Inputs in one dispatch; well within every device's limits.

# Drivers for the CPU would start a thread for each core in each worker, whatever --jobs says. And
# Mesa's layer that sorts devices looks for a display, and complains where there is none.
_ENVIRONMENT = ("POCL_MAX_PTHREAD_COUNT", "LP_NUM_THREADS", "NODEVICE_SELECT")


@dataclass(frozen=True)
class Device:
    name: str
    driver: str
    is_gpu: bool
    types: Mapping[Format, str]  # The formats that it has, and the language's name for each.
    handle: Any


@dataclass(frozen=True)
class Subject:
    """What a target's text names: a function of the language, or one in a file."""

    name: str
    symbol: str
    function: str
    signature: Signature
    path: str = ""
    text: str = ""

    @property
    def formats(self) -> tuple[Format, ...]:
        return (*self.signature.args, *self.signature.results)


def import_extra(module: str, extra: str) -> ModuleType:
    for variable in _ENVIRONMENT:
        os.environ.setdefault(variable, "1")
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise CannotStart(
            f"{extra}: targets need {package} ({error}); pip install {package}"
        ) from None


def choose_device(devices: Sequence[Device], wanted: str | None) -> Device:
    """By its number, its kind or a part of its name. Without any, the first GPU if there is one."""
    if wanted is None:
        return max(devices, key=lambda device: device.is_gpu)
    word = wanted.strip().lower()
    for number, device in enumerate(devices):
        if word.isdecimal() or word in ("cpu", "gpu"):
            if word in (str(number), "gpu" if device.is_gpu else "cpu"):
                return device
        elif word in device.name.lower():
            return device
    listed = "; ".join(f"{number}: {device.name}" for number, device in enumerate(devices))
    raise UsageError(
        f"--device {wanted} matches no device; give gpu, cpu, a number or a part of a name. "
        f"There are {listed}"
    )


def subject_of(request: Request, language: str, own: Mapping[str, str | None]) -> Subject:
    """`own` maps the language's functions to the built-in ones. The format is f32 unless given."""
    prefix, _, name = request.target.partition(":")
    if prefix.lower() != language:
        path, symbol = abi.split_symbol(request.target)
        text, implied = read_source(path), abi.implied_by_symbol(symbol)
        settled = settle(request, Implied(implied.function, implied.format or "f32"))
        return Subject(request.target, symbol, *settled, path, text)
    if name not in own:
        known = (f"{language}:{each}" for each in own)
        raise unknown_name("routine", request.target, known, f"See `ulpcheck list {language}`.")
    function, signature = settle(request, Implied(own[name], "f32"))
    # The language would convert arguments of mixed types, or of another type than the result's.
    declared = resolve_signature(find_function(own[name] or function), signature.args[0].name)
    if signature != declared:
        raise UsageError(f"{request.target} is {declared}, not {signature}; give one format")
    return Subject(f"{language}:{name}", name, function, signature)


def read_source(path: str) -> str:
    return Source.read(Path(path)).text.decode("utf-8-sig", errors="replace")


def types_of(signature: Signature, device: Device) -> list[str]:
    """The language's type for each argument, and then for each result."""
    formats = (*signature.args, *signature.results)
    if lacking := [fmt for fmt in formats if fmt not in device.types]:
        raise UsageError(
            f"{device.name} has no {lacking[0]}; choose another --device, or a --format of "
            f"{', '.join(map(str, device.types))}"
        )
    return [device.types[fmt] for fmt in formats]


def call_text(
    subject: Subject, args: Sequence[str], results: Sequence[str], operators: Mapping[str, str]
) -> str:
    """A statement that sets the results. The first is returned, and the others go by pointer."""
    if not subject.path and (operator := operators.get(subject.symbol)):
        return f"{results[0]} = {args[0]} {operator} {args[1]};"
    pointers = (f"&{name}" for name in results[1:])
    return f"{results[0]} = {subject.symbol}({', '.join([*args, *pointers])});"


def misfit(subject: Subject, prototype: str, message: str) -> UsageError:
    return UsageError(
        f"to be {subject.function} in {subject.signature}, {subject.path} must define "
        f"`{prototype}`; check the name, --function and --format. The compiler says:\n{message}"
    )


def in_parts(dispatch: Callable[[list[Bits], list[Bits]], None]) -> BlockMap:
    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        for first in range(0, len(args[0]), MOST_AT_ONCE):
            part = slice(first, first + MOST_AT_ONCE)
            dispatch([column[part] for column in args], [column[part] for column in results])

    return run
