"""Python callables on complex values. ulpcheck holds such a value as its two parts."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ulpcheck.errors import UsageError
from ulpcheck.formats import F32, F64, Signature
from ulpcheck.functions import Function
from ulpcheck.functions.complex_arithmetic import OPERATORS
from ulpcheck.user_code import signature_of


def _accepts(call: Any, count: int) -> bool | None:
    """None if it does not say."""
    if hasattr(call, "nin"):
        return bool(call.nin == count)
    try:
        signature_of(call, follow_wrapped=False).bind(*range(count))
    except TypeError:
        return False
    except ValueError:
        return None
    return True


def takes_complex_values(call: Any, function: Function, signature: Signature) -> bool:
    """Whether a callable gets each complex argument whole, and not as two real ones."""
    count = len(signature.args)
    if not function.takes_complex or _accepts(call, count // 2) is False:
        return False
    if function.name in OPERATORS and _accepts(call, count):
        return False
    if set(signature.args) not in ({F32}, {F64}):
        raise UsageError(
            f"complex arrays have no parts of {signature.args[0]}; use --format complex64 or "
            "complex128, or a routine that takes the parts one by one"
        )
    return True


def _joined(real: Any, imaginary: Any, array: str) -> Any:
    """Never by arithmetic, which would lose signed zeros and make NaNs of infinities."""
    if array == "scalar":
        return (complex if isinstance(real, float) else np.complex64)(complex(real, imaginary))
    library = importlib.import_module("jax.lax" if array == "jax" else array)
    if array in ("torch", "jax"):
        return library.complex(real, imaginary)
    whole = library.empty(real.shape, f"c{2 * real.itemsize}")
    whole.real, whole.imag = real, imaginary
    return whole


def on_parts(call: Any, array: str, gives_complex: bool) -> Callable[..., Any]:
    """A callable on complex values, as one that takes and gives their parts."""

    def apply(*parts: Any) -> Any:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        value = call(*(_joined(real, imaginary, array) for real, imaginary in pairs))
        if not gives_complex or isinstance(value, tuple | list):
            return value
        kind = str(getattr(value, "dtype", type(value).__name__))
        if "complex" not in kind:
            raise UsageError(
                f"the routine returned {kind} where a complex value is due; check --function"
            )
        return value.real, value.imag

    return apply
