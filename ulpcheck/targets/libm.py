"""`libm:NAME`: this machine's C library. The function and the format follow from the name."""

import platform
from functools import partial

from ulpcheck.errors import RunError, UsageError, unknown_name
from ulpcheck.float_environment import LIBM
from ulpcheck.functions import all_functions, find_function, resolve_signature
from ulpcheck.identity import file_hash
from ulpcheck.loader import file_holding, symbol_address
from ulpcheck.storage import fingerprint
from ulpcheck.targets import prototypes
from ulpcheck.targets.abi import refuse_unsupported
from ulpcheck.targets.building import SHARED, Build
from ulpcheck.targets.calling import Convention, MachineCode, returns_first
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import function_named, implied_by_c_name, refuse_flags, settle
from ulpcheck.targets.offering import Offer, once_each
from ulpcheck.targets.predicates import read_as_c
from ulpcheck.targets.runner import driven_target

# Macros in C, which call these.
_PREDICATES = {
    f"{macro}{suffix}": f"__{symbol}{suffix}"
    for macro, symbol in (
        ("isnan", "isnan"),
        ("isinf", "isinf"),
        ("isfinite", "finite"),
        ("signbit", "signbit"),
    )
    for suffix in ("", "f", "l", "f128")
}
# The rest of libc is left out: its `div` is no function of ours.
_FROM_LIBC = ("abs", "labs", "llabs", *_PREDICATES)


def _address(name: str) -> int | None:
    address = symbol_address(LIBM, _PREDICATES.get(name, name))
    if address is None or name in _FROM_LIBC:
        return address
    # Asking where cos is needs only dladdr, which every system has.
    return (
        address if file_holding(address) == file_holding(symbol_address(LIBM, "cos") or 0) else None
    )


def names() -> list[str]:
    """The routines that the C library has for the built-in functions."""
    stems = {stem for known in all_functions().values() for stem in (known.name, *known.aliases)}
    spelt = (stem + suffix for stem in (*stems, *_FROM_LIBC) for suffix in ("", "f"))
    return sorted({name for name in spelt if _address(name) and implied_by_c_name(name).format})


def resolve(request: Request) -> Target:
    name = request.target.partition(":")[2]
    refuse_unsupported(name)
    address, implied = _address(name), implied_by_c_name(name)
    may_exist = name.isidentifier() if request.runner else address is not None
    if not may_exist or (implied.function is None and request.function is None):
        known = [f"libm:{known}" for known in names()]
        hint = "`ulpcheck list libm` shows the routines."
        if address is not None:
            hint = "No built-in function has that name; give --function and --format."
        raise unknown_name("routine", request.target, known, hint)
    function, signature = settle(request, implied)
    if implied.function and implied.format:
        declared = resolve_signature(find_function(implied.function), implied.format)
        if signature != declared:
            raise UsageError(
                f"libm:{name} is {declared}, not {signature}; the name gives the format, "
                "as libm:sinf is f32 and libm:sin is f64"
            )
    convention = Convention(signature, returns_first=returns_first(implied.function or name))
    convention = convention.for_complex(function_named(implied.function or function))
    if request.runner:
        return _under_runner(request, name, function, convention)
    refuse_flags(request, ("cc", "cflags"), "already built, unless a --runner needs a driver")
    assert address is not None
    libc, version = platform.libc_ver()
    file = file_holding(address)
    content = file_hash(file) if file and file.is_file() else platform.platform()
    return Target(
        name=f"libm:{name}",
        function=function,
        signature=signature,
        backend="c",
        load=partial(_load, name, function, convention),
        identity=fingerprint(name, content, repr(convention)),
        libraries={libc: version} if libc else {},
        notes=()
        if implied.function
        else (prototypes.assumption("the C library", name, convention),),
        native=True,
    )


def _under_runner(request: Request, name: str, function: str, convention: Convention) -> Target:
    """The compiler's headers give the prototype, as a `long` may be narrower there."""
    build, wanted = Build.plan(request, None), prototypes.fitting(convention, cplusplus=False)
    entry = "#define _GNU_SOURCE\n#include <math.h>\n#include <stdlib.h>\n"
    entry += "#include <complex.h>\n" * bool(convention.whole)
    entry += prototypes.entry_source(_PREDICATES.get(name, name), wanted, cplusplus=False)
    content = build.link(entry, *SHARED)[0]
    if (found := content and prototypes.chosen(content, wanted)) is None:
        raise UsageError(
            f"the C library of {build.compiler[0]} declares no `{wanted[0].shown(name)}`; "
            "check the name, and that the library's headers are installed"
        )
    assert found and content
    return driven_target(request, function, found.convention, build, entry, content)


def _load(name: str, function: str, convention: Convention) -> BlockMap:
    address = _address(name)
    if address is None:
        raise RunError(f"the C library of {platform.node()} has no {name}")
    return read_as_c(function, MachineCode(address, convention))


def offers(request: Request) -> list[Offer]:
    addresses = {name: _address(name) or 0 for name in names()}
    return once_each(
        (Offer.of(f"libm:{name}", implied_by_c_name(name)), at) for name, at in addresses.items()
    )
