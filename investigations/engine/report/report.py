"""Turns a ranking into a diagnosis, in which every finding cites its evidence."""

from collections.abc import Sequence
from dataclasses import replace

from incidents.diagnosis.diagnosis import Diagnosis, Finding, Hypothesis, Suspect
from incidents.diagnosis.evidence import Chart, Evidence, Mark
from incidents.values.units import Unit, format_value
from investigations.engine.clue import SYMPTOMS, Clue
from investigations.engine.detect.examination import Examination
from investigations.engine.detectors import cluster_faults
from investigations.engine.rank.changes import UNDONE
from investigations.engine.rank.ranking import RankedService, Ranking, Weighed, rank
from investigations.engine.report import doubts, findings, measures
from investigations.engine.report.belonging import Belonging
from investigations.engine.report.charts import moment, multiple
from investigations.engine.report.findings import Cast
from investigations.engine.weights import REPORT

MOST_SUSPECTS = 10
_MOST_DEPENDENTS = 100


def conclude(exam: Examination) -> Diagnosis:
    ranking = rank(exam)
    first = next((s for s in ranking.standings[:1] if s.score >= REPORT.worth_naming), None)
    cited = findings.case_against(first) if first else []
    confidence = ranking.confidence
    if surge := doubts.harmless_surge(exam, ranking, cited):
        first = RankedService(surge.service, REPORT.worth_naming, [Weighed(surge, 0.0, 0.0)])
        others = [each for each in ranking.standings if each.service != surge.service]
        ranking = replace(ranking, standings=[first, *others])
        cited, confidence = [("cause", surge)], REPORT.unsure
    elif first and doubts.only_repeats_the_alert(exam, cited):
        cited = doubts.by_elimination(exam, ranking, cited)
        first = first if cited else None
        confidence = min(confidence, REPORT.unsure)
    unseen = list(doubts.unseen(exam, first, cited))
    confidence = doubts.lowered(confidence, exam, cited, unseen)
    suspect = first.service if first else None
    unlinked = doubts.leap_to(suspect, exam) if suspect else None
    for leap in filter(None, (unlinked, doubts.left_unread(suspect, exam, cited))):
        confidence = min(confidence, leap.surest)
        unseen.append(leap.gap)
    symptom = ranking.complaint.clue
    if symptom and ranking.stands_alone and symptom.sign in SYMPTOMS:
        symptom = None
    # The value behind an alert adds nothing to a cause that the alert itself states.
    if symptom and not (symptom.check == "alert_rule" and any(it.stated for _, it in cited)):
        cited.append(("symptom", symptom))
    if exam.recovery:
        cited.insert(findings.MOST_AGAINST - 1, ("context", exam.recovery))  # still on the card
        confidence, symptom = min(confidence, REPORT.unsure), None
    cited = _once_each(cited)
    is_harmless_now = ranking.stands_alone or exam.recovery
    ours = Belonging(exam, suspect)
    listed = _once_each(
        [
            *cited,
            *findings.others(ranking, first, ours),
            *findings.asked_for(exam),
            *findings.recent_changes(exam, ours),
            *(("context", clue) for clue in exam.context),
            *findings.ruled_out(exam, ranking, first),
        ]
    )
    everyone = [*ranking.standings, *ranking.cleared]
    is_apart = doubts.is_apart_from_the_harm(exam, ranking, first)
    harmed = [] if is_apart else [s for s in everyone if s.service in ours and findings.harm_to(s)]
    # A probe or a proxy only shows the symptoms of what is behind it.
    harmed = [s for s in harmed if exam.graph.kind(s.service) not in ("probe", "proxy")] or harmed
    evidence = [_evidence(clue) for _, clue in listed]
    dependents = exam.graph.dependents(first.service) if first else []
    return Diagnosis(
        as_of=exam.as_of,
        suspects=_suspects(ranking),
        confidence=round(confidence, 3),
        hypothesis=_hypothesis([clue for _, clue in cited], exam) if first else None,
        impact=_impact(symptom),
        impact_on=symptom.service if symptom else None,
        failing_share=None if is_harmless_now else measures.failing_share(exam),
        latency_multiple=None if is_harmless_now else measures.latency_multiple(exam),
        affected=tuple(s.service for s in everyone if s is first or any(s is it for it in harmed)),
        dependents=tuple(it for it in dependents if it not in exam.unjudged)[:_MOST_DEPENDENTS],
        findings=tuple(map(_finding, listed, evidence)),
        evidence=tuple({each.id: each for each in evidence}.values()),
        gaps=(*exam.gaps, *unseen),
        chart=_chart([clue for _, clue in cited], exam),
    )


def _suspects(ranking: Ranking) -> tuple[Suspect, ...]:
    scores = [
        (s.service, round(s.score, 3)) for s in ranking.standings if s.score >= REPORT.worth_listing
    ]
    if scores:  # a cleared service comes last, and so never alone
        scores[MOST_SUSPECTS:] = [(standing.service, 0.0) for standing in ranking.cleared]
    return tuple(Suspect(service=service, score=score) for service, score in scores)


def _once_each(casts: Sequence[Cast]) -> list[Cast]:
    by_key: dict[str, Cast] = {}
    said: dict[tuple[str, str, float | None], str] = {}
    for role, clue in casts:
        at = clue.change.at.timestamp() if clue.change else None  # a change may be made twice
        by_key.setdefault(said.setdefault((clue.service, clue.claim, at), clue.key), (role, clue))
    return list(by_key.values())


def _hypothesis(case: Sequence[Clue], exam: Examination) -> Hypothesis:
    lead = case[0]
    cause = lead.cause or lead.claim
    next_check = lead.next_check or f"Open the evidence for {lead.service}."
    if lead.routine:
        cause += ", as it was at this time before"
        next_check = f"Look for a job or load that is scheduled for {lead.service} at this time."
    if exam.recovery:
        cause = cause.replace(f"{lead.service} is ", f"{lead.service} was ", 1)
        cause += "; the trouble has eased"
    # A change says what to undo. What the cluster found says how that change broke things.
    faults = (clue for clue in case if clue.check == cluster_faults.CHECK)
    how = next(faults, None) if lead.change and not lead.mode else None
    mode = (how or lead).mode
    onset = next((clue.onset for clue in case if clue.onset and not clue.change), None)
    return Hypothesis(
        service=lead.service,
        cause=cause,
        findings=tuple(clue.key for clue in case),
        next_check=next_check,
        onset=moment(onset) if onset else None,
        change=None if lead.mode and lead.mode.name == UNDONE else lead.change,
        trouble=measures.trouble_of(lead),
        pod=next((clue.pod for clue in case if clue.pod and clue.service == lead.service), None),
        kind=exam.graph.kind(lead.service),
        mode=mode.name if mode else None,
        remedy=mode.remedy if mode else None,
        avoid=mode.avoid if mode else None,
        mechanism=how.cause if how else None,
    )


def _evidence(clue: Clue) -> Evidence:
    origin, change = clue.origin, clue.change
    return Evidence(
        source=origin.source,
        query=origin.query,
        window=origin.window,
        summary="; ".join((clue.claim, *(change.details if change else ()))),
        link=(change.url if change else None) or origin.link,
        partial=origin.partial,
        chart=clue.chart,
        signal=clue.signal.name if clue.signal else None,
        phrase=clue.phrase,
        rising=clue.shift.after > clue.shift.before if clue.shift else None,
    )


def _finding(cast: Cast, evidence: Evidence) -> Finding:
    role, clue = cast
    return Finding(
        key=clue.key,
        check=clue.check,
        service=clue.service or None,
        role=role,
        claim=clue.claim,
        at=moment(clue.onset) if clue.onset else None,
        strength=round(clue.strength, 3),
        evidence=(evidence.id,),
        trouble=measures.trouble_of(clue),
        fix=clue.fix,
        blocker=clue.blocker,
    )


def _impact(symptom: Clue | None) -> str | None:
    if symptom is None or symptom.signal is None or symptom.shift is None:
        return None
    signal, shift = symptom.signal, symptom.shift
    if (failing := measures.share_failing(signal, shift)) is not None:
        return f"{format_value(failing, Unit.RATIO)} of requests failing"
    if signal.unit is Unit.UNKNOWN and shift.after > shift.before > 0:
        return f"{signal.title} at {multiple(shift)}"
    now = format_value(shift.after, signal.unit)
    return f"{signal.title} {'rose' if shift.after > shift.before else 'fell'} to {now}"


def _chart(case: Sequence[Clue], exam: Examination) -> Chart | None:
    """The first graph in the case, with the changes to its service marked."""
    lead = next((clue.detail or clue for clue in case if clue.chart), None)
    if lead is None or lead.chart is None:
        return None
    start = moment(min(line.times[0] for line in lead.chart.lines if line.times))
    marks = [
        Mark(at=change.at, label=change.version or change.kind)
        for change in (report.change for report in reversed(exam.changes))
        if change.service == lead.service and change.at >= start
    ]
    return lead.chart.model_copy(update={"changes": tuple(marks[-3:])})
