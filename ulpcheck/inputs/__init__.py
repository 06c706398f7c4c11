"""The inputs of a run: exhaustive, sampled after edge values, or listed in a file.

Few runs read or write a file, so `listed` and `writing` are not imported here.
"""

from ulpcheck.inputs.edges import edge_values
from ulpcheck.inputs.exhaustive import aligned_empty
from ulpcheck.inputs.model import Inputs, KeyRange
from ulpcheck.inputs.modes import EDITION, MAX_INPUTS, SPACINGS, choose
from ulpcheck.inputs.ranges import parse_ranges, whole_range

__all__ = [
    "EDITION",
    "MAX_INPUTS",
    "SPACINGS",
    "Inputs",
    "KeyRange",
    "aligned_empty",
    "choose",
    "edge_values",
    "parse_ranges",
    "whole_range",
]
