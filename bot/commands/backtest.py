"""`midwatch backtest`"""

import asyncio
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bot.commands.model_options import Record, Recorded
from bot.commands.options import Config, Json
from bot.errors import UserError

if TYPE_CHECKING:
    from bot.model_use import ModelUse

_AT_ONCE_WITH_A_MODEL = 4


def backtest(
    directory: Annotated[
        Path | None, typer.Argument(metavar="DIR", help="A folder that holds cases.")
    ] = None,
    situations: Annotated[
        bool, typer.Option("--situations", help="In place of DIR: score when Midwatch speaks.")
    ] = False,
    against: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An earlier run's --json. Exits 1 on a regression."),
    ] = None,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report page.")] = None,
    healthy: Annotated[
        bool, typer.Option("--healthy", help="Cut before each fault, to count false alarms.")
    ] = False,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="Cases at once. Default: one a core, up to 8; 4 with a model."),
    ] = None,
    model: Annotated[
        bool, typer.Option("--model", help="Score the model's whole loop beside the engine alone.")
    ] = False,
    budget: Annotated[
        float | None,
        typer.Option(metavar="USD", help="The most that --model may spend. Default: $10."),
    ] = None,
    record: Record = None,
    recorded: Recorded = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Investigate every case under DIR, and grade the answers."""
    from backtests import comparison, model_runner, runner
    from backtests.model_summary import summarise_model
    from backtests.report import BacktestReport
    from backtests.summary import summarise
    from backtests.terminal import scoreboard, text
    from backtests.terminal.progress import with_progress
    from bot.config.settings import load_settings
    from bot.model_use import ModelUse
    from integrations.cases import CaseError

    if situations and any((directory, against, html, healthy, jobs, record, recorded)):
        raise UserError("--situations takes no DIR, and only --model, --budget and --json.")
    if not (situations or directory):
        raise UserError("Name a folder of cases, or add --situations to score when to speak.")
    settings = load_settings(config)
    use = ModelUse.asked_for(settings, model, record, recorded, budget)
    if directory is None:
        asyncio.run(_score_situations(use, as_json))
        return
    try:
        earlier = comparison.read_earlier(against, healthy) if against else None
        cases = runner.find_cases(directory)
    except CaseError as error:
        raise UserError(str(error)) from None

    faults = runner.fault_starts(cases) if healthy else None
    plan = runner.BacktestPlan(directory, settings.investigation, faults)
    if use:
        running = model_runner.run_cases(cases, plan, jobs or _AT_ONCE_WITH_A_MODEL, use.open())
    else:
        running = runner.run_cases(cases, plan, jobs or min(os.cpu_count() or 1, 8))
    results = sorted(with_progress(running, len(cases)), key=lambda result: result.path)
    report = BacktestReport(
        healthy=healthy,
        cases=tuple(results),
        summary=summarise(results),
        against=comparison.compare(earlier.cases, results) if earlier else None,
        model=summarise_model(results, settings.model, replayed=bool(recorded)) if use else None,
    )
    if as_json:
        print(report.model_dump_json(indent=2, ensure_ascii=True))
    else:
        scoreboard.print_report(text.console(), report)
    if html:
        _write_page(html, report.html())

    if all(result.error for result in results):
        raise UserError(f"{directory}: no case could be run.")
    if report.model and report.model.setbacks and not report.model.answered:
        reason = next(iter(report.model.setbacks))
        raise UserError(f"These figures are the engine's alone: {reason}.")
    if report.against and not report.against.compared:
        raise UserError(f"{against} has none of these cases. Give a run of the same folder.")
    if report.against and report.against.regression:
        raise typer.Exit(1)


async def _score_situations(use: "ModelUse | None", as_json: bool) -> None:
    from backtests import vibe_scoring

    if use:
        async with use.open() as consultant:
            scores = await vibe_scoring.score_all(consultant.model)
    else:
        scores = await vibe_scoring.score_all()
    print(
        scores.model_dump_json(indent=2, ensure_ascii=True)
        if as_json
        else "\n".join(scores.lines())
    )
    if scores.model and not scores.model.by_model:
        raise UserError("The model judged none of them, so these figures are the rules' alone.")


def _write_page(path: Path, page: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{path} can't be written: {error.strerror}.") from None
