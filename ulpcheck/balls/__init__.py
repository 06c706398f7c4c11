"""Ball arithmetic for mpmath's text: at one input, or over a whole piece of consecutive inputs.

    working     the state of one evaluation, and the ways in which it can fail
    taylor      Taylor models: a function on a piece, as a polynomial with balls for coefficients
    meanings    the rational that a double in a definition stands for
    forms       how a number was made, which shows that sin(3 pi) is exactly zero
    real        the number that stands in for an mpf
    elementary, special, bessel, complexes      functions of that number
    library     those functions under mpmath's names
    stand_in    the library, as a module that takes mpmath's place
    duals       a value with its slope, for derivatives
    germs, germ_library, limits     a value as its input nears a point, for 0 / 0 and poles
    binding     a Python function, with its names bound to that module

FLINT does the arithmetic. Every result contains the true value.
"""
