"""Plays the recording as if it were happening now."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx
import sqlalchemy as sa

from actuation.settings import ActionSettings
from bot import listening
from bot.demo.sequel import Sequel
from bot.demo.stand_in import StandIn
from bot.environment import Environment
from bot.errors import UserError
from bot.server import Bot, running_bot
from bot.settings import Settings
from bot.workspace import Workspace
from incidents.alerts import Alert
from incidents.tables import graphs, incidents, outbox
from incidents.tables.acting import attempts
from incidents.window import Window
from integrations.cases import load_case
from integrations.questions import ListChanges
from investigations.watch.settings import RolloutSettings

RECORDING = Path(__file__).parent / "recording"
NOTICE = (
    "Demo: a bad deploy, recorded in Midwatch's lab and investigated afresh just now. The buttons "
    "go through the real guard to a stand-in target. The recording then repeats: its healthy part "
    "once you roll back."
)
_VERIFY = {"after": "10s", "every": "3s", "within": "30s"}
_PATIENCE_SECONDS = 60


async def play(settings: Settings, port: int, transcript: bool) -> None:
    case = load_case(RECORDING).shifted_to(datetime.now(UTC))
    sequel = Sequel(case.as_of)
    until_now = Window(start=datetime.fromtimestamp(0, UTC), end=case.as_of)
    (deploy,) = (await case.source.ask(ListChanges(window=until_now))).records

    async def roll_out(before: str, after: str) -> None:
        now = datetime.now(UTC)
        sequel.turn(now)
        kind = "rollback" if sequel.is_healthy else "deploy"
        change = {"service": deploy.service, "kind": kind, "summary": "On the stand-in"}
        versions = {"version": after, "previous_version": before}
        await _post(bot, "/changes", change | versions | {"at": now.isoformat()})
        alert = case.alert.model_copy(update={} if sequel.is_healthy else {"started_at": now})
        await _send(bot, alert, ended_at=now if sequel.is_healthy else None)

    async with AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="midwatch-demo-"))
        webhooks = await stack.enter_async_context(StandIn(deploy, roll_out).serving())
        actions = {"approvers": [Workspace.user_id], "webhooks": webhooks, "verify": _VERIFY}
        # Only how it looks is taken from the settings: a demo must reach nothing real.
        settings = Settings(
            slack=settings.slack,
            timezone=settings.timezone,
            actions=ActionSettings.model_validate(actions),
            rollouts=RolloutSettings(watch=False),
        )
        environment = Environment(midwatch_database_url=f"sqlite:///{folder}/demo.db")
        bot = await stack.enter_async_context(
            running_bot(settings, environment, "127.0.0.1", port, [sequel.of(case.source)], NOTICE)
        )
        await _send(bot, case.alert)
        if transcript and bot.slack.workspace:
            await _until_all_is_shown(bot)
            print(bot.slack.workspace.transcript())
            return
        print(f"An alert has just fired. Follow it at {bot.url}/workspace/")
        print("Press Ctrl-C to stop.", flush=True)
        await listening.told_to_stop().wait()


async def _send(bot: Bot, alert: Alert, ended_at: datetime | None = None) -> None:
    """As Alertmanager sent it."""
    sent = {
        "labels": {"alertname": alert.name, "service": alert.service} | alert.labels,
        "annotations": alert.annotations,
        "startsAt": alert.started_at.isoformat(),
    }
    if ended_at:
        sent |= {"status": "resolved", "endsAt": ended_at.isoformat()}
    await _post(bot, "/alerts/alertmanager", {"alerts": [sent]})


async def _post(bot: Bot, path: str, body: dict[str, Any]) -> None:
    async with httpx.AsyncClient(trust_env=False) as client:
        (await client.post(f"{bot.url}{path}", json=body)).raise_for_status()


async def _until_all_is_shown(bot: Bot) -> None:
    is_shown = sa.select(
        sa.exists(graphs.select())
        & sa.exists(attempts.select())
        & ~sa.exists().where(incidents.c.needs_showing)
        & ~sa.exists().where(outbox.c.state == "pending")
    )
    for _ in range(_PATIENCE_SECONDS * 10):
        async with bot.database.read() as connection:
            if await connection.scalar(is_shown):
                return
        await asyncio.sleep(0.1)
    raise UserError(f"The demo's investigation did not finish within {_PATIENCE_SECONDS} s.")
