"""Whether what was read of a large fleet explains the alert, and where to look if not."""

from dataclasses import dataclass
from typing import Literal

from investigations.engine.clue import SYMPTOMS, Sign
from investigations.engine.collect.fleet_map import outward
from investigations.engine.detect.examination import Examination
from investigations.engine.rank.ranking import RankedService, Ranking
from investigations.engine.scene import Scene
from investigations.engine.weights import CLUES, TRAIL

SUSPECTS = 3
MOST_MENTIONED = 8

# Nowhere else; at what is down anywhere, or is on no map; or at everything.
Reach = Literal["near", "faults", "fleet"]


@dataclass(frozen=True)
class Onward:
    suspects: tuple[str, ...]
    reach: Reach
    mentioned: tuple[str, ...]  # unread, though logs or their place make them suspect


def onward_from(scene: Scene, exam: Examination, ranking: Ranking) -> Onward:
    leading = [it for it in ranking.standings[:SUSPECTS] if it.score >= TRAIL.telling]
    unread = (it for it in ranking.standings if it.service in exam.left_out)
    mentioned = tuple(
        it.service for it in unread if any(each.fitting >= TRAIL.mentioned for each in it.clues)
    )[:MOST_MENTIONED]
    first = leading[0].service if leading else None
    reach = _reach(leading[0], scene, exam) if leading else "fleet"
    # A glance sees only symptoms, so it can't clear what a mere sufferer calls.
    callees = exam.graph.callees(first or exam.service or "") if reach != "near" else []
    more = (*unread_rivals(exam, first), *(it for it in callees if it in exam.left_out))
    mentioned = tuple(dict.fromkeys((*mentioned, *more)))
    rivals = (it.service for it in leading if it.score >= TRAIL.rival * leading[0].score)
    return Onward(tuple(rivals), reach, mentioned)


def unread_rivals(exam: Examination, suspect: str | None) -> list[str]:
    """What alerts, or lies where the trouble leads, and is no victim nor known to be well."""
    if not exam.unjudged:
        return []
    graph = exam.graph
    hurt = {it.service for it in exam.clues if it.sign in SYMPTOMS and it.strength >= CLUES.evident}
    hurt.update(exam.alerting)
    victims = set(graph.dependents(suspect)) if suspect else set()
    reached = outward(exam.alerting, lambda name: graph.callees(name) if name in hurt else ())
    return [name for name in reached if name in exam.unjudged and name not in victims]


def _reach(first: RankedService, scene: Scene, exam: Examination) -> Reach:
    telling = [each.clue for each in first.clues if each.blame >= TRAIL.telling]
    if any(it.sign in (Sign.FAULT, Sign.RISK, Sign.DELAY) or it.starts_here for it in telling):
        return "near"
    own = [clue for clue in exam.clues if clue.service == first.service and clue.sign in SYMPTOMS]
    if not own or any(clue.outbound and clue.strength >= TRAIL.telling for clue in own):
        return "fleet"
    graph, outbound = exam.graph, [metric for metric in scene.metrics if metric.signal.outbound]
    if first.service in graph.rests_on(exam.service or ""):
        return "faults"
    # If its own calls are seen to be well, no symptom elsewhere can be what it suffers from.
    calling = {series.service for metric in outbound for series in metric.series}
    is_a_leaf = graph.knows(first.service) and not graph.callees(first.service)
    return "faults" if first.service in calling or (is_a_leaf and outbound) else "fleet"
