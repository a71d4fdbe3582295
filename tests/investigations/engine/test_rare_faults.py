"""What no recorded case shows: look-alikes that must not be blamed, and faults that are faint."""

from dataclasses import replace

import numpy as np
import pytest

from incidents.diagnosis.assessment import LIKELY
from incidents.services.service_map import Component, ServiceCall
from incidents.technologies import Condition
from incidents.values.units import Unit
from investigations.engine.detect.states import is_current, judge
from tests.investigations.engine.test_changes import deploy
from tests.investigations.engine.test_metrics import failing_orders, slow_db
from tests.investigations.engine.test_shapes import answering, counted
from tests.investigations.engine.test_traces_and_logs import logged
from tests.investigations.stacks import Stack, firing, flipped
from tests.investigations.staging import NOW, STEP, Stage, ago, series_of, shop, steady, stepped


@pytest.mark.parametrize(
    "exports",
    [
        {"spool_rejected_total": counted(300, 400)},
        {"spool_rejected_total": flipped(0, 1, since=1)},
        {"spool_locks": flipped(4, 12)},
        {"spool_queue_depth": flipped(0, 3)},
        {"spool_regions": flipped(12, 11)},
    ],
    ids=["a third more refusals", "one refusal", "more locks", "three waiting", "one fewer"],
)
def test_a_small_move_in_an_unknown_metric_is_no_cause(exports):
    stack = Stack()
    for metric, values in exports.items():
        stack.export("spool", metric, values)
    assert stack.assessed(firing("Odd", "spool")).diagnosis.hypothesis is None


@pytest.mark.parametrize(
    "exports",
    [
        {"spool_latency_seconds": flipped(0.001, 0.005)},
        {"spool_work_millis_total": counted(3, 300)},
        {"spool_work_millis_total": counted(30_000, 120_000)},
    ],
    ids=["by 4 ms", "still nearly idle", "as more work would"],
)
def test_an_unknown_timer_that_grew_a_little_is_no_cause(exports):
    stack = Stack()
    for metric, values in exports.items():
        stack.export("spool", metric, values)
    assert stack.assessed(firing("Odd", "spool")).diagnosis.hypothesis is None


@pytest.mark.parametrize(("usual", "new"), [(6000, 30), (0.5, 0.125)], ids=["rare", "once"])
def test_a_new_outcome_of_little_work_is_no_cause(usual, new):
    stack = answering("ending", "sold", "blank")
    stack.exports.clear()
    stack.export("quotes", "q_answers_total", counted(usual, usual), ending="sold")
    stack.export("quotes", "q_answers_total", counted(0, new), ending="blank")
    assert stack.assessed().diagnosis.suspects[0].service == "shop"


def test_a_flag_that_has_only_just_flipped_is_already_a_cause():
    stack = Stack()
    stack.export("spool", "spool_write_paused", flipped(0, 1, since=1))
    assert stack.assessed().diagnosis.hypothesis.service == "spool"


def test_a_gauge_that_rose_twice_is_no_counter():
    stack = Stack()
    stack.export("spool", "spool_depth", flipped(1, 2, since=100) + flipped(0, 500))
    assert stack.assessed(firing("Backlog", "spool")).diagnosis.hypothesis.mode == "falling behind"


def test_cpu_that_wanders_upward_is_no_counter():
    climbing = np.linspace(20, 21, 120) + np.tile([0, 0.05], 60) + flipped(0, 70)
    stage = slow_db(db__cpu_percent=None).measure("db", "cpu", climbing)
    assert stage.diagnose().support[0].claim == "db CPU rose from 21 to 91"


def test_far_more_cpu_is_no_shortage_while_its_limit_is_far():
    stage = slow_db(db__cpu_percent=stepped(1, 8)).measure("db", "cpu_cores", stepped(0.1, 0.8))
    assert stage.diagnose().hypothesis.cause == "db is slow"


def test_memory_that_refills_after_it_was_freed_is_no_leak():
    refilling = np.concatenate([steady(1500, 60), np.linspace(200, 900, 60)])
    assert "leak" not in slow_db(db__memory_mib=refilling).diagnose().hypothesis.cause


def test_a_service_that_restarts_all_day_is_not_tonights_cause():
    stage = failing_orders().measure("db", "restarts", (np.arange(120) + 8) // 15)
    assert stage.diagnose().hypothesis.service == "orders"


def test_what_broke_long_after_the_alert_did_not_set_it_off():
    stage = shop().measure("search", "up", flipped(1, 0))
    alert = firing("Degraded", "web", started_at=ago(2400))
    assert stage.diagnose(alerts=[alert]).hypothesis is None


def test_a_new_version_that_only_warms_up_is_not_surely_to_blame():
    stage = failing_orders(search__cpu_percent=stepped(20, 90))
    stage.changes = [deploy("search", 240)]
    assert stage.diagnose().hypothesis.service == "orders"


def test_traffic_that_more_than_doubles_is_a_surge():
    stage = shop().measure("web", "requests_per_second", stepped(100, 270))
    stage.alert_name = "HighTraffic"
    assert stage.diagnose().hypothesis.mode == "harmless surge"


def test_a_line_that_stops_is_noticed_in_logs_with_no_trace_ids():
    stage = Stage()
    lines = logged(lambda usual: usual[:2], with_ids=False).logs
    stage.logs = [replace(line, service="web") for line in lines]
    assert stage.diagnose().support[0].claim.startswith("web stopped logging a routine line")


def test_a_series_that_lags_by_a_few_seconds_is_still_judged():
    stage = Stage(calls=[("web", "db")])
    seconds = NOW - np.arange(120)[::-1]
    stage.measure("web", "latency_ms", stepped(100, 500, since=70), seconds)
    stage.measure("db", "latency_ms", stepped(10, 410, since=65), seconds - 5)
    assert stage.diagnose().hypothesis.cause == "db is slow"


def test_a_series_with_samples_far_apart_is_current_between_them():
    assert is_current(series_of("db", [1, 1, 1], NOW - np.array([2400, 1500, 600])), NOW)


def test_a_failure_mode_is_unsure_of_a_small_rise():
    series = series_of("db", flipped(100, 108))
    assert judge(Condition("queued", True), series, Unit.COUNT).certainty < 0.5


def test_a_broken_store_explains_an_app_that_went_down_with_it():
    stack = Stack(failing=True).measure("shop", "up", flipped(1, 0))
    stack.books["up"] = flipped(1, 0)
    assert stack.assessed().diagnosis.hypothesis.service == "books"


def test_no_answer_is_certain_and_victims_stay_among_the_suspects():
    diagnosis = slow_db().measure("db", "up", flipped(1, 0)).diagnose()
    assert diagnosis.confidence <= 0.95
    assert {it.service for it in diagnosis.suspects} == {"db", "orders", "web"}


def test_an_alert_on_a_store_that_nobody_feels_is_no_likely_cause():
    stack = Stack()
    stack.other_alerts = [firing("WatermarkPassed", "spool", "Over its watermark")]
    assert stack.assessed().diagnosis.hypothesis is None


def test_another_incidents_alert_does_not_outweigh_what_was_measured():
    stack = Stack(failing=True)
    stack.books["writers"] = flipped(3, 40)
    stack.other_alerts = [firing("SpoolFull", "spool", "It is full", started_at=ago(220))]
    diagnosis = stack.assessed().diagnosis
    assert diagnosis.hypothesis.service == "books"
    assert diagnosis.confidence >= LIKELY


def test_an_alert_that_names_a_failure_mode_brings_its_remedy_below_the_files_threshold():
    stack = Stack()
    stack.books["writers"] = flipped(3, 32)
    hypothesis = stack.assessed(firing("LedgerWritersHigh", "books")).diagnosis.hypothesis
    assert hypothesis.remedy == "End the oldest writer."


def test_a_host_that_is_up_does_not_take_the_blame_for_its_dead_database():
    stack = Stack(failing=True)
    stack.books["up"] = flipped(1, 0)
    stack.components.append(Component(name="box", kind="host"))
    stack.links.append(ServiceCall(caller="books", callee="box", kind="runs on"))
    stack.other_alerts = [firing("DiskFull", "box", "The disk is full", started_at=ago(220))]
    assert stack.assessed().diagnosis.hypothesis.service == "books"


def test_one_spike_on_earlier_days_does_not_make_tonights_load_routine():
    hour = NOW - STEP * np.arange(120)[::-1]
    times = np.concatenate([hour - 2 * 86400, hour - 86400, hour])
    values = np.concatenate([*[stepped(20, 90, since=1)] * 2, stepped(20, 90)])
    stage = shop(db__cpu_percent=None).measure("db", "cpu_percent", values, times)
    assert stage.diagnose().hypothesis.cause == "db is short of CPU"
