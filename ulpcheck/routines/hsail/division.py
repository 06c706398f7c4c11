"""One division instruction for each lane, at every OpenCL vector width."""

from ulpcheck.language import Routine, f32, routine
from ulpcheck.routines import hw


@routine(function="div")
def div_f32(x: f32, y: f32) -> f32:
    """The device's division instruction, with nothing added: as exact as the hardware is.

    Sampled: max error at least 0.5 ULP. Witness: 0.5 at (1e-45, 2).
    """
    return hw.divide(x, y)


def _vector_division(lanes: int) -> Routine:
    @routine(function="div", name=f"div_f32x{lanes}", lanes=lanes)
    def divide(x: tuple[f32, ...], y: tuple[f32, ...]) -> tuple[f32, ...]:
        """div_f32 in every lane.

        Sampled: max error at least 0.5 ULP. Witness: 0.5 at (1e-45, 2).
        """
        return tuple(div_f32(x[lane], y[lane]) for lane in range(lanes))

    return divide


VECTOR_DIVISIONS = tuple(_vector_division(lanes) for lanes in (2, 3, 4, 8, 16))
