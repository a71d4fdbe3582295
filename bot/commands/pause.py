"""`midwatch pause` and `midwatch resume`: the red button, for when Slack is down."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from bot.commands.options import Config, Json

if TYPE_CHECKING:
    from incidents.pauses import Pause


class Strength(StrEnum):
    STOP = "stop"
    BLOCK = "block"
    REVOKE = "revoke"


_STRENGTHS = (
    "stop: also halt work in flight at its next step. block: only refuse new actions. "
    "revoke: only turn automatic actions off."
)


def pause(
    strength: Annotated[Strength, typer.Argument(help=_STRENGTHS)] = Strength.STOP,
    reason: Annotated[str, typer.Option(help="For the audit log.")] = "",
    as_json: Json = False,
    config: Config = None,  # not read: a mistake in the settings must never block the red button
) -> None:
    """Press the red button. It holds, across restarts too, until it is lifted."""
    import asyncio

    _report(asyncio.run(_press(strength, reason)), as_json)


def resume(as_json: Json = False, config: Config = None) -> None:
    """Lift the pauses that were set from a terminal. An approver lifts the others, in Slack."""
    import asyncio

    left = asyncio.run(_lift())
    _report(left, as_json)
    if left:
        raise typer.Exit(1)


async def _press(strength: Strength, reason: str) -> list["Pause"]:
    from datetime import UTC, datetime

    from actuation import red_button
    from bot import wiring
    from bot.commands.operator import operator
    from bot.environment import load_environment
    from incidents import pauses

    kind, now = strength.value, datetime.now(UTC)
    pressed = pauses.Pause(kind=kind, by=operator(), at=now, reason=reason[:500])
    async with (
        wiring.database_of(load_environment()) as database,
        database.write() as connection,
    ):
        await red_button.press(connection, pressed)
        # Pausing another database than the bot's would otherwise look like success.
        where = database.file or f"{database.url.database} on {database.url.host}"
        typer.echo(f"Pressed for the bot whose database is {where}.", err=True)
        return await pauses.in_force(connection)


async def _lift() -> list["Pause"]:
    from datetime import UTC, datetime

    from actuation import red_button
    from bot import wiring
    from bot.commands.operator import operator
    from bot.environment import load_environment
    from incidents import pauses

    async with (
        wiring.database_of(load_environment()) as database,
        database.write() as connection,
    ):
        ours = [each for each in await pauses.in_force(connection) if each.by.kind == "operator"]
        await red_button.lift(connection, ours, operator(), datetime.now(UTC))
        return await pauses.in_force(connection)


def _report(in_force: list["Pause"], as_json: bool) -> None:
    import json

    if as_json:
        shown = [each.model_dump(mode="json", exclude_none=True) for each in in_force]
        print(json.dumps({"pauses": shown}))
        return
    for each in in_force:
        print(f"{each.meaning}. {each.how_to_lift}")
    if not in_force:
        print("Nothing is paused.")
