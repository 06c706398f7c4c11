"""docs/result-format.md describes every key of a result."""

import re
from pathlib import Path

import msgspec

from ulpcheck import result


def test_every_key_is_described():
    page = (Path(__file__).parents[3] / "docs" / "result-format.md").read_text(encoding="utf-8")
    records = [
        record
        for record in vars(result).values()
        if isinstance(record, type(msgspec.Struct)) and record.__module__ == result.__name__
    ]
    # The keys of `flags` are the flags' own names.
    keys = {key for r in records if r is not result.Flags for key in r.__struct_fields__}
    assert len(keys) > 50
    assert not keys - set(re.findall(r"`(\w+)", page))
