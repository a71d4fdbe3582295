"""The loops that keep the bot going: those of every worker, and those of the leader alone."""

from collections.abc import Coroutine, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from backtests.record import keeping
from bot import wiring
from bot.settings import Settings
from handlers.slack.kit import Kit
from handlers.web import Readiness
from incidents.intake import Intake
from integrations.http import HttpClient
from messages.outbox.courier import Courier
from response import acting, dead_man, durability, mapping, showing, upkeep
from response.background import after_each_commit, every
from response.crew import Crew
from response.feedback import listening
from response.fixing import Fixer
from response.memory import digests, onboarding
from response.review import reviewing
from response.rollouts import Watcher
from response.starting import Starter

Loops = Iterator[Coroutine[Any, Any, None]]

_MAP_SECONDS = 300
_MAP_SECONDS_AT_FIRST = (5, 10, 15, 30, 60)  # a source may start together with us
_HOUR = 3600


@dataclass(frozen=True)
class Duties:
    kit: Kit
    settings: Settings
    intake: Intake
    crew: Crew
    courier: Courier
    starters: Sequence[Starter]
    readiness: Readiness
    slack_url: str
    alertmanager: HttpClient | None

    def of_every_worker(self) -> Loops:
        for starter in self.starters:
            yield after_each_commit(self.kit.database, starter.start_one, spacing=0.25)
        yield after_each_commit(self.kit.database, self.intake.catch_up)
        yield every(_MAP_SECONDS, self._refresh_the_map, _MAP_SECONDS_AT_FIRST)
        yield self.crew.lead(
            lambda: [*self._telling(), *self._acting(), *self._watching(), *self._tidying()]
        )

    async def _refresh_the_map(self) -> None:
        database, sources = self.kit.database, self.kit.desk.sources
        await mapping.state_settings(database, self.settings.services, sources)
        await mapping.refresh(database, sources)
        if self.crew.leads:
            await onboarding.onboard_the_new(database, sources)

    def _telling(self) -> Loops:
        kit, settings = self.kit, self.settings
        shown_with = showing.ShowingSettings(
            slack=settings.slack,
            pagerduty=settings.pagerduty,
            owners=settings.alerts.owners,
            routes=settings.alerts.routes,
            heads_ups=settings.heads_ups,
            actions=settings.actions,
            slack_url=self.slack_url,
            files_issues=settings.github_issues is not None,
            timezone=settings.timezone,
            public_url=settings.public_url,
        )
        show = partial(showing.show_what_changed, kit.database, shown_with)
        yield after_each_commit(kit.database, show, spacing=0.3)
        yield after_each_commit(kit.database, self.courier.dispatch)
        yield every(2, partial(digests.post, kit.database, settings.slack.announce_channel))
        if beat := settings.heartbeat:
            send = partial(dead_man.beat, beat, kit.database, self.readiness.values())
            yield every(beat.every.total_seconds(), send)

    def _acting(self) -> Loops:
        kit, settings = self.kit, self.settings
        yield after_each_commit(kit.database, partial(acting.stage_what_is_new, kit.guard), 0.4)
        yield after_each_commit(kit.database, kit.guard.follow, 0.4)
        yield every(1, partial(acting.call_about_the_unanswered, kit.guard))
        fixer = Fixer(kit.desk, kit.guard, settings.code_sources, settings.redact)
        yield every(2, fixer.offer_what_is_due)

    def _watching(self) -> Loops:
        desk, settings = self.kit.desk, self.settings
        rollouts, feedback = settings.rollouts, settings.feedback
        watcher = Watcher(desk, rollouts, settings.alerts)
        yield every(1, watcher.look)
        if rollouts.watch:
            polled = tuple(settings.cluster_sources) if rollouts.poll is None else rollouts.poll
            yield every(30, partial(watcher.poll, polled))
        yield every(3, partial(listening.listen, desk.database, feedback, settings.alerts))
        if desk.model and feedback.send_to_model:
            yield every(
                20, partial(listening.have_the_model_read, desk.database, feedback, desk.model)
            )
        if self.alertmanager:
            yield every(30, partial(upkeep.reconcile, desk.database, self.alertmanager))

    def _tidying(self) -> Loops:
        kit, settings = self.kit, self.settings
        cases = wiring.cases_folder(kit.database)
        # Often enough that a short quiet period is kept to within a tenth.
        closing_seconds = min(max(settings.alerts.quiet_period.total_seconds() / 10, 0.25), 10)
        yield every(
            closing_seconds, partial(upkeep.close_what_is_over, kit.database, settings.alerts)
        )
        yield every(1, partial(self.crew.take_over, durability.recover))
        yield every(
            1, partial(reviewing.review_what_is_due, kit.desk, kit.directory, self.slack_url)
        )
        yield every(1, partial(keeping.keep_what_is_due, kit.desk, cases))
        yield every(
            _HOUR, partial(upkeep.forget_what_is_old, kit.database, settings.retention, cases)
        )
        yield every(_HOUR, durability.forget_old_workflows)
