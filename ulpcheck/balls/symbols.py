"""A number that is not known yet, which the library hands each call on to."""

from typing import Any


class Symbol:
    """It stands for a finite number while a definition is traced."""

    may_be_a_part = False  # Of a complex argument of the library's functions.

    @property
    def real(self) -> "Symbol":
        return self

    def call(self, name: str, *args: Any) -> Any:
        """mpmath's function of that name, at arguments of which this is one."""
        raise NotImplementedError
