"""A survey: every routine that some sources offer, each measured as a cell of one table."""

import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from msgspec import structs

from ulpcheck.errors import CannotStart, RunError, UlpcheckError, UsageError
from ulpcheck.formats import FloatFormat, Signature, find_format
from ulpcheck.functions import complex_twin, find_function, lookup_function, resolve_signature
from ulpcheck.functions.signatures import COMPLEX_FORMATS, names_complex
from ulpcheck.inputs import parse_ranges
from ulpcheck.inputs.modes import MAX_INPUTS
from ulpcheck.options import Flags, Group, Limits, names_in, take
from ulpcheck.options.schema import MOST_SWEPT_UNASKED
from ulpcheck.result import Case, Result, load_result
from ulpcheck.run.engine import Engine, Harness
from ulpcheck.run.identity import digest_of, processor_of
from ulpcheck.run.job import Job
from ulpcheck.run.planning import inputs_of, rules_of
from ulpcheck.run.search.seeds import LEAST_BUDGET
from ulpcheck.storage import fingerprint
from ulpcheck.targets import function_named
from ulpcheck.targets.offering import Offer
from ulpcheck.version import VERSION

Status = Literal["measured", "absent", "failed", "unfinished"]

# What NumPy, PyTorch and JAX say when they have no kernel for a type.
_NO_KERNEL = re.compile(
    r"raised (NotImplementedError|\w+ \(.*(not implemented for|No loop matching)"
    r"|\w*TypeError.*(not supported|does not (accept|support)|[Uu]nsupported dtype))"
)
_SHOWN_NAMES = 12
_PROBE_DRAWS = 1 << 12
_REPLAYED = 3


@dataclass(frozen=True)
class Cell:
    """One routine of one source, in one format."""

    source: str  # Its label.
    function: str
    format: str  # The main one of its signature.
    flags: Flags | None = None  # None where the source has no such routine.
    name: str = ""  # Of its folder, and of its check in a gate file.
    status: Status = "absent"
    reason: str = ""  # Why it is absent, or failed.
    result: Result | None = None
    replayed: list[Case] = field(default_factory=list)  # Its worst inputs, each run alone.
    is_kept: bool = False  # From an earlier survey.
    profile: str = ""  # That of the survey, whether or not it has a limit for this cell.

    @property
    def conforms(self) -> bool | None:
        """None if it was not held to a limit."""
        gate = self.result and self.status == "measured" and self.result.gate
        return gate.passed if gate else None


@dataclass(frozen=True)
class Standard:
    """What cells are held to. This one holds them to nothing; `gate/conformance.py` has another."""

    profile: str = ""

    def limits(self, harness: Harness) -> Limits:
        return Limits()

    def judged(self, result: Result) -> Result:
        return result


def labelled(sources: Sequence[str]) -> dict[str, str]:
    """From each label to its source."""
    pairs = [
        ("", text) if Path(text).exists() or not re.match("[^=/:]+=.", text) else text.split("=", 1)
        for text in sources
    ]
    short = Counter(Path(source).name for label, source in pairs if not label)
    found: dict[str, str] = {}
    for label, source in pairs:
        name = label or (Path(source).name if short[Path(source).name] == 1 else source)
        if name.removesuffix(":") in found:
            raise UsageError(f"two sources are labelled {name}; write LABEL={source} for one")
        found[name.removesuffix(":")] = source.removesuffix(":")
    return found


def offers_of(engine: Engine, source: str, options: Mapping[str, Any]) -> list[Offer]:
    """Every name of a source. One that has no routine among them is refused."""
    names = ("function", "format", "rounding", *names_in(Group.ROUTINE))
    routine = {name: options.get(name) for name in names}
    offers = engine.offers(take(Flags, routine, target=f"{source}:"))
    if not any(offer.function for offer in offers):
        found = [offer.target.removeprefix(f"{source}:") for offer in offers]
        seen = ", ".join(found[:_SHOWN_NAMES]) or "no function at all"
        seen += f" and {len(found) - _SHOWN_NAMES:,} more" * (len(found) > _SHOWN_NAMES)
        raise UsageError(
            f"nothing in {source} is recognised; it has {seen}. Name routines as <math.h> or "
            f"`ulpcheck list functions` does, or measure one with: ulpcheck run {source}:NAME "
            "--function FUNCTION --format FORMAT"
        )
    return offers


def plan_cells(
    engine: Engine,
    sources: Mapping[str, str],
    functions: Sequence[str],
    formats: Sequence[str],
    options: Mapping[str, Any],
) -> list[Cell]:
    """The whole table, by format, function and source. Cells with flags are to be measured."""
    functions = [find_function(name).name for name in functions]
    only_complex = bool(formats) and all(map(names_complex, formats))
    if only_complex:
        functions = [(complex_twin(f) or f).name for f in map(find_function, functions)]
    parts = (COMPLEX_FORMATS.get(name.strip().lower(), name) for name in formats)
    formats = list(dict.fromkeys(find_format(name).name for name in parts))
    _check_options(options)
    offered: dict[tuple[str, str, str], list[Cell]] = {}
    asked = {"function": functions, "format": formats}
    only = {name: values[0] for name, values in asked.items() if len(values) == 1}
    for label, source in sources.items():
        for offer in offers_of(engine, source, {**options, **only}):
            if only_complex and not (offer.function and _is_complex(offer.function)):
                continue
            for cell in _cells_of(label, offer, functions, formats, options):
                offered.setdefault((cell.format, cell.function, label), []).append(cell)
    if not offered:
        raise UsageError(
            "no source has any of those functions in those formats; "
            "`ulpcheck list SOURCE` shows what each has"
        )
    formats = formats or sorted(
        {fmt for fmt, _, _ in offered}, key=lambda f: (find_format(f).width, f)
    )
    rows = {key[:2] for key in offered} | {(fmt, name) for fmt in formats for name in functions}
    cells = [
        cell
        for fmt, name in sorted(rows, key=lambda row: (formats.index(row[0]), row[1]))
        for label in sources
        for cell in offered.get((fmt, name, label), [Cell(label, name, fmt)])
    ]
    return _named(cells, {key for key, variants in offered.items() if len(variants) > 1})


def _is_complex(name: str) -> bool:
    function = lookup_function(name)
    return function is not None and function.takes_complex


def _check_options(options: Mapping[str, Any]) -> None:
    """Refuse now what every cell would refuse."""
    for name, least in (("samples", 1), ("search", LEAST_BUDGET)):
        if options.get(name) is not None and not least <= options[name] <= MAX_INPUTS:
            raise UsageError(f"--{name} {options[name]} is out of range; give {least} to 2^40")
    if options.get("samples") and options.get("search"):
        raise UsageError("--samples and --search each choose the inputs; give only one of them")
    if len(options.get("range") or ()) > 1:
        raise UsageError("a survey takes one --range, for every float argument; give it once")


def _cells_of(
    label: str,
    offer: Offer,
    functions: Sequence[str],
    formats: Sequence[str],
    options: Mapping[str, Any],
) -> Iterator[Cell]:
    function = lookup_function(offer.function or "")
    if function is None or (functions and function.name not in functions):
        return
    for text in formats if offer.is_generic and formats else offer.formats:
        try:
            signature = resolve_signature(function, text)
        except UsageError:
            continue
        floats = [fmt for fmt in signature.args + signature.results if isinstance(fmt, FloatFormat)]
        main = (floats or signature.args)[0].name
        if formats and main not in formats:
            continue
        named = {"target": offer.target, "function": function.name, "format": text}
        flags = take(Flags, {**options, **offer.flags, **named})
        yield Cell(
            label, function.name, main, _choosing(flags, signature, function.default_samples)
        )


def _choosing(flags: Flags, signature: Signature, usual_samples: int) -> Flags:
    """The flags of one cell: a sweep where the inputs are few enough, else a search or a sample."""
    ranges = tuple(
        text if isinstance(fmt, FloatFormat) else "all"
        for text in flags.range
        for fmt in signature.args
    )
    flags = structs.replace(flags, range=ranges)
    most = max(MOST_SWEPT_UNASKED * flags.exhaustive, flags.samples or usual_samples)
    with suppress(UsageError):  # This format cannot have that range, as its cell will say.
        if math.prod(keys.size for keys in parse_ranges(ranges, signature.args)) <= most:
            return structs.replace(flags, exhaustive=True, samples=None, search=None)
    return structs.replace(flags, exhaustive=False)


def _named(cells: list[Cell], with_variants: set[tuple[str, str, str]]) -> list[Cell]:
    taken: Counter[str] = Counter()
    named = []
    for cell in cells:
        if cell.flags is None:
            named.append(cell)
            continue
        has_variants = (cell.format, cell.function, cell.source) in with_variants
        words = (
            cell.source[:30],
            symbol_of(cell)[:50] if has_variants else cell.function,
            cell.format,
        )
        name = re.sub(r"[^\w.+]+", "-", "-".join(words), flags=re.ASCII).strip("-.")
        taken[name.lower()] += 1
        copies = taken[name.lower()]
        named.append(replace(cell, name=name if copies == 1 else f"{name}-{copies}"))
    return named


def completed(cells: Sequence[Cell], done: Iterable[Cell]) -> list[Cell]:
    """The table, with these cells in the places that were planned for them."""
    by_name = {cell.name: cell for cell in done}
    if all(cell.status == "absent" for cell in by_name.values()):
        first = next(cell for cell in map(by_name.get, (each.name for each in cells)) if cell)
        raise UsageError(
            f"no routine could be measured. Of the first, {first.name}: {first.reason}"
        )
    return [by_name.get(cell.name, cell) for cell in cells]


def symbol_of(cell: Cell) -> str:
    return re.split(r"(?<!:):(?!:)", cell.flags.target)[-1] if cell.flags else ""


def measure_cells(
    engine: Engine,
    cells: Sequence[Cell],
    standard: Standard,
    folder: Path | None = None,
    replay: bool = False,
) -> Generator[Cell, None, None]:
    """Each cell that has a routine, as it is done. With --resume, `folder` has earlier ones."""
    work = partial(_measure, standard=standard, folder=folder, replay=replay)
    for cell, done in engine.each(work, [cell for cell in cells if cell.flags]):
        if isinstance(done, CannotStart):
            raise done
        yield _unmeasured(cell, done) if isinstance(done, UlpcheckError) else done


def _measure(
    engine: Engine, cell: Cell, standard: Standard, folder: Path | None, replay: bool
) -> Cell:
    cell = replace(cell, profile=standard.profile)
    assert cell.flags
    home = folder and folder / cell.name
    execution = structs.replace(engine.execution, folder=home, resume=False)
    with engine.harness(cell.flags, execution) as harness:
        limits, earlier, resumed = standard.limits(harness), None, None
        if home and engine.execution.resume:
            earlier = _finished(home, harness, limits)
            resumed = earlier or _from_checkpoint(home, harness, limits)
        result = standard.judged(resumed or harness.run(limits))
        if (failure := result.failure) is None:
            if home and not earlier:
                result.probe = _probe(harness)
            worst = [case.args for case in result.worst[:_REPLAYED] if case.ulp]
            replayed = harness.replay(worst) if replay and worst else []
            return replace(
                cell, status="measured", result=result, replayed=replayed, is_kept=bool(earlier)
            )
        if failure.kind == "interrupt":
            raise KeyboardInterrupt
        if result.count or failure.kind != "exception" or _answers_at_one(harness):
            return replace(cell, status="failed", reason=failure.message, result=result)
    return _unmeasured(replace(cell, result=result), RunError(failure.message))


def _answers_at_one(harness: Harness) -> bool:
    """If so, it has these types, whatever it raises for other inputs."""
    with suppress(UlpcheckError):
        harness.explain(["1"] * len(harness.target.signature.args))
        return True
    return False


def _unmeasured(cell: Cell, error: UlpcheckError) -> Cell:
    """A routine that is refused has other types, or needs another machine. That is no failure."""
    if isinstance(error, UsageError):
        return replace(cell, reason=str(error), result=None)
    if _NO_KERNEL.search(str(error)):
        return replace(cell, reason=f"it has no {cell.format} form", result=None)
    return replace(cell, status="failed", reason=str(error))


def _from_checkpoint(folder: Path, harness: Harness, limits: Limits) -> Result | None:
    if any(folder.glob("checkpoint-*.json")):
        execution = structs.replace(harness.execution, resume=True)
        with suppress(UsageError):  # It is of another build, or of other options.
            return replace(harness, execution=execution).run(limits)
    return None


def _finished(folder: Path, harness: Harness, limits: Limits) -> Result | None:
    """The result in a cell's folder, if it is whole, and of this very routine and these options."""
    with suppress(UlpcheckError):
        result = load_result(folder)
        is_same = (result.flags, result.identity) == (harness.flags, harness.target.identity)
        is_same = is_same and result.limits == limits
        if is_same and result.complete and result.machine.ulpcheck == VERSION:
            return result if result.probe and result.probe == _probe(harness) else None
    return None


def _probe(harness: Harness) -> str:
    """It shows a change that no file does, or another processor. Empty if the routine fails."""
    target = harness.target
    flags = structs.replace(harness.flags, exhaustive=False, search=None, samples=_PROBE_DRAWS)
    with suppress(UlpcheckError):
        inputs = inputs_of(flags, target, function_named(target.function))
        job = Job(target, inputs, rules_of(flags, Limits()), None)
        digest = harness.pool.call(digest_of, job, range(job.blocks))
        return fingerprint(repr(digest), processor_of(target))
    return ""
