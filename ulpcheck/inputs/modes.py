"""From the flags that choose inputs to the inputs themselves."""

from collections.abc import Sequence
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.formats import FloatFormat, Format, Signature
from ulpcheck.functions import Context, Function
from ulpcheck.inputs.edges import edge_values
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.model import Inputs, KeyRange
from ulpcheck.inputs.ranges import parse_ranges, whole_range
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.screen.direct import direct_formula

MAX_INPUTS = 1 << 40
SPACINGS = ("bits", "linear")
# Counts the changes to what a sample holds, so that a stored baseline can keep its own inputs.
# Edition 2 added the ties. An edition holds every input of those before it.
EDITION = 2


def choose(
    function: Function,
    signature: Signature,
    *,
    exhaustive: bool = False,
    samples: int | None = None,
    file: Path | None = None,
    ranges: Sequence[str] = (),
    seed: int = 0,
    spacing: str = "bits",
    edition: int = EDITION,
    most_edges: int | None = None,
) -> Inputs:
    """The inputs that these flags name. The seed and the spacing bear only on a sample."""
    modes = {"--exhaustive": exhaustive, "--samples": samples is not None, "--inputs": file}
    if len(given := [flag for flag, value in modes.items() if value]) > 1:
        raise UsageError(f"{' and '.join(given)} each choose the inputs; give only one of them")
    if spacing not in SPACINGS:
        raise UsageError(f"unknown --spacing {spacing!r}; use {' or '.join(SPACINGS)}")
    if not 1 <= edition <= EDITION:
        raise UsageError(
            f"this release has samples of editions 1 to {EDITION}, not {edition}; upgrade ulpcheck"
        )
    if file is not None:
        if ranges:
            raise UsageError("--inputs runs every row of its file; drop --range or trim the file")
        from ulpcheck.inputs.listed import read_inputs

        return read_inputs(Path(file), signature.args, function)

    space = Exhaustive(signature.args, parse_ranges(ranges, signature.args))
    if exhaustive:
        if space.count > MAX_INPUTS:
            raise UsageError(
                f"--exhaustive would visit {_show_count(space.count)} inputs, and the limit is "
                "2^40; narrow --range or use --samples"
            )
        return space

    draws = default_draws(function, signature) if samples is None else samples
    if not 1 <= draws <= MAX_INPUTS:
        raise UsageError(f"--samples {draws} is out of range; give a count from 1 to 2^40")
    if spacing == "linear":
        check_linear(ranges, signature.args, space.ranges)
    if space.count <= draws:
        return space
    return Sampled(
        signature=signature,
        ranges=space.ranges,
        edges=edge_values(
            function, signature, space.ranges, most=most_edges, with_ties=edition > 1
        ),
        draws=draws,
        seed=seed,
        linear=spacing == "linear",
        sampler=function.sampler,
    )


def default_draws(function: Function, signature: Signature) -> int:
    """In f80 and f128 a ball judges each input, which for most functions is slow."""
    if not signature.is_extended:
        return function.default_samples
    is_quick = all(map(direct_formula, function.definitions(Context(signature))))
    return min(function.default_samples, 100_000 if is_quick else 10_000)


def _show_count(count: int) -> str:
    return f"{count:,}" if count <= 1 << 64 else f"at least 2^{count.bit_length() - 1}"


def check_linear(
    texts: Sequence[str], formats: Sequence[Format], ranges: Sequence[KeyRange]
) -> None:
    """Refuse a range over whose values no draw can be uniform."""
    for text, fmt, keys in zip(texts, formats, ranges, strict=False):
        bounded = isinstance(fmt, FloatFormat) and keys != whole_range(fmt)
        if bounded and not all(abs(fmt.value(fmt.from_key(key))) < float("inf") for key in keys):
            raise UsageError(
                f"--spacing linear needs finite ends, and --range {text} is infinite in {fmt}; "
                "narrow it or use --spacing bits"
            )
