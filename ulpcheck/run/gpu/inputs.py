"""Putting a chunk of inputs on the GPU. Exhaustive ones and most draws are made there."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.resources import files
from typing import TypeAlias, TypeGuard

import numpy as np

from ulpcheck.formats import Format, RecodedFormat
from ulpcheck.functions.model import WORDS_PER_ARGUMENT
from ulpcheck.inputs import Inputs, KeyRange, whole_range
from ulpcheck.inputs.draws import stream_seed
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.language.cuda_build import DeviceArray, blocks_for, compile_cubin, gpu, load_kernel
from ulpcheck.language.cuda_text import CudaText
from ulpcheck.run.gpu.tracing import c_type, traced
from ulpcheck.run.strided import Runs

# Called as (index of the first input, an array to fill for each argument).
Maker: TypeAlias = Callable[[int, Sequence[DeviceArray]], None]

_UPLOAD = 1 << 20  # Inputs that the CPU makes at a time.
_ATTEMPTS = 128  # Over half of the attempts at a draw succeed.
_COMPARED = 1 << 15
_SAMPLE = """
extern "C" __global__ void sample({columns}unsigned count, u64 start, const u64 *seeds) {{
    FOR_EACH_INPUT(i, count) {{
        {body}
    }}
}}
"""


def input_maker(inputs: Inputs) -> Maker:
    if isinstance(inputs, Exhaustive) and _are_plain(inputs.formats):
        return partial(_enumerate, inputs)
    if isinstance(inputs, Sampled) and not inputs.linear and _are_plain(inputs.signature.args):
        if inputs.is_uniform:
            return _drawer(inputs, None)
        if source := sampler_source(inputs):
            sample = load_kernel(compile_cubin(source, ["-fmad=false"]), "sample")
            if _draws_alike(inputs, make := _drawer(inputs, sample)):
                return make
    return partial(_upload, inputs)


def is_counted(inputs: Inputs) -> TypeGuard[Exhaustive]:
    """Whether a kernel can tell each input from its index, so that none need be stored."""
    return (
        isinstance(inputs, Exhaustive) and len(inputs.formats) == 1 and _are_plain(inputs.formats)
    )


def counted_runs(inputs: Exhaustive, span: range) -> list[range]:
    """The patterns of these inputs: one run, or one of each sign."""
    axis = inputs.axes[0][0]
    first, length = axis.next_run(span.start)
    if length >= len(span):
        return [range(first, first + len(span))]
    second = axis.next_run(span.start + length)[0]
    return [range(first, first + length), range(second, second + len(span) - length)]


def _are_plain(formats: Sequence[Format]) -> bool:
    """The kernels know one layout of patterns. The CPU makes the inputs of any other."""
    return not any(isinstance(fmt, RecodedFormat) for fmt in formats)


def inputs_source(fmt: Format) -> str:
    text = files(__package__).joinpath("inputs.cu").read_text(encoding="utf-8")
    return f"typedef {CudaText.types[fmt.dtype.type]} WORD;\n{text}"


@cache
def _kernel(name: str, fmt: Format, device: int) -> Callable[..., None]:
    return load_kernel(compile_cubin(inputs_source(fmt)), name)


def _launch(name: str, fmt: Format, column: DeviceArray, *rest: int) -> None:
    launch, count = _kernel(name, fmt, column.device.id), len(column)
    launch(blocks_for(count), column, np.uint32(count), *map(np.uint64, rest))


def _upload(inputs: Inputs, start: int, columns: Sequence[DeviceArray]) -> None:
    count = len(columns[0])
    for begin in range(0, count, _UPLOAD):
        end = min(begin + _UPLOAD, count)
        for column, made in zip(columns, inputs.block(start + begin, start + end), strict=True):
            column[begin:end].set(made)


def _enumerate(inputs: Exhaustive, start: int, columns: Sequence[DeviceArray]) -> None:
    for fmt, (axis, stride), column in zip(inputs.formats, inputs.axes, columns, strict=True):
        (first, length), (second, _) = axis.runs[0], axis.runs[-1]
        _launch("enumerate", fmt, column, start, stride, axis.size, first, length, second)


def expand(runs: Runs, formats: Sequence[Format], columns: Sequence[DeviceArray]) -> None:
    shift = runs.length.bit_length() - 1
    for fmt, column, *words in zip(formats, columns, runs.firsts, runs.strides, strict=True):
        firsts, strides = (gpu().asarray(np.ascontiguousarray(own)) for own in words)
        _launch("expand", fmt, column, firsts.data.ptr, strides.data.ptr, shift)


def _draw_words(fmt: Format, keys: KeyRange) -> tuple[int, ...]:
    share = 0 if keys.size.bit_count() == 1 else (1 << 64) // keys.size
    flips = (fmt.from_key(key) ^ key for key in (0, fmt.sign_bit))
    return keys.low, keys.size - 1, share, *flips


def sampler_source(inputs: Sampled) -> str | None:
    """The kernel `sample`, which draws every argument as the function's own sampler does."""
    assert inputs.sampler
    formats = inputs.signature.args
    rows = range(WORDS_PER_ARGUMENT * len(formats))
    words = [f"split_mix(start + i, seeds[{row}])" for row in rows]
    body = traced(inputs.sampler, inputs.signature, words)
    columns = "".join(f"{c_type(fmt.dtype)} *column{n}, " for n, fmt in enumerate(formats))
    return body and inputs_source(formats[0]) + _SAMPLE.format(columns=columns, body=body)


def _draws_alike(inputs: Sampled, make: Maker) -> bool:
    """Whether a traced sampler's first draws are NumPy's. If not, NumPy has to make them all."""
    start = len(inputs.edges[0])
    columns = [gpu().empty(_COMPARED, fmt.dtype) for fmt in inputs.signature.args]
    make(start, columns)
    pairs = zip(columns, inputs.block(start, start + _COMPARED), strict=True)
    return all(np.array_equal(column.get(), due) for column, due in pairs)


def _drawer(inputs: Sampled, sample: Callable[..., None] | None) -> Maker:
    """`sample` is the function's sampler, which supplies each argument that has no range."""
    edges, formats = len(inputs.edges[0]), inputs.signature.args
    streams = (inputs.stream(place) for place in range(len(formats)))
    rows = [[stream_seed(stream + "+" * n) for n in range(_ATTEMPTS)] for stream in streams]
    seeds = [gpu().asarray(np.array(row, np.uint64)) for row in rows]
    names = map(inputs.sampler_stream, range(WORDS_PER_ARGUMENT * len(formats)))
    sampler_seeds = gpu().asarray(np.array(list(map(stream_seed, names)), np.uint64))

    def make(start: int, columns: Sequence[DeviceArray]) -> None:
        listed = max(edges - start, 0)
        _upload(inputs, start, [column[:listed] for column in columns])
        if (count := len(columns[0]) - listed) <= 0:
            return
        first = start + listed - edges
        if sample:
            drawn = (column[listed:] for column in columns)
            sample(blocks_for(count), *drawn, np.uint32(count), np.uint64(first), sampler_seeds)
        for fmt, keys, own, column in zip(formats, inputs.ranges, seeds, columns, strict=True):
            if not (sample and keys == whole_range(fmt)):
                _launch("draw", fmt, column[listed:], first, own.data.ptr, *_draw_words(fmt, keys))

    return make
