"""`backtest` and `replay` with a model. The model is scripted, so no figure here is an accuracy."""

import asyncio
import json
from dataclasses import replace

import pytest

from backtests.freezing import freeze_inquiry, inquiry_of
from benchmarks.synthetic_case import SyntheticCase
from integrations.cases import load_case
from investigations.settings import EngineSettings
from tests.bot import test_backtest
from tests.servers.messages_api import KEY, Status, messages_api
from tests.servers.process import shared

midwatch = test_backtest.midwatch


@pytest.fixture
def cases(tmp_path):
    for cause in ("payments", "stock"):
        SyntheticCase(cause, log_lines=100, traces=40).write(tmp_path / "cases" / cause)
    return tmp_path / "cases"


@pytest.fixture
def api(monkeypatch):
    with messages_api() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(inner) for key, inner in value.items() if "seconds" not in key}
    return [*map(without_times, value)] if isinstance(value, list) else value


def test_a_recorded_run_is_scored_beside_the_engine_and_replays_free(
    midwatch, cases, api, tmp_path, monkeypatch
):
    code, out, _ = midwatch("backtest", cases, "--record", "kept", "--json")
    live, paid = json.loads(out), len(api.requests)
    assert (code, live["model"]["answered"], live["model"]["replayed"]) == (0, 2, False)
    assert live["summary"]["top1"]["hits"] == live["model"]["engine_alone"]["top1"]["hits"] == 2
    assert live["summary"]["cost_usd"] > live["model"]["engine_alone"]["cost_usd"] == 0
    assert not any(KEY in path.read_text() for path in tmp_path.glob("kept/*/*.json"))

    monkeypatch.delenv("ANTHROPIC_API_KEY")
    _, out, _ = midwatch("backtest", cases, "--recorded", "kept", "--json", "--html", "page.html")
    assert without_times(json.loads(out)["cases"]) == without_times(live["cases"])
    assert "engine alone" in (tmp_path / "page.html").read_text()
    _, trace, _ = midwatch("replay", cases / "stock", "--recorded", "kept", "--explain")
    assert "What the model did" in trace
    assert "claude-haiku-5-5, " in trace

    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    next(tmp_path.glob("kept/stock-*/*.json")).unlink()
    code, _, error = midwatch("replay", cases / "stock", "--model", "--recorded", "kept")
    assert (code, "record it again" in error) == (2, True)
    assert len(api.requests) == paid


def test_a_model_that_never_answers_does_not_pass_for_a_result(midwatch, cases, api):
    api.script = lambda _: Status(429, retry_after=600)
    code, out, error = midwatch("backtest", cases / "stock", "--model")
    assert code == 2
    assert "The model replied in 0 of 1 cases" in out
    assert "the engine's alone: the model's rate limit was reached" in error


def test_a_case_that_the_budget_cannot_cover_is_skipped(midwatch, cases, api):
    _, out, _ = midwatch("backtest", cases, "--model", "--budget", 0.35, "--json")
    first, second = json.loads(out)["cases"]
    assert (first["status"], second["status"]) == ("right", "ungraded")
    assert "Raise --budget" in second["skipped"]


async def freeze_from_a_private_source(case, folder):
    inquiry = inquiry_of(load_case(case))
    private = replace(inquiry.sources[0], send_to_model=False)
    await freeze_inquiry(replace(inquiry, sources=[private]), EngineSettings(), folder)


def test_a_case_from_a_private_source_reaches_no_model(midwatch, cases, api, tmp_path):
    asyncio.run(freeze_from_a_private_source(cases / "stock", tmp_path / "private"))
    code, out, _ = midwatch("replay", "private", "--model")
    assert (code, "cause: stock" in out, "no model may see" in out) == (0, True, True)

    # A source that was made private after its cases were frozen.
    source = "{kind: prometheus, url: '" + api.url + "', send_to_model: false}"
    (tmp_path / "midwatch.yml").write_text(f"sources:\n  case: {source}")
    assert midwatch("backtest", cases / "stock", "--model")[0] == 2
    assert not api.requests


@pytest.mark.parametrize("command", ["replay", "backtest"])
def test_a_case_that_was_never_redacted_is_redacted_for_the_model(midwatch, api, tmp_path, command):
    said = "stock refused password=hunter2hunter2 for CUST-123456"
    alert = {"name": "Errors", "service": "stock", "fired_at": "2026-03-01T14:00:00Z"}
    rows = [f"2026-03-01T13:{n}:00Z,stock,INFO counted" for n in range(30, 60) for _ in range(5)]
    rows += [f"2026-03-01T13:59:{n}Z,stock,ERROR {said}" for n in range(10, 60)]
    (case := tmp_path / "by-hand").mkdir()
    (case / "case.json").write_text(json.dumps({"alert": alert | {"summary": said}}))
    (case / "logs.csv").write_text("\n".join(["timestamp,service,message", *rows]))
    (tmp_path / "midwatch.yml").write_text("redact: ['CUST-\\d{6}']")

    assert midwatch(command, case, "--record", "kept")[0] == 0
    sent = "".join(path.read_text() for path in tmp_path.glob("kept/*/*.json"))
    assert "50 times: stock refused password=[secret] for [redacted]" in sent
    assert ("hunter2" in sent, "CUST-" in sent) == (False, False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--model"], "needs ANTHROPIC_API_KEY"),
        (["--budget", "5"], "Add --model"),
        (["--recorded", "nowhere"], "is not a folder"),
        (["--recorded", ".", "--record", "."], "not both"),
        (["--recorded", ".", "--budget", "nan"], "must cover one case"),
    ],
)
def test_options_that_cannot_work_are_explained(midwatch, options, said):
    code, _, error = midwatch("backtest", ".", *options)
    assert (code, said in error) == (2, True)


def test_nonsense_leaves_the_first_suspect_of_public_cases(midwatch, api, tmp_path):
    (tmp_path / "some").mkdir()
    for name in ("boutique", "petshop"):
        case = min(shared(f"cases/{name}").rglob("case.json")).parent
        (tmp_path / "some" / name).symlink_to(case)
    report = json.loads(midwatch("backtest", "some", "--model", "--json")[1])
    assert report["model"]["answered"] == 2
    for case in report["cases"]:
        assert case["suspects"][0] == case["engine_alone"]["suspects"][0]
