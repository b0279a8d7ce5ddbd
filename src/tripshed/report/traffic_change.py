"""The report's sentences, map and tables on change in traffic."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tripshed.comparison.findings import Comparison
from tripshed.comparison.matching import Verdict
from tripshed.comparison.traffic import LEAST_CHANGE, SHARE, SPEED
from tripshed.core.words import counted, listed
from tripshed.plot.history import STEP, records, step_name
from tripshed.plot.style import COUNT
from tripshed.plot.traffic_change import (
    LINK,
    MEASURE,
    MEASURES,
    StreetHistory,
    change_map,
)
from tripshed.report.blocks import Block, Column, MapBlock, Statement, TableBlock, Trust, Where
from tripshed.report.change_grades import of_change, of_no_change, resting_on

METHOD = (
    "Each direction of each street is tested on its share of the fleet's trips, and on its speed. "
    "A difference must exceed the variation from trip to trip and from day to day, with a margin "
    f"for the number of streets tested, and be at least {LEAST_CHANGE:.0%}."
)
_MOST_LISTED = 60


def statements(history: StreetHistory) -> list[Statement]:
    """Say in which steps traffic changed, and name the clearest changes of the greatest step."""
    *steps, overall = history.steps
    greatest = max(steps or [overall], key=lambda step: step.changes)
    if overall.changes and not greatest.changes:
        greatest = overall
    return [*([_on_steps(history, steps)] if steps else []), *_on_step(history, greatest)]


def block(found: Comparison, history: StreetHistory) -> Block:
    """Lay out the map, with a table of the clearest changes for each step and measure."""
    return MapBlock(change_map(found, history), list(_tables(history)))


def _on_steps(history: StreetHistory, steps: list[Any]) -> Statement:
    words = history.words
    span = words.of_steps(steps)
    changed = [step for step in steps if step.verdict == Verdict.CHANGED]
    unclear = sum(step.verdict == Verdict.UNCLEAR for step in steps)
    if changed:
        how_many = len(changed) if len(changed) < len(steps) else "each"
        sentence = f"Traffic {words.changed} in {how_many} of {span}."
        trust = Trust.weakest(of_change(_strength(history, step)) for step in changed)
    else:
        sentence = f"Traffic shows no {words.change} beyond the noise in any of {span}."
        grades = (said.trust for step in steps for said in _on_step(history, step))
        trust = Trust.weakest(grade for grade in grades if grade)
    because = f"This is the grade of the least clear of those {words.step}s."
    because += f" Too few trips leave {counted(unclear, words.step)} unjudged." * (unclear > 0)
    said = Statement(sentence, trust, because)
    return resting_on(said, "routes", history.evidence, changed or steps)


def _strength(history: StreetHistory, step: Any) -> float:
    """Return how many times its threshold the clearest change of a step is."""
    multiples = [history.tested(step, measure)["strength"].max() for measure in MEASURES]
    return float(pd.Series([*multiples, abs(step.speed_change) / step.speed_threshold]).max())


def _on_step(history: StreetHistory, step: Any) -> list[Statement]:
    said = [*_on_measure(history, step, SHARE), *_on_city_speed(history, step)]
    said += _on_measure(history, step, SPEED)
    if not said:
        sentence = (
            f"Traffic may or may not have {history.words.changed} {history.words.span(step)}."
        )
        said = [Statement(sentence, Trust.WEAK, "No street has enough trips to show.")]
    return [resting_on(each, "routes", history.evidence, [step]) for each in said]


def _on_measure(history: StreetHistory, step: Any, measure: str) -> Iterator[Statement]:
    tested, changed = history.tested(step, measure), history.changed(step, measure)
    if tested.empty:
        return
    words = history.words
    noun = "share of the fleet's trips" if measure == SHARE else "speed"
    typical = (tested["threshold"] / tested[["value_before", "value_after"]].max(axis=1)).median()
    because = (
        f"Of {counted(len(tested), 'street')} tested, counting each direction, the median one "
        f"had to differ by {typical:.0%}."
    )
    if changed.empty:
        sentence = f"No street's {noun} {words.changed} beyond the noise {words.span(step)}."
        yield Statement(sentence, of_no_change(typical), because)
        return
    by_sign = {True: changed[changed["ratio"] > 1], False: changed[changed["ratio"] < 1]}
    sides = {words.moved(step, up=up): streets for up, streets in by_sign.items() if len(streets)}
    tally = listed(
        f"{verb} on {counted(len(streets), 'street')}" for verb, streets in sides.items()
    )
    named = {verb: records(streets.head(1))[0] for verb, streets in sides.items()}
    clearest = "; ".join(
        f"on {street.label} it {verb} "
        + words.values(_value(street.value_before, measure), _value(street.value_after, measure))
        for verb, street in named.items()
    )
    when = {MEASURE: [MEASURES[measure][0]], STEP: [step_name(step)]}
    yield Statement(
        f"{words.opening(step)}, the {noun} {tally}. Most clearly, {clearest}.",
        of_change(min(each.strength for each in named.values())),
        because,
        Where.of(LINK, *(each.street_id for each in named.values()), when=when),
    )


def _on_city_speed(history: StreetHistory, step: Any) -> Iterator[Statement]:
    words = history.words
    if (multiple := abs(step.speed_change) / step.speed_threshold) > 1:
        sentence = (
            f"{words.opening(step)}, the overall speed on the same streets "
            f"{words.moved(step, up=step.speed_change > 0)} by {abs(step.speed_change):.0%}."
        )
        because = f"Chance could move it by {step.speed_threshold:.0%}."
        yield Statement(sentence, of_change(multiple), because)


def _value(value: float, measure: str) -> str:
    return "almost none" if pd.isna(value) else MEASURES[measure][1].format(value)


def _tables(history: StreetHistory) -> Iterator[TableBlock]:
    words = history.words
    for step in history.steps:
        for measure, (option, form) in MEASURES.items():
            changed = history.changed(step, measure)
            columns = (
                Column("label", "Street"),
                Column("value_before", step.before, form),
                Column("value_after", step.after, form),
                Column("fewest", "Trips", COUNT, "behind the figure, where there are fewer"),
            )
            fewest = changed[["trips_before", "trips_after"]].min(axis=1, skipna=False)
            yield TableBlock(
                f"{words.opening(step)}, the {option.lower()} {words.changed} on "
                + counted(len(changed), "street"),
                changed.assign(fewest=fewest).head(_MOST_LISTED),
                columns,
                caption=f"The {_MOST_LISTED} clearest are listed." * (len(changed) > _MOST_LISTED),
                link=LINK,
                key="street_id",
                when={MEASURE: [option], STEP: [step_name(step)]},
            )
