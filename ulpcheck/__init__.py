"""Tells the author of a math routine exactly how wrong it is.

>>> import numpy, ulpcheck
>>> result = ulpcheck.check(numpy.tanh, format="f16")
>>> result = ulpcheck.assert_ulp(numpy.sqrt, format="f16", correctly_rounded=True)
"""

import importlib
from typing import TYPE_CHECKING

from ulpcheck.errors import RunError, UlpcheckError, UsageError
from ulpcheck.float_environment import called_from_python
from ulpcheck.version import VERSION

if TYPE_CHECKING:
    from ulpcheck.api import Measurement, assert_ulp, check
    from ulpcheck.api.surveying import survey
    from ulpcheck.functions.user import declare

__version__ = VERSION
__all__ = [
    "Measurement",
    "RunError",
    "UlpcheckError",
    "UsageError",
    "assert_ulp",
    "check",
    "declare",
    "survey",
]

# These load NumPy and mpmath, so each is imported when it is first used.
_HOMES = {
    "Measurement": "api",
    "assert_ulp": "api",
    "check": "api",
    "declare": "functions.user",
    "survey": "api.surveying",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        with called_from_python():  # Subnormal constants are computed on import.
            return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return list(__all__)
