"""A large fleet is read near the alert, and farther only while nothing explains it."""

import asyncio
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from backtests.freezing import freeze_inquiry, inquiry_of
from incidents.alerts.alert import Alert
from incidents.diagnosis.assessment import LIKELY
from incidents.memory.memories import Memory
from incidents.services.changes import Change
from incidents.values.window import Window
from integrations.cases import load_case
from integrations.protocol.queries import RecallMemories
from integrations.protocol.questions import ListAlerts, ListSignals, ReadLogs, ReadSignal
from integrations.protocol.source import Answer, Source, SourceError
from integrations.safeguards.incremental import EarlierReads
from investigations.continuity import follow_on
from investigations.engine.collect import survey
from investigations.engine.collect.asking import Asker
from investigations.engine.collect.fleet_map import FleetMap
from investigations.engine.collect.trail import Trail
from investigations.settings import EngineSettings
from investigations.tools import nearby
from investigations.tools.expression import RUN_EXPRESSION
from investigations.tools.metrics import READ_SIGNAL
from investigations.tools.tool import ToolError
from response.assess import assess
from tests.investigations.staging import Stage, ago, series_of, shop, steady, stepped

SIX_CALLS_AWAY = {"s0": 3, "s1": 4, "s3": 6, "s7": 9, "s15": 14, "s31": 20, "s63": 30}


def fleet(failing, down=(), calls_failing=(), size=255):
    """sN calls s2N+1 and s2N+2. `failing` gives a service's percentage of errors."""
    stage = Stage("s0", [(f"s{(n - 1) // 2}", f"s{n}") for n in range(1, size)])
    stage.tells_breadth, stage.alert_name = True, "High error rate"
    calm, callers = steady(0.1), {caller for caller, _ in stage.calls}
    for name in dict.fromkeys([*(f"s{n}" for n in range(size)), *failing]):
        errors = stepped(0.1, failing[name]) if name in failing else calm
        stage.measure(name, "error_percent", errors)
        stage.measure(name, "up", np.repeat([1, name not in down], [112, 8]))
        if name in callers:
            is_passed_on = name in calls_failing or any(
                callee in failing for caller, callee in stage.calls if caller == name
            )
            stage.measure(name, "client_error_percent", errors if is_passed_on else calm)
    return stage


def reads(stage):
    return [it for it in stage.asked if isinstance(it, ReadSignal)]


def swept(stage):
    return {it.signal.name for it in reads(stage) if not it.services}


def test_a_cause_six_calls_away_is_found_by_reading_only_its_trail():
    stage = fleet(SIX_CALLS_AWAY)
    diagnosis = stage.diagnose()
    assert diagnosis.hypothesis.service == "s63"
    assert diagnosis.confidence >= LIKELY
    assert set(diagnosis.affected) == SIX_CALLS_AWAY.keys()
    read = {name for it in reads(stage) if not it.spot for name in it.services}
    assert read == {*SIX_CALLS_AWAY, "s2", "s127", "s128"}
    assert swept(stage) == {"up"}
    logs = [set(it.services) for it in stage.asked if isinstance(it, ReadLogs)]
    assert len(logs) == 1
    assert read < logs[0]
    assert len(logs[0]) < 70


def test_another_incident_behind_a_healthy_service_is_left_alone():
    diagnosis = fleet({"s0": 3, "s1": 10, "s5": 40, "s11": 60}).diagnose()
    assert diagnosis.hypothesis.service == "s1"
    assert set(diagnosis.affected) == {"s0", "s1"}


def firing(*services):
    return [
        Alert(sender="t", fingerprint=it, name="High error rate", service=it, started_at=ago(0))
        for it in services
    ]


def named(diagnosis):
    return {
        *diagnosis.affected,
        *(it.service for it in diagnosis.findings if it.role != "ruled_out"),
    }


@pytest.mark.parametrize(
    ("alerting", "own"), [("s0", {"s0", "s1"}), ("s200", {"s200", "s99"}), ("s6", set())]
)
def test_another_outage_gives_this_one_no_symptoms_and_no_changes(alerting, own):
    stage = fleet({"s0": 3, "s1": 10, "s200": 30, "s99": 8})
    del stage.series["client_error_percent"]
    stage.alerting = alerting
    stage.changes = [
        Change(service=it, kind="deploy", summary="v2", at=ago(300), source="ci")
        for it in ("s1", "s200")
    ]
    assert named(stage.diagnose()) == own


def test_with_no_map_what_alerts_in_another_incident_is_no_symptom():
    stage = fleet({"s0": 3, "s77": 30, "s5": 8, "s9": 8})
    stage.calls = []

    async def others(_):
        return Answer(firing("s9"), "")

    diagnosis = stage.diagnose(sources=[stage.source(), Source("own", {ListAlerts: others})])
    assert set(diagnosis.affected) == {"s0", "s77", "s5"}


def test_what_is_down_behind_many_healthy_services_does_not_outrank_the_trail():
    diagnosis = fleet({"s0": 3, "s1": 10}, down=["s201"]).diagnose()
    assert diagnosis.affected == ("s1", "s0")
    assert diagnosis.confidence >= LIKELY


def test_what_a_memory_finds_far_away_is_known_to_be_far_away():
    stage = fleet({"s200": 30, "s130": 40})
    stage.alerting = "s200"
    stage.expressions["errors"] = [series_of("s130", stepped(0.1, 40))]
    about = {"question": "Has s130 error rate risen?", "services": ("s130",), "rising": True}
    where = {"source": "staged", "query": "errors", "language": "promql", "origin": "incident"}

    async def recall(_):
        return Answer([Memory(**about, **where, signal="error_percent", title="error rate")], "")

    diagnosis = stage.diagnose(sources=[stage.source(), Source("own", {RecallMemories: recall})])
    assert [suspect.service for suspect in diagnosis.suspects] == ["s200", "s130"]


def test_victims_above_the_alert_are_counted():
    stage = fleet(SIX_CALLS_AWAY)
    stage.alerting = "s31"
    assert set(stage.diagnose().affected) == SIX_CALLS_AWAY.keys()


def test_a_cause_that_is_not_on_the_map_is_found():
    stage = fleet({"s0": 3, "ledger": 40}, calls_failing=["s0"])
    assert stage.diagnose().suspects[0].service == "ledger"
    assert any(not it.services for it in stage.asked if isinstance(it, ReadLogs))


def test_what_is_down_is_a_suspect_though_no_trail_leads_to_it():
    stage = fleet({"s0": 3}, down=["s200"])
    assert "s200" in [suspect.service for suspect in stage.diagnose().suspects]
    assert swept(stage) == {"up"}


def test_with_no_map_one_pass_finds_where_to_look():
    stage = fleet({"s0": 3, "s77": 30})
    stage.calls = []
    assert stage.diagnose().hypothesis.service == "s77"
    assert all(it.spot for it in reads(stage) if not it.services)


async def blind(read, question):
    answer = await read(question)
    if getattr(question, "spot", False):
        calm = [replace(it, values=np.ones(len(it.times))) for it in answer.records]
        return replace(answer, records=calm)
    return answer


def test_trouble_that_a_glance_misses_is_followed_by_the_detectors():
    stage = fleet({"s0": 3, "s1": 10, "s3": 30})

    assert stage.diagnose(sources=[stage.source().wrapped(blind)]).hypothesis.service == "s3"


def test_an_answer_made_before_the_suspects_callees_were_read_says_so_and_is_not_likely():
    stage = fleet({"s0": 3, "s1": 10, "s3": 30})

    async def refusing(read, question):
        if "s3" in getattr(question, "services", ()) or getattr(question, "spot", False):
            raise SourceError("is overloaded")
        return await read(question)

    diagnosis = stage.diagnose(sources=[stage.source().wrapped(refusing)])
    assert diagnosis.hypothesis.service == "s1"
    assert diagnosis.confidence < LIKELY
    told = [f"{gap.source} {gap.reason}" for gap in diagnosis.gaps]
    assert "s3 and s4 have not been read yet, and s1 depends on them" in told


def test_a_small_fleet_is_read_whole():
    stage = fleet({"s0": 3, "s1": 10})
    stage.series = {name: found[:20] for name, found in stage.series.items()}
    stage.diagnose()
    assert swept(stage) == stage.series.keys()
    assert not any(it.spot for it in reads(stage))


def test_a_frozen_case_replays_to_the_live_answer(tmp_path):
    stage = fleet(SIX_CALLS_AWAY, size=70)
    live = asyncio.run(freeze_inquiry(stage.inquiry(), EngineSettings(), tmp_path))
    assert all(it.spot for it in reads(stage) if not it.services)
    assert asyncio.run(assess(inquiry_of(load_case(tmp_path)), EngineSettings())) == live


def test_a_glance_that_misses_the_trouble_does_not_clear_what_lies_below_it():
    chain = [f"s{n}" for n in range(8)]
    stage = fleet({name: 3 + 4 * n for n, name in enumerate(chain)}, size=30)
    stage.calls = list(pairwise(chain))
    del stage.series["client_error_percent"]
    assert stage.diagnose(sources=[stage.source().wrapped(blind)]).hypothesis.service == "s7"


def test_a_signal_too_large_for_one_pass_is_still_followed_along_the_trail():
    stage, refused = fleet(SIX_CALLS_AWAY), []

    async def refusing(read, question):
        if isinstance(question, ReadSignal) and not question.services:
            refused.append(question.signal.name)
            raise SourceError("would load too many samples")
        return await read(question)

    async def follow():
        source = stage.source().wrapped(refusing)
        window = Window.ending(ago(0), timedelta(hours=1))
        signals = (await source.ask(ListSignals(window=window))).records
        whole = ReadSignal(window=window, signal=signals[0], step=30)
        trail, links = Trail(source, signals, Asker(None), whole), FleetMap(stage.calls)
        await trail.sweep()
        await trail.sweep()
        await trail.follow(links, ["s0"], [])
        return trail.calm, trail.near(links, ["s0"], []).suspects

    calm, suspects = asyncio.run(follow())
    assert calm.isdisjoint(SIX_CALLS_AWAY)
    assert "s63" in suspects
    assert sorted(refused) == ["error_percent", "up"]


def test_what_was_not_read_is_not_ruled_out_by_a_signal_that_few_have():
    callees = [f"s{n}" for n in range(1, 31)]
    stage = fleet(dict.fromkeys(["s0", *callees], 3), size=31)
    stage.calls = [("s0", name) for name in callees]
    for name in callees[:20]:
        stage.measure(name, "grpc_latency_ms", steady(20))

    async def refusing(read, question):
        if isinstance(question, ReadSignal) and question.services and not question.spot:
            raise SourceError("is overloaded")
        return await read(question)

    diagnosis = stage.diagnose(sources=[stage.source().wrapped(refusing)])
    assert [it.claim for it in diagnosis.findings if it.role == "ruled_out"] == []


def hub(callees, failing, strained=None):
    stage = fleet({"s0": 3, **failing}, size=callees + 2)
    stage.calls = [("s0", f"s{n}") for n in range(1, callees + 1)]
    del stage.series["client_error_percent"]
    for name in (f"s{n}" for n in range(callees + 2)):
        stage.measure(name, "cpu_percent", stepped(20, 99) if name == strained else steady(20))
    return stage


def test_what_all_the_callees_of_a_hub_rest_on_is_read():
    victims = [f"s{n}" for n in range(1, 61)]
    stage = hub(60, dict.fromkeys(victims, 10), strained="s61")
    stage.calls += [(name, "s61") for name in victims]
    assert stage.diagnose().hypothesis.cause == "s61 is short of CPU"


def test_the_last_callee_of_a_hub_is_read_though_a_glance_misses_its_trouble():
    stage = hub(100, {"s99": 30})
    assert stage.diagnose(sources=[stage.source().wrapped(blind)]).hypothesis.service == "s99"


def test_a_hub_is_blamed_by_elimination_of_all_its_callees():
    cause = hub(60, {}).diagnose().hypothesis.cause
    assert cause == "something inside s0, since 60 of its dependencies are unchanged"


@pytest.mark.parametrize("most", [150, 3])
def test_a_storm_is_read_to_its_last_alert_or_the_answer_says_what_was_not(most, monkeypatch):
    monkeypatch.setattr(survey, "MOST_ADDED", most)
    alerting = [f"s{n}" for n in range(40)]
    stage = hub(40, {**dict.fromkeys(alerting, 10), "s1": 30})
    stage.calls = [("s0", "s1")]
    diagnosis = stage.diagnose(alerts=firing(*alerting))
    unread = set(alerting).difference(*(it.services for it in reads(stage) if not it.spot))
    is_told = any("not been read yet" in gap.reason for gap in diagnosis.gaps)
    assert diagnosis.hypothesis.service == "s1"
    assert bool(unread) == is_told == (diagnosis.confidence < LIKELY) == (most == 3)


def test_what_most_of_a_storm_rests_on_is_found_though_the_first_alert_is_apart():
    alerting = [f"s{n}" for n in range(40)]
    stage = hub(40, {**dict.fromkeys(alerting[12:], 10), "s41": 30})
    stage.calls = [("s0", "s40"), *((name, "s41") for name in alerting[12:])]
    diagnosis = stage.diagnose(alerts=firing(*alerting))
    assert diagnosis.hypothesis.service == "s41"
    assert [gap.source for gap in diagnosis.gaps] == ["The alert on s0"]


def paused(failing, samples, size):
    stage = fleet(failing, size=size)
    for found in stage.series.values():
        for index, each in enumerate(found):
            values = np.concatenate([each.values[samples:], each.values[:samples]])
            found[index] = replace(each, values=values)
    return stage


@pytest.mark.parametrize(("samples", "size"), [(2, 64), (4, 255), (16, 64)])
def test_a_fault_that_has_paused_is_named_as_eased(samples, size):
    diagnosis = paused(SIX_CALLS_AWAY, samples, size).diagnose()
    assert diagnosis.hypothesis.cause == "s63 was failing requests; the trouble has eased"
    assert diagnosis.confidence < LIKELY
    assert diagnosis.support[-1].claim.startswith("s0 error rate has eased, and is now 0.")
    assert (diagnosis.as_of, diagnosis.impact, diagnosis.failing_share) == (ago(0), None, None)
    assert diagnosis.chart.lines[0].times[-1] == ago(0).timestamp()


def test_a_fault_that_is_back_is_no_longer_said_to_have_eased():
    eased = paused({"s0": 3, "s1": 10}, 4, size=7).diagnose()
    back = fleet({"s0": 3, "s1": 10}, size=7).diagnose().model_copy(update={"confidence": 0.4})
    assert eased.has_eased
    assert not follow_on(eased, back, ()).has_eased


def test_a_blip_that_is_over_has_no_cause():
    blip = np.concatenate([stepped(0.1, 9, since=3, count=114), steady(0.1, 6)])
    stage = shop(web__error_percent=blip, orders__error_percent=blip * 2)
    assert stage.diagnose().hypothesis is None


def test_a_fault_that_ended_long_before_the_alert_is_not_its_cause():
    assert paused({"s0": 3, "s1": 10}, 40, size=7).diagnose().hypothesis is None


def call_of_the_model(stage, tool, sources, **arguments):
    inquiry = stage.inquiry(sources=sources)
    inquiry = nearby.knowing(inquiry, stage.diagnose(sources=sources))
    stage.asked.clear()
    output = asyncio.run(tool.run(inquiry, tool.arguments(minutes=60, **arguments)))
    return output.evidence[0].summary


def test_a_tool_reads_near_the_incident_what_the_wave_has_not_read_and_any_service_by_name():
    stage = fleet({**SIX_CALLS_AWAY, "s200": 50})
    sources = [EarlierReads().continued(stage.source())]
    asked = {"signal": "error_percent", "split_by": "none"}
    told = call_of_the_model(stage, READ_SIGNAL, sources, services=[], **asked)
    assert "Only services near this incident were read" in told
    assert "s63: rose" in told
    assert "s200" not in told
    assert reads(stage) == []
    assert "s200: rose" in call_of_the_model(
        stage, READ_SIGNAL, sources, services=["s200"], **asked
    )
    assert [it.services for it in reads(stage)] == [("s200",)]


def test_an_expression_over_a_whole_large_fleet_is_counted_and_refused():
    stage = fleet({"s0": 3}, size=30)
    stage.expressions = {
        "(count(errors) or vector(0))": [series_of("", [9000])],
        '(count(errors{job="s9"}) or vector(0))': [series_of("", [30])],
        'sum by (job) (rate(errors{job="s9"}[5m]))': [series_of("s9", stepped(1, 9))],
    }
    run = partial(call_of_the_model, stage, RUN_EXPRESSION, [stage.source()], unit="ratio")
    assert "s9: rose" in run(expression='sum by (job) (rate(errors{job="s9"}[5m]))')
    with pytest.raises(ToolError, match="reads 9,000 series"):
        run(expression="sum by (job) (rate(errors[5m]))")
