"""What the commands that work beside the bot share. It loads nothing until one runs."""

from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from bot.settings import Settings
    from response.desk import Desk

T = TypeVar("T")


def at_the_desk(config: Path | None, work: Callable[["Desk", "Settings"], Awaitable[T]]) -> T:
    import asyncio

    from bot import wiring
    from bot.environment import load_environment
    from bot.settings import load_settings

    async def run() -> T:
        settings = load_settings(config)
        async with wiring.desk_of(settings, load_environment()) as desk:
            return await work(desk, settings)

    return asyncio.run(run())


def show(lines: Iterable[str]) -> None:
    """Unwrapped, so that a query can be copied."""
    from backtests.terminal import console, plain

    for line in lines:
        console().print(plain(line), soft_wrap=True)
