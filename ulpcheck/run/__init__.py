"""Running a routine over its inputs: blocks, workers, tallies, and the result made of them."""
