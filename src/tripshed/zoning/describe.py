"""The tables, layers and notes that describe scored zonings."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely

from tripshed.core.arrays import Bools, Floats, Ints, Shapes, ratio, whole_if_possible
from tripshed.core.projection import WGS84, Projection
from tripshed.core.words import counted
from tripshed.evidence.flows import Flows
from tripshed.places.gazetteer import Gazetteer
from tripshed.places.groups import compass
from tripshed.trips.trips import Trips
from tripshed.zoning.changes import Change
from tripshed.zoning.ends import Ends, ScoredTrips
from tripshed.zoning.measures import compactness, containment_lead, measure, modularity_lead, summed
from tripshed.zoning.zonings import Zoning

_LEAD_COLUMNS = [
    f"{score}{end}" for score in ("self_containment", "modularity") for end in ("", "_low", "_high")
]
_CHANGE_TYPES = {
    **{"kind": "str", "change": "str", "zone": "int64", "to_zone": "int64"},
    **dict.fromkeys(("trips", "gain", "gain_low", "gain_high", "self_containment_gain"), "float64"),
}
# Less than this comes from borders that were drawn not quite alike.
_NOTED_SHARE = 0.02


def zone_names(zoning: Zoning, trips: Trips, ends: Ends, places: Gazetteer) -> list[str]:
    """Return the zoning's own names, and name any other zone after its trip ends."""
    named: dict[object, str] = {}
    if not all(zoning.names):
        _, lon, lat = ends.place
        table = places.name_groups(lon, lat, zoning.labels + 1, np.tile(trips.counts, 2))
        named = dict(table["name"].items())
    return [own or named.get(n, f"Zone {n}") for n, own in enumerate(zoning.names, start=1)]


def zone_table(counts: Flows, names: Sequence[str], polygons: Shapes) -> pd.DataFrame:
    """Return the rows of `ZoningScores.zones` for one zoning, whose polygons are in metres."""
    ends = counts.strength(len(names))
    internal = np.bincount(counts.origin, counts.trips * (counts.origin == counts.dest), len(names))
    return pd.DataFrame(
        {
            "zone": np.arange(len(names)) + 1,
            "name": pd.array(names, "str"),
            "trips": whole_if_possible(ends - internal),
            "internal_trips": whole_if_possible(np.asarray(internal, float)),
            "self_containment": ratio(2 * internal, ends),
            "share": ends / ends.sum(),
            "area_km2": shapely.area(polygons) / 1e6,
            "compactness": compactness(polygons),
        }
    )


def flow_table(counts: Flows, names: Sequence[str]) -> pd.DataFrame:
    """Return the rows of `ZoningScores.flows` for one zoning."""
    text = pd.array(names, "str")
    return pd.DataFrame(
        {
            "origin": counts.origin.astype(np.int64) + 1,
            "destination": counts.dest.astype(np.int64) + 1,
            "origin_name": text[counts.origin],
            "dest_name": text[counts.dest],
            "trips": whole_if_possible(np.asarray(counts.trips, float)),
        }
    )


def trip_table(trips: Trips, zonings: Mapping[str, Zoning], scored: Bools) -> pd.DataFrame:
    """Return `ZoningScores.trips`."""
    columns = {
        f"{end}_{name}": labels
        for name, zoning in zonings.items()
        for end, labels in zip(
            ("origin", "dest"), np.split(zoning.labels.astype(np.int32) + 1, 2), strict=True
        )
    }
    own = trips.table.filter(["trip_id", "source_id", "count"]).reset_index(drop=True)
    own.attrs = {}
    return own.assign(**columns, scored=scored)


def comparison_table(zonings: Mapping[str, Zoning], sample: ScoredTrips) -> pd.DataFrame:
    """Return `ZoningScores.comparisons`."""
    rows = []
    for against, name in combinations(zonings, 2):
        pair = sample.flows(zonings[name].labels), sample.flows(zonings[against].labels)
        rows.append((name, against, *containment_lead(*pair), *modularity_lead(*pair)))
    types = {"zoning": "str", "against": "str", **dict.fromkeys(_LEAD_COLUMNS, "float64")}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def period_table(
    periods: Mapping[str, Trips], trips: Trips, zonings: Mapping[str, Zoning], sample: ScoredTrips
) -> pd.DataFrame | None:
    """Return `ZoningScores.periods`, without the periods that have no scored trip."""
    ids, rows = trips.table["trip_id"].iloc[sample.rows], []
    members = {label: ids.isin(each.table["trip_id"]).to_numpy() for label, each in periods.items()}
    for name, zoning in zonings.items():
        flows = sample.flows(zoning.labels)
        for label, within in members.items():
            if within.any():
                total = trips.counts[sample.rows[within]].sum()
                scores = measure(summed(flows.where(within)))
                rows.append({"zoning": name, "period": label, "trips": total, **scores})
    return pd.DataFrame(rows) if rows else None


def change_layer(
    changes: Sequence[Change],
    names: Sequence[str],
    counts: Floats | Ints,
    ends: Ends,
    sample: ScoredTrips,
    places: Gazetteer,
) -> gpd.GeoDataFrame:
    """Return the rows of `ZoningScores.changes` for one zoning. `counts` are the scored rows'."""
    rows, parts = [], []
    for cut, part, origins, destinations, gain, containment_gain in changes:
        name = names[cut.zone]
        if cut.kind == "merge":
            words = f"Merge {name} with {names[cut.to_zone]}"
        else:
            at = np.append(sample.rows[origins], sample.rows[destinations] + ends.rows)
            weights = np.append(counts[origins], counts[destinations])
            spot = places.name_groups(
                ends.place.lon[at], ends.place.lat[at], np.ones_like(at), weights
            )
            # A bearing, or the zone's own name, would add nothing to the side of the zone.
            telling = spot["name_share"].notna() & (spot["name"] != name)
            which = f"the {compass(*cut.direction)} of {name}"
            which += "".join(f" ({text})" for text in spot["name"][telling])
            words = f"Make {which} a zone of its own"
            if cut.kind == "move":
                words = f"Move {which} to {names[cut.to_zone]}"
            if ends.units is not None and ends.unit is not None:
                part = shapely.union_all(ends.units[np.unique(ends.unit[at])])
        trips = counts[origins | destinations].sum()
        rows.append(
            (cut.kind, words, cut.zone + 1, cut.to_zone + 1, trips, *gain, containment_gain)
        )
        parts.append(part)
    table = pd.DataFrame(rows, columns=list(_CHANGE_TYPES)).astype(_CHANGE_TYPES)
    return as_layer(table, np.array(parts, object), ends.projection)


def as_layer(table: pd.DataFrame, polygons: Shapes, projection: Projection) -> gpd.GeoDataFrame:
    """Give a table these polygons, from metres. Any stray lines and points are dropped."""
    in_degrees = shapely.transform(
        shapely.buffer(polygons, 0), projection.to_degrees, interleaved=False
    )
    return gpd.GeoDataFrame(table, geometry=in_degrees, crs=WGS84)


def shape_notes(name: str, polygons: Shapes, land: shapely.Geometry, ends: Ends) -> list[str]:
    """Say if the zones overlap, or cut through the zones that the trips are counted in."""
    notes = []
    if (overlap := 1 - land.area / shapely.area(polygons).sum()) > _NOTED_SHARE:
        notes.append(
            f"The zones of {name} overlap, by {overlap:.0%} of their area. A trip end that lies in "
            "several polygons counts for the smallest."
        )
    if ends.units is not None and ends.unit is not None:
        units = ends.units[np.unique(ends.unit[ends.unit >= 0])]
        unit, zone = shapely.STRtree(polygons).query(units, "intersects")
        shares = shapely.area(shapely.intersection(units[unit], polygons[zone]))
        second = pd.Series(shares / shapely.area(units)[unit] > 0.2).groupby(unit).sum() > 1
        if second.sum() > _NOTED_SHARE * len(units):
            notes.append(
                f"The borders of {name} cut through {counted(second.sum(), 'zone')} of the "
                f"{len(units):,} that the trips are counted in. Each goes to the side of its "
                "middle, so these scores are approximate."
            )
    return notes
