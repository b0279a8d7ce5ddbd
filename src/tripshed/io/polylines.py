"""Paths from a column of WKT, WKB or lists of points."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from tripshed.core.arrays import Bools
from tripshed.io.values import matches, read_numbers
from tripshed.trips.paths import Paths

NUMBER = r"[-+\d.eE]+"
POINT = rf"[\[(]{NUMBER},{NUMBER}[\])]"
LIST_OF_POINTS = rf"^\[({POINT}(,{POINT})*)?\]$"
LINES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)


def read_paths(values: pa.Array) -> tuple[Paths, Bools, Bools]:
    """Return each row's points as written, which rows are unreadable, and which are lists.

    A path may have a single point here.
    """
    blank = np.asarray(values.is_null())
    if not pa.types.is_string(values.type):
        is_binary = pa.types.is_binary(values.type)
        wkb = values.to_numpy(zero_copy_only=False) if is_binary else np.full(len(values), None)
        paths, unreadable = _from_shapes(shapely.from_wkb, wkb)
        return paths, unreadable & ~blank, np.zeros(len(values), bool)
    values = pc.utf8_trim(values, ' "')
    is_list = matches(values, r"^\[")
    lists, bad_lists = _from_lists(values.filter(is_list))
    wkt = pc.replace_substring_regex(values.filter(~is_list), r"^SRID=\d+;", "")
    wkt = pc.if_else(matches(wkt, "(?i)^(MULTI)?LINESTRING"), wkt, None)
    lines, bad_lines = _from_shapes(shapely.from_wkt, wkt.to_numpy(zero_copy_only=False))
    order = np.argsort(np.argsort(~is_list, kind="stable"))
    unreadable = np.concatenate([bad_lists, bad_lines])[order] & ~blank
    return Paths.joined([lists, lines]).take(order), unreadable, is_list


def _from_shapes(parse: Callable[..., Any], written: NDArray[np.object_]) -> tuple[Paths, Bools]:
    try:
        with np.errstate(all="ignore"):
            shapes = parse(written, on_invalid="ignore")
    except NotImplementedError:
        # Shapely refuses the whole batch over one curve.
        shapes = np.full(len(written), None)
    is_line = np.isin(shapely.get_type_id(shapes), LINES)
    lines = np.where(is_line, shapes, np.array(None))
    x, y = shapely.get_coordinates(lines).T
    return Paths.of_sizes(shapely.get_num_coordinates(lines), x, y), ~is_line


def _from_lists(text: pa.Array) -> tuple[Paths, Bools]:
    text = pc.replace_substring(text, " ", "")
    readable = matches(text, LIST_OF_POINTS)
    full = readable & ~matches(text, r"^\[\]$")
    cells = pc.split_pattern(text.filter(full), ",")
    numbers, _ = read_numbers(pc.ascii_trim(cells.flatten(), "[]()"))
    sizes = np.zeros(len(text), np.int64)
    sizes[full] = np.asarray(cells.value_lengths()) // 2
    return Paths.of_sizes(sizes, numbers[0::2], numbers[1::2]), ~readable
