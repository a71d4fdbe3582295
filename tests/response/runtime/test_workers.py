import asyncio
from contextlib import AsyncExitStack
from itertools import count

import pytest
import sqlalchemy as sa

from incidents.storage.database import open_database
from incidents.tables.runtime import workers as table
from integrations.urgency import Urgency
from response.runtime import loops, workers
from response.runtime.workers import Workers
from tests.integrations.safeguards.test_budget import Server, flood
from tests.response.test_reconcile import until
from tests.support.alerting import START


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_worker_yields_its_share_of_a_source_to_another_s_sev1(
    database, database_url, monkeypatch
):
    monkeypatch.setattr(workers, "_BEAT_SECONDS", 0.1)
    async with open_database(database_url) as second:
        both = Workers(database), Workers(second)
        one, other = (Server(seconds=0.02).source(each.shares) for each in both)

        def shares_are(*expected):
            async def check():
                return (one.usage().share, other.usage().share) == expected

            return until(check)

        async def keep_reading(source, level):
            for number in count():
                await flood(source, 12, number, level)

        async with both[0].joined(), both[1].joined():
            async with loops.running(keep_reading(one, Urgency.SEV3_AWAITED)):
                await shares_are(7 / 8, 1 / 8)
                async with loops.running(keep_reading(other, Urgency.SEV1_AWAITED)):
                    await shares_are(1 / 8, 7 / 8)
            await shares_are(1 / 2, 1 / 2)


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_leader_that_freezes_in_mid_beat_is_succeeded(database, database_url, monkeypatch):
    monkeypatch.setattr(workers, "_BEAT_SECONDS", 0.05)
    survivor, name = Workers(database), "frozen"
    async with database.write() as connection:
        await connection.execute(sa.insert(table).values(name=name, seen_at=START))

    async with open_database(database_url) as second, AsyncExitStack() as stack:
        async with second.write_aside() as frozen:
            await frozen.execute(sa.update(table).filter_by(name=name).values(seen_at=START))
            assert await frozen.scalar(sa.text("SHOW idle_in_transaction_session_timeout")) == "15s"
            async with asyncio.timeout(10):
                await stack.enter_async_context(survivor.joined())
            assert (survivor.can_write, survivor.leads) == (True, False)

        async def it_leads():
            return survivor.leads

        await until(it_leads)
