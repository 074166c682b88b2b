"""Which split the rows of a table call for. docs/splits.md gives the rules."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import SplitChoice
from foldwise.steps.data.dependence.entities import MOSTLY, Entities, candidate_entities
from foldwise.steps.data.dependence.gaps import Gap, Gauge
from foldwise.steps.data.dependence.order import MANY_PERIODS, telling_orders, time_columns
from foldwise.steps.data.dependence.sample import Sampler
from foldwise.steps.data.series import find_series
from foldwise.steps.data.splitters.blocks import blocks_of
from foldwise.steps.data.splitters.copies import Copies

INDEPENDENT = SplitChoice(
    kind="random", reason="No entity, copy, date or order makes a random split too easy."
)
FEWEST_ROWS, MANY_YEARS = 50, 10
MOST_ENTITIES_MEASURED, MOST_TIMES_MEASURED = 2, 2
# How many times the random split's loss a stricter split must reach.
SLIGHTLY, CLEARLY, MUCH = 1.02, 1.12, 1.3
# How much more of the target's variance it must leave unexplained.
NARROW, WIDE = 0.02, 0.08
# The standard errors that suffice where the groups are plainly entities.
LIKELY = 1.65
FEW_ENTITIES, SOME_ENTITIES, MANY_ENTITIES = 20, 60, 150


@dataclass(frozen=True)
class Found:
    choice: SplitChoice
    gap: Gap
    is_plain: bool = False


def infer_split(
    rows: Rows, target: Target, features: list[str]
) -> tuple[SplitChoice, SplitChoice | None]:
    """The split to cut, and a second to score where the data leaves two uses plausible."""
    if len(rows) < FEWEST_ROWS or not features:
        return INDEPENDENT, None
    return _Inference(Sampler(rows, target, features)).choose()


class _Inference:
    """Each structure is measured when the choice first depends on it."""

    def __init__(self, sampler: Sampler) -> None:
        self.sampler, self.table, self.gauge = sampler, sampler.rows.table, Gauge(sampler)

    def choose(self) -> tuple[SplitChoice, SplitChoice | None]:
        entities, grouped = self.entities or (None, None)
        are_units = is_plain = False
        if entities and grouped:
            is_known = entities.are_runs or entities.are_named
            are_units = _are_units(entities) and (is_known or grouped.gap.exceeds(1, WIDE))
            is_glaring = len(entities.traits) > 1 and grouped.gap.exceeds(MUCH, 3 * WIDE)
            are_units |= is_glaring and entities.count >= SOME_ENTITIES
            is_plain = entities.own_the_target and _are_no_outcome(entities)
        panel = self._panel(entities) if entities else None
        # The neighbours in a series are near-copies too.
        if not (are_units or is_plain or panel) and (copies := self.copies):
            is_wide = copies.gap.exceeds(MUCH, 2 * WIDE) or copies.gap.exceeds(2 * MUCH, WIDE)
            if is_wide or copies.is_plain:
                entities, grouped, is_plain = None, copies, True
            grouped = grouped or copies
        later = self.later
        if grouped and is_plain and not (later and _is_worse(later, grouped)):
            return grouped.choice, None
        if later and not (grouped and are_units and self._is_explained_by(later, grouped)):
            return later.choice, None
        if panel:
            return panel, None
        if grouped and are_units:
            return grouped.choice, INDEPENDENT
        other = max(filter(None, [grouped, self.blocks]), key=lambda f: f.gap.strict, default=None)
        if other is None:
            return INDEPENDENT, None
        reason = f"Two uses are plausible, and both are scored. {other.choice.reason}"
        return SplitChoice(kind="random", reason=reason), other.choice

    @cached_property
    def entities(self) -> tuple[Entities, Found] | None:
        candidates = [each for each in candidate_entities(self.sampler) if _could_be_new(each)]
        for each in candidates[:MOST_ENTITIES_MEASURED]:
            gap = self.gauge.across_groups(each.rows, each.groups, each.is_label or each.is_code)
            if gap.exceeds(*_needed_gap(each)):
                return each, Found(self._by_entity(each, gap), gap)
        return None

    def _by_entity(self, entities: Entities, gap: Gap) -> SplitChoice:
        what = " and ".join(f"'{name}'" for name in entities.by)
        what = f"{entities.count:,} {'runs' if entities.is_counter else 'values'} of {what}"
        seen = f"The rows of each of the {what} are alike"
        if entities.own_the_target:
            seen = f"'{self.sampler.target.name}' is the same within each of the {what}"
        return SplitChoice(
            kind="runs" if entities.is_counter else "group",
            by=entities.by,
            reason=f"{seen}: for new ones {gap}.",
        )

    @cached_property
    def copies(self) -> Found | None:
        copies = Copies.find(self.table, self.sampler.features)
        # Where there are hardly more sets than classes, the sets are the classes.
        if copies is None or copies.sets < 4 * len(self.sampler.target.classes):
            return None
        order = np.argsort(self.sampler.draws[copies.sample], kind="stable")
        rows, labels = copies.sample[order], copies.labels[order]
        gap = self.gauge.across_groups(rows, labels)
        if not gap.exceeds(*((SLIGHTLY, WIDE / 2) if copies.are_tight else (MUCH, WIDE))):
            return None
        reason = f"Many rows are near-copies of others: with copies kept together {gap}."
        return Found(SplitChoice(kind="copies", reason=reason), gap, copies.are_tight)

    @cached_property
    def times(self) -> list[str]:
        return time_columns(self.table)[:MOST_TIMES_MEASURED]

    @cached_property
    def later(self) -> Found | None:
        for name in self.times:
            times, samples = self.sampler.numbers(name), [self.sampler.any_rows]
            if len(times) > 2 * len(samples[0]):
                # Scattered rows show a drift, and only neighbours show what soon fades.
                order = np.argsort(self.sampler.codes(name) + self.sampler.draws)
                samples.append(self.sampler.stretches(order))
            for rows in samples:
                gap = self.gauge.across_time(rows, times[rows])
                if gap.exceeds(CLEARLY, WIDE / 2 if self.sampler.target.classes else NARROW / 4):
                    reason = f"Later rows by '{name}' are harder: on them {gap}."
                    return Found(SplitChoice(kind="time", by=(name,), reason=reason), gap)
        return None

    def _is_explained_by(self, later: Found, grouped: Found) -> bool:
        """Whether later rows are harder only because they are of new entities."""
        assert self.entities is not None
        entities, (time,) = self.entities[0], later.choice.by
        is_dated = self._is_date(time) and (entities.is_counter or self._recur(entities, time))
        return not (is_dated or _is_worse(later, grouped))

    def _is_date(self, time: str) -> bool:
        """A few numbered periods, such as the waves of a survey, are repeats of a measurement."""
        cells = self.table[time]
        if cells.dtype.kind == "M":
            return True
        are_years = cells.dropna().between(1800, 2200).all()
        return bool(cells.nunique() >= (MANY_YEARS if are_years else MANY_PERIODS))

    def _recur(self, entities: Entities, time: str) -> bool:
        """Whether most of the newest rows are of entities that were seen before."""
        times = pd.Series(self.sampler.numbers(time)[entities.rows])
        start = times.quantile(0.8, interpolation="higher")
        firsts = times.groupby(entities.groups).transform("min")
        return bool((firsts[times >= start] < start).mean() > 0.5)

    def _panel(self, entities: Entities) -> SplitChoice | None:
        for time in self.times:
            if not self._is_date(time) or not self._recur(entities, time):
                continue
            series = find_series(self.table, time)
            if series or _are_units(entities):
                names = " and ".join(f"'{name}'" for name in series or entities.by)
                who = (
                    "The same entities"
                    if entities.is_counter and not series
                    else f"Values of {names}"
                )
                reason = f"{who} recur over '{time}', so the table is a panel."
                return SplitChoice(kind="time", by=(time,), reason=reason)
        return None

    @cached_property
    def blocks(self) -> Found | None:
        for by, places in telling_orders(self.sampler):
            rows = self.sampler.stretches(places.argsort())
            gap = self.gauge.across_groups(rows, blocks_of(places)[rows])
            if gap.exceeds(CLEARLY, WIDE / 2):
                where = f"by '{by[0]}'" if by else "in the file"
                reason = f"Rows that are neighbours {where} are alike: on other stretches {gap}."
                return Found(SplitChoice(kind="blocks", by=by, reason=reason), gap)
        return None


def _is_worse(one: Found, other: Found) -> bool:
    return one.gap.strict > CLEARLY * other.gap.strict


def _are_many(entities: Entities) -> bool:
    return entities.count >= FEW_ENTITIES


def _are_no_outcome(entities: Entities) -> bool:
    """A few dozen labels that settle the target may be codes of the outcome, which is a leak."""
    if entities.are_runs or entities.are_named or entities.traits:
        return _are_many(entities) or (entities.is_label and len(entities.traits) > 1)
    return entities.count >= SOME_ENTITIES


def _could_be_new(entities: Entities) -> bool:
    """A few values, or stock phrases, with nothing else in common are an ordinary category."""
    if entities.are_phrases and not entities.traits:
        return False
    return (
        _are_many(entities) or len(entities.traits) > 1 or entities.are_named or entities.are_runs
    )


def _needed_gap(entities: Entities) -> tuple[float, ...]:
    """The less the groups look like entities, the more they must cost to count."""
    is_known = entities.are_runs or entities.are_named
    if len(entities.by) > 1 and not is_known:
        return (
            (CLEARLY, WIDE / 2) if len(entities.by) == 2 and entities.traits else (MUCH, 2 * WIDE)
        )
    if entities.repeated < MOSTLY:
        return MUCH, NARROW
    if is_known and _are_units(entities) and not entities.own_the_target:
        return SLIGHTLY, NARROW / 4, LIKELY
    is_likely = entities.traits or entities.are_named or entities.own_the_target
    return CLEARLY if is_likely else MUCH, NARROW


def _are_units(entities: Entities) -> bool:
    """Whether the groups are many, small and known by more than their effect, as people are."""
    if not _are_many(entities) or entities.largest > 2 / FEW_ENTITIES:
        return False
    if entities.are_runs or (entities.are_named and entities.traits):
        return True
    if entities.traits:
        return entities.count >= (SOME_ENTITIES if entities.is_label else MANY_ENTITIES)
    return entities.are_named and entities.count >= SOME_ENTITIES
