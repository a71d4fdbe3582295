"""Work on a timer: alerts whose end nobody reported, and retention."""

import asyncio
import logging
from datetime import UTC, datetime
from pathlib import Path

from incidents import feedback
from incidents.alerts.settings import AlertSettings
from incidents.comms import threads
from incidents.diagnosis import wave_store
from incidents.intake import closing
from incidents.storage import slack_deliveries
from incidents.storage.database import Database
from incidents.upkeep import retention
from incidents.upkeep.settings import RetentionSettings
from integrations import alertmanager
from integrations.http import HttpClient
from integrations.protocol.source import SourceError

log = logging.getLogger(__name__)


async def reconcile(database: Database, client: HttpClient) -> None:
    try:
        listed = await alertmanager.firing_fingerprints(client)
    except SourceError as error:
        log.warning("Alerts are not reconciled: Alertmanager %s", error)
        return
    async with database.write() as connection:
        await closing.reconcile(connection, "alertmanager", listed, datetime.now(UTC))


async def forget_what_is_old(database: Database, settings: RetentionSettings, cases: Path) -> None:
    now = datetime.now(UTC)
    async with database.write() as connection:
        await wave_store.forget_points(connection, now - settings.raw_evidence)
        await feedback.forget(connection, now - settings.raw_evidence)
        await threads.forget(connection, now - settings.raw_evidence)
        await slack_deliveries.forget_the_old(connection, now)
        await retention.forget_changes(connection, now - settings.cases)
    await asyncio.to_thread(retention.forget_cases, cases, now - settings.cases)


async def close_what_is_over(database: Database, settings: AlertSettings) -> None:
    async with database.write() as connection:
        await closing.close_what_is_over(connection, settings, datetime.now(UTC))
