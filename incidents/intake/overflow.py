"""Alerts that come faster than they can be placed are stored as they are, and placed afterwards."""

import logging
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import ValidationError

from incidents.alerts import redacting
from incidents.alerts.alert import Alert, Redact, Severity
from incidents.alerts.settings import AlertSettings
from incidents.alerts.subjects import plain_name
from incidents.intake import strands
from incidents.storage.database import Connection
from incidents.tables.runtime import waiting_alerts as waiting

_ANY = sa.select(waiting.c.id).limit(1)
_IN_TURN = (waiting.c.severity, waiting.c.id)
_WORST = sa.select(waiting.c.severity).order_by(*_IN_TURN).limit(1)
_NEXT = sa.select(waiting.c.identity).order_by(*_IN_TURN).limit(sa.bindparam("most"))
_SEAT = sa.insert(waiting)
_ROWS = sa.select(waiting.c.id, waiting.c.record)
_NAMED = _ROWS.where(waiting.c.identity.in_(sa.bindparam("names", expanding=True)))
_MEANT = _ROWS.where(waiting.c.plain_identity.in_(sa.bindparam("names", expanding=True)))
# By id, since news of the same alert may have been seated since it was read.
_REMOVE = sa.delete(waiting).where(waiting.c.id.in_(sa.bindparam("ids", expanding=True)))
_IN_ONE_STATEMENT = 10_000

Seat = dict[str, str | None]
Strand = dict[int, Alert]  # by the row's id, in the order in which they came

log = logging.getLogger(__name__)


def fit_to_wait(alert: Alert, redact: Redact, settings: AlertSettings) -> Alert | None:
    """Redacted, unless it is placed by what redaction would take away."""
    kept = redacting.redacted(alert, redact, settings)
    if alert.pager or (kept.name, kept.service, kept.aliases) != (
        alert.name,
        alert.service,
        alert.aliases,
    ):
        return None
    changed = {plain_name(name) for name, it in alert.labels.items() if kept.labels.get(name) != it}
    return None if any(changed & route.label_names for route in settings.routes) else kept


def seat_for(alert: Alert, gives_way: bool = False) -> Seat:
    """The tail of a long delivery gives way to other alerts of its severity, however late."""
    return {
        "identity": strands.identity(alert),
        "plain_identity": strands.plain_identity(alert),
        "severity": f"{alert.severity} last" if gives_way else alert.severity,
        "record": alert.model_dump_json(),
    }


async def store(connection: Connection, seats: Sequence[Seat]) -> None:
    if seats:
        await connection.execute(_SEAT, seats)


async def is_occupied(connection: Connection) -> bool:
    return await connection.scalar(_ANY) is not None


async def worst(connection: Connection) -> Severity | None:
    rank = await connection.scalar(_WORST)
    return Severity(rank.split()[0]) if rank else None


async def next_up(connection: Connection, most: int) -> tuple[list[Strand], bool]:
    """The strands of the most severe alerts, and whether others may be waiting."""
    identities = list(await connection.scalars(_NEXT, {"most": most}))
    return await _strands(connection, identities), len(identities) == most


async def ahead_of(connection: Connection, alert: Alert) -> list[Strand]:
    """What must be placed before one that can't wait."""
    return await _strands(connection, [], alert)


async def remove(connection: Connection, placed: Sequence[Strand]) -> None:
    ids = [number for strand in placed for number in strand]
    for start in range(0, len(ids), _IN_ONE_STATEMENT):
        await connection.execute(_REMOVE, {"ids": ids[start : start + _IN_ONE_STATEMENT]})


async def _strands(
    connection: Connection, identities: Sequence[str], *coming: Alert
) -> list[Strand]:
    found = await _read(connection, _NAMED, identities)
    named, meant, new = set(identities), set[str](), [*coming, *found.values()]
    while new:
        names = {
            name
            for alert in new
            for name in (strands.identity(alert), strands.plain_identity(alert))
            if name and name not in named
        }
        endings = strands.of_short_endings(new) - meant
        named, meant = named | names, meant | endings
        more = await _read(connection, _NAMED, [*names])
        more |= await _read(connection, _MEANT, [*endings])
        new = [alert for number, alert in more.items() if number not in found]
        found |= more
    ids = sorted(found)
    names_of = strands.of_each([found[number] for number in ids])
    strand_of = dict(zip((strands.identity(found[it]) for it in ids), names_of, strict=True))
    gathered: dict[str, Strand] = {strand_of[it]: {} for it in identities if it in strand_of}
    for number, name in zip(ids, names_of, strict=True):
        gathered.setdefault(name, {})[number] = found[number]
    return list(gathered.values())


async def _read(connection: Connection, query: sa.Select[int, str], names: Sequence[str]) -> Strand:
    found: Strand = {}
    for start in range(0, len(names), _IN_ONE_STATEMENT):
        asked = {"names": names[start : start + _IN_ONE_STATEMENT]}
        for number, record in (await connection.execute(query, asked)).all():
            try:
                found[number] = Alert.model_validate_json(record)
            except ValidationError:
                log.error("Could not read a stored alert")  # and it must not hold up the others
                await connection.execute(_REMOVE, {"ids": [number]})
    return found
