"""Finds out what a server can tell, and remembers it for a while."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cache, cached_property

from incidents.technologies import Technology
from integrations import urgency
from integrations.prometheus import unknown
from integrations.prometheus.api import PrometheusApi
from integrations.prometheus.components import Stack, find_stack
from integrations.prometheus.inventory import (
    LOOKBACK,
    Inventory,
    add_native_histograms,
    scrape_intervals,
    take_inventory,
)
from integrations.prometheus.naming import SubjectLabels
from integrations.prometheus.plan import (
    KNOWN_METRICS,
    POD_INFO,
    POD_OWNER,
    QueryPlan,
    make_plan,
    metrics_of,
)
from integrations.prometheus.request_conventions import conventions_of
from integrations.prometheus.shapes import Shape, shapes_of
from integrations.safeguards.reply_cache import Recent
from integrations.urgency import SharedRead, Urgency

MAX_METRICS = 300
FRESH_SECONDS = 20.0
# A large fleet is looked over again by the map's refresh, and by an alert only if that has stopped.
_RENEWED_SECONDS = 240.0
_LARGE_FRESH_SECONDS = 900.0
_PATIENCE_SECONDS = 0.5  # for a refresh, before the stale findings are served
_USABLE_SECONDS = 24 * 3600.0
_MAX_NATIVE = 40
_MAX_KEPT = 6


@dataclass(frozen=True)
class Discovered:
    at: float
    inventory: Inventory
    plan: QueryPlan
    intervals: Mapping[str, float]
    stack: Stack
    lists: Recent = field(default_factory=Recent)  # a large fleet's, each read once

    @cached_property
    def labels_of(self) -> Callable[[str], set[str]]:
        return cache(self.inventory.labels_of)

    @cached_property
    def shapes(self) -> Callable[[str, SubjectLabels], list[Shape]]:
        return cache(lambda metric, subject: shapes_of(self.inventory.matching(metric), subject))


async def discover(
    api: PrometheusApi,
    at: float,
    technologies: Mapping[str, Technology],
    earlier: Discovered | None = None,
) -> Discovered:
    """What an `earlier` discovery found is built on, so that far less is read."""
    names = set(await api.metric_names(at - LOOKBACK, at))
    present, unclaimed = await asyncio.to_thread(_sorted_out, names, technologies)
    conventions = [each for name in present for each in conventions_of(technologies[name])]
    known = KNOWN_METRICS.union((POD_INFO, POD_OWNER), *map(metrics_of, conventions))
    others = [name for name in unclaimed if name not in known]
    wanted = [*sorted(names & known), *others]
    labels = [
        label for name in present for it in technologies[name].requests for label in it.labels
    ]
    inventory = await take_inventory(
        api, at, wanted, MAX_METRICS, labels, earlier.inventory if earlier else None
    )
    maybe_native = [name for name in wanted[:MAX_METRICS] if unknown.may_be_native(name)]
    await add_native_histograms(api, at, maybe_native[:_MAX_NATIVE], inventory)
    plan = await asyncio.to_thread(make_plan, inventory, others, conventions)
    clocks = {recipe.clock for measure in plan.listed for recipe in measure.recipes if recipe.clock}
    clocks.update(marks[0] for marks in present.values())
    timed = earlier.intervals if earlier else {}
    intervals, stack = await asyncio.gather(
        scrape_intervals(api, at, clocks - timed.keys(), inventory.native),
        find_stack(api, at, {name: technologies[name] for name in present}, present),
    )
    return Discovered(at, inventory, plan, {**timed, **intervals}, stack)


def _sorted_out(
    names: set[str], technologies: Mapping[str, Technology]
) -> tuple[dict[str, list[str]], list[str]]:
    """The metrics that mark each technology in use, and the unclaimed ones worth a look."""
    marks = {name: each.marks_among(names) for name, each in technologies.items()}
    present = {name: found for name, found in marks.items() if found}
    owners = [technologies[name] for name in present]
    rest = unknown.worth_a_look(names)
    return present, [name for name in rest if not any(each.owns(name) for each in owners)]


class Discovery:
    """What was found for one moment serves later moments too, and never an earlier one."""

    def __init__(self, api: PrometheusApi, technologies: Mapping[str, Technology]) -> None:
        self._api = api
        self._technologies = technologies
        self._kept: dict[float, tuple[Discovered, float]] = {}  # with when it was found
        self._running: dict[float, SharedRead[Discovered]] = {}

    async def current(self, at: float) -> Discovered:
        """Refreshes stale findings, and serves them meanwhile if that is slow."""
        kept = self._latest(at)
        if kept and self._is_fresh(kept, at):
            return kept
        refresh = self._refresh(at)
        if kept is None:
            return await refresh.result(or_abandon=False)
        task = refresh.task
        await asyncio.wait([task], timeout=0 if kept.plan.is_large else _PATIENCE_SECONDS)
        return task.result() if task.done() and not task.exception() else kept

    async def renewed(self, at: float) -> Discovered:
        """For those who are in no hurry."""
        kept = self._latest(at)
        if kept and kept.plan.is_large and at - kept.at > _RENEWED_SECONDS:
            return await self._refresh(at).result(or_abandon=False)
        return await self.current(at)

    async def knowing(self, signal: str | None, at: float) -> Discovered:
        """The signals of one wave were listed a moment ago, and don't each wait for a refresh."""
        kept = self._latest(at)
        if kept and self._is_fresh(kept, at):
            return kept
        for later, _ in self._kept.values():
            # To compare a few suspects with yesterday, a large fleet is not looked over again.
            if later.at > at and later.plan.is_large and signal and later.plan.measure(signal):
                return later
        refresh = self._refresh(at)
        knows = kept and (signal is None or kept.plan.measure(signal))
        return kept if kept and knows else await refresh.result(or_abandon=False)

    async def close(self) -> None:
        running = [each.task for each in self._running.values()]
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await asyncio.gather(*(found.lists.close() for found, _ in self._kept.values()))

    def _latest(self, at: float) -> Discovered | None:
        earlier = [moment for moment in self._kept if 0 <= at - moment <= _USABLE_SECONDS]
        return self._kept[max(earlier)][0] if earlier else None

    def _is_fresh(self, kept: Discovered, at: float) -> bool:
        if kept.plan.is_large:
            return at - kept.at <= _LARGE_FRESH_SECONDS
        # Samples can arrive late, so even the same moment is looked at again.
        age = time.monotonic() - self._kept[kept.at][1]
        return at - kept.at <= FRESH_SECONDS and age <= 15 * FRESH_SECONDS

    def _refresh(self, at: float) -> SharedRead[Discovered]:
        for moment, refresh in self._running.items():
            if 0 <= at - moment <= FRESH_SECONDS:
                return refresh
        kept = self._latest(at)
        with urgency.of(Urgency.BACKGROUND) if kept and kept.plan.is_large else nullcontext():
            self._running[at] = SharedRead(lambda: self._discover(at))
        return self._running[at]

    async def _discover(self, at: float) -> Discovered:
        kept = self._latest(at)
        # Each hour starts afresh, so that nothing stale is handed on for ever.
        is_recent = kept and kept.plan.is_large and kept.at // LOOKBACK == at // LOOKBACK
        try:
            found = await discover(self._api, at, self._technologies, kept if is_recent else None)
        finally:
            del self._running[at]
        self._kept.pop(at, None)
        self._kept[at] = (found, time.monotonic())
        if len(self._kept) > _MAX_KEPT:
            del self._kept[next(iter(self._kept))]
        return found
