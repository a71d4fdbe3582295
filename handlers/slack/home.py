"""App Home. It is drawn for one person each time that they open or refresh it."""

import logging
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from slack_bolt.async_app import AsyncAck, AsyncApp

from handlers.slack import approvals_home, rights
from handlers.slack.kit import Kit
from incidents import incident as incident_store
from incidents.incident import Incident
from incidents.tables import incidents
from integrations.slack import SlackBusy, SlackRefused, SlackUnavailable
from messages import blocks, home
from messages.blocks import Block
from response.telling import privacy
from response.telling.cards import line_of

# It is given the person, and the open incidents that they may see, the most severe first.
Section = Callable[[Kit, str, Sequence[Incident]], Awaitable[list[Block]]]

_MOST_INCIDENTS = 2000

log = logging.getLogger(__name__)


async def open_incidents(kit: Kit, user: str, visible: Sequence[Incident]) -> list[Block]:
    async with kit.database.read() as connection:
        listed = [await line_of(connection, each) for each in visible[: home.LISTED]]
    return home.open_incidents(listed, len(visible), datetime.now(UTC))


# From the top. Slack allows 100 blocks, and the incidents take up to 45.
SECTIONS: tuple[Section, ...] = (approvals_home.red_button, approvals_home.waiting, open_incidents)


def register(app: AsyncApp, kit: Kit) -> None:
    @app.event("app_home_opened")
    async def opened(event: dict[str, Any]) -> None:
        if event.get("tab") == "home":
            await publish(kit, event["user"])

    @app.action(home.REFRESH)
    async def refresh(ack: AsyncAck, body: dict[str, Any]) -> None:
        await ack()
        await publish(kit, body["user"]["id"])


async def publish(kit: Kit, user: str) -> None:
    content = [*await _content(kit, user), *home.foot(datetime.now(UTC))]
    try:
        await kit.slack.call("views_publish", user_id=user, view=home.view(content))
    except (SlackRefused, SlackBusy, SlackUnavailable) as error:
        log.warning("Could not show App Home to %s: %s", user, error)


async def _content(kit: Kit, user: str) -> list[Block]:
    if refusal := await rights.refusal(kit, user, "ask"):
        return [blocks.section(refusal)]
    async with kit.database.read() as connection:
        is_open = incidents.c.status == "open"
        found = await incident_store.most_severe(connection, is_open, limit=_MOST_INCIDENTS)
    is_guest = await kit.directory.is_outsider(user)
    visible = await privacy.visible_to(kit.slack, user, found, is_guest)
    return [block for section in SECTIONS for block in await section(kit, user, visible)]
