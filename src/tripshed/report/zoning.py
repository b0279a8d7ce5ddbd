"""The report's sentences, maps and tables on scored zonings."""

from typing import Any, TypeAlias, cast

import numpy as np
import pandas as pd

from tripshed.core.words import counted, listed
from tripshed.evidence.structure import (
    ERRORS_IN_INTERVAL,
    FAIR_BORDERS,
    SOLID_BORDERS,
    StructureScores,
    explain,
)
from tripshed.plot import zoning
from tripshed.plot.privacy import FEWEST_TRIPS
from tripshed.plot.style import COUNT, PERCENT, SCORE, TENTHS
from tripshed.report.blocks import (
    Block,
    Column,
    MapBlock,
    Section,
    Statement,
    TableBlock,
    Trust,
    Where,
)
from tripshed.zoning.findings import ZoningScores
from tripshed.zoning.zonings import POLYGONS

_Row: TypeAlias = "pd.Series[Any]"

_MOST_CHANGES_TOLD = 3
_MOST_FLOWS = 10
# A smaller modularity is not worth comparing, nor a lead of a smaller share of it worth telling.
_LEAST_MODULARITY, _LEAST_LEAD = 0.005, 0.05
_FINE_PERCENT, _SIGNED_SCORE, _SIGNED_PERCENT = "{:.1%}", "{:+.3f}", "{:+.1%}"
_FITTED = {
    "yes": "were fitted to these very trips, which flatters",
    "partly": "were fitted to some of these trips, which flatters",
    "perhaps": "may have been fitted to some of these trips, which would flatter",
}
_ZONING = Column("zoning", "Zoning")
_KEPT = Column("self_containment", "Trips kept", _FINE_PERCENT, "those with both ends in one zone")
_MODULARITY = Column("modularity", "Modularity", SCORE, "the share kept, less that by chance")
_BALANCE = Column(
    "balance", "Balance", PERCENT, "how far the most uneven zone's trip ends are from the mean"
)
_COMPACTNESS = Column("compactness", "Compactness", PERCENT, "a zone's share of its convex hull")
_BEYOND = Column(
    "beyond_distance",
    "Beyond distance",
    _FINE_PERCENT,
    "how much rarer crossings are than distance explains",
)
_ON_MODULARITY = "Modularity is the share of trips kept in their zone, less what chance would keep."


def statements(found: ZoningScores) -> list[Statement]:
    """Compare the zonings, say what each one holds, and name the changes that would gain most."""
    rows = [row for _, row in found.scores.iterrows() if pd.notna(row["self_containment"])]
    withheld = [
        Statement(f"Too few trips stay in or leave the zones of {name} to tell of them.", None, "")
        for name in found.scores.loc[found.scores["self_containment"].isna(), "zoning"]
    ]
    told = [
        *(_against(found, row, rows[0]) for row in rows[1:]),
        *(said for row in rows for said in (_structure(found, row), *_against_kmeans(row))),
        *(said for row in rows if row["source"] == POLYGONS for said in _changes(found, row)),
        *(said for row in rows for said in _over_periods(found, row)),
    ]
    for number, said in enumerate(told):
        if "modularity" in f"{said.sentence} {said.because}".lower():
            told[number] = said._replace(because=f"{said.because} {_ON_MODULARITY}")
            break
    return [*(said._replace(where=Where()) for said in told), *withheld, _coverage(found)]


def section(found: ZoningScores) -> Section:
    """Lay out the zonings side by side, then their scores, changes, zones and flows."""
    blocks: list[Block] = [MapBlock(zoning.zoning_map(found)), _score_table(found.scores)]
    if found.scores["kmeans_modularity"].notna().any():
        blocks.append(zoning.score_bars(found))
    if len(found.changes):
        blocks += [MapBlock(zoning.change_map(found)), _change_table(found.changes)]
    if found.periods is not None and len(found.periods):
        columns = [_ZONING, Column("period", "Period"), Column("trips", "Trips", COUNT)]
        table = TableBlock(
            "Scores by period", found.periods, [*columns, _KEPT, _MODULARITY, _BALANCE], folded=True
        )
        blocks += [zoning.period_bars(found.periods), table]
    blocks += [
        _zone_table(str(name), rows) for name, rows in found.zones.groupby("zoning", sort=False)
    ]
    blocks.append(_flow_table(found.flows))
    return Section(
        "Every zoning is scored on the same trips: those with both ends in a zone of each. Chance "
        "is the same trip ends paired at random, and distance is the same ends paired so that "
        "trips keep their lengths. The k-means rival is the best of several starts on half of the "
        "trips. Changes are chosen on that half too, and their gain is measured on the other. "
        "Intervals take the trips to be independent, so they leave out change from day to day.",
        blocks,
        [f"Borders are simplified by 3 m, and counts under {FEWEST_TRIPS} trips are withheld."],
    )


def _against(found: ZoningScores, row: _Row, first: _Row) -> Statement:
    """Set a zoning against the first, and allow for their numbers and sizes of zones."""
    name, other = row["zoning"], first["zoning"]
    kept, kept_first = _told_apart(row["self_containment"], first["self_containment"])
    headline = sentence = (
        f"The {_zones_of(row)} {_keep(row)} {kept} of {_trips(found)}, where the "
        f"{_zones_of(first)} {_keep(first)} {kept_first}."
    )
    if row["zones_with_trips"] != first["zones_with_trips"]:
        sentence += (
            " Fewer zones tend to keep more, however they are drawn: chance alone would give "
            f"{_by_chance(row):.0%} and {_by_chance(first):.0%}, which leaves a modularity of "
            f"{_written(row['modularity'], SCORE)} against {_written(first['modularity'], SCORE)}."
        )
        because = (
            "The number of zones sways modularity too, so this does not say which is better drawn "
            "for its number. For that, see each against k-means."
        )
        said = Statement(sentence, None, because, headline=headline)
    else:
        lead = found.comparisons.set_index(["zoning", "against"]).loc[name].loc[other]
        trust = _lead(lead, "modularity", max(row["modularity"], first["modularity"]))
        better = name if lead["modularity"] > 0 else other
        verdict = "neither is clearly better" if trust is Trust.NONE else f"{better} is better"
        sentence += (
            f" Allowing for the sizes of their zones, {verdict}: modularity is "
            f"{_written(row['modularity'], SCORE)} against {_written(first['modularity'], SCORE)}."
        )
        because = f"The difference in modularity is {_interval(lead, 'modularity', _SIGNED_SCORE)}."
        headline += f" Allowing for the sizes of their zones, {verdict}."
        said = Statement(sentence, trust, because, headline=headline)
    return _if_fitted(_if_fitted(said, row), first)


def _structure(found: ZoningScores, row: _Row) -> Statement:
    """Say what a zoning keeps, against chance and distance."""
    kept, by_chance = _told_apart(row["self_containment"], _by_chance(row))
    sentence = (
        f"The {_zones_of(row)} {_keep(row)} {kept} of {_trips(found)}, against {by_chance} by "
        "chance"
    )
    because = (
        f"Modularity is {_interval(row, 'modularity', SCORE)}. The shortfall of crossings against "
        f"distance alone is {_interval(row, 'beyond_distance', _FINE_PERCENT)}: a clear "
        f"{FAIR_BORDERS.value:.0%} is fair, and {SOLID_BORDERS.value:.0%} is solid."
    )
    if row["zones_with_trips"] == 1:
        return Statement(f"All the trips scored lie in one zone of {row['zoning']}.", None, "")
    if pd.isna(row["evidence"]):
        because = f"Modularity is {_interval(row, 'modularity', SCORE)}."
        return _if_fitted(Statement(f"{sentence}.", None, because), row)
    if pd.isna(row["structure"]):
        advice = "For a fair test, score them on trips of other dates."
        said = _if_fitted(Statement(f"{sentence}.", Trust.WEAK, because), row)
        return said._replace(sentence=f"{said.sentence} {advice}")
    meaning = explain(cast(StructureScores, row.to_dict()), "areas")
    above_chance = _clear(row["modularity"], row["modularity_high"], 0) is not Trust.NONE
    if row["structure"] == "none" and above_chance:
        meaning = "That is too little beyond chance to call them usable zones."
        if row["modularity"] < 0:
            meaning = "Trips leave their zone even more often than chance would have it."
    if row["structure"] != "none" and row["beyond_distance"] < 1:
        by_distance = 1 - (1 - row["self_containment"]) / (1 - row["beyond_distance"])
        sentence += f" and {max(by_distance, 0):.{kept.count('.')}%} by distance alone"
    trust = Trust(row["evidence"])
    said = Statement(f"{sentence}. {meaning}", trust, because, headline=f"{sentence}.")
    return _if_fitted(said, row)


def _against_kmeans(row: _Row) -> list[Statement]:
    """Say whether a zoning beats as many k-means zones, unless neither holds anything."""
    ours, theirs, lead = row["modularity"], row["kmeans_modularity"], row["over_kmeans"]
    if (
        max(ours, theirs) < _LEAST_MODULARITY
        or not row["over_kmeans_high"] > row["over_kmeans_low"]
    ):
        return []
    trust = _lead(row, "over_kmeans", max(ours, theirs))
    if trust is Trust.NONE or (ours > theirs) != (lead > 0):
        trust, verdict = Trust.NONE, "not clearly better or worse than"
    else:
        verdict = "better than" if lead > 0 else "worse than"
    because = (
        "On trips that k-means has not seen, the difference is "
        f"{_interval(row, 'over_kmeans', _SIGNED_SCORE)}. It counts from {_LEAST_LEAD:.0%} of the "
        "higher score, and may come from the sizes of the zones as well as from their borders."
    )
    if (used := row["zones_with_trips"]) < row["zones"]:
        because += f" Only {used:,} of the {row['zones']:,} zones have scored trips."
    sentence = (
        f"At keeping trips beyond chance, the zones of {row['zoning']} are {verdict} {used:,} "
        f"zones drawn by nearness alone (k-means): modularity is {_written(ours, SCORE)} against "
        f"{_written(theirs, SCORE)}."
    )
    return [_if_fitted(Statement(sentence, trust, because), row)]


def _changes(found: ZoningScores, row: _Row) -> list[Statement]:
    name = row["zoning"]
    changes = found.changes[found.changes["zoning"] == name].head(_MOST_CHANGES_TOLD)
    if found.summary["parameters"]["quick"] or not found.summary["parameters"]["changes"]:
        return []
    if changes.empty:
        sentence = f"No merge, move or split of one zone was found that clearly improves {name}."
        return [Statement(sentence, Trust.NONE, "None that was tried gained on unseen trips.")]
    told = [text[0].lower() + text[1:] for text in changes["change"]]
    kept, before = _told_apart(
        row["self_containment"] + changes["self_containment_gain"].sum(), row["self_containment"]
    )
    zones = row["zones"] + changes["kind"].map({"merge": -1, "move": 0, "split": 1}).sum()
    these = "The change that would" if len(told) == 1 else "The changes that would"
    grades = (_clear(gain, high, 0) for gain, high in changes[["gain", "gain_high"]].to_numpy())
    return [
        Statement(
            f"{these} gain most for {name}: {'; '.join(told)}. Modularity would rise from "
            f"{row['modularity']:.3f} to {row['modularity'] + changes['gain'].sum():.3f}, with "
            f"{counted(zones, 'zone')} that keep {kept} of the trips in place of {before}.",
            Trust.weakest(grades),
            "Each was chosen on half of the trips, and its gain measured on the other half. Short "
            "trips can give such a gain, so it shows better zones and not a barrier.",
            headline=f"{these} gain most for {name}: {'; '.join(told)}.",
        )
    ]


def _over_periods(found: ZoningScores, row: _Row) -> list[Statement]:
    if found.periods is None:
        return []
    periods = found.periods[found.periods["zoning"] == row["zoning"]].dropna()
    if len(periods) < 2:
        return []
    least, most = (periods.sort_values("self_containment").iloc[end] for end in (0, -1))
    low, high = _told_apart(least["self_containment"], most["self_containment"])
    sentence = (
        f"The zones of {row['zoning']} keep from {low} of the trips ({least['period']}) "
        f"to {high} ({most['period']})."
    )
    apart = least["self_containment_high"] < most["self_containment_low"]
    return [Statement(sentence, None, f"Their 95% intervals {'do not ' * bool(apart)}overlap.")]


def _coverage(found: ZoningScores) -> Statement:
    """Say how many trips were scored, and how many lie outside each zoning."""
    counts, scores = found.summary["counts"], found.scores
    total, used, alone = counts["trips"], counts["trips_used"], len(scores) == 1
    if not scores["trips_outside"].any():
        where = "the zoning" if alone else "every zoning"
        return Statement(f"All {counted(total, 'trip')} start and end within {where}.", None, "")
    outside = [
        f"{trips:,.0f} ({trips / total:.1%}) outside {name}"
        for name, trips in scores[["zoning", "trips_outside"]].to_numpy()
        if trips
    ]
    return Statement(
        f"Scores rest on the {counted(used, 'trip')} ({used / total:.0%} of all) that start and "
        f"end within {'the zoning' if alone else 'every zoning'}. The others have an end in no "
        f"zone: {listed(outside)}.",
        None,
        "" if alone else "Scored by itself, a zoning that covers more would rest on more trips.",
    )


def _if_fitted(said: Statement, row: _Row) -> Statement:
    """Add that a zoning has seen these trips, and lower the grade."""
    if row["fitted"] == "no":
        return said
    warning = f"The zones of {row['zoning']} {_FITTED[row['fitted']]} their scores."
    return said._replace(sentence=f"{said.sentence} {warning}").at_most(Trust.WEAK, "")


def _lead(row: Any, score: str, higher_modularity: float) -> Trust:
    """Grade a lead in modularity, which must be large enough to matter too."""
    if higher_modularity < _LEAST_MODULARITY:
        return Trust.NONE
    return _clear(row[score], row[f"{score}_high"], _LEAST_LEAD * higher_modularity)


def _clear(value: float, high: float, least: float) -> Trust:
    """Grade a difference by its standard errors, given the high end of its interval."""
    error = (high - value) / ERRORS_IN_INTERVAL
    for trust, threshold in ((Trust.SOLID, SOLID_BORDERS), (Trust.FAIR, FAIR_BORDERS)):
        if abs(value) >= max(least, threshold.standard_errors * error):
            return trust
    return Trust.NONE


def _trips(found: ZoningScores) -> str:
    """Name the trips that a share is of, where they are not all."""
    counts = found.summary["counts"]
    used = counts["trips_used"]
    return "the trips" if used == counts["trips"] else f"the {used:,.0f} trips scored"


def _zones_of(row: _Row) -> str:
    return f"{counted(row['zones'], 'zone')} of {row['zoning']}"


def _keep(row: _Row) -> str:
    return "keeps" if row["zones"] == 1 else "keep"


def _by_chance(row: _Row) -> float:
    return float(row["self_containment"] - row["modularity"])


def _written(value: float, form: str) -> str:
    """Format a number, with no minus sign on a zero."""
    return form.format(value if round(value, 3) else 0)


def _told_apart(one: float, other: float) -> tuple[str, str]:
    """Write two shares, with a decimal if rounding would blur their difference."""
    form = _FINE_PERCENT if abs(one - other) < 0.03 else PERCENT
    return form.format(one), form.format(other)


def _interval(row: Any, score: str, form: str) -> str:
    value, low, high = (_written(row[f"{score}{end}"], form) for end in ("", "_low", "_high"))
    return f"{value} (95% interval {low} to {high})"


def _score_table(scores: pd.DataFrame) -> TableBlock:
    """Put each zoning's k-means rival under it, and each interval beside its score."""
    shown = (_KEPT, _MODULARITY, _BEYOND, _BALANCE)
    own = scores.assign(
        **{
            f"{name}_interval": [
                f"{_written(low, form)} to {_written(high, form)}" if np.isfinite(low) else ""
                for low, high in scores[[f"{name}_low", f"{name}_high"]].to_numpy()
            ]
            for name, _, form, _ in shown
        }
    )
    rivals = (
        scores.dropna(subset="kmeans_modularity")
        .filter(like="kmeans_")
        .rename(columns=lambda name: name.removeprefix("kmeans_"))
    )
    titles = {"zoning": "k-means for " + scores["zoning"], "zones": scores["zones_with_trips"]}
    table = pd.concat([own, rivals.join(pd.DataFrame(titles))]).sort_index(kind="stable")
    return TableBlock(
        "Scores",
        table.assign(beyond_distance=table["beyond_distance"].round(3) + 0),
        [
            _ZONING,
            Column("zones", "Zones", COUNT),
            *(
                each
                for column in shown
                for each in (column, Column(f"{column.name}_interval", "95%"))
            ),
            _COMPACTNESS,
            Column("fitted", "Fitted to these trips"),
        ],
        wide=True,
    )


def _change_table(changes: pd.DataFrame) -> TableBlock:
    return TableBlock(
        "Each change, measured on unseen trips",
        changes.assign(number=changes.groupby("zoning").cumcount() + 1),
        [
            _ZONING,
            Column("number", "No.", COUNT),
            Column("change", "Change"),
            Column("gain", "Modularity", _SIGNED_SCORE),
            Column("gain_low", "At least", _SIGNED_SCORE, "the low end of its 95% interval"),
            Column(
                "self_containment_gain", "Trips kept", _SIGNED_PERCENT, "as a share of all trips"
            ),
        ],
        "No two changes to a zoning touch one zone, so their gains add up. A split keeps fewer "
        "trips, and gains because chance would lose still more.",
        wide=True,
    )


def _zone_table(name: str, zones: pd.DataFrame) -> TableBlock:
    return TableBlock(
        f"The zones of {name}",
        zones.sort_values("trips", ascending=False, kind="stable"),
        [
            Column("zone", "No.", COUNT),
            Column("name", "Name"),
            Column("trips", "Trips", COUNT, "those that start or end in it"),
            Column("share", "Share of trip ends", _FINE_PERCENT),
            Column(
                "self_containment",
                "Self-contained",
                PERCENT,
                "the share of its trip ends whose other end is inside too",
            ),
            Column("area_km2", "Area, km²", TENTHS),
            _COMPACTNESS,
        ],
        folded=True,
        wide=True,
    )


def _flow_table(flows: pd.DataFrame) -> TableBlock:
    between = flows[flows["origin"] != flows["destination"]]
    largest = between.sort_values("trips", ascending=False, kind="stable").groupby("zoning")
    return TableBlock(
        "The largest flows between zones",
        largest.head(_MOST_FLOWS).sort_values("zoning", kind="stable"),
        [
            _ZONING,
            Column("origin_name", "From"),
            Column("dest_name", "To"),
            Column("trips", "Trips", COUNT),
        ],
        folded=True,
        wide=True,
    )
