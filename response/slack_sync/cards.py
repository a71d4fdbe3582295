"""The card: pinned in a channel, or first in a thread."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from incidents import firings
from incidents import incident as incident_store
from incidents.actions import attempt_store, pauses
from incidents.comms import updates
from incidents.diagnosis import graph_store, wave_store
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.incident import Incident
from incidents.storage.database import Connection
from messages import account
from messages.actions import status
from messages.card import card
from messages.card.card import Card
from messages.comms import update
from messages.markup import blocks
from messages.outbox import Message, Outbox, Pin
from response.slack_sync import graphs, sharing
from response.slack_sync.placement import CARD_IN_THREAD
from response.slack_sync.room import Readers, Room, SyncSettings

_STORM_REFRESH = timedelta(seconds=10)


async def card_of(connection: Connection, incident: Incident, outbox: Outbox | None = None) -> Card:
    """With an outbox, the graph is uploaded, and the card has its file once that is done."""
    wave = await wave_store.current(connection, incident.id)
    attempts = await attempt_store.on_production(connection, incident.id)
    attempts = [
        it for it in attempts if not it.ended_at or incident.is_of_this_episode(it.ended_at)
    ]
    foremost = await firings.foremost(connection, incident.id)
    is_cut = len(foremost) > firings.FOREMOST // 2 and not incident.is_storm
    counts = await firings.counts(connection, [incident.id]) if is_cut else {}
    shown = replace(
        await line_of(connection, incident, wave.diagnosis if wave else None),
        firings=foremost,
        action=status.for_the_card(attempts),
        assessment=wave.assessment if wave else None,
        alert_count=counts.get(incident.id),
        successor=await incident_store.get(connection, incident.merged_into)
        if incident.merged_into
        else None,
    )
    if not (outbox and wave and wave.graph and wave.diagnosis.chart):
        return shown
    if not await graph_store.has(connection, incident.id, wave.graph):
        return shown
    uploaded = await graphs.upload(outbox, wave.graph, wave.diagnosis.chart.title)
    return replace(shown, graph_file=uploaded.result)


async def line_of(
    connection: Connection, incident: Incident, diagnosis: Diagnosis | None = None
) -> Card:
    """Enough for its line in a list."""
    told = await account.load(connection, incident, diagnosis)
    return _line(told, await pauses.strongest(connection))


async def lines_of(connection: Connection, incidents: Sequence[Incident]) -> list[Card]:
    pause = await pauses.strongest(connection)
    return [_line(each, pause) for each in await account.load_each(connection, incidents)]


def _line(told: account.Account, pause: pauses.Pause | None) -> Card:
    return Card(
        told.incident,
        (),
        told.diagnosis,
        storm=told.storm,
        verdict=told.verdict,
        reports=told.reports,
        pause=pause,
    )


async def keep_a_storm_current(
    connection: Connection,
    outbox: Outbox,
    shown: Card,
    room: Room,
    now: datetime,
    settings: SyncSettings,
) -> datetime | None:
    return now + _STORM_REFRESH if shown.storm and shown.incident.status == "open" else None


async def as_its_room_sees_it(connection: Connection, incident: Incident) -> Card:
    readers: Readers = "outsiders" if incident.shared_outside else "ours"
    return sharing.as_read_by(readers, await card_of(connection, incident))


async def show(
    connection: Connection,
    outbox: Outbox,
    shown: Card,
    room: Room,
    now: datetime,
    settings: SyncSettings,
) -> None:
    if outlook := update.outlook(await updates.promise_of(connection, shown.incident.id), shown):
        shown = replace(shown, notes=(*shown.notes, outlook))
    message = room.message(
        card.notification(shown), card.render(settings.links(shown.incident).on(shown))
    )
    posted = await graphs.put(connection, outbox, shown.incident.id, room, room.card_key, message)
    if room.thread_ts:
        return
    if posted.result:
        await outbox.put("pin", Pin(channel=message.channel, ts=posted.result))
    if (left := outbox.get(CARD_IN_THREAD)) and isinstance(left.write, Message):
        moved = f"This incident has moved to <#{room.channel_id}>."
        content = {"text": moved, "blocks": [blocks.section(moved)]}
        await outbox.put(CARD_IN_THREAD, left.write.model_copy(update=content))
