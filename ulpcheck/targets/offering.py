"""What a library, a file or a module offers, for `list` and `survey`.

A kind of target takes part by defining `offers(request) -> Iterable[Offer]` beside its `resolve`.
The request's target is then `SOURCE:`, with no name after the colon.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ulpcheck.targets.naming import Implied


@dataclass(frozen=True)
class Offer:
    """One name of a source: a routine, or else the reason that it is none."""

    target: str
    function: str | None = None
    formats: tuple[str, ...] = ()  # Each as --format takes it.
    is_generic: bool = False  # Its name fixes no format, so those are only the usual ones.
    reason: str = "the name does not say which built-in function it is"
    flags: Mapping[str, Any] = field(default_factory=dict)  # Options that it must be run with.

    @classmethod
    def of(cls, target: str, implied: Implied, usual: tuple[str, ...] = ()) -> "Offer":
        """From what a name says. `usual` are the formats to try if it does not say that."""
        if implied.function is None:
            return cls(target)
        if implied.format:
            return cls(target, implied.function, (implied.format,))
        if not usual:
            return cls(target, reason="neither the name nor debug information gives a format")
        return cls(target, implied.function, usual, is_generic=True)


def once_each(located: Iterable[tuple[Offer, int]]) -> list[Offer]:
    """Of the offers of one function at one address, as sinf and sinf32, only one is a routine."""

    def oddness(offer: Offer) -> tuple[bool, int]:
        name = offer.target.rpartition(":")[2]
        return not name.startswith(offer.function or ""), len(name)

    pairs = list(located)
    first: dict[object, Offer] = {}
    for offer, address in sorted(pairs, key=lambda pair: oddness(pair[0])):
        first.setdefault((offer.function, offer.formats, address), offer)
    return [
        offer
        if not offer.function or first[offer.function, offer.formats, address] is offer
        else Offer(offer.target, reason="it is another name for one that is listed")
        for offer, address in pairs
    ]
