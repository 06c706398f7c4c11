"""What a Python callable's name says that it computes, with the defaults of its own library."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from ulpcheck.functions import Function, complex_twin, lookup_function
from ulpcheck.targets.naming import Implied, function_named

# These name their functions as ulpcheck does, or by one of its aliases.
_LIBRARIES = ("math", "numpy", "scipy", "torch", "triton", "jax", "jaxlib", "cupy", "cupyx")
_COMPLEX_LIBRARIES = ("numpy", "torch", "jax", "jaxlib", "cupy")
# In some libraries these mean another function than in C: NumPy's round goes to even and its
# remainder is floored, and max and norm reduce an array.
_AMBIGUOUS = ("round", "remainder", "max", "min", "norm")
_AMBIGUOUS_ELSEWHERE = ("sinc",)  # Outside those libraries it often has no factor of pi.

_OTHER_NAMES = {
    ("jax", "identity"): "cast",
    ("torch", "round"): "roundeven",
    ("torch", "special_round"): "roundeven",
}

# Where a library's default differs from the function's own.
_DEFAULTS = {("torch", "softplus"): {"threshold": "20"}}
# Whether gelu is the tanh form when its keyword `approximate` is left out.
_APPROXIMATES = {"torch": False, "jax": True}
# Parameters that the libraries take by position: those before the argument, and those after it.
_POSITIONAL: dict[str, tuple[tuple[str, ...], tuple[str, ...]]] = {
    "polygamma": (("n",), ()),
    "multigammaln": ((), ("p",)),
    "threshold": ((), ("threshold", "value")),
    "pow": ((), ("exponent",)),
}


def _home(call: Any) -> str:
    return (getattr(call, "__module__", None) or type(call).__module__).partition(".")[0]


def implied_by_python_name(name: str, call: Any, keywords: Mapping[str, Any]) -> Implied:
    """A function keeps the meaning that it has where it is defined, under whatever name."""
    home = _home(call)
    fmt = "f64" if home == "math" else None
    names = {name, getattr(call, "__name__", name)} if home in _LIBRARIES else {name}
    if home == "torch":  # relu_ is relu in place.
        names = {each.removesuffix("_") for each in names}
    ambiguous = (
        () if home == "math" else _AMBIGUOUS + _AMBIGUOUS_ELSEWHERE * (home not in _LIBRARIES)
    )
    ambiguous += ("prelu",) * (home == "torch")  # It has a weight for each channel, not each input.
    names = {_OTHER_NAMES.get((home, each), each) for each in names}
    if home in _LIBRARIES and "angle" in names and not keywords:
        return Implied("carg")
    found = {function.name: function for function in map(lookup_function, names) if function}
    if len(found) != 1 or names.intersection(ambiguous):
        return Implied(None, fmt)
    (function,) = found.values()
    meaning, others = function.name, set(keywords) - set(function.parameters)
    if meaning == "gelu" and home in _APPROXIMATES:
        is_tanh = keywords.get("approximate", _APPROXIMATES[home]) not in ("none", False)
        meaning, others = "gelu_tanh" if is_tanh else "gelu", others - {"approximate"}
    # Any other keyword may choose another function.
    return Implied(None if others else meaning, fmt, _DEFAULTS.get((home, meaning), {}))


def complex_meaning(implied: Implied, call: Any) -> str | None:
    """The function that a library's callable is on complex arrays, besides the one implied."""
    if implied.function is None or _home(call) not in _COMPLEX_LIBRARIES:
        return None
    twin = complex_twin(function_named(implied.function))
    is_real_only = getattr(call, "__name__", "") == "fabs"
    return twin.name if twin and not is_real_only else None


@dataclass(frozen=True)
class FixedArguments:
    """What a callable is given beside the function's own arguments."""

    before: tuple[int | float, ...]
    after: tuple[int | float, ...]
    keywords: dict[str, Any]

    def bind(self, call: Any) -> Callable[..., Any]:
        if self.before or self.after:
            return lambda *args: call(*self.before, *args, *self.after, **self.keywords)
        return partial(call, **self.keywords) if self.keywords else call


def fixed_arguments(call: Any, function: Function, keywords: Mapping[str, Any]) -> FixedArguments:
    before, after = _positional(function, keywords) if _home(call) in _LIBRARIES else ({}, {})
    left = {key: value for key, value in keywords.items() if key not in before | after}
    return FixedArguments(tuple(before.values()), tuple(after.values()), left)


def _positional(function: Function, keywords: Mapping[str, Any]) -> list[dict[str, int | float]]:
    """A --kwarg reaches the callable even where --param gives the function another value."""
    numbers = {key: value for key, value in keywords.items() if isinstance(value, int | float)}
    values = {**function.parameters, **numbers}
    is_polynomial = "_polynomial_" in function.name
    sides = _POSITIONAL.get(function.name.removesuffix("'"), ((), ("n",) * is_polynomial))
    given = ({key: values[key] for key in side} for side in sides)
    return [
        {
            k: int(v) if v % 1 == 0 else float(v)
            for k, v in side.items()
            if isinstance(v, Fraction | int | float)
        }
        for side in given
    ]
