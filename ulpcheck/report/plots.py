"""The plots of one result."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from ulpcheck.formats import FloatFormat
from ulpcheck.report import drawing, wording
from ulpcheck.report.axes import (
    ErrorAxis,
    InputAxis,
    Tick,
    linear_ticks,
    round_step,
    show_power,
    spaced,
)
from ulpcheck.report.bins import ErrorBin, axis_format, error_bins, histogram_of, key, show_edge
from ulpcheck.report.drawing import Plot
from ulpcheck.result import MISMATCH_KINDS, CloseUp, Result

HISTOGRAM_BARS = 44

_KIND_COLOURS = (drawing.RED, drawing.ORANGE, drawing.PURPLE)
_KIND_LABELS = {"nan": "wrong NaN", "inf": "wrong inf", "zero_sign": "wrong sign of 0"}
_CHARACTERS_UP = 72  # Labels stack closer than they line up, so the shorter axis holds as many.
_BAR_FOOT = -0.5  # Below log10(1), so that a single input has a bar.


def all_plots(result: Result) -> list[Plot]:
    """The plots that the result has data for."""
    with drawing.plain_style():
        plots = [draw(result) for draw in (_profile, _linear, _heat_map, _close_ups, _histogram)]
    return [plot for plot in plots if plot]


def _profile(result: Result) -> Plot | None:
    profile, fmt = result.profile, axis_format(result)
    if not profile.low:
        return None
    (axes,) = drawing.panels(wording.subject(result), height=2.8)
    axis = InputAxis.over(fmt, [profile.low[0], profile.high[-1]])
    drawing.inputs_along(axes, axis, wording.axis_name(result))
    scale = drawing.errors_up(axes, result, profile.least + profile.greatest)
    extremes = zip(scale.place(profile.least), scale.place(profile.greatest), strict=True)
    bins = [
        (axis.place(low, 0), axis.place(high, 1), least, greatest)
        for low, high, (least, greatest) in zip(profile.low, profile.high, extremes, strict=True)
        if not math.isnan(least + greatest)
    ]
    drawing.boxes(axes, bins, drawing.BLUE, "")
    counts = zip(profile.low, profile.over_limit, strict=False)
    failing = {axis.place(low, 0) for low, count in counts if count}
    drawing.boxes(axes, (box for box in bins if box[0] in failing), drawing.RED, "some fail")
    bottom, top = axes.get_ylim()
    for kind, colour in zip(MISMATCH_KINDS, _KIND_COLOURS, strict=True):
        bands = [
            (axis.place(found.low, 0), axis.place(found.high, 1), bottom, top)
            for found in result.mismatch_ranges
            if found.kind == kind
        ]
        drawing.boxes(axes, bands, colour, _KIND_LABELS[kind], alpha=0.35)
    if result.worst and result.max_ulp:
        x = axis.place(result.cases_to_show[0].args[profile.axis])
        heights = [y for left, right, *ends in bins if left <= x <= right for y in ends]
        drawing.ring(axes, x, max(heights, key=abs, default=math.nan))
    caption = (
        "Each bin spans its least and greatest error (got minus exact), so one bad input shows. "
        "Every value of the format gets the same width."
        + scale.note
        + (" Red bins hold inputs that miss the limits, tolerance and all." if failing else "")
        + (" Shaded bands hold mismatches." if result.mismatch_ranges else "")
        + ("" if len(result.arg_formats) == 1 else " The other arguments vary within a bin.")
    )
    return drawing.finish(axes, "profile", "Error along the input axis", caption)


def _dots(axes: Axes, sample: CloseUp, xs: ArrayLike, ys: ArrayLike) -> None:
    """A dot for each input, red where it misses the limits."""
    xs, ys, fails = np.asarray(xs), np.asarray(ys), np.zeros(len(sample.inputs), bool)
    fails[sample.over_limit] = True
    size = 2.5 if len(fails) > 300 else 5
    axes.plot(xs[~fails], ys[~fails], ".", color=drawing.BLUE, ms=size, mew=0)
    if fails.any():
        axes.plot(xs[fails], ys[fails], ".", color=drawing.RED, ms=size + 1, mew=0, label="fails")


def condition_envelope(
    xs: NDArray[np.float64], sample: CloseUp, precision: int
) -> NDArray[np.float64]:
    """Half of |x f'(x) / f(x)|, and at least 0.5: about the error, in ULP, that half a ULP in x
    would cause. The slope comes from neighbours, so it is left out where values are rough.
    """
    values, errors = np.array(sample.values, np.float64), np.array(sample.errors, np.float64)
    with np.errstate(all="ignore"):
        envelope = np.maximum(abs(xs * np.gradient(values, xs) / values) / 2, 0.5)
    rough = ~(abs(errors) < 2.0 ** (precision - 4)) | (values == 0)
    return np.where(np.convolve(rough, [1, 1, 1], "same") > 0, np.nan, envelope)


def _linear(result: Result) -> Plot | None:
    sample, fmt = result.overview, axis_format(result)
    if sample is None or not any(sample.errors):
        return None
    # The axis ends with the last finite value.
    kept = [index for index, each in enumerate(sample.values or sample.errors) if each is not None]
    xs = np.array([fmt.value(int(bits, 16)) for bits in sample.inputs], np.float64)
    if len(kept) < 3 or (low := xs[kept[0]]) == (high := xs[kept[-1]]):
        return None
    (axes,) = drawing.panels(wording.subject(result), height=2.8)
    drawing.set_ticks(axes.xaxis, linear_ticks(low, high, drawing.CHARACTERS))
    axes.set(xlim=(-0.012, 1.012), xlabel="x (to scale)")
    scale, places = drawing.errors_up(axes, result, sample.errors), (xs - low) / (high - low)
    _dots(axes, sample, places, scale.place(sample.errors))
    caption = f"{len(kept):,} evenly spaced inputs, where the function bends.{scale.note}"
    if sample.values and isinstance(out := result.signature.results[0], FloatFormat):
        envelope = scale.place(condition_envelope(xs, sample, out.precision))
        for sign, label in ((1, "condition number / 2"), (-1, "")):
            axes.plot(places, sign * envelope, color=drawing.GREEN, linewidth=1, label=label)
        caption += (
            " The green lines are about the error that half a ULP in x would cause, and at least "
            "0.5. An error within them is no worse than having rounded the argument."
        )
    return drawing.finish(axes, "linear", "Error on a linear axis", caption)


def _cell_edges(result: Result, arg: int, starts: list[str]) -> tuple[InputAxis, list[float]]:
    fmt = result.signature.args[arg]
    axis = InputAxis.over(fmt, [*starts, *(result.ranges[arg] if result.ranges else ())])
    return axis, [*(axis.place(start, 0) for start in starts), 1.0]


def _heat_map(result: Result) -> Plot | None:
    heat = result.heat_map
    if heat is None or not heat.row_starts or not heat.column_starts:
        return None
    across, xs = _cell_edges(result, 0, heat.row_starts)
    up, ys = _cell_edges(result, 1, heat.column_starts)
    up_ticks = up.ticks(_CHARACTERS_UP)
    left = 0.45 + 0.09 * max((len(label) for _, label in up_ticks), default=0)
    (axes,) = drawing.panels(wording.subject(result), height=4, left=left, right=1.25)
    scale = ErrorAxis(max(result.max_ulp or 0, 0.5))
    top = float(scale.place(scale.peak))
    colours = colormaps["YlGnBu"].with_extremes(bad="#d0d0d0")
    sizes = scale.place(np.array(heat.max_ulp, np.float64)).T
    mesh = axes.pcolormesh(xs, ys, sizes, cmap=colours, vmin=0, vmax=top)
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.03, 0, 0.035, 1)))
    drawing.set_ticks(bar.ax.yaxis, scale.ticks(0, top, 8))
    bar.set_label(f"largest error, {wording.unit(result)}")
    rows, columns = np.array(heat.mismatches).nonzero()
    if len(rows):
        x, y = (np.convolve(edges, [0.5, 0.5], "valid") for edges in (xs, ys))
        axes.plot(x[rows], y[columns], "x", color=drawing.RED, ms=3.5, label="mismatches")
    if result.worst and result.max_ulp:
        first, second, *_ = result.cases_to_show[0].args
        drawing.ring(axes, across.place(first), up.place(second))
    drawing.inputs_along(axes, across, "arg1", int((5.95 - left) * 12))
    drawing.set_ticks(axes.yaxis, up_ticks)
    axes.set(xlim=(0, 1), ylim=(0, 1), ylabel="arg2")
    caption = "The largest error in each cell. In grey cells, no input was compared."
    return drawing.finish(axes, "heat-map", "Error over the first two arguments", caption)


def _close_ups(result: Result) -> Plot | None:
    close_ups = [close_up for close_up in result.close_ups if close_up.inputs]
    if not close_ups or not result.worst or not result.max_ulp:
        return None
    fmt, name = axis_format(result), wording.axis_name(result)
    case = result.cases_to_show[0]
    worst = case.args[result.profile.axis]
    panels = drawing.panels(wording.subject(result), len(close_ups), height=1.6, left=1.15)
    for axes, close_up in zip(panels, close_ups, strict=True):
        axis = InputAxis.over(fmt, close_up.inputs)
        values, drawn = axis.last - axis.first + 1, len(set(close_up.inputs))
        density = f"all {values:,} values" if drawn == values else f"{drawn:,} of {values:,} values"
        drawing.inputs_along(axes, axis, f"{name} ({density})", drawing.CHARACTERS - 3)
        scale = drawing.errors_fitted(axes, result, close_up.errors)
        xs, ys = [axis.place(x) for x in close_up.inputs], scale.place(close_up.errors)
        _dots(axes, close_up, xs, ys)
        if worst in close_up.inputs:
            drawing.ring(axes, axis.place(worst), ys[close_up.inputs.index(worst)])
        elif axis.first <= key(worst, fmt) <= axis.last:
            axes.axvline(axis.place(worst), color=drawing.INK, linewidth=0.6, label="worst")
    fixed = "" if len(result.arg_formats) == 1 else f", as {name} alone moves"
    caption = (
        f"Single inputs around {wording.where(result, case.args)}{fixed}. "
        "A wave is the approximation's own error, a jump is a seam between branches, "
        "and the band's thickness is rounding."
    )
    return drawing.finish(panels[0], "close-up", "Around the worst case", caption)


def _edge_ticks(edges: list[float]) -> list[Tick]:
    """Ticks for the edges of bins, the most needed first. Far out, they are powers of ten."""
    ticks = [(float(index), show_edge(edge)) for index, edge in enumerate(edges)]
    ticks.sort(key=lambda tick: (tick[1] not in ("0", "1"), tick[1] not in ("0.5", "2", "4")))
    if edges[-1] < 1e5:
        return ticks
    near = sum(edge < 4 for edge in edges)
    decades = np.log10(edges[near:])
    step = int(round_step(max(decades[-1] / 8, 1)))
    far = [
        (float(np.interp(power, decades, range(near, len(edges)))), show_power(power))
        for power in range(max(step, 2), int(decades[-1]) + 1, step)
    ]
    return far + [tick for tick in ticks if tick[0] <= near]


def histogram_axes(axes: Axes, result: Result, bins: Sequence[ErrorBin], tallest: int) -> None:
    """Bin i lies from i to i + 1, under a log scale of counts."""
    edges = [bins[0].low, *(row.high for row in bins)]
    drawing.set_ticks(axes.xaxis, spaced(_edge_ticks(edges), len(bins) / drawing.CHARACTERS))
    top = math.log10(tallest) * 1.1 + 0.3
    powers = range(0, int(top) + 1, int(round_step(max(top / 7, 1))))
    drawing.set_ticks(axes.yaxis, [(power, show_power(power)) for power in powers])
    axes.set(xlim=(0, len(bins)), ylim=(_BAR_FOOT, top), ylabel="inputs (log scale)")
    axes.set_xlabel(f"error, {wording.unit(result)}")
    axes.grid(axis="y")
    if (limit := drawing.ulp_limit(result)) <= edges[-1]:
        at = float(np.interp(limit, edges, range(len(edges))))
        drawing.limit_line(axes, "up", at, result.limits.max_ulp)


def bars(
    axes: Axes, bins: Sequence[ErrorBin], within: tuple[float, float], colour: str, label: str = ""
) -> None:
    """A bar for each bin, over the part of the bin's width that `within` names."""
    corners = [
        (index + within[0], index + within[1], _BAR_FOOT, math.log10(row.inputs))
        for index, row in enumerate(bins)
        if row.inputs
    ]
    drawing.boxes(axes, corners, colour, label)


def _histogram(result: Result) -> Plot | None:
    if not wording.has_histogram(result) or not result.max_ulp:
        return None
    bins = error_bins(histogram_of(result), HISTOGRAM_BARS, join_empty=False)
    (axes,) = drawing.panels(wording.subject(result))
    histogram_axes(axes, result, bins, max(row.inputs for row in bins))
    bars(axes, bins, (0.1, 0.9), drawing.BLUE)
    caption = "How many inputs have each error. Bins widen as errors grow."
    return drawing.finish(axes, "histogram", "Histogram", caption)
