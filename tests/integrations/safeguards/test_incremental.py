"""Later waves read only what is new, and see what a whole read would have shown."""

import asyncio
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from incidents.values.scope import Scope
from incidents.values.units import Unit
from incidents.values.window import Window
from integrations.prometheus.source import PrometheusSettings
from integrations.protocol.questions import CountLogs, ListSignals, ReadLogs, ReadSignal, ReadSpans
from integrations.protocol.source import Answer, Source, SourceError
from integrations.protocol.telemetry import Kind, LogLine, Series, Signal, Span
from integrations.safeguards.incremental import SETTLING, EarlierReads
from tests.servers.prometheus import History, prometheus
from tests.support.alerting import START

BEGINNING = START - timedelta(hours=1)


def until(minutes):
    return Window(start=BEGINNING, end=START + timedelta(minutes=minutes))


def watched(source, asked):
    async def note(read, question):
        asked.append(question)
        return await read(question)

    return source.wrapped(note)


async def test_series_from_a_real_prometheus_join_up(tmp_path):
    history = History(BEGINNING.timestamp() - 600, START.timestamp() + 1200)
    for service, ends in (("stays", 1e12), ("dies", START.timestamp() - 900)):
        history.gauge(
            "process_resident_memory_bytes",
            {"service_name": service},
            lambda time, ends=ends: time % 977 if time < ends else None,
        )
    asked = []
    with prometheus(tmp_path, history=history) as url:
        async with PrometheusSettings(url=url).open("metrics") as source:
            signal = (await source.ask(ListSignals(window=until(0)))).records[0]
            continued = EarlierReads().continued(watched(source, asked))
            for minutes in (0, 5, 15):
                question = ReadSignal(window=until(minutes), signal=signal, step=30)
                joined = await continued.ask(question)
            whole = await source.ask(question)
    assert [q.window.length for q in asked[1:]] == [
        timedelta(minutes=m) + SETTLING for m in (5, 10)
    ]
    assert parse_qs(urlsplit(joined.link).query) == parse_qs(urlsplit(whole.link).query)
    by_service = {series.service: series for series in joined.records}
    assert len(by_service) == len(whole.records) == 2
    for series in whole.records:
        assert np.array_equal(by_service[series.service].times, series.times)
        assert np.array_equal(by_service[series.service].values, series.values)


def events(asked):
    """A log line and a trace of two spans every ten seconds."""

    def moments(question):
        every = np.arange(BEGINNING.timestamp(), START.timestamp() + 3600, 10)
        inside = [t for t in every if datetime.fromtimestamp(t, UTC) in question.window]
        stride = -(-len(inside) // question.limit)
        return inside[::stride], stride > 1

    async def logs(question):
        times, partial = moments(question)
        return Answer([LogLine(time, "a", "hello") for time in times], "", partial=partial)

    async def spans(question):
        times, partial = moments(question)
        found = [Span(str(t), str(n), None, "a", "get", t + n, 1) for t in times for n in (0, 1)]
        return Answer(found, "", partial=partial)

    return watched(Source("events", {ReadLogs: logs, ReadSpans: spans}), asked)


@pytest.mark.parametrize("kind", [ReadLogs, ReadSpans])
async def test_logs_and_spans_are_neither_lost_nor_doubled(kind):
    asked = []
    continued = EarlierReads().continued(events(asked))
    for minutes in (0, 1, 7):
        joined = await continued.ask(kind(window=until(minutes), limit=1000))
    assert joined == await events([]).ask(kind(window=until(7), limit=1000))
    assert asked[-1].window.start == START + timedelta(minutes=1) - SETTLING


async def test_a_sample_stays_as_thin_as_it_began():
    continued = EarlierReads().continued(events([]))
    await continued.ask(ReadLogs(window=until(0), limit=61))
    joined = await continued.ask(ReadLogs(window=until(10), limit=61))
    assert joined.partial
    assert 8 <= sum(line.time > START.timestamp() for line in joined.records) <= 12


async def test_what_no_longer_fits_is_read_whole():
    asked, reads = [], EarlierReads(max_bytes=250_000)  # room for one answer
    for limit in (1000, 1001, 1000):
        await reads.continued(events(asked)).ask(ReadLogs(window=until(0), limit=limit))
        assert 0 < reads.bytes <= 250_000
    assert [question.window for question in asked] == [until(0)] * 3


TRAFFIC = Signal("traffic", Kind.TRAFFIC, Unit.PER_SECOND, "traffic")


def metrics(asked, level=lambda service, time: time):
    async def read(question):
        await asyncio.sleep(0)
        start, end = question.window.start.timestamp(), question.window.end.timestamp()
        times = np.arange(end, start - 0.001, -question.step)[::-1]
        levels = {it: [level(it, t) for t in times] for it in question.services or "abc"}
        return Answer([Series(it, times, np.array(v)) for it, v in levels.items() if any(v)], "")

    source = Source("metrics", {ReadSignal: read, CountLogs: read})
    return EarlierReads().continued(watched(source, asked))


def traffic(seconds, services=(), began=0, **more):
    window = Window(start=BEGINNING + timedelta(seconds=began), end=until(seconds / 60).end)
    return ReadSignal(window=window, signal=TRAFFIC, step=30, services=services, **more)


async def test_incidents_that_begin_together_make_one_whole_read():
    source = metrics(asked := [])
    questions = [traffic(n / 10, began=40 * n) for n in range(10)] + [traffic(9, began=5)]
    answers = await asyncio.gather(*map(source.ask, questions))
    assert [it.window.length.total_seconds() for it in asked] == [3600, 150]
    for question, answer in zip(questions, answers, strict=True):
        assert len(answer.records) == 3
        assert 0 <= answer.records[0].times[0] - question.window.start.timestamp() < 30
        assert 0 <= question.window.end.timestamp() - answer.records[0].times[-1] < 1


async def test_a_wider_read_serves_a_narrower_one_and_never_the_reverse():
    source = metrics(asked := [])
    for question in (traffic(0, ("a", "b")), traffic(1, ("b",)), traffic(60, ("a",)), traffic(60)):
        answer = await source.ask(question)
        assert [it.service for it in answer.records] == list(question.services or "abc")
        assert all(len(it.times) >= 121 for it in answer.records)
    await source.ask(traffic(60, scope=Scope(environment="staging")))
    assert [it.window.length.total_seconds() for it in asked] == [3600, 180, 3660, 3660]


async def test_an_earlier_asker_gets_its_own_newest_moment():
    source = metrics([])
    await source.ask(traffic(1))
    answer = await source.ask(traffic(0))
    assert answer.records[0].times[-1] == START.timestamp()


@pytest.mark.parametrize("apart", [3, 29, 31, 44])
async def test_reading_on_again_and_again_leaves_no_hole(apart):
    source = metrics([])
    for seconds in range(0, 900, apart):
        answer = await source.ask(traffic(seconds, ("a",)))
    gaps = np.diff(answer.records[0].times)
    assert 15 <= gaps.min() <= gaps.max() < 60


async def test_a_sample_that_comes_late_replaces_what_was_read_without_it():
    has_come = False
    source = metrics([], lambda _, time: 1 + (has_come and time > START.timestamp() - 100))
    await source.ask(traffic(0))
    has_come = True
    answer = await source.ask(traffic(30))
    assert list(answer.records[0].values[-6:]) == [1, 2, 2, 2, 2, 2]


async def test_a_service_that_falls_silent_counts_zeros():
    source = metrics([], lambda service, time: service != "a" or time < START.timestamp() - 300)
    for minutes in (0, 5):
        answer = await source.ask(CountLogs(window=until(minutes), step=60))
    assert {len(it.times) for it in answer.records} == {66}


async def test_a_source_that_had_little_to_sample_is_not_held_to_that_when_a_fault_begins():
    async def read(question):
        """As a cluster does, which reads only the pods that are in trouble."""
        times = START.timestamp() + np.arange(30, 60)
        inside = [t for t in times if datetime.fromtimestamp(t, UTC) in question.window]
        return Answer([LogLine(t, "a", "panic") for t in inside][: question.limit], "", None, True)

    source = EarlierReads().continued(Source("cluster", {ReadLogs: read}))
    answers = [await source.ask(ReadLogs(window=until(it), limit=20_000)) for it in (0, 1)]
    assert [len(it.records) for it in answers] == [0, 30]


async def test_a_read_does_not_fail_because_an_older_one_that_it_waited_for_did():
    async def read(question):
        await asyncio.sleep(0)
        if question.window == until(0):
            raise SourceError("did not answer")
        return Answer([], "new")

    source = EarlierReads().continued(Source("metrics", {ReadSignal: read}))
    asking = (source.ask(traffic(seconds)) for seconds in (0, 1, 9))
    first, same, later = await asyncio.gather(*asking, return_exceptions=True)
    assert isinstance(first, SourceError)
    assert same is first
    assert later == Answer([], "new")


async def test_samples_finer_than_the_step_that_was_asked_for_join_with_no_gap():
    async def read(question):
        times = np.arange(question.window.start.timestamp(), question.window.end.timestamp(), 5)
        return Answer([Series("web", times, np.ones(len(times)))], "")

    source = EarlierReads().continued(Source("recording", {ReadSignal: read}))
    signal = Signal("errors", Kind.ERRORS, Unit.RATIO, "errors")
    for minutes in (0, 1):
        answer = await source.ask(ReadSignal(window=until(minutes), signal=signal, step=30))
    assert set(np.diff(answer.records[0].times)) == {5}
