"""What needs no server: statements' values, settings, names, and how faults are weighed."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from actuation.settings import ActionSettings
from bot.config.settings import Settings
from incidents.services.service_map import Component
from integrations.databases import locks
from integrations.databases.literals import MYSQL, POSTGRESQL, without_literals
from integrations.databases.redis import RedisClient
from integrations.databases.server import Session
from integrations.databases.source import DatabaseSettings
from integrations.protocol.databases import DatabaseState, ReadDatabases, as_exported
from integrations.protocol.source import Answer, Source
from tests.investigations.staging import Stage, ago


@pytest.mark.parametrize(
    ("dialect", "statement", "kept"),
    [
        (
            POSTGRESQL,
            """SELECT "a1" FROM t2 WHERE b = 'it''s' AND c=$1""",
            'SELECT "a1" FROM t2 WHERE b = ? AND c=$1',
        ),
        (POSTGRESQL, "SELECT $x$ a $$ b $x$, $$c$$ -- for ann", "SELECT ?, ?"),
        (POSTGRESQL, "/* ann's */ SELECT 1.5e3 + 0xFF IN (1, 2, 3)", "SELECT ? + ? IN (?, …)"),
        (POSTGRESQL, "SELECT /* a /* b */ ann */ 1", "SELECT …"),
        (POSTGRESQL, r"SELECT E'a\'ann', 2", "SELECT E? …"),
        (MYSQL, """SELECT `a"` FROM t WHERE b = "ann" # bob""", 'SELECT `a"` FROM t WHERE b = ?'),
        (MYSQL, "SELECT 1--'a\nann'", "SELECT ?--?"),
        (MYSQL, "INSERT INTO t VALUES ('cut off by the ser", "INSERT INTO t VALUES (?"),
    ],
)
def test_values_and_comments_are_removed(dialect, statement, kept):
    assert without_literals(statement, dialect) == kept


@given(st.lists(st.text("Z'\"\\$-/*#` \n", max_size=8), min_size=1, max_size=3), st.integers(0, 70))
def test_no_string_survives_however_it_is_quoted_or_cut(values, length):
    for dialect, quote, escape in (
        (POSTGRESQL, "'", lambda it: it.replace("'", "''")),
        (POSTGRESQL, "'", lambda it: it.replace("\\", "\\\\").replace("'", "\\'")),
        (MYSQL, "'", lambda it: it.replace("\\", "\\\\").replace("'", "\\'")),
        (MYSQL, '"', lambda it: it.replace('"', '""')),
    ):
        statement = "SELECT " + ", ".join(quote + escape(value) + quote for value in values)
        assert "Z" not in without_literals(statement[:length], dialect)


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("db:5432", "must be an address"),
        ("postgresql://me@db:port/shop", "must be an address"),
        ("postgresql://me:hunter2@db/shop", "put it under password"),
        ("postgresql://me@db/shop?sslmode=require", "set tls"),
        ("postgresql://db/shop", "needs a user"),
        ("redis://db", "must start with postgresql://"),
    ],
)
def test_a_bad_address_names_its_mend_and_not_its_password(url, reason):
    with pytest.raises(ValidationError, match=reason) as refused:
        DatabaseSettings(kind="postgresql", url=url)
    assert "hunter2" not in str(refused.value)


def test_ending_a_session_needs_its_own_account_and_can_never_be_automatic():
    targets = {"databases": {"ledger": {"url": "postgres://me@db:5432/other"}}}
    source = {"kind": "postgresql", "url": "postgresql://me@db/shop"}
    with pytest.raises(ValidationError, match="an account of its own"):
        Settings(sources={"ledger": source}, actions=targets)
    with pytest.raises(ValidationError, match="can never be automatic"):
        ActionSettings(**targets, mode="responder", autonomous_actions=["end_blocking_session"])


def state(service="ledger", **more):
    return DatabaseState(service=service, technology="postgresql", at=ago(0), **more)


@pytest.mark.parametrize(
    ("ours", "exported", "name"),
    [
        ("ledger", {"ledger": (), "audit": ()}, "ledger"),
        ("main", {"ledger": ("db:5432",), "audit": ()}, "ledger"),
        ("postgresql", {"ledger": ()}, "ledger"),
        ("ledger", {"postgres": ()}, "postgres"),
        ("postgresql", {"ledger": (), "audit": ()}, "postgresql"),
        ("audit", {"ledger": ()}, "audit"),
    ],
)
def test_a_server_takes_its_exporters_name_only_where_they_must_be_one(ours, exported, name):
    components = [
        Component(name=each, kind="database", technologies=["postgresql"], aliases=aliases)
        for each, aliases in exported.items()
    ]
    found = state(ours, address="db:5432")
    assert as_exported(found, [found], components).service == name


@pytest.mark.parametrize(
    ("held", "waited", "kind", "is_the_cause"),
    [
        (60, 40, "row", True),
        (4 * 3600, 3, "row", True),  # an old transaction, and clients that give up quickly
        (0.2, 0.1, "row", False),
        (9, 9, "advisory", False),
        (60, 40, "transaction", False),  # CREATE INDEX CONCURRENTLY
        (3 * 86_400, 3 * 86_400, "table", False),
    ],
)
def test_a_lock_counts_only_if_it_could_have_set_the_alert_off(held, waited, kind, is_the_cause):
    waiters = [Session(id=n, seconds=waited, waits_for=kind, blocked_by=(n - 1,)) for n in (2, 3)]
    faults = tuple(locks.faults([Session(id=1, transaction_seconds=held), *waiters], ago(0)))

    async def read(question):
        return Answer([state(faults=faults)], "")

    diagnosis = Stage().diagnose(sources=[Source("ledger", {ReadDatabases: read})])
    assert [it.blocker.id for it in diagnosis.support] == [1] * is_the_cause


@pytest.mark.parametrize(("age", "is_a_fault"), [(5, True), (86_400, False)])
def test_the_slow_log_of_a_redis_that_tells_no_time_is_still_dated(monkeypatch, age, is_a_fault):
    entry = [1, int(time.time()) - age, 500_000, ["KEYS", "*"], "10.0.0.1:5000", "shop"]
    replies = {"INFO": "redis_version:6.0.16\nrole:master", "CLIENT": "", "SLOWLOG": [entry] * 128}
    monkeypatch.setattr(RedisClient, "_ask", lambda _, command, *rest: replies[command])
    look = RedisClient(DatabaseSettings(kind="redis", url="redis://127.0.0.1")).look()
    assert bool(look.faults) == is_a_fault
