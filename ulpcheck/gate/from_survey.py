"""A gate file and its baseline, which hold a survey's figures."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from ulpcheck.errors import UsageError
from ulpcheck.gate.baseline import baseline_text, record_of
from ulpcheck.options import OPTIONS, Flags
from ulpcheck.run.survey import Cell


def baseline_beside(path: Path) -> Path:
    return path.with_name(f"{path.stem}.baseline.json")


def check_portable(cells: Sequence[Cell], path: Path) -> None:
    """A gate runs in its own folder. Files' paths can be rewritten for that, but not these."""
    if path.resolve().parent == Path.cwd():
        return
    for flags in filter(None, (cell.flags for cell in cells)):
        program = flags.target[5:] if flags.target.lower().startswith("exec:") else None
        commands = " ".join(filter(None, (flags.cc, flags.cflags, flags.runner, program)))
        words = [re.sub("^-[IL]", "", word) for word in re.split(r"""[\s='",;|&<>]""", commands)]
        module = flags.target.partition(":")[0].partition(".")[0]
        local = [module, f"{module}.py"] * (not _file_in(flags.target))
        for word in filter(None, (*words, *local)):
            if not Path(word).is_absolute() and os.path.lexists(word):
                raise UsageError(
                    f"{word} is found from this folder, but {path} would run in its own; "
                    "write the gate file here, or give a full path"
                )


def _file_in(text: str) -> str:
    """The file that FILE or FILE:SYMBOL names, if any. Either part may hold colons."""
    starts = (text[:end] for end, sign in enumerate(f"{text}:") if sign == ":")
    return next((start for start in starts if Path(start).is_file()), "")


def _from_folder(text: str, folder: Path) -> str:
    file = _file_in(text)
    if not file or Path(file).is_absolute():
        return text
    return os.path.relpath(file, folder) + text.removeprefix(file)


def _toml(value: object) -> str:
    """JSON's spelling of text, numbers and lists is also TOML's."""
    return json.dumps(value, ensure_ascii=False).replace("${", "$${").replace("\x7f", "\\u007f")


def _check(name: str, flags: Flags, folder: Path) -> str:
    values = structs.asdict(flags) | {
        "target": _from_folder(flags.target, folder),
        "source": tuple(_from_folder(text, folder) for text in flags.source),
    }
    given = {k: v for k, v in values.items() if k == "target" or v != OPTIONS[k].default}
    lines = (f"{key} = {_toml(value)}\n" for key, value in {"name": name, **given}.items())
    return f"\n[[check]]\n{''.join(lines)}"


def can_be_held(cell: Cell) -> bool:
    """A gate fails a run that compared nothing, or that has an undecided input."""
    result = cell.result
    return cell.status == "measured" and bool(result and result.compared and not result.undecided)


def gate_texts(cells: Sequence[Cell], path: Path) -> dict[Path, str]:
    """The gate file and its baseline, for the cells that can be held."""
    text = (
        "# Written by `ulpcheck survey`. The baseline holds each check to its figures of\n"
        "# that day; add limits as you see fit. After a deliberate change, run with --update.\n"
        f"#\n#   ulpcheck gate {_toml(shlex.quote(path.name))[1:-1]}\n\n"
        f"baseline = {_toml(baseline_beside(path).name)}\n"
    )
    records = {}
    for cell in filter(can_be_held, cells):
        assert cell.flags and cell.result
        text += _check(cell.name, cell.flags, path.resolve().parent)
        records[cell.name] = record_of(cell.result, cell.replayed)
    return {baseline_beside(path): baseline_text(records), path: text}
