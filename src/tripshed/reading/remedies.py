"""Errors that one option would mend, in a form that `inspect` can act on."""

import shlex

from tripshed.core.errors import InputError
from tripshed.core.options import flag

TRIPS_ROLE = "trips"


class OptionNeededError(InputError):
    """An input that can be read once an option is given.

    Attributes:
        option: The field of `ReadOptions`.
        guess: Its likely value, or None where only the user can know.
    """

    def __init__(self, message: str, option: str = "", guess: str | None = None) -> None:
        super().__init__(message)
        self.option, self.guess = option, guess


def spelled(option: str, value: str, role: str = TRIPS_ROLE) -> str:
    """Write an option as it is typed for one input: `--crs checkins=EPSG:4547`."""
    text = value if role == TRIPS_ROLE else f"{role}={value}"
    # Double quotes work in every shell, those of Windows included.
    plain = shlex.quote(text) == text and "%" not in text
    return f"{flag(option)} {text}" if plain else f'{flag(option)} "{text}"'
