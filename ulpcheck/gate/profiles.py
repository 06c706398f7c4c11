"""Published limits: from a profile, a function and a format to the limits of a sweep."""

import math
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import product

import msgspec

from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.formats import FloatFormat, Signature
from ulpcheck.functions.model import SHADERS
from ulpcheck.gate.clauses import CLAUSES, CUDA_INTRINSICS, Clause, opencl_half, with_special_inputs
from ulpcheck.judge.piecewise_limits import zone_at
from ulpcheck.judge.verdict import dialect_of
from ulpcheck.options import Limits
from ulpcheck.options.zones import Zone
from ulpcheck.phrases import counted
from ulpcheck.result import Result, patterns

_EXCEPTIONS = {
    "opencl": "a result that it prescribes, as at zero or infinity, gets no allowance",
    "vulkan": "subnormals may be flushed, and infinities and NaNs are not checked",
    "wgsl": "subnormals may be flushed, and overflow, infinities and NaNs are not checked",
}


class Unbounded(UsageError):
    """A profile gives no limit that a run could be held to."""


class _Profile(msgspec.Struct):
    origin: str
    measure: str
    limits: dict[str, dict[str, str]]  # By format, then by limit: the functions' names.


@dataclass(frozen=True)
class Published:
    """One published limit."""

    limits: Limits
    text: str  # The limit in words.
    origin: str
    caveat: str = ""
    order: int | None = None  # The only first argument for which there is a limit.


@cache
def _profiles() -> dict[str, _Profile]:
    text = files(__package__).joinpath("published.toml").read_text(encoding="utf-8")
    return msgspec.convert(tomllib.loads(text), dict[str, _Profile])


def profile_names() -> list[str]:
    return list(_profiles())


def profile_named(text: str) -> str:
    name = text.strip().lower().replace("_", "-")
    if name not in _profiles():
        raise unknown_name("profile", text, _profiles(), f"There are {', '.join(_profiles())}.")
    return name


def published_limit(
    profile: str, function: str, signature: Signature, target: str = ""
) -> Published:
    """The limit for a built-in function, by its own name. Raises `Unbounded` if there is none.

    `target` matters only for forms with their own limits, as cuda:__sinf and opencl:half_sin are.
    """
    name = profile_named(profile)
    published = _as_tabled(name, function, signature, target)
    if not published.limits.zones:
        return published
    zones = with_special_inputs(dialect_of(name), function, signature, published.limits.zones)
    caveat = "; ".join(filter(None, (published.caveat, _EXCEPTIONS.get(dialect_of(name)))))
    limits = msgspec.structs.replace(published.limits, zones=zones)
    return replace(published, limits=limits, caveat=caveat)


def _as_tabled(name: str, function: str, signature: Signature, target: str) -> Published:
    source = _profiles()[name]
    floats = {fmt for fmt in signature.args + signature.results if isinstance(fmt, FloatFormat)}
    if len(floats) != 1 or signature.is_extended:
        raise Unbounded(f"{name} gives no limit for {function} in {signature}")
    (fmt,) = floats

    library, _, symbol = target.partition(":")
    if name == library == "cuda" and symbol in CUDA_INTRINSICS:
        if (clause := CUDA_INTRINSICS[symbol]) is None:
            raise Unbounded(f"cuda gives no limit for {symbol} that ulpcheck can hold it to")
        return _from_clause(name, clause)
    if library == dialect_of(name) == "opencl" and symbol.startswith("native_"):
        raise Unbounded(f"{name} leaves the accuracy of {symbol} to the implementation")
    if library == dialect_of(name) == "opencl" and symbol.startswith("half_"):
        return _from_clause(name, opencl_half(function))
    if name in CLAUSES and (clause := CLAUSES[name](fmt).get(function)):
        return _from_clause(name, clause)

    rows = source.limits.get(fmt.name, {}).items()
    limit = next((limit for limit, names in rows if function in names.split()), None)
    if limit is None:
        raise Unbounded(f"{name} gives no limit for {function} in {fmt}")
    if limit == "cr" and dialect_of(name) in SHADERS:  # As a zone, it gets their exceptions.
        return _from_clause(name, Clause((Zone("steps"),), "correct rounding"))
    if limit == "cr":
        limits = Limits(profile=name, correctly_rounded=True)
        return Published(limits, "correct rounding", source.origin)
    if limit == "neighbour":
        return _from_clause(name, Clause((Zone("neighbour"),), "either neighbour"))
    if source.measure == "steps":
        limits = Limits(profile=name, max_steps=int(limit))
        return Published(limits, counted(int(limit), "step"), source.origin)
    return _from_clause(name, Clause((Zone("ulp", limit),), f"{limit} ULP"))


def _from_clause(name: str, clause: Clause) -> Published:
    limits = Limits(profile=name, zones=clause.zones)
    return Published(limits, clause.text, _profiles()[name].origin, clause.caveat, clause.order)


def reaches(zones: Sequence[Zone], result: Result) -> bool:
    """Whether a run's ranges hold any input with a limit. If so, one has only ends as arguments."""
    spans = [span for zone in zones for span in zone.spans]
    ends = {0.0} | {
        end for span in spans for end in (span.low, span.high, span.fraction) if end is not None
    }
    candidates = []
    for fmt, texts in zip(result.signature.args, result.ranges, strict=True):
        # A NaN at an end of the total order stands for the infinity next to it.
        low, high = (
            (-math.inf if bits & fmt.sign_bit else math.inf) if math.isnan(value) else value
            for bits in patterns(texts)
            for value in [fmt.value(bits)]
        )
        within = (x for end in ends for x in (end, -end) if low <= x <= high)
        candidates.append({low, high, *within})
    return any(zone_at(zones, args).is_limit for args in product(*candidates))
