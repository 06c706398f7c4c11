"""Python callables on a GPU: they get the inputs, and leave their results, in its memory."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from ulpcheck.errors import UsageError
from ulpcheck.formats import Format, IntFormat, Signature
from ulpcheck.language.cuda_build import DeviceArray, DeviceMap, gpu
from ulpcheck.targets.arrays import (
    JaxArrays,
    NumPyArrays,
    TorchArrays,
    check_result,
    split_results,
    wrong_type,
)


def gpu_number(array: str, device: str | None) -> int | None:
    """The GPU that these flags name, if they name one."""
    named = re.fullmatch(r"(?:cuda|gpu)(?::(\d+))?", device or ("cuda" if array == "cupy" else ""))
    if named is None and array == "cupy":
        raise UsageError(f"CuPy's arrays cannot live on --device {device}; use --device cuda")
    return None if named is None else int(named[1] or 0)


class _CuPy(NumPyArrays):
    """On a GPU, `wrap` gives a copy, and `unwrap` a contiguous CuPy array in the results' type."""

    name = "cupy"

    def __init__(self, signature: Signature, device: str | None) -> None:
        self.array_type = gpu().ndarray
        formats = (*signature.args, *signature.results)
        if tiny := [fmt for fmt in formats if fmt.width == 8 and fmt.native.kind not in "iu"]:
            raise UsageError(f"CuPy has no arrays of {tiny[0]}; use --array torch")

    def wrap(self, bits: DeviceArray, fmt: Format) -> Any:
        return bits.copy().view(fmt.native)

    def unwrap(self, array: Any, fmt: Format) -> DeviceArray:
        if array.dtype != fmt.native and not (array.dtype == bool and isinstance(fmt, IntFormat)):
            raise wrong_type(str(array.dtype), fmt)
        return gpu().ascontiguousarray(array, fmt.native)


class _Torch(TorchArrays):
    def __init__(self, signature: Signature, device: str | None) -> None:
        super().__init__(signature, device)
        self.torch.cuda.set_device(self.device)  # Triton launches on the current one.

    def wrap(self, bits: DeviceArray, fmt: Format) -> Any:
        return self.torch.from_dlpack(bits.view(f"i{bits.itemsize}")).view(self.dtypes[fmt]).clone()

    def unwrap(self, array: Any, fmt: Format) -> DeviceArray:
        is_truth = array.dtype == self.torch.bool and isinstance(fmt, IntFormat)
        if array.dtype != self.dtypes[fmt] and not is_truth:
            raise wrong_type(str(array.dtype), fmt)
        tensor = array.detach().resolve_neg().to(self.device, self.dtypes[fmt]).contiguous()
        return gpu().from_dlpack(tensor.view(self.carriers[fmt.width]))


class _Jax(JaxArrays):
    def wrap(self, bits: DeviceArray, fmt: Format) -> Any:
        return self.jax.dlpack.from_dlpack(bits.copy()).view(fmt.native)

    def unwrap(self, array: Any, fmt: Format) -> DeviceArray:
        if array.dtype != fmt.native and not (array.dtype == bool and isinstance(fmt, IntFormat)):
            raise wrong_type(str(array.dtype), fmt)
        bits = self.jax.device_put(array, self.device).astype(fmt.native).view(fmt.dtype)
        return gpu().from_dlpack(bits.block_until_ready())


_FRAMEWORKS = {kind.name: kind for kind in (_CuPy, _Torch, _Jax)}


def gpu_array_map(
    call: Callable[..., Any], signature: Signature, array: str, number: int
) -> DeviceMap:
    cuda = gpu().cuda
    if number >= (count := cuda.runtime.getDeviceCount()):
        raise UsageError(f"--device cuda:{number} does not exist; the last is cuda:{count - 1}")
    device = cuda.Device(number)
    device.use()
    arrays = _FRAMEWORKS[array](signature, f"cuda:{number}")

    def fill(args: Sequence[DeviceArray], results: Sequence[DeviceArray]) -> None:
        # A framework may use streams of its own, so each hand-over waits for the whole GPU.
        with arrays.calling():
            values = list(map(arrays.wrap, args, signature.args))
            device.synchronize()
            parts = split_results(call(*values), len(results))
            device.synchronize()
            for part, fmt, result in zip(parts, signature.results, results, strict=True):
                check_result(part, result.shape, arrays)
                bits: DeviceArray = arrays.unwrap(part, fmt)
                result.data.copy_from_device(bits.data, result.nbytes)
                device.synchronize()

    return DeviceMap(fill)
