"""Connections to SQLite or PostgreSQL, and the one way to write."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.asyncio import AsyncConnection, create_async_engine

from incidents.storage.sqlite_connection import SqliteConnection

Connection = AsyncConnection

_DRIVERS = {
    "sqlite": "sqlite+aiosqlite",
    "postgresql": "postgresql+psycopg",
    "postgres": "postgresql+psycopg",
}
_WRITE_LOCK = 0x6D696477  # any number that every worker shares
# The server ends a writer that has frozen or been cut off, which would hold up all the others.
_BEGIN = "SELECT set_config('idle_in_transaction_session_timeout', '15s', true)"
_TAKE_THE_LOCK = f"{_BEGIN}, pg_advisory_xact_lock({_WRITE_LOCK})"
_COMMITS, _TALK = "midwatch_commits", "midwatch_talk"
_WRITTEN = "tables written"
_FLUSHES = 10  # one gives up at once while another process is flushing
# A commit wakes a dozen loops at once, and each connection past the pool is opened for one use.
_POOL = {"pool_size": 12, "max_overflow": 3}
_TO_POSTGRESQL = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 10_000}

# What is raised when the database is down, full or too busy.
TROUBLE = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)
UNAVAILABLE = (*TROUBLE, sa.exc.InternalError, TimeoutError)  # a caller should try again later


class DatabaseError(Exception):
    """The database can't be opened. The message says why."""


class NoDatabase(DatabaseError):
    """Midwatch has made none at that address."""


def _note_the_table(connection: sa.Connection, statement: Any, *_: Any) -> None:
    if isinstance(statement, sa.UpdateBase):
        connection.info.get(_WRITTEN, set()).add(statement.table)


class Database:
    def __init__(self, url: sa.URL) -> None:
        self.url = url
        self.file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        create = partial(create_async_engine, url, hide_parameters=True, **_POOL)
        if self.file:
            self._engine = create(async_creator=partial(SqliteConnection, self.file))
            sa.event.listen(self._engine.sync_engine, "connect", _prepare_sqlite)
        else:
            self._engine = create(pool_pre_ping=True, connect_args=_TO_POSTGRESQL)
        self._name = secrets.token_hex(8)
        self._writing = asyncio.Lock()
        self._queue = asyncio.Lock()
        self._watchers: dict[asyncio.Event, Collection[sa.Table]] = {}
        sa.event.listen(self._engine.sync_engine, "before_execute", _note_the_table)

    @property
    def where(self) -> str:
        """Without its password."""
        return str(self.file or self.url.set(drivername="postgresql", query={}))

    @asynccontextmanager
    async def read(self) -> AsyncIterator[Connection]:
        async with self._engine.connect() as connection:
            yield connection

    async def ping(self) -> None:
        async with self.read() as connection:
            await connection.execute(sa.select(1))

    @asynccontextmanager
    async def write(
        self, *, urgent: bool = False, quiet: bool = False
    ) -> AsyncIterator[Connection]:
        """One writer at a time in all processes, so what it reads holds until it commits.
        An urgent one goes ahead of those that are waiting. A quiet one wakes no loop."""
        queue = nullcontext() if urgent else self._queue
        tell = f"pg_notify('{_COMMITS}', '{self._name}')"
        begin = _TAKE_THE_LOCK if quiet else f"{_TAKE_THE_LOCK}, {tell}"
        async with queue, self._writing, self._engine.begin() as connection:
            await connection.exec_driver_sql("BEGIN IMMEDIATE" if self.file else begin)
            written = connection.info[_WRITTEN] = set()
            yield connection
        if not quiet:
            self._wake(written)

    @property
    def writes_side_by_side(self) -> bool:
        """Whether `write_aside` goes past the lock."""
        return self.file is None

    @asynccontextmanager
    async def write_aside(self, *, quiet: bool = True) -> AsyncIterator[Connection]:
        """For rows that no other writer counts on, which must not wait for a slow or frozen one.
        It wakes no loop of another process."""
        begun = self.write(urgent=True, quiet=True) if self.file else self._engine.begin()
        async with begun as connection:
            if self.writes_side_by_side:
                await connection.exec_driver_sql(_BEGIN)
            written = connection.info[_WRITTEN] = set()
            yield connection
        if not quiet:
            self._wake(written)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator[Connection]:
        """Reads one moment's data, and holds up no writer."""
        async with self.read() as connection:
            await connection.exec_driver_sql(
                "BEGIN" if self.file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield connection

    async def tell_the_others(self, text: str) -> None:
        """Only on PostgreSQL. It is not stored, so a process that isn't listening misses it."""
        async with self._engine.begin() as connection:
            await connection.execute(sa.select(sa.func.pg_notify(_TALK, text)))

    async def hear_the_others(self, hear: Callable[[str], None]) -> None:
        """Their commits and what they tell, for as long as the connection to PostgreSQL lasts."""
        async with self._engine.connect() as connection:
            await connection.exec_driver_sql(f"LISTEN {_COMMITS}; LISTEN {_TALK}")
            await connection.commit()
            driver: Any = (await connection.get_raw_connection()).driver_connection
            try:
                with suppress(driver.OperationalError):
                    async for notice in driver.notifies():
                        if notice.channel == _TALK:
                            hear(notice.payload)
                        elif notice.payload != self._name:  # ours woke those whom they concern
                            self._wake()
            finally:
                await connection.invalidate()

    def _wake(self, written: set[sa.Table] | None = None) -> None:
        for watcher, tables in self._watchers.items():
            if written is None or not tables or not written.isdisjoint(tables):
                watcher.set()

    @contextmanager
    def commits(self, tables: Collection[sa.Table] = ()) -> Iterator[asyncio.Event]:
        """An event that each commit sets, unless it is known to have written none of `tables`."""
        watcher = asyncio.Event()
        self._watchers[watcher] = tables
        try:
            yield watcher
        finally:
            del self._watchers[watcher]

    async def flush_log(self) -> None:
        """SQLite's write-ahead log would otherwise go on holding what was just erased."""
        for _ in range(_FLUSHES if self.file else 0):
            async with self.read() as connection:
                flushed = await connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
                if not flushed.one().busy:
                    return
            await asyncio.sleep(0.5)

    async def close(self) -> None:
        await self._engine.dispose()


@asynccontextmanager
async def open_database(
    address: str, *, create: bool = True, upgrade: bool = True
) -> AsyncIterator[Database]:
    """Creates the tables, or brings them up to date. Without `upgrade`, they stay as they are."""
    from incidents import migrations

    database = Database(parse_address(address))
    where = database.where
    try:
        try:
            if not (create or await _exists(database)):
                raise NoDatabase(f"There is no database at {where}.")
            if database.file:
                database.file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            async with database.write() as connection:
                await connection.run_sync(migrations.upgrade if upgrade else migrations.are_pending)
        except (sa.exc.DBAPIError, OSError, migrations.NewerSchema) as error:
            reason = " ".join(str(getattr(error, "orig", error)).split())
            raise DatabaseError(f"can't open {where}: {reason}") from None
        yield database
    finally:
        await database.close()


async def _exists(database: Database) -> bool:
    # Connecting would make the file.
    if database.file and not database.file.exists():
        return False
    async with database.read() as connection:
        return await connection.run_sync(lambda it: sa.inspect(it).has_table("alembic_version"))


def upsert(connection: Connection, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that offers `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def parse_address(address: str) -> sa.URL:
    expected = "expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
    try:
        url = sa.make_url(address)
        url = url.set(drivername=_DRIVERS[url.get_backend_name()])
    except (sa.exc.ArgumentError, KeyError, ValueError):
        raise DatabaseError(expected) from None
    if url.get_backend_name() != "sqlite":
        return url
    if url.database in (None, "", ":memory:"):
        raise DatabaseError(expected)
    return url.set(database=str(Path(url.database).expanduser().absolute()))


def _prepare_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions
    cursor = connection.cursor()
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
