"""Alerts that come faster than they can be placed are stored as they are, and placed afterwards."""

from collections.abc import Sequence

import sqlalchemy as sa

from incidents import firings, redacting
from incidents.alerts import Alert, Redact
from incidents.database import Connection
from incidents.settings import AlertSettings
from incidents.tables.working import waiting_alerts as waiting

_ANY = sa.select(waiting.c.id).limit(1)
_NEXT = sa.select(waiting.c.identity).order_by(waiting.c.severity, waiting.c.id).limit(30)
_SEAT = sa.insert(waiting)
_TAKE = (
    sa.delete(waiting)
    .where(waiting.c.identity == sa.bindparam("which"))
    .returning(waiting.c.id, waiting.c.record)
)


def fit_to_wait(alert: Alert, redact: Redact, settings: AlertSettings) -> Alert | None:
    """Redacted, unless it is placed by what redaction would take away."""
    kept = redacting.redacted(alert, redact, settings)
    is_whole = (kept.labels, kept.name, kept.service) == (alert.labels, alert.name, alert.service)
    return kept if is_whole and not alert.pager else None


async def seat(connection: Connection, alerts: Sequence[Alert]) -> None:
    rows = [
        {"identity": firings.identity(it), "severity": it.severity, "record": it.model_dump_json()}
        for it in alerts
    ]
    if rows:
        await connection.execute(_SEAT, rows)


async def is_occupied(connection: Connection) -> bool:
    return await connection.scalar(_ANY) is not None


async def next_up(connection: Connection) -> list[str]:
    """Identities, the most severe first."""
    return list(await connection.scalars(_NEXT))


async def take(connection: Connection, identity: str) -> list[Alert]:
    """In the order in which they came."""
    rows = await connection.execute(_TAKE, {"which": identity})
    return [Alert.model_validate_json(record) for _, record in sorted(rows)]
