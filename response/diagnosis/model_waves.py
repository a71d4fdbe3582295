"""The model's wave. It runs beside the engine's, so that news never waits for a model."""

from dbos import DBOS

from incidents import incident as incident_store
from incidents import schedule
from incidents.actions import audit
from incidents.diagnosis import wave_store
from incidents.intake import common_causes
from investigations import continuity
from response import assess
from response.context import ResponseContext
from response.diagnosis import recording
from response.memory import learning
from response.runtime.dbos_setup import Workflows, step, workflow


@DBOS.dbos_class("Deliberations")
class Deliberations(Workflows):
    def __init__(self, context: ResponseContext) -> None:
        super().__init__()
        self._context = context

    @workflow("deliberation")
    async def run(self, incident_id: int) -> None:
        await self._deliberate(incident_id)
        await self._draw(incident_id)
        await self._learn(incident_id)

    @step("learn after deliberating")
    async def _learn(self, incident_id: int) -> None:
        await learning.learn(self._context, incident_id)

    @step("deliberate")
    async def _deliberate(self, incident_id: int) -> None:
        await deliberate(self._context, incident_id)

    @step("draw after deliberating")
    async def _draw(self, incident_id: int) -> None:
        await self._context.draw_for_the_card(incident_id)


@audit.redone_after_a_purge
async def deliberate(context: ResponseContext, incident_id: int) -> None:
    async with context.database.read() as connection:
        audited = await audit.length(connection)
        before = await incident_store.get(connection, incident_id)
        basis = await wave_store.current(connection, incident_id)
        if before is None or before.schedule.reasoning_due_at is None:
            return
        inquiry = await context.inquiry(connection, before)
    reasoned = None
    if basis and before.status == "open" and (model := context.model_for(before)):
        earlier = basis.diagnosis if basis.diagnosis.reasoning else None
        outcome = await assess.deliberate(
            inquiry, basis.without_model, model, earlier, context.settings
        )
        reasoned = outcome.diagnosis
    async with context.database.write() as connection:
        after = await incident_store.get(connection, incident_id)
        latest = await wave_store.current(connection, incident_id)
        if after is None:
            return
        await audit.start_over_if_purged(connection, audited)
        if reasoned and basis and latest and after.is_of_this_episode(basis.diagnosis.as_of):
            # Alerts, findings and responders' words may all have come in meanwhile.
            inquiry = await context.inquiry(connection, after)
            engine = latest.without_model
            shown = continuity.with_reasoning(engine, reasoned, basis.without_model, inquiry.steers)
            await recording.record(
                connection, incident_id, inquiry, latest, shown, engine, context.rules
            )
        since = after.schedule.reasoning_due_at
        due = None if since == before.schedule.reasoning_due_at else since
        await incident_store.apply(connection, incident_id, schedule.reasoning_due(due))
        if reasoned:
            await common_causes.weigh(connection, incident_id, context.alerts, inquiry.as_of)
