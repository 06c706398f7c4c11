"""The screen's hot loops, in the routine language, so that one text serves C, numba and CUDA.

Each module has factories that close over a format or a rule, so that a compiled loop holds only
what its run needs. Loop bodies have no branches on data, and vectorise.
"""
