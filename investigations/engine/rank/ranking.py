"""Weighs each service's clues into a score, and says how sure the first place is."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import median_low

from investigations.engine.clue import SYMPTOMS, Clue, Sign
from investigations.engine.detect.alerts import tells_of_harm
from investigations.engine.detect.examination import Examination
from investigations.engine.rank.blame import Blame
from investigations.engine.rank.changes import change_before
from investigations.engine.rank.timing import Complaint, complaint_of, fit
from investigations.engine.rank.troubles import Troubles
from investigations.engine.rank.unseen import unseen_dependencies
from investigations.engine.weights import CHANGES, CLUES, SCORES


@dataclass(frozen=True)
class Weighed:
    clue: Clue
    fitting: float  # its strength, less what its timing takes away
    blame: float  # and less what others are to blame for


@dataclass(frozen=True)
class RankedService:
    service: str
    score: float
    clues: Sequence[Weighed]  # one for each topic, the most damning first, and any change last


@dataclass(frozen=True)
class Ranking:
    standings: Sequence[RankedService]  # likeliest first
    cleared: Sequence[RankedService]  # those that a responder has ruled out
    confidence: float
    complaint: Complaint
    stands_alone: bool = False  # the alert is of no harm, so trouble elsewhere is another matter


def rank(exam: Examination) -> Ranking:
    complaint = complaint_of(exam)
    clues = [clue for clue in exam.clues if clue.service]
    weighed = _weigh(clues, complaint, exam)
    unexplained = {
        each.clue.service: each.clue
        for each in sorted(weighed, key=lambda each: each.blame)
        if each.clue.sign in SYMPTOMS and each.blame >= CLUES.notable
    }
    if inferred := list(unseen_dependencies(exam, unexplained)):
        weighed = _weigh([*clues, *inferred], complaint, exam)
    by_service = defaultdict(list)
    for each in weighed:
        by_service[each.clue.service].append(each)
    standings = [_with_change(_standing(*pair), exam) for pair in by_service.items()]
    standings.sort(key=lambda standing: (-standing.score, standing.service))
    cleared = [standing for standing in standings if standing.service in exam.cleared]
    standings = [standing for standing in standings if standing.service not in exam.cleared]
    confidence = _confidence(standings, cleared, _nobody(complaint, exam))
    return Ranking(standings, cleared, confidence, complaint, _stands_alone(exam))


def _stands_alone(exam: Examination) -> bool:
    """Every alert warns of something that hurts nobody yet, or is of no harm and on something
    that nothing measures."""
    if exam.service is None or not exam.alerts or any(it.is_hearsay for it in exam.alerts):
        return False
    stated = [clue for clue in exam.clues if clue.stated]
    if any(clue.sign is not Sign.RISK for clue in stated):
        return False
    warnings = {fingerprint for clue in stated for fingerprint in clue.stated_by}
    rest = [alert for alert in exam.alerts if alert.fingerprint not in warnings]
    return not rest or (exam.service not in exam.measured and not any(map(tells_of_harm, rest)))


def _weigh(clues: Sequence[Clue], complaint: Complaint, exam: Examination) -> list[Weighed]:
    fitting = [replace(clue, strength=clue.strength * fit(clue, complaint, exam)) for clue in clues]
    troubles = Troubles(exam, fitting)
    if any(map(troubles.denies, fitting)):
        fitting = [
            replace(clue, strength=clue.strength * CLUES.misfit) if troubles.denies(clue) else clue
            for clue in fitting
        ]
        troubles = Troubles(exam, fitting)
    blame = Blame(exam, troubles, _stands_alone(exam))
    return [
        Weighed(clue, fitted.strength, fitted.strength * blame.share(clue))
        for clue, fitted in zip(clues, fitting, strict=True)
    ]


def _standing(service: str, weighed: Iterable[Weighed]) -> RankedService:
    topics: dict[str, Weighed] = {}
    for each in sorted(
        weighed, key=lambda each: -each.blame * (SCORES.narrowed if each.clue.detail else 1)
    ):
        topics.setdefault(each.clue.topic.removeprefix("outbound ") or each.clue.check, each)
    clues = list(topics.values())
    # Clues are seldom independent, so each further one counts for less.
    doubt = math.prod(
        1 - it.blame / (1 + place * SCORES.further_clues)
        for place, it in enumerate(_counted(clues))
    )
    return RankedService(service, 1 - doubt, clues)


def _counted(clues: Sequence[Weighed]) -> list[Weighed]:
    """Modes of one backlog, such as "stalled" and "falling behind", are one piece of evidence."""
    again = [each for each in clues if each.clue.mode and each.clue.sign is Sign.BACKLOG][1:]
    return [each for each in clues if not any(each is it for it in again)]


def _with_change(standing: RankedService, exam: Examination) -> RankedService:
    """A change adds to the blame that its service already bears, and makes none by itself."""
    if (mode := standing.clues[0].clue.mode) and mode.clears_changes:
        return standing
    worth = {Sign.STRAIN: CHANGES.for_strain, Sign.HINT: 0.0, Sign.RISK: 0.0}
    troubles = [
        (each.clue.onset, each.blame * worth.get(each.clue.sign, 1.0))
        for each in standing.clues
        if each.clue.onset is not None
    ]
    weight = max((weight for _, weight in troubles), default=0.0)
    if not weight:
        return standing
    onset = median_low(
        onset for onset, its_weight in troubles if its_weight >= weight * CLUES.comparable
    )
    if (clue := change_before(exam, standing.service, onset, weight)) is None:
        return standing
    score = 1 - (1 - standing.score) * (1 - clue.strength)
    weighed = Weighed(clue, clue.strength, clue.strength)
    return RankedService(standing.service, score, [*standing.clues, weighed])


def _nobody(complaint: Complaint, exam: Examination) -> float:
    """The score at which a lone suspect is an even bet."""
    if_hurt = SCORES.nobody_if_mapped if exam.graph.knows(exam.service) else SCORES.nobody_if_hurt
    return SCORES.nobody_if_calm + (if_hurt - SCORES.nobody_if_calm) * complaint.certainty


def _confidence(
    standings: Sequence[RankedService], cleared: Sequence[RankedService], nobody: float
) -> float:
    """The first suspect's share of the odds, against its rivals and against nobody at all."""
    # Evidence against a cleared service still casts doubt on whoever is left.
    odds = [standing.score**SCORES.sharpness for standing in (*standings, *cleared)]
    total = sum(odds) + nobody**SCORES.sharpness
    return min(SCORES.surest, odds[0] / total) if standings else 0.0
