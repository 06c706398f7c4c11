"""From a target's text to something that maps a block of inputs to outputs."""

import dataclasses
import importlib
import re
from dataclasses import dataclass

from msgspec import structs

from ulpcheck.errors import UsageError
from ulpcheck.float_environment import restoring_defaults
from ulpcheck.formats import F80, LONG_DOUBLE
from ulpcheck.options import Group, names_in, take
from ulpcheck.routines import LIBRARIES
from ulpcheck.targets.fenv import Isolated
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import function_named, refuse_flags
from ulpcheck.targets.offering import Offer

__all__ = [
    "BlockMap",
    "Isolated",
    "Request",
    "Target",
    "function_named",
    "offers",
    "preload",
    "resolve",
]


@dataclass(frozen=True)
class Kind:
    """A kind of target. `module`, in this package, has its `resolve(request) -> Target`.

    It may also have `offers(request)`, which lists its routines; see `offering`.
    """

    module: str
    label: str
    pattern: str  # Matches the whole of a target's text, in any letter case.
    flags: tuple[str, ...] = ()  # Those of the routine's group of options that apply.


_ROUTINE_FLAGS = ("backend", "hardware")
_BUILD_FLAGS = ("cc", "cflags", "runner")
_ABI_FLAGS = ("lanes", "abi")
_IN_C = ("libm", "source", "shared", "static")
_PYTHON = Kind(
    "python", "a Python callable", r".*", ("array", "kwarg", "device", "autograd", *_ROUTINE_FLAGS)
)

# The first that matches wins: library prefixes, then file suffixes, then modules.
KINDS = (
    Kind("builtin", "a built-in routine", rf"(({'|'.join(LIBRARIES)}):)?\w*", _ROUTINE_FLAGS),
    Kind("libm", "the C library", r"libm:.*", _BUILD_FLAGS),
    Kind("program", "a program", r"exec:.*"),
    Kind("cuda", "CUDA's library", r"cuda:.*", ("cflags",)),
    dataclasses.replace(_PYTHON, pattern=r"py:.*"),
    Kind("opencl", "OpenCL C", r"opencl:.*|.*\.cl(:[^/]*)?", ("cflags", "device")),
    Kind("wgsl", "WGSL", r"wgsl:.*|.*\.wgsl(:[^/]*)?", ("device",)),
    Kind(
        "source",
        "C or C++ source",
        r".*\.(c|h|cc|cpp|cxx|c\+\+|hh|hpp)(:[^/]*)?",
        ("source", *_BUILD_FLAGS, *_ABI_FLAGS),
    ),
    Kind("cuda_source", "CUDA source", r".*\.cuh?(:[^/]*)?", ("cc", "cflags", "source", "abi")),
    Kind(
        "shared",
        "a shared library",
        r".*\.(so(\.\d+)*|dylib)(:[^/]*)?",
        (*_BUILD_FLAGS, *_ABI_FLAGS),
    ),
    Kind("static", "a static library", r".*\.a(:[^/]*)?", ("source", *_BUILD_FLAGS, *_ABI_FLAGS)),
    Kind("rust", "Rust source", r".*\.rs(:[^/]*)?", ("cc", "cflags", "abi")),
    Kind("capture", "captured results", r".*\.(npy|bin|csv)"),
    _PYTHON,
)


def preload(request: Request) -> None:
    """For machine code, what each worker would import. No code of the user's runs."""
    kind = _kind_of(request)
    if kind.module in (*_IN_C, "rust") and not request.runner:
        importlib.import_module(f"{__name__}.{kind.module}")


def resolve(request: Request) -> Target:
    """Find, build and check a target. This may run the user's code, so call it in a worker."""
    kind = _kind_of(request)
    refuse_flags(request, (f for f in names_in(Group.ROUTINE) if f not in kind.flags), kind.label)
    with restoring_defaults():
        target: Target = importlib.import_module(f"{__name__}.{kind.module}").resolve(request)
    if target.signature.is_extended:
        _check_extended(kind, request, target)
    if request.rounding != "nearest" and not (target.native or target.rounds_as_asked):
        raise UsageError(
            f"{target.name} cannot switch to --rounding {request.rounding} on the "
            f"{target.backend} backend; libm:, C source, shared libraries and routines on "
            "--backend c can"
        )
    return dataclasses.replace(target, request=request)


def _check_extended(kind: Kind, request: Request, target: Target) -> None:
    """Refuse a target that cannot be handed f80 or f128."""
    formats = {
        fmt for fmt in (*target.signature.args, *target.signature.results) if fmt.is_extended
    }
    is_compiled = kind.module in _IN_C and not request.runner
    is_numpys = target.backend in ("numpy", "python") and formats == {LONG_DOUBLE}
    if is_compiled and F80 in formats and LONG_DOUBLE != F80:
        raise UsageError(f"this processor has no f80; its long double is {LONG_DOUBLE}")
    if not (is_compiled or is_numpys or kind.module in ("capture", "program")):
        raise UsageError(
            f"{target.name} cannot be called in {target.signature}; f80 and f128 take C and C++ "
            f"with no --runner, NumPy's longdouble (here {LONG_DOUBLE}), exec: and captured results"
        )


def offers(request: Request) -> list[Offer]:
    """Every name that the request's `SOURCE:` has. This too may run the user's code.

    Options for other kinds of target are dropped, so that one command serves several sources.
    """
    kind = _kind_of(request)
    hook = getattr(importlib.import_module(f"{__name__}.{kind.module}"), "offers", None)
    if hook is None:
        raise UsageError(
            f"{request.target[:-1]} is {kind.label}, which lists no routines; use `ulpcheck run`"
        )
    dropped = dict.fromkeys(name for name in names_in(Group.ROUTINE) if name not in kind.flags)
    if kind.module in ("libm", "shared") and not request.runner:  # Nothing is built.
        dropped |= dict.fromkeys(_BUILD_FLAGS)
    with restoring_defaults():
        found = list(hook(take(Request, structs.asdict(request) | dropped)))
    return [dataclasses.replace(offer, flags={**offer.flags, **dropped}) for offer in found]


def _kind_of(request: Request) -> Kind:
    if request.callable is not None:
        return _PYTHON
    flags = re.IGNORECASE | re.DOTALL
    return next(kind for kind in KINDS if re.fullmatch(kind.pattern, request.target, flags))
