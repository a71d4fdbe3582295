"""Reviews each incident that has ended. Doing it again gives the same, so a crash costs nothing."""

import logging
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from incidents import dossier as dossiers
from incidents import escalations, label_store, map_store, reviews, trajectories, wave_store
from incidents import incident as incident_store
from incidents.changes import Change
from incidents.database import Connection
from incidents.dossier import Dossier
from incidents.labels import Label, latest_by_labeller
from incidents.postmortem import Postmortem
from incidents.record import digest
from incidents.window import Window
from integrations.model import Model, ModelError
from integrations.questions import ListChanges
from integrations.slack_directory import Directory
from integrations.source import SourceError
from investigations.review import heuristics, labeller, performance, postmortem
from investigations.review.action_items import action_items
from investigations.review.trajectory import trajectory_of
from response.desk import Desk

_CHANGES_BEFORE = timedelta(days=1)
_SAME_ANSWER = {"verdict", "service", "cause", "mitigation"}

log = logging.getLogger(__name__)


async def review_what_is_due(desk: Desk, directory: Directory | None, slack_url: str) -> None:
    while incident_id := await reviews.claim(desk.database, "review", now := datetime.now(UTC)):
        await review(desk, incident_id, directory, slack_url)
        async with desk.database.write() as connection:
            await reviews.release(connection, incident_id, "review", now)


async def traced(
    desk: Desk, incident_id: int, slack_url: str, model: Model | None = None
) -> Dossier | None:
    """With its trajectory brought up to date, and nothing stored."""
    async with desk.database.read() as connection:
        if (incident := await incident_store.get(connection, incident_id)) is None:
            return None
        now = datetime.now(UTC)
        dossier = await dossiers.load(connection, incident, now)
        services = {each.name for each in await map_store.services(connection, now)}
    changes = await _changes(desk, dossier)
    return replace(
        dossier, trajectory=await trajectory_of(dossier, services, changes, slack_url, model)
    )


async def fresh_draft(desk: Desk, incident_id: int) -> Postmortem | None:
    """For a process that may have no Slack. The bot's own draft knows its address and names."""
    async with desk.database.read() as connection:
        known = (await reviews.get(connection, incident_id)).postmortem
    slack_url = known.url.partition("/archives/")[0] if known and known.url else "https://slack.com"
    items = known.action_items if known else ()
    names = {each.owner: each.owner_name for each in items if each.owner and each.owner_name}
    dossier = await traced(desk, incident_id, slack_url)
    return postmortem.draft(dossier, slack_url, names) if dossier else None


async def review(desk: Desk, incident_id: int, directory: Directory | None, slack_url: str) -> None:
    async with desk.database.read() as connection:
        before = await reviews.get(connection, incident_id)
    model = (
        desk.model.for_incident(incident_id, live=False) if desk.model and before.speaks else None
    )
    if (dossier := await traced(desk, incident_id, slack_url, model)) is None:
        return
    labels = [heuristics.bronze_label(dossier)] if dossier.incident.ended_at else []
    read = digest(dossier.trajectory.model_dump_json(include={"steps"}), str(len(dossier.remarks)))
    # What Midwatch concluded was drawn from every source.
    if (
        model
        and labels
        and read != before.labelled
        and all(it.send_to_model for it in desk.sources)
    ):
        try:
            labels.append(await labeller.model_label(dossier, model))
        except ModelError as error:
            log.warning("Incident %d has no label from the model: %s", incident_id, error.in_full)
            read = before.labelled
    owners = {item.owner for item in action_items(dossier) if item.owner}
    names = {it: name for it in owners if directory and (name := await directory.name_of(it))}
    async with desk.database.write() as connection:
        if await incident_store.get(connection, incident_id):
            await _store(connection, dossier, list(filter(None, labels)), names, slack_url)
            await reviews.change(connection, incident_id, labelled=read)


async def _store(
    connection: Connection,
    dossier: Dossier,
    labels: list[Label],
    names: dict[str, str],
    slack_url: str,
) -> None:
    incident_id, now = dossier.incident.id, datetime.now(UTC)
    await trajectories.save(connection, dossier.trajectory)
    known = latest_by_labeller(dossier.labels)
    for label in labels:
        old = known.get(label.labeller)
        if not old or old.model_dump(include=_SAME_ANSWER) != label.model_dump(
            include=_SAME_ANSWER
        ):
            await label_store.add(connection, label)
    dossier = replace(dossier, labels=await label_store.history(connection, incident_id, now))
    number = performance.deciding_wave(dossier)
    wave = await wave_store.numbered(connection, incident_id, number) if number else None
    calls = await escalations.of_incident(connection, incident_id)
    await reviews.change(
        connection,
        incident_id,
        performance=performance.performance_of(dossier, wave, escalated=bool(calls)),
        postmortem=postmortem.draft(dossier, slack_url, names),
        reviewed_at=dossier.as_of,
    )
    await incident_store.update(connection, incident_id)


async def _changes(desk: Desk, dossier: Dossier) -> list[Change]:
    end = dossier.incident.resolved_at or dossier.as_of
    window = Window(start=dossier.alerted_at - _CHANGES_BEFORE, end=end)
    found: list[Change] = []
    for source in (each for each in desk.sources if each.answers(ListChanges)):
        with suppress(SourceError):  # what it showed last time is kept
            found += (
                await source.ask(ListChanges(window=window, scope=dossier.incident.scope))
            ).records
    return found
