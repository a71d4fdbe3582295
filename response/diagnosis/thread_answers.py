"""Answers a question that is asked outside any incident: looks, shows progress and replies.

Nothing here pages, proposes an action or learns. That takes an incident."""

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dbos import DBOS

from incidents import incident as incident_store
from incidents.comms import chat, threads
from incidents.comms.threads import ThreadLook, ThreadQuestion, ThreadTopic
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.diagnosis.evidence import Chart
from incidents.diagnosis.reasoning import Reasoning
from incidents.diagnosis.steering import Steer
from incidents.incident import Incident
from incidents.services import names as service_names
from incidents.storage.database import Connection, Database
from incidents.values.scope import ANYWHERE, Scope
from integrations.model import Model
from integrations.safeguards.aliasing import aliased
from integrations.urgency import Urgency
from investigations import continuity
from investigations.agents import denials
from investigations.agents.reply import ResponderReply
from investigations.agents.surroundings import surroundings_of
from investigations.answers import phrasing, pointers
from investigations.inquiry import Inquiry
from messages.comms import answer as answer_message
from messages.markup import blocks, graph, wording
from messages.markup.blocks import Block
from messages.outbox import Graph, Message, Outbox, Working
from response import assess
from response.context import LATER_PATIENCE, ResponseContext
from response.diagnosis import conversation, inquiries
from response.runtime.dbos_setup import Workflows, step, workflow
from response.slack_sync import graphs

FRESH = timedelta(minutes=5)  # a follow-up within this is answered from the same look
SAME_TROUBLE = timedelta(hours=6)  # a later one is about how things are by then
_ENVIRONMENT = re.compile(r"\b(?:in|on) (production|prod|staging|dev|qa|uat|sandbox|preprod)\b")
_MOST_INCIDENTS = 200

log = logging.getLogger(__name__)


@DBOS.dbos_class("ThreadAnswers")
class ThreadAnswers(Workflows):
    def __init__(self, context: ResponseContext) -> None:
        super().__init__()
        self._context = context

    @workflow("thread answer")
    async def run(self, question_id: int) -> None:
        await self._answer(question_id)

    @step("answer in the thread")
    async def _answer(self, question_id: int) -> None:
        await answer(self._context, question_id)


async def answer(context: ResponseContext, question_id: int) -> None:
    async with context.database.read() as connection:
        question = await threads.get(connection, question_id)
    if question is None or question.answer:
        return
    async with context.database.write() as connection:
        await _show_work(await _outbox(connection, question), question, True)
    look, to_declare, graph_file = None, None, None
    try:
        reply, look, to_declare = await _reply(context, question)
        graph_file = await _upload(context, question, reply.chart) if reply.chart else None
    except Exception:
        log.exception("Could not answer question %d", question_id)
        reply = conversation.FAILED
    said = answer_message.with_no_alert(conversation.as_kept(reply))
    content = answer_message.render(said, graph_file)
    async with context.database.write() as connection:
        if to_declare:
            known = await _already_open(connection, question, to_declare)
            content[-1:-1] = answer_message.next_steps(question.thread_ts, known)
        outbox = await _outbox(connection, question)
        if outbox.get(key := f"progress of question {question.id}"):
            done = answer_message.looked(look.topic.service) if look else "Looked into that."
            await outbox.put(key, _message(question, done, [blocks.context(done)]))
        message = _message(question, answer_message.notification(said), content)
        await outbox.put_once(f"answer to question {question.id}", message)
        await _show_work(outbox, question, False)
        await threads.answered(connection, question.id, said, look)


async def _reply(
    context: ResponseContext, question: ThreadQuestion
) -> tuple[ResponderReply, ThreadLook | None, ThreadLook | None]:
    """With the new look, if it took one, and the look for which to offer an incident."""
    now, where = datetime.now(UTC), (question.channel_id, question.thread_ts)
    async with context.database.read() as connection:
        earlier = await threads.latest_look(connection, *where)
        model = _model(context, await threads.in_thread(connection, *where))
        names = await service_names.working_names(connection, now)
    inquiry = Inquiry(
        alerts=(),
        service=None,
        scope=_scope(question, earlier),
        sources=[aliased(source, names) for source in context.sources_for(Urgency.SEV3_AWAITED)],
        as_of=now,
        patience=LATER_PATIENCE,
        offload=context.offload,
    )
    known = await surroundings_of(inquiry, earlier.diagnosis if earlier else Diagnosis(as_of=now))
    topic = _topic(question, earlier, inquiry.scope, {it: it for it in known.services} | names)
    alert = inquiries.asked_alert(topic.title, topic.service, topic.scope, topic.since)
    inquiry = replace(inquiry, alerts=[alert], service=topic.service, steers=topic.steers)
    is_new = earlier is None or earlier.topic != topic
    steer = next((it for it in topic.steers if it.at == question.at), None)
    wants_the_cause = phrasing.wants_the_cause(question.text)
    is_for_the_cause = is_new and (wants_the_cause or bool(steer and "?" not in question.text))
    look = None
    if earlier and not is_new and now - earlier.diagnosis.as_of < FRESH:
        diagnosis = earlier.diagnosis
        if model:
            await _show_progress(context, question, "The model is looking into that…")
    else:
        diagnosis = await _look(context, question, inquiry, model if is_for_the_cause else None)
        look = ThreadLook(topic=topic, diagnosis=diagnosis)
    assessment = assess.conclude(inquiry, diagnosis, context.rules).assessment
    if is_for_the_cause:
        reply = await assess.findings(inquiry, diagnosis, context.settings, assessment, steer)
        if topic.service is None and not steer:
            reply = reply.model_copy(update={"text": f"{answer_message.NO_SERVICE}\n{reply.text}"})
    else:
        reply = await assess.answer(
            inquiry,
            diagnosis,
            question.text,
            model,
            context.settings,
            assessment,
            question.may_steer,
        )
    if context.model and not model:
        spent = Reasoning(note="this thread's model budget ran out")
        reply = reply.model_copy(update={"reasoning": spent})
    offers = is_for_the_cause or wants_the_cause or (is_new and diagnosis.hypothesis)
    return reply, look, (look or earlier) if offers else None


def _model(context: ResponseContext, asked: Sequence[ThreadQuestion]) -> Model | None:
    """A thread may cost what an incident may. It spends only the day's background budget, so that
    questions never take what live incidents need."""
    reasonings = (each.answer.reasoning for each in asked if each.answer)
    spent = sum(reasoning.cost_usd for reasoning in reasonings if reasoning)
    model = context.model
    return model if model and spent < model.settings.budgets.incident_usd else None


def _scope(question: ThreadQuestion, earlier: ThreadLook | None) -> Scope:
    if named := _ENVIRONMENT.search(question.text.lower()):
        return ANYWHERE if named[1].startswith("prod") else Scope(environment=named[1])
    return earlier.topic.scope if earlier else ANYWHERE


def _topic(
    question: ThreadQuestion, earlier: ThreadLook | None, scope: Scope, names: dict[str, str]
) -> ThreadTopic:
    """The earlier one, unless this question steers it or tells of another service's trouble."""
    text = question.text
    out, back, pointed = (
        tuple(names[name] for name in read(text, names))
        for read in (denials.rules_out, denials.rules_in, pointers.looks_at)
    )
    named = [names[it] for it in phrasing.services_in(text, names) if names[it] not in out]
    service = next(iter(named), None)
    topic = ThreadTopic(title=text, service=service, scope=scope, since=question.at)
    if earlier:
        was = earlier.topic
        is_apart = service not in (None, was.service, *earlier.diagnosis.services)
        turns = is_apart and phrasing.wants_the_cause(text) and phrasing.tells_of_trouble(text)
        if not (turns and not pointed and not back) and (was.service or not service or pointed):
            is_same = scope == was.scope and question.at - was.since < SAME_TROUBLE
            topic = (
                was if is_same else was.model_copy(update={"scope": scope, "since": question.at})
            )
    cleared = {name for steer in topic.steers for name in steer.rules_out}
    back = tuple(name for name in (*back, *pointed) if name in cleared)
    if not (question.may_steer and (out or back or pointed)):
        return topic
    steer = Steer(
        at=question.at, author=question.author, text=text, rules_out=out, looks_at=pointed
    )
    return topic.model_copy(update={"steers": (*chat.taken_back(topic.steers, back), steer)})


async def _look(
    context: ResponseContext, question: ThreadQuestion, inquiry: Inquiry, model: Model | None
) -> Diagnosis:
    await _show_progress(context, question, answer_message.looking(inquiry.service))
    found = (await assess.assess(inquiry, context.settings)).diagnosis
    engine = continuity.follow_on(None, found, inquiry.steers)
    if model is None:
        return engine
    await _show_progress(context, question, answer_message.checking(engine))
    reasoned = await assess.deliberate(inquiry, engine, model, None, context.settings)
    return continuity.with_reasoning(engine, reasoned.diagnosis, engine, inquiry.steers)


async def _show_work(outbox: Outbox, question: ThreadQuestion, is_working: bool) -> None:
    """In the thread's own lane, so that its signs keep their order and hold up no message."""
    channel, thread_ts = question.channel_id, question.thread_ts
    sign = Working(channel=channel, thread_ts=thread_ts, is_working=is_working)
    await outbox.put(f"work on question {question.id}", sign, lane=f"{channel} {thread_ts}")


async def _show_progress(context: ResponseContext, question: ThreadQuestion, text: str) -> None:
    async with context.database.write() as connection:
        outbox = await _outbox(connection, question)
        message = _message(question, text, [blocks.context(text)])
        await outbox.put(f"progress of question {question.id}", message)


async def _upload(context: ResponseContext, question: ThreadQuestion, chart: Chart) -> str | None:
    """The file's id, unless Slack refuses it or takes too long. The words then go without it."""
    png = await context.offload(graph.draw, chart, context.timezone)
    key, title = f"graph for question {question.id}", wording.shorten(chart.title, 200)
    with context.database.commits() as committed, suppress(TimeoutError):
        async with context.database.write() as connection:
            await threads.keep_graph(connection, question.id, png)
            await (await _outbox(connection, question)).put(key, Graph(key=key, title=title))
        deadline = asyncio.get_running_loop().time() + graphs.WAIT.total_seconds()
        while True:
            committed.clear()
            async with context.database.read() as connection:
                entry = (await _outbox(connection, question)).get(key)
            if entry is None or entry.state != "pending":
                return entry.result if entry else None
            async with asyncio.timeout_at(deadline):
                await committed.wait()
    return None


async def _already_open(
    connection: Connection, question: ThreadQuestion, look: ThreadLook
) -> list[Incident]:
    """Never a private one. A guest hears of none."""
    if question.by_a_guest:
        return []
    concerned = {look.topic.service, *look.diagnosis.services} - {None}
    found = await incident_store.listed(
        connection, "open", with_private=False, limit=_MOST_INCIDENTS
    )
    stage = look.topic.scope.stage
    return [each for each in found if each.service in concerned and each.scope.stage == stage]


async def hand_over(
    connection: Connection, channel_id: str, thread_ts: str, incident_id: int
) -> None:
    """To an incident that was declared from the thread: what people ruled out or pointed to."""
    look = await threads.latest_look(connection, channel_id, thread_ts)
    for steer in look.topic.steers if look else ():
        remark = chat.Remark(
            incident_id=incident_id,
            channel_id=channel_id,
            ts=f"{steer.at.timestamp():.6f}",
            is_steer=True,
            **steer.model_dump(exclude={"url"}),
        )
        await chat.add(connection, remark)


async def point_to(database: Database, channel_id: str, thread_ts: str, incident: Incident) -> None:
    """Tells the thread where its incident is, unless that is private."""
    async with database.write() as connection:
        asked = await threads.in_thread(connection, channel_id, thread_ts)
        if asked and incident.declared_by and not incident.private:
            text = answer_message.declared(incident.declared_by, incident)
            message = _message(asked[0], text, [blocks.section(text)])
            outbox = await _outbox(connection, asked[0])
            await outbox.put_once(f"declaration of incident {incident.id}", message)


async def _outbox(connection: Connection, question: ThreadQuestion) -> Outbox:
    return await Outbox.of(connection, None, datetime.now(UTC), question_id=question.id)


def _message(question: ThreadQuestion, text: str, content: list[Block]) -> Message:
    """Perishable, since who reads the channel was checked when the question was asked."""
    return Message(
        channel=question.channel_id,
        thread_ts=question.thread_ts,
        text=text,
        blocks=content,
        perishable=True,
    )
