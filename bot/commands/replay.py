"""`midwatch replay`"""

from pathlib import Path
from typing import Annotated

import typer

from bot.commands.model_options import Record, Recorded
from bot.commands.options import Config, Json
from bot.errors import UserError


def replay(
    case_or_id: Annotated[
        str | None,
        typer.Argument(metavar="CASE_OR_ID", help="A case's folder, or an incident's number."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show every finding, and the queries behind it.")
    ] = False,
    at: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="See nothing later: 2026-03-01T14:02Z, or '2h ago'."),
    ] = None,
    service: Annotated[
        str | None, typer.Option(metavar="NAME", help="With --at: the service that was in trouble.")
    ] = None,
    environment: Annotated[str | None, typer.Option(help="The service's environment.")] = None,
    cluster: Annotated[str | None, typer.Option(help="The service's cluster.")] = None,
    namespace: Annotated[str | None, typer.Option(help="The service's namespace.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep what live sources said, as a case.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --save replace a case.")
    ] = False,
    model: Annotated[
        bool, typer.Option("--model", help="Let the model go on from the engine's answer.")
    ] = False,
    todays_settings: Annotated[
        bool,
        typer.Option(
            "--todays-settings", help="Use today's depends_on and aliases, not the past's."
        ),
    ] = False,
    record: Record = None,
    recorded: Recorded = None,
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Investigate a past incident as it looked then. Nothing is posted or changed."""
    import asyncio

    from backtests.terminal import text
    from backtests.terminal.explanation import Explanation
    from bot import replay_settings, replays
    from bot.config.settings import load_settings
    from bot.model_use import ModelUse
    from incidents.values.scope import ANYWHERE, Scope
    from response.assess import conclude

    settings = load_settings(config)
    use = ModelUse.asked_for(settings, model, record, recorded)
    moment = replays.parse_time(at, settings.timezone) if at else None
    scope = Scope(environment=environment, cluster=cluster, namespace=namespace)
    if case_or_id is None:
        if not (moment and service):
            raise UserError("Name a case or an incident, or give --at TIME and --service NAME.")
        running = replays.of_service(
            settings, service, scope, moment, save, overwrite, use, todays_settings
        )
    elif service or scope != ANYWHERE:
        raise UserError("A case or an incident has its own service and scope. Leave those out.")
    elif not case_or_id.isdecimal() or (Path(case_or_id) / "case.json").exists():
        if save:
            raise UserError("--save is for live sources. To copy a case, copy its folder.")
        running = replays.of_case(settings, Path(case_or_id), moment, use, todays_settings)
    else:
        running = replays.of_incident(
            settings, int(case_or_id), moment, save, overwrite, use, todays_settings
        )

    inquiry, outcome = asyncio.run(running)
    note = replay_settings.note(todays_settings)
    text.console(stderr=True).print(text.plain(note, "dim"), soft_wrap=True)
    outcome = conclude(inquiry, outcome.diagnosis, settings.rules(live=False))
    if as_json:
        print(outcome.assessment.model_dump_json(indent=2, ensure_ascii=True))
    else:
        Explanation(text.console(), inquiry, outcome, settings.timezone).print(in_full=explain)
