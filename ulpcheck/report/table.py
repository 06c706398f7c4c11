"""A table of a report. Making one loads pandas, so what only prints must not."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from ulpcheck.report.cells import Cell, Datum, csv_cell, datum, is_numeric, markdown_table
from ulpcheck.report.wording import Value

if TYPE_CHECKING:
    import pandas as pd


class Table:
    """`columns` maps each column's name for programs to its heading for people."""

    def __init__(
        self,
        name: str,
        title: str,
        columns: Mapping[str, str],
        rows: Sequence[Sequence[Cell]],
        caption: str = "",
    ) -> None:
        import pandas as pd

        self.name, self.title, self.columns, self.caption = name, title, columns, caption
        self.cells = pd.DataFrame(list(map(list, rows)), columns=list(columns), dtype=object)

    @property
    def rows(self) -> list[list[Cell]]:
        return list(map(list, self.cells.itertuples(index=False, name=None)))

    @property
    def numeric(self) -> list[bool]:
        """Which columns align right."""
        return [is_numeric(self.cells[name]) for name in self.columns]

    def to_markdown(self) -> str:
        return markdown_table(self.columns.values(), self.rows)

    def _flat(self, plain: Callable[[Cell], Datum]) -> dict[str, list[Datum]]:
        """Columns of plain data. A column of values becomes three: NAME, NAME_hex, NAME_bits."""
        flat: dict[str, list[Datum]] = {}
        for name, cells in self.cells.items():
            flat[f"{name}"] = list(map(plain, cells))
            values = [cell if isinstance(cell, Value) else None for cell in cells]
            if any(values):
                flat[f"{name}_hex"] = [value.hex if value else None for value in values]
                flat[f"{name}_bits"] = [value.bits if value else None for value in values]
        return flat

    def to_csv(self) -> str:
        import pandas as pd

        frame = pd.DataFrame(self._flat(csv_cell), dtype=object)
        return frame.to_csv(index=False, lineterminator="\n")

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        # Beside a missing cell, plain integers would become doubles and lose their low bits.
        return pd.DataFrame(
            {
                name: pd.array(cells)
                if None in cells and any(isinstance(cell, int) for cell in cells)
                else cells
                for name, cells in self._flat(datum).items()
            }
        )
