"""Each wave's findings, evidence and assessment, as they stood."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from incidents import incident as incident_store
from incidents.diagnosis.assessment import Assessment
from incidents.diagnosis.delta import Delta
from incidents.diagnosis.diagnosis import Diagnosis, Hypothesis
from incidents.diagnosis.evidence import Evidence
from incidents.diagnosis.reasoning import Reasoning
from incidents.incident import Incident
from incidents.storage.database import Connection, upsert
from incidents.tables import evidence, waves

_NO_CHANGE = Delta()


@dataclass(frozen=True)
class Wave:
    number: int
    diagnosis: Diagnosis
    assessment: Assessment
    delta: Delta = _NO_CHANGE
    graph: str | None = None  # its key, which may be an earlier wave's
    engine: Diagnosis | None = None  # the engine's own view, once a model has added to it

    @property
    def without_model(self) -> Diagnosis:
        return self.engine or self.diagnosis


async def add(connection: Connection, incident_id: int, wave: Wave) -> None:
    views = {"diagnosis": wave.diagnosis} | ({"engine": wave.engine} if wave.engine else {})
    cited = {each.id: each for view in views.values() for each in view.evidence}
    if cited:
        rows = [
            {
                "incident_id": incident_id,
                "id": key,
                "record": each.model_dump(mode="json", exclude={"chart"}),
            }
            for key, each in cited.items()
        ]
        await connection.execute(upsert(connection, evidence).on_conflict_do_nothing(), rows)
    row = {
        "incident_id": incident_id,
        "number": wave.number,
        "as_of": wave.diagnosis.as_of,
        "has_hypothesis": wave.diagnosis.hypothesis is not None,
        "assessment": wave.assessment.model_dump(mode="json"),
        "delta": wave.delta.model_dump(mode="json"),
        "graph": wave.graph,
        **{name: _without_points(view) for name, view in views.items()},
        "raw": {
            "lines": {
                k: v.chart.model_dump(mode="json")["lines"] for k, v in views.items() if v.chart
            },
            "charts": {k: e.chart.model_dump(mode="json") for k, e in cited.items() if e.chart},
        },
    }
    await connection.execute(sa.insert(waves), row)


async def current(connection: Connection, incident_id: int) -> Wave | None:
    """The latest, unless an alert has begun a new episode since: it says nothing of that."""
    incident = await incident_store.get(connection, incident_id)
    return await _latest(connection, incident_id, *_is_current(incident)) if incident else None


async def of_any_episode(connection: Connection, incident_id: int) -> Wave | None:
    return await _latest(connection, incident_id)


async def next_number(connection: Connection, incident_id: int) -> int:
    last = sa.select(sa.func.max(waves.c.number)).filter_by(incident_id=incident_id)
    return (await connection.scalar(last) or 0) + 1


async def citing(connection: Connection, incident_id: int, evidence_id: str) -> Wave | None:
    """The latest that rests on this evidence."""
    query = sa.select(waves.c.number, waves.c.diagnosis["evidence"])
    rows = await connection.execute(query.filter_by(incident_id=incident_id))
    number = max((number for number, cited in rows if evidence_id in cited), default=None)
    return await numbered(connection, incident_id, number) if number else None


def _is_current(incident: Incident) -> list[sa.ColumnElement[bool]]:
    """A closed incident that was looked at again keeps its last wave, whatever that wave's time."""
    since, looked_at = incident.fired_again_at, incident.schedule.last_wave_at
    if since is None or (incident.status != "open" and looked_at and looked_at >= since):
        return []
    return [waves.c.as_of >= since]


async def gists(connection: Connection, incidents: Sequence[Incident]) -> dict[int, Diagnosis]:
    """The current conclusion of each that has one, without its findings, which cost far more."""
    is_wanted = waves.c.incident_id.in_([each.id for each in incidents])
    is_of_its_episode = (
        (waves.c.incident_id != each.id) | since
        for each in incidents
        for since in _is_current(each)
    )
    last = sa.select(waves.c.incident_id, sa.func.max(waves.c.number).label("number"))
    found = last.where(is_wanted, *is_of_its_episode).group_by(waves.c.incident_id).subquery()
    is_it = (waves.c.incident_id == found.c.incident_id) & (waves.c.number == found.c.number)
    rows = await connection.execute(
        sa.select(waves.c.incident_id, waves.c.diagnosis).join_from(found, waves, is_it)
    )
    return {incident_id: _gist(stored) for incident_id, stored in rows}


def _gist(stored: dict[str, Any]) -> Diagnosis:
    kept = ("as_of", "confidence", "impact", "suspects", "affected", "dependents")
    bare = Diagnosis(**{name: stored[name] for name in kept}, impact_on=stored.get("impact_on"))
    named = stored["hypothesis"] and Hypothesis.model_validate(stored["hypothesis"])
    return bare.model_copy(update={"hypothesis": named})


async def numbered(connection: Connection, incident_id: int, number: int) -> Wave | None:
    return await _latest(connection, incident_id, waves.c.number == number)


async def history(connection: Connection, incident_id: int) -> list[dict[str, Any]]:
    """A line for each wave, the first first."""
    cause = waves.c.diagnosis["hypothesis"]["service"].as_string().label("suspect")
    query = sa.select(waves.c.number, waves.c.as_of, cause, waves.c.delta)
    found = await connection.execute(query.filter_by(incident_id=incident_id).order_by("number"))
    return [dict(row) for row in found.mappings()]


async def reasonings(
    connection: Connection, incident_id: int, up_to: int, limit: int
) -> dict[int, Reasoning]:
    """By the wave that did it, the latest first. Later waves carry it along."""
    query = sa.select(waves.c.number, waves.c.diagnosis["reasoning"]).filter_by(
        incident_id=incident_id
    )
    rows = await connection.execute(query.where(waves.c.number <= up_to).order_by("number"))
    first: dict[Reasoning, int] = {}
    for number, stored in rows:
        if stored and stored["steps"]:
            first.setdefault(Reasoning.model_validate(stored), number)
    return {number: each for each, number in [*first.items()][::-1][:limit]}


async def evidence_of(
    connection: Connection, incident_id: int, ids: Collection[str] | None = None
) -> dict[str, Evidence]:
    """Of any wave, without its points."""
    query = sa.select(evidence.c.id, evidence.c.record).filter_by(incident_id=incident_id)
    rows = await connection.execute(query if ids is None else query.where(evidence.c.id.in_(ids)))
    return {key: Evidence.model_validate(record) for key, record in rows}


async def forget_points(connection: Connection, before: datetime) -> None:
    """Summaries, findings and drawn graphs stay."""
    old = (waves.c.raw.is_not(None), waves.c.as_of < before)
    await connection.execute(sa.update(waves).where(*old).values(raw=None))


def _without_points(diagnosis: Diagnosis) -> dict[str, Any]:
    stored = diagnosis.model_dump(mode="json", exclude={"evidence": True, "chart": {"lines"}})
    return stored | {"evidence": [each.id for each in diagnosis.evidence]}


async def _latest(
    connection: Connection, incident_id: int, *conditions: sa.ColumnElement[bool]
) -> Wave | None:
    query = sa.select(waves).where(waves.c.incident_id == incident_id, *conditions)
    row = (await connection.execute(query.order_by(waves.c.number.desc()).limit(1))).first()
    if row is None:
        return None
    cited = {key for view in (row.diagnosis, row.engine) if view for key in view["evidence"]}
    found = await connection.execute(
        sa.select(evidence.c.id, evidence.c.record).where(
            evidence.c.incident_id == incident_id, evidence.c.id.in_(cited)
        )
    )
    raw = row.raw or {"lines": {}, "charts": {}}
    records = {key: record | {"chart": raw["charts"].get(key)} for key, record in found}

    def whole(name: str, stored: dict[str, Any]) -> Diagnosis:
        chart = stored["chart"] and stored["chart"] | {"lines": raw["lines"].get(name, [])}
        parts = {"evidence": [records[key] for key in stored["evidence"]], "chart": chart}
        return Diagnosis.model_validate(stored | parts)

    return Wave(
        row.number,
        whole("diagnosis", row.diagnosis),
        Assessment.model_validate(row.assessment),
        Delta.model_validate(row.delta),
        row.graph,
        row.engine and whole("engine", row.engine),
    )
