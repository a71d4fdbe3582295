"""Opens what several commands need: the database, Slack, the sources and the model."""

import fcntl
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
)
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from bot.config.environment import Environment, data_folder
from bot.config.settings import Settings
from bot.errors import UserError
from incidents.services import map_store
from incidents.spending.ledger import DatabaseLedger
from incidents.storage.database import Database, DatabaseError, NoDatabase, open_database
from incidents.values.record import digest
from integrations.catalog import open_sources
from integrations.internal.past_incidents import past_incidents_source
from integrations.internal.stored import stored_source
from integrations.model import Model, open_model
from integrations.protocol.source import Source
from integrations.safeguards import safeguarded
from integrations.shares import Shares
from integrations.slack.client import Slack, open_slack
from investigations.offload import in_thread
from response.context import ResponseContext


class NoBot(UserError):
    """The address holds no database, so it is not a bot's."""


@asynccontextmanager
async def database_of(
    environment: Environment, *, create: bool = False, upgrade: bool = True
) -> AsyncIterator[Database]:
    """A shell without the bot's address must not get a new database that passes for the bot's."""
    async with AsyncExitStack() as stack:
        try:
            opening = open_database(environment.database_url, create=create, upgrade=upgrade)
            database = await stack.enter_async_context(opening)
        except NoDatabase as error:
            raise NoBot(f"{error} Set MIDWATCH_DATABASE_URL as the bot has it.") from None
        except DatabaseError as error:
            raise UserError(f"MIDWATCH_DATABASE_URL: {error}") from None
        yield database


@asynccontextmanager
async def any_database(environment: Environment, *, quiet: bool = False) -> AsyncIterator[Database]:
    """For commands that need no bot. Without one they keep the model's budget, and what they
    learn, in a file that no other command opens."""
    async with AsyncExitStack() as stack:
        try:
            database = await stack.enter_async_context(database_of(environment))
        except NoBot as why:
            if not quiet:
                print(
                    f"{why} Going on without its incidents, memories and pauses.", file=sys.stderr
                )
            own = replace(environment, midwatch_database_url=f"sqlite:///{_terminal_file()}")
            database = await stack.enter_async_context(database_of(own, create=True))
        yield database


def is_the_bots(database: Database) -> bool:
    return database.file != _terminal_file()


def _terminal_file() -> Path:
    return (data_folder() / "terminal.db").absolute()


@asynccontextmanager
async def slack_of(environment: Environment) -> AsyncIterator[Slack | None]:
    """The real Slack, for commands that run beside the bot."""
    if environment.slack_bot_token is None:
        yield None
        return
    async with open_slack(environment.slack_bot_token, environment.slack_api_url) as slack:
        yield slack


@asynccontextmanager
async def sources_of(
    settings: Settings,
    database: Database,
    slack: Slack | None = None,
    slack_url: str = "https://slack.com",
    shares: Shares | None = None,
) -> AsyncIterator[list[Source]]:
    """The configured sources, each behind its safeguards, then what Midwatch has stored itself."""

    async def known_services() -> set[str]:
        async with database.read() as connection:
            return {each.name for each in await map_store.services(connection, datetime.now(UTC))}

    technologies = settings.investigation.technologies.in_use
    async with open_sources(settings.sources, slack, known_services, technologies) as sources:
        guarded = [
            replace(
                safeguarded(source, own.limits, settings.redact, shares),
                send_to_model=own.send_to_model,
            )
            for source, own in zip(sources, settings.sources.values(), strict=True)
        ]
        # Past conclusions were drawn from every source, including any that no model may see.
        may_be_seen = all(source.send_to_model for source in guarded)
        history = replace(past_incidents_source(database, slack_url), send_to_model=may_be_seen)
        yield [*guarded, stored_source(database), history]


def model_of(
    settings: Settings, environment: Environment, database: Database
) -> AbstractAsyncContextManager[Model | None]:
    return open_model(settings.model, environment.model_access, DatabaseLedger(database))


@asynccontextmanager
async def response_context_of(
    settings: Settings, environment: Environment, needs_a_bot: bool
) -> AsyncIterator[ResponseContext]:
    """For commands that do the bot's own work, beside it or without it."""
    async with (
        (database_of if needs_a_bot else any_database)(environment) as database,
        slack_of(environment) as slack,
        sources_of(settings, database, slack) as sources,
        model_of(settings, environment, database) as model,
    ):
        zone, rules = settings.timezone.key, settings.rules(live=True)
        yield ResponseContext(
            database,
            sources,
            settings.investigation,
            in_thread,
            zone,
            model,
            rules,
            settings.alerts,
        )


@contextmanager
def sole_use(database: Database, mend: str) -> Iterator[None]:
    """SQLite has room for one worker. The lock goes with the process, however that ends."""
    if database.file is None:
        yield
        return
    with database.file.with_suffix(".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"`midwatch serve` is running on {database.file}. {mend}") from None
        yield


def folder_beside(database: Database, name: str) -> Path:
    """For files that belong to one database's incidents."""
    if database.file:
        return database.file.with_suffix(f".{name}")
    url = database.url
    return data_folder() / f"{digest(url.host, str(url.port), url.database)[:8]}.{name}"


def cases_folder(database: Database) -> Path:
    return folder_beside(database, "cases")
