"""Routines written in the routine language: the built-in ones, and users' own."""

from collections.abc import Callable, Iterator, Sequence
from difflib import get_close_matches
from functools import partial

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, Signature
from ulpcheck.functions import check_signature, lookup_function, resolve_signature
from ulpcheck.language import Routine, array_map, default_backend, emit
from ulpcheck.language.backends import device_map
from ulpcheck.language.cuda_build import describe_gpu
from ulpcheck.routines import LIBRARIES, library
from ulpcheck.storage import fingerprint
from ulpcheck.targets.model import BlockMap, Request, Target
from ulpcheck.targets.naming import Implied, full_name, function_named
from ulpcheck.targets.offering import Offer

DEFAULT_LIBRARY = "ascend"
PURE_SECONDS_PER_INPUT = 1e-4


def resolve(request: Request) -> Target:
    prefix, _, name = request.target.rpartition(":")
    prefix = prefix.lower() or DEFAULT_LIBRARY
    if prefix not in LIBRARIES or name not in library(prefix):
        raise _unknown_routine(request.target, name)
    return routine_target(request, f"{prefix}:{name}", partial(_find, prefix, name))


def _find(prefix: str, name: str) -> Routine:
    return library(prefix)[name]


def _unknown_routine(text: str, name: str) -> UsageError:
    from ulpcheck.targets import libm

    routines = [(prefix, known) for prefix in LIBRARIES for known in library(prefix)]
    routines += [("libm", known) for known in libm.names()]
    # Names are compared without their prefixes, so that one in another library is found.
    close = get_close_matches(name.lower(), {known for _, known in routines})
    nearest = [
        f"{prefix}:{known}".removeprefix(f"{DEFAULT_LIBRARY}:")
        for match in close
        for prefix, known in routines
        if known == match
    ]
    hint = f" Did you mean {' or '.join(nearest[:4])}?" if nearest else ""
    return UsageError(f"unknown routine {text!r}.{hint} `ulpcheck list` shows the built-in ones.")


def routine_target(request: Request, name: str, find: Callable[[], Routine]) -> Target:
    """The target for a routine that `find` gives in any process."""
    backend = request.backend or default_backend()
    routine = find()
    function_name = full_name(request, Implied(routine.function))
    function = function_named(function_name)
    asked = resolve_signature(function, request.format) if request.format else None
    if asked and routine.length is not None and "," in (request.format or ""):
        routine = routine.with_length(len(asked.args))
    signature = Signature.named(routine.arg_formats, routine.result_formats)
    if asked not in (None, signature) and not _is_shorthand(request.format, signature):
        raise UsageError(
            f"{name} is written for {signature}, not {request.format}; leave out --format"
        )
    check_signature(function, signature)
    settings: dict[str, str] = {"hardware": request.hardware}
    directed = request.rounding != "nearest"
    slow, on_gpu = backend == "pure", backend == "cuda"
    sized = partial(_sized, find, routine.length)
    return Target(
        name=name,
        function=function_name,
        signature=signature,
        backend=backend,
        load=partial(_load, sized, backend, settings, directed),
        identity=fingerprint(emit(routine, "c", settings)),
        libraries=describe_gpu() if on_gpu else {},
        native=backend == "c",
        on_gpu=on_gpu,
        routine=sized,
        seconds_per_input=PURE_SECONDS_PER_INPUT if slow else 0.0,
        faster=f"--backend {default_backend()} gives the same results" if slow else "",
    )


def _is_shorthand(text: str | None, signature: Signature) -> bool:
    """Whether --format is one name, and the routine's first argument has that format."""
    return text == signature.args[0].name


def _sized(find: Callable[[], Routine], length: int | None) -> Routine:
    return find() if length is None else find().with_length(length)


def _load(
    find: Callable[[], Routine], backend: str, settings: dict[str, str], directed: bool
) -> BlockMap:
    if backend == "cuda":
        return device_map(find(), settings)
    apply = array_map(find(), backend, settings, rounding=directed)

    def run(start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        apply(args, results)

    return run


def offers(request: Request) -> Iterator[Offer]:
    for name in library(prefix := request.target.removesuffix(":").lower()):
        yield routine_offer(f"{prefix}:{name}", _find(prefix, name))


def routine_offer(target: str, routine: Routine) -> Offer:
    if lookup_function(routine.function) is None:
        return Offer(target)
    signature = Signature.named(routine.arg_formats, routine.result_formats)
    return Offer(target, function_named(routine.function).name, (str(signature),))
