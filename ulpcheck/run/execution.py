"""How a run is carried out. Nothing here changes its figures."""

from pathlib import Path

from msgspec import field

from ulpcheck.options import ExecutionOptions
from ulpcheck.run.progress import Progress


class Execution(ExecutionOptions, frozen=True, kw_only=True):
    """Those options, with what only the caller knows."""

    folder: Path | None = None  # Where checkpoints go.
    progress: Progress = field(default_factory=Progress)
