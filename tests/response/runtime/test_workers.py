import asyncio

import pytest

from incidents.storage.database import open_database
from integrations.urgency import Urgency
from response.runtime import workers
from response.runtime.workers import Workers
from tests.integrations.safeguards.test_budget import Server, ask
from tests.response.test_reconcile import until


@pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)
async def test_a_worker_yields_its_share_of_a_source_to_another_s_sev1(
    database, database_url, monkeypatch
):
    monkeypatch.setattr(workers, "_BEAT_SECONDS", 0.1)
    async with open_database(database_url) as second:
        both = Workers(database), Workers(second)
        one, other = (Server().source(each.shares, deadline="1h") for each in both)

        def shares_are(*expected):
            async def check():
                return (one.usage().share, other.usage().share) == expected

            return until(check)

        async with both[0].joined(), both[1].joined():
            reads = [ask(one, "hang ", Urgency.SEV3_AWAITED)]
            await shares_are(7 / 8, 1 / 8)
            reads.append(ask(other, "hang ", Urgency.SEV1_AWAITED))
            await shares_are(1 / 8, 7 / 8)
            for each in reads:
                each.cancel()
            await asyncio.wait(reads)
            await shares_are(1 / 2, 1 / 2)
