"""What stands when the lead and the adversary have had their say, and how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from incidents.diagnosis.assessment import LIKELY
from incidents.diagnosis.diagnosis import Diagnosis, OtherView
from investigations.agents import agreement
from investigations.agents.adversary import Ruling
from investigations.agents.casebook import LOGGED, MEASURED, Casebook, CasebookEntry
from investigations.agents.theory import Theory

_POSSIBLE = LIKELY - 0.05  # no action is offered below LIKELY


@dataclass(frozen=True)
class DeliberationVerdict:
    theory: Theory | None = None  # None: the engine's hypothesis, as it is
    confidence: float | None = None  # None: the engine's
    other_view: OtherView | None = None
    is_contested: bool = False
    findings: Sequence[CasebookEntry] = ()  # the lead's, whether or not its proposal stands
    may_discount: bool = True


def verdict_of(theory: Theory, ruling: Ruling | None, book: Casebook) -> DeliberationVerdict:
    """`ruling` is None if the adversary never got to speak."""
    decide = _on_a_departure if theory.overturns else _on_agreement
    return replace(decide(theory, ruling, book.diagnosis), findings=theory.findings)


def unchallenged(theory: Theory | None) -> DeliberationVerdict:
    """With no adversary, the lead explains and adds, and takes nothing away."""
    if theory is None:
        return DeliberationVerdict()
    return DeliberationVerdict(replace(theory, disputes={}), findings=theory.findings)


def _on_agreement(theory: Theory, ruling: Ruling | None, engines: Diagnosis) -> DeliberationVerdict:
    if ruling is None:
        return unchallenged(theory)
    if ruling.objections:
        confidence = min(engines.confidence, agreement.DISPUTED.chance)
        return DeliberationVerdict(
            replace(theory, disputes={}), confidence, _objected(ruling), True
        )
    if theory.service is None:
        return DeliberationVerdict(theory)
    earned = _within_its_footing(agreement.AGREED.chance, theory)
    return DeliberationVerdict(
        theory, earned if theory.departs else max(engines.confidence, earned)
    )


def _on_a_departure(
    theory: Theory, ruling: Ruling | None, engines: Diagnosis
) -> DeliberationVerdict:
    is_measured = theory.footing >= MEASURED
    if ruling and not ruling.objections and _may_lead(theory, engines):
        return DeliberationVerdict(theory, _within_its_footing(agreement.OVERTURNED.chance, theory))
    doubtful = min(agreement.DISPUTED.chance, _POSSIBLE)
    if ruling and ruling.objections and engines.hypothesis is None and theory.footing:
        return DeliberationVerdict(theory, doubtful, _objected(ruling), True)
    view = OtherView(
        service=theory.service,
        words=f"The model suspects {theory.service}: {theory.own[0].finding.claim}"
        if theory.service
        else f"The model sees {theory.headline}",
        check=(ruling.settle if ruling else None) or theory.verify,
    )
    confidence = min(engines.confidence, doubtful) if ruling and is_measured else None
    return DeliberationVerdict(None, confidence, view, is_measured)


def _may_lead(theory: Theory, engines: Diagnosis) -> bool:
    """Anyone can cause a log line, so text alone never takes away a cause that has actions."""
    if engines.hypothesis is None or theory.footing >= MEASURED:
        return True
    return theory.footing >= LOGGED and engines.confidence < LIKELY


def _within_its_footing(chance: float, theory: Theory) -> float:
    """Nor does text alone bring an action about."""
    return chance if theory.footing >= MEASURED else min(chance, _POSSIBLE)


def _objected(ruling: Ruling) -> OtherView:
    stance = f"suspects {ruling.rival}" if ruling.rival else "doubts it"
    words = f"The model's second opinion {stance}: {ruling.objections[0].text}"
    return OtherView(service=ruling.rival, words=words, check=ruling.settle)


def unsighted(verdict: DeliberationVerdict, diagnosis: Diagnosis) -> DeliberationVerdict:
    """A model that was not shown the whole case may explain it, and no more."""
    theory, hypothesis = verdict.theory, diagnosis.hypothesis
    if not (theory and hypothesis and theory.service == hypothesis.service):
        return DeliberationVerdict()
    bare = replace(theory, overturns=False, cause=None, change=None, findings=(), disputes={})
    return DeliberationVerdict(bare, may_discount=False)
