"""Takes entries from the outbox to where they go: claim, send, record."""

import asyncio
import logging
from collections import deque
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from incidents import schedule
from incidents.alerts.alert import Severity
from incidents.storage.database import TROUBLE, Connection, Database
from incidents.tables import incidents, outbox
from integrations.github.issues import (
    GitHubBusy,
    GitHubRefused,
    GitHubUnavailable,
    IssueSettings,
    file_once,
)
from integrations.jira import issues as jira
from integrations.jira.project import JiraRefused
from integrations.jira.settings import JiraSettings
from integrations.paging.pagerduty import (
    PagerDuty,
    PagerDutyBusy,
    PagerDutyRefused,
    PagerDutyUnavailable,
)
from integrations.paging.pagers import Pagers
from integrations.slack.client import Slack, SlackBusy, SlackRefused, SlackUnavailable
from messages.outbox.entries import OutboxEntry
from messages.outbox.sending import ImageNotReady, send
from messages.outbox.writes import (
    PAGERDUTY_LANES,
    STALE,
    WORTH_TELLING,
    Archive,
    Issue,
    Message,
    Page,
    PageStatus,
)

# A claim keeps other workers off an entry. It outlasts the sending, so a crash costs that long.
SENDING_SECONDS = 12
CLAIM = timedelta(seconds=SENDING_SECONDS + 3)
_AT_ONCE = 8
_TRIES_WITH_IMAGE, _TRIES_OF_AN_IMAGE_ALONE = 8, 20  # about 15 s, and 2 minutes
_PAGERDUTY_AT_ONCE = 3
_ROUTINE_EDITS_A_MINUTE = 42  # Slack allows 50, and the rest are kept for a SEV1

# Built once, since they run after every commit to the outbox.
_PENDING = outbox.alias()
_HEADS = sa.select(sa.func.min(_PENDING.c.id)).filter_by(state="pending")
_IS_NEXT_IN_ITS_LANE = sa.and_(
    outbox.c.id.in_(_HEADS.group_by(_PENDING.c.lane)),
    outbox.c.id.not_in(sa.bindparam("sending", expanding=True)),
    outbox.c.lane.startswith(PAGERDUTY_LANES).in_(sa.bindparam("kinds", expanding=True)),
)
_NEXT_DUE = sa.select(sa.func.min(outbox.c.not_before)).where(_IS_NEXT_IN_ITS_LANE)
_SEVERITY = sa.func.coalesce(incidents.c.severity, Severity.SEV4.value).label("severity")
_DUE = (
    sa.select(outbox, _SEVERITY)
    .outerjoin(incidents)
    .where(_IS_NEXT_IN_ITS_LANE, outbox.c.not_before <= sa.bindparam("now"))
    .order_by(_SEVERITY, outbox.c.id)
    .limit(sa.bindparam("most"))
)
_UPDATE = sa.update(outbox).where(outbox.c.id == sa.bindparam("entry"))

log = logging.getLogger(__name__)


class Courier:
    def __init__(
        self,
        database: Database,
        slack: Slack,
        pagerduty: PagerDuty | None = None,
        pagers: Pagers | None = None,
        issues: IssueSettings | None = None,
        jira_settings: JiraSettings | None = None,
    ) -> None:
        self._issues = issues
        self._jira = jira_settings
        self._database = database
        self._slack = slack
        self._sending: dict[int, asyncio.Task[None]] = {}
        self._pagerduty = pagerduty
        self._pagers = pagers or {}
        self._calling_pagerduty: set[int] = set()
        self._edited_at: deque[datetime] = deque(maxlen=_ROUTINE_EDITS_A_MINUTE)

    async def dispatch(self) -> datetime | None:
        """Starts what is due, and says when to look again."""
        now = datetime.now(UTC)
        kinds = [pages for pages in (True, False) if self._room_for(pages) > 0]
        async with self._database.read() as connection:
            next_due: datetime | None = await connection.scalar(
                _NEXT_DUE, {"kinds": kinds, "sending": [*self._sending]}
            )
        if next_due is None or next_due > now:
            return next_due
        async with self._database.write() as connection:
            claimed = await self._claim(connection, datetime.now(UTC))
        self._calling_pagerduty.update(entry.id for entry in claimed if entry.calls_pagerduty)
        for entry in claimed:
            self._sending[entry.id] = asyncio.create_task(self._deliver(entry))
        return None

    async def finish(self) -> None:
        """Lets calls that are under way end, so that a clean stop leaves nothing in doubt."""
        await asyncio.gather(*self._sending.values())

    async def _claim(self, connection: Connection, now: datetime) -> list[OutboxEntry]:
        entries = []
        for pages in (True, False):
            asked = {"kinds": [pages], "sending": [*self._sending], "now": now}
            rows = await connection.execute(_DUE, asked | {"most": self._room_for(pages)})
            for row in rows.mappings():
                entry = OutboxEntry.model_validate(row)
                if later := self._turn_to_edit(entry, row["severity"], now):
                    claim = {"not_before": later}
                else:
                    claim = {
                        "not_before": now + CLAIM,
                        "in_doubt_since": entry.in_doubt_since or now,
                    }
                    entries.append(entry)
                await connection.execute(_UPDATE, {"entry": entry.id, **claim})
        return entries

    def _room_for(self, pages: bool) -> int:
        """Apart, so that a Slack that hangs holds up no page, and a pager no card."""
        paging = len(self._calling_pagerduty)
        return _PAGERDUTY_AT_ONCE - paging if pages else _AT_ONCE - len(self._sending) + paging

    def _turn_to_edit(self, entry: OutboxEntry, severity: str, now: datetime) -> datetime | None:
        """None: now."""
        if not (isinstance(entry.write, Message) and entry.result) or severity == Severity.SEV1:
            return None
        is_spent = len(self._edited_at) == self._edited_at.maxlen
        if is_spent and (free_at := self._edited_at[0] + timedelta(minutes=1)) > now:
            return free_at
        self._edited_at.append(now)
        return None

    async def _deliver(self, entry: OutboxEntry) -> None:
        try:
            values = await self._attempt(entry)
            async with self._database.write() as connection:
                await _record(connection, entry, values)
        except Exception as error:
            # The claim runs out, and the entry is then tried as after a crash.
            log.error("Could not send %s", entry.name, exc_info=not isinstance(error, TROUBLE))
        finally:
            del self._sending[entry.id]
            self._calling_pagerduty.discard(entry.id)

    async def _send(self, entry: OutboxEntry) -> str | None:
        if not isinstance(issue := entry.write, Issue):
            return await send(self._slack, self._pagerduty, self._pagers, self._database, entry)
        content = (issue.title, issue.body, issue.owners)
        if issue.tracker == "Jira":
            if self._jira is None:
                raise JiraRefused("is no longer in the settings")
            doubt = (entry.nonce, entry.in_doubt_since)
            return await jira.file_once(self._jira, *content, issue.link, *doubt)
        if self._issues is None:
            raise GitHubRefused("is no longer in the settings")
        return await file_once(self._issues, *content, entry.nonce, entry.in_doubt_since)

    async def _attempt(self, entry: OutboxEntry) -> dict[str, Any]:
        """The row's new values."""
        settled = {"in_doubt_since": None, "failures": 0, **_wait(0)}
        not_tried = {"in_doubt_since": entry.in_doubt_since}
        failed_again = {"failures": entry.failures + 1}
        try:
            async with asyncio.timeout(SENDING_SECONDS):
                result = await self._send(entry)
        except (SlackBusy, PagerDutyBusy, GitHubBusy) as busy:
            return not_tried | _wait(busy.seconds)
        except jira.JiraBusy as busy:
            log.warning("Will try %s again: Jira %s", entry.name, busy)
            return not_tried | _wait(busy.seconds)
        except jira.NeverFiled:
            return settled
        except ImageNotReady:
            return not_tried | _until_its_image_is_ready(entry)
        except (
            SlackUnavailable,
            PagerDutyUnavailable,
            GitHubUnavailable,
            jira.JiraUnavailable,
            TimeoutError,
        ) as error:
            log.warning("Will try %s again: %s", entry.name, error)
            # The first pause lets a call that Slack is still working on show in its history.
            return failed_again | _wait(min(2 ** (min(entry.failures, 5) + 1), 30))
        except SlackRefused as refusal:
            if refusal.code != STALE:
                log.error("Slack refused %s: %s", entry.name, refusal)
            return settled | not_tried | {"state": "failed", "error": refusal.code}
        except PagerDutyRefused as refusal:
            log.error("Gave up %s: PagerDuty %s", entry.name, refusal)
            return settled | {"state": "failed", "error": str(refusal)}
        except (GitHubRefused, JiraRefused) as refusal:
            log.error("Gave up %s: the tracker %s", entry.name, refusal)
            return settled | not_tried | {"state": "failed", "error": str(refusal)}
        done = settled | {"state": "done", "result": result, "error": None}
        # Once a message has its place, a slow edit must not hold up the messages after it.
        return done | {"lane": entry.nonce} if isinstance(entry.write, Message) else done


def _until_its_image_is_ready(entry: OutboxEntry) -> dict[str, Any]:
    assert isinstance(entry.write, Message)
    words = entry.write.without(entry.write.images)
    if entry.failures < (_TRIES_WITH_IMAGE if words.blocks else _TRIES_OF_AN_IMAGE_ALONE):
        return {"failures": entry.failures + 1, **_wait(min(0.2 * 1.6**entry.failures, 10))}
    log.error("Slack would not take the graph of %s", entry.name)
    if words.blocks:
        return {"write": words.model_dump(mode="json"), **_wait(0)}
    return {"state": "failed", "error": "invalid_blocks", **_wait(0)}


def _wait(seconds: float) -> dict[str, Any]:
    return {"not_before": datetime.now(UTC) + timedelta(seconds=seconds)}


async def _record(connection: Connection, entry: OutboxEntry, values: dict[str, Any]) -> None:
    if write := values.pop("write", None):
        as_it_was = sa.update(outbox).filter_by(id=entry.id, version=entry.version)
        await connection.execute(as_it_was.values(write=write))
    if "state" in values:
        # If the entry was put again meanwhile, its new content is still to be sent.
        unchanged = outbox.c.version == entry.version
        values["state"] = sa.case((unchanged, values["state"]), else_="pending")
        is_a_state = isinstance(entry.write, Archive | Page) or entry.error is not None
        if values.get("result") != entry.result or values["error"] or is_a_state:
            await _show_again(connection, entry)
    failures = max(entry.failures, values.get("failures", 0))
    if isinstance(entry.write, PageStatus | Page) and failures >= WORTH_TELLING:
        await _show_again(connection, entry)
    await connection.execute(sa.update(outbox).filter_by(id=entry.id).values(values))


async def _show_again(connection: Connection, entry: OutboxEntry) -> None:
    if entry.incident_id is not None:
        await schedule.mark_for_sync(connection, entry.incident_id)
