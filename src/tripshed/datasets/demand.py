"""Who travels where and when: everyday trips, planted corridors and check-ins."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tripshed.core.arrays import Floats, Ints
from tripshed.datasets.options import CityOptions
from tripshed.datasets.streets import TIMEZONE, Lattice, LatticePoints, Quarters, Routes

MONDAY = pd.Timestamp("2024-05-06", tz=TIMEZONE)
TO_PARTNER_SHARE = 0.33
TO_ANYWHERE_SHARE = 0.06

# Each district's corridors, as (outbound?, peak hour). The two sets take turns, so that some
# corridors differ only in direction and some only in hour, and one spans midnight.
CORRIDORS = ([(True, 8.0), (False, 18.0)], [(True, 12.5), (False, 12.5), (True, 23.9)])
CORRIDOR_SPREAD_BLOCKS = 0.45
CORRIDOR_SPREAD_H = 0.5
HUB_SPREAD_BLOCKS = 0.8

# Categories with their peak hour, and where in a district they gather, in widths from its centre.
VENUES = (
    (("Home", "Apartment"), 21.5, (-0.25, -0.2)),
    (("University", "High School"), 10.0, (0.25, -0.25)),
    (("Mall", "Supermarket", "Restaurant"), 14.0, (0.0, 0.0)),
    (("Park", "Museum", "Cinema"), 18.0, (-0.25, 0.25)),
    (("Office", "Factory"), 9.0, (0.25, 0.2)),
)


class Journeys(NamedTuple):
    """Trips in order of their start, in seconds from `MONDAY`; `corridor` is 0 for none."""

    routes: Routes
    start_s: Ints
    corridor: Ints


def draw_journeys(quarters: Quarters, options: CityOptions, rng: np.random.Generator) -> Journeys:
    """Mix everyday trips with trips along the corridors."""
    hubs = _place_hubs(quarters, rng)
    along = round(options.trips * options.corridor_share)
    columns = [
        _everyday(quarters, hubs, options, options.trips - along, rng),
        _along_corridors(quarters, hubs, along, rng),
    ]
    *ends, turn, hour, corridor = np.hstack(columns)
    start_s = _during_week(hour, rng)
    order = np.argsort(start_s, kind="stable")
    routes = Routes(LatticePoints(*ends[:2]), LatticePoints(*ends[2:]), turn)
    return Journeys(routes.take(order), start_s[order], corridor[order].astype(np.int32))


def driving_s(length_m: Floats) -> Ints:
    """Return the time a drive takes. Long drives are faster."""
    return np.asarray(90 + length_m / (6 + np.minimum(length_m / 2000, 14)), np.int64)


def local_times(seconds: Ints) -> "pd.Series[pd.Timestamp]":
    """Turn seconds from `MONDAY` into times."""
    return pd.Series(MONDAY + pd.to_timedelta(seconds, unit="s"))


def draw_checkins(quarters: Quarters, count: int, rng: np.random.Generator) -> pd.DataFrame:
    """Draw check-ins whose category goes with their hour and their part of the district."""
    district = rng.integers(len(quarters), size=count)
    places, centres = quarters.draw(district, rng), quarters.centres.take(district)
    names, peaks, sites = zip(*VENUES, strict=True)
    offset = (np.column_stack(places) - np.column_stack(centres)) / quarters.width
    offset += rng.normal(0, 0.1, offset.shape)
    venue = np.linalg.norm(offset[:, None] - np.array(sites), axis=2).argmin(axis=1)
    category = np.choose(venue, [rng.choice(np.array(kinds), count) for kinds in names])
    time = local_times(_during_week(rng.normal(np.array(peaks)[venue], 2), rng))
    lon, lat = quarters.lattice.to_degrees(places)
    clock = time.dt.tz_localize(None)
    date = clock.dt.normalize()
    hour = (clock - date) / pd.Timedelta(hours=1)
    return pd.DataFrame({"lon": lon, "lat": lat, "category": category, "hour": hour, "date": date})


def _place_hubs(quarters: Quarters, rng: np.random.Generator) -> LatticePoints:
    """Give district `d` the hubs `2d` and `2d + 1`, on opposite sides of its centre."""
    bearing = np.repeat(rng.uniform(0.2, 1.1, len(quarters)), 2)
    reach = 0.3 * quarters.width * np.tile([-1, 1], len(quarters))
    column, row = np.repeat(quarters.centres, 2, axis=1)
    return LatticePoints(column + reach * np.cos(bearing), np.round(row + reach * np.sin(bearing)))


def _near(
    hubs: LatticePoints, blocks: float, lattice: Lattice, rng: np.random.Generator
) -> LatticePoints:
    column, row = rng.normal(hubs, blocks)
    north = hubs.row >= lattice.north_bank
    bank = north * lattice.north_bank, np.where(north, lattice.rows, lattice.north_bank) - 1
    return LatticePoints(np.clip(column, 0, lattice.columns - 1), np.clip(np.round(row), *bank))


def _everyday(
    quarters: Quarters,
    hubs: LatticePoints,
    options: CityOptions,
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Most trips stay in their district, a third go to its partner and a few go anywhere."""
    origin = rng.integers(len(quarters), size=count)
    draw = rng.random(count)
    destination = np.select(
        [draw < TO_ANYWHERE_SHARE, (draw > 1 - TO_PARTNER_SHARE) & (origin >= 2 * options.splits)],
        [rng.integers(len(quarters), size=count), origin ^ 1],
        origin,
    )
    # Hubs that served their corridors alone would be communities of their own, so the busier the
    # corridors, the more everyday trips have one end at a hub.
    at_hub = rng.random(count) < 1.25 * options.corridor_share
    hub_end = rng.integers(2, size=count)
    ends = []
    for end, district in enumerate((origin, destination)):
        hub = hubs.take(2 * district + rng.integers(2, size=count))
        near = _near(hub, HUB_SPREAD_BLOCKS, quarters.lattice, rng)
        ends.append(
            LatticePoints(*np.where(at_hub & (hub_end == end), near, quarters.draw(district, rng)))
        )
    hour = np.where(rng.random(count) < 0.6, rng.uniform(0, 24, count), rng.normal(14, 4.5, count))
    turn = quarters.lattice.routes(*ends).turn
    return np.vstack([*ends[0], *ends[1], turn, hour, np.zeros(count)])


def _along_corridors(
    quarters: Quarters, hubs: LatticePoints, count: int, rng: np.random.Generator
) -> Floats:
    """Corridors cross a district from one of its hubs to the other."""
    kinds = [(d, *kind) for d in range(len(quarters)) for kind in CORRIDORS[d % 2]]
    corridor = rng.integers(len(kinds), size=count)
    district, outbound, peak_h = (np.array(values)[corridor] for values in zip(*kinds, strict=True))
    sites = hubs.take(2 * district + ~outbound), hubs.take(2 * district + outbound)
    ends = [_near(site, CORRIDOR_SPREAD_BLOCKS, quarters.lattice, rng) for site in sites]
    turn = quarters.lattice.routes(*sites).turn
    hour = rng.normal(peak_h, CORRIDOR_SPREAD_H)
    return np.vstack([*ends[0], *ends[1], turn, hour, corridor + 1])


def _during_week(hour: Floats, rng: np.random.Generator) -> Ints:
    return np.asarray(3600 * (24 * rng.integers(7, size=len(hour)) + hour % 24), np.int64)
