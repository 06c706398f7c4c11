"""Every option of a run, declared once.

A field annotated with an `Option` is a flag of the command line, a keyword of the Python API, a key
of gate files and a row of docs/options.md. Results and checkpoints store `Flags` and `Limits`, so a
field keeps its name and its place, and a new one has a default that changes nothing.
"""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Struct

from ulpcheck.options import readers
from ulpcheck.options.model import Group, Option
from ulpcheck.options.zones import Zone

INPUTS, LIMITS, MEANING, ROUTINE, EXECUTION = Group

MOST_SWEPT_UNASKED = 1 << 32  # By a run that gives a verdict, and is not told which inputs to try.
CHECKS = ("flags", "range", "monotonic", "symmetry", "lanes")
FAULTS = ("nan", "inf", "zero_sign", *CHECKS, "spurious_underflow")  # What --allow can waive.


class Flags(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The options that decide a run's figures, beside its limits."""

    target: str
    function: Annotated[
        str | None,
        Option(MEANING, "What it computes: a name from `list functions`, or FILE.py:NAME.", "NAME"),
    ] = None
    param: Annotated[
        tuple[str, ...],
        Option(
            MEANING,
            "A parameter of the function, such as beta=0.5; repeatable. A --kwarg sets it too.",
            "K=V",
            readers.parameters,
        ),
    ] = ()
    derivative: Annotated[
        bool, Option(MEANING, "Judge against the function's first derivative.")
    ] = False
    autograd: Annotated[
        bool, Option(ROUTINE, "Test PyTorch's or JAX's gradient of it. Implies --derivative.")
    ] = False
    format: Annotated[
        str | None,
        Option(MEANING, "Its types: f32, or i32,f32:f32 for a mixed signature.", "FORMAT"),
    ] = None
    exhaustive: Annotated[
        bool,
        Option(
            INPUTS, "Every bit pattern in range. A limit or a --check implies it for up to 2^32."
        ),
    ] = False
    samples: Annotated[
        int | None, Option(INPUTS, "Edge values, then N draws; 1e6 by default.", "N")
    ] = None
    search: Annotated[
        int | None, Option(INPUTS, "Hunt for the largest error, with N evaluations.", "N")
    ] = None
    inputs: Annotated[
        str | None,
        Option(INPUTS, "The inputs listed in a text, .csv, .npy, .bin or .wc file.", "FILE"),
    ] = None
    seed: Annotated[int, Option(INPUTS, "The seed of the draws.", "S")] = 0
    spacing: Annotated[
        Literal["bits", "linear"],
        Option(INPUTS, "Draw uniformly over bit patterns, or over values."),
    ] = "bits"
    range: Annotated[
        tuple[str, ...],
        Option(
            INPUTS,
            "Inclusive; once for each argument. Also `all`, or one value.",
            "LO:HI",
            readers.ranges,
        ),
    ] = ()
    rounding: Annotated[
        Literal["nearest", "up", "down", "zero"],
        Option(MEANING, "The mode that it runs in and is judged by."),
    ] = "nearest"
    overflow: Annotated[
        Literal["default", "saturate"],
        Option(MEANING, "With saturate, overflow gives the largest finite value."),
    ] = "default"
    ftz: Annotated[
        bool, Option(MEANING, "Accept subnormal arguments and results treated as zero.")
    ] = False
    check: Annotated[
        tuple[str, ...],
        Option(
            LIMITS, f"Also check one of {', '.join(CHECKS)}; repeatable.", "NAME", choices=CHECKS
        ),
    ] = ()
    backend: Annotated[
        Literal["pure", "numba", "c", "cuda"] | None,
        Option(ROUTINE, "How a routine in the routine language runs; by default c, else numba."),
    ] = None
    hardware: Annotated[
        Literal["ideal", "ftz", "1ulp"],
        Option(ROUTINE, "The model of the device instructions that built-in routines call."),
    ] = "ideal"
    cc: Annotated[str | None, Option(ROUTINE, "The compiler for a source target.", "COMPILER")] = (
        None
    )
    cflags: Annotated[str | None, Option(ROUTINE, "Compiler flags beyond -O2 -fPIC.", "FLAGS")] = (
        None
    )
    source: Annotated[
        tuple[str, ...], Option(ROUTINE, "Another source file; repeatable.", "FILE")
    ] = ()
    lanes: Annotated[
        int | None,
        Option(
            ROUTINE,
            "Call by the vector ABI, N lanes at a time.",
            "N",
            readers.count_up_to(64, "lanes"),
        ),
    ] = None
    abi: Annotated[
        Literal["scalar", "array", "bits", "bits16", "sve"] | None,
        Option(
            ROUTINE,
            "Use array for `void f(const T*, T*, size_t)`, bits for floats held in integers, "
            "bits16 if only f16 and bf16 are, or sve for a library's scalable vectors.",
        ),
    ] = None
    array: Annotated[
        Literal["numpy", "torch", "jax", "cupy", "scalar"] | None,
        Option(ROUTINE, "What a Python callable takes."),
    ] = None
    kwarg: Annotated[
        tuple[str, ...],
        Option(
            ROUTINE,
            "A keyword argument for a Python callable; repeatable.",
            "K=V",
            readers.keywords,
        ),
    ] = ()
    device: Annotated[
        str | None,
        Option(
            ROUTINE,
            "Where a Python callable's arrays live, such as cuda. For OpenCL and WGSL: gpu, cpu, "
            "or a device's number or name.",
            "DEVICE",
        ),
    ] = None
    edition: Annotated[
        int | None,
        Option(INPUTS, "Draw the sample as an earlier release did: 1 for 0.1.0.", "N"),
    ] = None
    runner: Annotated[
        str | None,
        Option(ROUTINE, "Run compiled code under this emulator or script; see --cc.", "COMMAND"),
    ] = None
    segments: Annotated[
        tuple[str, ...],
        Option(
            INPUTS,
            "Cut the first argument's axis at these values, and give figures for each part.",
            "A,B,...",
            readers.cuts,
        ),
    ] = ()

    @property
    def chooses_inputs(self) -> bool:
        return self.exhaustive or (self.samples, self.search, self.inputs) != (None, None, None)

    @property
    def files(self) -> list[Path]:
        """The files that these flags name, as `in.csv` and `fast.c:my_expf` do."""
        texts = filter(None, (self.target, self.function, self.inputs, *self.source))
        names = (name for text in texts for name in (text, text.rpartition(":")[0]))
        return [Path(name).absolute() for name in names if os.path.isfile(name)]  # noqa: PTH113  Path's raises on a long name.


class Limits(Struct, frozen=True, kw_only=True):
    """The gate's limits, all inclusive. Decimals stay text, so that they stay exact."""

    max_ulp: Annotated[str | None, Option(LIMITS, "Fail above this error.", "X", readers.limit)] = (
        None
    )
    max_steps: Annotated[
        int | None,
        Option(LIMITS, "Fail above this many floats from the correctly rounded one.", "N"),
    ] = None
    correctly_rounded: Annotated[bool, Option(LIMITS, "Fail on any misrounded result.")] = False
    abs_tol: Annotated[
        str | None, Option(LIMITS, "Pass any input within this absolute error.", "X", readers.limit)
    ] = None
    allow: Annotated[
        tuple[str, ...],
        Option(
            LIMITS,
            "Waive nan, inf, zero_sign, a check's faults, or spurious_underflow; repeatable.",
            "KIND",
            choices=FAULTS,
        ),
    ] = ()
    profile: Annotated[
        str | None,
        Option(
            LIMITS,
            "Hold it to a published limit: cuda, opencl, opencl-embedded, vulkan or wgsl.",
            "NAME",
            readers.name,
        ),
    ] = None
    zones: tuple[Zone, ...] = ()  # A profile's limit, where the other fields cannot say it.
    rel_tol: Annotated[
        str | None, Option(LIMITS, "Pass any input within this relative error.", "X", readers.limit)
    ] = None

    @property
    def is_gate(self) -> bool:
        return bool(self.zones) or any(
            getattr(self, name) is not getattr(Limits(), name) for name in OWN_LIMITS
        )


# The limits that a user sets, where no profile does.
OWN_LIMITS = tuple(n for n in Limits.__struct_fields__ if n not in ("allow", "profile", "zones"))


class ExecutionOptions(Struct, frozen=True, kw_only=True):
    """How a run is carried out. Nothing here changes the figures of the whole."""

    jobs: Annotated[
        int | None,
        Option(
            EXECUTION,
            "Worker processes; by default one for each core.",
            "N",
            readers.count_up_to(1024, "workers"),
            in_gate_file=False,
        ),
    ] = None
    timeout: Annotated[
        float | None,
        Option(
            EXECUTION,
            "Time without progress after which a routine has hung.",
            "SECONDS",
            readers.seconds,
        ),
    ] = None
    scheduler: Annotated[
        str | None, Option(EXECUTION, "Run on a Dask cluster.", "ADDRESS", in_gate_file=False)
    ] = None
    shard: Annotated[
        tuple[int, int] | None,
        Option(
            EXECUTION,
            "Run one slice, for `merge`.",
            "I/N",
            readers.shard,
            in_api=False,
            in_gate_file=False,
        ),
    ] = None
    resume: Annotated[
        bool,
        Option(
            EXECUTION,
            "Go on from the checkpoint in the output folder.",
            in_api=False,
            in_gate_file=False,
        ),
    ] = False
    dump: Annotated[
        Path | None,
        Option(EXECUTION, "Write a row for each input.", "FILE.csv", in_gate_file=False),
    ] = None
