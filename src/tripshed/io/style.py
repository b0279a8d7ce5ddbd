"""What holds for a whole input."""

from dataclasses import dataclass

from tripshed.io.options import OptionNeededError, ReadOptions, spelled
from tripshed.io.stamps import Spelling


@dataclass(frozen=True)
class ParseSettings:
    """What holds for the whole input, which every task needs to know.

    Attributes:
        options: What the user said.
        role: Which input this is: `trips`, `checkins` or `landmarks`.
        spelling: How times are written.
        day: The day, counted from 1970, that bare clock times lie on; None to reject them.
        dates_only: Whether the times are dates with no clock.
        named_days: Whether bare clock times lie on the day that their file is named for.
    """

    options: ReadOptions
    role: str
    spelling: Spelling
    day: int | None = None
    dates_only: bool = False
    named_days: bool = False

    @property
    def dated(self) -> bool:
        """Whether the times are on real dates."""
        return self.day != 0

    def needs(self, cause: str, option: str, example: str, sure: bool = False) -> OptionNeededError:
        """Return the error that asks for an option, with a value that is `sure` or an example."""
        message = f"{cause} {spelled(option, example, self.role)}."
        return OptionNeededError(message, option, example if sure else None, self.role)
