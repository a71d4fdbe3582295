"""Faults on real PostgreSQL, MariaDB and Redis: what is found, and what may be ended."""

import asyncio
import signal
import time
from contextlib import asynccontextmanager, closing, suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest
import redis

from actuation.actions.action import Occasion, Unfit
from backtests.freezing import freeze_inquiry, inquiry_of
from bot.config.settings import load_settings
from bot.setup import connecting
from bot.setup.database_checks import check_databases, check_ending_sessions
from incidents.actions.plans import Health
from incidents.alerts.alert import Alert
from integrations.cases import load_case
from integrations.databases import locks, source
from integrations.databases.postgresql import PostgresClient
from integrations.databases.server import Rejected
from integrations.databases.settings import DatabaseLogin
from integrations.databases.source import DatabaseSettings
from integrations.safeguards import SourceLimits, safeguarded
from investigations import health
from investigations.answers.databases import from_the_database
from investigations.engine import investigate
from investigations.inquiry import Inquiry
from investigations.settings import EngineSettings
from tests.actuation.actions.acting import Acting
from tests.bot.test_setup import in_an_empty_folder, run  # noqa: F401
from tests.end_to_end.watching import message_saying
from tests.investigations.tools.world import call, text
from tests.servers import databases
from tests.servers.databases import PRIVATE
from tests.servers.midwatch import midwatch
from tests.servers.process import PATIENCE, eventually, free_port

pytestmark = pytest.mark.slow
END = "end_blocking_session"
SURELY = '"strength":0.95'  # several have waited a second or more
each_database = pytest.mark.parametrize("store", ["pg", "mariadb"], indirect=True)
each_store = pytest.mark.parametrize("store", ["pg", "mariadb", "cache"], indirect=True)


@pytest.fixture(scope="module")
def pg(tmp_path_factory):
    with databases.postgresql(tmp_path_factory.mktemp("pg")) as store:
        yield store


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with databases.mariadb(tmp_path_factory.mktemp("maria")) as store:
        yield store


@pytest.fixture
def cache(tmp_path):
    with databases.redis_server(tmp_path) as store:
        yield store


@pytest.fixture
def store(request, monkeypatch):
    monkeypatch.setattr(locks, "HELD_LONG", 1.0)
    monkeypatch.setattr(source, "_SHARED_SECONDS", 0)
    found = request.getfixturevalue(request.param)
    yield found
    found.calm()


class Asking:
    def __init__(self, source):
        self.source = source

    @property
    def inquiry(self):
        now = datetime.now(UTC)
        alert = Alert(sender="t", fingerprint="1", name="HighErrors", service="web", started_at=now)
        return Inquiry(alerts=[alert], service="web", sources=[self.source], as_of=now)

    async def diagnosis(self):
        await asyncio.sleep(0.15)  # InnoDB refreshes its tables only after 0.1 s unread
        return await investigate(self.inquiry, EngineSettings())

    async def finding(self, words):
        deadline = time.monotonic() + PATIENCE / 6
        while words not in (found := await self.diagnosis()).model_dump_json():
            assert time.monotonic() < deadline, found
        return found


@asynccontextmanager
async def asking(settings):
    async with DatabaseSettings(**settings).open("ledger") as opened:
        yield Asking(safeguarded(opened, SourceLimits()))


@each_store
async def test_a_healthy_server_is_no_cause_and_the_least_grant_draws_no_warning(store):
    async with asking(store.source()) as it:
        diagnosis = await it.diagnosis()
        assert (diagnosis.hypothesis, diagnosis.gaps) == (None, ())
        assert [each.status for each in await check_databases([it.source], {})] == ["ok"]
        told = text(await call(it.inquiry, "database_state"))
        assert "connections are in use" in told
        assert "be read" not in told
    admin = "default" if store.kind == "redis" else store.admin
    async with asking(store.source(user=admin, password="") | {"password": None}) as it:
        assert "only needs to watch" in (await check_databases([it.source], {}))[-1].message


def test_limits_bind_each_query_and_leave_nothing_for_a_pooler_to_pass_on(pg):
    with closing(PostgresClient(DatabaseLogin(**pg.login()))) as client:
        assert client._rows("SHOW statement_timeout") == [("20s",)]
        with pytest.raises(Rejected, match="read-only"):
            client._rows("CREATE TEMPORARY TABLE t (a int)")
        for name, usual in (("statement_timeout", "0"), ("transaction_read_only", "off")):
            assert client._connection.execute(f"SHOW {name}").fetchall() == [(usual,)]


@pytest.mark.parametrize("store", ["mariadb"], indirect=True)
def test_connect_asks_for_the_password_and_keeps_it_out_of_the_settings(store, monkeypatch):
    monkeypatch.setattr(connecting, "can_ask", lambda: True)
    command = ("connect", "mariadb", "--url", store.source()["url"], "--set", "timeout_seconds=20")
    assert "refused Midwatch's login" in run(*command, typed="wrong\n").stdout
    result = run(*command, typed="change-me\n")
    assert "Added mariadb to midwatch.yml, and its password to .env." in result.stdout
    assert "change-me" not in Path("midwatch.yml").read_text() + result.output
    assert load_settings(None).sources["mariadb"].secret == "change-me"


@each_database
@pytest.mark.parametrize("lock", ["row", "table", "read"])
async def test_the_head_of_the_queue_is_named_and_no_value_is_kept(store, lock, tmp_path):
    _, holder = store.hold(lock)
    async with asking(store.source()) as it:
        if lock == "read":  # it blocks only the change, behind which all else then waits
            store.queue(1, "TRUNCATE orders")
            await it.finding("1 query has waited")
        store.queue(3)
        await it.finding(f"{store.waiting} queries have waited")
        diagnosis = await it.finding(SURELY)
        cause = diagnosis.hypothesis.cause
        assert cause == f"ledger is blocked by a lock that session {holder} (user deploy) holds"
        assert diagnosis.confidence >= 0.7
        reply = await from_the_database("who is blocking ledger?", [], it.inquiry)
        assert f"behind session {holder}" in reply.text
        await freeze_inquiry(it.inquiry, EngineSettings(), tmp_path / "case")
    frozen = inquiry_of(load_case(tmp_path / "case"))
    assert (await investigate(frozen, EngineSettings())).hypothesis.cause == cause
    told = text(await call(frozen, "database_state"))
    assert "UPDATE orders SET note = ? WHERE id = ?" in told
    assert PRIVATE not in told + (tmp_path / "case" / "databases.jsonl").read_text()


@each_store
async def test_full_connections_name_their_holder_or_at_least_the_limit(store):
    async with asking(store.source()) as inside, asking(store.source()) as outside:
        await inside.diagnosis()
        store.fill()
        hypothesis = (await inside.diagnosis()).hypothesis
        assert hypothesis.mode == "out of connections"
        assert f"leaky holds {len(store.opened)} of " in hypothesis.cause
        refused = await outside.diagnosis()
        assert "at its limit of connections" in refused.hypothesis.cause
        assert "ledger" not in [gap.source for gap in refused.gaps]


@each_store
async def test_our_own_wrong_login_or_address_is_a_gap_and_no_cause(store):
    elsewhere = store.source()["url"].replace(str(store.port), str(free_port()))
    for settings, reason in (
        (store.source(user="nobody", password=PRIVATE), "refused Midwatch's login"),
        (store.source() | {"url": elsewhere}, "or the url is wrong"),
    ):
        async with asking(settings) as it:
            diagnosis = await it.diagnosis()
            assert diagnosis.hypothesis is None
            assert reason in diagnosis.gaps[0].reason
            assert PRIVATE not in diagnosis.model_dump_json()
            assert (await check_databases([it.source], {}))[0].status == "failed"


@pytest.mark.parametrize("store", ["cache"], indirect=True)
async def test_a_server_that_goes_silent_is_a_gap_and_one_that_dies_is_a_cause(store):
    async with asking(store.source() | {"timeout_seconds": 1}) as it:
        await it.finding('"gaps":[]')
        store.process.send_signal(signal.SIGSTOP)
        silent = await it.diagnosis()
        assert silent.hypothesis is None
        assert "perhaps only by Midwatch" in silent.gaps[0].reason
        store.process.kill()
        store.process.wait()
        assert (await it.diagnosis()).hypothesis.cause == "ledger is down, or refuses connections"


@pytest.mark.parametrize("store", ["cache"], indirect=True)
async def test_full_memory_names_the_limit_and_the_slow_log_gives_no_key_away(store):
    client = store.connect("importer")
    client.config_set("slowlog-log-slower-than", 0)
    with suppress(redis.OutOfMemoryError):
        for number in range(1000):
            client.set(f"{PRIVATE}:{number}", PRIVATE * 3000)
    async with asking(store.source()) as it:
        diagnosis = await it.diagnosis()
        assert "out of memory at its maxmemory of 16 MiB" in diagnosis.hypothesis.cause
        told = text(await call(it.inquiry, "database_state"))
        assert "SET from importer is in the slow log" in told
        assert PRIVATE not in told
        client.config_set("maxmemory-policy", "allkeys-lru")
        assert (await it.diagnosis()).hypothesis is None


@each_database
async def test_only_the_approved_session_in_its_transaction_is_ever_ended(store):
    acting = Acting(databases={"checkout": store.target})
    checkups = await check_ending_sessions("checkout", DatabaseLogin(**store.target))
    assert [each.status for each in checkups] == ["ok"]
    holder, number = store.hold()
    assert "blocks nobody" in await acting.refusal(END, id=number)
    store.queue(2)
    async with asking(store.source()) as it:
        await it.finding(SURELY)
        assert "may not end" in await Acting(databases={"checkout": store.login()}).refusal(END)
        async with acting.opened() as actions:
            occasion = Occasion(**acting.occasion)
            stale, _ = await actions[END].plan({"service": "checkout"}, occasion)
            assert (stale.args["id"], stale.undo, stale.reversible) == (number, None, False)

            # The same id, blocking again, but in other work than was approved.
            store.run(holder, "COMMIT")
            eventually(lambda: not store.waiting)
            store.run(holder, "BEGIN", "UPDATE orders SET note = 'other' WHERE id = 1")
            store.queue(2)
            await it.finding(SURELY)
            with pytest.raises(Unfit, match="another session or transaction"):
                await actions[END].plan(stale.args, occasion)
            with pytest.raises(Unfit, match="another session or transaction"):
                await acting.run(stale)
            assert store.waiting == 2
            unknown = Health(verdict="unknown", summary="")
            assert (await health.with_locks(unknown, it.inquiry, "ledger")).verdict == "unchanged"

            plan, _ = await actions[END].plan({"service": "checkout"}, occasion)
        assert await acting.state(plan) == "not_applied"
        await acting.run(plan)
        eventually(lambda: not store.waiting)
        assert (await acting.outcome(plan)).state == "done"
        assert "already ended" in await acting.refusal(END, **plan.args)


@pytest.mark.parametrize("store", ["pg"], indirect=True)
def test_an_approval_ends_the_session_and_recovery_is_confirmed(store, tmp_path, slack):
    _, holder = store.hold("table")
    store.queue(3)
    settings = {
        "sources": {"ledger": store.source()},
        "actions": {
            "approvers": [slack.user_id],
            "databases": {"ledger": store.target},
            "verify": {"after": "1s", "every": "1s", "within": "30s"},
        },
    }
    old_enough = time.monotonic() + 6
    with midwatch(tmp_path, settings, slack) as bot:
        time.sleep(max(old_enough - time.monotonic(), 0))
        alert = {"title": "Requests time out", "service": "shop", "severity": "critical"}
        bot.post("/alerts/generic", alert)
        message_saying(slack, f"a lock that session {holder} (user deploy) holds")
        proposal = message_saying(slack, "Approval needed: End session", with_button="Reject")
        assert "There is none" in slack.text_of(proposal)
        assert store.waiting == 3
        asyncio.run(slack.click("approve", proposal))
        outcome = message_saying(slack, "It helped\n")
        assert "ledger has nothing blocked any more" in outcome.text
        assert store.waiting == 0
        message_saying(slack, "Mitigated: SEV")
        assert PRIVATE not in slack.transcript()
