"""For each reason that rows or trips are dropped for: how grave it is, and its likely cause."""

from tripshed.io import ledger as why
from tripshed.io.files import MAX_PATH_POINTS
from tripshed.trips import cutting

HARMLESS = {
    why.NO_CATEGORY,
    why.NO_NAME,
    why.EMPTY,
    why.REPEATED_HEADER,
    why.REPEATED_ROW,
    why.NO_COUNT,
    cutting.REPEATED,
}
UNREADABLE = {
    why.WRONG_WIDTH,
    why.BAD_TEXT,
    why.BAD_POSITION,
    why.BAD_TIME,
    why.BAD_PATH,
    why.OUT_OF_RANGE,
}
SEVERAL_VEHICLES = (
    "Several vehicles or days seem to be mixed, or the times have lost their seconds. "
    "Name the columns that tell them apart, as in"
)
# For a reason: the likely cause, and the option that mends it with an example.
CAUSES = {
    why.WRONG_WIDTH: ("Check for tables joined by hand, or delimiters in unquoted text.", "", ""),
    why.BAD_TEXT: (
        "Name the file's encoding, such as gbk or, for Western text,",
        "encoding",
        "cp1252",
    ),
    why.BAD_POSITION: (
        "Coordinates must be plain numbers. Name their columns with",
        "columns",
        "lon=NAME,lat=NAME",
    ),
    why.OUT_OF_RANGE: (
        "These are not degrees, or are swapped. If they are millionths of a degree, divide them "
        "first. If they are projected, name their system, as in",
        "crs",
        "EPSG:4547",
    ),
    why.BAD_TIME: ("Say how times are written, as in", "time_format", "%d/%m/%y %H:%M:%S"),
    why.CLOCK_CHANGE: (
        "If the times ignore daylight saving, give their offset, as in",
        "timezone",
        "UTC-5",
    ),
    why.BAD_PATH: ("A path is a WKT LINESTRING or a list such as [[lon,lat],[lon,lat]].", "", ""),
    cutting.SPIKE: (SEVERAL_VEHICLES, "columns", "vehicle=NAME,date=NAME"),
    cutting.SAME_INSTANT: (SEVERAL_VEHICLES, "columns", "vehicle=NAME,date=NAME"),
}
# One such row is enough: the rows around it cannot be trusted either.
FATAL = {
    why.OTHER_HEADER: "starts a table with other columns. Save each table as a file of its own.",
    why.ROUNDED_ID: "has a vehicle id that a spreadsheet or a float has rounded, so vehicles may "
    "have merged. Export the ids again as text.",
    why.BAD_COUNT: "has a count that is not a whole number of trips. Write the counts in plain "
    "digits, or ignore them with --columns count= (nothing after the sign).",
    why.LONG_PATH: f"has a path of over {MAX_PATH_POINTS:,} points, which is the limit. Thin it.",
}
TRIP_CAUSES = {
    cutting.CUT_OFF: "A trip needs a vacant fix before and after it. Check the vehicle and status "
    "columns (--columns) and the codes that mean occupied (--occupied).",
    cutting.GAP: "If the fixes really are this far apart, raise --max-gap-s.",
    cutting.TOO_LONG: "Check the times (--time-format) and the codes that mean occupied "
    "(--occupied), or raise --max-duration-s.",
    cutting.TOO_BRIEF: "Check that the file has the right vehicle, time and status columns "
    "(--columns), or lower --min-duration-s.",
    cutting.TOO_SHORT: "Check the coordinates (--columns, --crs), or lower --min-distance-m.",
    cutting.JUMP: "Check the coordinates and the times, or raise --max-speed-kmh.",
    why.FAR_AWAY: "The input seems to hold several cities, or some files have longitude and "
    "latitude swapped. Read each city alone, or raise --city-radius-km.",
}
