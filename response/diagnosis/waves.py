"""The engine's wave, as a durable workflow. Steps pass ids; the state is in our tables."""

import logging
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dbos import DBOS

from incidents import incident as incident_store
from incidents import schedule
from incidents.actions import audit
from incidents.diagnosis import delta, wave_store
from incidents.diagnosis.diagnosis import Diagnosis, Gap
from incidents.diagnosis.wave_store import Wave
from incidents.incident import Incident, Transition
from incidents.intake import common_causes
from incidents.storage.database import Connection
from investigations import continuity
from investigations.inquiry import Inquiry
from response.assess import assess
from response.context import ResponseContext
from response.diagnosis import recording
from response.memory import learning
from response.runtime.dbos_setup import Workflows, step, workflow

# The pause doubles with each wave that finds nothing new.
SHORTEST_PAUSE = timedelta(seconds=30)
LONGEST_PAUSE = timedelta(minutes=30)

log = logging.getLogger(__name__)


@DBOS.dbos_class("Waves")
class Waves(Workflows):
    def __init__(self, context: ResponseContext) -> None:
        super().__init__()
        self._context = context

    @workflow("wave")
    async def run(self, incident_id: int, number: int) -> None:
        is_news = await self._investigate(incident_id, number)
        await self._draw(incident_id)
        if is_news:
            await self._learn(incident_id)

    @step("investigate")
    async def _investigate(self, incident_id: int, number: int) -> bool:
        return await investigate(self._context, incident_id, number)

    @step("learn")
    async def _learn(self, incident_id: int) -> None:
        await learning.learn(self._context, incident_id)

    @step("draw")
    async def _draw(self, incident_id: int) -> None:
        await self._context.draw_for_the_card(incident_id)


@audit.redone_after_a_purge
async def investigate(context: ResponseContext, incident_id: int, number: int) -> bool:
    """`number` counts the engine's runs, so that one that runs twice is kept once. False if it
    found nothing new."""
    async with context.database.read() as connection:
        audited = await audit.length(connection)
        before = await incident_store.get(connection, incident_id)
        if before is None or before.schedule.waves >= number:
            return True
        inquiry = await context.inquiry(connection, before)
    if before.resolved_at:  # what breaks after its end is another episode's cause
        inquiry = replace(inquiry, as_of=before.resolved_at)
    fresh = await _diagnose(context, inquiry)
    async with context.database.write() as connection:
        after = await incident_store.get(connection, incident_id)
        if after is None or after.schedule.waves >= number:
            return True
        await audit.start_over_if_purged(connection, audited)
        is_news, is_for_the_model = await _fold_in(connection, context, after, inquiry, fresh)
        changes = [_wave_done(number, before, after, fresh, is_news)]
        if context.model and after.status == "open" and is_for_the_model:
            changes.append(schedule.reasoning_due(datetime.now(UTC)))
        await incident_store.apply(connection, incident_id, *changes)
        await common_causes.weigh(connection, incident_id, context.alerts, datetime.now(UTC))
    return is_news


async def _diagnose(context: ResponseContext, inquiry: Inquiry) -> Diagnosis:
    try:
        return (await assess(inquiry, context.settings)).diagnosis
    except Exception:
        log.exception("The investigation failed")
        gap = Gap(source="The investigation", reason="failed: see Midwatch's log")
        return Diagnosis(as_of=inquiry.as_of, gaps=(gap,))


async def _fold_in(
    connection: Connection,
    context: ResponseContext,
    incident: Incident,
    inquiry: Inquiry,
    fresh: Diagnosis,
) -> tuple[bool, bool]:
    """Stores the wave. Whether it found something new, and whether a model should look."""
    earlier = await wave_store.current(connection, incident.id)
    known = earlier.without_model if earlier else None
    shown = engine = continuity.follow_on(known, fresh, inquiry.steers)
    if earlier and known:
        shown = continuity.with_reasoning(engine, earlier.diagnosis, known, inquiry.steers)
    await recording.record(connection, incident.id, inquiry, earlier, shown, engine, context.rules)
    is_news = known is None or _matters(delta.between(known, engine), engine)
    return is_news, is_news or _was_turned_away(earlier)


def _matters(change: delta.Delta, diagnosis: Diagnosis) -> bool:
    """One more pointer, or one more service that is well, gives a model nothing to think about."""
    changed = {*change.added, *change.strengthened}
    return bool(change.suspect_changed or change.discounted) or any(
        finding.role not in ("context", "ruled_out") or finding.check == continuity.RESPONDER
        for finding in diagnosis.findings
        if finding.key in changed
    )


def _was_turned_away(earlier: Wave | None) -> bool:
    """The model never got to look, as when it was overloaded, so asking again costs nothing."""
    reasoning = earlier.diagnosis.reasoning if earlier else None
    return reasoning is not None and not reasoning.helped and reasoning.cost_usd == 0


def _wave_done(
    number: int, before: Incident, after: Incident, fresh: Diagnosis, is_news: bool
) -> Transition:
    now, quiet = datetime.now(UTC), 0 if is_news else after.schedule.quiet_waves + 1
    if after.schedule.news != before.schedule.news:
        pause = schedule.WAVE_SPACING
    elif before.schedule.waves == 0 and any(gap.slow for gap in fresh.gaps):
        pause = timedelta(0)  # this time, wait for it
    else:
        pause = min(SHORTEST_PAUSE * 2 ** min(quiet, 10), LONGEST_PAUSE)
    return schedule.wave_done(number, quiet, now, now + pause if after.status == "open" else None)
