"""Responders steer: what they say is kept and calls for a wave, and their questions get answers."""

import logging
from datetime import UTC, datetime

from dbos import DBOS

from incidents import incident as incident_store
from incidents import schedule, tables
from incidents.actions import audit
from incidents.comms import chat
from incidents.comms.chat import ChatAnswer, Remark
from incidents.diagnosis import wave_store
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.incident import Incident
from incidents.services import map_store
from incidents.storage.database import Connection, Database
from integrations.urgency import Urgency
from investigations.agents import denials
from investigations.agents.reply import ResponderReply
from investigations.answers import pointers
from response import assess
from response.context import ResponseContext
from response.runtime.dbos_setup import Workflows, step, workflow

FAILED = ResponderReply(text="I couldn't look into that. Midwatch's log says why.")

log = logging.getLogger(__name__)


async def hear(database: Database, remark: Remark) -> Remark | None:
    """As it was stored, or None if it had been heard before."""
    async with database.write() as connection:
        incident = await incident_store.get(connection, remark.incident_id)
        if incident is None:
            return None
        if not remark.may_steer:
            return remark if await chat.add(connection, remark) else None
        services = await _services(connection, incident)
        pointed = pointers.looks_at(remark.text, services)
        earlier = chat.steers(await chat.of_incident(connection, incident.id)) if pointed else []
        back = [name for name in pointed if any(name in steer.rules_out for steer in earlier)]
        rulings = {
            "rules_out": denials.rules_out(remark.text, services),
            # To point to a service takes back its ruling out.
            "rules_in": (*denials.rules_in(remark.text, services), *back),
            "looks_at": pointed,
        }
        remark = remark.model_copy(update=rulings)
        if not await chat.add(connection, remark):
            return None
        await _call_for_a_wave(connection, incident)
    return remark


async def would_steer(database: Database, incident: Incident, text: str) -> bool:
    async with database.read() as connection:
        services = await _services(connection, incident)
    readers = (denials.rules_out, denials.rules_in, pointers.looks_at)
    return any(read(text, services) for read in readers)


async def _services(connection: Connection, incident: Incident) -> set[str]:
    names = {each.name for each in await map_store.services(connection, datetime.now(UTC))}
    if wave := await wave_store.current(connection, incident.id):
        names |= {suspect.service for suspect in wave.diagnosis.suspects}
        names |= {finding.service for finding in wave.diagnosis.findings if finding.service}
    return names


async def _call_for_a_wave(connection: Connection, incident: Incident) -> None:
    if incident.status == "open":
        await schedule.call_for_a_wave(connection, incident, datetime.now(UTC))


@DBOS.dbos_class("Answers")
class Answers(Workflows):
    def __init__(self, context: ResponseContext) -> None:
        super().__init__()
        self._context = context

    @workflow("answer")
    async def run(self, incident_id: int, ts: str) -> None:
        await self._answer(incident_id, ts)

    @step("answer the question")
    async def _answer(self, incident_id: int, ts: str) -> None:
        await answer(self._context, incident_id, ts)


async def reply_to(
    context: ResponseContext, incident: Incident, question: str, may_steer: bool = False
) -> ResponderReply:
    async with context.database.read() as connection:
        wave = await wave_store.current(connection, incident.id)
        urgency = Urgency.at(incident.severity, is_awaited=True)
        inquiry = await context.inquiry(connection, incident, urgency)
    diagnosis = wave.diagnosis if wave else Diagnosis(as_of=inquiry.as_of)
    model = context.model_for(incident)
    decided = wave.assessment if wave else None
    return await assess.answer(
        inquiry, diagnosis, question, model, context.settings, decided, may_steer
    )


def as_kept(reply: ResponderReply, graph: str | None = None) -> ChatAnswer:
    return ChatAnswer(
        text=reply.text,
        evidence=tuple(each.model_copy(update={"chart": None}) for each in reply.evidence),
        graph=graph,
        graph_title=reply.chart.title if reply.chart else "",
        reasoning=reply.reasoning,
    )


@audit.redone_after_a_purge
async def answer(context: ResponseContext, incident_id: int, ts: str) -> None:
    this_one = (tables.chat.c.incident_id == incident_id, tables.chat.c.ts == ts)
    async with context.database.read() as connection:
        audited = await audit.length(connection)
        incident = await incident_store.get(connection, incident_id)
        waiting = await chat.find(connection, *this_one, chat.IS_UNANSWERED)
    if incident is None or not waiting:
        return
    question = waiting[0]
    graph = None
    try:
        reply = await reply_to(context, incident, question.text, question.may_steer)
        if reply.chart:
            await context.draw(incident_id, graph := f"answer {ts}", reply.chart)
    except Exception:
        log.exception("Could not answer a question in incident %d", incident_id)
        reply, graph = FAILED, None
    heeded = reply.rules_out if question.may_steer else ()
    ruled_out = list(dict.fromkeys((*question.rules_out, *heeded)))
    async with context.database.write() as connection:
        await audit.start_over_if_purged(connection, audited)
        if incident := await incident_store.get(connection, incident_id):
            stored = as_kept(reply, graph).model_dump(mode="json")
            await chat.update(connection, question, answer=stored, rules_out=ruled_out)
            await schedule.mark_for_sync(connection, incident_id)
            if len(ruled_out) > len(question.rules_out):
                await _call_for_a_wave(connection, incident)
