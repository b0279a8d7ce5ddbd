"""The report's sentences on a comparison: whether each analysis changed, and where most."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from tripshed.comparison.findings import Comparison
from tripshed.comparison.matching import EventKind, Verdict
from tripshed.core.words import counted
from tripshed.plot.history import STEP, History, between, histories, records, step_name
from tripshed.plot.traffic_change import StreetHistory
from tripshed.report import traffic_change
from tripshed.report.blocks import Statement, Trust, Where
from tripshed.report.change_grades import of_change, of_no_change, resting_on

# Independent samples do not agree this closely by chance, however noisy their halves are.
_SLIGHT_DIFFERENCE = 0.1
_SOLID_POINTS, _FAIR_POINTS = 0.04, 0.1
_MOST_EVENTS, _HEADLINES = 3, 4
_RESIZED = (EventKind.GREW, EventKind.SHRANK, EventKind.APPEARED, EventKind.VANISHED)


def statements(found: Comparison) -> list[Statement]:
    """Say for each analysis whether it changed, and name its greatest changes."""
    each, streets = histories(found), StreetHistory.of(found)
    most = max(_HEADLINES // (len(each) + bool(streets)), 1)
    said = []
    for history in each:
        said += _with_headlines(list(_on_groups(history)), most)
        said += _with_headlines(list(_on_conformance(history)), 1)
    return said + (_with_headlines(traffic_change.statements(streets), most) if streets else [])


def _with_headlines(said: list[Statement], most: int) -> list[Statement]:
    """Choose the statements that may open the report, those that name a place first."""
    chosen = sorted(said, key=lambda each: not (each.where and each.where.groups))[:most]
    return [each._replace(headline=each.sentence) if each in chosen else each for each in said]


def _on_groups(history: History) -> Iterator[Statement]:
    if history.groups.empty:
        because = "There may be none, or too few trips to find them."
        yield Statement(f"No {history.words.period} has any {history.kind}.", Trust.WEAK, because)
        return
    *steps, overall = records(history.steps)
    yield _on_steps(history, steps) if steps else _on_step(history, overall)
    yield from (_on_event(history, event) for event in _greatest(history))
    if steps and overall.verdict == Verdict.CHANGED:
        yield _on_step(history, overall)


def _resting_on(said: Statement, history: History, steps: list[Any]) -> Statement:
    return resting_on(said, history.kind, history.evidence, steps)


def _where(history: History, step: Any, *numbers: int) -> Where:
    return Where.of(history.link * bool(numbers), *numbers, when={STEP: [step_name(step)]})


def _on_step(history: History, step: Any) -> Statement:
    words, span = history.words, history.words.span(step)
    because = f"They differ by {_against(step)}."
    if step.verdict == Verdict.UNCLEAR:
        sentence = f"{history.title} may or may not have {words.changed} {span}."
        said = Statement(sentence, Trust.WEAK, step.reason)
    elif step.verdict == Verdict.WITHIN_NOISE:
        said = _of_no_change(history, span, because, step)
    else:
        places = between(history.events, step.before, step.after)["changed"].sum()
        ending = f", in {counted(places, 'pattern' if history.kind == 'patterns' else 'place')}"
        ending = ending if places else f", but no one {history.noun} stands out"
        sentence = f"{history.title} {words.changed} {span}{ending}."
        said = Statement(sentence, _of_step(history, step), because + _but_in_places(history, step))
    return _resting_on(said._replace(where=_where(history, step)), history, [step])


def _on_steps(history: History, steps: list[Any]) -> Statement:
    words, span = history.words, history.words.of_steps(steps)
    changed = [step for step in steps if step.verdict == Verdict.CHANGED]
    judged = [step for step in steps if step.verdict != Verdict.UNCLEAR]
    unclear = len(steps) - len(judged)
    doubts = f" The table says why {counted(unclear, words.step)} cannot be judged." * (unclear > 0)
    if not changed:
        if 2 * unclear >= len(steps):
            sentence = f"{history.title} are too noisy to show a {words.change} in any of {span}."
            return _resting_on(Statement(sentence, Trust.WEAK, doubts.strip()), history, steps)
        noisiest = max(judged, key=lambda step: step.threshold)
        because = f"In the noisiest {words.step} they differ by {_against(noisiest)}.{doubts}"
        worst = noisiest._replace(difference=max(step.difference for step in judged))
        span = f"in {len(judged) if unclear else 'any'} of {span}"
        return _resting_on(_of_no_change(history, span, because, worst), history, judged)
    how_many = len(changed) if len(changed) < len(steps) else "each"
    most = max(changed, key=lambda step: step.difference - step.noise)
    sentence = (
        f"{history.title} {words.changed} in {how_many} of {span}"
        f"{', most of all' if len(changed) > 1 else ':'} {words.span(most)}."
    )
    because = f"Those two differ by {_against(most)}.{_but_in_places(history, most)}{doubts}"
    said = Statement(sentence, _of_step(history, most), because, _where(history, most))
    trust = Trust.weakest(_of_step(history, step) for step in changed)
    said = said.at_most(trust, f"But another {words.step} is less clear.")
    return _resting_on(said, history, changed)


def _but_in_places(history: History, changed: Any) -> str:
    if changed.difference > changed.threshold:
        return ""
    return f" That alone could be chance, but some {history.kind} differ far more."


def _greatest(history: History) -> list[Any]:
    """Return the greatest events that changed, each about other groups."""
    changed = history.events[history.events["changed"]]
    about = pd.Series([history.members(event)[0].lineage for event in records(changed)], dtype=int)
    return records(changed[~about.duplicated().to_numpy()].head(_MOST_EVENTS))


def _on_event(history: History, event: Any) -> Statement:
    words, members = history.words, history.members(event)
    subject, happened = history.told(event, "“{}”")
    noun = history.kind if len(members) > 1 else history.noun
    sentence = f"{words.opening(event)}, the {noun} {subject} {happened}"
    if event.event in _RESIZED:
        shares = words.values(history.share(event.share_before), history.share(event.share_after))
        sentence += f", {shares} of {history.whole}"
    because = f"There they differ by {_against(event)}."
    if history.kind == "patterns" and event.threshold < 1:
        factor = (1 + event.threshold) / (1 - event.threshold)
        because = f"To count, one share had to be over {factor:.2f} times the other."
    trust = of_change(event.difference / event.threshold)
    said = Statement(f"{sentence}.", trust, because, _where(history, event, event.number))
    if pd.notna(own := getattr(members[0], "evidence", None)):
        said = said.at_most(Trust(str(own)), f"But the evidence for this {history.noun} is {own}.")
    return _resting_on(said, history, [event])


def _on_conformance(history: History) -> Iterator[Statement]:
    """Tell the greatest rise and fall beyond the noise, or else that there is none."""
    if history.progress is None or "conformance_change" not in history.steps:
        return
    steps = history.steps.dropna(subset="conformance_change")
    steps = steps.sort_values("conformance_change", key=abs, ascending=False, kind="stable")
    changed = steps[steps["conformance_verdict"] == Verdict.CHANGED]
    told = changed.groupby(changed["conformance_change"] > 0).head(1)
    for step in records(told if len(told) else steps.head(1)):
        said = _on_conformance_in(history, history.progress, step)
        if told.empty and len(steps) > 1:
            others = f"No {history.words.step} shows a clear {history.words.change} in it."
            said = said._replace(sentence=f"{said.sentence} {others}")
        limit = Trust.WEAK if _on_step(history, step).trust is Trust.WEAK else Trust.SOLID
        yield _resting_on(said, history, [step]).at_most(limit, "But the districts are uncertain.")


def _on_conformance_in(history: History, progress: pd.DataFrame, step: Any) -> Statement:
    words, change, threshold = history.words, step.conformance_change, step.conformance_threshold
    before, after = progress.set_index("period")["conformance"][[step.before, step.after]]
    subject = f"{words.opening(step)}, conformance with the plan"
    moved = f"{words.moved(step, up=change > 0)} {words.values(f'{before:.1%}', f'{after:.1%}')}"
    sentence = f"{subject} {moved if f'{before:.1%}' != f'{after:.1%}' else f'was {after:.1%}'}"
    because = f"Chance alone could move it by {100 * threshold:.1f} percentage points."
    if step.conformance_verdict == Verdict.UNCLEAR:
        sentence += ", which need not be the city's doing."
        return Statement(sentence, Trust.WEAK, step.conformance_reason)
    if step.conformance_verdict == Verdict.WITHIN_NOISE:
        trust = Trust.of(-threshold, fair=-_FAIR_POINTS, solid=-_SOLID_POINTS)
        return Statement(f"{sentence}, which is within the noise.", trust, because)
    return Statement(f"{sentence}.", of_change(abs(change) / threshold), because)


def _against(row: Any) -> str:
    against = f"{row.difference:.0%}, against noise of {row.noise:.0%}"
    return f"{against} and a threshold of {row.threshold:.0%}" if row.threshold > 0 else against


def _of_step(history: History, step: Any) -> Trust:
    """Grade a step that changed, as a whole or in one of its groups."""
    events = between(history.events, step.before, step.after)
    rows = [step, *records(events[events["changed"]])]
    return of_change(pd.Series([row.difference / row.threshold for row in rows]).max())


def _of_no_change(history: History, span: str, because: str, row: Any) -> Statement:
    title, change, trust = history.title, history.words.change, of_no_change(row.threshold)
    if trust is Trust.WEAK and row.difference < _SLIGHT_DIFFERENCE:
        return Statement(f"{title} barely differ {span}.", Trust.FAIR, because)
    if trust is Trust.WEAK:
        return Statement(f"{title} are too noisy to show a {change} {span}.", trust, because)
    return Statement(f"{title} show no {change} beyond the noise {span}.", trust, because)
