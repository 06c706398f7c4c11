"""The screen: a fast estimate of a function, with a radius that bounds its error."""
