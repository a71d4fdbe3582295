"""The answer to a responder's question, and what a thread outside any incident shows around it."""

import re
from collections.abc import Sequence

from incidents.comms.chat import ChatAnswer
from incidents.diagnosis.diagnosis import Diagnosis
from incidents.diagnosis.evidence import Evidence
from incidents.incident import Incident
from messages.card import card, controls
from messages.markup import blocks, mrkdwn, tool_gist, wording
from messages.markup.blocks import Block

_CITED = 4
_MOST_INCIDENTS = 3
_MOST_LINES = 12
_VERDICT = re.compile(r"(?:Likely|Possible|No) cause")
_FROM_THE_ALERT = re.compile(r"\b(before|after) the alert\b")

INTRODUCTION = (
    "Ask me about your systems, and I'll investigate in a thread. For example:\n"
    "• why is checkout slow?\n• what errors is payments throwing?\n• show me checkout's latency\n"
    "`/midwatch help` lists my commands."
)
NO_SERVICE = "The question names no service that I know, so this is about all of them."


def notification(answer: ChatAnswer) -> str:
    return mrkdwn.text(answer.text, 1500)


def render(answer: ChatAnswer, graph_file: str | None) -> list[Block]:
    """Evidence that a line already quotes is a link on that line. The rest follows the graph."""
    uncited, lines = list(answer.evidence[:_CITED]), list[str]()
    for line in answer.text.split("\n")[:_MOST_LINES]:
        cited = next((each for each in uncited if _is_quoted(each, line)), None)
        uncited = [each for each in uncited if each is not cited]
        shown = mrkdwn.text(line, 1500 if not lines else 500)
        shown = f"*{shown}*" if _VERDICT.match(line) else shown
        lines.append(f"{shown} ({_source(cited)})" if cited else shown)
    rendered = blocks.sections(lines)
    if graph_file:
        rendered.append(blocks.image(graph_file, wording.shorten(answer.graph_title, 300)))
    for each in uncited:
        gist = mrkdwn.text(tool_gist.gist(each.summary), 200)
        rendered.append(blocks.context(f"{_source(each)}: {gist}"))
    how = wording.sentence(f"Answered {wording.how(answer.reasoning)}")
    return [*rendered, blocks.context(mrkdwn.text(how, 200))]


def _is_quoted(cited: Evidence, line: str) -> bool:
    claim = line.removeprefix("• ")
    is_in_it = cited.summary.startswith(claim) or cited.summary in line
    return bool(claim and cited.summary) and is_in_it


def _source(cited: Evidence) -> str:
    link = mrkdwn.link(cited.link, cited.source)
    return (link or mrkdwn.text(cited.source, 80)) + (", partial" if cited.partial else "")


def with_no_alert(answer: ChatAnswer) -> ChatAnswer:
    """Outside an incident, times count from the question."""

    def reworded(text: str) -> str:
        return _FROM_THE_ALERT.sub(r"\1 you first asked", text)

    evidence = tuple(
        each.model_copy(update={"summary": reworded(tool_gist.gist(each.summary))})
        for each in answer.evidence
    )
    return answer.model_copy(update={"text": reworded(answer.text), "evidence": evidence})


def looking(service: str | None) -> str:
    return f"Looking into {mrkdwn.text(service, 80) if service else 'all services'}…"


def checking(diagnosis: Diagnosis) -> str:
    so_far = mrkdwn.text(wording.sentence(wording.cause(diagnosis)), 300)
    return f"{so_far} The model is looking further…"


def looked(service: str | None) -> str:
    if service is None:
        return "Looked at all services."
    return f"Looked into {mrkdwn.text(service, 80)} and what it depends on."


def next_steps(thread_ts: str, already_open: Sequence[Incident]) -> list[Block]:
    """The offer to declare, below what was found."""
    declare = blocks.button("Declare an incident", controls.RUN, f"{thread_ts} declare")
    places = ", ".join(map(card.place, already_open[:_MOST_INCIDENTS]))
    known = [blocks.section(f"This may be an incident that is open already: {places}")]
    return [*known * bool(already_open), blocks.actions(declare)]


def declared(user: str, incident: Incident) -> str:
    return f"{mrkdwn.mention(user)} declared an incident. Carry on in {card.place(incident)}."
