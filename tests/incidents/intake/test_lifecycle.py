import asyncio
import os
import random
from datetime import UTC, datetime, timedelta

import pytest

from incidents import firings
from incidents.alerts.settings import AlertSettings
from incidents.intake import closing, committer, lifecycle, overflow
from incidents.intake.committer import Intake, NotStored
from incidents.services.service_map import ServiceCall
from incidents.storage.database import open_database
from incidents.values.scope import Scope
from response import responder_commands
from response.runtime import loops
from tests.support.alerting import START, Night, alert, group, read

CHECKOUT = alert(service="checkout")
CHECKOUT_RESOLVED = alert(service="checkout", status="resolved")


@pytest.fixture
def night(database):
    return Night(database)


async def test_a_repeat_changes_nothing(night):
    await night.deliver(CHECKOUT)
    before = await night.incidents()
    await night.wait(hours=4)
    await night.deliver(CHECKOUT)
    assert await night.incidents() == before
    assert await night.alert_counts() == [1]


async def test_the_same_service_joins_and_another_gets_its_own(night):
    await night.deliver(alert("Slow", service="checkout", severity="warning"))
    await night.deliver(CHECKOUT, alert(service="search"))
    assert await night.alert_counts() == [2, 1]
    first = (await night.incidents())[0]
    assert (first.severity, first.alert_name) == ("SEV2", "HighErrorRate")


async def test_neighbours_join_only_when_close_in_time(night):
    await night.know(
        ServiceCall(caller="web", callee="checkout"), ServiceCall(caller="checkout", callee="db")
    )
    await night.deliver(CHECKOUT, alert(service="web"))
    await night.wait(hours=2)
    await night.deliver(alert(service="db"))
    assert await night.alert_counts() == [2, 1]


@pytest.mark.parametrize(
    ("one", "other", "incidents"),
    [
        ({"env": "staging"}, {"env": "production"}, 2),
        ({"env": "staging"}, {}, 2),
        ({"namespace": "shop-staging"}, {}, 2),
        ({"namespace": "blue"}, {"namespace": "green"}, 2),
        ({"cluster": "eu"}, {"cluster": "us"}, 2),
        ({"env": "prod"}, {"environment": "Production"}, 1),
        ({"env": "prod"}, {}, 1),
    ],
)
async def test_scopes_keep_alerts_apart(night, one, other, incidents):
    await night.deliver(alert("A", service="checkout", **one))
    await night.deliver(alert("B", service="checkout", **other))
    assert len(await night.incidents()) == incidents


async def test_an_alert_without_a_namespace_bridges_no_two(night):
    await night.deliver(CHECKOUT, *(alert(service="checkout", namespace=n) for n in ("a", "b")))
    assert await night.alert_counts() == [2, 1]


async def test_a_call_crosses_namespaces_only_where_the_map_says_so(night):
    shop, data = Scope(namespace="shop"), Scope(namespace="data")
    await night.know(
        ServiceCall(caller="web", callee="db", caller_scope=shop, callee_scope=data),
        ServiceCall(caller="web", callee="cart"),
    )
    await night.deliver(
        alert(service="web", namespace="shop"),
        alert(service="db", namespace="data"),
        alert(service="cart", namespace="other"),
    )
    assert await night.alert_counts() == [2, 1]


async def test_callers_of_one_service_join_when_one_alert_fires_on_them_together(night):
    callers = ("cart", "catalog", "search", "mail")
    await night.know(*(ServiceCall(caller=name, callee="db") for name in callers))
    await night.know(ServiceCall(caller="ads", callee="cache"))
    await night.deliver(*(alert(service=name) for name in ("cart", "ads", "catalog")))
    await night.deliver(alert("DiskFull", service="search"))
    await night.wait(minutes=5)
    await night.deliver(alert(service="mail", starts=night.now))
    assert sorted(await night.alert_counts()) == [1, 1, 1, 2]


async def test_a_resolved_only_delivery_opens_nothing(night):
    await night.deliver(CHECKOUT_RESOLVED)
    assert await night.incidents() == []


async def test_an_incident_resolves_a_quiet_period_after_its_last_alert(night):
    slow = alert("Slow", service="checkout")
    await night.deliver(CHECKOUT, slow)
    await night.deliver(CHECKOUT_RESOLVED, slow)
    await night.wait(minutes=30)
    assert await night.statuses() == ["open"]
    await night.deliver(slow | {"status": "resolved"})
    await night.wait(minutes=4)
    assert await night.statuses() == ["open"]
    await night.wait(minutes=1)
    assert await night.statuses() == ["resolved"]


@pytest.mark.parametrize(
    ("minutes", "statuses"), [(0, ["open"]), (14, ["open"]), (16, ["resolved", "open"])]
)
async def test_a_flap_reopens_and_a_later_firing_starts_anew(night, minutes, statuses):
    await night.deliver(CHECKOUT)
    await night.deliver(CHECKOUT_RESOLVED)
    await night.wait(minutes=5)
    await night.wait(minutes=minutes)
    await night.deliver(CHECKOUT)
    await night.wait(minutes=10)
    assert await night.statuses() == statuses
    assert set(await night.alert_counts()) == {1}


async def test_a_late_resolution_of_an_earlier_firing_is_ignored(night):
    ended = START - timedelta(minutes=5)
    await night.deliver(alert(service="checkout", starts=START))
    await night.deliver(alert(service="checkout", status="resolved", ends=ended))
    await night.wait(minutes=10)
    assert await night.statuses() == ["open"]


async def test_only_a_person_resolves_a_sev1_or_an_incident_with_a_lead(night):
    alerts = [alert(service="checkout", severity="sev1"), alert(service="search")]
    await night.deliver(*alerts)
    await responder_commands.take_the_lead(night.database, 2, "U1")
    await night.deliver(*(each | {"status": "resolved"} for each in alerts))
    await night.wait(days=2)
    assert await night.statuses() == ["open", "open"]
    await responder_commands.resolve(night.database, 1, "U1")
    assert await night.statuses() == ["resolved", "open"]


async def test_a_repeat_does_not_reopen_what_a_person_resolved_but_a_new_firing_does(night):
    firing = alert(service="checkout", starts=START)
    await night.deliver(firing)
    async with night.database.write() as connection:
        await closing.resolve(connection, 1, "U1", night.now)
    await night.wait(minutes=5)
    await night.deliver(firing)
    assert await night.statuses() == ["resolved"]
    await night.deliver(alert(service="checkout", starts=night.now))
    assert await night.statuses() == ["open"]


async def test_an_alert_that_is_not_heard_of_expires(night):
    await night.deliver(CHECKOUT)
    await night.wait(hours=24)
    await night.deliver(CHECKOUT)
    await night.wait(hours=24)
    assert (await night.incidents())[0].cleared_at is None
    await night.wait(hours=1)
    await night.wait(minutes=5)
    assert await night.statuses() == ["resolved"]


async def test_reconciliation_clears_only_what_the_sender_once_listed(night):
    async def reconcile(*listed):
        async with night.database.write() as connection:
            await closing.reconcile(connection, "alertmanager", listed, night.now)
        return [incident.cleared_at is not None for incident in await night.incidents()]

    await night.deliver(CHECKOUT | {"fingerprint": "ours"}, alert(service="elsewhere"))
    await reconcile("ours")
    await night.wait(minutes=1)
    assert await reconcile() == [False, False]  # as after a restart of Alertmanager
    await night.wait(minutes=2)
    assert await reconcile() == [True, False]


async def test_a_generic_alert_can_get_worse_and_resolve_without_an_id(night):
    body = {"title": "Queue is long", "service": "mailer"}
    await night.deliver(body | {"severity": "warning"}, sender="generic")
    await night.deliver(body | {"severity": "critical"}, sender="generic")
    await night.deliver(body | {"status": "resolved"}, sender="generic")
    await night.wait(minutes=5)
    [incident] = await night.incidents()
    assert (incident.severity, incident.status) == ("SEV2", "resolved")
    assert await night.alert_counts() == [1]


async def test_routes_choose_where_an_alert_goes(database):
    routes = [
        {"match": {"team": "data"}, "to": "thread"},
        {"match_re": {"service": "canary-.*"}, "to": "record"},
        {"match": {"alertname": ["Noise", "Hum"]}, "to": "drop"},
    ]
    night = Night(database, routes=routes)
    await night.deliver(
        alert("Watchdog", severity="none"),
        alert("InfoInhibitor", severity="none"),
        alert("Throttled", service="a", severity="info", team="data"),
        alert("Hum", service="b"),
        alert("Tried", service="canary-1"),
        alert("Late", service="etl", team="data"),
        CHECKOUT,
    )
    opened = [(incident.service, incident.destination) for incident in await night.incidents()]
    assert opened == [("etl", "thread"), ("checkout", "channel")]
    async with database.read() as connection:
        recorded = [f.record.name for f in await firings.find(connection) if f.incident_id is None]
    assert recorded == ["Tried", "Throttled"]


@pytest.mark.parametrize("patience", [3600, -1], ids=["keeping up", "falling behind"])
async def test_concurrent_deliveries_to_two_workers_give_one_incident(
    database, database_url, monkeypatch, patience
):
    monkeypatch.setattr(committer, "_CROWDED_SECONDS", patience)
    async with open_database(database_url) as second:
        intakes = [Intake(each, AlertSettings()) for each in (database, second)]
        async with loops.running(*(each.run() for each in intakes)):
            deliveries = [read(group(alert(f"A{n % 5}", service="checkout"))) for n in range(40)]
            await asyncio.gather(*(intakes[n % 2].accept(d) for n, d in enumerate(deliveries)))
            assert await Night(database).alert_counts() == ([5] if patience > 0 else [])
            await asyncio.gather(*(each.catch_up() for each in intakes))
    assert await Night(database).alert_counts() == [5]


async def test_a_delivery_that_fails_costs_the_others_nothing(database, monkeypatch):
    take = lifecycle.take

    async def failing_for_one(batch, each, *rest):
        await take(batch, each, *rest)
        if each.service == "b":
            raise ValueError

    monkeypatch.setattr(lifecycle, "take", failing_for_one)
    door = Intake(database, AlertSettings())
    accepting = [asyncio.create_task(door.accept(read(group(alert(service=s))))) for s in "abc"]
    async with loops.running(door.run()):
        outcomes = await asyncio.gather(*accepting, return_exceptions=True)
    assert [isinstance(outcome, NotStored) for outcome in outcomes] == [False, True, False]
    assert [incident.service for incident in await Night(database).incidents()] == ["a", "c"]


async def test_overload_is_refused_at_once_but_not_a_sev1(database, monkeypatch):
    monkeypatch.setattr(committer, "MAX_WAITING_ALERTS", 0)
    door = Intake(database, AlertSettings())
    with pytest.raises(NotStored, match="waiting"):
        await door.accept(read(group(CHECKOUT)))
    async with loops.running(door.run()):
        await door.accept(read(group(alert(severity="sev1"))))
    assert len(await Night(database).incidents()) == 1


@pytest.mark.parametrize(
    ("severity", "news", "is_firing"),
    [("sev1", "fire end fire", True), ("info", "fire end", False)],
)
async def test_an_ending_with_only_an_id_keeps_its_turn_among_waiting_alerts(
    database, monkeypatch, severity, news, is_firing
):
    monkeypatch.setattr(Intake, "_is_a_rush", True)
    bodies = {
        "fire": {"id": "7", "title": "Down", "severity": severity, "environment": "production"},
        "end": {"id": "7", "status": "resolved"},
    }
    door = Intake(database, AlertSettings())
    async with loops.running(door.run()):
        for each in news.split():
            await door.accept(read(bodies[each], "generic", now=datetime.now(UTC)))
    await door.catch_up()

    async with database.read() as connection:
        assert bool(await firings.find(connection, firings.IS_FIRING)) == is_firing


def any_generic_news(dice):
    body = {"title": dice.choice(["Down", "Down", "Slow"]), "service": "db"}
    body |= dice.choice([{}, {}, {"host": "a"}, {"host": "b"}, {"dedup_key": "k"}])
    if dice.random() < 0.4:
        return body | {"status": "resolved"}
    body |= {"severity": dice.choice(["sev1", "critical", "info"])}
    # The route's label can't be redacted, so this one can't wait.
    return body | ({"labels": {"to": "x"}, "id": "7"} if dice.random() < 0.1 else {})


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize("way", ["each waits", "one list", "one long list"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("MIDWATCH_TEST_NIGHTS", 4))))
async def test_generic_news_ends_the_same_however_it_is_hurried(database, monkeypatch, way, seed):
    dice, now = random.Random(seed), datetime.now(UTC)
    settings = AlertSettings(routes=[{"match": {"to": "y"}, "to": "thread"}])
    news = read([any_generic_news(dice) for _ in range(12)], "generic", now=now)

    async def firings_of(connection):
        found = await firings.find(connection)
        return sorted((it.identity, it.record.severity, it.is_firing) for it in found)

    async with database.write() as connection, connection.begin_nested() as attempt:
        for each in news:
            await lifecycle.receive(connection, each, settings, now)
        expected = await firings_of(connection)
        await attempt.rollback()

    monkeypatch.setattr(Intake, "_is_a_rush", way == "each waits")
    monkeypatch.setattr(committer, "_SECONDS_FOR_COMPANY", 0)
    monkeypatch.setattr(committer, "_PLACED_AT_ONCE", 4 if way == "one long list" else 200)
    door = Intake(database, settings)
    async with loops.running(door.run()):
        for delivery in [[each] for each in news] if way == "each waits" else [news]:
            await door.accept(delivery, lambda text: "[secret]" if text == "x" else text)
    await door.catch_up()
    async with database.read() as connection:
        assert await firings_of(connection) == expected


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_behind_waiting_alerts_a_delivery_needs_no_lock_and_is_not_lost(
    database, monkeypatch
):
    monkeypatch.setattr(Intake, "_is_a_rush", True)
    door, remove = Intake(database, AlertSettings()), overflow.remove

    async def after_more_news(connection, placed):
        monkeypatch.setattr(overflow, "remove", remove)
        monkeypatch.setattr(Intake, "_is_a_rush", False)
        await door.accept(read(group(CHECKOUT_RESOLVED)))  # while the lock is held
        await remove(connection, placed)

    monkeypatch.setattr(overflow, "remove", after_more_news)
    async with loops.running(door.run()):
        await door.accept(read(group(CHECKOUT)))
        await door.catch_up()
    await door.catch_up()
    [incident] = await Night(database).incidents()
    assert incident.cleared_at
