"""One signal across services, all signals of one service, and the same hours on earlier days."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from incidents.diagnosis.evidence import Chart
from incidents.values.window import Window
from integrations.protocol.questions import ListSignals, ReadSignal
from integrations.protocol.source import Source
from integrations.protocol.telemetry import Kind, Series, Signal
from investigations.engine.collect.survey import METRICS_BEFORE_ALERT, survey_step
from investigations.engine.report.charts import line_of
from investigations.engine.scene import Metric, Origin
from investigations.engine.weights import SERIES
from investigations.inquiry import Inquiry
from investigations.tools import nearby, source_calls
from investigations.tools.arguments import ANY_CASE, Arguments, LongMinutes, Minutes, Name, Services
from investigations.tools.courses import (
    Course,
    chart_for,
    courses_of,
    coverage,
    headline,
    label_of,
    rows_of,
)
from investigations.tools.source_calls import SourceReply
from investigations.tools.summary import (
    LONG_BUDGET,
    Row,
    Summary,
    amount,
    clipped,
    counted,
    listed,
    period,
)
from investigations.tools.tool import Output, ReadTool, ToolError

SAMPLES = 240
MOST_SIGNALS = 60
MOST_ROWS = 12
EARLIER_DAYS = (1, 2, 7)


class SignalArguments(Arguments):
    signal: Name = Field(description="A name from describe_system or read_service")
    services: Services
    split_by: Annotated[Literal["none", "pod", "version", "zone", "endpoint"], ANY_CASE]
    minutes: LongMinutes


class ServiceArguments(Arguments):
    service: Name
    minutes: LongMinutes


class DaysArguments(Arguments):
    signal: Name
    service: Name
    minutes: Minutes


def step_for(window: Window) -> float:
    return float(max(1, round(window.length.total_seconds() / SAMPLES)))


def metric_of(reply: SourceReply[Series], signal: Signal) -> Metric:
    return Metric(
        Origin(reply.source.name, reply.answer.query, reply.window), signal, reply.records
    )


def across(
    metric: Metric, subject: str, zero: datetime, beside: Sequence[Metric] = ()
) -> tuple[Summary, Chart | None]:
    courses = courses_of([metric], beside)
    if not courses:
        window = metric.origin.window
        return Summary(f"{subject}: no data, {period(window.start, window.end, zero)}."), None
    moved = sum(course.moved for course in courses)
    heading = f"{subject}, {coverage(courses, zero)}. {len(courses):,} series, {moved:,} shifted."
    labelled = [(label_of(course.series), course) for course in courses]
    rows = rows_of(labelled[:MOST_ROWS], zero)
    # Named, since a row that is cut could be the very dependency that the reader asks about.
    for title, is_moved in (("Smaller shifts in", True), ("No clear shift in", False)):
        if rest := [label for label, it in labelled[MOST_ROWS:] if it.moved == is_moved]:
            rows.append(Row(f"{title}: {listed(rest, 20)}"))
    chart = chart_for(headline(*labelled[0]), labelled) if moved else None
    return Summary(heading, rows), chart


async def _read_signal(inquiry: Inquiry, arguments: SignalArguments) -> Output:
    window = source_calls.last(inquiry, arguments.minutes)
    split_by = None if arguments.split_by == "none" else arguments.split_by
    offers = await _offers(inquiry, window, arguments.signal)
    if split_by and not any(split_by in signal.dimensions for _, signal in offers):
        if ways := offers[0][1].dimensions:
            told = listed(ways, 4)
            raise ToolError(f"That signal can't be split by {split_by}. Its splits: {told}.")
        split_by = None  # the whole is all that there is
    offers = [it for it in offers if not split_by or split_by in it[1].dimensions]
    services = tuple(arguments.services)
    broadest = max((signal for _, signal in offers), key=lambda signal: signal.breadth)
    near = () if services else await nearby.instead_of_all(inquiry, broadest)
    readings = await _read(inquiry, offers, window, services or near, split_by)
    seen = {series.service for reply, _ in readings for series in reply.records}
    await source_calls.check_services(inquiry, services, seen)
    results, charts = [], []
    for reply, signal in [each for each in readings if each[0].records] or readings:
        subject = _named(signal) + (f" by {split_by}" if split_by else "")
        metric = metric_of(reply, signal)
        beside = await _signs_of_life(inquiry, reply, signal, services or near)
        summary, chart = await inquiry.offload(
            across, metric, subject, source_calls.zero(inquiry), beside
        )
        if absent := [service for service in services if service not in seen]:
            summary = replace(summary, rows=[f"No data for: {listed(absent, 10)}", *summary.rows])
        if near:
            only = "Only services near this incident were read. Name any others to read them."
            summary = replace(summary, rows=[only, *summary.rows])
        results.append((reply, summary))
        charts.append(chart)
    return source_calls.output(results, next(filter(None, charts), None), budget=LONG_BUDGET)


async def _signs_of_life(
    inquiry: Inquiry, reply: SourceReply[Series], signal: Signal, services: tuple[str, ...]
) -> list[Metric]:
    """A count of errors that begins late was 0 before, if its service was there to be measured."""
    window = reply.window
    soon = window.start.timestamp() + 3 * max(step_for(window), SERIES.scrape_lag)
    is_late = any(len(series.times) and series.times[0] > soon for series in reply.records)
    if not (is_late and signal.kind in (Kind.ERRORS, Kind.RESTARTS)):
        return []
    offers = await _offers(inquiry, window)
    steady = [
        (source, each)
        for source, each in offers
        if source.name == reply.source.name and each.kind in (Kind.TRAFFIC, Kind.CPU, Kind.LATENCY)
    ]
    with suppress(ToolError):
        readings = await _read(inquiry, steady[:3], window, services) if steady else []
        return [metric_of(*each) for each in readings]
    return []


async def _read_service(inquiry: Inquiry, arguments: ServiceArguments) -> Output:
    window, service = source_calls.last(inquiry, arguments.minutes), arguments.service
    if not service:
        raise ToolError("Name a service. For all services, use read_signal.")
    offers = await _offers(inquiry, window)
    readings = await _read(inquiry, offers[:MOST_SIGNALS], window, (service,))
    seen = {series.service for reply, _ in readings for series in reply.records}
    await source_calls.check_services(inquiry, [service], seen)
    unread = len(offers) - len(readings)
    results, charts = [], []
    for name in dict.fromkeys(reply.source.name for reply, _ in readings):
        own = [(reply, signal) for reply, signal in readings if reply.source.name == name]
        metrics = [metric_of(reply, signal) for reply, signal in own]
        summary, chart = await inquiry.offload(
            _within, metrics, service, unread, source_calls.zero(inquiry)
        )
        results.append((_joined([reply for reply, _ in own], unread), summary))
        charts.append(chart)
    return source_calls.output(results, next(filter(None, charts), None))


def _within(
    metrics: Sequence[Metric], service: str, unread: int, zero: datetime
) -> tuple[Summary, Chart | None]:
    name = clipped(service)
    left_out = f" {counted(unread, 'signal')} could not be read." if unread else ""
    if not (courses := courses_of(metrics)):
        window = metrics[0].origin.window
        when = period(window.start, window.end, zero)
        return Summary(f"No signal has data for {name}, {when}.{left_out}"), None
    moved = sum(course.moved for course in courses)
    heading = (
        f"Signals of {name}, {coverage(courses, zero)}. "
        f"{len(courses)} read, {moved} shifted.{left_out}"
    )
    detailed = max(3, min(moved + 2, MOST_ROWS))
    rows = [course.row(_tagged(course.signal), zero) for course in courses[:detailed]]
    rest = courses[detailed:]
    rows += [_brief(course, zero) for course in rest if not course.is_constant]
    rows += rows_of([(_tagged(it.signal), it) for it in rest if it.is_constant], zero)
    chart = chart_for(headline(name, courses[0]), [(name, courses[0])]) if moved else None
    return Summary(heading, rows), chart


def _brief(course: Course, zero: datetime) -> Row:
    if course.moved:
        return course.row(_tagged(course.signal), zero)
    level = amount(float(course.raw.values[-1]), course.signal.unit)
    return Row(f"{_tagged(course.signal)}: no clear shift, last {level}", course.reading)


async def _compare_days(inquiry: Inquiry, arguments: DaysArguments) -> Output:
    window, services = source_calls.last(inquiry, arguments.minutes), (arguments.service,)
    if not arguments.service:
        raise ToolError("Name a service.")
    offers = await _offers(inquiry, window, arguments.signal)
    readings = await _read(inquiry, offers, window, services)
    today, signal = max(readings, key=lambda reading: len(reading[0].records))
    await source_calls.check_services(
        inquiry, services, {series.service for series in today.records}
    )

    async def days_back(days: int) -> SourceReply[Series] | ToolError:
        then = Window.ending(window.end - timedelta(days=days), window.length)
        question = _question(inquiry, signal, then, services)
        return await source_calls.attempt(inquiry, today.source, question)

    earlier = await asyncio.gather(*map(days_back, EARLIER_DAYS))
    replies = dict(zip((0, *EARLIER_DAYS), (today, *earlier), strict=True))
    metrics = {
        days: metric_of(reply, signal) if isinstance(reply, SourceReply) else None
        for days, reply in replies.items()
    }
    subject = f"{clipped(arguments.service)} {clipped(signal.title)}"
    summary, chart = await inquiry.offload(
        _by_day, metrics, subject, window, source_calls.zero(inquiry)
    )
    answered = [reply for reply in replies.values() if isinstance(reply, SourceReply)]
    reply = _joined(answered, len(replies) - len(answered))
    return source_calls.output([(reply, summary)], chart)


def _by_day(
    metrics: dict[int, Metric | None], subject: str, window: Window, zero: datetime
) -> tuple[Summary, Chart | None]:
    rows, lines, unit = [], [], None
    for days, metric in metrics.items():
        label = f"{counted(days, 'day')} earlier" if days else "Today"
        if not (courses := courses_of([metric]) if metric else []):
            rows.append(f"{label}: {'no data' if metric else 'could not be read'}")
            continue
        course, offset = courses[0], timedelta(days=days)
        rows.append(course.row(label, zero - offset).text)
        times = np.add(course.series.times, offset.total_seconds())
        lines.append(line_of(label, replace(course.series, times=times)))
        unit = course.signal.unit
    when = period(window.start, window.end, zero)
    summary = Summary(f"{subject}, {when}, and the same hours on earlier days.", rows)
    if unit is None or len(lines) < 2:
        return summary, None
    return summary, Chart(title=f"{subject} beside earlier days", unit=unit, lines=tuple(lines))


async def _offers(
    inquiry: Inquiry, window: Window, name: str | None = None
) -> list[tuple[Source, Signal]]:
    """The signals of this name or title, or all, each with the source that has it."""
    replies = await source_calls.ask_all(inquiry, ListSignals(window=window, scope=inquiry.scope))
    offers = [(reply.source, signal) for reply in replies for signal in reply.records]
    if not offers:
        raise ToolError("No source has a signal in that time. Read further back.")
    if name is None:
        return offers
    named = [it for it in offers if it[1].name == name]
    if found := named or [it for it in offers if it[1].title.casefold() == name.casefold()]:
        return found[: source_calls.MOST_RESULTS]
    raise source_calls.unknown("signal", name, [signal.name for _, signal in offers])


def _question(
    inquiry: Inquiry, signal: Signal, window: Window, services: tuple[str, ...]
) -> ReadSignal:
    step = step_for(window)
    if signal.is_broad and window.length >= METRICS_BEFORE_ALERT:
        step = survey_step(window)  # so that what the waves have read is not read again
    return ReadSignal(
        window=window, scope=inquiry.scope, signal=signal, step=step, services=services
    )


async def _read(
    inquiry: Inquiry,
    offers: Sequence[tuple[Source, Signal]],
    window: Window,
    services: tuple[str, ...],
    split_by: str | None = None,
) -> list[tuple[SourceReply[Series], Signal]]:
    async def read(source: Source, signal: Signal) -> SourceReply[Series] | ToolError:
        question = replace(_question(inquiry, signal, window, services), split_by=split_by)
        return await source_calls.attempt(inquiry, source, question)

    outcomes = await asyncio.gather(*(read(*offer) for offer in offers))
    paired = list(zip(outcomes, offers, strict=True))
    readings = [(it, signal) for it, (_, signal) in paired if isinstance(it, SourceReply)]
    if not readings:
        raise ToolError(str(outcomes[0]))
    answered = {reply.source.name for reply, _ in readings}
    silent = tuple(sorted({source.name for source, _ in offers} - answered))
    return [(replace(reply, silent=silent), signal) for reply, signal in readings]


def _joined(replies: Sequence[SourceReply[Series]], unread: int) -> SourceReply[Series]:
    """One source's replies as one, with a query a line."""
    telling = [reply for reply in replies if reply.records] or replies
    queries = dict.fromkeys(reply.answer.query for reply in telling)
    answer = replace(
        telling[0].answer,
        query="\n".join(queries),
        link=telling[0].answer.link if len(queries) == 1 else None,
        partial=bool(unread) or any(reply.answer.partial for reply in replies),
    )
    return replace(replies[0], answer=answer)


def _named(signal: Signal) -> str:
    return f"{clipped(signal.title)} [{_tagged(signal)}]"


def _tagged(signal: Signal) -> str:
    whose = ", of its host" if signal.shared else ", on calls it makes" if signal.outbound else ""
    return clipped(signal.name) + whose


_HAS_SIGNALS = source_calls.answering(ReadSignal)

READ_SIGNAL = ReadTool(
    name="read_signal",
    area="metrics",
    description=(
        "One signal across services, the most changed first: baseline, onset, min, max and last. "
        "Shows who moved first and most. Split it to find one bad pod, version, zone or endpoint. "
        "Read far enough back for a baseline: 60 minutes, or 30 samples if they are sparse."
    ),
    arguments=SignalArguments,
    is_available=_HAS_SIGNALS,
    run=_read_signal,
)
READ_SERVICE = ReadTool(
    name="read_service",
    area="metrics",
    description="Every signal of one service, the most changed first. It tests a suspect.",
    arguments=ServiceArguments,
    is_available=_HAS_SIGNALS,
    run=_read_service,
)
COMPARE_DAYS = ReadTool(
    name="compare_days",
    area="metrics",
    description="A service's signal beside the same hours 1, 2 and 7 days earlier. Is it routine?",
    arguments=DaysArguments,
    is_available=_HAS_SIGNALS,
    run=_compare_days,
)
