"""Result files from users, held to the rules that the schema's types cannot state."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ulpcheck.errors import UsageError
from ulpcheck.formats import Format
from ulpcheck.options.readers import exact_limit
from ulpcheck.result import Case, Result, load_result


def _are_patterns(texts: Sequence[str], formats: Sequence[Format]) -> bool:
    return len(texts) == len(formats) and all(
        re.fullmatch(rf"0x[0-9a-fA-F]{{{fmt.width // 4}}}", text)
        for text, fmt in zip(texts, formats, strict=True)
    )


def _all_in(texts: Sequence[str], fmt: Format) -> bool:
    return _are_patterns(texts, [fmt] * len(texts))


def _soundness(result: Result) -> Iterator[tuple[str, bool]]:
    """Each key with whether it is sound. Later ones rely on the earlier."""
    args, results, profile = result.signature.args, result.signature.results, result.profile
    if result.limits.max_ulp is not None:
        exact_limit(result.limits.max_ulp)
    yield "profile", 0 <= profile.axis < len(args)
    axis = args[profile.axis]
    columns = profile.high, profile.compared, profile.misrounded, profile.mismatches
    lengths = {len(column) for column in (*columns, profile.least, profile.greatest)}
    yield "profile", lengths == {len(profile.low)} and _all_in(profile.low + profile.high, axis)
    yield "profile", len(profile.over_limit) in (0, len(profile.low))
    yield "segments", all(_all_in([s.low, s.high], args[0]) for s in result.segments)
    edges, counts = result.histogram.edges, result.histogram.counts
    yield "histogram", not counts or (len(edges) > len(counts) and min(counts) >= 0)
    yield "ranges", len(result.ranges) in (0, len(args)) and all(map(_all_in, result.ranges, args))
    yield "parts", len(result.parts) <= len(results)
    for name, samples in (("close_ups", result.close_ups), ("overview", [result.overview])):
        for sample in filter(None, samples):
            size = len(sample.inputs)
            yield name, len(sample.errors) == size and _all_in(sample.inputs, axis)
            yield name, len(sample.values) in (0, size) and {*sample.over_limit} <= {*range(size)}
    for found in result.mismatch_ranges:
        yield "mismatch_ranges", _all_in([found.low, found.high], axis)
    for diagnosis in result.diagnoses:
        yield "diagnoses", _all_in([diagnosis.low, diagnosis.high], axis)
    if heat := result.heat_map:
        starts = heat.row_starts, heat.column_starts
        yield "heat_map", len(args) > 1 and all(map(_all_in, starts, args))
        shape = [len(heat.column_starts)] * len(heat.row_starts)
        yield "heat_map", [*map(len, heat.max_ulp)] == [*map(len, heat.mismatches)] == shape
    for check in result.checks.values():
        yield "checks", all(_are_patterns(found.args, args) for found in check.examples)
    if result.failure and result.failure.args:
        yield "failure", _are_patterns(result.failure.args, args)
    cases: dict[str, Sequence[Case | None]] = {
        "worst": result.worst,
        "worst_over_limit": result.worst_over_limit,
        "segments": [segment.worst for segment in result.segments],
        "first_over_limit": [result.first_over_limit],
        "undecided_examples": result.undecided_examples,
        "mismatch_ranges": [found.example for found in result.mismatch_ranges],
        "parts": [part.worst for part in result.parts],
    }
    for name, listed in cases.items():
        for case in filter(None, listed):
            yield name, _are_patterns(case.args, args) and _are_patterns(case.got, results)
            yield name, not case.want or _are_patterns(case.want, results)


def read_result(path: Path) -> Result:
    """`load_result`, refusing a file that was damaged or edited into contradicting itself."""
    result = load_result(path)
    for name, sound in _soundness(result):
        if not sound:
            raise UsageError(
                f'{path} is damaged: "{name}" does not fit the rest of the result; '
                "name a result.json as `ulpcheck run` wrote it"
            )
    return result
