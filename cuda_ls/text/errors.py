"""The error for input that the user can mend."""

from collections.abc import Iterable


class InputError(Exception):
    """Bad input. The message is shown as it is, so it names the cause."""


def unknown_value(kind: str, value: str, valid: Iterable[str]) -> InputError:
    """An error that names the nearest of the valid values."""
    from difflib import get_close_matches

    nearest = get_close_matches(value.lower(), list(valid), n=1, cutoff=0)
    return InputError(f"unknown {kind} `{value}`; the nearest is `{nearest[0]}`")
