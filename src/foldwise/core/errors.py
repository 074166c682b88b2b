"""The error for faults that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The input, the options or the surroundings are at fault: a problem line and a hint line."""

    def __init__(self, problem: str, hint: str) -> None:
        super().__init__(problem, hint)
        self.problem = problem
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.problem}\n{self.hint}"


def listed(names: Iterable[object], most: int = 12) -> str:
    """Names joined for a message, cut short where there are many."""
    names = [str(name) for name in names]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as its hint."""
    known = list(known)
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    guess = f"Did you mean '{by_folded[nearest[0]]}'? " if nearest else ""
    return InputError(f"There is no {kind} '{name}'.", f"{guess}Choose from: {listed(known, 30)}.")
