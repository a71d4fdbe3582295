"""Remembers what Slack has delivered, so that a retry does nothing twice."""

from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from incidents.storage.database import Connection, Database, upsert
from incidents.tables.core import slack_requests
from incidents.values.record import digest

_KEPT_FOR = timedelta(days=1)  # Slack retries for minutes, or for a day if an app opts in


async def is_new(database: Database, *identity: str) -> bool:
    """True once for each identity, in whichever process."""
    async with database.write_aside() as connection:
        claim = upsert(connection, slack_requests).on_conflict_do_nothing()
        row = {"digest": digest(*identity), "at": datetime.now(UTC)}
        return await connection.scalar(claim.returning(slack_requests.c.at), row) is not None


async def forget_the_old(connection: Connection, now: datetime) -> None:
    await connection.execute(sa.delete(slack_requests).where(slack_requests.c.at < now - _KEPT_FOR))
