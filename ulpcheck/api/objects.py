"""Turning Python objects into what a run takes: names, files, and things that workers can load."""

import math
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from decimal import ROUND_05UP, Context
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.storage import cache_folder, fingerprint, write_atomically
from ulpcheck.user_code import is_users_module

# No midpoint of two doubles has this many digits, so this rounding changes no later one.
_EXACT_ENOUGH = Context(prec=800, rounding=ROUND_05UP)


def label(call: object) -> str:
    return str(getattr(call, "__name__", type(call).__name__)).strip("<>")


def dtype_name(dtype: np.dtype[Any]) -> str:
    """NumPy calls its long double float128, though on x86 that is f80."""
    return "longdouble" if dtype.char == "g" else dtype.name


def format_name(given: Any) -> Any:
    """A dtype's name; anything else as it is."""
    if given is None or isinstance(given, str):
        return given
    if type(given).__module__ == "torch":
        return str(given).removeprefix("torch.")
    try:
        return dtype_name(np.dtype(given))
    except TypeError:
        return given


def _own_module(call: object) -> ModuleType | None:
    """The module that defines a callable, unless it is an installed one."""
    call = getattr(call, "func", call)  # That of a partial.
    name = getattr(call, "__module__", None)
    return sys.modules.get(name) if name and is_users_module(name) else None


@contextmanager
def travelling(*calls: object) -> Iterator[None]:
    """Within this, the user's callables are pickled whole, since no worker can import a test."""
    modules = {module.__name__: module for module in map(_own_module, calls) if module}
    with ExitStack() as stack:
        for name in modules.keys() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(modules[name])
            stack.callback(cloudpickle.unregister_pickle_by_value, modules[name])
        yield


def _packed(call: Callable[..., Any]) -> bytes:
    try:
        return bytes(cloudpickle.dumps(call))
    except (pickle.PicklingError, TypeError) as error:
        raise UsageError(
            f"{label(call)} cannot be sent to a worker ({error}); "
            'put it in a file, and name it as "FILE.py:NAME"'
        ) from None


def definition_file(definition: Callable[..., Any]) -> str:
    """FILE.py:NAME for a definition in mpmath. The text of that file keys the cached fit."""
    from ulpcheck.functions.user.text import for_pickling

    name, definition = label(definition), for_pickling(definition)
    text = f"import pickle\n\nglobals()[{name!r}] = pickle.loads({_packed(definition)!r})\n"
    path = cache_folder("definitions") / f"{fingerprint(text)}.py"
    write_atomically(path, text.encode())
    return f"{path}:{name}"


def inputs_file(rows: Any, folder: Path) -> Path:
    """Write numbers, or a row of them for each input. Each is then rounded once, to its format."""
    table = np.asarray(rows.tolist() if hasattr(rows, "tolist") else rows, object)
    if table.ndim not in (1, 2) or not table.size:
        raise UsageError("inputs must be a file, a list of numbers, or a list of rows of numbers")
    path = folder / "inputs.txt"
    lines = (" ".join(map(_spelt, row)) + "\n" for row in table.reshape(len(table), -1))
    path.write_text("".join(lines), encoding="utf-8")
    return path


def _spelt(number: Any) -> str:
    if isinstance(number, str | Integral):
        return str(number)
    if isinstance(number, complex | np.complexfloating):
        return f"{_spelt(number.real)} {_spelt(number.imag)}"
    try:
        if math.isnan(double := float(number)):
            return "-nan" if math.copysign(1, double) < 0 else "nan"
        if double == number or not hasattr(number, "as_integer_ratio"):
            return double.hex()
        return str(_EXACT_ENOUGH.divide(*map(int, number.as_integer_ratio())))
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"inputs holds {number!r}; give numbers, in rows of one length") from None
