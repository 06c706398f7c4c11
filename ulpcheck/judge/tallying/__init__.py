"""From a block's results to a tally: the paths that judge them, and the kernels that count."""
