"""Holds a source's questions and requests to its limits of time, load and size."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from pydantic import Field

from incidents.values.duration import Duration
from incidents.values.record import SettingsModel
from integrations.budget import Budget
from integrations.http import StatusError
from integrations.protocol.questions import Question
from integrations.protocol.source import Answer, Reader, SourceError, Usage
from integrations.shares import Part, Shares
from integrations.throttle import REQUEST_TURN, Throttle
from integrations.urgency import Urgency

_OVERLOADED = (429, 503, 504)


class SourceLimits(SettingsModel):
    deadline: Duration = Field(default=timedelta(seconds=20), gt=timedelta(0))
    concurrency: int = Field(default=8, ge=1, le=1000)
    per_second: int = Field(default=100, ge=1, le=10_000)
    max_records: int = Field(default=200_000, ge=1)


class _Deadline:
    """Stands still while a request is in our own queue, which is no fault of the source's."""

    def __init__(self, timeout: asyncio.Timeout) -> None:
        self.timeout: asyncio.Timeout | None = timeout  # a request may outlive its question
        self._waiting, self._left = 0, 0.0

    @contextmanager
    def paused(self) -> Iterator[None]:
        clock = asyncio.get_running_loop().time
        if self.timeout and not self.timeout.expired() and (when := self.timeout.when()):
            self._left = when - clock()
            self.timeout.reschedule(None)
        self._waiting += 1
        try:
            yield
        finally:
            self._waiting -= 1
            if self.timeout and not (self._waiting or self.timeout.expired()):
                self.timeout.reschedule(clock() + self._left)


class Limiter:
    """The budget is spent on questions, until the source's client first tells of a request."""

    def __init__(self, source: str, limits: SourceLimits, shares: Shares) -> None:
        self._limits = limits
        share = shares.of(source, limits.concurrency, self)
        self._questions, self._requests = (
            Throttle(Budget(limits.concurrency, limits.per_second, share)) for _ in range(2)
        )
        self._metered = self._questions

    async def take_turns(self, read: Reader, question: Question[Any]) -> Answer[Any]:
        async with self._questions.turn():
            return await read(question)

    async def bound(self, read: Reader, question: Question[Any]) -> Answer[Any]:
        seconds = self._limits.deadline.total_seconds()
        deadline = _Deadline(timeout := asyncio.timeout(seconds))
        previous = REQUEST_TURN.set(partial(self._request_turn, deadline))
        try:
            async with timeout:
                answer = await read(question)
        except TimeoutError:
            self._metered.budget.back_off()
            raise SourceError(f"did not answer within its deadline of {seconds:g} s") from None
        except StatusError as error:
            if error.status in _OVERLOADED:
                self._metered.budget.back_off()
            raise
        finally:
            deadline.timeout = None
            REQUEST_TURN.reset(previous)
        if len(answer.records) <= self._limits.max_records:
            return answer
        return replace(answer, records=answer.records[: self._limits.max_records], partial=True)

    def urgencies(self) -> list[Urgency]:
        waiting = (*self._questions.waiting.values(), *self._requests.waiting.values())
        return [each.urgency for each in waiting]

    def in_use(self) -> Part:
        return self._metered.budget.in_use

    def admit(self) -> None:
        self._requests.admit()
        self._questions.admit()

    def usage(self) -> Usage:
        budget, throttles = self._metered.budget, (self._questions, self._requests)
        return Usage(
            requests=budget.requests,
            answers=budget.answers,
            work_seconds=budget.work_seconds,
            wait_seconds=sum(each.wait_seconds for each in throttles),
            back_offs=budget.back_offs,
            running=self._metered.running.total(),
            waiting=sum(len(each.waiting) for each in throttles),
            allowed=budget.allowed(),
            budget_left=budget.left,
            share=budget.share.size.at_once,
        )

    @asynccontextmanager
    async def _request_turn(self, deadline: _Deadline) -> AsyncIterator[None]:
        if self._metered is self._questions:
            self._metered, self._questions.delay = self._requests, self._until_few_are_ahead
            self._questions.admit()
        async with AsyncExitStack() as stack:
            with deadline.paused():
                await stack.enter_async_context(self._requests.turn())
            yield

    def _until_few_are_ahead(self, urgency: Urgency, running: Counter[Urgency]) -> float:
        """A question never waits for less urgent ones, whose requests may be far from a turn."""
        ahead = sum(count for each, count in running.items() if each <= urgency)
        return 0 if ahead < self._requests.budget.ceiling else math.inf
