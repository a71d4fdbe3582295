"""Act, propose or escalate. Code decides, and the guard may still refuse."""

from collections.abc import Callable
from dataclasses import dataclass

from actuation.decision import mitigations, signals
from actuation.decision import severity as severities
from actuation.decision.grounds import Grounds
from actuation.decision.mitigations import Mitigation
from incidents.alerts.alert import Severity
from incidents.diagnosis.assessment import LIKELY, Action, Decision
from messages.markup import wording

SURE_ENOUGH_TO_ACT = 0.8
_MOST_NAMED = 4


@dataclass(frozen=True)
class Ruling:
    severity: Severity
    decision: Decision
    actions: tuple[Action, ...]  # the best first
    reason: str
    to_try: tuple[str, ...]  # also what Midwatch has no means to do
    not_to_do: tuple[str, ...]


@dataclass(frozen=True)
class _Case:
    grounds: Grounds
    severity: Severity
    options: list[Mitigation]


_Check = Callable[[_Case], str | None]


def is_sev1(case: _Case) -> str | None:
    return "it is a SEV1" if case.severity is Severity.SEV1 else None


def touches_security(case: _Case) -> str | None:
    return "it may be a security incident" if signals.security(case.grounds) else None


def touches_data(case: _Case) -> str | None:
    is_at_risk = signals.data_layer(case.grounds) and not case.grounds.harmless
    return "the data layer is involved" if is_at_risk else None


def is_broad(case: _Case) -> str | None:
    count = len(case.grounds.affected)
    if count >= case.grounds.rules.settings.broad_from:
        return f"{count} services are affected"
    is_a_node = any(alert.subject_kind == "node" for alert in case.grounds.alerts)
    return "a whole node is affected" if is_a_node else None


def lacks_evidence(case: _Case) -> str | None:
    if case.grounds.unread:
        return f"evidence from {wording.listed(case.grounds.unread)} is missing"
    return "no cause has been found yet" if case.grounds.suspect is None else None


def is_contested(case: _Case) -> str | None:
    reasoning = case.grounds.diagnosis.reasoning
    return "the evidence conflicts" if reasoning and reasoning.contested else None


def is_unsure(case: _Case) -> str | None:
    is_weak = case.grounds.suspect and case.grounds.diagnosis.confidence < LIKELY
    return "the cause is uncertain" if is_weak else None


def is_out_of_budget(case: _Case) -> str | None:
    reasoning = case.grounds.diagnosis.reasoning
    return "the investigation's budget is spent" if reasoning and reasoning.budget_spent else None


def has_nothing_to_propose(case: _Case) -> str | None:
    is_explained = case.grounds.suspect is None or is_unsure(case)
    return None if case.options or is_explained else "Midwatch has no mitigation to offer"


ESCALATING: tuple[_Check, ...] = (
    is_sev1,
    touches_security,
    touches_data,
    is_broad,
    lacks_evidence,
    is_contested,
    is_unsure,
    is_out_of_budget,
    has_nothing_to_propose,
)
# What `always_escalate` may leave out. Even then, none of these is mitigated automatically.
_OPTIONAL: dict[_Check, str] = {
    is_sev1: "sev1",
    touches_security: "security",
    touches_data: "data_layer",
}


def decide(grounds: Grounds) -> Ruling:
    spent = grounds.standing.spent
    backed = [m for m in mitigations.evidence_backed(grounds) if (m.tool, m.args) not in spent]
    tools = grounds.rules.tools
    is_likely = grounds.diagnosis.confidence >= LIKELY
    options = [each for each in backed if is_likely and (tools is None or each.tool in tools)]
    case = _Case(grounds, severities.judge(grounds), options)
    concerns = {check: reason for check in ESCALATING if (reason := check(case))}
    wanted = grounds.rules.settings.always_escalate
    waived = {check for check, name in _OPTIONAL.items() if name not in wanted}
    reasons = [reason for check, reason in concerns.items() if check not in waived]
    decision: Decision
    if reasons:
        decision, reason = "ESCALATE", f"A person is needed: {wording.listed(reasons[:2])}."
    elif not concerns and _may_run_unasked(case, options[0]):
        decision, reason = "AUTO_MITIGATE", f"A known fix fits: {options[0].words}."
    else:
        decision, reason = "PROPOSE", f"Proposed for approval: {options[0].words}."
    actions = tuple(
        Action(
            tool=each.tool,
            args=each.args,
            reversible=each.reversible,
            requires_approval=decision != "AUTO_MITIGATE" or not _may_run_unasked(case, each),
        )
        for each in options
    )
    to_try = tuple(each.words for each in backed)
    return Ruling(case.severity, decision, actions, reason, to_try, _warnings(grounds))


def _may_run_unasked(case: _Case, mitigation: Mitigation) -> bool:
    grounds, rules = case.grounds, case.grounds.rules
    reasoning = grounds.diagnosis.reasoning
    return (
        not rules.shadow
        and not all(alert.is_hearsay for alert in grounds.alerts)
        and rules.settings.mode == "responder"
        and mitigation.tool in rules.settings.autonomous_actions
        and mitigation.tool not in rules.settings.require_approval
        and case.severity in (Severity.SEV3, Severity.SEV4)
        and mitigation.is_known
        and mitigation.reversible
        and grounds.diagnosis.unaided_confidence >= SURE_ENOUGH_TO_ACT
        and not (reasoning and reasoning.overturned)
        and grounds.affected == [grounds.service] == [grounds.suspect]
        and rules.tier(grounds.service) == "internal"
    )


def _warnings(grounds: Grounds) -> tuple[str, ...]:
    hypothesis = grounds.diagnosis.hypothesis
    warnings = [hypothesis.avoid] if hypothesis and hypothesis.avoid else []
    if signals.data_layer(grounds) and not (grounds.harmless or warnings):
        name = grounds.suspect or grounds.service
        store = name if signals.is_a_store(grounds, name) else "the store behind them"
        warnings.append(
            "Don't restart or scale up the affected services all at once: their reconnections "
            f"would add to the load on {store}."
        )
    if signals.security(grounds):
        warnings.append("Don't restart or delete anything before its state is saved as evidence.")
    victims = [name for name in grounds.affected if name != grounds.suspect]
    if victims and not warnings and grounds.diagnosis.confidence >= LIKELY and grounds.suspect:
        named = wording.listed(victims, joiner="or")
        if len(victims) > _MOST_NAMED:
            named = f"the {len(victims)} other services with symptoms"
        warnings.append(f"Don't restart {named}: the trouble seems to start in {grounds.suspect}.")
    return tuple(warnings)
