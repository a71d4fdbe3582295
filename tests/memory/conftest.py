from contextlib import asynccontextmanager

import pytest

from bot import wiring
from bot.settings import Settings
from incidents import memory_store
from investigations.offload import in_thread
from response.desk import Desk


@asynccontextmanager
async def desk_with(database, model=None, **settings):
    settings = Settings.model_validate(settings)
    async with wiring.sources_of(settings, database) as sources:
        yield Desk(database, sources, settings.investigation, in_thread, "UTC", model)


async def stored(database, **filters):
    """The oldest first."""
    async with database.read() as connection:
        return (await memory_store.listed(connection, **filters))[::-1]


on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
