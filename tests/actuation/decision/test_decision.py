"""Act, propose or escalate: first on the lab's recorded incidents, then one condition at a time."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actuation.decision import signals
from actuation.decision.decision import decide
from actuation.decision.grounds import Grounds, Rules
from actuation.settings import ActionSettings
from backtests.freezing import inquiry_of
from incidents.actions.decision_state import DecisionState
from incidents.alerts.alert import Severity
from incidents.diagnosis.diagnosis import Gap
from incidents.diagnosis.reasoning import Reasoning
from incidents.services.changes import Change
from incidents.services.settings import ServiceSettings
from integrations.cases import load_case
from investigations.settings import EngineSettings
from lab.recording.scenarios import SCENARIOS
from response.assess import assess, conclude
from tests.support.alerting import START, alert, group, read
from tests.support.diagnoses import diagnosis

SILENCE, RESTART = "silence_known_false_alert", "restart_service"


def rules(service="worker", tier="internal", **settings):
    defaults = {
        "mode": "responder",
        "autonomous_actions": [SILENCE, RESTART],
        "fixes": [{"tool": RESTART, "service": service, "cause": "leak"}],
    }
    return Rules(ActionSettings(**defaults | settings), {service: ServiceSettings(tier=tier)})


async def replayed(name):
    inquiry = inquiry_of(load_case(SCENARIOS[name].home))
    return inquiry, await assess(inquiry, EngineSettings())


@pytest.mark.parametrize(
    ("name", "severity", "decision", "actions"),
    [
        ("bad-deploy", "SEV2", "PROPOSE", [("rollback_deploy", "checkout", "v811")]),
        ("flag-flip", "SEV2", "PROPOSE", [("set_flag", "catalog", "live-ranking", "off")]),
        ("memory-leak", "SEV2", "PROPOSE", [(RESTART, "cart")]),
        ("nightly-cpu", "SEV4", "PROPOSE", [(SILENCE, "worker", "WorkerCpuHigh", 30)]),
        ("harmless-deploy", "SEV2", "ESCALATE", []),
        ("false-alarm", "SEV3", "ESCALATE", []),
        ("database-outage", "SEV1", "ESCALATE", []),
    ],
)
async def test_recorded_incidents_get_their_decision(name, severity, decision, actions):
    assessment = (await replayed(name))[1].assessment

    assert (assessment.severity, assessment.decision) == (severity, decision)
    assert [(a.tool, *a.args.values()) for a in assessment.actions] == actions
    assert all(action.requires_approval for action in assessment.actions)
    assert assessment.escalation.page == (decision == "ESCALATE")
    assert ("all at once" in assessment.escalation.handoff) == (name == "database-outage")


async def test_a_nightly_alert_is_silenced_unasked_but_not_once_errors_rise():
    inquiry, outcome = await replayed("nightly-cpu")
    routine = conclude(inquiry, outcome.diagnosis, rules()).assessment
    failing = outcome.diagnosis.model_copy(update={"failing_share": 0.02})
    harmful = conclude(inquiry, failing, rules()).assessment

    assert (routine.decision, routine.actions[0].requires_approval) == ("AUTO_MITIGATE", False)
    assert "each of the last 14 days" in routine.hypothesis
    assert harmful.severity < Severity.SEV4
    assert SILENCE not in [action.tool for action in harmful.actions]


def leak(*, service="worker", sender_says="warning", labels=None, hypothesis=None, **found):
    """Grounds on which a restart runs unasked."""
    made = diagnosis(service, n=3)
    theory = made.hypothesis.model_copy(update={"trouble": "leak"} | (hypothesis or {}))
    found = {"hypothesis": theory, "gaps": (), "affected": (service,)} | found
    fired = alert("MemoryHigh", **{"service": service, "severity": sender_says} | (labels or {}))
    return Grounds(
        alerts=read(group(fired)),
        service=service,
        diagnosis=made.model_copy(update=found),
        rules=rules(service),
    )


def test_a_known_allow_listed_fix_for_an_internal_service_runs_unasked():
    ruling = decide(leak())

    assert (ruling.decision, ruling.severity) == ("AUTO_MITIGATE", Severity.SEV3)
    assert [(a.tool, a.requires_approval) for a in ruling.actions] == [(RESTART, False)]


@pytest.mark.parametrize(
    "grounds",
    [
        pytest.param(replace(leak(), rules=rules(mode="copilot")), id="copilot"),
        pytest.param(replace(leak(), rules=replace(rules(), shadow=True)), id="shadow"),
        pytest.param(replace(leak(), rules=rules(autonomous_actions=[])), id="not allow-listed"),
        pytest.param(replace(leak(), rules=rules(fixes=[])), id="not a known pattern"),
        pytest.param(replace(leak(), rules=rules(tier=None)), id="no tier"),
        pytest.param(replace(leak(), rules=rules(tier="customer_facing")), id="customer-facing"),
        pytest.param(replace(leak(), rules=rules(tier="critical")), id="critical"),
        pytest.param(leak(sender_says="critical"), id="SEV2"),
        pytest.param(leak(confidence=0.79), id="not sure enough"),
        pytest.param(leak(confidence=0.9, engine_confidence=0.79), id="sure only with a model"),
        pytest.param(leak(affected=("worker", "cart")), id="two workloads"),
        pytest.param(replace(leak(), service="cart"), id="another service alerted"),
    ],
)
def test_any_one_missing_condition_asks_for_approval(grounds):
    ruling = decide(grounds)

    assert ruling.decision == "PROPOSE"
    assert [(a.tool, a.requires_approval) for a in ruling.actions] == [(RESTART, True)]


@pytest.mark.parametrize(("times", "decision"), [(2, "PROPOSE"), (3, "AUTO_MITIGATE")])
def test_a_fix_that_people_confirmed_three_times_is_known(times, decision):
    standing = DecisionState(confirmations={RESTART: times})

    assert decide(replace(leak(), rules=rules(fixes=[]), standing=standing)).decision == decision


@pytest.mark.parametrize(
    ("grounds", "reason", "is_staged"),
    [
        (leak(sender_says="sev1"), "SEV1", True),
        (leak(affected=("worker", *"abcd")), "5 services", True),
        (leak(labels={"category": "security"}), "security", True),
        (replace(leak(), rules=rules(tier="data", fixes=[])), "data layer", False),
        (replace(leak(), unread=["metrics"]), "evidence from metrics is missing", True),
        (leak(reasoning=Reasoning(contested=True)), "conflicts", True),
        (leak(reasoning=Reasoning(budget_spent=True)), "budget", True),
        (leak(confidence=0.59), "the cause is uncertain.", False),
        (replace(leak(), rules=replace(rules(), tools=())), "no mitigation", False),
    ],
)
def test_each_concern_calls_a_person_and_nothing_runs_unasked(grounds, reason, is_staged):
    ruling = decide(grounds)

    assert ruling.decision == "ESCALATE"
    assert reason in ruling.reason
    assert [action.requires_approval for action in ruling.actions] == [True] * is_staged


@pytest.mark.parametrize(
    ("service", "labels", "is_cautious"),
    [
        ("ts-security-service", {}, False),
        ("security", {"alertname": "SecurityDown"}, False),
        ("ts-security-service", {"alertname": "SecurityServiceDown"}, False),
        (
            "malware-scanner",
            {"alertname": "MalwareScannerDown", "source": "malware-scanner"},
            False,
        ),
        ("malware-scanner", {"alertname": "MalwareFound"}, True),
        ("security-api", {"alertname": "SecurityIncident"}, True),
        ("security-api", {"alertname": "BruteForce"}, True),
        ("security", {"category": "security"}, True),
        ("falco", {"alertname": "FalcoRuleMatched"}, True),
        ("web", {"alertname": "DDoS"}, True),
    ],
)
def test_a_name_alone_makes_no_security_incident(service, labels, is_cautious):
    assert signals.security(leak(service=service, labels=labels)) == is_cautious


def test_a_concern_left_out_of_always_escalate_still_needs_approval():
    grounds = replace(leak(labels={"category": "security"}), rules=rules(always_escalate=[]))

    assert decide(grounds).decision == "PROPOSE"


def test_a_rejected_plan_is_not_proposed_again():
    standing = DecisionState(spent=[(RESTART, {"service": "worker"})])
    ruling = decide(replace(leak(), standing=standing))

    assert (ruling.decision, ruling.actions) == ("ESCALATE", ())


def test_a_models_advice_is_never_an_action():
    advice = {"trouble": "errors", "mitigation": "restart_service worker", "severity": "SEV1"}
    ruling = decide(leak(hypothesis=advice))

    assert (ruling.severity, ruling.actions) == (Severity.SEV3, ())


@pytest.mark.parametrize(
    ("change", "arguments"),
    [
        ({"kind": "deploy", "summary": "v2", "previous_version": "v1"}, ["v1"]),
        ({"kind": "deploy", "summary": "v2"}, None),
        ({"kind": "flag", "summary": "Disabled feature 'fast.cart'"}, ["fast.cart", "on"]),
        ({"kind": "flag", "summary": "ranking: 50%", "previous_version": "5%"}, ["ranking", "5%"]),
        ({"kind": "flag", "summary": "Flag ranking went from off to on"}, None),
    ],
)
def test_a_change_is_undone_only_where_its_earlier_state_is_certain(change, arguments):
    blamed = {"trouble": "change", "change": Change(service="worker", at=START, **change)}
    actions = decide(leak(hypothesis=blamed)).actions

    assert [[*a.args.values()][1:] for a in actions] == ([arguments] if arguments else [])


@pytest.mark.parametrize(
    ("impact", "severity"),
    [
        ({"failing_share": 0.04}, "SEV3"),
        ({"failing_share": 0.05}, "SEV2"),
        ({"failing_share": 0.5}, "SEV1"),
    ],
)
def test_impact_raises_severity(impact, severity):
    assert decide(replace(leak(**impact), rules=Rules())).severity == severity


def test_impact_thresholds_come_from_the_settings_and_need_a_percent_sign():
    strict = Rules(ActionSettings(impact={"SEV1": {"times_slower": 10}}))

    assert decide(replace(leak(latency_multiple=12), rules=strict)).severity == "SEV1"
    with pytest.raises(ValueError, match="percent sign"):
        ActionSettings(impact={"SEV1": {"failing": 5}})


@given(
    so_far=st.sampled_from(Severity),
    by_a_person=st.booleans(),
    failing=st.none() | st.floats(0, 1),
    confidence=st.floats(0, 1),
    gaps=st.sampled_from([(), (Gap(source="metrics", reason="is down"),)]),
)
def test_only_a_person_lowers_severity(so_far, by_a_person, failing, confidence, gaps):
    grounds = leak(failing_share=failing, confidence=confidence, gaps=gaps)
    standing = DecisionState(severity=so_far, set_by_a_person=by_a_person)
    severity = decide(replace(grounds, standing=standing, rules=Rules())).severity

    assert severity == so_far if by_a_person else severity <= so_far
