"""Follows trouble outward from the alert through a large fleet, by a few moments of cheap signals.

It only chooses what to read. The detectors judge, and the wave comes back here if they disagree.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

import numpy as np

from incidents.values.units import Unit, base_of
from incidents.values.window import Window
from integrations.protocol.questions import ReadSignal
from integrations.protocol.source import Source
from integrations.protocol.telemetry import Kind, Series, Signal
from investigations.engine.collect.asking import Asker
from investigations.engine.collect.fleet_map import FleetMap, outward
from investigations.engine.collect.readings import SAMPLES
from investigations.engine.detect.sizes import of_failures, whole_of
from investigations.engine.scene import SourceRecords
from investigations.engine.weights import TRAIL

SPOTS = 6  # steps in the window of a glance
HOPS = 8
AHEAD = 40  # a glance costs so little that it takes in several calls at once
MOST_GLANCED = 150
MOST_ON_THE_TRAIL = 24
MOST_AROUND = 24
MOST_SUSPECTS = 4
MOST_BELOW = 60
MOST_ELSEWHERE = 12
SIGNALS_OF_A_KIND = 2

FAULTS = (Kind.UP, Kind.RESTARTS)
_REQUESTS = (Kind.ERRORS, Kind.SUCCESS, Kind.LATENCY)
_STRAIN = (Kind.CPU, Kind.MEMORY, Kind.DISK, Kind.SATURATION)


@dataclass(frozen=True)
class Near:
    """What is worth reading."""

    suspects: tuple[str, ...] = ()  # these get the histograms and their own calls, too
    services: tuple[str, ...] = ()


class Trail:
    """Through the broad signals of one source."""

    def __init__(
        self, source: Source, signals: Sequence[Signal], asker: Asker, whole: ReadSignal
    ) -> None:
        """`whole` is any question with the wave's window and scope."""
        self.source, self.signals, self._asker = source, signals, asker
        step = whole.step * (SAMPLES // SPOTS)
        self._question = replace(whole, step=step, spot=True)
        self._glanced: set[str] = set()
        self._answered: set[str] = set()
        self._measured: set[str] = set()
        self._stirs: dict[str, float] = {}
        self._broken: set[str] = set()
        self._swept: set[Signal] = set()
        self._passes: set[tuple[Kind, ...]] = set()
        self.is_swept = False

    @property
    def calm(self) -> set[str]:
        return self._answered - self._stirs.keys()

    async def follow(self, fleet: FleetMap, starts: Sequence[str], beside: Sequence[str]) -> None:
        """Down to where the trouble ends, and up through its victims. `beside` get a glance."""
        for _ in range(HOPS):
            down, up = self._down(fleet, starts), self._up(fleet, starts)
            below = self._new(it for name in down for it in (name, *fleet.below(name)))
            above = self._new(it for name in up for it in fleet.above(name))
            names = [
                *islice(outward(below, fleet.below), max(AHEAD, len(below))),
                *islice(outward(above, fleet.above), len(above) + HOPS),
                *beside,
            ]
            if self.is_swept or not (batch := self._new(names)[:MOST_GLANCED]):
                return
            self._glanced.update(batch)
            if not await self._glance((*_REQUESTS, *FAULTS), batch):
                return

    async def sweep(self, faults_only: bool = False) -> None:
        """One pass over the whole fleet. One that failed costs too much to try again."""
        kinds = FAULTS if faults_only else (*_REQUESTS, *FAULTS, *_STRAIN)
        if kinds not in self._passes:
            self._passes.add(kinds)
            self.is_swept |= await self._glance(kinds) and not faults_only

    def near(self, fleet: FleetMap, starts: Sequence[str], wanted: Sequence[str]) -> Near:
        """`starts` are suspects whatever they show, and `wanted` are read whatever they show."""
        stirs = self._stirs
        down = [name for name in self._down(fleet, starts) if name in stirs]
        up = [name for name in self._up(fleet, starts) if name in stirs]
        ends = self._ends(fleet, down)[:MOST_SUSPECTS]
        suspects = list(dict.fromkeys((*starts, *ends)))
        # If the trail is too long to read, the way from the alert to each suspect comes first.
        ways = outward(ends, lambda name: (it for it in fleet.above(name) if it in down))
        trail = list(dict.fromkeys((*ways, *down, *up)))[:MOST_ON_THE_TRAIL]
        services = {*suspects, *trail, *wanted}
        for name in suspects:  # each has its own share, or a hub's callees would take it all
            callees = sorted(
                fleet.below(name), key=lambda it: (it not in stirs, it in self._measured)
            )
            services.update(callees[:MOST_AROUND])
        # Where the detectors see what a glance missed, it can't be trusted with what lies below.
        missed = [name for name in starts[1:] if name not in stirs]
        services.update(islice(outward(missed, fleet.below), MOST_AROUND))
        if self.is_swept:  # the cause may show in nothing that a glance sees
            services.update(islice(outward(starts[:1], fleet.below), MOST_BELOW))
        services.update(self._elsewhere(fleet, starts, services))
        return Near(tuple(sorted(suspects)), tuple(sorted(services)))

    def _elsewhere(self, fleet: FleetMap, starts: Sequence[str], near: set[str]) -> list[str]:
        """Trouble that no trail leads to. Mere symptoms there are most likely another incident."""
        found = [
            name
            for name in self._stirs
            if name not in near and (self.is_swept or name in self._broken or name not in fleet)
        ]
        linked = set(outward(starts, fleet.below)) if found else set()
        ends = self._ends(fleet, found)
        return sorted(ends, key=lambda it: it in fleet and it not in linked)[:MOST_ELSEWHERE]

    def _ends(self, fleet: FleetMap, names: Iterable[str]) -> list[str]:
        """Those with no trouble below them, the worst first. In a ring of calls, all of them."""
        worst = sorted(names, key=lambda name: (-self._stirs[name], name))
        ends = [
            name
            for name in worst
            if name in self._broken or self._stirs.keys().isdisjoint(fleet.below(name))
        ]
        return ends or worst

    def _down(self, fleet: FleetMap, starts: Sequence[str]) -> list[str]:
        return list(outward(starts, lambda name: filter(self._passes_on, fleet.below(name))))

    def _up(self, fleet: FleetMap, starts: Sequence[str]) -> list[str]:
        hurt = (it for it in self._down(fleet, starts) if it in starts or it in self._stirs)
        return list(
            outward(hurt, lambda name: (it for it in fleet.above(name) if it in self._stirs))
        )

    def _passes_on(self, name: str) -> bool:
        is_seen = self.is_swept or name in self._glanced
        return name in self._stirs or (is_seen and name not in self._measured)

    def _new(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(names) if name not in self._glanced]

    async def _glance(self, kinds: Collection[Kind], services: Sequence[str] = ()) -> bool:
        """False unless every signal was answered."""
        signals = [it for it in self._cheap(kinds) if it not in self._swept]
        readings = await self._ask(signals, services)
        found = [series for reading in readings if reading for series in reading.records]
        if self._question.spot and 0 < max((len(it.times) for it in found), default=0) < SPOTS / 2:
            self._question = _of_a_short_history(self._question, found)
            readings = await self._ask(signals, services)
        if not services:
            self._swept.update(it for it, read in zip(signals, readings, strict=True) if read)
        heard: set[str] = set()
        silent: set[str] = set()
        for signal, reading in zip(signals, readings, strict=True):
            for series in (it for it in reading.records if len(it.times)) if reading else ():
                (heard if self._note(signal, series) else silent).add(series.service)
        for name in silent:
            # An idle service has no error rate, but still has its other signals.
            self._stir(name, TRAIL.silent if name in heard else math.inf, name not in heard)
        if all(readings) and Kind.ERRORS in kinds:
            self._answered.update(services or self._measured)
        return all(readings)

    async def _ask(
        self, signals: Sequence[Signal], services: Sequence[str]
    ) -> list[SourceRecords[Series] | None]:
        named = replace(self._question, services=tuple(sorted(services)))
        return await asyncio.gather(
            *(self._asker.ask(self.source, replace(named, signal=it)) for it in signals)
        )

    def _cheap(self, kinds: Collection[Kind]) -> list[Signal]:
        taken: Counter[Kind] = Counter()
        signals = []
        for signal in self.signals:
            # What callers see of a service that measures nothing is read once it is near.
            is_second_hand = signal.outbound or signal.name.startswith("callers_")
            if signal.kind in kinds and not (is_second_hand or signal.shared):
                taken[signal.kind] += 1
                signals += [signal.stand_in or signal] * (taken[signal.kind] <= SIGNALS_OF_A_KIND)
        return signals

    def _note(self, signal: Signal, series: Series) -> bool:
        """False if the series has ended."""
        window, step = self._question.window, self._question.step
        *earlier, now = _spots(series)
        if signal.kind in _REQUESTS and earlier:
            self._measured.add(series.service)
        if series.times[-1] < window.end.timestamp() - max(step / 2, TRAIL.lately):
            return False
        is_young = series.times[0] > window.end.timestamp() - TRAIL.young
        early = earlier[: 1 if is_young else len(earlier) // 2 + 1]
        if size := _worsening(signal, sorted(early), now):
            self._stir(series.service, size, signal.kind in FAULTS)
        return True

    def _stir(self, name: str, size: float, is_broken: bool) -> None:
        self._stirs[name] = size + self._stirs.get(name, 0.0)
        self._broken.update([name] * is_broken)


def _of_a_short_history(question: ReadSignal, found: Sequence[Series]) -> ReadSignal:
    end = question.window.end
    seconds = end.timestamp() - min(it.times[0] for it in found if len(it.times)) + question.step
    window = Window.ending(end, timedelta(seconds=seconds))
    return replace(question, window=window, step=float(seconds // (4 * SPOTS)), spot=False)


def _spots(series: Series) -> list[float]:
    """A source may give every sample where a few were asked for."""
    if len(series.values) <= 2 * SPOTS:
        return list(series.values.tolist())
    lately = int((series.times > series.times[-1] - TRAIL.lately).sum())
    parts = [*np.array_split(series.values[:-lately], SPOTS), series.values[-lately:]]
    return [float(part.mean()) for part in parts if len(part)]


def _worsening(signal: Signal, early: list[float], now: float) -> float:
    """0 to 1: how much worse it is than early on. It errs towards yes. `early` is in order."""
    base, factor = base_of(signal.unit)
    if signal.kind is Kind.UP:
        usual = early[len(early) // 2] if early else 0.0
        return 1 - now / usual if 0 <= now < usual else 0.0
    if signal.kind is Kind.SUCCESS:
        whole = whole_of(signal, max(now, *early, 0))
        now, early = 1 - now / whole, sorted(1 - value / whole for value in early)
        base, factor = Unit.RATIO, 1.0
    if not early and signal.kind not in (Kind.ERRORS, Kind.SUCCESS, Kind.RESTARTS):
        return 0.0
    usual = max(0.0, early[-2 if len(early) > 2 else -1]) if early else 0.0  # one spike is let off
    if now <= usual * (TRAIL.slower if signal.kind is Kind.LATENCY else TRAIL.more):
        return 0.0
    if signal.kind in (Kind.ERRORS, Kind.SUCCESS) and base is Unit.RATIO:
        added = (now - usual) * factor
        return of_failures(added) if added >= TRAIL.fewest_failures else 0.0
    return (1 - usual / now) * (TRAIL.strain if signal.kind in _STRAIN else 1.0)
