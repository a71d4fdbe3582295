"""Commits deliveries. All that are waiting share one transaction, so a storm costs few commits."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from incidents.alerts.alert import Alert, Redact, Severity, WorstFirst
from incidents.alerts.settings import AlertSettings
from incidents.intake import lifecycle, overflow, strands
from incidents.intake.batch import batched
from incidents.intake.overflow import Seat, Strand
from incidents.storage.database import TROUBLE, Connection, Database

MAX_WAITING_ALERTS = 10_000
_BATCH_ALERTS = 500
_PLACED_AT_ONCE = 200  # a longer delivery is stored in parts, and placed afterwards
_PATIENCE_SECONDS = 60
# We are falling behind when so many deliveries wait, and one has for this long.
_CROWD, _CROWDED_SECONDS = 6, 0.04
# Or when so many have found another on its way, within so long. Then each commit waits for company.
_OVERLAPS, _OVERLAPS_WITHIN, _SECONDS_FOR_COMPANY = 50, 2.0, 0.02
# Other writers wait while a batch is placed, so it ends at either of these.
_CAUGHT_UP_AT_ONCE, _MOST_DETOURS = 200, 30
_SECONDS_BEFORE_A_SENDER = 0.04  # or at this, if a delivery wants the lock

log = logging.getLogger(__name__)


class NotStored(Exception):
    """The delivery may not have been kept, so its sender must try again."""


class _SomeNotStored(NotStored):
    """The database is up, and has the others."""


@dataclass(frozen=True)
class _Delivery:
    alerts: Sequence[Alert | Seat]  # a seat is an alert that is ready to wait
    redact: Redact
    committed: asyncio.Future[None]
    came_at: float = field(default_factory=time.monotonic)


class Intake:
    def __init__(self, database: Database, settings: AlertSettings) -> None:
        self._database = database
        self._settings = settings
        self._deliveries: asyncio.Queue[_Delivery] = asyncio.Queue()
        self._waiting_alerts = 0
        self._wants_the_lock = False
        self._overlaps: deque[float] = deque(maxlen=_OVERLAPS)

    async def accept(self, alerts: Sequence[Alert], redact: Redact = str) -> None:
        """Returns once the alerts are committed."""
        is_full = self._waiting_alerts >= MAX_WAITING_ALERTS
        # Not every sender tries again.
        if is_full and not any(it.firing and it.severity == Severity.SEV1 for it in alerts):
            raise NotStored(f"over {MAX_WAITING_ALERTS:,} alerts are waiting to be stored")
        if len(alerts) <= _PLACED_AT_ONCE:
            await self._submit(strands.in_order(alerts, _causes_first), redact)
            return
        ordered, refusal = await asyncio.to_thread(strands.in_order, alerts, WorstFirst()), None
        for start in range(0, len(ordered), _BATCH_ALERTS):
            part = ordered[start : start + _BATCH_ALERTS]
            try:
                await self._submit(await asyncio.to_thread(self._seat, part, redact, start), redact)
            except _SomeNotStored as error:
                refusal = error
        if refusal:
            raise refusal

    def _seat(
        self, alerts: Sequence[Alert | Seat], redact: Redact, start: int = 0
    ) -> list[Alert | Seat]:
        """A seat in place of each that can wait. `start` is the first one's place in its list."""
        return [
            overflow.seat_for(kept, gives_way=position >= _PLACED_AT_ONCE)
            if isinstance(it, Alert) and (kept := overflow.fit_to_wait(it, redact, self._settings))
            else it
            for position, it in enumerate(alerts, start)
        ]

    async def _submit(self, alerts: Sequence[Alert | Seat], redact: Redact) -> None:
        delivery = _Delivery(alerts, redact, asyncio.get_running_loop().create_future())
        if self._waiting_alerts:
            self._overlaps.append(delivery.came_at)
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
            if self._is_a_rush:
                await asyncio.sleep(_SECONDS_FOR_COMPANY)
            await self._commit(batch, may_grow=True)
            self._waiting_alerts -= sum(len(each.alerts) for each in batch)

    @property
    def _is_a_rush(self) -> bool:
        is_full = len(self._overlaps) == _OVERLAPS
        return is_full and time.monotonic() - self._overlaps[0] < _OVERLAPS_WITHIN

    async def catch_up(self) -> None:
        """Places the alerts that were stored in a hurry, by any worker. Those that come during its
        last batch are left to gather for the next call."""
        most, is_more = _CAUGHT_UP_AT_ONCE, True
        while is_more:
            async with self._database.read() as connection:
                if (worst := await overflow.worst(connection)) is None:
                    return
            # A flood of warnings must not keep a serious incident's writes from the lock.
            async with self._database.write(urgent=worst <= Severity.SEV2) as connection:
                news, is_more = await overflow.next_up(connection, most)
                placed = await self._place(connection, news)
                await overflow.remove(connection, news[:placed])
            is_more |= placed < len(news)
            most = min(2 * (placed if placed < len(news) else most), _CAUGHT_UP_AT_ONCE)

    def _top_up(self, batch: list[_Delivery]) -> None:
        size = sum(len(each.alerts) for each in batch)
        while size < _BATCH_ALERTS and not self._deliveries.empty():
            batch.append(self._deliveries.get_nowait())
            size += len(batch[-1].alerts)

    async def _commit(self, batch: list[_Delivery], may_grow: bool = False) -> None:
        try:
            await self._write(batch, may_grow)
        except Exception as error:
            if may_grow and isinstance(error, TROUBLE):
                self._top_up(batch)
            if len(batch) > 1 and not isinstance(error, TROUBLE):
                # The database is up, so one delivery is at fault. It must not cost the others.
                for delivery in batch:
                    await self._commit([delivery])
                return None
            if not isinstance(error, TROUBLE) and len(batch[0].alerts) > 1:
                return await self._commit_one_by_one(batch[0])
            log.error("Could not store alerts: %s", error, exc_info=not isinstance(error, TROUBLE))
            for delivery in batch:
                delivery.committed.set_exception(NotStored("the database did not take the write"))
        else:
            for delivery in batch:
                delivery.committed.set_result(None)

    async def _commit_one_by_one(self, whole: _Delivery) -> None:
        """So that the alert which is at fault doesn't cost its neighbours."""
        future = asyncio.get_running_loop().create_future
        parts = [replace(whole, alerts=[alert], committed=future()) for alert in whole.alerts]
        for part in parts:
            await self._commit([part])
        if failed := sum(part.committed.exception() is not None for part in parts):
            whole.committed.set_exception(_SomeNotStored(f"{failed} of the alerts were not stored"))
        else:
            whole.committed.set_result(None)

    async def _write(self, batch: list[_Delivery], may_grow: bool) -> None:
        """Senders give up within seconds, and some never try again."""
        if may_grow:
            self._top_up(batch)
        if self._database.writes_side_by_side and await self._stored_aside(batch):
            return
        self._wants_the_lock = True
        async with self._database.write(urgent=True) as connection:
            self._wants_the_lock = False
            if may_grow:  # by those that came while we waited for the lock
                self._top_up(batch)
            if self._is_behind(batch) or await overflow.is_occupied(connection):
                await self._store_in_a_hurry(connection, batch)
            else:
                await self._store(connection, batch)

    async def _stored_aside(self, batch: Sequence[_Delivery]) -> bool:
        """Where all of them are to wait anyway, that needs no lock."""
        if not self._is_behind(batch):
            async with self._database.read() as connection:
                if not await overflow.is_occupied(connection):
                    return False
        news = [it for each in batch for it in self._seat(each.alerts, each.redact)]
        if len(seats := [it for it in news if not isinstance(it, Alert)]) < len(news):
            return False
        async with self._database.write_aside(quiet=False) as connection:
            await overflow.store(connection, seats)
        return True

    def _is_behind(self, batch: Sequence[_Delivery]) -> bool:
        is_crowded = len(batch) + self._deliveries.qsize() >= _CROWD
        is_crowded &= time.monotonic() - batch[0].came_at > _CROWDED_SECONDS
        has_seats = any(not isinstance(it, Alert) for each in batch for it in each.alerts)
        return is_crowded or has_seats or self._is_a_rush

    async def _store(self, connection: Connection, deliveries: Sequence[_Delivery]) -> None:
        news = [(it, each) for each in deliveries for it in each.alerts if isinstance(it, Alert)]
        coming = [alert for alert, _ in news]
        async with batched(connection, self._settings, datetime.now(UTC), coming) as batch:
            for alert, delivery in news:
                await lifecycle.take(batch, alert, delivery.redact)

    async def _store_in_a_hurry(
        self, connection: Connection, deliveries: Sequence[_Delivery]
    ) -> None:
        seats: list[Seat] = []
        for delivery in deliveries:
            for it in self._seat(delivery.alerts, delivery.redact):
                if not isinstance(it, Alert):
                    seats.append(it)
                    continue
                await overflow.store(connection, seats)
                seats = []
                while ahead := await overflow.ahead_of(connection, it):
                    await overflow.remove(connection, ahead[: await self._place(connection, ahead)])
                now = datetime.now(UTC)
                await lifecycle.receive(connection, it, self._settings, now, delivery.redact)
        await overflow.store(connection, seats)

    async def _place(self, connection: Connection, news: Sequence[Strand]) -> int:
        """How many it has placed. It stops early if they prove slow."""
        coming, now = [alert for each in news for alert in each.values()], datetime.now(UTC)
        placed, began = 0, time.monotonic()
        try:
            async with (
                connection.begin_nested(),
                batched(connection, self._settings, now, coming) as batch,
            ):
                while placed < len(news) and batch.detours < _MOST_DETOURS:
                    for alert in news[placed].values():
                        await lifecycle.take(batch, alert)
                    placed += 1
                    if self._wants_the_lock and time.monotonic() - began > _SECONDS_BEFORE_A_SENDER:
                        break
            return placed
        except TROUBLE:
            raise
        except Exception:
            if len(coming) == 1:
                # Its sender can no longer be told, and it must not stand in front of the others.
                [alert] = coming
                log.exception("Could not place the alert %s on %s", alert.name, alert.service)
                return len(news)
        for strand in news:
            for number, alert in strand.items():
                await self._place(connection, [{number: alert}])
        return len(news)


def _causes_first(alert: Alert) -> tuple[bool, str]:
    """The alerts on a node's pods can join it only if it is there before them."""
    return (alert.subject_kind != "node", alert.severity)
