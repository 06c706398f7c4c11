"""Reading a user's file whole, within a limit: a mistyped name may be that of a 16 GiB capture.

`advice` is the next step for a file that is past its limit. `OSError` is left to the caller.
"""

import io
from pathlib import Path

from ulpcheck.errors import UsageError

MAX_TEXT_BYTES = 128 << 20
MAX_LIBRARY_BYTES = 4 << 30


def read_bytes(path: Path, advice: str, most: int = MAX_TEXT_BYTES) -> bytes:
    if path.stat().st_size <= most:
        with path.open("rb") as file:
            content = file.read(-1 if path.is_file() else most + 1)  # A pipe states no size.
        if len(content) <= most:
            return content
    raise UsageError(f"{path} has over {most >> 20:,} MiB; {advice}")


def read_text(path: Path, advice: str, most: int = MAX_TEXT_BYTES) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, advice, most)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None


def read_library(path: Path) -> bytes:
    return read_bytes(path, "name a library, or strip this one", MAX_LIBRARY_BYTES)
