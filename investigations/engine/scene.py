"""Everything that the sources said, as the checks see it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

from incidents.alerts.alert import Alert
from incidents.services.changes import Change
from incidents.services.service_map import Component, Placement, ServiceCall
from incidents.technologies import Technology
from incidents.values.window import Window
from integrations.protocol.context import ClusterEvent, ClusterFault
from integrations.protocol.databases import DatabaseState
from integrations.protocol.telemetry import Kind, LogLine, Series, Signal, Span
from investigations.engine.detect.log_templates import TemplatedLine, entries_of
from investigations.engine.detect.shifts import step_of
from investigations.engine.detect.span_trees import SpanTree
from investigations.engine.weights import SERIES

R = TypeVar("R")


@dataclass(frozen=True)
class Origin:
    """The query behind some records."""

    source: str
    query: str
    window: Window
    link: str | None = None
    partial: bool = False
    guessed: bool = False  # partial, though nothing was lost


@dataclass(frozen=True)
class SourceRecords(Generic[R]):
    origin: Origin
    records: Sequence[R]


@dataclass(frozen=True)
class Metric:
    origin: Origin
    signal: Signal
    series: Sequence[Series]

    def current(self, missed: int = 0) -> list[Series]:
        """The series that go on, having missed no more than so many of the latest samples."""
        newest = max((float(series.times[-1]) for series in self.series), default=0.0)
        return [
            series
            for series in self.series
            if (quiet := newest - series.times[-1]) == 0
            or quiet < (missed + 1) * max(step_of(series), SERIES.scrape_lag)
        ]


@dataclass(frozen=True, kw_only=True)
class Scene:
    as_of: datetime
    service: str | None  # the one that alerted
    alerts: Sequence[Alert] = ()
    cleared: frozenset[str] = frozenset()  # services that a responder has ruled out
    pointed_to: tuple[str, ...] = ()  # those that one wants examined, the latest first
    metrics: Sequence[Metric] = ()
    alert_series: Sequence[SourceRecords[Series]] = ()
    logs: Sequence[SourceRecords[LogLine]] = ()
    spans: Sequence[SourceRecords[Span]] = ()
    changes: Sequence[SourceRecords[Change]] = ()
    cluster_events: Sequence[SourceRecords[ClusterEvent]] = ()
    cluster_faults: Sequence[SourceRecords[ClusterFault]] = ()
    databases: Sequence[SourceRecords[DatabaseState]] = ()
    calls: Sequence[SourceRecords[ServiceCall]] = ()
    placements: Sequence[SourceRecords[Placement]] = ()
    components: Mapping[str, Component] = field(default_factory=dict)
    technologies: Sequence[tuple[Technology, SourceRecords[Series]]] = ()
    other_alerts: Sequence[SourceRecords[Alert]] = ()  # those that fire outside this incident
    is_large: bool = False  # the fleet was read near the alert, and not whole
    left_out: frozenset[str] = frozenset()  # of a large fleet, those whose metrics were not read
    calm: frozenset[str] = frozenset()  # those of them in which a glance saw no trouble

    @property
    def alerted_at(self) -> float:
        return min([self.as_of, *(alert.started_at for alert in self.alerts)]).timestamp()

    def derived(self, derive: Callable[["Scene"], R]) -> R:
        """Worked out once, however many checks need it."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(R, self._derived[derive])

    @cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    @cached_property
    def traffic(self) -> dict[str, float]:
        """What each service serves now, all in one unit."""
        served = (
            m for m in self.metrics if m.signal.kind is Kind.TRAFFIC and not m.signal.outbound
        )
        widest = max((metric.series for metric in served), key=len, default=())
        return {
            series.service: float(series.values[-SERIES.latest_samples :].mean())
            for series in widest
        }

    @cached_property
    def serving(self) -> frozenset[str]:
        """Those whose requests are measured. A colon marks a signal that was only guessed at."""
        kinds = (Kind.LATENCY, Kind.ERRORS, Kind.SUCCESS)
        own = (m for m in self.metrics if m.signal.kind in kinds and ":" not in m.signal.name)
        return frozenset(series.service for metric in own for series in metric.series)

    @cached_property
    def span_trees(self) -> list[tuple[Origin, SpanTree]]:
        return [(reading.origin, SpanTree(reading.records)) for reading in self.spans]

    @cached_property
    def log_entries(self) -> list[tuple[Origin, list[TemplatedLine]]]:
        return [(reading.origin, entries_of(reading.records)) for reading in self.logs]
