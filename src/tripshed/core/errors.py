"""The errors that tripshed raises on purpose. The command line prints them and exits 2."""


class TripshedError(Exception):
    """Something the user can mend. The message names the file, the cause and the remedy."""


class InputError(TripshedError, ValueError):
    """A file or table is missing, unreadable, ambiguous or past a stated limit."""


class OptionError(TripshedError, ValueError):
    """An option has a value that means nothing."""


class UnsuitableTripsError(InputError):
    """The trips are sound but cannot feed this analysis, so `run` skips it and says why."""


class OutputError(TripshedError, OSError):
    """A result cannot be written where it was asked for."""
