"""Plots of two results, one over the other."""

from msgspec.structs import replace

from ulpcheck.report import drawing, wording
from ulpcheck.report.axes import InputAxis
from ulpcheck.report.bins import InputBin, axis_format, error_bins, histogram_of, input_bins
from ulpcheck.report.compare.changes import Comparison
from ulpcheck.report.drawing import Plot
from ulpcheck.report.plots import HISTOGRAM_BARS, bars, histogram_axes
from ulpcheck.result import Result

_CHANGE_COLOURS = {"better": drawing.GREEN, "worse": drawing.RED, "mixed": drawing.ORANGE}
_STRIP = 0.03  # The height of the strip of changes, as a part of the plot's.


def all_overlays(old: Result, new: Result, comparison: Comparison) -> list[Plot]:
    heading = "{}: {} (old) and {} (new)".format(new.function, *comparison.labels)
    with drawing.plain_style():
        plots = [_profiles(old, new, comparison, heading), _histograms(old, new, heading)]
    return [plot for plot in plots if plot]


def _profiles(old: Result, new: Result, comparison: Comparison, heading: str) -> Plot | None:
    before, after = input_bins(old), input_bins(new)
    if not before + after or old.profile.axis != new.profile.axis:
        return None
    (axes,) = drawing.panels(heading, height=2.8)
    ends = (end for part in before + after for end in (part.low, part.high))
    axis = InputAxis.over(axis_format(new), ends)
    drawing.inputs_along(axes, axis, wording.axis_name(new))
    sizes = [part.max_ulp for part in before + after]
    scale = drawing.errors_up(axes, new, sizes, signed=False)

    def columns(result_bins: list[InputBin]) -> list[tuple[float, float, float, float]]:
        return [
            (axis.place(part.low, 0), axis.place(part.high, 1), 0, float(scale.place(part.max_ulp)))
            for part in result_bins
            if part.max_ulp is not None
        ]

    drawing.boxes(axes, columns(before), drawing.SILVER, "old")
    xs: list[float] = []
    ys: list[float] = []
    for left, right, _, height in columns(after):
        if xs and left > xs[-1]:
            xs.append(left)
            ys.append(float("nan"))  # Breaks the line where nothing was compared.
        xs += [left, right]
        ys += [height, height]
    axes.plot(xs, ys, color=drawing.BLUE, linewidth=1.2, label="new")
    bottom, top = axes.get_ylim()
    strip = bottom, bottom + _STRIP * (top - bottom)
    for change, colour in _CHANGE_COLOURS.items():
        marks = [
            (axis.place(region.low, 0), axis.place(region.high, 1), *strip)
            for region in comparison.regions
            if region.change == change
        ]
        drawing.boxes(axes, marks, colour, change)
    caption = (
        "The largest error in each bin. The strip below marks where the error, the misrounded "
        "results or the mismatches changed." + scale.note
    )
    return drawing.finish(axes, "compare-profile", "Error along the input axis", caption)


def _histograms(old: Result, new: Result, heading: str) -> Plot | None:
    if not all(wording.has_histogram(result) for result in (old, new)):
        return None
    both = histogram_of(old), histogram_of(new)
    longest = max(both, key=lambda histogram: len(histogram.counts))
    before, after = (
        error_bins(
            replace(longest, counts=counts + [0] * (len(longest.counts) - len(counts))),
            HISTOGRAM_BARS,
            join_empty=False,
        )
        for counts in (histogram.counts for histogram in both)
    )
    (axes,) = drawing.panels(heading)
    histogram_axes(axes, new, after, max(row.inputs for row in before + after))
    bars(axes, before, (0.12, 0.48), drawing.SILVER, "old")
    bars(axes, after, (0.52, 0.88), drawing.BLUE, "new")
    return drawing.finish(
        axes, "compare-histogram", "Histogram", "How many inputs have each error."
    )
