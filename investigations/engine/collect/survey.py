"""The first look, which is coarse: at all of a small fleet, and near the alert in a large one."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import Any

from incidents.technologies import Technology
from incidents.values.window import Window
from integrations.protocol import questions
from integrations.protocol.context import ListClusterEvents, ListClusterFaults
from integrations.protocol.databases import ReadDatabases
from integrations.protocol.source import Source
from integrations.protocol.telemetry import SMALL_FLEET, Signal
from investigations.engine.collect.asking import Asker
from investigations.engine.collect.fleet_map import FleetMap, cropped, outward
from investigations.engine.collect.readings import LONGEST, SAMPLES, Readings, pointed_to
from investigations.engine.collect.trail import MOST_BELOW, Near, Trail
from investigations.engine.collect.widening import Onward, Reach
from investigations.engine.scene import Scene
from investigations.inquiry import Inquiry

METRICS_BEFORE_ALERT = timedelta(hours=1)
EVENTS_BEFORE_ALERT = timedelta(minutes=30)
LOG_LINES = 20_000
TRACES = 1_000
MOST_ALERTING = 10
MOST_CHANGED = 5
MOST_BESIDE = 40
MOST_ADDED = 150  # to the trail, in all rounds of a wave
# Shares of the patience for which one step waits on another.
FOR_A_LIST = 0.05
FOR_THE_MAP = 0.15

_Errand = asyncio.Task[None]


def survey_step(window: Window) -> float:
    return float(round(window.length.total_seconds() / SAMPLES / 30) * 30)


class Survey:
    def __init__(
        self, inquiry: Inquiry, asker: Asker, technologies: Mapping[str, Technology]
    ) -> None:
        self._inquiry, self._asker, self._technologies = inquiry, asker, technologies
        self.readings = Readings(inquiry, asker, technologies)
        self.window = self._since_before_alert(METRICS_BEFORE_ALERT)
        self.step = survey_step(self.window)
        self._alerting = tuple(filter(None, [inquiry.service]))
        self._suspects = list(filter(None, (inquiry.service, *pointed_to(inquiry))))
        self._mentioned: list[str] = []
        self.heard_of: set[str] = set()  # by memories and checks, which read for themselves
        self._listing: list[_Errand] = []
        self._mapping: list[_Errand] = []
        self._trails: dict[Trail, _Errand] = {}  # with the latest approach along each
        self._near: dict[Trail, Near] = {}
        self._mapped: tuple[object, FleetMap] = (None, FleetMap(()))
        self._reach: Reach = "near"
        self._is_whole = False  # logs and the like are not narrowed

    def start(self) -> None:
        window, scope, sources = self.window, self._inquiry.scope, self._inquiry.sources
        for source in sources:
            if source.answers(questions.ListSignals) and source.answers(questions.ReadSignal):
                self._listing.append(self._asker.start(self._read_signals(source)))
            self._mapping.append(self._asker.start(self._read_components(source)))
        kinds = (questions.ListCalls, questions.ListChanges, questions.ListAlerts)
        self._mapping += self._ask_all(kind(window=window, scope=scope) for kind in kinds)
        self._ask_all(self._of_the_alert())
        self._asker.start(self._read_all_if_small())

    @property
    def is_approaching(self) -> bool:
        """Some of what is near the alert, in a large fleet, is still to be read."""
        return not all(errand.done() for errand in self._trails.values())

    def widen(self, onward: Onward) -> None:
        """In a large fleet, reads around new suspects, and farther while nothing explains."""
        new = [name for name in onward.suspects if name not in self._suspects]
        self._suspects += new
        mentioned = [name for name in onward.mentioned if name not in self._mentioned]
        del mentioned[MOST_ADDED - len(self._mentioned) :]
        self._mentioned += mentioned
        reach = max(self._reach, onward.reach, key=("near", "faults", "fleet").index)
        if new or mentioned or reach != self._reach:
            self._reach = reach
            for trail, earlier in self._trails.items():
                self._trails[trail] = self._asker.start(self._approach(trail, earlier))

    def scene(self) -> Scene:
        """What has been answered so far."""
        scene = self.readings.scene()
        if not self._trails:
            return scene
        calm = set().union(*(trail.calm for trail in self._trails))
        return cropped(scene, self._map(), self.readings.services_read(), calm, self.heard_of)

    def _since_before_alert(self, lead: timedelta) -> Window:
        as_of = self._inquiry.as_of
        alerted = min([as_of, *(alert.started_at for alert in self._inquiry.alerts)])
        return Window.ending(as_of, min(as_of - alerted + lead, LONGEST))

    def _ask_all(self, asked: Iterable[questions.Question[Any]]) -> list[_Errand]:
        return [
            self._asker.start(self.readings.read(source, question))
            for question in asked
            for source in self._inquiry.sources
            if source.answers(type(question))
        ]

    def _of_the_alert(self) -> Iterable[questions.Question[Any]]:
        window, scope = self.window, self._inquiry.scope
        yield ListClusterFaults(window=window, scope=scope, near=self._alerting)
        yield ReadDatabases(window=window, scope=scope)
        for alert in self._inquiry.alerts[:1]:
            yield questions.ReadAlert(
                window=window,
                scope=scope,
                name=alert.name,
                labels=tuple(sorted(alert.labels.items())),
                url=alert.url,
                step=self.step,
            )

    def _placements(self, services: tuple[str, ...] = ()) -> questions.ListPlacements:
        scope = self._inquiry.scope
        return questions.ListPlacements(
            window=self.window, scope=scope, services=services, near=self._alerting
        )

    def _of_signal(self, signal: Signal, services: tuple[str, ...] = ()) -> questions.ReadSignal:
        scope, step = self._inquiry.scope, self.step
        return questions.ReadSignal(
            window=self.window, scope=scope, signal=signal, step=step, services=services
        )

    async def _read_signals(self, source: Source) -> None:
        question = questions.ListSignals(window=self.window, scope=self._inquiry.scope)
        listed = await self._asker.ask(source, question)
        signals = listed.records if listed else ()
        is_large = any(signal.is_broad for signal in signals)
        broad = [it for it in signals if is_large and (it.is_broad or it.outbound or it.stand_in)]
        for signal in signals:
            if signal not in broad:
                self._asker.start(self.readings.read(source, self._of_signal(signal)))
        if broad:
            trail = Trail(source, broad, self._asker, self._of_signal(broad[0]))
            self._trails[trail] = self._asker.start(self._approach(trail))

    async def _read_components(self, source: Source) -> None:
        question = questions.ListComponents(window=self.window, scope=self._inquiry.scope)
        await self.readings.read(source, question)
        self._read_technologies()

    async def _read_all_if_small(self) -> None:
        await self._asker.briefly(self._listing, FOR_A_LIST)
        if not self._trails:
            self._is_whole = True
            self._ask_all([self._placements()])
            self._read_the_rest()

    def _services_near(self) -> tuple[str, ...]:
        return tuple(sorted({name for near in self._near.values() for name in near.services}))

    def _read_the_rest(self) -> None:
        """Logs, traces, the cluster's events and the technology files."""
        scope, recent = self._inquiry.scope, self._since_before_alert(EVENTS_BEFORE_ALERT)
        # A fault may show in the logs of a service whose metrics look well.
        below = islice(outward(self._suspects[:1], self._map().below), MOST_BELOW)
        services = () if self._is_whole else tuple(sorted({*self._services_near(), *below}))
        self._ask_all(
            [
                ListClusterEvents(
                    window=self.window, scope=scope, services=services, near=self._alerting
                ),
                questions.ReadLogs(window=recent, scope=scope, limit=LOG_LINES, services=services),
                questions.ReadSpans(window=recent, scope=scope, limit=TRACES, services=services),
            ]
        )
        self._read_technologies()

    def _read_technologies(self) -> None:
        sources = {source.name: source for source in self._inquiry.sources}
        near = self._services_near()
        for listed in self.readings.of(questions.ListComponents):
            users = defaultdict(set)
            for component in listed.records:
                for name in component.technologies:
                    users[name].add(component.name)
            for name in sorted(users.keys() & self._technologies.keys()):
                is_whole = self._is_whole or len(users[name]) <= SMALL_FLEET
                services = () if is_whole else tuple(it for it in near if it in users[name])
                question = questions.ReadTechnology(
                    window=self.window,
                    scope=self._inquiry.scope,
                    technology=name,
                    step=self.step,
                    services=services,
                )
                if is_whole or services:
                    self._asker.start(self.readings.read(sources[listed.origin.source], question))

    def _map(self) -> FleetMap:
        found = [self.readings.of(it) for it in (questions.ListCalls, questions.ListPlacements)]
        if self._mapped[0] != found:
            self._mapped = (found, FleetMap.of(*found))
        return self._mapped[1]

    def _latest(self, kind: type, moment: str) -> list[str]:
        records = [each for found in self.readings.of(kind) for each in found.records]
        records.sort(key=lambda each: (getattr(each, moment), each.service or ""), reverse=True)
        return list(dict.fromkeys(each.service for each in records if each.service))

    def _unmapped(self, fleet: FleetMap) -> list[str]:
        listed = (each for it in self.readings.of(questions.ListComponents) for each in it.records)
        return sorted({it.name for it in listed if it.kind == "service" and it.name not in fleet})

    async def _approach(self, trail: Trail, earlier: _Errand | None = None) -> None:
        """Finds what is near the trouble, and reads it."""
        if earlier:
            await asyncio.wait([earlier])
        else:
            await self._asker.briefly(self._mapping, FOR_THE_MAP)
        fleet, suspects = self._map(), list(self._suspects)
        if not any(name in fleet for name in suspects):
            self._reach = "fleet"
        changed = self._latest(questions.ListChanges, "at")
        alerting = dict.fromkeys(filter(None, (it.service for it in self._inquiry.alerts)))
        wanted = [*list(alerting)[:MOST_ALERTING], *changed[:MOST_CHANGED], *self._mentioned]
        beside = [*wanted, *self._latest(questions.ListAlerts, "started_at")[:MOST_BESIDE]]
        beside += changed[:MOST_BESIDE]
        if self._reach == "fleet":
            self._is_whole = True
            await trail.sweep()
        elif self._reach == "faults":
            beside += self._unmapped(fleet)
            await trail.sweep(faults_only=True)
        await trail.follow(fleet, suspects, beside)
        if (near := trail.near(fleet, suspects, wanted)) != self._near.get(trail):
            await self._asker.briefly(self._check_links(trail.source, near.suspects), FOR_A_LIST)
            await trail.follow(fleet := self._map(), suspects, beside)
            self._near[trail] = near = trail.near(fleet, suspects, wanted)
        reads = [self._asker.start(read) for read in self._reads_of(trail, near)]
        self._read_the_rest()
        await asyncio.gather(*reads)

    def _check_links(self, source: Source, suspects: tuple[str, ...]) -> Sequence[_Errand]:
        """The map may be minutes old, and the fault may have come with a new call."""
        if not suspects:
            return ()
        lately = Window.ending(self._inquiry.as_of, timedelta(minutes=5))
        calls = questions.ListCalls(window=lately, scope=self._inquiry.scope, services=suspects)
        errands = self._ask_all([self._placements(suspects)])
        return [*errands, self._asker.start(self.readings.read(source, calls))]

    def _reads_of(self, trail: Trail, near: Near) -> Iterable[Coroutine[Any, Any, None]]:
        for signal in trail.signals:
            services = near.suspects if signal.outbound else near.services
            reads = [(signal.stand_in or signal, services)]
            if signal.stand_in and not signal.outbound:
                reads.append((signal, near.suspects))
            for each, its_services in reads:
                if its_services:
                    yield self.readings.read(trail.source, self._of_signal(each, its_services))
