"""Runs the built-in checks on a scene, and keeps only what the later steps need of it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from incidents.alerts.alert import Alert
from incidents.diagnosis.diagnosis import Gap
from integrations.protocol.telemetry import Kind, Signal
from investigations.engine.clue import Clue
from investigations.engine.detect.alerts import also_firing, with_subjects
from investigations.engine.detect.exporters import with_exporters
from investigations.engine.detect.rollouts import Reported, distinct_changes, without_side_effects
from investigations.engine.detect.shifts import middle
from investigations.engine.detect.tidying import tidy
from investigations.engine.detectors import (
    DETECTORS,
    cluster_events,
    cluster_faults,
    database_faults,
    failure_modes,
    stated_causes,
)
from investigations.engine.rank.call_graph import CallGraph
from investigations.engine.scene import Origin, Scene, SourceRecords
from investigations.engine.weights import SERIES

logger = logging.getLogger(__name__)

Check = Callable[[Scene], Iterable[Clue]]
REQUEST_KINDS = (Kind.LATENCY, Kind.ERRORS, Kind.SUCCESS)


@dataclass(frozen=True)
class Vital:
    """A measure of how a service serves its requests, and where it stands now."""

    signal: Signal
    origin: Origin
    value: float


@dataclass(frozen=True, kw_only=True)
class Examination:
    as_of: datetime
    alerted_at: float
    service: str | None
    alerts: Sequence[Alert]
    cleared: frozenset[str]
    graph: CallGraph
    vitals: dict[str, list[Vital]]
    traffic: dict[str, float]  # all in one unit
    traced: set[str]
    changes: Sequence[Reported]  # the newest first
    clues: Sequence[Clue]
    gaps: Sequence[Gap] = ()
    pointed_to: Sequence[str] = ()
    serving: frozenset[str] = frozenset()
    measured: frozenset[str] = frozenset()  # all of which any source said anything
    well: Mapping[str, Clue] = field(default_factory=dict)  # none of its failure modes holds
    context: Sequence[Clue] = ()  # worth knowing, though it points at nobody
    unread: Sequence[str] = ()  # components that could hold the cause, and were too many to read
    is_partial: bool = False  # some metrics are missing, and the cause may be among them
    left_out: frozenset[str] = frozenset()  # of a large fleet, those whose metrics were not read
    unjudged: frozenset[str] = frozenset()  # those of them that no glance found well
    is_large: bool = False
    alerting_elsewhere: frozenset[str] = frozenset()  # of a large fleet, in other incidents only
    earlier: "Examination | None" = None  # as of the last moment of a fault that has eased
    recovery: Clue | None = None  # in such an earlier one, what shows that it has

    @property
    def calm(self) -> frozenset[str]:
        return self.left_out - self.unjudged

    @property
    def alerting(self) -> list[str]:
        names = (self.service, *(alert.service for alert in self.alerts))
        return list(dict.fromkeys(filter(None, names)))

    def is_below_most_alerts(self, service: str) -> bool:
        """In a storm, the alert that came first may have nothing to do with the rest."""
        if len(alerting := self.alerting) <= 2:
            return False
        return len(set(self.graph.dependents(service)).intersection(alerting)) > len(alerting) / 2


def examine(scene: Scene) -> Examination:
    scene = tidied(with_subjects(scene))
    clues, gaps = [], [*cluster_faults.unread(scene), *database_faults.unread(scene)]
    for name, check in DETECTORS.items():
        try:
            clues += run(name, check, scene)
        except Exception as error:
            gaps.append(broken(name, error))
    changes = distinct_changes(scene.changes)
    clues = without_side_effects(stated_causes.as_measured(with_exporters(clues, scene)), changes)
    return Examination(
        as_of=scene.as_of,
        alerted_at=scene.alerted_at,
        service=scene.service,
        alerts=scene.alerts,
        cleared=scene.cleared,
        pointed_to=scene.pointed_to,
        graph=scene.derived(CallGraph.of).with_links(links_in(clues)),
        vitals=_vitals(scene),
        traffic=scene.traffic,
        traced={service for _, tree in scene.span_trees for service, _ in tree.operations},
        changes=changes,
        clues=clues,
        gaps=gaps,
        serving=scene.serving,
        left_out=scene.left_out,
        unjudged=scene.left_out - scene.calm,
        is_large=scene.is_large,
        alerting_elsewhere=_alerting_elsewhere(scene),
        measured=_measured(scene),
        well=failure_modes.well(scene),
        context=[*also_firing(scene), *cluster_events.notes(scene)],
    )


def links_in(clues: Iterable[Clue]) -> list[tuple[str, str]]:
    return [(clue.witness, clue.service) for clue in clues if clue.witness]


def tidied(scene: Scene) -> Scene:
    return replace(scene, metrics=tidy(scene.metrics))


def run(name: str, check: Check, scene: Scene) -> list[Clue]:
    return [replace(clue, check=name) for clue in check(scene) if clue.strength > 0]


def broken(name: str, error: BaseException) -> Gap:
    logger.error("Check %s failed", name, exc_info=error)
    return Gap(source=f"check {name}", reason=f"failed ({type(error).__name__})")


def _measured(scene: Scene) -> frozenset[str]:
    readings: list[SourceRecords[Any]] = [*scene.logs, *scene.spans, *scene.cluster_events]
    readings += [*scene.cluster_faults, *scene.databases]
    readings += [reading for _, reading in scene.technologies]
    found = [*(it.series for it in scene.metrics), *(it.records for it in readings)]
    return frozenset(each.service for records in found for each in records)


def _alerting_elsewhere(scene: Scene) -> frozenset[str]:
    others = (it for found in scene.other_alerts for it in found.records if scene.is_large)
    own = {scene.service, *(alert.service for alert in scene.alerts)}
    return frozenset(it.service for it in others if it.service and it.service not in own)


def _vitals(scene: Scene) -> dict[str, list[Vital]]:
    vitals = defaultdict(list)
    for metric in scene.metrics:
        if metric.signal.kind in REQUEST_KINDS and not metric.signal.outbound:
            for series in metric.current():
                now = middle(series.values[-SERIES.latest_samples :])
                vitals[series.service].append(Vital(metric.signal, metric.origin, now))
    return dict(vitals)
