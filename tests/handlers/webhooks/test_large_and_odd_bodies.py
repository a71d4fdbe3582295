"""No alert costs its neighbours, by being bad, odd or one of very many."""

import json

import pytest
import sqlalchemy as sa

from incidents import firings
from incidents.alerts.settings import AlertSettings
from incidents.intake import lifecycle, overflow
from incidents.intake.committer import Intake
from incidents.tables.runtime import waiting_alerts
from integrations.senders import lists
from integrations.senders.sender import signature
from messages.outbox import Outbox
from tests.handlers.webhooks.test_webhooks import client_of, on_sqlite_only
from tests.integrations.senders.test_senders import OWN, places
from tests.support import sender_bodies as bodies
from tests.support.alerting import START, Night, alert, group, read

SEV1 = alert("Down", service="payments", severity="sev1")
PATH = "/alerts/alertmanager"


@pytest.fixture
async def client(database):
    async with client_of(database, announce_channel="C0123ABCD") as opened:
        yield opened


def pods(number, **labels):
    return [alert("PodDown", service="web", pod=f"web-{n}", **labels) for n in range(number)]


async def announced(database):
    async with database.read() as connection:
        return [it.write.text for it in (await Outbox.of(connection, None, START)).entries()]


async def next_up(database):
    async with database.write() as connection:
        [strand], _ = await overflow.next_up(connection, 1)
        await overflow.remove(connection, [strand])
    [found] = strand.values()
    return found


@pytest.mark.slow
async def test_thousands_are_all_stored_and_the_worst_are_placed_first(client, database):
    many = pods(2500, summary="x" * 1700, contact="ann@example.com")
    answer = await client.post(PATH, json=group(*many, alert(service="cart"), SEV1))
    assert len(answer.request.content) > 4 * 2**20
    assert (answer.json(), await announced(database)) == ({"accepted": 2502}, [])
    async with database.read() as connection:
        stored = list(await connection.scalars(sa.select(waiting_alerts.c.record)))
    assert len(stored) == 2502
    assert not any("ann@" in record for record in stored)
    assert [(await next_up(database)).service for _ in range(3)] == ["payments", "web", "cart"]


async def test_a_later_alert_does_not_wait_for_all_of_a_long_delivery(client, database):
    await client.post(PATH, json=group(*pods(300)))
    await client.post(PATH, json=group(alert(service="cart")))
    assert [(await next_up(database)).service for _ in range(201)][-1] == "cart"


@on_sqlite_only
async def test_past_the_limit_the_most_severe_are_kept_and_slack_is_told_once(
    client, database, monkeypatch
):
    monkeypatch.setattr(lists, "MAX_ALERTS", 3)
    body = group(*pods(5, status="resolved"), *pods(5), alert(service="cart"), SEV1)
    for _ in range(2):
        assert (await client.post(PATH, json=body)).json() == {"accepted": 3}
    assert {it.service for it in await Night(database).incidents()} == {"payments", "web", "cart"}
    [told] = await announced(database)
    assert "left out 9" in told


@on_sqlite_only
@pytest.mark.parametrize("sender", ["alertmanager", "grafana"])
async def test_alerts_that_the_sender_cut_are_told_of(client, database, sender):
    await client.post(f"/alerts/{sender}", json=group(SEV1) | {"truncatedAlerts": 1200})
    [told] = await announced(database)
    assert f"from {sender} are missing. The sender cut 1,200" in told


@on_sqlite_only
async def test_with_no_announce_channel_a_loss_is_an_incident(database):
    async with client_of(database) as client:
        for _ in range(2):
            await client.post(PATH, json=group(SEV1) | {"truncatedAlerts": 7})
    assert ["cut 7" in it.title for it in await Night(database).incidents()] == [False, True]


@on_sqlite_only
async def test_only_a_known_sender_may_send_much_or_be_told_of(database, monkeypatch):
    monkeypatch.setattr(lists, "MAX_BYTES", 6 * 2**20)
    body = json.dumps(group(SEV1)).encode().ljust(5 * 2**20)
    async with client_of(database, "right", announce_channel="C0123ABCD") as client:
        for content, headers, status, notices in [
            (body, {"Authorization": "Bearer wrong"}, 413, 0),
            (body, {"Authorization": "Bearer right"}, 200, 0),
            (body, {"X-Midwatch-Signature": f"sha256={signature('right', body)}"}, 200, 0),
            (body, {"X-Midwatch-Signature": "sha256=0"}, 401, 0),
            (body * 2, {"Authorization": "Bearer right"}, 413, 1),
        ]:
            answer = await client.post(PATH, content=content, headers=headers)
            assert (answer.status_code, len(await announced(database))) == (status, notices)


@on_sqlite_only
@pytest.mark.parametrize(
    ("sender", "body", "named"),
    [
        ("alertmanager", {"alerts": [{}, None, SEV1]}, "alerts[0].labels"),
        ("grafana", {"alerts": [{"labels": 1}, [], SEV1]}, "alerts[0].labels"),
        ("generic", [{"title": " "}, 7, {"title": "Down", "severity": "sev1"}], "item 0: title"),
    ],
)
async def test_an_unreadable_alert_costs_only_itself(client, database, sender, body, named):
    answer = (await client.post(f"/alerts/{sender}", json=body)).json()
    assert (answer["accepted"], named in answer["problems"][0]) == (1, True)
    assert [it.severity for it in await Night(database).incidents()] == ["SEV1"]
    assert "could not read 2" in (await announced(database))[0]


async def test_odd_fields_and_broken_text_do_not_cost_their_alert(client, database):
    crowd = {f"a{n}": "x" for n in range(300)}
    odd = SEV1 | {"startsAt": "9999-12-31T23:59:59Z", "endsAt": "soon", "status": "on"}
    odd["labels"] = crowd | {"zones": ["a"], "deployment.environment": "qa"} | SEV1["labels"]
    odd["annotations"] = {"summary": "half \ud83d BYTE LINE"} | crowd
    body = json.dumps(group(odd) | {"status": 1, "truncatedAlerts": "?"}).encode()
    body = body.replace(b"BYTE", b"\xff").replace(b" LINE", b"\nend")
    answer = (await client.post(PATH, content=body)).json()
    assert "alerts[0].startsAt: the time is too far in the future (ignored)" in answer["problems"]
    [found] = await Night(database).incidents()
    assert (found.severity, found.service, found.scope.stage) == ("SEV1", "payments", "qa")
    assert found.title == "half ? \ufffd\nend"


def test_labels_that_a_route_names_survive_a_crowd_of_tags():
    settings = AlertSettings(routes=[{"match": {"squad": "a"}, "to": "thread"}])
    tags = ",".join([*(f"t{n}:x" for n in range(500)), "squad:a", "env:qa"])
    [found] = read(bodies.datadog(TAGS=tags, ALERT_SCOPE=""), "datadog", settings)
    assert (found.labels["squad"], found.scope.stage, len(found.labels)) == ("a", "qa", 200)


# Without these there is no telling which alert is meant, or what became of it.
NEEDED = {"event", "event_type", "data", "id", "issue", "issue_id", "metric_alert", "action"}
NEEDED |= {"alert", "alertId", "alert_id", "alert_transition", "alerts", 0, "labels"}
NEEDED |= {"Type", "TopicArn", "Message", "AlarmName", "NewStateValue"}


@pytest.mark.parametrize("odd", [[[]], {"a": {}}, "2026-01-01T10:00", 10**30])
def test_no_sender_s_alert_is_lost_to_an_optional_field(odd):
    for sender, body, _ in OWN:
        for position in range(len(list(places(body)))):
            copy = json.loads(json.dumps(body))
            holder, key = list(places(copy))[position]
            if key not in NEEDED:
                holder[key] = odd
                assert [it.firing for it in read(copy, sender)] == [True], (sender, key)


@pytest.mark.parametrize("number", [1, 201])
async def test_an_alert_that_can_t_be_placed_costs_only_itself(
    client, database, monkeypatch, number
):
    take = lifecycle.take

    async def failing_for_one(batch, each, *rest):
        if each.service == "web":
            await batch.connection.execute(sa.insert(waiting_alerts).values(id=-1))
        await take(batch, each, *rest)

    monkeypatch.setattr(lifecycle, "take", failing_for_one)
    await client.post(PATH, json=group(*pods(number), SEV1, alert(service="cart", severity="low")))
    await Intake(database, AlertSettings()).catch_up()
    async with database.read() as connection:
        assert {it.record.service for it in await firings.find(connection)} == {"payments", "cart"}


@on_sqlite_only
async def test_an_ending_before_a_firing_in_one_list_does_not_clear_it(client, database):
    body = [{"title": "Down", "status": "OK"}, {"title": "Down", "severity": "sev1"}]
    await client.post("/alerts/generic", json=body)
    assert [(it.severity, it.cleared_at) for it in await Night(database).incidents()] == [
        ("SEV1", None)
    ]
