"""What ulpcheck wrote in a folder: for each file's name, stamps of the content that it gave it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import msgspec

from ulpcheck.errors import UsageError
from ulpcheck.storage import cache_folder, fingerprint, write_atomically
from ulpcheck.whole_files import read_text

RECORD_FILE = ".ulpcheck-files.json"
_LARGEST_HASHED = 1 << 26  # A file of inputs may have 16 GiB, so past this its time stands in.


def stamp(content: bytes) -> str:
    return fingerprint(content)


def file_stamp(path: Path) -> str:
    status = path.stat()
    if status.st_size > _LARGEST_HASHED:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return stamp(path.read_bytes())


class Record:
    def __init__(self, path: Path, stamps: dict[str, list[str]]) -> None:
        self.path, self.stamps = path, stamps

    @classmethod
    def _read(cls, path: Path) -> Self:
        text = read_text(path, "delete it") if path.exists() else "{}"
        return cls(path, msgspec.json.decode(text, type=dict[str, list[str]]))

    @classmethod
    def within(cls, folder: Path) -> Self:
        """An output folder holds its own record, which so travels with a copy of it."""
        try:
            return cls._read(folder / RECORD_FILE)
        except msgspec.DecodeError:
            raise UsageError(
                f"{folder / RECORD_FILE} is not ulpcheck's list of the files that it wrote there; "
                "delete it, or choose another folder with --out"
            ) from None

    @classmethod
    def of_named(cls, file: Path) -> Self:
        """The record of a single file is in the cache, so that it adds nothing to its folder."""
        path = cache_folder("written") / f"{fingerprint(os.fsencode(file))}.json"
        try:
            return cls._read(path)
        except (msgspec.DecodeError, UsageError):
            return cls(path, {})

    @contextmanager
    def changing(
        self, folder: Path, coming: Mapping[str, str | None], durable: bool = False
    ) -> Iterator[None]:
        """Around the change of these files to these stamps, of which None means removal.

        Meanwhile the old content and the new are both on record, so a run that is killed midway
        leaves no file that the next one would take for the user's.
        """
        for name, new in coming.items():
            old = file_stamp(folder / name) if (folder / name).exists() else None
            self.stamps[name] = [each for each in (old, new) if each]
        if coming:
            self._save(durable)
        yield
        self.stamps |= {name: [new] if new else [] for name, new in coming.items()}
        if coming:
            self._save(durable)

    def _save(self, durable: bool) -> None:
        kept = {name: stamps for name, stamps in sorted(self.stamps.items()) if stamps}
        if kept:
            write_atomically(self.path, msgspec.json.format(msgspec.json.encode(kept)), durable)
        else:
            self.path.unlink(missing_ok=True)
