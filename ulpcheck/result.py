"""The versioned record of a run.

Every table, plot and verdict is made from a `Result` alone. Values are bit patterns, written as
`0x` and the format's count of hex digits. Signed errors are (got - exact) / ULP.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import msgspec
from msgspec import Struct, field

from ulpcheck.errors import RunError, UsageError
from ulpcheck.formats import Signature
from ulpcheck.functions.parameters import join_call
from ulpcheck.judge.tallying.checks import Check
from ulpcheck.options import Flags, Limits
from ulpcheck.storage import write_atomically
from ulpcheck.whole_files import read_text

SCHEMA = 1
RESULT_FILE = "result.json"

Mode: TypeAlias = Literal["exhaustive", "sampled", "listed", "search"]
MismatchKind: TypeAlias = Literal["nan", "inf", "zero_sign"]
DiagnosisKind: TypeAlias = Literal[
    "flush", "early_overflow", "near_root", "range_reduction", "approximation", "seam"
]
MISMATCH_KINDS: tuple[MismatchKind, ...] = get_args(MismatchKind)


class Case(Struct, kw_only=True):
    """One input, judged singly. The lists after `args` have an entry for each result."""

    args: list[str]
    got: list[str]
    want: list[str]  # Empty where the oracle gave no answer.
    ulp: float | None  # The headline error, rounded up; None for a mismatch or no answer.
    steps: int | None = None
    errors: list[float | None] = []  # Signed, each in its own result's ULPs.
    exact: list[str] = []  # Decimals of about 25 digits.
    mismatch: MismatchKind | None = None
    cause: str = ""  # Why it is undecided, and the remedy.


class MismatchRange(Struct, kw_only=True):
    """Mismatches of one kind, in neighbouring bins of the profile's axis."""

    kind: MismatchKind
    low: str  # The lowest and the highest such input on the axis, in IEEE total order.
    high: str
    count: int
    example: Case


class Histogram(Struct, kw_only=True):
    """counts[i] errors lie above edges[i] and up to edges[i + 1]. The first bin holds 0 too."""

    edges: list[float] = []
    counts: list[int] = []


class Profile(Struct, kw_only=True):
    """The error along one argument, in bins of equally many floats. Empty bins are left out."""

    axis: int = 0  # Which argument, from 0.
    low: list[str] = []  # Each bin's ends, in IEEE total order.
    high: list[str] = []
    compared: list[int] = []
    misrounded: list[int] = []
    mismatches: list[int] = []
    least: list[float | None] = []  # The extremes of the signed error; None if none was compared.
    greatest: list[float | None] = []
    over_limit: list[int] = []  # Only where there is a tolerance, or a limit by zones.


class HeatMap(Struct, kw_only=True):
    """The error over the first two arguments: a row for each bin of the first."""

    row_starts: list[str]
    column_starts: list[str]
    max_ulp: list[list[float | None]]
    mismatches: list[list[int]]


class CloseUp(Struct, kw_only=True):
    """Signed errors at single inputs, as the profile's argument alone moves."""

    inputs: list[str]
    errors: list[float | None]
    values: list[float | None] = []  # The function's, roughly. Only for one float result.
    over_limit: list[int] = []  # The places in these lists of the inputs that miss the limits.
    faults: list[Case] = []  # The first of those, and the first mismatch of each kind.


class Diagnosis(Struct, kw_only=True):
    """A kind of fault that the result shows, from `low` to `high` on the profile's axis."""

    kind: DiagnosisKind
    low: str
    high: str
    text: str  # What was seen, and the next step.


class Step(Struct, kw_only=True):
    """One float operation of a routine."""

    file: str
    line: int
    text: str
    value: float | None  # What it gave. This and the next are None unless they are finite.
    ulp: float | None  # The signed share of the error that its rounding causes.


class Trace(Struct, kw_only=True):
    """Where one input's error comes from, in a routine of the routine language."""

    part: int  # Which of the results it is of.
    approximation_ulp: float | None  # The signed error if nothing were rounded.
    rounding_ulp: float | None  # The rest of the error: the sum of the steps' shares.
    trace: list[Step]  # As they ran.
    causes: list[str]  # Sentences, the main cause first.
    stops: list[str]  # Sentences on where bit operations stop the shadow.


class Part(Struct, kw_only=True):
    """The figures of one result of several, in its own ULPs."""

    max_ulp: float | None
    max_steps: int | None
    misrounded: int
    mismatches: dict[MismatchKind, int]
    worst: Case | None


class Segment(Struct, kw_only=True):
    """The figures of one part of the first argument's axis, named as the result's own are."""

    low: str  # Its ends, in IEEE total order.
    high: str
    count: int
    max_ulp: float | None
    misrounded: int
    mismatches: dict[MismatchKind, int]
    over_limit: int
    worst: Case | None
    max_abs_error: float | None
    max_rel_error: float | None
    mean_ulp: float | None
    percentiles: dict[str, float] | None


class Failure(Struct, kw_only=True):
    """Why a run stopped early."""

    kind: Literal["crash", "hang", "exception", "interrupt", "error"]
    message: str
    args: list[str] = []  # The input at fault, if one was found.


class Gate(Struct, kw_only=True, omit_defaults=True):
    passed: bool
    reasons: list[str]
    sample: str = ""  # For a pass on a sample or a search: how few inputs, and the stronger run.


class Machine(Struct, kw_only=True):
    ulpcheck: str = ""
    cpu: str = ""
    system: str = ""
    python: str = ""
    libraries: dict[str, str] = {}  # Name to version: the compiler, libc, mpmath, the target's.


class Timing(Struct, kw_only=True):
    started: str = ""  # ISO 8601, UTC.
    seconds: float = 0.0
    jobs: int = 1


class Slice(Struct, kw_only=True):
    """Part of a run, in the form that `merge` and `--resume` go on from."""

    version: int  # Of this form, and of the tally's layout.
    origin: dict[str, str]  # What the tally depends on beside the flags: a name, and a hash.
    blocks: list[tuple[int, int]]  # Those that were swept, as (first, one past the last).
    tally: bytes  # Compressed; base64 in JSON.
    seal: str  # A hash of the above.


class Result(Struct, kw_only=True):
    """Everything that a run measured."""

    schema: int = SCHEMA
    target: str
    function: str
    params: dict[str, str] = {}  # The function's, as typed. Those at their defaults are left out.
    arg_formats: list[str]
    result_formats: list[str]
    backend: str
    mode: Mode
    count: int  # Inputs run: compared + mismatches + skipped + undecided.
    complete: bool
    max_ulp: float | None
    max_steps: int | None
    misrounded: int
    mismatches: dict[MismatchKind, int]
    skipped: int
    undecided: int
    worst: list[Case]  # Largest first, each from another bin of the profile.
    gate: Gate | None = None
    digest: str
    planned: int = 0  # Inputs in the whole run, of which a shard or a broken run has fewer.
    compared: int = 0  # Inputs that have an error; flushed ones count, with error 0.
    flushed: int = 0
    over_limit: int = 0  # Inputs that miss the limits.
    first_over_limit: Case | None = None  # The one with the lowest bit pattern.
    worst_over_limit: list[Case] = []  # As `worst`, where the profile has `over_limit`.
    # These four are None in results of the first release, and where nothing was compared.
    max_abs_error: float | None = None
    max_rel_error: float | None = None  # Exact zeros and subnormals are left out.
    mean_ulp: float | None = None  # This and the next are None for a search too.
    percentiles: dict[str, float] | None = None  # Upper bounds in ULP, by "50", "99" and "99.9".
    segments: list[Segment] = []  # Only with --segments.
    limits: Limits = field(default_factory=Limits)
    flags: Flags
    command: str = ""  # A shell command that repeats the run.
    identity: str = ""  # A hash of the routine, as far as it can be known.
    inputs_hash: str = ""  # Of the values of listed inputs.
    probe: str = ""  # In a survey, a hash of its results on a small sample, for --resume.
    ranges: list[tuple[str, str]] = []  # Of each argument, in IEEE total order.
    histogram: Histogram = field(default_factory=Histogram)
    profile: Profile = field(default_factory=Profile)
    heat_map: HeatMap | None = None
    close_ups: list[CloseUp] = []  # Around the worst case, the widest first.
    overview: CloseUp | None = None  # Evenly spaced, where a function of one argument bends.
    diagnoses: list[Diagnosis] = []
    worst_trace: Trace | None = None  # Of the first of `cases_to_show`.
    mismatch_ranges: list[MismatchRange] = []
    undecided_examples: list[Case] = []
    parts: list[Part] = []  # Only for several results.
    checks: dict[str, Check] = {}
    escalated: int = 0  # Inputs that the screen left to the exact judge.
    # Inputs whose verdict rests on an audit, or on two precisions agreeing. None in older results.
    unproved: int | None = None
    audited: int = 0  # Inputs at which the screen was held against a ball.
    shard: tuple[int, int] | None = None  # (I, N), if this is one slice of a run.
    failure: Failure | None = None
    notes: list[str] = []
    machine: Machine = field(default_factory=Machine)
    timing: Timing = field(default_factory=Timing)
    slice: Slice | None = None  # Only in a shard's result.

    @property
    def full_function(self) -> str:
        """The function with its parameters: `softplus(beta=0.5)`."""
        return join_call(self.function, self.params)

    @property
    def signature(self) -> Signature:
        return Signature.named(tuple(self.arg_formats), tuple(self.result_formats))

    @property
    def cases_to_show(self) -> list[Case]:
        """The worst cases. Under a tolerance the most ULP may pass, so then those that fail."""
        return self.worst_over_limit or self.worst

    def to_json(self) -> str:
        """Strict JSON, a line for each key."""
        fields = msgspec.structs.asdict(self).items()
        lines = (f' "{key}": {msgspec.json.encode(value).decode()}' for key, value in fields)
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def save(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self.to_json().encode(), durable=True)
        except OSError as error:
            raise RunError(
                f"cannot write {path}: {error.strerror}. Any earlier file there is whole; "
                "make room, or choose another folder with --out"
            ) from None


def patterns(texts: Sequence[str]) -> tuple[int, ...]:
    """The bit patterns that a result spells in hex."""
    return tuple(int(text, 16) for text in texts)


class _Versioned(Struct):
    schema: int


def load_result(path: Path) -> Result:
    """Read a result file, or the one in a run's folder."""
    file = path / RESULT_FILE if path.is_dir() else path
    if not file.exists() and any(path.glob(f"*/{RESULT_FILE}")):
        raise UsageError(f"{path} holds a folder for each run; name them: {path}/*/{RESULT_FILE}")
    try:
        text = read_text(file, "name a result.json")
        schema = msgspec.json.decode(text, type=_Versioned).schema
        if schema != SCHEMA:
            raise UsageError(
                f"{file} has schema {schema}, and this release reads {SCHEMA}; upgrade ulpcheck"
            )
        return msgspec.json.decode(text, type=Result)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}; name a result.json") from None
    except RecursionError:
        raise UsageError(f"{file} nests too deep to be a result; name a result.json") from None
    except msgspec.DecodeError as error:
        raise UsageError(
            f"{file} is not a result ({error}); name a result.json as `ulpcheck run` wrote it"
        ) from None
