"""Starts the workflows that are due, from committed rows, so that a crash strands nothing."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Collection, Coroutine
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, SetWorkflowID

from incidents import incident as incident_store
from incidents import tables
from incidents.alerts.alert import Severity
from incidents.comms import chat, threads
from incidents.incident import Incident
from incidents.intake import storms
from incidents.storage.database import Connection, Database
from incidents.tables import incidents
from response.context import ResponseContext
from response.diagnosis.conversation import Answers
from response.diagnosis.model_waves import Deliberations
from response.diagnosis.thread_answers import ThreadAnswers
from response.diagnosis.waves import Waves
from response.runtime.workers import Workers

_SECONDS_BETWEEN_STARTS = 0.1
_SECONDS_AFTER_FAILURE = 30
# Later waves wait long for slow sources, and must leave room for a new incident's first.
_WAVES_AT_ONCE = 8
_LATER_WAVES_AT_ONCE = 4
_KEPT_FOR_A_SEV1 = 2
_PAUSE_IN_A_STORM = timedelta(minutes=2)
_BETWEEN_WARNINGS_IN_A_STORM = timedelta(seconds=3)
_DELIBERATIONS_AT_ONCE = 4
_ANSWERS_AT_ONCE = 4
_THREAD_ANSWERS_AT_ONCE = 2  # each may be a whole investigation
# Built once, since they are asked after most commits, and usually find nothing.
_WANT_A_WAVE = sa.select(incidents.c.id).where(incidents.c.wave_due_at <= sa.bindparam("now"))
_WANT_REASONING = sa.select(incidents.c.id).where(incidents.c.reasoning_due_at.is_not(None))

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Due:
    incident_id: int  # or the id of a question outside any incident
    workflow_id: str  # the same until the work is done, so that it runs once
    workflow: Callable[..., Coroutine[Any, Any, None]]
    arguments: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Turn:
    """Which incidents this worker may start one kind of work on."""

    workers: Workers
    busy: Collection[int]

    def allows(self, incident_id: sa.ColumnElement[int]) -> sa.ColumnElement[bool]:
        return self.workers.is_ours(incident_id) & incident_id.not_in(self.busy)


Finder = Callable[[Connection, Turn], Awaitable[Due | None]]


class Scheduler:
    """Runs one kind of workflow, one at a time for each incident."""

    def __init__(
        self, database: Database, workers: Workers, find: Finder, at_once: int, table: sa.Table
    ) -> None:
        """`table` holds the rows that make its work due."""
        self.table = table
        self._database = database
        self._workers = workers
        self._done: deque[str] = deque(maxlen=100)
        self._find = find
        self._at_once = at_once
        self._running: dict[int, asyncio.Task[None]] = {}
        self._failures: Counter[str] = Counter()

    async def start_one(self) -> datetime | None:
        """Says when to look again."""
        if len(self._running) >= self._at_once:
            return None
        async with self._database.read() as connection:
            due = await self._find(connection, Turn(self._workers, set(self._running)))
        if due is None:
            return None
        if due.workflow_id in self._done:
            # DBOS remembers it as done and our rows don't, as after a backup is restored.
            self._failures[due.workflow_id] += 1
        self._running[due.incident_id] = asyncio.create_task(self._see_through(due))
        await asyncio.sleep(_SECONDS_BETWEEN_STARTS)
        return datetime.now(UTC)

    async def stop(self) -> None:
        """DBOS takes up unfinished workflows at the next start."""
        for task in self._running.values():
            task.cancel()
        await asyncio.gather(*self._running.values(), return_exceptions=True)

    async def _see_through(self, due: Due) -> None:
        try:
            # DBOS never runs a failed workflow's id again.
            with SetWorkflowID(f"{due.workflow_id}-{self._failures[due.workflow_id]}"):
                handle = await DBOS.start_workflow_async(
                    due.workflow, due.incident_id, *due.arguments
                )
            await handle.get_result()
            self._done.append(due.workflow_id)
        except Exception:
            log.exception("The workflow %s failed", due.workflow_id)
            self._failures[due.workflow_id] += 1
            await asyncio.sleep(_SECONDS_AFTER_FAILURE)
        finally:
            del self._running[due.incident_id]


def schedulers(context: ResponseContext, workers: Workers) -> list[Scheduler]:
    """This also registers the workflows, which must happen before DBOS launches."""
    questions = tables.comms.questions
    return [
        Scheduler(context.database, workers, find, at_once, table)
        for find, at_once, table in (
            (partial(_wave, Waves(context)), _WAVES_AT_ONCE, incidents),
            (partial(_deliberation, Deliberations(context)), _DELIBERATIONS_AT_ONCE, incidents),
            (partial(_answer, Answers(context)), _ANSWERS_AT_ONCE, tables.chat),
            (partial(_thread_answer, ThreadAnswers(context)), _THREAD_ANSWERS_AT_ONCE, questions),
        )
    ]


async def _wave(waves: Waves, connection: Connection, turn: Turn) -> Due | None:
    now = datetime.now(UTC)
    if set(await connection.scalars(_WANT_A_WAVE, {"now": now})).issubset(turn.busy):
        return None
    due = (incidents.c.wave_due_at <= now, turn.allows(incidents.c.id))
    found = await incident_store.most_severe(connection, *due, incidents.c.waves == 0, limit=1)
    # In a storm, each incident gets a new alert every moment, and the sources are under strain.
    in_a_storm = await storms.one_rages(connection, now)
    if not found and len(turn.busy) < _LATER_WAVES_AT_ONCE:
        is_rested = incidents.c.last_wave_at <= now - _PAUSE_IN_A_STORM
        may_run = is_rested | (incidents.c.severity == Severity.SEV1) if in_a_storm else sa.true()
        found = await incident_store.most_severe(
            connection, *due, may_run, limit=1, then=[incidents.c.wave_due_at]
        )
    for incident in found:
        if await _must_wait(connection, incident, turn, in_a_storm, now):
            return None
        number = incident.schedule.waves + 1
        name = f"wave-{incident.id}-{number}-{incident.opened_at.timestamp()}"
        return Due(incident.id, name, waves.run, (number,))
    return None


async def _must_wait(
    connection: Connection, incident: Incident, turn: Turn, in_a_storm: bool, now: datetime
) -> bool:
    if incident.severity is Severity.SEV1:
        return False
    if not in_a_storm:
        return len(turn.busy) >= _WAVES_AT_ONCE - _KEPT_FOR_A_SEV1
    if turn.busy or incident.severity is Severity.SEV2:
        return bool(turn.busy)
    was_just_now = sa.or_(
        incidents.c.last_wave_at > now - _BETWEEN_WARNINGS_IN_A_STORM,
        incidents.c.opened_at > now - _BETWEEN_WARNINGS_IN_A_STORM,
    )
    return bool(
        await incident_store.find(connection, incidents.c.status == "open", was_just_now, limit=1)
    )


async def _deliberation(
    deliberations: Deliberations, connection: Connection, turn: Turn
) -> Due | None:
    if set(await connection.scalars(_WANT_REASONING)).issubset(turn.busy):
        return None
    due = (incidents.c.reasoning_due_at.is_not(None), turn.allows(incidents.c.id))
    for incident in await incident_store.most_severe(connection, *due, limit=1):
        name = f"deliberation-{incident.id}-{incident.schedule.reasoning_due_at:%Y%m%d%H%M%S%f}"
        return Due(incident.id, name, deliberations.run)
    return None


async def _answer(answers: Answers, connection: Connection, turn: Turn) -> Due | None:
    is_free = turn.allows(tables.chat.c.incident_id)
    for remark in await chat.find(connection, chat.IS_UNANSWERED, is_free, limit=1):
        name = f"answer-{remark.incident_id}-{remark.ts}"
        return Due(remark.incident_id, name, answers.run, (remark.ts,))
    return None


async def _thread_answer(answers: ThreadAnswers, connection: Connection, turn: Turn) -> Due | None:
    question = await threads.next_to_answer(connection, turn.allows(tables.comms.questions.c.id))
    if question is None:
        return None
    return Due(question.id, f"question-{question.id}-{question.ts}", answers.run)
