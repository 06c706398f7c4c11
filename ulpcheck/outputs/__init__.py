"""The files that commands write for users, and the rule that nothing of the user's is lost.

A file is replaced or removed only if ulpcheck wrote it, it has not changed since, and the command
does not read it. A command calls `reserve` for its output folders, and `reserve_named` for a file
that the user named, before it does any work. `write_files` and `writing_named` check again, as a
run may take hours.
"""

import fcntl
import os
import tempfile
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ulpcheck.errors import RunError, UsageError
from ulpcheck.outputs.records import Record, file_stamp, stamp
from ulpcheck.outputs.unrecorded import is_recognised
from ulpcheck.storage import drafting, write_atomically

Recogniser = Callable[[Path], bool]

_OTHER_FOLDER = "choose another folder with --out"
_turns: set[tuple[int, Path]] = set()  # Which thread holds the lock of which folder.


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike `resolve`, this does not raise on a loop of links.


def _identities(paths: Iterable[Path]) -> set[object]:
    """What two paths share if they name one file: through links, or where case is ignored."""
    found: set[object] = set()
    for path in paths:
        try:
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
        except OSError:
            found.add(str(_real(path)).casefold())
    return found


def _objection(
    path: Path, record: Record, spared: set[object], recognise: Recogniser = is_recognised
) -> str | None:
    """Why this path must not be replaced or removed. `spared` are from `_identities`."""
    if spared & _identities([path]):
        return "this command reads or dumps it"
    if not os.path.lexists(path):
        return None
    if path.is_symlink() or not path.is_file():
        return "it is not a regular file"
    if stamps := record.stamps.get(path.name):
        return None if file_stamp(path) in stamps else "it has changed since ulpcheck wrote it"
    return None if recognise(path) else "ulpcheck has no record of writing it"


def is_replaceable(path: Path, spared: Collection[Path] = ()) -> bool:
    """Whether a file of an output folder is ulpcheck's to replace or remove."""
    return _objection(path, Record.within(path.parent), _identities(spared)) is None


def _check_folder(folder: Path) -> None:
    """Raise `OSError` unless the folder can be made and written in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    tempfile.TemporaryFile(dir=nearest).close()


def _collision(path: Path, objection: str, advice: str) -> str:
    return f"this would overwrite {path}, but {objection}; move it away, or {advice}"


def reserve(folders: Mapping[Path, Iterable[str]], spared: Collection[Path] = ()) -> None:
    """Refuse, with exit code 2, unless each of these names may be written in its folder.

    `spared` are the files that the command reads or dumps.
    """
    needed = [_real(path) for path in (*folders, *(file.parent for file in spared))]
    parents = {part for path in needed for part in (path, *path.parents)}
    identities = _identities(spared)
    for folder, names in folders.items():
        try:
            _check_folder(folder)
            record = Record.within(folder)
            for path in (folder / name for name in names):
                if objection := _objection(path, record, identities):
                    raise UsageError(_collision(path, objection, _OTHER_FOLDER))
                if _real(path) in parents:
                    raise UsageError(f"{path} would be both a file and a folder; rename the folder")
        except OSError as error:
            raise UsageError(
                f"cannot write in {folder}: {error.strerror}; {_OTHER_FOLDER}"
            ) from None


@contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Make the folder, and take turns with other runs that write there. Calls may nest."""
    turn = threading.get_ident(), _real(folder)
    try:
        with ExitStack() as undo:
            if turn not in _turns:
                folder.mkdir(parents=True, exist_ok=True)
                descriptor = os.open(folder, os.O_RDONLY)
                undo.callback(os.close, descriptor)
                with suppress(OSError):  # Some network file systems cannot lock a folder.
                    fcntl.flock(descriptor, fcntl.LOCK_EX)
                _turns.add(turn)
                undo.callback(_turns.remove, turn)
            yield
    except OSError as error:
        raise RunError(
            f"cannot write in {folder}: {error.strerror}. Any earlier file there is whole; "
            f"make room, or {_OTHER_FOLDER}"
        ) from None


def write_files(
    folder: Path,
    files: Mapping[str, str | bytes | None],
    spared: Collection[Path] = (),
    durable: bool = False,
) -> None:
    """Write each file whole, in order. None removes a file, unless it is the user's or spared."""
    contents = {
        name: data.encode() if isinstance(data, str) else data
        for name, data in files.items()
        if data is not None or os.path.lexists(folder / name)
    }
    if not contents:
        return
    with writing_in(folder):
        record, identities = Record.within(folder), _identities(spared)
        for name, data in list(contents.items()):
            if objection := _objection(folder / name, record, identities):
                if data is not None:
                    raise RunError(_collision(folder / name, objection, _OTHER_FOLDER))
                del contents[name]
        stamps = {name: None if data is None else stamp(data) for name, data in contents.items()}
        with record.changing(folder, stamps, durable):
            for name, data in contents.items():
                if data is None:
                    (folder / name).unlink(missing_ok=True)
                else:
                    write_atomically(folder / name, data, durable)


def reserve_named(
    path: Path, flag: str, recognise: Recogniser, spared: Collection[Path] = ()
) -> None:
    """Refuse, with exit code 2, unless the file that `flag` names may be written.

    `recognise` says whether a file that has no record is this command's own work.
    """
    final = _real(path)  # The user named it, so a link is followed.
    try:
        if str(path) == "-" or (final.exists() and not final.is_file()):
            raise UsageError(f"{flag} {path} is not a regular file; name one")
        _check_folder(final.parent)
        if objection := _objection(final, Record.of_named(final), _identities(spared), recognise):
            raise UsageError(_collision(path, objection, f"give {flag} another name"))
    except OSError as error:
        raise UsageError(f"cannot write {flag} {path}: {error.strerror}; choose another") from None


@contextmanager
def writing_named(path: Path, flag: str, recognise: Recogniser) -> Iterator[BinaryIO]:
    """A stream that takes the place of a reserved file once it is whole."""
    final = _real(path)
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with drafting(final) as draft:
            with draft.open("wb") as file:
                yield file
            record = Record.of_named(final)
            if objection := _objection(final, record, set(), recognise):
                raise RunError(_collision(path, objection, f"give {flag} another name"))
            with record.changing(final.parent, {final.name: file_stamp(draft)}):
                draft.replace(final)
    except OSError as error:
        raise RunError(
            f"cannot write {path}: {error.strerror}. Any earlier file there is whole; "
            f"make room, or give {flag} another path"
        ) from None
