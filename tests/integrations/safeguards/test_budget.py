"""A source's budget, on a clock that jumps, so that nothing here depends on the machine's speed."""

import asyncio
import random
import selectors
from contextlib import asynccontextmanager
from functools import wraps

import pytest

from incidents.diagnosis.diagnosis import Gap
from integrations import urgency
from integrations.http import StatusError
from integrations.prometheus import discovery
from integrations.protocol.questions import ReadExpression
from integrations.protocol.source import Answer, Source, SourceError
from integrations.safeguards import SourceLimits, safeguarded
from integrations.safeguards.reply_cache import Recent, Refreshed
from integrations.shares import Shares
from integrations.throttle import request_turn
from integrations.urgency import Urgency
from investigations.engine.collect.asking import Asker
from response.runtime import loops
from tests.integrations.safeguards.test_safeguards import question


class JumpingLoop(asyncio.SelectorEventLoop):
    now = 0.0

    def __init__(loop):
        class Jumping(selectors.DefaultSelector):
            def select(self, timeout=None):
                assert timeout is not None, "everything waits for something else"
                loop.now += timeout
                return super().select(0)

        super().__init__(Jumping())

    def time(self):
        return self.now


def in_no_time(test):
    @wraps(test)
    def run(*args, **kwargs):
        with asyncio.Runner(loop_factory=JumpingLoop) as runner:
            runner.run(test(*args, **kwargs))

    return run


def now():
    return asyncio.get_running_loop().time()


class Server:
    """Notes each request's name and start, and how many were then running."""

    def __init__(self, seconds=0.1, *, tells_of_requests=True, requests=1):
        self.seconds, self.status, self.running, self.taken = seconds, 200, 0, []
        self._tells, self._requests = tells_of_requests, requests

    def source(self, shares=None, **limits):
        source = Source("test", {ReadExpression: self._read})
        return safeguarded(source, SourceLimits(**limits), shares=shares)

    async def _read(self, asked):
        for _ in range(self._requests):
            await (self.request if self._tells else self._serve)(asked.expression)
        return Answer((), "")

    async def request(self, name):
        async with request_turn():
            await self._serve(name)

    async def _serve(self, name):
        self.running += 1
        self.taken.append((name, now(), self.running))
        try:
            await asyncio.sleep({"quick": 0.001, "hang": 3600}.get(name[:5].strip(), self.seconds))
        finally:
            self.running -= 1
        if self.status != 200:
            raise StatusError("is overloaded", self.status)

    @property
    def names(self):
        return [name for name, _, _ in self.taken]

    def most_at_once(self, since=0.0):
        return max(running for _, at, running in self.taken if at >= since)


def ask(source, name, level=Urgency.SEV2_AWAITED):
    with urgency.of(level):
        return asyncio.create_task(source.ask(question(name)))


def flood(source, count, name="read", level=Urgency.SEV2_AWAITED):
    return asyncio.gather(*(ask(source, f"{name} {n}", level) for n in range(count)))


@pytest.mark.parametrize("tells_of_requests", [True, False])
@in_no_time
async def test_a_burst_runs_at_full_concurrency_and_a_flood_at_a_quarter(tells_of_requests):
    server = Server(tells_of_requests=tells_of_requests)
    await ask(source := server.source(), "quick")
    await flood(source, 200)
    assert server.most_at_once() == 8
    assert server.most_at_once(since=2) <= 3
    usage = source.usage()
    assert (usage.requests, usage.running, usage.waiting) == (201, 0, 0)
    assert usage.work_seconds == pytest.approx(200 * 0.099)
    assert usage.work_seconds == pytest.approx(4 + 2 * now(), abs=0.7)
    assert usage.budget_left < 0.2
    await asyncio.sleep(5)
    assert source.usage().allowed == 8


@in_no_time
async def test_a_distant_source_is_not_taken_for_a_busy_one_until_it_slows():
    server = Server(seconds=0.2)
    await flood(source := server.source(), 200)
    assert server.most_at_once(since=now() - 1) >= 6
    server.seconds = 2
    await flood(source, 60)
    assert server.most_at_once(since=now() - 30) <= 3


@asynccontextmanager
async def workers_of(server, count, is_heard=lambda: True, lag=0.005, **limits):
    """Each worker's view of the one source."""
    names = {f"w{number}" for number in range(count)}
    everyone = [Shares(name, lambda name=name: names - {name}) for name in sorted(names)]

    async def tell(text):
        await asyncio.sleep(lag)
        for shares in everyone if is_heard() else ():
            shares.hear(text)

    sources = [server.source(shares, **limits) for shares in everyone]
    async with loops.running(*(shares.keep_telling(tell) for shares in everyone)):
        await asyncio.gather(*(ask(source, "quick") for source in sources))
        await asyncio.sleep(3)
        yield sources


@pytest.mark.parametrize("lost", [0, 0.3, 1])
@pytest.mark.parametrize("count", [2, 3, 4])
@in_no_time
async def test_workers_together_keep_to_one_budget(count, lost):
    server, dice = Server(), random.Random(count)
    async with workers_of(server, count, lambda: dice.random() >= lost, lag=0.05) as sources:
        began, floods = now(), []
        for number in range(20):
            floods.append(flood(dice.choice(sources), 20, number, dice.choice(list(Urgency))))
            await asyncio.sleep(dice.choice([0, 0, 0.3, 2]))
        await asyncio.gather(*floods)
        assert server.most_at_once() <= 8
        assert 400 * server.seconds < 4 + 2.2 * (now() - began)


@in_no_time
async def test_the_worker_with_the_most_severe_incident_gets_all_but_one_request_of_each_other():
    server = Server()
    async with workers_of(server, 2) as (one, other):
        lesser = flood(one, 300, "sev3", Urgency.SEV3_AWAITED)
        await asyncio.sleep(5)
        assert (one.usage().share, other.usage().share) == (7 / 8, 1 / 8)
        began, sev1 = now(), flood(other, 100, "sev1", Urgency.SEV1_AWAITED)
        await asyncio.sleep(1)
        assert (one.usage().share, other.usage().share) == (1 / 8, 7 / 8)
        await sev1
        meanwhile = [name[:4] for name, at, _ in server.taken if at > began]
        assert 5 < meanwhile.count("sev3") < 20
        await lesser
        await asyncio.sleep(1)
        assert (one.usage().share, other.usage().share) == (1 / 2, 1 / 2)


@in_no_time
async def test_no_second_has_too_many_requests_while_a_share_changes_hands():
    server = Server(seconds=0.001)
    async with workers_of(server, 2, per_second=24) as (one, other):
        lesser = flood(one, 200, "sev3", Urgency.SEV3_AWAITED)
        await asyncio.sleep(3.1)
        await asyncio.gather(lesser, flood(other, 60, "sev1", Urgency.SEV1_AWAITED))
    starts = [at for _, at, _ in server.taken]
    assert max(sum(at <= it < at + 0.999 for it in starts) for at in starts) == 24


@in_no_time
async def test_one_slow_read_takes_no_other_worker_s_share():
    async with workers_of(Server(), 2) as (one, other):
        slow = ask(one, "hang ", Urgency.SEV1_LATER)
        await asyncio.sleep(2)
        began = now()
        await flood(other, 40)
        assert now() - began < 1.5
        slow.cancel()


@pytest.mark.parametrize("count", range(2, 13))
@in_no_time
async def test_workers_with_nothing_to_read_say_nothing(count):
    said = []
    async with workers_of(Server(), count, lambda: not said.append(now())):
        began = now()
        await asyncio.sleep(10)
    assert max(said) < began


@in_no_time
async def test_a_worker_that_falls_silent_keeps_no_more_than_an_equal_share():
    server, is_heard = Server(), True
    async with workers_of(server, 2, lambda: is_heard) as (one, other):
        floods = [flood(one, 300, "sev1", Urgency.SEV1_AWAITED), flood(other, 100)]
        await asyncio.sleep(7)
        assert other.usage().share == 1 / 8
        is_heard = False
        await asyncio.sleep(6)
        assert (one.usage().share, other.usage().share) == (1 / 2, 1 / 2)
        await asyncio.gather(*floods)


@in_no_time
async def test_a_source_that_says_it_is_overloaded_is_given_less_until_it_recovers():
    server = Server()
    await ask(source := server.source(), "quick")
    server.status = 503
    for _ in range(2):
        with pytest.raises(StatusError):
            await ask(source, "read")
        await asyncio.sleep(1)
    server.status, began = 200, now()
    await flood(source, 20)
    assert (server.most_at_once(since=began), source.usage().back_offs) == (1, 2)
    assert now() - began > 1.3 * 20 * server.seconds
    await asyncio.sleep(30)
    assert source.usage().allowed == 8


@pytest.mark.parametrize("tells_of_requests", [True, False])
@in_no_time
async def test_the_most_severe_goes_first_and_a_first_wave_before_a_later(tells_of_requests):
    server = Server(tells_of_requests=tells_of_requests)
    source = server.source(concurrency=1)
    levels = [Urgency.BACKGROUND, Urgency.WATCH, Urgency.SEV3_AWAITED, Urgency.SEV2_LATER]
    levels += [Urgency.SEV2_AWAITED, Urgency.SEV1_LATER]
    first = ask(source, "first")
    await asyncio.sleep(0.01)
    await asyncio.gather(first, *(ask(source, level.name, level) for level in levels))
    assert server.names[1:] == [level.name for level in reversed(levels)]


@in_no_time
async def test_the_least_urgent_neither_starves_nor_misses_its_deadline_in_our_queue():
    server = Server(seconds=0.3, requests=3)
    source = server.source(concurrency=4, deadline="1s")
    urgent = flood(source, 100, level=Urgency.SEV1_AWAITED)
    await ask(source, "explore", Urgency.BACKGROUND)
    assert now() > 1
    assert len(server.taken) < 50
    await urgent


@in_no_time
async def test_reads_that_hang_do_not_shut_out_a_more_urgent_one():
    server = Server()
    source = server.source()
    hanging = flood(source, 30, "hang ", Urgency.SEV1_LATER)
    await asyncio.sleep(5)
    await ask(source, "read", Urgency.SEV1_AWAITED)
    assert now() == pytest.approx(5.1)
    with pytest.raises(SourceError, match="deadline"):
        await hanging


@in_no_time
async def test_a_few_reads_that_hang_do_not_shut_out_their_equals():
    server = Server()
    await ask(source := server.source(), "read")
    hanging = flood(source, 4, "hang ")
    await asyncio.sleep(4)
    await flood(source, 10)
    assert now() == pytest.approx(5.1)
    assert server.most_at_once() == 5
    with pytest.raises(SourceError, match="deadline"):
        await hanging


@pytest.mark.parametrize("name", ["the map", "also the map"])
@in_no_time
async def test_a_shared_read_is_as_urgent_as_its_most_urgent_asker(name):
    server, recent = Server(), Recent()

    async def read(asked):
        key = asked.expression.removeprefix("also ")
        await recent.get(key, 0, lambda: server.request(key))
        return Answer((), "")

    source = safeguarded(Source("test", {ReadExpression: read}), SourceLimits(per_second=1))
    others = flood(source, 5)
    await asyncio.sleep(0.01)
    background = ask(source, "the map", Urgency.BACKGROUND)
    await asyncio.sleep(0.01)
    await asyncio.gather(others, background, ask(source, name, Urgency.SEV1_AWAITED))
    assert server.names.index("the map") == 1
    assert server.names.count("the map") == 1


@pytest.mark.parametrize(
    ("name", "optional", "reason"),
    [
        ("read", False, "is not all read yet, so as not to overload it"),
        ("read", True, "is not all read yet, so as not to overload it"),
        ("hang ", False, "did not answer within 3 s"),
    ],
)
@in_no_time
async def test_a_wave_names_what_the_budget_held_back(name, optional, reason):
    source, asker = Server(seconds=0.5).source(), Asker(patience=3)
    others = flood(source, 100, name, Urgency.SEV1_AWAITED)
    for number in range(20):
        asker.start(asker.ask(source, question(f"{name} again {number}"), optional=optional))
    await asker.wait()
    assert asker.gaps() == (Gap(source="test", reason=reason, slow=True),)
    await asker.stop()
    others.cancel()
    await asyncio.gather(others, return_exceptions=True)


@in_no_time
async def test_a_discovery_that_began_in_the_background_is_as_urgent_as_who_waits_for_it(
    monkeypatch,
):
    async def discover(*_):
        await asyncio.sleep(1)
        return urgency.current().urgency

    monkeypatch.setattr(discovery, "discover", discover)
    finder, waiting = discovery.Discovery(None, {}), []
    for level in (Urgency.BACKGROUND, Urgency.SEV1_AWAITED):
        with urgency.of(level):
            waiting.append(asyncio.create_task(finder.current(0)))
    assert await asyncio.gather(*waiting) == [Urgency.SEV1_AWAITED] * 2


@in_no_time
async def test_a_cloud_s_inventory_is_as_urgent_as_who_waits_for_it():
    async def fetch():
        await asyncio.sleep(1)
        return urgency.current().urgency

    inventory, waiting = Refreshed(fetch, 600), []
    for level in (Urgency.BACKGROUND, Urgency.SEV1_AWAITED):
        with urgency.of(level):
            waiting.append(asyncio.create_task(inventory.get()))
    assert await asyncio.gather(*waiting) == [Urgency.SEV1_AWAITED] * 2
