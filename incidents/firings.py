"""Stored alerts: one firing for each time that an alert fires."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

import sqlalchemy as sa

from incidents import incident as incident_store
from incidents import transitions
from incidents.alerts.alert import FEEDBACK, ROLLOUT, Alert, Severity
from incidents.alerts.subjects import plain_name
from incidents.group_key import Footprint
from incidents.incident import Incident
from incidents.storage.database import Connection
from incidents.tables import alerts, incidents
from incidents.values.record import Moment, Record, digest
from incidents.values.scope import CLUSTER_LABELS, ENVIRONMENT_LABELS, Scope

ClearedBy = Literal["sender", "reconciliation", "expiry"]
# How a firing follows the same alert's last one: within minutes, after a real pause, or because
# that one went on after a person resolved its incident.
Recurrence = Literal["flap", "return", "unended"]
# "told": its people were notified after it began. The others say why they were not.
CallOutcome = Literal[
    "told",
    "already told",
    "acknowledged",
    "flap",
    "paged by its sender",
    "fix proposed",
    "mitigated",
    "cleared",
    "resolved",
    "noise",
    "shadow mode",
    "recorded only",
]

FOREMOST = 200
# How long a firing's call waits for the investigation, which usually takes a second or two.
_PATIENCE = {Severity.SEV1: timedelta(seconds=5), Severity.SEV2: timedelta(seconds=30)}
_USUAL_PATIENCE = timedelta(minutes=1)
_SEARCHED_FOR_A_SHORT_ENDING = 1000
_IDENTIFYING_LABELS = (*ENVIRONMENT_LABELS, *CLUSTER_LABELS)
IS_FIRING = alerts.c.cleared_at.is_(None)
AWAITS_ORIGIN = IS_FIRING & alerts.c.awaiting_since.is_not(None)
# Built once, since every alert asks.
_NEWEST_FIRST = sa.select(alerts).order_by(alerts.c.id.desc())
_LATEST = _NEWEST_FIRST.where(alerts.c.identity == sa.bindparam("identity")).limit(1)
_LATEST_OF_EACH = sa.select(alerts).where(
    alerts.c.id.in_(
        sa.select(sa.func.max(alerts.c.id))
        .where(alerts.c.identity.in_(sa.bindparam("identities", expanding=True)))
        .group_by(alerts.c.identity)
    )
)
_ADD = sa.insert(alerts)
_UPDATE = sa.update(alerts).where(alerts.c.id == sa.bindparam("firing"))
_ANY_FIRING = (
    sa.select(alerts.c.subject)
    .where(alerts.c.incident_id == sa.bindparam("incident"), IS_FIRING)
    .limit(1)
)


class Firing(Record):
    id: int
    incident_id: int | None  # None: recorded only
    identity: str
    record: Alert
    received_at: Moment
    last_seen_at: Moment
    listed_by_sender: bool
    cleared_at: Moment | None
    cleared_by: ClearedBy | None
    ended_at: Moment | None = None  # by its sender's clock
    recurrence: Recurrence | None = None
    call_due_at: Moment | None = None  # None: no call is owed
    call_outcome: CallOutcome | None = None

    @property
    def is_firing(self) -> bool:
        return self.cleared_at is None

    @property
    def fired_at(self) -> datetime:
        """Midwatch's own alerts start at the onset that they found, which is before they fired."""
        if self.record.sender in (ROLLOUT, FEEDBACK):
            return self.received_at
        return min(self.record.started_at, self.received_at)

    @property
    def stopped_at(self) -> datetime | None:
        if self.cleared_at is None:
            return None
        if self.cleared_by == "expiry":
            return self.last_seen_at
        return max(min(self.ended_at or self.cleared_at, self.cleared_at), self.fired_at)


def identity(alert: Alert) -> str:
    if alert.lasts != "while repeated":
        # These ids are unique, and the news of an ending may leave out the scope.
        return digest(alert.sender, alert.fingerprint)
    # Two Alertmanagers give the same fingerprint only to the same labels, scope included; a
    # generic sender may use one id in every environment.
    return digest(alert.sender, alert.fingerprint, alert.scope.environment, alert.scope.cluster)


def identities(alert: Alert) -> list[str]:
    """Its own, then any under which an older database may hold it."""
    return [identity(each) for each in (alert, _plainer(alert)) if each]


def _plainer(alert: Alert) -> Alert | None:
    fingerprint = alert.plain_fingerprint or alert.fingerprint
    if alert.former_scope is None and fingerprint == alert.fingerprint:
        return None
    plainer = {"scope": alert.former_scope or alert.scope, "fingerprint": fingerprint}
    return alert.model_copy(update=plainer)


async def public(connection: Connection, up_to: int, limit: int) -> list[Firing]:
    """Those of no private incident, the newest first."""
    is_private = sa.exists().where(incidents.c.id == alerts.c.incident_id, incidents.c.private)
    return await find(connection, alerts.c.id <= up_to, ~is_private, limit=limit)


async def find(
    connection: Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Firing]:
    """The newest first."""
    query = _NEWEST_FIRST.where(*conditions).limit(limit)
    return [Firing.model_validate(row) for row in (await connection.execute(query)).mappings()]


async def firing_at(connection: Connection, at: datetime, limit: int) -> list[Firing]:
    """The newest, of incidents that were open then. A private incident's stay its own."""
    incident = incidents.c
    was_open = sa.select(incident.id).where(
        ~incident.private, (incident.status == "open") | (incident.resolved_at > at)
    )
    was_firing = (alerts.c.received_at <= at) & (IS_FIRING | (alerts.c.cleared_at > at))
    return await find(connection, alerts.c.incident_id.in_(was_open), was_firing, limit=limit)


async def latest(connection: Connection, alert: Alert) -> Firing | None:
    found = await _with_identity(connection, alert) or await _by_plainer_fields(connection, alert)
    if alert.firing or (found and found.is_firing):
        return found
    return await _meant_by_a_short_ending(connection, alert) or found


async def latest_of_each(
    connection: Connection, identities: Collection[str]
) -> dict[str, Firing | None]:
    rows = await connection.execute(_LATEST_OF_EACH, {"identities": list(identities)})
    found = {row["identity"]: Firing.model_validate(row) for row in rows.mappings()}
    return {each: found.get(each) for each in identities}


async def _with_identity(connection: Connection, alert: Alert) -> Firing | None:
    row = (await connection.execute(_LATEST, {"identity": identity(alert)})).mappings().first()
    return Firing.model_validate(row) if row else None


async def _by_plainer_fields(connection: Connection, alert: Alert) -> Firing | None:
    """As a database from before other names and spellings were read holds it. It then takes its
    new identity, since the old one may stand for several alerts."""
    plainer = _plainer(alert)
    found = await _with_identity(connection, plainer) if plainer else None
    if found is None or found.record.plain_fingerprint:
        return None
    # A generic sender may use the same id in another environment, or in none.
    for name, value in alert.labels.items():
        is_respelled = name not in _IDENTIFYING_LABELS and plain_name(name) in _IDENTIFYING_LABELS
        if is_respelled and found.record.labels.get(name) != value:
            return None
    statement = sa.update(alerts).filter_by(identity=found.identity)
    await connection.execute(statement.values(identity=identity(alert)))
    return found.model_copy(update={"identity": identity(alert)})


async def _meant_by_a_short_ending(connection: Connection, ending: Alert) -> Firing | None:
    """It counts if only one firing can be meant."""
    if not ending.may_end_another:
        return None
    newest = sa.select(alerts.c.id).where(alerts.c.sender == ending.sender, IS_FIRING)
    newest = newest.order_by(alerts.c.id.desc()).limit(_SEARCHED_FOR_A_SHORT_ENDING)
    prints = (alerts.c.record[name].as_string() for name in ("fingerprint", "plain_fingerprint"))
    has_it = sa.or_(*(each == ending.fingerprint for each in prints))
    found = [
        each
        for each in await find(connection, alerts.c.id.in_(newest), has_it)
        if each.record.scope.overlaps(ending.scope)
        if not ending.name or ending.scope == (each.record.former_scope or each.record.scope)
    ]
    return found[0] if len(found) == 1 else None


async def incident_of(connection: Connection, firing: Firing) -> Incident | None:
    if firing.incident_id is None:
        return None
    return await incident_store.get(connection, firing.incident_id)


async def of_incident(connection: Connection, incident_id: int) -> list[Firing]:
    """Each distinct alert's latest firing, in the order in which they first came."""
    return _one_of_each(await find(connection, alerts.c.incident_id == incident_id))


async def foremost(connection: Connection, incident_id: int) -> list[Firing]:
    """As `of_incident`, for what runs again and again and so can't read thousands."""
    return _one_of_each(await history(connection, incident_id))


async def history(connection: Connection, incident_id: int) -> list[Firing]:
    """The newest first. Of very many: the pages, then the worst of those that are firing."""
    is_a_page = alerts.c.sender.in_(("pagerduty", "opsgenie"))
    order = (~IS_FIRING, ~is_a_page, alerts.c.severity, alerts.c.id)
    chosen = sa.select(alerts.c.id).filter_by(incident_id=incident_id).order_by(*order)
    return await find(connection, alerts.c.id.in_(chosen.limit(FOREMOST)))


async def from_the_first(connection: Connection, incident_id: int) -> list[Firing]:
    """As `history`, but the oldest first, and never without the one that opened the incident."""
    first = sa.select(sa.func.min(alerts.c.id)).filter_by(incident_id=incident_id)
    found = await history(connection, incident_id)
    found += await find(connection, alerts.c.id == first.scalar_subquery())
    return sorted({each.id: each for each in found}.values(), key=lambda each: each.id)


def _one_of_each(newest_first: Sequence[Firing]) -> list[Firing]:
    return list({firing.identity: firing for firing in reversed(newest_first)}.values())


async def places(
    connection: Connection, incident_id: int, *conditions: sa.ColumnElement[bool]
) -> dict[str | None, set[Scope]]:
    """Where each service has alerted. It leaves none out, even in a storm."""
    parts = (alerts.c.record["scope", name].as_string() for name in Scope.model_fields)
    query = sa.select(alerts.c.record["service"].as_string(), *parts).distinct()
    found: dict[str | None, set[Scope]] = {}
    for service, *values in await connection.execute(
        query.where(alerts.c.incident_id == incident_id, *conditions)
    ):
        scope = Scope(**dict(zip(Scope.model_fields, values, strict=True)))
        found.setdefault(service, set()).add(scope)
    return found


async def counts(connection: Connection, incident_ids: Collection[int]) -> dict[int, int]:
    """The number of distinct alerts in each incident."""
    query = (
        sa.select(alerts.c.incident_id, sa.func.count(alerts.c.identity.distinct()))
        .where(alerts.c.incident_id.in_(incident_ids))
        .group_by(alerts.c.incident_id)
    )
    return dict((await connection.execute(query)).all())


def row_for(
    alert: Alert,
    mark: Footprint,
    incident_id: int | None,
    now: datetime,
    recurrence: Recurrence | None,
) -> dict[str, Any]:
    due_at = now + _PATIENCE.get(alert.severity, _USUAL_PATIENCE)
    row = {
        "recurrence": recurrence,
        "call_due_at": due_at if incident_id else None,
        "call_outcome": None if incident_id else "recorded only",
        "incident_id": incident_id,
        "identity": identity(alert),
        "sender": alert.sender,
        "lasts": alert.lasts,
        "started_at": alert.started_at,
        "received_at": now,
        "last_seen_at": now,
        "listed_by_sender": False,
        "awaiting_since": now if alert.awaits_origin and incident_id else None,
    }
    return row | _description(alert, mark)


async def add(connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        await connection.execute(_ADD, rows)


async def update(connection: Connection, firing: Firing, alert: Alert, now: datetime) -> None:
    """For the same alert, with newer figures."""
    values = {"record": alert.model_dump(mode="json"), "last_seen_at": now}
    await connection.execute(sa.update(alerts).filter_by(id=firing.id).values(values))


async def rewrite(connection: Connection, page: Firing, alert: Alert, mark: Footprint) -> None:
    """For a page whose origin has arrived."""
    statement = sa.update(alerts).where(alerts.c.id == page.id)
    await connection.execute(statement.values(awaiting_since=None, **_description(alert, mark)))


def _description(alert: Alert, mark: Footprint) -> dict[str, Any]:
    return {
        "footprint": mark.model_dump_json(),
        "subject": mark.subject,
        "severity": alert.severity,
        "node_role": mark.node_role,
        "record": alert.model_dump(mode="json"),
    }


async def saw(
    connection: Connection, firings: Sequence[Firing], now: datetime, listed: bool = False
) -> None:
    values = {"last_seen_at": now, "listed_by_sender": True} if listed else {"last_seen_at": now}
    if firings:
        await connection.execute(_UPDATE, [{"firing": firing.id, **values} for firing in firings])


async def clear(
    connection: Connection,
    firing: Firing,
    by: ClearedBy,
    now: datetime,
    ended_at: datetime | None = None,
) -> None:
    """Ends a firing, and starts its incident's quiet period if it was the last."""
    ending = {"cleared_at": now, "cleared_by": by, "ended_at": ended_at}
    await connection.execute(_UPDATE, {"firing": firing.id, **ending})
    if firing.incident_id is not None:
        others = (await connection.execute(_ANY_FIRING, {"incident": firing.incident_id})).first()
        await incident_store.apply(
            connection, firing.incident_id, transitions.clear_since(None if others else now)
        )
