"""Ball arithmetic for mpmath's text: at one input, or over a whole piece of consecutive inputs.

    working     the state of one evaluation, and the ways in which it can fail
    taylor      Taylor models: a function on a piece, as a polynomial with balls for coefficients
    meanings    the rational that a double in a definition stands for
    real        the number that stands in for an mpf
    elementary, special, bessel, complexes      functions of that number
    library     those functions under mpmath's names
    stand_in    the library, as a module that takes mpmath's place
    binding     a Python function, with its names bound to that module

FLINT does the arithmetic. Every result contains the true value.
"""
