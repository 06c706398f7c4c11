"""Guided search: a hunt for the largest error, where a space is too large to sweep."""

from ulpcheck.run.search.rounds import hunt
from ulpcheck.run.search.seeds import plan_search

__all__ = ["hunt", "plan_search"]
