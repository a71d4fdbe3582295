"""Lets incidents share what they have read, so that each wave reads only what is new.

What was read is kept in memory, within one allowance for all incidents. Whatever has been dropped,
or was lost in a restart, is simply read whole again.
"""

import math
from collections import Counter, OrderedDict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from incidents.values.window import Window
from integrations.protocol.questions import (
    CountLogs,
    Question,
    ReadAlert,
    ReadExports,
    ReadLogs,
    ReadSignal,
    ReadSpans,
    ReadTechnology,
)
from integrations.protocol.source import Answer, Reader, Source, SourceError
from integrations.protocol.telemetry import LogLine, Series, Span
from integrations.safeguards.sharing import SAME_MOMENT, UnderWay, ends_just_before, timeless

MAX_BYTES = 64 * 2**20
# Telemetry arrives late, so the last stretch of an answer is always read again.
SETTLING = timedelta(minutes=2)

_SERIES_QUESTIONS = (ReadSignal, ReadAlert, ReadTechnology, ReadExports, CountLogs)
_SAMPLE_QUESTIONS = (ReadLogs, ReadSpans)
_BY_SERVICE = (ReadSignal, CountLogs)  # an answer for more services holds the one for fewer
_KEPT_FOR_OTHERS = timedelta(hours=1)  # before the window, for incidents that began earlier
_LEAST_OF_A_SAMPLE = 0.8  # a shorter part of one would be too thin
_THINNEST = 0.25  # of its limit: a smaller sample had little to draw from, until the fault began
_MOST_OF_A_KIND = 200
_RECORD_BYTES, _LABEL_BYTES, _READ_BYTES = 500, 150, 2_000


@dataclass(frozen=True, eq=False)
class _Kept:
    services: frozenset[str]  # empty: all
    window: Window
    answer: Answer[Any]
    # Joining again and again within one step would push the seam's two sides ever further apart.
    can_grow: bool = True


class EarlierReads:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._by_kind: dict[Hashable, list[_Kept]] = {}
        self._by_use: OrderedDict[_Kept, tuple[Hashable, int]] = OrderedDict()
        self._under_way = UnderWay[_Kept]()
        self._max_bytes, self.bytes = max_bytes, 0
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by source, and how it was read

    def continued(self, source: Source) -> Source:
        return source.wrapped(partial(self._ask, source.name))

    async def _ask(self, source: str, read: Reader, question: Question[Any]) -> Answer[Any]:
        if not isinstance(question, (*_SERIES_QUESTIONS, *_SAMPLE_QUESTIONS)):
            return await read(question)
        what = timeless(question)
        kind = (source, replace(what, services=()) if isinstance(what, _BY_SERVICE) else what)
        same, wanted = (kind, _services(question)), question.window
        covers = partial(_covers, question)

        def is_as_good(window: Window) -> bool:
            return covers(window) and ends_just_before(window, wanted)

        is_at_hand = self._best(kind, question) or self._under_way.find(same, is_as_good)
        if not is_at_hand and (older := self._under_way.find(same, covers)):
            with suppress(SourceError):  # its failure says little of now
                await older.result()
        kept = self._best(kind, question)
        if kept and ends_just_before(kept.window, wanted):
            outcome = "shared"
        elif shared := self._under_way.find(same, is_as_good):
            outcome, kept = "shared", await shared.result()
        else:
            outcome = "continued" if kept else "whole"
            reading = partial(self._read, kind, kept, read, question)
            kept = await self._under_way.start(same, wanted, reading).result()
        self.outcomes[source, outcome] += 1
        return _part(kept, question)

    def _best(self, kind: Hashable, question: Question[Any]) -> _Kept | None:
        """One that answers the question as it is, or else the newest that can be continued."""
        services, wanted = _services(question), question.window
        usable = [
            (is_fresh, each)
            for each in self._by_kind.get(kind, ())
            if each.services == services or _holds(each, services)
            if _covers(question, each.window)
            if (is_fresh := ends_just_before(each.window, wanted)) or _can_grow(each, question)
        ]
        if not usable:
            return None
        _, best = max(usable, key=lambda it: (it[0], it[1].window.end))
        self._by_use.move_to_end(best)
        return best

    async def _read(
        self, kind: Hashable, earlier: _Kept | None, read: Reader, question: Question[Any]
    ) -> _Kept:
        if earlier:
            kept = await _grown(earlier, read, question)
        else:
            answer = await read(question)
            can_grow = not (isinstance(question, _SERIES_QUESTIONS) and _has_twins(answer.records))
            kept = _Kept(_services(question), question.window, answer, can_grow)
        for each in list(self._by_kind.get(kind, ())):
            if _replaces(kept, each) or (each is earlier and _succeeds(kept, each, question)):
                self._drop(each)
        self._keep(kind, kept)
        return kept

    def _keep(self, kind: Hashable, kept: _Kept) -> None:
        answer = kept.answer
        size = _READ_BYTES + len(answer.query) + len(answer.link or "")
        size += sum(map(_size, answer.records))
        if size > self._max_bytes:
            return
        of_its_kind = self._by_kind.setdefault(kind, [])
        of_its_kind.append(kept)
        self._by_use[kept] = (kind, size)
        self.bytes += size
        if len(of_its_kind) > _MOST_OF_A_KIND:
            self._drop(of_its_kind[0])
        while self.bytes > self._max_bytes:
            self._drop(next(iter(self._by_use)))

    def _drop(self, kept: _Kept) -> None:
        kind, size = self._by_use.pop(kept)
        self.bytes -= size
        self._by_kind[kind].remove(kept)
        if not self._by_kind[kind]:
            del self._by_kind[kind]


def _services(question: Question[Any]) -> frozenset[str]:
    return frozenset(getattr(question, "services", ()))


def _holds(kept: _Kept, services: frozenset[str]) -> bool:
    is_wider = not kept.services or kept.services >= services
    return bool(services) and is_wider and not kept.answer.partial


def _covers(question: Question[Any], known: Window) -> bool:
    """Whether it holds the start of the question's window."""
    wanted = question.window
    if isinstance(question, _SAMPLE_QUESTIONS) and (
        known.end - wanted.start < _LEAST_OF_A_SAMPLE * known.length
        or wanted.end < known.end - SETTLING
    ):
        return False
    return known.start - SAME_MOMENT <= wanted.start < min(known.end, wanted.end) - SETTLING


def _can_grow(kept: _Kept, question: Question[Any]) -> bool:
    if isinstance(question, _SAMPLE_QUESTIONS):
        # A sample grows with each continuation, so now and then it is drawn afresh.
        return _drawn(kept.answer.records) < 2 * question.limit
    return kept.can_grow and not kept.answer.partial


def _replaces(new: _Kept, old: _Kept) -> bool:
    spans_it = new.window.start <= old.window.start and old.window.end <= new.window.end
    return new.services == old.services and spans_it and (new.can_grow or not old.can_grow)


def _succeeds(new: _Kept, old: _Kept, question: Question[Any]) -> bool:
    """A window that slides leaves nothing behind. A sample may still be another incident's."""
    is_series = isinstance(question, _SERIES_QUESTIONS)
    return is_series and new.can_grow and new.services == old.services


def _part(kept: _Kept, question: Question[Any]) -> Answer[Any]:
    """What the question asks for, of an answer that may hold more."""
    answer, services = kept.answer, _services(question)
    if kept.services != services:
        answer = replace(answer, records=[it for it in answer.records if it.service in services])
    if kept.window.start >= question.window.start:
        return answer
    start = question.window.start.timestamp()
    return replace(answer, records=_joined(question, answer.records, (), start, math.inf))


async def _grown(kept: _Kept, read: Reader, question: Question[Any]) -> _Kept:
    window, known = question.window, kept.window
    length = window.end - (min(known.end, window.end) - SETTLING)
    whole, can_grow = window, True
    if isinstance(question, _SERIES_QUESTIONS):
        step = timedelta(seconds=question.step)
        length = step * math.ceil(length / step)
        whole = Window(start=max(known.start, window.start - _KEPT_FOR_OTHERS), end=window.end)
        can_grow = window.end - known.end >= step
    rest = replace(question, window=Window.ending(window.end, length), rest_of=window)
    if isinstance(rest, _SAMPLE_QUESTIONS) and kept.answer.partial:
        # As thin as the sample before it, or whatever is common would seem to have surged.
        drawn = max(_drawn(kept.answer.records), _THINNEST * rest.limit)
        density = drawn / known.length.total_seconds()
        rest = replace(rest, limit=max(1, round(density * length.total_seconds())))
    new = await read(rest)
    can_grow &= not (isinstance(question, _SERIES_QUESTIONS) and _has_twins(new.records))
    services, old = _services(question), kept.answer.records
    if kept.services != services:
        old = [each for each in old if each.service in services]
    if isinstance(question, CountLogs) and set(map(_name, old)) != set(map(_name, new.records)):
        # A service that fell silent, or began to write, needs its zeros.
        return _Kept(services, window, await read(question))
    start, seam = whole.start.timestamp(), rest.window.start.timestamp()
    records = _joined(question, old, new.records, start, seam)
    answer = replace(new, records=records, partial=new.partial or kept.answer.partial)
    return _Kept(services, whole, answer, can_grow)


def _joined(
    question: Question[Any], old: Sequence[Any], new: Sequence[Any], start: float, seam: float
) -> Sequence[Any]:
    """The old records from `start` to `seam`, and the new."""
    if isinstance(question, _SERIES_QUESTIONS):
        return _joined_series(old, new, start, seam, question.step)
    if isinstance(question, ReadLogs):
        return [*(line for line in old if start <= line.time < seam), *new]
    early = {span.trace_id for span in old if start <= span.start < seam}
    spans = (*(span for span in old if span.trace_id in early), *new)
    return list({(span.trace_id, span.span_id): span for span in spans}.values())


def _joined_series(
    old: Sequence[Series], new: Sequence[Series], start: float, seam: float, step: float
) -> list[Series]:
    unmatched = {_name(series): series for series in new}
    joined = []
    for series in old:
        later = unmatched.pop(_name(series), None) if unmatched else None
        # The two reads' steps need not line up, so half a step is kept clear between them.
        # A source may give finer samples than were asked for, and then its own step counts.
        own = min([step, *np.diff(series.times[-2:]), *np.diff(later.times[:2])]) if later else step
        until = later.times[0] - own / 2 if later and len(later.times) else seam
        first, last = series.times.searchsorted((start, min(until, seam + step / 2)))
        times, values = series.times[first:last], series.values[first:last]
        if later:
            times = np.concatenate((times, later.times))
            values = np.concatenate((values, later.values))
        if len(times):
            joined.append(Series(series.service, times, values, series.labels))
    return [*joined, *(series for series in new if _name(series) in unmatched)]


def _has_twins(records: Sequence[Series]) -> bool:
    """Series that nothing tells apart, as after redaction, can't be matched with their sequels."""
    return len(set(map(_name, records))) < len(records)


def _name(series: Series) -> Hashable:
    return (series.service, *sorted(series.labels.items()))


def _drawn(records: Sequence[LogLine] | Sequence[Span]) -> int:
    """In the unit of the question's limit: lines, or traces."""
    traces = {record.trace_id for record in records if isinstance(record, Span)}
    return len(traces) or len(records)


def _size(record: Series | LogLine | Span) -> int:
    if isinstance(record, Series):
        return _RECORD_BYTES + _LABEL_BYTES * len(record.labels) + 2 * record.times.nbytes
    return _RECORD_BYTES + (len(record.message) if isinstance(record, LogLine) else 0)
