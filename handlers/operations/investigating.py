"""An investigation or a question that opens no incident and posts nothing."""

from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from handlers.operations import reading
from handlers.operations.operation import IncidentId, Operation, Refused, Session
from incidents import incident as incident_store
from incidents.values.mentions import CHAT, first_named
from incidents.values.window import Window
from integrations.protocol.questions import ListServices
from investigations.inquiry import Inquiry
from investigations.tools import source_calls
from investigations.tools.arguments import Arguments, Name, text_up_to
from messages.markup import wording
from response import assess
from response.assess import Outcome
from response.diagnosis import conversation, inquiries

Words = Annotated[str, text_up_to(2000), Field(min_length=1)]


class Trouble(Arguments):
    description: Words = Field(description='What is wrong, such as "checkout is slow"')
    service: Name = Field("", description="Empty to take it from the description")
    environment: Name = Field("", description="Empty for production")


class Question(Arguments):
    question: Words
    incident: IncidentId | None = None
    environment: Name = ""


async def investigated(session: Session, trouble: Trouble) -> tuple[Inquiry, Outcome]:
    response_context = session.response_context
    inquiry = await _inquiry(session, trouble.description, trouble.service, trouble.environment)
    await session.tell(f"Reading the sources about {inquiry.service or 'every service'}")
    outcome = await assess.assess(inquiry, response_context.settings)
    await session.tell(wording.cause(outcome.diagnosis))
    if response_context.model:
        await session.tell("The model is checking that")
        outcome = await assess.deliberate(
            inquiry, outcome.diagnosis, response_context.model, None, response_context.settings
        )
    return inquiry, assess.conclude(inquiry, outcome.diagnosis, response_context.rules)


async def _investigate(session: Session, trouble: Trouble) -> dict[str, Any]:
    await session.audit("investigation_asked", text=session.cleaned(trouble.description)[:200])
    inquiry, outcome = await investigated(session, trouble)
    diagnosis = outcome.diagnosis
    services = {inquiry.service, *diagnosis.services} - {None}
    async with session.response_context.database.read() as connection:
        found = await incident_store.listed(connection, "open", with_private=False)
    same = (
        each.id
        for each in found
        if each.service in services and each.scope.stage == inquiry.scope.stage
    )
    return outcome.assessment.model_dump() | {"gaps": diagnosis.gaps, "incident": next(same, None)}


async def _ask(session: Session, asked: Question) -> dict[str, Any]:
    response_context, question = session.response_context, session.cleaned(asked.question)
    await session.audit("question_asked", incident=asked.incident, text=question[:200])
    if asked.incident:
        if not session.sees_findings:
            raise Refused("Its findings come from a source that no model may see.")
        reply = await conversation.reply_to(
            response_context, await session.incident(asked.incident), question
        )
    else:
        inquiry = await _inquiry(session, question, "", asked.environment)
        await session.tell("Reading the sources")
        diagnosis = (await assess.assess(inquiry, response_context.settings)).diagnosis
        reply = await assess.answer(
            inquiry, diagnosis, question, response_context.model, response_context.settings
        )
    shown = {"source", "query", "summary", "link"}
    return {
        "answer": reply.text,
        "evidence": [it.model_dump(include=shown) for it in reply.evidence],
    }


async def _inquiry(session: Session, words: str, service: str, environment: str) -> Inquiry:
    if not any(source.answers(ListServices) for source in session.response_context.sources):
        raise Refused("No source is set. Add one with `midwatch connect`.")
    inquiry, names = await reading.with_working_names(
        session, reading.about_nothing(session, environment)
    )
    question = ListServices(
        window=Window.ending(inquiry.as_of, timedelta(hours=1)), scope=inquiry.scope
    )
    known = {
        each.name
        for each in source_calls.records_of(await source_calls.ask_if_able(inquiry, question))
    }
    if service and known and names.get(service, service) not in known:
        raise source_calls.unknown("service", service, known)
    service = service or first_named(words, {*known, *names}, CHAT) or ""
    subject = names.get(service, service) or None
    alert = inquiries.asked_alert(session.cleaned(words), subject, inquiry.scope, inquiry.as_of)
    return replace(inquiry, alerts=[alert], service=subject)


OPERATIONS = (
    Operation(
        "investigate",
        "Finds the likely cause of trouble that is going on now, with its evidence. It opens no "
        "incident and changes nothing. `incident` in the result is an open one about the same.",
        "investigate",
        Trouble,
        _investigate,
    ),
    Operation(
        "ask",
        "Answers a question about the system, or about one incident.",
        "investigate",
        Question,
        _ask,
    ),
)
