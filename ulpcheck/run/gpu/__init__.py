"""Sweeping on a GPU: inputs are made, run, screened and tallied there."""

from ulpcheck.run.gpu.sweeper import GpuSweeper

__all__ = ["GpuSweeper"]
