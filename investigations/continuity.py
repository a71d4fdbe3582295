"""Findings last from wave to wave. This folds what a wave found into what was known."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from incidents.diagnosis.assessment import LIKELY
from incidents.diagnosis.diagnosis import Diagnosis, Discount, Finding
from incidents.diagnosis.evidence import Evidence
from incidents.diagnosis.steering import Steer
from incidents.values.window import Window

RESPONDER = "responder"
MAX_FINDINGS = 200

_CONCLUSION = ("hypothesis", "suspects", "confidence", "chart", "other_view")
_HARM = ("impact", "impact_on", "failing_share", "latency_multiple")
_ACCUSING = ("cause", "change")


def follow_on(earlier: Diagnosis | None, fresh: Diagnosis, steers: Sequence[Steer]) -> Diagnosis:
    """`earlier` and `fresh` are the engine's, with nothing of a model in them."""
    if earlier is None:
        return _steered(fresh, steers)
    if _still_stands(earlier, fresh, steers):
        harm = {} if fresh.gaps else {name: getattr(fresh, name) for name in _HARM}
        troubled = {f.service for f in fresh.findings if f.role in ("cause", "symptom")}
        true = [f for f in earlier.findings if f.role != "ruled_out" or f.service not in troubled]
        now = {"as_of": fresh.as_of, "gaps": fresh.gaps, "findings": tuple(true), **harm}
        base, other = earlier.model_copy(update=now), fresh
    else:
        base, other = fresh, earlier
    known = {finding.key for finding in base.findings}
    kept = [
        _reconsidered(finding, base)
        for finding in other.findings
        if finding.key not in known and _is_lasting(finding, base)
    ]
    findings = [*base.findings, *kept][:MAX_FINDINGS]
    return _steered(_rebuilt(base, findings, (*other.evidence, *base.evidence)), steers)


def with_reasoning(
    engine: Diagnosis, reasoned: Diagnosis, about: Diagnosis, steers: Sequence[Steer]
) -> Diagnosis:
    """The engine's latest, with what a model made of its earlier diagnosis `about`.

    The model's conclusion stands for as long as the engine's has not moved."""
    if reasoned.reasoning is None:
        return engine
    findings = {finding.key: finding for finding in engine.findings}
    is_current = _suspect(engine) == _suspect(about) and not _is_denied(reasoned, steers)
    is_current = is_current and reasoned.reasoning.helped
    cited = set(reasoned.hypothesis.findings) if is_current and reasoned.hypothesis else set()
    for finding in reasoned.findings:
        if finding.by_model or (finding.key in cited and finding.key not in findings):
            findings[finding.key] = finding
        elif is_current and finding.discounted and finding.key in findings:
            discount = {"discounted": finding.discounted}
            findings[finding.key] = findings[finding.key].model_copy(update=discount)
    update = {name: getattr(reasoned, name) for name in _CONCLUSION if is_current}
    if is_current:
        update["engine_confidence"] = engine.confidence
    if is_current and reasoned.reasoning.overturned:
        update["dependents"] = reasoned.dependents
    if is_current and _suspect(reasoned) == _suspect(engine):
        # The model moved the confidence. The engine's evidence has gone on moving it.
        moved = reasoned.confidence + engine.confidence - about.confidence
        most = max(engine.confidence, reasoned.confidence)
        update |= {"confidence": round(min(max(moved, 0), most), 3), "chart": engine.chart}
    base = engine.model_copy(update=update | {"reasoning": reasoned.reasoning})
    merged = _rebuilt(base, findings.values(), (*reasoned.evidence, *engine.evidence))
    return _steered(merged, steers)


def _suspect(diagnosis: Diagnosis) -> str | None:
    return diagnosis.hypothesis.service if diagnosis.hypothesis else None


def _is_denied(diagnosis: Diagnosis, steers: Sequence[Steer]) -> bool:
    return any(_suspect(diagnosis) in steer.rules_out for steer in steers)


def _still_stands(earlier: Diagnosis, fresh: Diagnosis, steers: Sequence[Steer]) -> bool:
    """A fault that has ended, or a source that has gone down, is no reason to forget the cause or
    to swap it for a weak guess."""
    if earlier.hypothesis is None or _is_denied(earlier, steers):
        return False
    if earlier.has_eased and not fresh.has_eased and (fresh.hypothesis or fresh.impact):
        return False  # it is back
    return fresh.hypothesis is None or fresh.confidence < min(earlier.confidence, LIKELY)


def _is_lasting(finding: Finding, current: Diagnosis) -> bool:
    """A pointer is renewed by each wave, and "unchanged" holds only until something changes."""
    if finding.role == "ruled_out":
        return all(other.service != finding.service for other in current.findings)
    return finding.role != "context"


def _reconsidered(finding: Finding, current: Diagnosis) -> Finding:
    """An accusation that the current wave didn't repeat, against what that wave did find."""
    if finding.discounted or finding.role not in _ACCUSING or finding.service == _suspect(current):
        return finding
    for other in current.findings:
        if other.role == "ruled_out" and other.service == finding.service:
            discount = Discount(reason=other.claim, evidence=other.evidence)
            return finding.model_copy(update={"discounted": discount})
    return finding


def _steered(diagnosis: Diagnosis, steers: Sequence[Steer]) -> Diagnosis:
    """A responder's word is evidence. It discounts what accuses a service, until taken back."""
    said = {service: _as_evidence(steer) for steer in steers for service in steer.rules_out}
    denials = {each.id for each in diagnosis.evidence if each.source == RESPONDER}
    if not (said or denials):
        return diagnosis
    if diagnosis.other_view and diagnosis.other_view.service in said:
        diagnosis = diagnosis.model_copy(update={"other_view": None})
    findings = []
    for finding in diagnosis.findings:
        if finding.check == RESPONDER:
            continue
        if finding.service in said and finding.role not in ("symptom", "ruled_out"):
            discount = Discount(
                reason="a responder ruled it out", evidence=(said[finding.service].id,)
            )
            finding = finding.model_copy(update={"discounted": discount})
        elif finding.discounted and denials.intersection(finding.discounted.evidence):
            finding = finding.model_copy(update={"discounted": None})
        findings.append(finding)
    ruled_out = [_denial(service, evidence) for service, evidence in said.items()]
    return _rebuilt(diagnosis, [*ruled_out, *findings], (*diagnosis.evidence, *said.values()))


def _as_evidence(steer: Steer) -> Evidence:
    moment: datetime = steer.at
    return Evidence(
        source=RESPONDER,
        query="the incident's channel",
        window=Window(start=moment, end=moment),
        summary=f"A responder wrote: {steer.text[:300]}",
        link=steer.url,
    )


def _denial(service: str, evidence: Evidence) -> Finding:
    return Finding(
        key=f"{RESPONDER}:{service}",
        check=RESPONDER,
        service=service,
        role="ruled_out",
        claim=f"A responder says that it isn't {service}",
        evidence=(evidence.id,),
    )


def _rebuilt(
    base: Diagnosis, findings: Iterable[Finding], evidence: Iterable[Evidence]
) -> Diagnosis:
    """With only the evidence that is cited, and a hypothesis that rests on what still counts."""
    findings = list(findings)
    cited = {key for f in findings for key in (*f.evidence, *(f.discounted or f).evidence)}
    if base.reasoning:
        cited.update(key for step in base.reasoning.steps for key in step.evidence)
    parts: dict[str, object] = {
        "findings": findings,
        "evidence": list({each.id: each for each in evidence if each.id in cited}.values()),
    }
    if hypothesis := base.hypothesis:
        counting = {f.key: f for f in findings if not f.discounted}
        support = tuple(key for key in hypothesis.findings if key in counting)
        if any(counting[key].service == hypothesis.service for key in support):
            parts["hypothesis"] = hypothesis.model_copy(update={"findings": support})
        else:
            parts |= {"hypothesis": None, "confidence": 0.0, "chart": None}
    return Diagnosis.model_validate(dict(base) | parts)
