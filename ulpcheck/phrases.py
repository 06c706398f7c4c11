"""Pieces of sentences that the messages of several layers share."""

import signal


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def death_by_signal(number: int) -> str:
    """How a process ended, as the rest of a sentence."""
    if number == signal.SIGKILL:
        return "was killed (SIGKILL, which may mean that memory ran out)"
    name = next((known.name for known in signal.Signals if known == number), str(number))
    if number == signal.SIGABRT:
        return f"aborted ({name})"
    return f"crashed ({name}, {(signal.strsignal(number) or 'a signal').lower()})"
