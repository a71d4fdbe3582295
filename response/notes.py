"""A word to the investigation from outside Slack. It steers the next wave, in plain sight."""

from datetime import UTC, datetime

from incidents.chat import Remark
from incidents.database import Database
from incidents.incident import Incident
from incidents.plans import Principal
from messages import approval_status, blocks, mrkdwn
from messages.outbox import Message, Outbox
from response import conversation


async def add(database: Database, incident: Incident, by: Principal, text: str) -> Remark:
    now = datetime.now(UTC)
    remark = Remark(
        incident_id=incident.id,
        channel_id=incident.channel_id or "",
        ts=f"{now.timestamp():.6f}",
        author=by.name,
        at=now,
        text=text,
        is_steer=True,
    )
    heard = await conversation.hear(database, remark) or remark
    if incident.channel_id and not incident.shared_outside:
        said = f"From {approval_status.who(by)}: {mrkdwn.text(text, 1500)}"
        message = Message(
            channel=incident.channel_id,
            thread_ts=incident.thread_ts,
            text=said,
            blocks=[blocks.context(said)],
        )
        async with database.write() as connection:
            await (await Outbox.of(connection, incident.id, now)).put_once(
                f"note {remark.ts}", message
            )
    return heard
