"""The textbook bounds that balls rest on, held to FLINT where each is nearest to failing."""

from functools import partial

import pytest
from flint import acb, arb, arb_series, fmpq

from ulpcheck.balls import expansions, special
from ulpcheck.balls.bessel import _Bessel
from ulpcheck.balls.real import number
from ulpcheck.balls.working import Working, evaluation
from ulpcheck.screen.pieces import WIDE
from ulpcheck.screen.proof import Piece

ORDERS = [fmpq(0), fmpq(1, 3), fmpq(-2, 3), fmpq(1), fmpq(2)]
TERMS = Piece(WIDE, 0, 2).order  # The most that any piece asks for.


def remainders(total, x, ratio):
    """Each remainder of an asymptotic series, over the first term that it leaves out."""
    term = arb(1)
    for k in range(1, expansions._MOST_TERMS):
        total, term = total - term, term * ratio(k) / x
        yield abs(total / term)


@pytest.mark.parametrize("x", [64, 64.5, 70, 1000])
@pytest.mark.parametrize("order", ORDERS, ids=str)
def test_the_remainder_of_hankels_expansion(order, x):
    with evaluation(1200):
        x, nu = arb(x), arb(order)
        i = x.bessel_i(nu, scaled=True) * (2 * arb.pi() * x).sqrt()
        k = x.bessel_k(nu, scaled=True) * (2 * x / arb.pi()).sqrt()
        for total, sign in ((i, -1), (k, 1)):
            shares = remainders(total, sign * x, lambda k: (4 * nu * nu - (2 * k - 1) ** 2) / 8 / k)
            assert all(share < expansions._REMAINDER for share in shares)


@pytest.mark.parametrize("x", [128, -128, 129.5, 1000])
def test_the_remainder_of_the_exponential_integral(x):
    with evaluation(1200):
        x = arb(x)
        shares = remainders(x.ei() * x / x.exp(), x, arb)
        assert all(share < expansions._REMAINDER for share in shares)


def scaled(kind, order):
    on_balls = partial(expansions.scaled_bessel, kind, number(int(order.p)) / int(order.q))
    return on_balls, lambda x: getattr(x, f"bessel_{kind}")(arb(order), scaled=True), 64.0


@pytest.mark.parametrize("shift", [5, 30])
@pytest.mark.parametrize(
    ("on_balls", "by_flint", "start"),
    [
        *(scaled(kind, order) for kind in "ik" for order in ORDERS),
        *((partial(expansions.airy, n), lambda x, n=n: x.airy()[n], 32.0) for n in range(4)),
        (expansions.expi, arb.ei, 128.0),
        (expansions.expi, arb.ei, -128.0),
        (lambda x: expansions.zeta(x) - 1, lambda x: x.zeta() - 1, 40.0),
        (special._erfcx, lambda x: x.erfc() * (x * x).exp(), 64.0),
        (partial(expansions.elliptic, False), lambda x: acb(x).elliptic_k().real, 0.75),
        (partial(expansions.elliptic, True), lambda x: acb(x).elliptic_e().real, -4.0),
    ],
)
def test_the_first_piece_of_an_expansion_holds_the_value(on_balls, by_flint, start, shift):
    """On a short piece at a high precision, the radius is the expansion's remainder alone."""
    first, size = int(WIDE.format.encode([start])[0]), 1 << 50 - shift
    piece = Piece(WIDE, first, size)
    with evaluation(400, piece.working()):
        model = on_balls(piece.x).model()
        for step in (0, size // 3, size - 1):
            ball = model(arb(fmpq(2 * step, size) - 1))
            assert ball.contains(by_flint(arb(WIDE.format.value(first + step))))
            assert shift < 30 or ball.rel_accuracy_bits() > 80


def bessel(kind, order):
    function = _Bessel(kind, arb(order), order.q == 1)
    return function.series, function.majorant


SMOOTH = {
    **{
        f"{kind}{order}": (*bessel(kind, order), (1e-9, 0.5, 2, 40, 3000))
        for kind in "jyik"
        for order in (fmpq(0), fmpq(1), fmpq(-3, 8), fmpq(41, 2))
    },
    **{
        f"airy{n}": (
            partial(expansions._airy_series, n),
            partial(expansions._airy_terms, n),
            (-3000, -8, -1e-3, 2, 30),
        )
        for n in range(4)
    },
    **{
        name: (smooth.series, smooth.majorant, starts)
        for name, smooth, starts in [
            ("erf", special._ERF, (-3, 1e-9, 0.7, 1.2, 3.9)),
            ("erfcx", special._ERFCX, (1e-3, 2, 4, 60)),
            ("erfinv", special._ERFINV, (-0.5, 1e-9, 0.4)),
            ("erfcinv", special._ERFCINV, (1e-30, 0.4)),
            ("lgamma", special._LGAMMA, (1e-9, 0.5, 1.4, 1e9)),
            ("psi3", special._polygamma(3), (1e-9, 1, 1e9)),
            ("ei", expansions._EI, (-120, -1e-9, 0.37, 120)),
            ("zeta", expansions._ZETA, (-0.5, 0.9, 1.001, 39)),
        ]
    },
}


@pytest.mark.parametrize("name", SMOOTH)
def test_a_majorant_bounds_every_term_throughout_its_interval(name):
    series, majorant, starts = SMOOTH[name]
    with evaluation(2400 if name[0] in "jyik" else 400, Working(order=TERMS)):
        for low in map(arb, starts):
            for width in (2.0**-4, 2.0**-30):
                high = (low + abs(low) * width).mid()
                bound = majorant(low, high)
                for x in (low, high):
                    terms = series(arb_series([x, 1], prec=TERMS + 1))
                    assert all(terms[k].is_finite() for k in range(1, TERMS + 1))
                    assert not any(abs(terms[k]) > bound(k) for k in range(1, TERMS + 1)), (
                        x,
                        width,
                    )
