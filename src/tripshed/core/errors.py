"""The errors that tripshed raises on purpose, and how their messages name options.

A message is written once, with options as flags: `--zones`, or in backquotes where the flag has a
value or is a switch. The command line prints it so, and in Python the flags become keywords.
"""

import re

_QUOTED_FLAG = re.compile(r"`--([a-z][a-z-]*)(?:[ =]([^`]*))?`")
_BARE_FLAG = re.compile(r"(?<![^\s(])--([a-z][a-z-]*)")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")


def with_keywords(message: str) -> str:
    """Spell the options in a message as Python does: `--cell-m 250` becomes `cell_m=250`."""
    message = _QUOTED_FLAG.sub(lambda found: _assignment(*found.groups()), message)
    return _BARE_FLAG.sub(lambda found: f"`{found[1].replace('-', '_')}`", message)


def with_flags(message: str) -> str:
    """Spell the options in a message as they are typed on the command line."""
    return _QUOTED_FLAG.sub(lambda found: found[0].strip("`"), message)


def _assignment(flag: str, value: str | None) -> str:
    keyword = flag.replace("-", "_")
    if value is None:
        return f"{keyword.removeprefix('no_')}={not keyword.startswith('no_')}"
    value = value.strip('"')
    return f"{keyword}={value}" if _NUMBER.fullmatch(value) else f'{keyword}="{value}"'


class TripshedError(Exception):
    """Something the user can mend. The message names the file, the cause and the remedy."""

    @property
    def message(self) -> str:
        """The message as written, for the command line or for use within another message."""
        return str(self.args[0])

    def __str__(self) -> str:
        return with_keywords(self.message)


class InputError(TripshedError, ValueError):
    """A file or table is missing, unreadable, ambiguous or past a stated limit."""


class OptionError(TripshedError, ValueError):
    """An option has a value that means nothing."""


class UnsuitableTripsError(InputError):
    """The trips are sound but cannot feed this analysis, so `run` skips it and says why."""


class NotFittedError(TripshedError, ValueError):
    """An estimator was asked for a prediction before `fit`."""


class OutputError(TripshedError, OSError):
    """A result cannot be written where it was asked for."""
