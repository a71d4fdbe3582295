"""Moves, backs up and restores a database with the folders that belong to it."""

import shutil
import sqlite3
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

import sqlalchemy as sa

from bot import wiring
from bot.environment import load_environment
from bot.errors import UserError
from incidents import copying
from incidents.database import Database, DatabaseError, open_database
from incidents.tables.working import workers
from response.crew import DEAD_AFTER

_FOLDERS = ("cases", "workspace")
_STOP_IT = "Stop it first."


async def move(address: str) -> dict[str, int]:
    async with _ours() as source, _unused(source), _opened(address) as target, _unused(target):
        return await _copy(source, target)


async def back_up(file: Path) -> dict[str, int]:
    with _written_whole(file) as draft:
        async with _ours() as source, _opened(f"sqlite:///{draft}") as target:
            return await _copy(source, target)


async def restore(file: Path) -> dict[str, int]:
    with _copy_of(file) as copy:
        async with (
            _opened(f"sqlite:///{copy}") as source,
            wiring.database_of(load_environment()) as target,
            _unused(target),
        ):
            return await _copy(source, target)


async def _copy(source: Database, target: Database) -> dict[str, int]:
    if source.url == target.url:
        raise UserError("That is the database in use. Name an empty one.")
    try:
        rows = await copying.copy(source, target)
    except copying.NotEmpty as table:
        raise UserError(
            f"Nothing was copied: the target holds {table}. Use an empty one."
        ) from None
    except sa.exc.DBAPIError as error:
        raise UserError(f"Nothing was copied: {error.orig}") from None
    for name in _FOLDERS:
        _copy_folder(wiring.folder_beside(source, name), wiring.folder_beside(target, name))
    return rows


def _copy_folder(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)


@asynccontextmanager
async def _ours() -> AsyncIterator[Database]:
    """A mistyped address must not pass for an empty database."""
    environment = load_environment()
    file = environment.database_url.removeprefix("sqlite:///")
    if file != environment.database_url and not _exists(file):
        raise UserError(f"There is no database at {file}. Check MIDWATCH_DATABASE_URL.")
    async with wiring.database_of(environment) as database:
        yield database


def _exists(file: str) -> bool:
    return Path(file).expanduser().exists()


@asynccontextmanager
async def _opened(address: str) -> AsyncIterator[Database]:
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(open_database(address))
        except DatabaseError as error:
            raise UserError(f"Nothing was copied: {error}") from None
        yield database


@asynccontextmanager
async def _unused(database: Database) -> AsyncIterator[None]:
    is_alive = workers.c.seen_at > datetime.now(UTC) - DEAD_AFTER
    async with database.read() as connection:
        if not database.file and await connection.scalar(sa.select(sa.exists().where(is_alive))):
            raise UserError(f"`midwatch serve` is running on {database.url.database}. {_STOP_IT}")
    with wiring.sole_use(database, _STOP_IT):
        yield


@contextmanager
def _written_whole(file: Path) -> Iterator[Path]:
    if file.exists() or not file.parent.is_dir():
        raise UserError(f"{file}: name a new file, in a folder that exists.")
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        yield (draft := Path(folder) / "backup.db")
        for name in _FOLDERS:
            _copy_folder(draft.with_suffix(f".{name}"), file.with_suffix(f".{name}"))
        draft.chmod(0o600)
        draft.rename(file)


@contextmanager
def _copy_of(file: Path) -> Iterator[Path]:
    """Opening a backup migrates it, and it should stay as it was written."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "backup.db"
        try:
            shutil.copyfile(file, copy)
            with closing(sqlite3.connect(copy)) as connection:
                connection.execute("SELECT * FROM alembic_version, incidents LIMIT 1")
        except (OSError, sqlite3.Error):
            raise UserError(f"{file} is not a backup that can be read.") from None
        for name in _FOLDERS:
            _copy_folder(file.with_suffix(f".{name}"), copy.with_suffix(f".{name}"))
        yield copy
