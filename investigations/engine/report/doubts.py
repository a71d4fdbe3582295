"""What keeps an answer honest: a symptom is no cause, and what can't be seen is said."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from incidents.diagnosis.diagnosis import Gap
from incidents.services.service_map import STORES
from integrations.protocol.telemetry import Kind
from investigations.engine.clue import SYMPTOMS, Clue, Mode, Sign
from investigations.engine.collect.widening import unread_rivals
from investigations.engine.detect import shapes
from investigations.engine.detect.alerts import kind_of, names_harm
from investigations.engine.detect.examination import Examination
from investigations.engine.detect.sizes import is_unnoticeable
from investigations.engine.rank.ranking import RankedService, Ranking
from investigations.engine.report import findings, measures
from investigations.engine.report.findings import Cast
from investigations.engine.weights import CLUES, LINKS, REPORT
from messages.markup import wording

MOST_GAPS = 3
_OF_METRICS = ("signals", "failure_modes", "shapes", "narrowing", "alert_rule")


class Leap(NamedTuple):
    surest: float
    gap: Gap


def only_repeats_the_alert(exam: Examination, case: Sequence[Cast]) -> bool:
    """All that is known against the suspect is what it was alerted for."""

    def repeats(clue: Clue) -> bool:
        is_seen_from_outside = exam.graph.kind(clue.service) in ("probe", "proxy")
        is_plain = clue.check == "signals" and not (clue.detail or clue.outbound or clue.routine)
        is_a_symptom = clue.sign in SYMPTOMS and (is_plain or is_seen_from_outside)
        return clue.service == exam.service and (is_a_symptom or clue.check == "alert_rule")

    return all(repeats(clue) for _, clue in case)


def by_elimination(exam: Examination, ranking: Ranking, case: Sequence[Cast]) -> list[Cast]:
    """The case, if what the suspect depends on is known to be well. Else there is none."""
    (role, lead), *rest = case
    cleared = [clue.service for _, clue in findings.ruled_out(exam, ranking, ranking.standings[0])]
    below = exam.graph.callees(lead.service)
    well = [name for name in cleared if name in below or exam.graph.kind(name) in STORES]
    unchanged = findings.unchanged(exam)
    well += [name for name in below if name in unchanged and name not in well]
    if exam.graph.kind(lead.service) in ("probe", "proxy"):
        return []
    if len(well) > findings.MOST_RULED_OUT:
        reason = f"{len(well)} of its dependencies are unchanged"
    elif well:
        reason = f"{wording.listed(well)} {'is' if len(well) == 1 else 'are'} unchanged"
    elif exam.graph.knows(lead.service) and not below:
        reason = "it calls nothing else"
    else:
        return []
    return [(role, replace(lead, cause=f"something inside {lead.service}, since {reason}")), *rest]


def harmless_surge(exam: Examination, ranking: Ranking, case: Sequence[Cast]) -> Clue | None:
    """More traffic than usual, with errors and latency measured and unmoved."""
    kinds = {kind_of(alert) for alert in exam.alerts}
    of_traffic = Kind.TRAFFIC in kinds
    is_of_load = not kinds.isdisjoint((Kind.SATURATION, Kind.CPU, Kind.NETWORK))

    def comes_with_traffic(clue: Clue) -> bool:
        if clue.check == shapes.CHECK and clue.mode and of_traffic:
            return clue.mode.name not in ("down", "unhealthy")  # all that it counts has grown
        if of_traffic and is_unnoticeable(clue.signal, clue.shift):
            return True
        is_work = of_traffic or (is_of_load and measures.trouble_of(clue) == "cpu")
        return clue.sign is Sign.HINT or (clue.sign is Sign.STRAIN and is_work)

    if ranking.complaint.sign or not exam.vitals or exam.is_partial:
        return None
    weighed = [each for standing in ranking.standings for each in standing.clues]
    for each in weighed:
        weight = each.fitting if each.clue.sign in SYMPTOMS else each.blame
        if weight >= CLUES.telling and not comes_with_traffic(each.clue):
            return None
    if case and not comes_with_traffic(case[0][1]):
        return None
    surges = [
        each.clue
        for each in weighed
        if each.clue.signal and each.clue.signal.kind is Kind.TRAFFIC
        if each.fitting >= CLUES.faint
        if each.clue.shift and each.clue.shift.after >= REPORT.surge * each.clue.shift.before
        if each.clue.service == exam.service or of_traffic or is_of_load
    ]
    if not surges:
        return None
    surge = max(surges, key=lambda clue: (clue.service == exam.service, clue.strength))
    return replace(
        surge,
        cause=f"a surge in traffic to {surge.service}, which is harmless so far: "
        "errors and latency are about as usual",
        next_check=f"See who is calling {surge.service}, and whether that was expected.",
        mode=Mode("harmless surge", avoid="Don't restart or roll back anything for this."),
    )


def unseen(exam: Examination, first: RankedService | None, case: Sequence[Cast]) -> Iterator[Gap]:
    """What could hold the cause and was not read, and the alerts that the cause doesn't explain."""
    graph, start = exam.graph, first.service if first else exam.service
    if exam.unread and not _is_inner(case):
        yield Gap(source=wording.listed(exam.unread), reason="could not all be read in one wave")
    if start and not _is_inner(case):
        unread = sorted(graph.rests_on(start) - exam.measured - exam.left_out)
        for name in [it for it in unread if graph.kind(it) in STORES][:MOST_GAPS]:
            yield Gap(source=name, reason=f"can't be seen, and {start} depends on it")
    if first:
        apart = {
            alert.name: alert.service
            for alert in exam.alerts
            if alert.firing and alert.service and alert.service not in (start, exam.service)
            if first.service not in graph.rests_on(alert.service)
            if alert.service not in graph.rests_on(first.service)
            if graph.guess(alert.service, first.service) == LINKS.unlikely
        }
        is_unlinked = exam.service != start and not graph.are_linked(
            exam.service or "", start or ""
        )
        if exam.service and is_unlinked and exam.is_below_most_alerts(first.service):
            yield Gap(source=f"The alert on {exam.service}", reason="is not explained by this")
        for name, service in list(apart.items())[:MOST_GAPS]:
            yield Gap(source=f"{name} on {service}", reason="is not explained by this")


def left_unread(suspect: str | None, exam: Examination, case: Sequence[Cast]) -> Leap | None:
    """In a large fleet, the wave ended before it had read all that could hold the cause."""
    in_doubt = exam.unjudged if _is_inner(case) else exam.left_out
    start = suspect or exam.service or ""
    below = [it for it in exam.graph.callees(start) if it in in_doubt]
    if not (unread := below or unread_rivals(exam, suspect)):
        return None
    verb, them = ("has", "it") if len(unread) == 1 else ("have", "them")
    why = f"{start} depends on {them}" if below else "could hold the cause"
    reason = f"{verb} not been read yet, and {why}"
    return Leap(REPORT.unsure, Gap(source=wording.listed(unread, most=2), reason=reason, slow=True))


def leap_to(suspect: str, exam: Examination) -> Leap | None:
    """Nothing measures what alerted, and nothing links it to the suspect."""
    subject, graph = exam.service, exam.graph
    if subject in (None, suspect, *exam.measured) or graph.are_linked(subject or "", suspect):
        return None
    is_usual = graph.may_be_a_store(suspect) and any(map(names_harm, exam.alerts))
    reason = f"has no metrics, and nothing shows that it depends on {suspect}"
    surest = REPORT.unexplained if is_usual else REPORT.unsure
    return Leap(surest, Gap(source=subject or "", reason=reason))


def is_apart_from_the_harm(
    exam: Examination, ranking: Ranking, first: RankedService | None
) -> bool:
    """Symptoms elsewhere are then no part of this incident, and must not raise its severity."""
    if ranking.stands_alone or (first and exam.graph.kind(first.service) == "exporter"):
        return True
    return bool(first and leap_to(first.service, exam)) and not any(map(names_harm, exam.alerts))


def lowered(
    confidence: float, exam: Examination, case: Sequence[Cast], gaps: Sequence[Gap]
) -> float:
    if exam.is_partial and not any(clue.stated for _, clue in case):
        confidence = min(confidence, REPORT.unsure)
    if case and _is_only_a_symptom(exam, case):
        has_victims = len({case[0][1].service, exam.service} & exam.serving) == 2
        confidence = min(confidence, REPORT.unexplained if has_victims else REPORT.unsure)
    if case and all(_is_read_into_it(clue) for _, clue in case):
        confidence = min(confidence, REPORT.unexplained)
    if not gaps:
        return confidence
    return confidence * REPORT.unexplained if _is_inner(case) else min(confidence, REPORT.unsure)


def _is_read_into_it(clue: Clue) -> bool:
    """Only the shape of an unknown metric says that it suffers, and nothing says why."""
    return clue.check == shapes.CHECK and clue.sign in (*SYMPTOMS, Sign.HINT) and not clue.witness


def _is_only_a_symptom(exam: Examination, case: Sequence[Cast]) -> bool:
    """It suffers, nothing says why, and no call graph shows all that it depends on."""
    graph, suspect = exam.graph, case[0][1].service
    may_rest_on_more = any(it != suspect and graph.may_be_a_store(it) for it in graph.components)
    tells_why = (
        clue.sign not in (*SYMPTOMS, Sign.HINT) or clue.starts_here or clue.witness
        for _, clue in case
    )
    is_an_app = graph.kind(suspect) not in STORES
    # Calls that are known say where to look, and don't make the alert's own symptom a cause.
    is_by_metrics = all(clue.check in _OF_METRICS for _, clue in case)
    is_placed = graph.knows(suspect) and not (suspect == exam.service and is_by_metrics)
    return is_an_app and may_rest_on_more and not is_placed and not any(tells_why)


def _is_inner(case: Sequence[Cast]) -> bool:
    """Something is known to be wrong in the suspect itself, or to have changed there."""
    return any(clue.sign in (Sign.FAULT, Sign.RISK) for _, clue in case)
