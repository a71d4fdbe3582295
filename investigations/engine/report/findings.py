"""Picks the few clues that are worth a responder's time, and says what role each plays."""

from collections.abc import Iterator
from itertools import islice

from incidents.diagnosis.diagnosis import Role
from incidents.services.service_map import STORES
from incidents.values.units import Unit, format_value
from investigations.engine.clue import SYMPTOMS, Clue, Sign
from investigations.engine.detect.examination import Examination
from investigations.engine.rank.changes import change_clue
from investigations.engine.rank.ranking import RankedService, Ranking, Weighed
from investigations.engine.rank.timing import SIGN_OF_KIND
from investigations.engine.report.belonging import Belonging
from investigations.engine.weights import CLUES

MOST_AGAINST = 4
MOST_MODES = 2
MOST_OTHERS = 5
MOST_CHANGES = 5
MOST_RULED_OUT = 3
INNER = (Sign.FAULT, Sign.STRAIN)

Cast = tuple[Role, Clue]


def case_against(standing: RankedService) -> list[Cast]:
    """The most telling first. The first clue names the cause."""
    strongest = max(each.blame for each in standing.clues)
    telling = [
        each
        for each in standing.clues
        if each.blame >= strongest * CLUES.comparable or each.clue.change
    ]
    ordered = [each.clue for each in sorted(telling, key=_depth)]
    # Further modes mostly say the first again, from the same measurements.
    modes = [clue for clue in ordered if clue.mode]
    further = modes[MOST_MODES:] + [it for it in modes[1:] if it.claim in modes[0].claim]
    chosen = [clue for clue in ordered if not any(clue is it for it in further)][:MOST_AGAINST]
    details = [clue.detail for clue in chosen if clue.detail][:1]
    routines = [clue.routine for clue in chosen if clue.routine][:1]
    case: list[Cast] = []
    for clue in chosen:
        case.append(("change" if clue.change else "cause", clue))
        case += [("cause", note) for note in details if note is clue.detail]
        case += [("context", note) for note in routines if note is clue.routine]
    if any(clue.change for clue in chosen):
        # A card has room for the change, the symptom, the new error and the commit.
        case.sort(key=lambda cast: cast[1].check == "narrowing" or _repeats(cast[1], chosen))
    return case


def _repeats(clue: Clue, others: list[Clue]) -> bool:
    """A raw metric that shows the symptom which one of the service's own signals shows."""
    is_raw = clue.check == "shapes" and clue.sign in SYMPTOMS
    return is_raw and any(it.check == "signals" and it.sign is clue.sign for it in others)


def harm_to(standing: RankedService) -> Clue | None:
    harms = [
        e.clue for e in standing.clues if e.clue.sign in SYMPTOMS and e.fitting >= CLUES.evident
    ]
    return min(harms, key=lambda clue: clue.signal is None, default=None)


def others(ranking: Ranking, first: RankedService | None, ours: Belonging) -> Iterator[Cast]:
    """The best clue against each rival, and the harm to each victim."""
    for standing in ranking.cleared:
        if standing.score >= CLUES.notable:
            yield from (("context", clue) for _, clue in case_against(standing))
    rest = (it for it in ranking.standings if it is not first)
    bearing = [
        it
        for it in rest
        if it.service in ours or it.clues[0].blame >= CLUES.notable or not harm_to(it)
    ]
    for standing in bearing[:MOST_OTHERS]:
        if standing.clues[0].blame >= CLUES.notable:
            yield "context", standing.clues[0].clue
        elif harm := harm_to(standing):
            yield "symptom", harm
        elif routine := next((e.clue.routine for e in standing.clues if e.clue.routine), None):
            yield "ruled_out", routine


def asked_for(exam: Examination) -> Iterator[Cast]:
    """What stands out in each service that a responder pointed to, whatever its rank."""
    for service in exam.pointed_to:
        own = (it for it in exam.clues if it.service == service and it.strength >= CLUES.notable)
        yield from (("context", it) for it in sorted(own, key=lambda it: -it.strength)[:2])


def recent_changes(exam: Examination, ours: Belonging) -> list[Cast]:
    reports = (it for it in exam.changes if ours.could_matter(it.change.service))
    return [("context", change_clue(report, 0)) for report in islice(reports, MOST_CHANGES)]


def unchanged(exam: Examination) -> set[str]:
    troubled = {clue.service for clue in exam.clues if clue.strength >= CLUES.notable}
    return (exam.vitals.keys() | exam.well.keys()) - troubled - exam.unjudged


def ruled_out(exam: Examination, ranking: Ranking, first: RankedService | None) -> Iterator[Cast]:
    """Whom a responder named or would suspect next: what changed, then what the suspect calls."""
    callers = [first.service] if first else []
    changed = recent_changes(exam, Belonging(exam, first.service if first else None))
    nearby = [*exam.pointed_to, *(clue.service for _, clue in changed)]
    for caller in (*callers, exam.service or ""):
        nearby += exam.graph.callees(caller)
    if not ranking.stands_alone and exam.graph.kind(exam.service) not in (*STORES, "host"):
        nearby += [name for name in exam.well if exam.graph.kind(name) in STORES]
    cleared = unchanged(exam) - {*callers}
    for service in [name for name in dict.fromkeys(nearby) if name in cleared][:MOST_RULED_OUT]:
        if service not in exam.vitals:
            yield "ruled_out", exam.well[service]
            continue
        vital = max(
            exam.vitals[service],
            key=lambda vital: (
                SIGN_OF_KIND[vital.signal.kind] is ranking.complaint.sign,
                -len(vital.signal.title),
            ),
        )
        unit = vital.signal.unit
        value = "its usual level" if unit is Unit.UNKNOWN else format_value(vital.value, unit)
        claim = f"{service} is unchanged, with {vital.signal.title} at {value}"
        yield (
            "ruled_out",
            Clue(service=service, claim=claim, strength=0, origin=vital.origin, check="ruled_out"),
        )


def _depth(weighed: Weighed) -> tuple[int, float]:
    """What says why comes before what says where, and that before what only shows harm."""
    clue = weighed.clue
    order = (
        clue.change is not None,
        clue.mode is not None and clue.sign not in (*SYMPTOMS, Sign.BACKLOG, Sign.HINT),
        clue.check == "silence" or (clue.sign in INNER and clue.check != "missing_logs"),
        clue.mode is not None,
        clue.detail is not None,
        clue.sign in (Sign.DELAY, Sign.BACKLOG),
        clue.sign in SYMPTOMS and clue.signal is not None,
        clue.check == "error_logs",
        clue.sign is not Sign.HINT,
        True,
    )
    return order.index(True), clue.mode.depth if clue.mode else 0
