"""One outage is one incident: where the evidence shows a common cause, incidents merge.

A new incident beside an open one is held back for a few seconds, unseen, so that most merges
cost nobody a channel or a message.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from incidents import firings, schedule, transitions
from incidents import incident as incident_store
from incidents.alerts import routes
from incidents.alerts.alert import Alert, Severity
from incidents.alerts.settings import AlertSettings
from incidents.diagnosis import wave_store
from incidents.diagnosis.assessment import LIKELY
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.group_key import Footprint, conflict, depends_on
from incidents.incident import Incident
from incidents.intake import regrouping
from incidents.services import map_store
from incidents.services import names as service_names
from incidents.services.service_map import ServiceCall
from incidents.storage.database import Connection
from incidents.tables import alerts, chat, incidents
from incidents.tables.actions import attempts

HOLD = timedelta(seconds=5)
# For a cause that is only possible, and for a new alert to be worth holding back.
CLOSE_TOGETHER = timedelta(minutes=5)
MOST_COMPARED = 10  # the newest
_SURE = 0.8
_MOST_SUBJECTS = 50

_MAY_MERGE = (
    incidents.c.status == "open",
    incidents.c.cleared_at.is_(None),
    incidents.c.mitigated_at.is_(None),
    incidents.c.noise_of.is_(None),
    ~incidents.c.private,
    ~incidents.c.shared_outside,
    ~incidents.c.is_storm,
)


@dataclass(frozen=True)
class _Case:
    """An incident, with what is firing in it and what was found."""

    incident: Incident
    marks: Sequence[Footprint]
    starts: Sequence[datetime]
    found: Diagnosis | None

    @property
    def subjects(self) -> set[str]:
        return {mark.subject for mark in self.marks}

    @property
    def suspect(self) -> str | None:
        return self.found.hypothesis.service if self.found and self.found.hypothesis else None

    @property
    def cause(self) -> str | None:
        return self.suspect if self.found and self.found.confidence >= LIKELY else None

    @property
    def harmed(self) -> set[str]:
        """By its suspect. Symptoms alone may be another fault's."""
        return {*self.found.affected} & {*self.found.dependents} if self.found else set()

    @property
    def is_measured(self) -> bool:
        """Whether anything but time ties its own alerts to its suspect."""
        if self.found is None or self._is_torn(self.found):
            return False
        examined = (each.service for each in self.found.suspects)
        reached = {*examined, *self.found.affected, *self.found.dependents}
        ours = {name for mark in self.marks for name in (mark.subject, mark.part_of)}
        return self.found.impact is not None or not ours.isdisjoint(reached)

    def _is_torn(self, found: Diagnosis) -> bool:
        """No link leads to its suspect, and it has a close rival. Two faults at once look so, and a
        wrong merge would hide one of them."""
        is_linked = not self.subjects.isdisjoint((self.suspect, *found.dependents))
        if is_linked or found.confidence >= _SURE:
            return False
        rivals = (each for each in found.suspects[1:] if each.service not in self.subjects)
        return any(each.score >= found.suspects[0].score / 2 for each in rivals)

    def began_within(self, span: timedelta, starts: Sequence[datetime]) -> bool:
        return any(abs(ours - theirs) <= span for ours in self.starts for theirs in starts)

    def may_take(self, marks: Sequence[Footprint]) -> bool:
        return not any(conflict(ours, theirs) for ours in self.marks for theirs in marks)


async def home_or_hold(
    connection: Connection, alert: Alert, mark: Footprint, settings: AlertSettings, now: datetime
) -> tuple[Incident | None, datetime | None]:
    """For an alert that would open an incident: the one whose findings already account for it, or
    else until when its own should wait."""
    cases = await _cases(connection, [alert.started_at], settings.group_within)
    cases = [case for case in cases if case.may_take([mark])]
    for case in reversed(cases):
        if case.cause and mark.subject == case.cause and await _is_one(connection, case, mark, now):
            return case.incident, None
    near = [case for case in cases if case.began_within(CLOSE_TOGETHER, [alert.started_at])]
    if not near or _is_urgent(alert, settings):
        return None, None
    # Evidence comes from the sources, so there will be none about what they don't know.
    theirs = {subject for case in near for subject in case.subjects}
    known = await map_store.scopes_of(connection, now, {mark.subject, *theirs})
    return None, now + HOLD if known else None


async def is_held(
    connection: Connection, incident: Incident, settings: AlertSettings, now: datetime
) -> bool:
    """Whatever has happened since, a SEV1 and a page never wait."""
    if incident.held_until is None:
        return False
    if now < incident.held_until and incident.severity is not Severity.SEV1:
        found = await firings.foremost(connection, incident.id)
        if not any(_is_urgent(each.record, settings) for each in found):
            return True
    await incident_store.apply(connection, incident.id, transitions.held(None))
    return False


def _is_urgent(alert: Alert, settings: AlertSettings) -> bool:
    is_a_page = alert.pager or routes.pager_for([alert], settings.routes)
    return bool(is_a_page) or alert.severity is Severity.SEV1


async def weigh(
    connection: Connection, incident_id: int, settings: AlertSettings, now: datetime
) -> None:
    """After a wave: merges those that share the incident's cause, and ends needless holds."""
    found = await incident_store.find(connection, incidents.c.id == incident_id, *_MAY_MERGE)
    ours = await _case(connection, found[0]) if found else None
    if ours is None:
        return
    others = await _cases(connection, ours.starts, settings.group_within, but_for=incident_id)
    others = [case for case in others if case.may_take(ours.marks)]
    subjects = sorted(ours.subjects)[:_MOST_SUBJECTS]
    links = await service_names.calls(connection, now, of=subjects) if others else []
    links = [link for link in links if link.kind != "runs on"]
    home, apart = ours, []
    for other in reversed(others):
        reason = _reason(ours, other, links) or _reason(other, ours, links)
        is_one = reason and await _are_in_one_place(connection, ours, other, now)
        if reason and is_one and (merged := await _merge(connection, home, other, reason, now)):
            home = merged
        else:
            apart.append(other)
    # Its last look was before this trouble was known.
    for other in apart if ours.incident.schedule.waves == 1 and ours.cause else ():
        has_looked = (other.incident.schedule.last_wave_at or now) >= ours.incident.opened_at
        if not has_looked and other.subjects & ours.harmed:
            await incident_store.apply(connection, other.incident.id, schedule.wave_at_once(now))
    await _end_holds(connection, [each.incident.id for each in (home, *apart)])


def _reason(one: _Case, other: _Case, links: Sequence[ServiceCall]) -> str | None:
    """Why `one` accounts for `other`, if it does."""
    if one.found is None or other.found is None:
        return None
    is_close = one.began_within(CLOSE_TOGETHER, other.starts)
    if one.cause and one.is_measured:
        has_its_cause = other.suspect == one.cause and other.is_measured
        is_its_effect = one.cause in other.subjects or (is_close and other.subjects <= one.harmed)
        if has_its_cause or (is_its_effect and other.cause is None):
            return f"{one.cause} is the likely cause of both"
    if one.cause or other.cause or not is_close:
        return None
    if one.suspect and one.suspect == other.suspect and one.is_measured and other.is_measured:
        return f"{one.suspect} is the first suspect in both"
    for ours in one.marks:
        for theirs in other.marks:
            is_below = other.suspect in (None, theirs.subject, ours.subject)
            if is_below and depends_on(theirs, ours, links):
                return f"{theirs.subject} depends on {ours.subject}, and both alerted at once"
    return None


async def _are_in_one_place(
    connection: Connection, one: _Case, other: _Case, now: datetime
) -> bool:
    for mark in other.marks:
        if await _is_one(connection, one, mark, now, one.suspect or other.suspect):
            return True
    return False


async def _is_one(
    connection: Connection, case: _Case, mark: Footprint, now: datetime, name: str | None = None
) -> bool:
    """Two namespaces may each have a postgres of their own."""
    if any(ours.scope.namespace in (None, mark.scope.namespace) for ours in case.marks):
        return True
    scopes = await map_store.scopes_of(connection, now, [name or mark.subject])
    namespaces = {it.namespace for it in scopes if it.shares_environment(mark.scope)} - {None}
    return mark.scope.namespace is None or len(namespaces) < 2


async def _merge(
    connection: Connection, one: _Case, other: _Case, reason: str, now: datetime
) -> _Case | None:
    """Into the one where people are. If they are in both, merging is theirs to decide."""
    in_use = [await _is_in_use(connection, each.incident) for each in (one, other)]
    if all(in_use) or not one.may_take(other.marks):
        return None
    if await regrouping.were_split(connection, one.incident, other.incident):
        return None

    def standing(case: _Case) -> tuple[bool, bool, bool, int]:
        incident = case.incident
        is_unseen, is_a_thread = incident.held_until is not None, incident.destination == "thread"
        return (not in_use[case is other], is_unseen, is_a_thread, incident.id)

    kept, gone = sorted((one, other), key=standing)
    source, target = gone.incident, kept.incident
    await regrouping.merge(connection, source, target, None, now)
    await incident_store.apply(connection, source.id, transitions.merged_because(reason))
    if gone.cause and not kept.cause:
        await incident_store.apply(connection, target.id, schedule.wave_at_once(now))
    if source.severity < target.severity and not target.declared_by:
        head = transitions.about(source.title, source.alert_name, source.service, source.scope)
        await incident_store.apply(connection, target.id, head)
    merged = await incident_store.get(connection, target.id)
    assert merged
    return _Case(merged, [*kept.marks, *gone.marks], [*kept.starts, *gone.starts], kept.found)


async def _is_in_use(connection: Connection, incident: Incident) -> bool:
    people = (incident.lead, incident.declared_by, incident.severity_set_by, incident.reopened_by)
    has_talk = sa.exists().where(chat.c.incident_id == incident.id)
    has_acted = sa.exists().where(attempts.c.incident_id == incident.id, attempts.c.holds_target)
    return any(people) or bool(await connection.scalar(sa.select(has_talk | has_acted)))


async def _end_holds(connection: Connection, incident_ids: Sequence[int]) -> None:
    """A hold lasts only while a wave that could end in a merge is still to come."""
    found = await incident_store.find(connection, incidents.c.id.in_(incident_ids))
    for held in found:
        if held.held_until and not any(_may_yet_tell(each, held) for each in found):
            await incident_store.apply(connection, held.id, transitions.held(None))


def _may_yet_tell(incident: Incident, held: Incident) -> bool:
    last, due = incident.schedule.last_wave_at, incident.schedule.wave_due_at
    if last is None:
        return True
    return bool(due and held.held_until and due < held.held_until and last < held.opened_at)


async def _cases(
    connection: Connection, starts: Sequence[datetime], within: timedelta, but_for: int = 0
) -> list[_Case]:
    """Those with an alert that is firing and began near one of these times, the newest first."""
    if not starts:
        return []
    is_near = sa.exists().where(
        alerts.c.incident_id == incidents.c.id,
        firings.IS_FIRING,
        alerts.c.started_at.between(min(starts) - within, max(starts) + within),
    )
    found = await incident_store.find(
        connection, *_MAY_MERGE, is_near, incidents.c.id != but_for, limit=MOST_COMPARED
    )
    return [await _case(connection, incident) for incident in found]


async def _case(connection: Connection, incident: Incident) -> _Case:
    query = (
        sa.select(alerts.c.footprint, sa.func.max(alerts.c.started_at))
        .where(alerts.c.incident_id == incident.id, firings.IS_FIRING)
        .group_by(alerts.c.footprint)
        .limit(_MOST_SUBJECTS)
    )
    rows = (await connection.execute(query)).all()
    marks = [Footprint.model_validate_json(text) for text, _ in rows]
    found = await wave_store.gists(connection, [incident]) if incident.schedule.waves else {}
    return _Case(incident, marks, [start for _, start in rows], found.get(incident.id))
