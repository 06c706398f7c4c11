"""A function's prototype as a library's DWARF debug information has it."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ulpcheck.formats import BF16, F80, LONG_DOUBLE, Format
from ulpcheck.targets import elf
from ulpcheck.targets.calling import Convention

_COMPLEX, _FLOAT, _BOOLEAN, _INTEGERS = 3, 4, 2, (5, 6, 7, 8)  # Values of DW_AT_encoding.
_TRANSPARENT = ("typedef", "const_type", "volatile_type", "restrict_type", "enumeration_type")
_POINTERS = ("pointer_type", "reference_type")
_DEBUG_FOLDER = Path("/usr/lib/debug")


@dataclass(frozen=True)
class _Type:
    text: str
    kind: Literal[
        "void", "float", "bfloat", "x87", "complex", "integer", "boolean", "pointer", "other"
    ]
    size: int = 0  # In bytes, of one lane.
    lanes: int | None = 1  # None for a scalable vector.
    target: "_Type | None" = None  # What a pointer points to.


@dataclass(frozen=True)
class Declaration:
    returned: _Type
    parameters: tuple[_Type, ...]

    def shown(self, name: str) -> str:
        return f"{self.returned.text} {name}({', '.join(each.text for each in self.parameters)})"

    def fits(self, convention: Convention) -> bool:
        """Whether calling it by this convention puts every value where it is expected."""
        args, results = convention.signature.args, convention.signature.results
        parameters = list(self.parameters)
        if convention.whole:
            return self._fits_complex(convention)
        if convention.array:
            count = parameters.pop() if parameters else self.returned
            return count.kind == "integer" and _point_to(parameters, convention.formats, convention)
        if convention.scalable and parameters and parameters[-1].kind == "boolean":
            parameters.pop()
        if convention.returns_first and not _holds(self.returned, results[0], convention):
            return False
        return (
            len(parameters) >= len(args)
            and all(_holds(*pair, convention) for pair in zip(parameters, args, strict=False))
            and _point_to(parameters[len(args) :], results[convention.returns_first :], convention)
        )

    def _fits_complex(self, convention: Convention) -> bool:
        size, count = convention.formats[0].dtype.itemsize, len(convention.signature.args)
        takes, gives = (("complex", 2 * size) if j else ("float", size) for j in convention.joins)
        given = [p.target if convention.whole == "reference" else p for p in self.parameters]
        found = [each and each.lanes == 1 and (each.kind, each.size) for each in given]
        wanted = [takes] * (count // 2 if convention.joins[0] else count)
        return found == wanted and (self.returned.kind, self.returned.size) == gives


def _point_to(pointers: list[_Type], formats: tuple[Format, ...], convention: Convention) -> bool:
    return len(pointers) == len(formats) and all(
        each.target and (each.target.kind == "void" or _holds(each.target, fmt, convention))
        for each, fmt in zip(pointers, formats, strict=True)
    )


def _holds(found: _Type, fmt: Format, convention: Convention) -> bool:
    size, lanes = fmt.dtype.itemsize, None if convention.scalable else convention.lanes
    if convention.is_float(fmt):
        kind = {BF16.name: "bfloat", F80.name: "x87"}.get(fmt.name, "float")
        return (found.kind, found.size, found.lanes) == (kind, size, lanes)
    if found.kind == "integer" and lanes not in (None, 1) and found.lanes not in (None, 1):
        return found.size * found.lanes == size * convention.lanes  # __m256i holds any lanes.
    return (found.kind, found.size, found.lanes) == ("integer", size, lanes)


def with_debug_info(path: Path, content: bytes) -> bytes:
    """A library's content; or that of its separate debug file, which is looked for as GDB does."""
    file = elf.parse(content)
    if not file or file.has_dwarf_info(strict=True):
        return content
    notes = file.get_section_by_name(".note.gnu.build-id")
    for build_id in (note["n_desc"] for note in (notes.iter_notes() if notes else ())):
        found: Path = _DEBUG_FOLDER / ".build-id" / build_id[:2] / f"{build_id[2:]}.debug"
        if os.access(found, os.R_OK):
            return found.read_bytes()
    if link := file.get_dwarf_link():
        home = path.resolve().parent
        for folder in (home, home / ".debug", _DEBUG_FOLDER / home.relative_to("/")):
            found = folder / os.fsdecode(link.filename)
            if (
                os.access(found, os.R_OK)
                and zlib.crc32(text := found.read_bytes()) == link.checksum
            ):
                return text
    return content


def declaration_of(content: bytes, symbol: str) -> Declaration | None:
    """None if the library does not say, as when it was built without -g."""
    from elftools.common.exceptions import DWARFError, ELFError

    file = elf.parse(content)
    # A compiler describes its own vector variants by the scalar function's types.
    if not (file and file.has_dwarf_info(strict=True)) or symbol.startswith("_ZGV"):
        return None
    try:
        entry = _function_entry(file, symbol)
        if entry is None:
            return None
        children = (die for die in entry.iter_children() if die.tag == "DW_TAG_formal_parameter")
        parameters = tuple(map(_type_of, children))
        return Declaration(_type_of(entry), parameters) if parameters else None
    except (DWARFError, ELFError, KeyError, NotImplementedError):  # A form that it cannot read.
        return None


def _function_entry(file: Any, symbol: str) -> Any:
    tables = (table for kind in ("SHT_DYNSYM", "SHT_SYMTAB") for table in file.iter_sections(kind))
    symbols = (each for table in tables for each in table.get_symbol_by_name(symbol) or ())
    if (found := next(symbols, None)) is None:
        return None
    dwarf, address = file.get_dwarf_info(), found["st_value"]
    ranges = dwarf.get_aranges()
    offset = ranges.cu_offset_at_addr(address) if ranges and ranges.entries else None
    units = dwarf.iter_CUs() if offset is None else [dwarf.get_CU_at(offset)]
    by_address = None  # Only where no name fits, as an alias has no entry of its own.
    for entry in (each for unit in units for each in _functions(unit.get_top_DIE())):
        origin = _origin(entry)
        name = _value(origin, "linkage_name") or _value(origin, "name")
        is_defined = not _value(entry, "declaration")
        if name == symbol.encode() and is_defined and _value(origin, "external"):
            return origin
        if _value(entry, "low_pc") == address and found["st_info"]["type"] == "STT_FUNC":
            by_address = origin
    return by_address


def _functions(scope: Any) -> Iterator[Any]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_subprogram":
            yield entry
        elif entry.tag == "DW_TAG_namespace":
            yield from _functions(entry)


def _origin(entry: Any) -> Any:
    """The entry that has the types, for a function that was also inlined or declared before."""
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes:
            return _origin(entry.get_DIE_from_attribute(link))
    return entry


def _value(entry: Any, name: str) -> Any:
    attribute = entry.attributes.get(f"DW_AT_{name}")
    return attribute and attribute.value


def _type_of(owner: Any, is_pointed_to: bool = False) -> _Type:
    if "DW_AT_type" not in owner.attributes:
        return _Type("void", "void")
    entry = owner.get_DIE_from_attribute("DW_AT_type")
    tag, size = entry.tag.removeprefix("DW_TAG_"), _value(entry, "byte_size") or 0
    name = (_value(entry, "name") or b"").decode(errors="replace")
    if tag == "base_type":
        encoding = _value(entry, "encoding")
        if encoding == _FLOAT and size > 8 and "128" not in name and LONG_DOUBLE == F80:
            return _Type(name, "x87", size)
        if encoding == _FLOAT:
            return _Type(name, "bfloat" if "bf" in name else "float", size)
        if encoding == _COMPLEX:
            return _Type(name, "complex", size)
        if encoding == _BOOLEAN:
            return _Type(name, "boolean", size)
        return _Type(name, "integer" if encoding in _INTEGERS else "other", size)
    if tag in _POINTERS and not is_pointed_to:
        target = _type_of(entry, True)
        return _Type(f"{target.text} *", "pointer", target=target)
    if name in ("complex<float>", "complex<double>"):
        return _Type(f"std::{name}", "complex", 8 if "float" in name else 16)
    members = [child for child in entry.iter_children() if child.tag == "DW_TAG_member"]
    if tag in _TRANSPARENT or len(members) == 1:  # A struct of one member travels as that does.
        inner = _type_of(members[0] if members else entry, is_pointed_to)
        return _Type(name or inner.text, inner.kind, inner.size, inner.lanes, inner.target)
    if tag == "array_type" and _value(entry, "GNU_vector"):
        lane, bounds = _type_of(entry), next(entry.iter_children())
        count, last = _value(bounds, "count"), _value(bounds, "upper_bound")
        lanes = count if isinstance(count, int) else last + 1 if isinstance(last, int) else None
        return _Type(f"vector<{lane.text}, {lanes or 'scalable'}>", lane.kind, lane.size, lanes)
    return _Type(name or "struct", "other")
