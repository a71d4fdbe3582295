"""Calls for the review of incidents that ended before there were reviews."""

from datetime import datetime

import sqlalchemy as sa

from backtests.record import entries
from incidents import reviews
from incidents.database import Connection
from incidents.tables import incidents
from incidents.tables.learning import reviews as reviewed


async def call_for_reviews(connection: Connection, start: datetime, now: datetime) -> None:
    is_new = ~sa.exists().where(reviewed.c.incident_id == incidents.c.id)
    query = sa.select(incidents.c.id).where(
        *entries.opened_since(start), incidents.c.status == "resolved", is_new
    )
    for number in list(await connection.scalars(query)):
        await reviews.call_for(connection, number, "review", now)
