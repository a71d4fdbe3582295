"""Commits deliveries. All that are waiting share one transaction, so a storm costs few commits."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from incidents import firings, lifecycle, waiting_room
from incidents.alerts import Alert, Redact
from incidents.database import TROUBLE, Connection, Database
from incidents.settings import AlertSettings

MAX_WAITING_ALERTS = 10_000
_BATCH_ALERTS = 500
_PATIENCE_SECONDS = 60
# We are falling behind when so many deliveries wait, and one has for this long.
_CROWD, _CROWDED_SECONDS = 6, 0.04
_SECONDS_TO_CATCH_UP = 0.018  # at a time, since new deliveries wait meanwhile

log = logging.getLogger(__name__)


class NotStored(Exception):
    """The delivery may not have been kept, so its sender must try again."""


@dataclass(frozen=True)
class _Delivery:
    alerts: Sequence[Alert]
    redact: Redact
    committed: asyncio.Future[None]
    came_at: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(self, database: Database, settings: AlertSettings) -> None:
        self._database = database
        self._settings = settings
        self._deliveries: asyncio.Queue[_Delivery] = asyncio.Queue()
        self._waiting_alerts = 0

    async def accept(self, alerts: Sequence[Alert], redact: Redact = str) -> None:
        """Returns once the alerts are committed."""
        if self._waiting_alerts + len(alerts) > MAX_WAITING_ALERTS:
            raise NotStored(f"over {MAX_WAITING_ALERTS:,} alerts are waiting to be stored")
        delivery = _Delivery(alerts, redact, asyncio.get_running_loop().create_future())
        self._waiting_alerts += len(alerts)
        self._deliveries.put_nowait(delivery)
        # A commit that comes later does no harm, since a retry changes nothing.
        done, _ = await asyncio.wait([delivery.committed], timeout=_PATIENCE_SECONDS)
        if not done:
            raise NotStored("the database is not answering")
        delivery.committed.result()

    async def run(self) -> None:
        while True:
            batch = [await self._deliveries.get()]
            await self._commit(batch, may_grow=True)
            self._waiting_alerts -= sum(len(each.alerts) for each in batch)

    async def catch_up(self) -> None:
        """Places the alerts that were stored in a hurry, by any worker."""
        async with self._database.read() as connection:
            is_behind = await waiting_room.is_occupied(connection)
        while is_behind:
            async with self._database.write() as connection:
                until = time.monotonic() + _SECONDS_TO_CATCH_UP
                for identity in await waiting_room.next_up(connection):
                    await self._call_in(connection, identity)
                    if time.monotonic() > until:
                        break
                is_behind = await waiting_room.is_occupied(connection)

    def _top_up(self, batch: list[_Delivery]) -> None:
        size = sum(len(each.alerts) for each in batch)
        while size < _BATCH_ALERTS and not self._deliveries.empty():
            batch.append(self._deliveries.get_nowait())
            size += len(batch[-1].alerts)

    async def _commit(self, batch: list[_Delivery], may_grow: bool = False) -> None:
        try:
            # Senders give up within seconds, and some never try again.
            async with self._database.write(urgent=True) as connection:
                if may_grow:  # by those that came while we waited for the lock
                    self._top_up(batch)
                await self._store(connection, batch)
        except Exception as error:
            if isinstance(error, TROUBLE):
                self._top_up(batch)
            if len(batch) > 1 and not isinstance(error, TROUBLE):
                # The database is up, so one delivery is at fault. It must not cost the others.
                for delivery in batch:
                    await self._commit([delivery])
                return
            log.error("Could not store alerts: %s", error, exc_info=not isinstance(error, TROUBLE))
            for delivery in batch:
                delivery.committed.set_exception(NotStored("the database did not take the write"))
        else:
            for delivery in batch:
                delivery.committed.set_result(None)

    async def _store(self, connection: Connection, batch: Sequence[_Delivery]) -> None:
        now, settings = datetime.now(UTC), self._settings
        is_crowded = len(batch) + self._deliveries.qsize() >= _CROWD
        is_crowded &= time.monotonic() - batch[0].came_at > _CROWDED_SECONDS
        is_behind = is_crowded or await waiting_room.is_occupied(connection)
        seated: list[Alert] = []
        for delivery in batch:
            for alert in sorted(delivery.alerts, key=_causes_first):
                if is_behind and (
                    kept := waiting_room.fit_to_wait(alert, delivery.redact, settings)
                ):
                    seated.append(kept)
                    continue
                if is_behind:  # earlier news of the same alert comes first
                    await waiting_room.seat(connection, seated)
                    await self._call_in(connection, firings.identity(alert))
                    seated = []
                await lifecycle.receive(connection, alert, settings, now, delivery.redact)
        await waiting_room.seat(connection, seated)

    async def _call_in(self, connection: Connection, identity: str) -> None:
        for alert in await waiting_room.take(connection, identity):
            try:
                await lifecycle.receive(connection, alert, self._settings, datetime.now(UTC))
            except (ValueError, LookupError, ArithmeticError):
                # Its sender can no longer be told, and it must not stand in front of the others.
                log.exception("Could not place the alert %s on %s", alert.name, alert.service)


def _causes_first(alert: Alert) -> tuple[bool, str]:
    """The alerts on a node's pods can join it only if it is there before them."""
    return (alert.subject_kind != "node", alert.severity)
