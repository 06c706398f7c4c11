"""Which function and formats a target has: from its flags, or from a name that settles them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.formats import Signature
from ulpcheck.functions import Function, find_function, lookup_function, resolve_signature
from ulpcheck.targets.model import Request

# C's types, where they are not the function's usual ones. {0} is the float format.
_C_FORMATS = {
    "abs": "i32",
    "labs": "i64",
    "llabs": "i64",
    "lrint": "{0}:i64",
    "llrint": "{0}:i64",
    "lround": "{0}:i64",
    "llround": "{0}:i64",
    "scalbln": "{0},i64:{0}",
}
_C_MEANINGS = {"abs": "iabs", "labs": "iabs", "llabs": "iabs", "gamma": "lgamma"}
_C_SUFFIXES = {"": "f64", "f": "f32", "f16": "f16", "f32": "f32", "f64": "f64"}


@dataclass(frozen=True)
class Implied:
    """What a name says, as the values of --function and --format."""

    function: str | None = None
    format: str | None = None


def function_named(text: str) -> Function:
    """A built-in function by its name or alias, or a user's definition as FILE.py:NAME."""
    if not _is_users(text):
        return find_function(text)
    from ulpcheck.functions.user.loading import load_function

    path, _, name = text.rpartition(":")
    return load_function(Path(path), name)


def _is_users(text: str) -> bool:
    if text.lower().endswith(".py"):
        raise UsageError(f"{text} needs the name of a definition: --function {text}:NAME")
    return ":" in text


def recorded_name(text: str) -> str:
    """The name that a result gives a function: an alias becomes the function's own name."""
    return text if _is_users(text) else find_function(text).name


def implied_by_c_name(symbol: str) -> Implied:
    """Read a name as <math.h> would mean it: `exp` is in f64, `expf` in f32."""
    for suffix, fmt in _C_SUFFIXES.items():
        stem = symbol.removesuffix(suffix)
        function = lookup_function(_C_MEANINGS.get(stem, stem))
        if function and symbol.endswith(suffix) and not (suffix and "f" not in function.shape):
            if stem in _C_FORMATS:
                return Implied(function.name, _C_FORMATS[stem].format(fmt))
            return Implied(function.name, fmt if "f" in function.shape else None)
    return Implied()


def settle(request: Request, implied: Implied) -> tuple[str, Signature]:
    """The function's name and the signature. Flags win over what the target's name implies."""
    function, fmt = request.function or implied.function, request.format or implied.format
    if function is not None:
        function = recorded_name(function)
    if function is None or fmt is None:
        missing = {
            "--function (such as --function exp; `ulpcheck list functions` has them all)": function,
            "--format (such as --format f32)": fmt,
        }
        flags = " and ".join(flag for flag, value in missing.items() if value is None)
        raise UsageError(f"the name {request.target} does not say what to test; add {flags}")
    return function, resolve_signature(function_named(function), fmt)


def refuse_flags(request: Request, flags: Iterable[str], description: str) -> None:
    """Refuse any of these flags that was given, since it would have no effect."""
    plain = Request(target=request.target)
    for flag in flags:
        if getattr(request, flag) != getattr(plain, flag):
            raise UsageError(
                f"--{flag} does not apply to {request.target}, which is {description}; leave it out"
            )
