"""The running bot: every part, started in order and stopped in reverse."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from actuation.guard import Guard, open_guard
from backtests.record import keeping, setup
from bot import listening, nightly, slack_side, wiring
from bot.clock import Clock
from bot.environment import Environment
from bot.errors import UserError
from bot.settings import Settings
from bot.slack_side import SlackSide
from bot.worker import Worker
from handlers import access, actions_api, api, memory_api, rollouts_api, web, webhooks
from handlers.agent_doors import AgentDoors
from handlers.callers import Callers
from handlers.dashboard.routes import Dashboard
from handlers.operations import Session
from handlers.slack import app as slack_app
from handlers.slack.kit import Kit
from handlers.tickets import Tickets
from incidents.database import Database
from incidents.intake import Intake
from integrations.http import HttpClient
from integrations.pagerduty import PagerDuty
from integrations.slack import open_slack
from integrations.slack_directory import Directory
from integrations.source import Source
from messages.outbox.courier import Courier
from response import (
    acting,
    acting_senses,
    background,
    heads_up_work,
    mapping,
    showing,
    starting,
    upkeep,
)
from response.desk import Desk
from response.durability import durable
from response.feedback import listening as listening_to
from response.feedback.taking import Inbox
from response.fixing import Fixer
from response.memory import digests, onboarding
from response.review import reviewing
from response.rollouts import Watcher

_MAP_SECONDS = 300
_MAP_SECONDS_AT_FIRST = (5, 10, 15, 30, 60)  # a source may start together with us
_RECONCILE_SECONDS = 30
_RETENTION_SECONDS = 3600


@dataclass(frozen=True)
class Bot:
    url: str  # over loopback
    database: Database
    intake: Intake
    slack: SlackSide
    guard: Guard


async def serve(settings: Settings, environment: Environment, host: str, port: int) -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    async with running_bot(settings, environment, host, port) as bot:
        print(f"Midwatch takes alerts at http://{host}:{bot.url.rpartition(':')[2]}/alerts/SENDER")
        if bot.slack.workspace:
            print(f"SLACK_BOT_TOKEN is not set, so incidents show at {bot.url}/workspace/")
        if not settings.sources:
            print("No source is set in midwatch.yml, so investigations will find no evidence.")
        print("Press Ctrl-C to stop.", flush=True)
        await listening.until_told_to_stop()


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
        sockets = stack.enter_context(listening.listening(host, port))
        url = f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
        worker = stack.enter_context(Worker())
        database = await stack.enter_async_context(wiring.database_of(environment))
        side = stack.enter_context(slack_side.choose(settings, environment, database, url, notice))
        settings = settings.model_copy(update={"slack": side.settings})
        slack = await stack.enter_async_context(open_slack(side.bot_token, side.api_url))
        sources = await stack.enter_async_context(
            wiring.sources_of(settings, database, slack, side.web_url)
        )
        sources += recorded

        model = await stack.enter_async_context(wiring.model_of(settings, environment, database))
        zone, rules = settings.timezone.key, settings.rules(live=True)
        desk = Desk(database, sources, settings.investigation, worker, zone, model, rules)
        directory = Directory(slack)
        senses, secret = acting_senses.senses(desk, directory), environment.midwatch_webhook_secret
        guard = await stack.enter_async_context(
            open_guard(database, rules, senses, settings.timezone, secret)
        )

        await mapping.state_settings(database, settings.services, sources)
        intake = Intake(database, settings.alerts)
        await stack.enter_async_context(background.running(intake.run()))
        tickets = Tickets(side.bot_token, settings.public_url)
        inbox = Inbox(database, settings.feedback, settings.redact)
        kit = Kit(
            database=database,
            slack=slack,
            directory=directory,
            desk=desk,
            guard=guard,
            settings=side.settings,
            alerts=settings.alerts,
            redact=settings.redact,
            tickets=tickets,
            inbox=inbox,
        )
        bolt = slack_app.bolt_app(kit)
        callers = Callers(environment.midwatch_api_token, settings.agents)
        session_for = partial(Session, desk, guard, settings.alerts, settings.redact)
        doors = AgentDoors(callers, session_for, settings.public_url)
        stack.push_async_callback(doors.aclose)
        routers = [
            doors.router,
            Dashboard(kit, tickets, environment.midwatch_api_token, side.web_url).router,
            webhooks.routes(
                database,
                intake,
                settings.alerts,
                environment.midwatch_webhook_secret,
                settings.redact,
                inbox=inbox,
                watching=None if recorded else settings.rollouts,
            ),
            rollouts_api.routes(database, callers),
            api.routes(
                database,
                callers,
                [
                    actions_api.routes(guard, settings.redact, settings.agents),
                    memory_api.routes(database),
                ],
            ),
        ]
        if side.app_token:
            await stack.enter_async_context(slack_app.socket_mode(bolt, side.app_token))
        if side.signing_secret:
            routers.append(slack_app.routes(bolt, side.signing_secret))
        app = web.application(database, routers)
        side.mount_on(app)

        starters, clock = await stack.enter_async_context(
            durable(
                database,
                lambda: (
                    starting.starters(desk) + heads_up_work.starters(desk, settings.heads_ups),
                    Clock(nightly.jobs(settings), desk, settings, environment),
                ),
            )
        )
        for starter in starters:
            stack.push_async_callback(starter.stop)
        await stack.enter_async_context(listening.serving(app, sockets))
        pagerduty = None
        if settings.pagerduty:
            pagerduty = await stack.enter_async_context(PagerDuty(settings.pagerduty))
        courier = Courier(database, slack, pagerduty, settings.pagers, settings.github_issues)
        stack.push_async_callback(courier.finish)

        after_commits: tuple[background.Job, ...] = (
            partial(showing.show_what_changed, database, _showing(settings, side)),
            courier.dispatch,
            partial(acting.stage_what_is_new, guard),
            guard.follow,
            *(starter.start_one for starter in starters),
        )
        loops = [background.after_each_commit(database, job) for job in after_commits]
        loops.append(background.every(1, partial(acting.call_about_the_unanswered, guard)))
        loops.append(
            background.every(2, partial(digests.post, database, side.settings.announce_channel))
        )
        looking_back = (
            partial(reviewing.review_what_is_due, desk, directory, side.web_url),
            partial(keeping.keep_what_is_due, desk, wiring.cases_folder(database)),
        )
        loops += [background.every(1, job) for job in looking_back]
        watcher = Watcher(desk, settings.rollouts, settings.alerts)
        polled = settings.rollouts.poll
        polled = tuple(settings.cluster_sources) if polled is None else polled
        fixer = Fixer(desk, guard, settings.code_sources, settings.redact)
        loops += [
            background.every(1, watcher.look),
            background.every(30, partial(watcher.poll, polled if settings.rollouts.watch else ())),
            background.every(2, fixer.offer_what_is_due),
            background.every(
                5, partial(listening_to.listen, database, settings.feedback, settings.alerts)
            ),
        ]
        if model and settings.feedback.send_to_model:
            read = partial(listening_to.have_the_model_read, database, settings.feedback, model)
            loops.append(background.every(20, read))
        await setup.note(desk)
        await stack.enter_async_context(background.running(*loops))
        await stack.enter_async_context(_upkeep(settings, database, sources))
        await stack.enter_async_context(clock.ticking())
        yield Bot(url, database, intake, side, guard)


def _showing(settings: Settings, side: SlackSide) -> showing.ShowingSettings:
    return showing.ShowingSettings(
        slack=side.settings,
        pagerduty=settings.pagerduty,
        owners=settings.alerts.owners,
        routes=settings.alerts.routes,
        heads_ups=settings.heads_ups,
        actions=settings.actions,
        slack_url=side.web_url,
        files_issues=settings.github_issues is not None,
        timezone=settings.timezone,
        public_url=settings.public_url,
    )


@asynccontextmanager
async def _upkeep(
    settings: Settings, database: Database, sources: Sequence[Source]
) -> AsyncIterator[None]:
    # Often enough that a short quiet period is kept to within a tenth.
    closing_seconds = min(max(settings.alerts.quiet_period.total_seconds() / 10, 0.25), 10)

    async def refresh_map() -> None:
        await mapping.state_settings(database, settings.services, sources)
        await mapping.refresh(database, sources)
        await onboarding.onboard_the_new(database, sources)

    close = partial(upkeep.close_what_is_over, database, settings.alerts)
    forget = partial(
        upkeep.forget_what_is_old, database, settings.retention, wiring.cases_folder(database)
    )
    loops = [
        background.every(_RETENTION_SECONDS, forget),
        background.every(_MAP_SECONDS, refresh_map, _MAP_SECONDS_AT_FIRST),
        background.every(closing_seconds, close),
    ]
    async with AsyncExitStack() as stack:
        if settings.alertmanager:
            client = await stack.enter_async_context(HttpClient(settings.alertmanager))
            reconcile = partial(upkeep.reconcile, database, client)
            loops.append(background.every(_RECONCILE_SECONDS, reconcile))
        await stack.enter_async_context(background.running(*loops))
        yield
