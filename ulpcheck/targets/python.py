"""`MODULE:NAME` and `FILE.py:NAME`: a Python callable, or a user's routine in the language."""

import ast
import math
import os
import platform
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ulpcheck.errors import UsageError
from ulpcheck.float_environment import callers_environment, set_environment
from ulpcheck.formats import Signature
from ulpcheck.identity import Loaded
from ulpcheck.language import Routine
from ulpcheck.language.cuda_build import describe_gpu
from ulpcheck.storage import fingerprint
from ulpcheck.targets.arrays import FRAMEWORKS, ArrayMap, hold_to_one_thread
from ulpcheck.targets.autograd import gradient_of
from ulpcheck.targets.builtin import routine_offer, routine_target
from ulpcheck.targets.complex_arrays import on_parts, takes_complex_values
from ulpcheck.targets.gpu_arrays import gpu_array_map, gpu_number
from ulpcheck.targets.importing import Origin
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import function_named, refuse_flags, settle
from ulpcheck.targets.offering import Offer, once_each
from ulpcheck.targets.python_names import (
    FixedArguments,
    complex_meaning,
    fixed_arguments,
    implied_by_python_name,
)
from ulpcheck.targets.scalars import numba_map, scalar_map, without_math_errors
from ulpcheck.user_code import Source, is_users, signature_of

SCALAR_SECONDS_PER_INPUT = 2e-7

# What a package's functions take. Any other callable gets NumPy arrays.
_DEVICE_ARRAYS = {
    **{name: name for name in ("torch", "jax", "cupy")},
    "triton": "torch",
    "jaxlib": "jax",
    "cupyx": "cupy",
}
_PACKAGE_ARRAYS = {**_DEVICE_ARRAYS, "math": "scalar", "cmath": "scalar"}

# Where a package keeps its elementwise functions. The first to have a function is asked for it.
_MODULES = {
    "torch": ("torch", "torch.special", "torch.nn.functional"),
    "jax": ("jax.numpy", "jax.nn", "jax.scipy.special", "jax.lax"),
    "scipy": ("scipy.special",),
    "cupy": ("cupy", "cupyx.scipy.special"),
}
# The functions that a keyword chooses between.
_BY_KEYWORD: dict[str, dict[str | None, tuple[str, ...]]] = {
    "torch.nn.functional:gelu": {"gelu": (), "gelu_tanh": ("approximate='tanh'",)},
    "jax.nn:gelu": {"gelu": ("approximate=False",), "gelu_tanh": ()},
}


def resolve(request: Request) -> Target:
    hold_to_one_thread()
    if request.callable is None:
        origin, name = _split(request.target)
        find: Callable[[], Any] = partial(origin.attribute, name)
        module = origin.name if origin.text is None else ""
    else:
        name, module = getattr(request.callable, "__name__", ""), ""
        find = partial(_as_its_caller_has_it, request.callable, callers_environment.get())
    is_cupy = request.array == "cupy" or module.partition(".")[0] in ("cupy", "cupyx")
    if is_cupy or (not module and gpu_number("", request.device) is not None):
        describe_gpu()  # Says what is missing, where the import would only fail.
    call = find()
    if isinstance(call, Routine):
        refuse_flags(
            request, ("array", "kwarg", "device", "autograd"), "written in the routine language"
        )
        return routine_target(request, request.target, find)
    refuse_flags(request, ("backend", "hardware"), "not written in the routine language")
    if not callable(call) or isinstance(call, type):
        raise UsageError(f"{request.target} is a {type(call).__name__}; name a function")

    packages = _packages(call, module)
    if "triton" in packages:
        raise UsageError(
            f"{request.target} is a Triton function, which Python cannot call by itself; name a "
            "Python function that takes tensors, launches the kernel and returns the result"
        )
    keywords = dict(map(_keyword, request.kwarg))
    implied = implied_by_python_name(name.rpartition(".")[2], call, keywords)
    function, signature = settle(request, implied)
    mathematics = function_named(function)
    fixed = fixed_arguments(call, mathematics, keywords)
    bound = fixed.bind(call)
    is_whole = takes_complex_values(bound, mathematics, signature)
    _check_parameters(request.target, bound, len(signature.args) // (2 if is_whole else 1))
    array = _array_kind(request, call, packages, None if is_whole else signature)
    # `load` may run on another machine, so it holds what it needs of the function, not its file.
    adapt = partial(on_parts, gives_complex=mathematics.is_complex) if is_whole else None
    load = partial(_load, find, fixed, adapt, signature, array, request.device, request.autograd)
    load()  # A missing device or framework is refused now, before any input is made.
    on_gpu = gpu_number(array, request.device) is not None
    loaded = origin.loaded() if request.callable is None else _loaded_by(call)
    loaded.add_packages([*packages, array])
    versions = loaded.versions | _versions([*packages, array, "numpy"])
    if on_gpu:
        versions |= _versions(_imported_beside(call)) | describe_gpu()
    state = "" if request.callable is None else _state_of(call)
    settings = repr((versions, keywords, array, request.device))
    slow = array == "scalar"
    return Target(
        name=request.target,
        function=function,
        signature=signature,
        backend="python" if slow else array,
        load=load,
        identity=fingerprint(loaded.fingerprint(), state, name, settings),
        libraries=versions,
        on_gpu=on_gpu,
        seconds_per_input=SCALAR_SECONDS_PER_INPUT if slow else 0.0,
        faster="a function on arrays, or one under numba.njit, is far quicker" if slow else "",
    )


def offers(request: Request) -> list[Offer]:
    hold_to_one_thread()
    source, found = request.target.removesuffix(":"), []
    for place in _MODULES.get(source, (source,)):
        origin = _split(f"{place}:name")[0]
        members = origin.attribute("__dict__")
        public = members.get("__all__", members) if origin.text is not None else members
        for name, call in members.items():
            if name in public and name[0] != "_" and callable(call) and not isinstance(call, type):
                # A package's names for one function, as asin and arcsin, are the same code.
                is_package = origin.text is None and not isinstance(call, Routine)
                found += [
                    (offer, 0 if is_package else id(call))
                    for offer in _offers_of(request, f"{place}:{name}", call)
                ]
    return once_each(found)


def _offers_of(request: Request, target: str, call: Any) -> list[Offer]:
    if isinstance(call, Routine):
        return [replace(routine_offer(target, call), flags={"array": None, "device": None})]
    implied = implied_by_python_name(target.rpartition(":")[2], call, {})
    choices = _BY_KEYWORD.get(target, {implied.function: ()})
    twin = complex_meaning(implied, call)
    return [
        replace(
            Offer.of(target, replace(implied, function=function), _usual_formats(function)),
            flags={"kwarg": keywords, "backend": None, "hardware": None},
        )
        for function, keywords in (choices | ({twin: ()} if twin else {})).items()
    ]


def _usual_formats(function: str | None) -> tuple[str, ...]:
    is_complex = function and function_named(function).takes_complex
    return ("f32", "f64") if is_complex else ("f16", "bf16", "f32", "f64")


def _split(target: str) -> tuple[Origin, str]:
    forced = target.lower().startswith("py:") and target.count(":") > 1
    place, _, name = target[3 * forced :].rpartition(":")
    if place.lower().endswith(".py") and name and not (forced and not Path(place).is_file()):
        return Origin.of_file(Path(place)), name
    if name and all(part.isidentifier() for part in place.split(".")):
        return Origin(place, Path.cwd()), name
    raise UsageError(
        f"{target!r} is no target; write a routine's name (sinf), libm:NAME, FILE.c:SYMBOL, "
        "FILE.so:SYMBOL, FILE.py:NAME or MODULE:NAME (numpy:sin), or give a .npy, .bin or .csv "
        "file of results"
    )


def _as_its_caller_has_it(call: Any, environment: bytes) -> Any:
    if environment:
        set_environment(environment)
    return call


def _packages(call: Any, module: str) -> list[str]:
    """The packages that a callable comes from: as named, by its own word, and by its classes."""
    homes = [module, getattr(call, "__module__", ""), *(c.__module__ for c in type(call).__mro__)]
    return [home.partition(".")[0] for home in homes if isinstance(home, str) and home]


def _imported_beside(call: Any) -> list[str]:
    """The frameworks with devices that a function's own module imports."""
    values = getattr(call, "__globals__", {}).values()
    names = {value.__name__.partition(".")[0] for value in values if isinstance(value, ModuleType)}
    return sorted(names & _DEVICE_ARRAYS.keys())


def _keyword(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not (equals and key.isidentifier()):
        raise UsageError(f"--kwarg {text!r} is not KEY=VALUE, such as approximate=tanh")
    try:
        return key, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        # As text, "false" would count as true.
        return key, {"true": True, "false": False}.get(value.lower(), value)


def _check_parameters(target: str, call: Any, count: int) -> None:
    call, keywords = (
        (call.func, call.keywords) if type(call) is partial and not call.args else (call, {})
    )
    try:
        parameters = signature_of(call, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled code need not describe itself.
        parameters = None
    try:
        if getattr(call, "nin", count) != count:  # A ufunc would take one more as its output.
            raise TypeError(f"it takes {call.nin}")
        if parameters is not None:
            parameters.bind(*range(count), **keywords)
    except TypeError as error:
        raise UsageError(
            f"{target} cannot be called with {count} argument(s) ({error}); "
            "check --function and --kwarg"
        ) from None


def _array_kind(request: Request, call: Any, packages: list[str], scalars: Signature | None) -> str:
    """A value of --array, or "numba" for a compiled loop, if it may be given these `scalars`."""
    known = (_PACKAGE_ARRAYS[package] for package in packages if package in _PACKAGE_ARRAYS)
    beside = {_DEVICE_ARRAYS[package] for package in _imported_beside(call)}
    usual = beside.pop() if request.device is not None and len(beside) == 1 else "numpy"
    inferred = next(known, usual)
    array = request.array or inferred
    if request.device is not None and array not in _DEVICE_ARRAYS:
        raise UsageError(f"--device {request.device} needs --array torch, jax or cupy")
    jitted = "numba" in packages and not hasattr(call, "nin") and not request.kwarg
    if scalars and jitted and request.array in (None, "scalar"):
        return "numba" if numba_map(call, scalars, required=bool(request.array)) else array
    return array


def _versions(packages: list[str]) -> dict[str, str]:
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in packages}
    versions = {name: str(version) for name, version in found.items() if version}
    return versions | ({"python": platform.python_version()} if "math" in packages else {})


def _loaded_by(call: Any) -> Loaded:
    """What can still be seen of a callable whose module was imported before."""
    loaded = Loaded()
    spec = getattr(sys.modules.get(getattr(call, "__module__", "")), "__spec__", None)
    if spec and is_users(spec) and Path(spec.origin).is_file():
        loaded.add_sources([Source.read(Path(spec.origin))])
    values = getattr(call, "__globals__", {}).values()
    loaded.add_packages(value.__name__ for value in values if isinstance(value, ModuleType))
    return loaded


def _state_of(call: Any) -> str:
    import cloudpickle

    try:
        return fingerprint(cloudpickle.dumps(call))
    except Exception:  # Its state is unknown, so it must not pass for any earlier one.
        return os.urandom(16).hex()


def _load(
    find: Callable[[], Any],
    fixed: FixedArguments,
    adapt: Callable[[Any, str], Callable[..., Any]] | None,
    signature: Signature,
    array: str,
    device: str | None,
    autograd: bool,
) -> BlockMap:
    hold_to_one_thread()
    call = find()
    if (
        array == "numba"
        and not autograd
        and (compiled := numba_map(call, signature, required=True))
    ):
        return compiled
    if getattr(call, "__self__", None) is math:
        call = without_math_errors(call)
    call = fixed.bind(call)
    if adapt:
        call = adapt(call, array)
    if autograd:
        call = gradient_of(call, array)
    if array == "scalar":
        return scalar_map(call, signature)
    try:
        if (number := gpu_number(array, device)) is not None:
            return gpu_array_map(call, signature, array, number)
        return ArrayMap(call, signature, FRAMEWORKS[array](signature, device))
    except ModuleNotFoundError:
        raise UsageError(f"--array {array} needs {array}; install it beside ulpcheck") from None
