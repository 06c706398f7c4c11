"""Handing blocks to Python callables as a framework's arrays, and checking what comes back."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ulpcheck.errors import UsageError
from ulpcheck.formats import Bits, Format, IntFormat, Signature
from ulpcheck.inputs import aligned_empty

# What NumPy and PyTorch say when a callable wanted another kind of argument.
_WANTED_INSTEAD = {
    "converted to Python scalars": "scalar",
    "truth value of an array": "scalar",
    "must be Tensor": "torch",
}


def hold_to_one_thread() -> None:
    """There is a worker for each core already. Frameworks read these as they start."""
    for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PJRT_NPROC"):
        os.environ[variable] = "1"
    # JAX would claim most of a GPU's memory, in every worker that imports it.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


class NumPyArrays:
    """A framework's arrays. This one is NumPy's; the others override what differs."""

    name = "numpy"
    array_type: Any = np.ndarray

    def __init__(self, signature: Signature, device: str | None) -> None:
        pass

    def calling(self) -> AbstractContextManager[Any]:
        return nullcontext()

    def wrap(self, bits: Bits, fmt: Format) -> Any:
        """The values, in the same memory if the device allows."""
        return bits.view(fmt.native)

    def unwrap(self, array: Any, fmt: Format) -> NDArray[Any]:
        """The results' bit patterns, or truth values that stand for integers."""
        values = np.asarray(array)
        if values.dtype == np.bool_ and isinstance(fmt, IntFormat):
            return values
        if values.dtype != fmt.native:
            raise wrong_type(str(values.dtype), fmt)
        return values.view(fmt.dtype)


class TorchArrays(NumPyArrays):
    name = "torch"

    def __init__(self, signature: Signature, device: str | None) -> None:
        import torch

        torch.set_num_threads(1)
        self.torch, self.array_type = torch, torch.Tensor
        try:
            self.device = torch.zeros(1, device=device or "cpu").device
        except (RuntimeError, AssertionError, ImportError) as error:
            raise _no_device(device, error) from None
        formats = (*signature.args, *signature.results)
        # By name, since NumPy's types for bf16 and FP8 take half a second to import.
        names = {fmt: getattr(fmt, "native_name", "") or fmt.native.name for fmt in formats}
        for name in (name for name in names.values() if not hasattr(torch, name)):
            raise UsageError(f"PyTorch has no tensors of {name}; use --array numpy or jax")
        self.dtypes = {fmt: getattr(torch, name) for fmt, name in names.items()}
        self.carriers = {8: torch.int8, 16: torch.int16, 32: torch.int32, 64: torch.int64}

    def wrap(self, bits: Bits, fmt: Format) -> Any:
        # PyTorch takes no bf16 or FP8 array from NumPy, so the bits cross as integers.
        carrier = self.torch.from_numpy(bits.view(f"i{bits.itemsize}"))
        return carrier.view(self.dtypes[fmt]).to(self.device)

    def unwrap(self, array: Any, fmt: Format) -> NDArray[Any]:
        tensor = array.detach().cpu().resolve_neg()
        if tensor.dtype == self.torch.bool:
            return super().unwrap(tensor.numpy(), fmt)
        if tensor.dtype != self.dtypes[fmt]:
            raise wrong_type(str(tensor.dtype), fmt)
        return np.asarray(tensor.view(self.carriers[fmt.width]).numpy()).view(fmt.dtype)


class JaxArrays(NumPyArrays):
    name = "jax"

    def __init__(self, signature: Signature, device: str | None) -> None:
        import jax
        import jax.experimental

        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.jax, self.array_type = jax, jax.Array
        # Before JAX 0.8 it was experimental.
        self._enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
        self.wide = any(fmt.width == 64 for fmt in (*signature.args, *signature.results))
        platform, _, number = (device or "cpu").partition(":")
        try:
            self.device = jax.devices(platform)[int(number or 0)]
        except (RuntimeError, IndexError, ValueError) as error:
            raise _no_device(device, error) from None

    def calling(self) -> AbstractContextManager[Any]:
        # Without this JAX would narrow the arguments; with it, f32 code may be promoted.
        return self._enable_x64(True) if self.wide else nullcontext()

    def wrap(self, bits: Bits, fmt: Format) -> Any:
        return self.jax.device_put(super().wrap(bits, fmt), self.device)


FRAMEWORKS = {kind.name: kind for kind in (NumPyArrays, TorchArrays, JaxArrays)}


def _no_device(device: str | None, error: Exception) -> UsageError:
    reason = str(error).partition("\n")[0]
    return UsageError(f"--device {device} cannot be used: {reason}. Try --device cpu.")


def wrong_type(found: str, fmt: Format) -> UsageError:
    return UsageError(
        f"the routine returned {found} where {fmt} ({fmt.native}) is due, and results are never "
        "cast; convert it in the routine, or give its real formats, as in --format f32:f64"
    )


def split_results(returned: Any, count: int) -> Sequence[Any]:
    """One item for each of a function's results."""
    if count == 1:
        return (returned,)
    if not isinstance(returned, tuple | list) or len(returned) != count:
        raise UsageError(
            f"the routine returned {type(returned).__name__} where a tuple of {count} results is "
            "due; check --function"
        )
    return returned


class ArrayMap:
    """A `BlockMap` for a callable that takes and returns whole arrays."""

    def __init__(self, call: Callable[..., Any], signature: Signature, arrays: NumPyArrays) -> None:
        self._call, self.signature, self._arrays = call, signature, arrays
        self._buffers = [aligned_empty(0, fmt.dtype) for fmt in signature.args]
        self._fills = False  # Once a ufunc has shown its types, it writes straight to the results.

    def __call__(self, start: int, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        with np.errstate(all="ignore"):
            self.apply(args, results)

    def apply(self, args: Sequence[Bits], results: Sequence[Bits]) -> None:
        """The same, under whatever handling of floating-point errors the caller has set."""
        arrays, signature = self._arrays, self.signature
        if self._fills:
            outputs = tuple(map(arrays.wrap, results, signature.results))
            self._call(*map(arrays.wrap, args, signature.args), out=outputs)
            return
        # A strided view is the caller's own throwaway, whose layout the callable is to meet.
        if not isinstance(self._call, np.ufunc) and args[0].flags.c_contiguous:
            args = self._copies(args)
        with arrays.calling():
            values = list(map(arrays.wrap, args, signature.args))
            try:
                returned = self._call(*values)
            except (TypeError, ValueError) as error:
                for symptom, wanted in _WANTED_INSTEAD.items():
                    if arrays.name == "numpy" and symptom in str(error):
                        raise UsageError(
                            f"the routine takes no NumPy array ({error}); add --array {wanted}"
                        ) from None
                raise
            parts = split_results(returned, len(results))
            for part, fmt, result in zip(parts, signature.results, results, strict=True):
                _store(part, fmt, result, arrays)
        if isinstance(self._call, np.ufunc) and arrays.name == "numpy":
            self._fills = [part.dtype for part in parts] == [f.native for f in signature.results]

    def _copies(self, args: Sequence[Bits]) -> list[Bits]:
        """For the callable to overwrite. Their memory is kept, which saves page faults."""
        count = len(args[0])
        if count > len(self._buffers[0]):
            self._buffers = [aligned_empty(count, fmt.dtype) for fmt in self.signature.args]
        copies = [buffer[:count] for buffer in self._buffers]
        for copy, original in zip(copies, args, strict=True):
            copy[:] = original
        return copies


def check_result(part: Any, shape: tuple[int, ...], arrays: NumPyArrays) -> None:
    if not isinstance(part, arrays.array_type):
        raise UsageError(
            f"the routine returned {type(part).__module__}.{type(part).__name__} where a "
            f"{arrays.name} array is due; check the routine, and --array"
        )
    if tuple(part.shape) != shape:
        raise UsageError(
            f"the routine returned shape {tuple(part.shape)} for arguments of shape "
            f"{shape}; it must give one result for each input"
        )


def _store(part: Any, fmt: Format, result: Bits, arrays: NumPyArrays) -> None:
    check_result(part, result.shape, arrays)
    result[:] = arrays.unwrap(part, fmt)
