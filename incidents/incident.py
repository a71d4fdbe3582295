"""The incident's record, and how it is read and changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import model_validator

from incidents.alerts.alert import Severity
from incidents.storage.database import Connection
from incidents.tables import incident_events, incidents
from incidents.values.record import Moment, Record
from incidents.values.scope import Scope

_GET = sa.select(incidents).where(incidents.c.id == sa.bindparam("which"))
_DECLARED_WITHIN = (
    sa.select(incidents)
    .where(incidents.c.merged_into.in_(sa.bindparam("which", expanding=True)))
    .where(incidents.c.declared_by.is_not(None))
    .order_by(incidents.c.id.desc())
)
_UPDATE = sa.update(incidents).where(incidents.c.id == sa.bindparam("which"))


Status = Literal["open", "resolved"]
State = Literal["open", "mitigated", "resolved", "merged"]  # as people are told it


class Deed(Record):
    """Something that was done outside Slack."""

    place: str  # such as PagerDuty
    who: str | None  # a name, as that place gives it
    at: Moment


EventKind = Literal[
    "led",
    "rated",
    "mitigated",
    "unmitigated",
    "relapsed",
    "resolved",
    "reopened",
    "merged",
    "took in",
    "split",
]


class Event(Record):
    """A change of state, as timelines tell it."""

    kind: EventKind
    at: Moment
    person: str | None = None  # a Slack user
    detail: str | None = None  # the severity, the other incident, or the place of a deed
    name: str | None = None  # of whoever did a deed


class Schedule(Record):
    """When an incident is next investigated. `incidents.schedule` changes it."""

    news: int  # counts what calls for a wave, so that a running wave can tell what it missed
    waves: int
    last_wave_at: Moment | None
    wave_due_at: Moment | None
    quiet_waves: int = 0  # in a row that found nothing new
    reasoning_due_at: Moment | None = None  # since when a model has had something to look at


class Incident(Record):
    """`incidents.transitions` names every way in which it changes."""

    id: int
    title: str
    alert_name: str
    service: str | None
    scope: Scope
    severity: Severity
    status: Status
    destination: Literal["channel", "thread"]
    opened_at: Moment
    cleared_at: Moment | None  # since when no alert has been firing
    resolved_at: Moment | None
    resolved_by: str | None  # a Slack user; None if it resolved elsewhere, or by itself
    reopened_at: Moment | None
    relapsed_at: Moment | None = None  # when an alert last broke its calm, while it was open
    lead: str | None
    channel_id: str | None
    thread_ts: str | None
    schedule: Schedule
    lead_since: Moment | None = None
    acknowledged: Deed | None = None
    resolved_elsewhere: Deed | None = None
    mitigated_at: Moment | None = None
    mitigated_by: str | None = None  # a Slack user; None if a verified action did it
    muted_until: Moment | None = None
    severity_set_by: str | None = None  # a Slack user, whose word evidence doesn't overrule
    severity_set_at: Moment | None = None
    merged_into: int | None = None
    merged_because: str | None = None  # None if a person merged it
    held_until: Moment | None = None  # set only while nobody has been shown it
    owner: str | None = None  # its name in the settings
    private: bool = False
    severity_set_to: Severity | None = None  # a later alert may have raised it since
    declared_by: str | None = None  # a Slack user, if no alert opened it
    description: str | None = None  # their words
    reopened_by: str | None = None  # a Slack user; None if an alert reopened it
    split_from: int | None = None
    noise_of: int | None = None  # the incident in which a person marked this alert as noise
    is_storm: bool = False  # it gathers alerts that have nothing in common but their time
    shared_outside: bool = False  # another organisation reads its channel

    @model_validator(mode="before")
    @classmethod
    def _from_one_row(cls, row: Any) -> Any:
        return {"schedule": row, **row} if isinstance(row, Mapping) else row

    @property
    def state(self) -> State:
        if self.status == "resolved":
            return "merged" if self.merged_into else "resolved"
        return "mitigated" if self.mitigated_at else "open"

    @property
    def needs_a_person_to_resolve(self) -> bool:
        people = (self.lead, self.declared_by, self.reopened_by)
        return self.severity is Severity.SEV1 or any(people)

    @property
    def episode_start(self) -> datetime:
        """Whoever was told of it before this believes that it is over."""
        return max(filter(None, (self.opened_at, self.reopened_at, self.relapsed_at)))

    @property
    def fired_again_at(self) -> datetime | None:
        """When an alert last began a new episode, which may have a new cause. A person who reopens
        an incident says that it is the same trouble."""
        by_an_alert = None if self.reopened_by else self.reopened_at
        return max(filter(None, (by_an_alert, self.relapsed_at)), default=None)

    def is_of_this_episode(self, moment: datetime) -> bool:
        return self.fired_again_at is None or moment >= self.fired_again_at

    @property
    def ended_at(self) -> datetime | None:
        return self.mitigated_at or self.resolved_at

    @property
    def is_kept_quiet(self) -> bool:
        return self.noise_of is not None and self.destination == "thread"

    def after(self, *transitions: "Transition") -> "Incident":
        """As it will be read once these are stored."""
        row = vars(self) | vars(self.schedule) | _columns(transitions)
        return Incident.model_validate(row | {"schedule": row})


@dataclass(frozen=True)
class Transition:
    """New values for some columns. Only `transitions` and `schedule` make one."""

    columns: Mapping[str, object]
    event: Event | None = None


async def find(
    connection: Connection, *conditions: sa.ColumnElement[bool], limit: int | None = None
) -> list[Incident]:
    """The newest first."""
    query = sa.select(incidents).where(*conditions).order_by(incidents.c.id.desc()).limit(limit)
    return [Incident.model_validate(row) for row in (await connection.execute(query)).mappings()]


async def most_severe(
    connection: Connection,
    *conditions: sa.ColumnElement[bool],
    limit: int,
    then: Sequence[sa.ColumnElement[Any]] = (),
) -> list[Incident]:
    """For work that may have to wait: the most severe first, and by default then the oldest."""
    order = (incidents.c.severity, *then, incidents.c.id)
    query = sa.select(incidents).where(*conditions).order_by(*order).limit(limit)
    return [Incident.model_validate(row) for row in (await connection.execute(query)).mappings()]


async def listed(
    connection: Connection,
    status: Status | None = None,
    *,
    with_private: bool = True,
    up_to: int | None = None,
    limit: int | None = None,
) -> list[Incident]:
    """The newest first, from the id `up_to` down."""
    conditions = [incidents.c.status == status] if status else []
    conditions += [] if with_private else [~incidents.c.private]
    conditions += [] if up_to is None else [incidents.c.id <= up_to]
    return await find(connection, *conditions, limit=limit)


async def open_by_severity(connection: Connection, limit: int) -> list[Incident]:
    return await most_severe(connection, incidents.c.status == "open", limit=limit)


async def declared_within(connection: Connection, *incident_ids: int) -> list[Incident]:
    """The declared incidents that were merged into these. No alert speaks for them there."""
    rows = await connection.execute(_DECLARED_WITHIN, {"which": incident_ids})
    return [Incident.model_validate(row) for row in rows.mappings()]


async def living_in(
    connection: Connection, channel_id: str, thread_ts: str | None = None
) -> Incident | None:
    """The incident whose own channel or thread this is."""
    is_its_room = incidents.c.thread_ts.is_(None) | (incidents.c.thread_ts == (thread_ts or ""))
    found = await find(connection, incidents.c.channel_id == channel_id, is_its_room, limit=1)
    return next(iter(found), None)


async def get(connection: Connection, incident_id: int) -> Incident | None:
    row = (await connection.execute(_GET, {"which": incident_id})).mappings().first()
    return Incident.model_validate(row) if row else None


async def named(connection: Connection, typed_id: str) -> Incident | None:
    """By an id as a person or a script gave it."""
    is_number = typed_id.isdecimal() and len(typed_id) < 10
    return await get(connection, int(typed_id)) if is_number else None


async def add(connection: Connection, now: datetime, *transitions: Transition) -> int:
    """Opens an incident, with its first wave due, and gives its id."""
    new = {"status": "open", "opened_at": now, "wave_due_at": now, "news": 0, "waves": 0}
    statement = sa.insert(incidents).returning(incidents.c.id)
    opened = await connection.execute(statement, new | _columns(transitions))
    incident_id = int(opened.scalar_one())
    await _keep_events(connection, incident_id, transitions)
    return incident_id


async def apply(connection: Connection, incident_id: int, *transitions: Transition) -> None:
    """In one write, in which the later of two transitions wins."""
    await connection.execute(_UPDATE, {"which": incident_id, **_columns(transitions)})
    await _keep_events(connection, incident_id, transitions)


async def events(connection: Connection, incident_id: int) -> list[Event]:
    """The oldest first."""
    query = sa.select(incident_events).filter_by(incident_id=incident_id).order_by("at", "id")
    return [Event.model_validate(row) for row in (await connection.execute(query)).mappings()]


async def _keep_events(
    connection: Connection, incident_id: int, transitions: Sequence[Transition]
) -> None:
    if rows := [{"incident_id": incident_id, **vars(it.event)} for it in transitions if it.event]:
        await connection.execute(sa.insert(incident_events), rows)


def _columns(transitions: Sequence[Transition]) -> dict[str, object]:
    """Every change is shown, so each marks the incident's messages as out of date."""
    columns: dict[str, object] = {"needs_showing": True}
    for transition in transitions:
        columns.update(transition.columns)
    return columns
