"""The running bot: every part, started in order and stopped in reverse."""

import gc
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from actuation.guard import Guard, open_guard
from backtests.scorecard import setup
from bot import leaving_the_workspace, listening, nightly, routes, slack_side, wiring
from bot.clock import Clock
from bot.config.environment import Environment
from bot.config.settings import Settings
from bot.cpu_pool import CpuPool
from bot.errors import UserError
from bot.loops import BotLoops
from bot.slack_side import SlackSide
from handlers import access, web
from handlers.metrics import Metrics
from handlers.signed_links import Tickets
from handlers.slack import app as slack_app
from handlers.slack.context import SlackContext
from incidents.intake.committer import Intake
from incidents.storage.database import Database
from integrations.http import HttpClient
from integrations.paging.pagerduty import PagerDuty
from integrations.protocol.source import Source
from integrations.slack.client import open_slack
from integrations.slack.directory import Directory
from messages.outbox.courier import Courier
from response.actions import guard_inputs
from response.context import ResponseContext
from response.feedback.taking import Inbox
from response.heads_ups import workflows
from response.memory import service_map
from response.runtime import loops
from response.runtime import scheduler as runtime_scheduler
from response.runtime.dbos_setup import durable
from response.runtime.workers import Workers

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Bot:
    url: str  # over loopback
    database: Database
    intake: Intake
    slack: SlackSide
    guard: Guard
    response_context: ResponseContext


async def serve(
    settings: Settings, environment: Environment, host: str, port: int, as_json: bool = False
) -> None:
    tell: Callable[[str], None] = log.info if as_json else lambda text: print(text, flush=True)
    stop = listening.told_to_stop()
    async with running_bot(settings, environment, host, port) as bot:
        tell(f"Midwatch takes alerts at http://{host}:{bot.url.rpartition(':')[2]}/alerts/SENDER")
        if bot.slack.workspace:
            tell(f"SLACK_BOT_TOKEN is not set, so incidents show at {bot.url}/workspace/")
        if bot.slack.workspace and environment.midwatch_api_token:
            tell("Sign in there with any user name, and MIDWATCH_API_TOKEN as the password.")
        if not settings.sources:
            tell("No source is set in midwatch.yml, so investigations will find no evidence.")
        if not as_json:
            tell("Press Ctrl-C to stop.")
        gc.freeze()  # or each full collection stops everything to walk the modules
        await stop.wait()
    log.info("Midwatch has stopped.")


@asynccontextmanager
async def running_bot(
    settings: Settings,
    environment: Environment,
    host: str,
    port: int,
    recorded: Sequence[Source] = (),
    notice: str | None = None,
) -> AsyncIterator[Bot]:
    """`recorded` adds sources to the configured ones. `notice` heads the local workspace."""
    if environment.midwatch_webhook_secret is None and not access.is_loopback(host):
        raise UserError(
            f"Anyone who can reach {host} could send alerts. Set MIDWATCH_WEBHOOK_SECRET, or "
            "leave --host at 127.0.0.1."
        )
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        sockets = stack.enter_context(listening.listening(host, port))
        url = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
        database = await enter(wiring.database_of(environment, create=True))
        stack.enter_context(wiring.sole_use(database, "Several workers need PostgreSQL."))
        side = stack.enter_context(slack_side.choose(settings, environment, database, url, notice))
        settings = settings.model_copy(update={"slack": side.settings})
        if side.workspace is None:
            await leaving_the_workspace.bring_open_incidents(database)
        workers = Workers(database)
        await enter(workers.joined())
        slack_context = await _slack_context(
            stack, settings, environment, side, database, workers, recorded
        )
        response_context, intake = slack_context.response_context, Intake(database, settings.alerts)
        await enter(loops.running(intake.run()))

        readiness = {
            "database": lambda: None if workers.can_write else "the database takes no writes"
        }
        metrics = Metrics(response_context, workers, readiness)
        bolt = slack_app.bolt_app(slack_context)
        logging.getLogger().addHandler(metrics)
        stack.callback(logging.getLogger().removeHandler, metrics)
        routers = await enter(
            routes.routers(slack_context, intake, metrics, settings, environment, side.web_url)
        )
        if side.app_token:
            readiness["slack"] = await enter(slack_app.socket_mode(bolt, side.app_token))
        if side.signing_secret:
            routers.insert(1, slack_app.routes(bolt, side.signing_secret))
        app = web.application(database, routers, readiness)
        side.mount_on(app)

        def register() -> tuple[list[runtime_scheduler.Scheduler], Clock]:
            heads_ups = workflows.schedulers(response_context, workers, settings.heads_ups)
            clock = Clock(nightly.jobs(settings), response_context, settings, environment)
            return runtime_scheduler.schedulers(response_context, workers) + heads_ups, clock

        schedulers, clock = await enter(durable(database, register, workers.name))
        for scheduler in schedulers:
            stack.push_async_callback(scheduler.stop)
        await enter(listening.serving(metrics.timing(app), sockets))

        pagerduty = await enter(PagerDuty(settings.pagerduty)) if settings.pagerduty else None
        courier = Courier(
            database,
            slack_context.slack,
            pagerduty,
            settings.pagers,
            settings.github_issues,
            settings.jira,
        )
        stack.push_async_callback(courier.finish)
        alertmanager = await enter(HttpClient(it)) if (it := settings.alertmanager) else None
        bot_loops = BotLoops(
            slack_context,
            settings,
            intake,
            workers,
            courier,
            schedulers,
            readiness,
            side.web_url,
            alertmanager,
        )
        await setup.note(response_context)
        await enter(loops.running(*bot_loops.of_every_worker()))
        await enter(clock.ticking())
        yield Bot(url, database, intake, side, slack_context.guard, response_context)


async def _slack_context(
    stack: AsyncExitStack,
    settings: Settings,
    environment: Environment,
    side: SlackSide,
    database: Database,
    workers: Workers,
    recorded: Sequence[Source],
) -> SlackContext:
    """Opens Slack, the sources, the model and the guard."""
    enter = stack.enter_async_context
    worker = await enter(CpuPool())
    slack = await enter(open_slack(side.bot_token, side.api_url))
    sources = await enter(
        wiring.sources_of(settings, database, slack, side.web_url, workers.shares)
    )
    sources += recorded
    await service_map.state_settings(database, settings.services, sources)
    model = await enter(wiring.model_of(settings, environment, database))
    zone, rules = settings.timezone, settings.rules(live=True)
    response_context = ResponseContext(
        database, sources, settings.investigation, worker, zone.key, model, rules, settings.alerts
    )
    directory = Directory(slack)
    inputs, secret = (
        guard_inputs.live_inputs(response_context, directory),
        environment.midwatch_webhook_secret,
    )
    return SlackContext(
        database=database,
        slack=slack,
        directory=directory,
        response_context=response_context,
        guard=await enter(open_guard(database, rules, inputs, zone, secret)),
        settings=settings.slack,
        alerts=settings.alerts,
        redact=settings.redact,
        tickets=Tickets(database, side.bot_token, settings.public_url),
        inbox=Inbox(database, settings.feedback, settings.redact),
        tracker=settings.tracker,
    )
