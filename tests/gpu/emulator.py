"""A stand-in for CuPy, so that the device's real sources run without a GPU. See emulator.h."""

import ctypes
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from ulpcheck.language import cuda_build
from ulpcheck.run.gpu import device, inputs
from ulpcheck.storage import cached_file, fingerprint

HEADER = Path(__file__).with_suffix(".h").read_text(encoding="utf-8")
ENTRY = """
extern "C" void launch_{0}(unsigned blocks, unsigned size, void **args) {{
    emulator::launch({0}, blocks, size, {1}, args);
}}
"""
BUILD = "g++ -std=c++20 -O0 -w -ffp-contract=off -shared -fPIC -x c++ - -o"


class Array(np.ndarray):
    device = SimpleNamespace(id=0)

    @property
    def data(self):
        at = self.ctypes.data
        return SimpleNamespace(ptr=at, memset_async=lambda *rest: ctypes.memset(at, *rest))

    def get(self):
        return np.array(self)

    def set(self, values):
        self[:] = values


def filled(shape, dtype, byte):
    array = np.empty(shape, dtype).view(Array)
    array.data.memset_async(byte, array.nbytes)
    return array


class Module:
    def load(self, path):
        self._library = ctypes.CDLL(path)

    def get_function(self, name):
        def launch(grid, block, arguments):
            held = [np.array(each.data.ptr if type(each) is Array else each) for each in arguments]
            addresses = np.array([each.ctypes.data for each in held])
            self._library[f"launch_{name}"](*grid, *block, addresses.ctypes)

        return launch


CUPY = SimpleNamespace(
    empty=lambda shape, dtype: filled(shape, dtype, 0xA5),
    zeros=lambda shape, dtype: filled(shape, dtype, 0),
    asarray=lambda values: np.array(values).view(Array),
    cuda=SimpleNamespace(
        Device=lambda: SimpleNamespace(mem_info=(1 << 32,), synchronize=lambda: None),
        function=SimpleNamespace(Module=Module),
        memory=SimpleNamespace(OutOfMemoryError=MemoryError),
        runtime=SimpleNamespace(CUDARuntimeError=MemoryError),
        driver=SimpleNamespace(CUDADriverError=MemoryError),
    ),
)


def emulate(monkeypatch, folder):
    def compile_cubin(source, options=()):
        names = re.findall(r"__global__ void (?:__launch_bounds__\(.*?\) )?(\w+)", source)
        text = HEADER + source + "".join(ENTRY.format(name, int(name == "tally")) for name in names)

        def build():
            subprocess.run([*BUILD.split(), folder / "built.so"], input=text.encode(), check=True)
            return (folder / "built.so").read_bytes()

        return str(cached_file("cuda", f"{fingerprint(text, BUILD)}.so", build))

    for module in (cuda_build, device, inputs):
        monkeypatch.setattr(module, "gpu", lambda: CUPY)
        monkeypatch.setattr(module, "compile_cubin", compile_cubin)
