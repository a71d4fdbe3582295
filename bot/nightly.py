"""What runs each night, in this order."""

from bot.clock import Job, Night
from response.memory.exploring import explore


async def _explore(night: Night) -> None:
    await explore(night.desk, night.settings.explore, yields=True)


JOBS: tuple[Job, ...] = (Job("explore", _explore),)
