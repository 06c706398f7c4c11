"""Putting a chunk of inputs on the GPU. Exhaustive ones and uniform draws are made there."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.resources import files
from typing import TypeAlias

import numpy as np

from ulpcheck.formats import Format, RecodedFormat
from ulpcheck.inputs import Inputs, KeyRange
from ulpcheck.inputs.draws import stream_seed
from ulpcheck.inputs.exhaustive import Exhaustive
from ulpcheck.inputs.sampled import Sampled
from ulpcheck.language.cuda_build import DeviceArray, blocks_for, compile_cubin, gpu, load_kernel
from ulpcheck.language.cuda_text import CudaText

# Called as (index of the first input, an array to fill for each argument).
Maker: TypeAlias = Callable[[int, Sequence[DeviceArray]], None]

_UPLOAD = 1 << 20  # Inputs that the CPU makes at a time.
_ATTEMPTS = 128  # Over half of the attempts at a draw succeed.


def input_maker(inputs: Inputs) -> Maker:
    if isinstance(inputs, Exhaustive) and _are_plain(inputs.formats):
        return partial(_enumerate, inputs)
    if isinstance(inputs, Sampled) and inputs.is_uniform and _are_plain(inputs.signature.args):
        return _drawer(inputs)
    return partial(_upload, inputs)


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


def _draw_words(fmt: Format, keys: KeyRange) -> tuple[int, ...]:
    share = 0 if keys.size.bit_count() == 1 else (1 << 64) // keys.size
    flips = (fmt.from_key(key) ^ key for key in (0, fmt.sign_bit))
    return keys.low, keys.size - 1, share, *flips


def _drawer(inputs: Sampled) -> Maker:
    edges, formats = len(inputs.edges[0]), inputs.signature.args
    streams = (inputs.stream(place) for place in range(len(formats)))
    rows = [[stream_seed(stream + "+" * n) for n in range(_ATTEMPTS)] for stream in streams]
    seeds = [gpu().asarray(np.array(row, np.uint64)) for row in rows]

    def make(start: int, columns: Sequence[DeviceArray]) -> None:
        listed = max(edges - start, 0)
        _upload(inputs, start, [column[:listed] for column in columns])
        for fmt, keys, own, column in zip(formats, inputs.ranges, seeds, columns, strict=True):
            if listed < len(column):
                first = start + listed - edges
                _launch("draw", fmt, column[listed:], first, own.data.ptr, *_draw_words(fmt, keys))

    return make
