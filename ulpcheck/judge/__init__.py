"""The rules of measurement, exact and compiled, and the tallies of their verdicts."""
