"""How a run tells its caller what it is doing."""


class Progress:
    """Hears nothing. The command line has one that draws."""

    def stage(self, label: str, total: int) -> None:
        """A stage of `total` units begins."""

    def advance(self, units: int) -> None:
        """That many more units are done."""

    def warn(self, message: str) -> None:
        """Something that the user should know now, not when the run ends."""
