"""Arrays of inputs and results that the caller already has, as the files of a capture."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.api.objects import dtype_name
from ulpcheck.errors import UsageError
from ulpcheck.formats import Format
from ulpcheck.functions import resolve_signature
from ulpcheck.inputs.binary import packed_record
from ulpcheck.targets import function_named


def is_array(value: Any) -> bool:
    """One array of any framework, or a tuple of them."""
    items = value if isinstance(value, tuple) and value else (value,)
    return all(hasattr(item, "__array__") and getattr(item, "ndim", 0) for item in items)


def as_capture(results: Any, options: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The options that judge these results. Bit patterns are written, so nothing is rounded."""
    if options.get("function") is None or not is_array(options.get("inputs")):
        raise UsageError('an array of results needs function="NAME", and its array of inputs=')
    args, got = _columns(options["inputs"]), _columns(results)
    if args[0].ndim == got[0].ndim + 1 and len(args) == 1:  # A row for each input.
        args = list(np.moveaxis(args[0], -1, 0))
    if len(shapes := {column.shape for column in (*args, *got)}) > 1:
        shown = " and ".join(map(str, sorted(shapes)))
        raise UsageError(f"the inputs and results have the shapes {shown}; give them one shape")
    types = ":".join(",".join(dtype_name(column.dtype) for column in side) for side in (args, got))
    fmt = options.get("format") or types
    signature = resolve_signature(function_named(options["function"]), fmt)
    return {
        "format": fmt,
        "inputs": _written(args, signature.args, folder / "inputs.bin"),
        "target": str(_written(got, signature.results, folder / "results.bin")),
    }


def _columns(arrays: Any) -> list[NDArray[Any]]:
    """A complex array gives two."""
    given = map(_in_numpy, arrays if isinstance(arrays, tuple) else (arrays,))
    return [part for a in given for part in ((a.real, a.imag) if a.dtype.kind == "c" else (a,))]


def _in_numpy(array: Any) -> NDArray[Any]:
    if not hasattr(array, "detach"):
        return np.asarray(array.get() if hasattr(array, "__cuda_array_interface__") else array)
    import ml_dtypes
    import torch

    # PyTorch gives NumPy no bf16 or FP8, so the bits cross as bytes.
    flat = (
        array.detach()
        .cpu()
        .resolve_conj()
        .resolve_neg()
        .contiguous()
        .view(-1)
        .view(torch.uint8)
        .numpy()
    )
    name = str(array.dtype).removeprefix("torch.")
    return np.asarray(flat).view(getattr(ml_dtypes, name, name)).reshape(array.shape)


def _written(columns: Sequence[NDArray[Any]], formats: Sequence[Format], path: Path) -> Path:
    if len(columns) != len(formats):
        raise UsageError(
            f"the function has {len(formats)} of {path.stem} ({', '.join(map(str, formats))}), "
            f"not {len(columns)}; give a tuple with an array for each"
        )
    rows = np.empty(columns[0].size, packed_record(formats))
    for name, column, fmt in zip(rows.dtype.names or (), columns, formats, strict=True):
        if column.dtype not in (fmt.native, fmt.dtype):
            raise UsageError(
                f"the {path.stem} are {column.dtype}, not {fmt}, and are never cast; give the "
                "arrays as the routine had them, or leave out format"
            )
        rows[name] = column.view(fmt.dtype).ravel()
    rows.tofile(path)
    return path
