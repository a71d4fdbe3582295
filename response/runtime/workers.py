"""The workers that share a database: who is alive, who leads, and whose each incident is."""

import asyncio
import logging
import secrets
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from incidents.storage.database import TROUBLE, Database
from incidents.tables.runtime import workers
from integrations.shares import Shares
from response.runtime import loops as runtime_loops

ALONE = "local"  # DBOS's own name for a worker, which it takes up again at each start
DEAD_AFTER = timedelta(seconds=10)
_BEAT_SECONDS = 1.5
# Less than DEAD_AFTER, so that a leader which is cut off has stopped before another starts.
_LEASE_SECONDS = 8

log = logging.getLogger(__name__)


async def is_running(database: Database) -> bool:
    """Whether `midwatch serve` has lately been heard from on it."""
    is_alive = workers.c.seen_at > datetime.now(UTC) - DEAD_AFTER
    async with database.read() as connection:
        return bool(await connection.scalar(sa.select(sa.exists().where(is_alive))))


class Workers:
    """On SQLite there is one worker, which always leads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.name = ALONE if database.file else f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self._names = [self.name]
        self.shares = Shares(self.name, lambda: [it for it in self._names if it != self.name])
        self._beat_at = -float("inf")
        self._beating_since = -float("inf")

    def size(self) -> int:
        return len(self._names)

    @property
    def can_write(self) -> bool:
        return time.monotonic() - self._beat_at < _LEASE_SECONDS

    @property
    def leads(self) -> bool:
        """The longest-serving does, so a worker that joins never takes the lead away."""
        return self.name == ALONE or (self.can_write and self._names[0] == self.name)

    def is_ours(self, incident_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        """For a moment two workers may both think so, and then DBOS lets one of them run."""
        return incident_id % self.size() == self._names.index(self.name)

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        await self._beat(is_the_first=True)
        hearing = partial(self._database.hear_the_others, self.shares.hear)
        telling = partial(self.shares.keep_telling, self._database.tell_the_others)
        jobs = () if self.name == ALONE else (hearing, telling)
        talk = (runtime_loops.every(_BEAT_SECONDS, each) for each in jobs)
        try:
            async with runtime_loops.running(self._keep_beating(), *talk):
                yield
        finally:
            with suppress(*TROUBLE, TimeoutError):
                async with asyncio.timeout(2), self._database.write_aside() as connection:
                    leave = sa.update(workers).filter_by(name=self.name).values(seen_at=None)
                    await connection.execute(leave)

    async def lead(self, loops: Callable[[], Sequence[Coroutine[Any, Any, None]]]) -> None:
        """Runs them whenever, and for as long as, this worker leads."""
        while True:
            await self._until(lambda: self.leads)
            async with runtime_loops.running(*loops()):
                await self._until(lambda: not self.leads)
            log.warning("This worker has lost touch with the database, and no longer leads.")

    async def take_over(self, recover: Callable[[list[str]], Awaitable[Any]]) -> None:
        """Has the workflows of those that are gone taken up, and then forgets them."""
        is_gone = workers.c.seen_at.is_(None)
        async with self._database.read() as connection:
            gone = list(await connection.scalars(sa.select(workers.c.name).where(is_gone)))
        if gone:
            await recover(gone)
            async with self._database.write_aside() as connection:
                await connection.execute(
                    sa.delete(workers).where(is_gone, workers.c.name.in_(gone))
                )

    async def _keep_beating(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            with suppress(sa.exc.SQLAlchemyError):  # /readyz and the other loops say so
                await self._beat()

    async def _beat(self, is_the_first: bool = False) -> None:
        began, now = time.monotonic(), datetime.now(UTC)
        if not (self.can_write or is_the_first):
            self._beating_since = began
        is_alive = workers.c.seen_at.is_not(None)
        async with self._database.write_aside() as connection:
            if is_the_first and self.name == ALONE:
                await connection.execute(sa.delete(workers))
            ours = sa.update(workers).where(workers.c.name == self.name, is_alive)
            if not (await connection.execute(ours.values(seen_at=now))).rowcount:
                await connection.execute(sa.insert(workers).values(name=self.name, seen_at=now))
            # After an outage of the database, nobody has been heard from.
            if began - self._beating_since > DEAD_AFTER.total_seconds():
                silent = sa.select(workers.c.number).where(workers.c.seen_at < now - DEAD_AFTER)
                # One that froze in mid-beat holds its row until the server ends that transaction.
                silent = silent.with_for_update(skip_locked=True)
                dead = sa.update(workers).where(workers.c.number.in_(silent))
                for name in await connection.scalars(
                    dead.values(seen_at=None).returning(workers.c.name)
                ):
                    log.warning(
                        "The worker %s is taken for dead, and its work is taken over.", name
                    )
            alive = sa.select(workers.c.name).where(is_alive).order_by(workers.c.number)
            names = list(await connection.scalars(alive))
        self._names, self._beat_at = names, began

    @staticmethod
    async def _until(holds: Callable[[], bool]) -> None:
        while not holds():  # noqa: ASYNC110 - a lease ends by the clock, with no event
            await asyncio.sleep(0.2)
