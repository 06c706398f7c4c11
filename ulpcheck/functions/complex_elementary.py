"""C's functions of one complex argument, and clog1p."""

from ulpcheck.functions import complex_values as values
from ulpcheck.functions.complex_samplers import plane_landmarks, plane_sampler
from ulpcheck.functions.complex_values import Part, swapped
from ulpcheck.functions.model import Definition, Function


def _function(name: str, summary: str, *parts: Part, centre: float = 0.0) -> Function:
    return Function(
        name,
        f"f,f:{','.join('f' * len(parts))}",
        tuple(Definition(part, traced="f,f", sees_all=True) for part in parts),
        summary,
        is_complex=len(parts) == 2,
        takes_complex=True,
        landmarks=plane_landmarks,
        sampler=plane_sampler(centre),
    )


def _with_turned(name: str, turned: str, real: Part, imaginary: Part) -> list[Function]:
    """An odd function f, and -i f(iz), in which the parts change places."""
    return [
        _function(f"c{name}", f"{name}(a + bi)", real, imaginary),
        _function(f"c{turned}", f"{turned}(a + bi)", swapped(imaginary), swapped(real)),
    ]


def _at_iz(part: Part) -> Part:
    return lambda x, y: part(-y, x)


FUNCTIONS = (
    _function("cabs", "|a + bi|", values.modulus),
    _function("carg", "the angle of a + bi", values.argument),
    _function("csqrt", "sqrt(a + bi)", values.sqrt_real, values.sqrt_imaginary),
    _function("cexp", "exp(a + bi)", values.exp_real, values.exp_imaginary),
    _function("clog", "log(a + bi)", values.log_real, values.argument),
    _function("clog1p", "log(1 + a + bi)", values.log1p_real, values.log1p_imaginary, centre=-1),
    *_with_turned("sinh", "sin", values.sinh_real, values.sinh_imaginary),
    _function("ccosh", "cosh(a + bi)", values.cosh_real, values.cosh_imaginary),
    _function("ccos", "cos(a + bi)", _at_iz(values.cosh_real), _at_iz(values.cosh_imaginary)),
    *_with_turned("tanh", "tan", values.tanh_real, values.tanh_imaginary),
    *_with_turned("asin", "asinh", values.asin_real, values.asin_imaginary),
    _function("cacos", "acos(a + bi)", values.acos_real, values.acos_imaginary),
    _function("cacosh", "acosh(a + bi)", values.acosh_real, values.acosh_imaginary),
    *_with_turned("atanh", "atan", values.atanh_real, values.atanh_imaginary),
)
