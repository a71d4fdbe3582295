"""Notes the models, prompts and skills in use, so that the scorecard can mark their changes."""

from datetime import UTC, datetime
from importlib.resources import files

from incidents import evaluations
from incidents.evaluations import NO_MODEL, Setup
from incidents.record import digest
from response.desk import Desk

_WITH_PROMPTS = ("investigations.agents", "investigations.review", "gates", "backtests.record")


async def note(desk: Desk) -> None:
    prompts = (each for package in _WITH_PROMPTS for each in (files(package) / "prompts").iterdir())
    model = desk.model and desk.model.settings
    setup = Setup(
        at=datetime.now(UTC),
        models=f"{model.name_of('strong')} and {model.name_of('cheap')}" if model else NO_MODEL,
        prompts=digest(*sorted(each.read_text("utf-8") for each in prompts)),
        skills=tuple(sorted(desk.settings.skills.enabled)),
    )
    async with desk.database.write() as connection:
        await evaluations.note_setup(connection, setup)
