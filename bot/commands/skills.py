"""`midwatch skills`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.commands.options import Config, Json
from bot.errors import UserError

if TYPE_CHECKING:
    from backtests.skill_trial import SkillTrial
    from bot.config.settings import Settings
    from bot.model_use import ModelUse
    from investigations.skills.skill import Skill

skills = typer.Typer(
    help="List skills, and try one before it is switched on.", no_args_is_help=True
)


@skills.command("list")
def list_skills(as_json: Json = False, config: Config = None) -> None:
    """Every skill, whether it is on, and how its real uses were graded."""
    import asyncio
    import json

    from backtests.terminal.text import console, plain
    from bot.config.settings import load_settings

    rows = asyncio.run(_listed(load_settings(config)))
    if as_json:
        print(json.dumps({"skills": rows}, indent=2, default=dict))
        return
    for row in rows:
        state = "broken" if row["error"] else "on" if row["enabled"] else "off"
        console().print(plain(f"{row['name']} ({state}): {row['uses']}", "bold"))
        console().print(plain(f"  {row['error'] or row['description']}"))


@skills.command("try")
def try_one(
    name: Annotated[str, typer.Argument(metavar="SKILL", help="Its name, folder or SKILL.md.")],
    directory: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A folder of cases. Default: your own kept incidents."),
    ] = None,
    model: Annotated[bool, typer.Option("--model", help="Have the model read it too.")] = False,
    budget: Annotated[
        float | None,
        typer.Option(metavar="USD", help="The most that --model may spend. Default: $10."),
    ] = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Backtest with and without a skill. Exits 1 if it hurts."""
    import asyncio

    from backtests.terminal.text import console, plain
    from bot.config.settings import load_settings
    from bot.model_use import ModelUse
    from integrations.cases import CaseError
    from investigations.skills.skill import SkillError

    settings = load_settings(config)
    use = ModelUse.asked_for(settings, model, None, None, budget)
    try:
        skill = _meant(settings, name)
        trial = asyncio.run(_tried(settings, skill, directory, use))
    except (SkillError, CaseError) as error:
        raise UserError(f"{error}.") from None
    if len(trial.broken) == trial.cases:
        raise UserError(f"No case could be run. {trial.broken[0]}.")
    if as_json:
        print(trial.model_dump_json(indent=2, ensure_ascii=True))
    else:
        for line in trial.lines():
            console().print(plain(line), soft_wrap=True)
        if trial.applied and not (model or skill.checks):
            print("It has no checks, so only a model can use it. Add --model.")
    raise typer.Exit(trial.comparison.regression)


def _meant(settings: "Settings", name: str) -> "Skill":
    from investigations.skills.skill import FILE, read_skill

    known, path = settings.investigation.skills, Path(name)
    if name in known.files() or not path.exists():
        return known.named(name)
    return read_skill(path / FILE if path.is_dir() else path)


async def _tried(
    settings: "Settings", skill: "Skill", directory: Path | None, use: "ModelUse | None"
) -> "SkillTrial":
    from contextlib import AsyncExitStack
    from dataclasses import replace

    from backtests.runner import BacktestPlan, find_cases
    from backtests.skill_trial import try_skill
    from bot import wiring
    from bot.config.environment import load_environment
    from integrations.protocol.questions import ReadExpression

    async with AsyncExitStack() as stack:
        opening = wiring.any_database(load_environment(), quiet=directory is not None)
        database = await stack.enter_async_context(opening)
        directory = directory or wiring.cases_folder(database)
        cases = find_cases(directory)
        # A case can't answer a query that is newer than it, but the live source may still.
        beside = [
            replace(source, readers={ReadExpression: source.readers[ReadExpression]})
            for source in await stack.enter_async_context(wiring.sources_of(settings, database))
            if source.answers(ReadExpression)
        ]
        consultant = await stack.enter_async_context(use.open()) if use else None
        plan = BacktestPlan(directory, settings.investigation, beside=beside)
        return await try_skill(skill, cases, plan, consultant)


async def _listed(settings: "Settings") -> list[dict[str, Any]]:
    from datetime import UTC, datetime

    from bot import wiring
    from bot.config.environment import load_environment
    from incidents.memory import skill_uses
    from investigations.skills.skill import SkillError

    async with wiring.any_database(load_environment()) as database, database.read() as connection:
        tallies = await skill_uses.tallies(connection, datetime.now(UTC))
    known, rows = settings.investigation.skills, []
    for name in sorted(known.files()):
        try:
            read = {"description": known.named(name).description, "error": None}
        except SkillError as error:
            read = {"description": None, "error": str(error)}
        uses = tallies.get(name, skill_uses.Tally())
        rows.append({"name": name, "enabled": name in known.enabled, **read, "uses": uses})
    return rows
