"""`/api`: what Midwatch knows, as JSON."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, get_args

import sqlalchemy as sa
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request

from handlers import access
from incidents import firings, map_store, service_details, wave_store
from incidents import incident as incident_store
from incidents.database import Connection, Database
from incidents.firings import Firing
from incidents.incident import Incident
from incidents.service_map import Aspect
from incidents.tables import alerts, incidents
from incidents.wave_store import Wave
from integrations.senders.sender import same

Limit = Annotated[int, Query(ge=1, le=200)]
Cursor = Annotated[int, Query(ge=1, lt=2**31, description="`next` from the page before")]
FROM_THE_NEWEST = 2**31 - 1
_IS_PRIVATE = sa.exists().where(incidents.c.id == alerts.c.incident_id, incidents.c.private)
_INCIDENT_FIELDS = {
    "id",
    "title",
    "status",
    "severity",
    "service",
    "scope",
    "channel_id",
    "thread_ts",
    "lead",
    "opened_at",
    "resolved_at",
}


def routes(database: Database, token: str | None, more: Sequence[APIRouter] = ()) -> APIRouter:
    """`more` go behind the same token."""

    async def authenticate(request: Request) -> None:
        if token is None:
            if not access.is_local(request):
                raise access.unauthorised("set MIDWATCH_API_TOKEN to take calls from elsewhere")
            return
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not same(offered.strip(), token):
            raise access.unauthorised("send MIDWATCH_API_TOKEN as a bearer token")

    async def hide_private(request: Request) -> None:
        """An agent may repeat what it reads to anyone."""
        if incident_id := request.path_params.get("incident_id"):
            async with database.read() as connection:
                await _named(connection, incident_id)

    router = APIRouter(prefix="/api", dependencies=[Depends(authenticate), Depends(hide_private)])
    for each in more:
        router.include_router(each)

    @router.get("/incidents")
    async def list_incidents(
        limit: Limit = 50,
        cursor: Cursor = FROM_THE_NEWEST,
        status: Literal["open", "resolved"] | None = None,
    ) -> dict[str, Any]:
        conditions = [incidents.c.id <= cursor, ~incidents.c.private]
        conditions += [incidents.c.status == status] if status else []
        async with database.read() as connection:
            found = await incident_store.find(connection, *conditions, limit=limit + 1)
            counts = await firings.counts(connection, [incident.id for incident in found])
        page = [_incident(incident, counts.get(incident.id, 0)) for incident in found[:limit]]
        return {"incidents": page, "next": str(found[-1].id) if len(found) > limit else None}

    @router.get("/incidents/{incident_id}")
    async def one_incident(incident_id: str) -> dict[str, Any]:
        async with database.read() as connection:
            incident = await _named(connection, incident_id)
            its_alerts = await firings.of_incident(connection, incident.id)
            wave = await wave_store.current(connection, incident.id)
        alerts_shown = {"alerts": list(map(_alert, its_alerts))}
        return _incident(incident, len(its_alerts)) | alerts_shown | _state(wave)

    @router.get("/incidents/{incident_id}/waves")
    async def list_waves(incident_id: str) -> dict[str, Any]:
        async with database.read() as connection:
            incident = await _named(connection, incident_id)
            return {"waves": await wave_store.history(connection, incident.id)}

    @router.get("/incidents/{incident_id}/waves/{number}")
    async def one_wave(
        incident_id: str, number: Annotated[int, Path(ge=1, lt=2**31)]
    ) -> dict[str, Any]:
        async with database.read() as connection:
            incident = await _named(connection, incident_id)
            wave = await wave_store.numbered(connection, incident.id, number)
        if wave is None:
            raise HTTPException(404, "no such wave")
        return {"number": number, "as_of": wave.diagnosis.as_of, "delta": wave.delta} | _state(wave)

    @router.get("/alerts")
    async def list_alerts(limit: Limit = 50, cursor: Cursor = FROM_THE_NEWEST) -> dict[str, Any]:
        async with database.read() as connection:
            found = await firings.find(
                connection, alerts.c.id <= cursor, ~_IS_PRIVATE, limit=limit + 1
            )
        page = list(map(_alert, found[:limit]))
        return {"alerts": page, "next": str(found[-1].id) if len(found) > limit else None}

    @router.get("/services")
    async def service_map() -> dict[str, Any]:
        now = datetime.now(UTC)
        async with database.read() as connection:
            services = await map_store.services(connection, now)
            calls = await map_store.calls(connection, now)
            profiles = await service_details.profiles(connection, now)
        facts = [fact for each in profiles for kind in get_args(Aspect) for fact in each.all(kind)]
        return {"services": services, "calls": calls, "facts": facts}

    return router


async def _named(connection: Connection, incident_id: str) -> Incident:
    incident = await incident_store.named(connection, incident_id)
    if incident and not incident.private:
        return incident
    raise HTTPException(404, "no such incident")


def _state(wave: Wave | None) -> dict[str, Any]:
    return {
        "findings": wave.diagnosis.findings if wave else [],
        "gaps": wave.diagnosis.gaps if wave else [],
        "reasoning": wave and wave.diagnosis.reasoning,
        "assessment": wave and wave.assessment,
    }


def _incident(incident: Incident, alert_count: int) -> dict[str, Any]:
    return incident.model_dump(mode="json", include=_INCIDENT_FIELDS) | {"alert_count": alert_count}


def _alert(firing: Firing) -> dict[str, Any]:
    shown = {"sender", "name", "summary", "service", "scope", "severity", "labels", "started_at"}
    return firing.record.model_dump(mode="json", include=shown) | {
        "incident_id": firing.incident_id,
        "status": "firing" if firing.cleared_at is None else "resolved",
        "cleared_at": firing.cleared_at,
    }
