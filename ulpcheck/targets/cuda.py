"""`cuda:NAME`: CUDA's own math library and intrinsics, as a kernel would get them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from ulpcheck.errors import RunError, UsageError, unknown_name
from ulpcheck.formats import BF16, F16, F32, F64, Format, IntFormat, Rounding, Signature
from ulpcheck.functions import find_function, resolve_signature
from ulpcheck.language.compilers import split_words
from ulpcheck.language.cuda_build import DeviceMap, compile_cubin, describe_gpu, map_source
from ulpcheck.storage import fingerprint
from ulpcheck.targets.calling import returns_first
from ulpcheck.targets.model import Request, Target
from ulpcheck.targets.naming import Implied, implied_by_c_name, settle
from ulpcheck.targets.offering import Offer

# In f64 as they stand, and in f32 with an f.
_LIBRARY = """
    acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi cyl_bessel_i0
    cyl_bessel_i1 erf erfc erfcinv erfcx erfinv exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin
    fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 log1p log2 logb lrint
    lround modf nearbyint nextafter norm norm3d norm4d normcdf normcdfinv pow rcbrt remainder remquo
    rhypot rint rnorm rnorm3d rnorm4d round rsqrt scalbln scalbn sin sincos sincospi sinh sinpi sqrt
    tan tanh tgamma trunc y0 y1 yn
"""
_FAST = "cos exp exp10 log log10 log2 pow sin sincos tan tanh"
_HALF = "ceil cos exp exp10 exp2 floor log log10 log2 rcp rint rsqrt sin sqrt tanh trunc"
_ROUNDED = "add sub mul div rcp sqrt"
_DIRECTIONS: dict[str, Rounding] = {"rn": "nearest", "rz": "zero", "ru": "up", "rd": "down"}

FLOAT_TYPES: dict[Format, str] = {F16: "__half", BF16: "__nv_bfloat16", F32: "float", F64: "double"}
HEADERS: dict[Format, str] = {F16: "cuda_fp16.h", BF16: "cuda_bf16.h"}


@dataclass(frozen=True)
class Entry:
    implied: Implied
    rounding: Rounding = "nearest"


@cache
def entries() -> dict[str, Entry]:
    """Every routine, by its name in CUDA."""
    spelt = (stem + suffix for stem in _LIBRARY.split() for suffix in ("", "f"))
    found = {name: Entry(implied_by_c_name(name)) for name in spelt}
    found |= {f"__{stem}f": Entry(Implied(stem, "f32")) for stem in _FAST.split()}
    found |= {f"h{stem}": Entry(Implied(stem, "f16")) for stem in _HALF.split()}
    found |= {name: Entry(Implied("div", "f32")) for name in ("fdividef", "__fdividef")}
    found["htanh_approx"] = Entry(Implied("tanh", "f16"))
    found["__frsqrt_rn"] = Entry(Implied("rsqrt", "f32"))
    for suffix, rounding in _DIRECTIONS.items():
        for letter, fma, fmt in (("f", "fmaf", "f32"), ("d", "fma", "f64")):
            stems = {f"{letter}{stem}": stem for stem in _ROUNDED.split()} | {fma: "fma"}
            for name, stem in stems.items():
                found[f"__{name}_{suffix}"] = Entry(Implied(stem, fmt), rounding)
    return found


def names() -> list[str]:
    return sorted(entries())


def resolve(request: Request) -> Target:
    name = request.target.partition(":")[2]
    if (entry := entries().get(name)) is None:
        known = [f"cuda:{known}" for known in names()]
        raise unknown_name("routine", request.target, known, "`ulpcheck list cuda` shows them all.")
    function, signature = settle(request, entry.implied)
    _check_call(request, name, entry, signature)
    libraries = describe_gpu()
    cubin = _compile(name, signature, request.cflags)
    return Target(
        name=f"cuda:{name}",
        function=function,
        signature=signature,
        backend="cuda",
        load=partial(_load, name, signature, request.cflags),
        identity=fingerprint(cubin),
        libraries=libraries,
        on_gpu=True,
        rounds_as_asked=True,
    )


def _check_call(request: Request, name: str, entry: Entry, signature: Signature) -> None:
    assert entry.implied.function and entry.implied.format
    own, named = find_function(entry.implied.function), entry.implied.format
    formats = [named, "bf16"] if named == "f16" else [named]
    if _takes_array(name):
        formats = [",".join(formats * len(signature.args))]
    declared = [resolve_signature(own, text) for text in formats]
    if signature not in declared:
        raise UsageError(
            f"cuda:{name} is {' or '.join(map(str, declared))}, not {signature}; the name gives "
            "the format, as cuda:sinf is f32 and cuda:sin is f64"
        )
    if request.rounding != entry.rounding:
        raise UsageError(
            f"cuda:{name} always rounds as --rounding {entry.rounding} does, so give that. A GPU "
            "has no rounding mode; intrinsics such as cuda:__fadd_ru name their direction."
        )


def _takes_array(name: str) -> bool:
    return re.fullmatch("r?normf?", name) is not None


def _type_of(fmt: Format) -> str:
    return (
        ("int" if fmt.width == 32 else "long long")
        if isinstance(fmt, IntFormat)
        else FLOAT_TYPES[fmt]
    )


def library_source(name: str, signature: Signature) -> str:
    formats, arity = (*signature.args, *signature.results), len(signature.args)
    items = [f"column{n}[0]" for n in range(len(formats))]
    args, results, body = items[:arity], items[arity:], ""
    if _takes_array(name):
        body = f"const {_type_of(formats[0])} all[] = {{{', '.join(args)}}}; "
        args = [str(arity), "all"]
    if returns_first(name.lstrip("_")):
        body += f"{results.pop(0)} = "
    body += f"{name}({', '.join([*args, *(f'&{result}' for result in results)])});"
    header = f"#include <{HEADERS[formats[0]]}>\n" if formats[0] in HEADERS else ""
    return header + map_source(list(map(_type_of, formats)), body)


def _header_folder() -> str:
    from cuda.pathfinder import find_nvidia_header_directory

    folder: str | None = find_nvidia_header_directory("cudart")
    if folder is None:
        raise UsageError(
            "half precision needs CUDA's headers, which were not found; pip install "
            "nvidia-cuda-runtime, or set CUDA_PATH to a CUDA toolkit"
        )
    return folder


def _compile(name: str, signature: Signature, cflags: str | None) -> bytes:
    """With nvcc's defaults, for which CUDA states its limits. Our own part only calls."""
    options = split_words("--cflags", cflags)
    if signature.args[0] in HEADERS:
        options.append(f"-I{_header_folder()}")
    try:
        return compile_cubin(library_source(name, signature), options)
    except RunError as error:
        if not cflags:
            raise
        raise UsageError(f"--cflags {cflags!r} do not suit cuda:{name}. {error}") from None


def _load(name: str, signature: Signature, cflags: str | None) -> DeviceMap:
    return DeviceMap.of_cubin(_compile(name, signature, cflags))


def offers(request: Request) -> Iterator[Offer]:
    for name, entry in sorted(entries().items()):
        offer = Offer.of(f"cuda:{name}", entry.implied)
        if entry.rounding != request.rounding:
            yield Offer(offer.target, reason=f"it needs --rounding {entry.rounding}")
        else:
            yield replace(offer, formats=("f16", "bf16")) if offer.formats == ("f16",) else offer
