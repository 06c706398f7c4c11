"""Which function and formats a target has: from its flags, or from a name that settles them."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.formats import LONG_DOUBLE, Signature
from ulpcheck.functions import (
    Function,
    complex_twin,
    find_function,
    lookup_function,
    resolve_signature,
)
from ulpcheck.functions.parameters import (
    join_call,
    read_pairs,
    read_value,
    split_call,
    with_parameters,
)
from ulpcheck.functions.signatures import names_complex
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
# In C, sinc may or may not have a factor of pi.
_C_MEANINGS = {"abs": "iabs", "labs": "iabs", "llabs": "iabs", "gamma": "lgamma", "sinc": ""}
_PRIME = "'"
_C_SUFFIXES = {"": "f64", "f": "f32", "f16": "f16", "f32": "f32", "f64": "f64"}
_C_SUFFIXES |= {"l": LONG_DOUBLE.name, "f64x": LONG_DOUBLE.name, "f128": "f128", "q": "f128"}


@dataclass(frozen=True)
class Implied:
    """What a name says, as the values of --function and --format."""

    function: str | None = None
    format: str | None = None
    parameters: Mapping[str, str] = field(default_factory=dict)  # Its library's own defaults.


def function_named(text: str) -> Function:
    """A built-in function by its name or alias, or a user's definition as FILE.py:NAME.

    Parameters may follow the name, as in `softplus(beta=0.5)`. A prime after the name means the
    derivative, as in `tanh'`.
    """
    name, texts = split_call(text)
    if name.endswith(_PRIME):
        from ulpcheck.screen.derivative import derivative_of

        return derivative_of(function_named(join_call(name[:-1], texts)))
    if not _is_users(name):
        return with_parameters(find_function(name), texts)
    from ulpcheck.functions.user.loading import load_function

    path, _, name = name.rpartition(":")
    return load_function(Path(path), name, texts)


def _parameter_names(name: str) -> Collection[str]:
    if not _is_users(name):
        return find_function(name).parameters
    from ulpcheck.functions.user.loading import parameter_names

    path, _, name = name.rpartition(":")
    return parameter_names(Path(path), name)


def _is_users(text: str) -> bool:
    if text.lower().endswith(".py"):
        raise UsageError(f"{text} needs the name of a definition: --function {text}:NAME")
    return ":" in text


def full_name(request: Request, implied: Implied) -> str:
    """The function's own name, with each parameter that is set and is not at its default.

    --param wins over a --kwarg of the same name, and that over the default of the target's library.
    """
    name, own = split_call(request.function or implied.function or "")
    prime = _PRIME * (request.derivative or request.autograd or name.endswith(_PRIME))
    name = name.removesuffix(_PRIME)
    name = name if _is_users(name) else find_function(name).name
    if not _is_users(name) and names_complex(request.format or ""):
        name = (complex_twin(find_function(name)) or find_function(name)).name
    texts = dict(implied.parameters) if name == implied.function else {}
    if request.kwarg:
        known = _parameter_names(name)
        texts |= {key: text for key, text in read_pairs(request.kwarg).items() if key in known}
    texts |= own | read_pairs(request.param)
    values = {key: read_value(key, text) for key, text in texts.items()}
    defaults = {} if _is_users(name) else find_function(name).parameters
    changed = {key: texts[key] for key in texts if (key, values[key]) not in defaults.items()}
    return join_call(name + prime, changed)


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
    function = full_name(request, implied) if request.function or implied.function else None
    fmt = request.format or implied.format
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
