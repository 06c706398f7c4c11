"""The inputs of a run: exhaustive, sampled after edge values, or listed in a file."""

from ulpcheck.inputs.edges import edge_values
from ulpcheck.inputs.exhaustive import aligned_empty
from ulpcheck.inputs.listed import Rows, arguments_beside, blocks, content_hash, read_rows
from ulpcheck.inputs.model import Inputs, KeyRange
from ulpcheck.inputs.modes import EDITION, MAX_INPUTS, SPACINGS, choose
from ulpcheck.inputs.ranges import parse_ranges, whole_range
from ulpcheck.inputs.writing import write_inputs

__all__ = [
    "EDITION",
    "MAX_INPUTS",
    "SPACINGS",
    "Inputs",
    "KeyRange",
    "Rows",
    "aligned_empty",
    "arguments_beside",
    "blocks",
    "choose",
    "content_hash",
    "edge_values",
    "parse_ranges",
    "read_rows",
    "whole_range",
    "write_inputs",
]
