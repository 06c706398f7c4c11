"""Running and printing functions of the language on each backend."""

import ctypes
import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import UsageError, unknown_name
from ulpcheck.language.annotations import Pointer, leaves, rebuild
from ulpcheck.language.kernel_key import key_of
from ulpcheck.language.scalars import NAMES, carrier, f16, i64, u16
from ulpcheck.language.settings import DEFAULTS, Settings, using
from ulpcheck.language.subroutines import Routine, Subroutine
from ulpcheck.storage import cache_folder, read_sealed, write_sealed

if TYPE_CHECKING:
    from ulpcheck.language.cuda_build import DeviceMap
    from ulpcheck.language.program import Program

BACKENDS = ("pure", "numba", "c")  # Those that need no GPU.
ALL_BACKENDS = (*BACKENDS, "cuda")
EMITTERS = ("c", "cuda", "numba")

Arrays: TypeAlias = Sequence[NDArray[Any]]
ArrayMap: TypeAlias = Callable[[Arrays, Arrays], None]

_KINDS: dict[str, Any] = {name: kind for kind, name in NAMES.items()}


def default_backend() -> str:
    """The c backend if there is a C compiler, else numba."""
    from ulpcheck.language.compilers import find_compiler

    return "c" if find_compiler() else "numba"


def _check(backend: str, known: Sequence[str]) -> None:
    if backend not in known:
        raise unknown_name("backend", backend, known, f"Use {' or '.join(known)}.")


def emit(routine: Callable[..., Any], backend: str, settings: Settings = DEFAULTS) -> str:
    """A routine and all that it calls, as "c", "cuda" or "numba" source. It is named ulp_NAME."""
    return emit_functions([routine], backend, settings)[0]


def emit_functions(
    functions: Sequence[Callable[..., Any]], backend: str, settings: Settings = DEFAULTS
) -> tuple[str, list[str]]:
    """One source text for several functions, and the name that each has in it.

    Tuple parameters are flattened. In C and CUDA an f16 is passed as a float, and several results
    come back as the fields r0, r1, ... of `struct NAME_results`.
    """
    from ulpcheck.language.c_text import CText
    from ulpcheck.language.cuda_text import CudaText
    from ulpcheck.language.numba_text import NumbaText
    from ulpcheck.language.program import translate

    _check(backend, EMITTERS)
    program = translate(functions, settings)
    printers: dict[str, Any] = {"c": CText, "cuda": CudaText, "numba": NumbaText}
    return printers[backend](program).text(), [entry.name for entry in program.entries]


def native(
    kernel: Callable[..., Any],
    backend: str,
    settings: Settings = DEFAULTS,
    rounding: bool = False,
    *,
    interleave: bool = False,
) -> Callable[..., Any]:
    """Compile a helper that has at most one result, for "c" or "numba".

    The ctypes function takes Python numbers, and an address for each Array; tuples are flattened.
    With `rounding`, which needs "c", it obeys the caller's rounding mode. `interleave` is a hint
    that its loops are hot enough to repay a longer compile.
    """
    _check(backend, ("c", "numba"))
    _check_rounding(backend, rounding)
    if backend == "numba":
        from ulpcheck.language.numba_build import load

        program, types = _translated(kernel, settings)
        return _function(types, load(program))
    from ulpcheck.language.c_build import build_library

    text, name, types = _in_c(kernel, settings)
    library = build_library(text, rounding, interleave=interleave)
    return _function(types, (name, ctypes.CDLL(str(library))))


def address(array: NDArray[Any]) -> int:
    """As a kernel takes an array. Between blocks, `ctypes.data` takes three times as long."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array))  # type: ignore[arg-type]
    except (TypeError, ValueError):  # It is read-only, strided or empty.
        return array.ctypes.data


def _translated(kernel: Callable[..., Any], settings: Settings) -> tuple["Program", list[str]]:
    """With the type of its result and of each parameter: NumPy's name, "*", or "" for none."""
    from ulpcheck.language.program import translate
    from ulpcheck.language.tree import Address

    program = translate([kernel], settings)
    (entry,) = program.entries
    if len(entry.results) > 1:
        raise UsageError(f"{kernel.__name__} has several results; store them in an Array instead")
    result = np.dtype(carrier(entry.results[0])).name if entry.results else ""
    parameters = (
        "*" if isinstance(p, Address) else np.dtype(carrier(p.kind)).name for p in entry.parameters
    )
    return program, [result, *parameters]


def _function(types: Sequence[str], place: Any) -> Callable[..., Any]:
    others: dict[str, Any] = {"": None, "*": ctypes.c_void_p}
    kinds = (
        others[name] if name in others else np.ctypeslib.as_ctypes_type(name) for name in types
    )
    return ctypes.CFUNCTYPE(*kinds)(place)


def _in_c(kernel: Callable[..., Any], settings: Settings) -> tuple[str, str, list[str]]:
    """Its text, name and types. They are cached, as translating takes longer than a small run."""
    key = key_of(kernel, settings)
    path = cache_folder("translations") / key if key else None
    if path and (stored := read_sealed(path)):
        text, name, types = json.loads(stored)
        return text, name, types
    from ulpcheck.language.c_text import CText

    program, types = _translated(kernel, settings)
    found = CText(program).text(guarded=False), program.entries[0].name, types
    if path:
        write_sealed(path, json.dumps(found).encode())
    return found


def _check_rounding(backend: str, rounding: bool) -> None:
    if rounding and backend != "c":
        raise UsageError(f"the {backend} backend only rounds to nearest; use --backend c")


def array_kernel(routine: Routine) -> Callable[..., None]:
    """A kernel `(count, *inputs, *outputs)` that applies the routine to arrays, item by item.

    The count must be a multiple of the routine's lanes.
    """
    lanes, shapes = routine.lanes, tuple(routine.parameters.values())
    arg_kinds = tuple(_KINDS[name] for name in routine.arg_formats)
    result_kinds = tuple(_KINDS[name] for name in routine.result_formats)
    sources: tuple[tuple[int, int, type], ...] = ()  # The array, lane and type of each scalar.
    for shape in shapes:
        first, kinds = len(sources) // lanes, leaves(shape)
        per_lane = len(kinds) // lanes
        sources += tuple((first + i % per_lane, i // per_lane, k) for i, k in enumerate(kinds))
    sinks = tuple((array, lane) for lane in range(lanes) for array in range(len(result_kinds)))

    def apply(count: Any, inputs: Any, outputs: Any) -> None:
        for i in range(0, count, lanes):
            args = tuple(kind(inputs[array][i + lane]) for array, lane, kind in sources)
            results = tuple(leaves(routine(*rebuild(shapes, args))))
            for (array, lane), result in zip(sinks, results, strict=True):
                outputs[array][i + lane] = result_kinds[array](result)

    kernel = Subroutine(apply)
    kernel.parameters = {
        "count": i64,
        "inputs": tuple(map(Pointer, arg_kinds)),
        "outputs": tuple(map(Pointer, result_kinds)),
    }
    return kernel


def cuda_map_source(routine: Routine, settings: Settings = DEFAULTS) -> str:
    """The routine, and a kernel in which each thread applies it to one group of lanes."""
    from ulpcheck.language.cuda_build import map_source
    from ulpcheck.language.cuda_text import CudaText

    source, (apply,) = emit_functions([array_kernel(routine)], "cuda", settings)
    kinds = [_KINDS[name] for name in routine.arg_formats + routine.result_formats]
    types = [CudaText.types[u16 if kind is f16 else kind] for kind in kinds]
    lanes, arity, columns = routine.lanes, len(routine.arg_formats), range(len(kinds))
    each_lane = f"for (int k = 0; k < {lanes}; k++)"
    # Spare lanes repeat the group's inputs, as they do on the other backends.
    body = [
        f"const int used = {lanes} == 1 || count - i >= {lanes} ? {lanes} : count - i;",
        *(f"{types[n]} lanes{n}[{lanes}];" for n in columns),
        *(f"{each_lane} lanes{n}[k] = column{n}[k % used];" for n in columns[:arity]),
        f"{apply}({lanes}, {', '.join(f'lanes{n}' for n in columns)});",
        *(f"{each_lane} if (k < used) column{n}[k] = lanes{n}[k];" for n in columns[arity:]),
    ]
    return source + map_source(types, "\n        ".join(body), lanes)


def device_map(routine: Routine, settings: Settings = DEFAULTS) -> "DeviceMap":
    from ulpcheck.language.cuda_build import DeviceMap, compile_cubin

    return DeviceMap.of_cubin(compile_cubin(cuda_map_source(routine, settings)), routine.lanes)


def array_map(
    routine: Routine, backend: str, settings: Settings = DEFAULTS, rounding: bool = False
) -> ArrayMap:
    """A function `(inputs, outputs)` that fills the outputs with the routine's results.

    There is one contiguous array of bit patterns for each of `arg_formats` and `result_formats`,
    all of one length. With `rounding`, which needs "c", it obeys the caller's rounding mode.
    """
    _check(backend, ALL_BACKENDS)
    _check_rounding(backend, rounding)
    kernel, arity = array_kernel(routine), len(routine.arg_formats)
    kinds = [_KINDS[name] for name in routine.arg_formats + routine.result_formats]
    sizes = [np.dtype(kind).itemsize for kind in kinds]

    if backend == "pure":
        from ulpcheck.language.program import translate

        translate([routine], settings)  # So that every backend refuses the same code.

        def run(count: int, arrays: Arrays) -> None:
            typed = tuple(array.view(kind) for array, kind in zip(arrays, kinds, strict=True))
            with using(settings):
                kernel(count, typed[:arity], typed[arity:])
    elif backend == "cuda":
        on_gpu = device_map(routine, settings)

        def run(count: int, arrays: Arrays) -> None:
            whole = [array[:count] for array in arrays]
            on_gpu.from_host(whole[:arity], whole[arity:])
    else:
        compiled = native(kernel, backend, settings, rounding)

        def run(count: int, arrays: Arrays) -> None:
            compiled(count, *map(address, arrays))

    def fill(inputs: Arrays, outputs: Arrays) -> None:
        arrays, count = (*inputs, *outputs), len(outputs[0])
        for array, size in zip(arrays, sizes, strict=True):
            if array.shape != (count,) or array.itemsize != size or not array.flags.c_contiguous:
                raise ValueError(f"{routine.name} needs {count} contiguous items of {size} bytes")
        tail = count % routine.lanes
        run(count - tail, arrays)
        if tail:  # Spare lanes repeat these inputs, which the routine is known to accept.
            padded = [np.resize(array[-tail:], routine.lanes) for array in arrays]
            run(routine.lanes, padded)
            for output, filled in zip(outputs, padded[arity:], strict=True):
                output[-tail:] = filled[:tail]

    return fill
