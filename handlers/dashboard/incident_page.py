"""What one incident's page shows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from handlers.dashboard import call_graph, plots
from handlers.dashboard.rendering import SLACK_USER
from incidents import chronicle, firings
from incidents import incident as incident_store
from incidents.actions import attempt_store, pauses
from incidents.comms import chat, heads_up_store
from incidents.diagnosis import wave_store
from incidents.diagnosis.diagnosis import Diagnosis, Finding
from incidents.diagnosis.evidence import Evidence, Mark
from incidents.diagnosis.reasoning import Reasoning, ReasoningStep
from incidents.incident import Incident
from incidents.reviews import reviews
from incidents.services import map_store
from incidents.storage.database import Connection
from incidents.values.record import digest
from messages import account

_MOST_PLOTS = 4
_MOST_RIVALS = 4
_MOST_WAVES_OF_REASONING = 10
_MOST_PEOPLE = 20
_LOG_CHECKS = ("error_logs", "missing_logs")


@dataclass(frozen=True)
class Stage:
    title: str
    meaning: str
    findings: list[Finding]


async def outline(connection: Connection, incident: Incident) -> dict[str, Any]:
    """All that changes without a new wave. It is cheap, and tells whether the page has changed."""
    return {
        "incident": incident,
        "account": await account.load(connection, incident),
        "postmortem": (await reviews.get(connection, incident.id)).postmortem,
        "pause": await pauses.strongest(connection),
        "timeline": chronicle.of(
            incident,
            await incident_store.events(connection, incident.id),
            await firings.from_the_first(connection, incident.id),
        ),
        "history": await wave_store.history(connection, incident.id),
        "alerts": await firings.foremost(connection, incident.id),
        "attempts": await attempt_store.of_incident(connection, incident.id),
        "heads_ups": await heads_up_store.of_incident(connection, incident.id),
        "verdicts": await heads_up_store.verdicts_in(connection, incident.id),
        "steers": await chat.marked_as_steers(connection, incident.id),
    }


def version(outlined: dict[str, Any]) -> str:
    return digest(repr(outlined))


def people(outlined: dict[str, Any]) -> list[str]:
    """The Slack users whom the page names."""
    steers = outlined["steers"]
    users = [each.by for each in outlined["timeline"]] + [each.author for each in steers]
    users += [user for each in steers for user in SLACK_USER.findall(each.text)]
    users += [event.by.name for each in outlined["attempts"] for event in each.history]
    users += [outlined["account"].verdict.by] if outlined["account"].verdict else []
    return [it for it in dict.fromkeys(users) if it and it.isupper()][:_MOST_PEOPLE]


async def investigation(
    connection: Connection,
    incident: Incident,
    history: Sequence[dict[str, Any]],
    number: int | None,
) -> dict[str, Any]:
    if number:
        wave = await wave_store.numbered(connection, incident.id, number)
    else:
        wave = await wave_store.current(connection, incident.id)
    if wave is None:
        return {"wave": None}
    found = wave.diagnosis
    reasonings = await wave_store.reasonings(
        connection, incident.id, wave.number, _MOST_WAVES_OF_REASONING
    )
    cited = {each.id: each for each in found.evidence}
    read = {key for each in reasonings.values() for step in each.steps for key in step.evidence}
    cited = await wave_store.evidence_of(connection, incident.id, read - cited.keys()) | cited
    counting = [each for each in found.findings if not each.discounted]
    return {
        "wave": wave,
        "then": account.Account(incident, found),
        "cited": cited,
        "rivals": _rivals(found, counting),
        "stages": _stages(found, counting),
        "plots": _plots(found, counting, cited),
        "graph": await _graph(connection, incident, found),
        "log_patterns": [
            it for it in counting if it.check in _LOG_CHECKS or (it.measured and it.measured.phrase)
        ],
        "similar": [it for it in counting if it.check == "history"],
        "runbooks": [it for it in counting if it.check in ("runbook", "skill", "note")],
        "by_wave": _by_wave(found.findings, [it for it in history if it["number"] <= wave.number]),
        "reasonings": [(f"The model, in wave {key}", each) for key, each in reasonings.items()]
        + [(f"The engine, in wave {wave.number}", _engines_steps(found))],
    }


def _rivals(found: Diagnosis, counting: Sequence[Finding]) -> list[str]:
    settled = {it.service for it in counting if it.role == "ruled_out"}
    settled.add(found.hypothesis.service if found.hypothesis else None)
    return [it.service for it in found.suspects if it.service not in settled][:_MOST_RIVALS]


def _stages(found: Diagnosis, counting: Sequence[Finding]) -> list[Stage]:
    support = found.support
    measured = [it for it in counting if it.role in ("symptom", "cause")]
    leads = [it for it in counting if it.role in ("cause", "context") and it not in support]
    return [
        Stage("What is anomalous", "It moved. That alone blames nothing.", measured),
        Stage(
            "What correlates with a change",
            "It changed near the onset, which is no proof.",
            [it for it in counting if it.role == "change"],
        ),
        Stage("What is worth a look", "Leads that the hypothesis doesn't rest on.", leads),
        Stage("What is the cause", "What the hypothesis rests on.", support),
    ]


def _plots(
    found: Diagnosis, counting: Iterable[Finding], cited: dict[str, Evidence]
) -> plots.Plots | None:
    telling = [*found.support, *(it for it in counting if it.role in ("cause", "symptom"))]
    charts = filter(
        None, (found.chart, *(cited[key].chart for it in telling for key in it.evidence))
    )
    once = {
        (it.unit, it.lines[0].label, it.lines[0].values[-5:]): it
        for it in reversed([*charts])
        if it.lines
    }
    changes = (Mark(at=it.at, label=it.claim) for it in counting if it.role == "change" and it.at)
    first = sorted(once.values(), key=lambda it: it is not found.chart)[:_MOST_PLOTS]
    return plots.on_one_axis(first, changes, found.hypothesis.onset if found.hypothesis else None)


async def _graph(
    connection: Connection, incident: Incident, found: Diagnosis
) -> call_graph.Graph | None:
    calls = await map_store.calls(connection, found.as_of)
    here = [(it.caller, it.callee) for it in calls if it.caller_scope.overlaps(incident.scope)]
    victims = list(filter(None, (incident.service, *found.affected)))
    return call_graph.around(here, found.hypothesis.service if found.hypothesis else None, victims)


def _by_wave(
    findings: Sequence[Finding], history: Sequence[dict[str, Any]]
) -> list[tuple[dict[str, Any], list[Finding]]]:
    """Each finding as it now stands, under the wave that first found it."""
    first = {
        key: each["number"] for each in history[::-1] for key in each["delta"].get("added", ())
    }
    last = history[-1]["number"]
    waves = [
        (each, [it for it in findings if first.get(it.key, last) == each["number"]])
        for each in history
    ]
    return [(each, new) for each, new in waves if new or any(each["delta"].values())]


def _engines_steps(found: Diagnosis) -> Reasoning:
    """It has no trace of its own: each check that found something is a step."""
    by_check: dict[str, list[Finding]] = {}
    for each in found.findings:
        if not each.by_model:
            by_check.setdefault(each.check, []).append(each)
    return Reasoning(
        steps=tuple(
            ReasoningStep(
                agent=check,
                summary=its[0].claim,
                evidence=tuple(dict.fromkeys(key for it in its for key in it.evidence)),
            )
            for check, its in by_check.items()
        )
    )
