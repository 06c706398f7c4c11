"""Holds the oracle to MPFR and plain integers. Run it as `python -m trust`."""
