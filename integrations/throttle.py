"""The queue before a source, in which the most urgent read goes first and none waits for ever."""

import asyncio
import math
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from contextvars import ContextVar

from integrations import urgency
from integrations.budget import Budget
from integrations.urgency import Demand, Urgency

LESS_URGENT_GET_ONE_TURN_IN = 8

_Grant = asyncio.Future[tuple[Urgency, float]]  # as what, and when


class Throttle:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.delay: Callable[[Urgency, Counter[Urgency]], float] = budget.delay
        self.running: Counter[Urgency] = Counter()
        self.waiting: dict[_Grant, Demand] = {}  # the longest waiting first
        self.wait_seconds = 0.0
        self._passed_over = 0
        self._timer: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        loop = asyncio.get_running_loop()
        granted: _Grant = loop.create_future()
        self.waiting[granted] = urgency.current()
        came, began, is_answered = loop.time(), math.inf, False
        try:
            self.admit()
            await granted
            began = loop.time()
            yield
            is_answered = True
        finally:
            began = min(began, now := loop.time())
            self.wait_seconds += began - came
            if self.waiting.pop(granted, None) is None:
                level, started_at = granted.result()
                self.running -= Counter([level])
                self.budget.end(started_at, now - began, is_answered=is_answered)
            self.admit()

    def admit(self) -> None:
        if self._timer:
            self._timer.cancel()
        self.budget.share.review()
        while queue := [each for each in self.waiting if not each.cancelled()]:
            chosen = min(queue, key=lambda each: self.waiting[each].rank)
            highest = self.waiting[chosen].urgency
            if (seconds := self.delay(highest, self.running)) > 0:
                if seconds < math.inf:
                    self._timer = chosen.get_loop().call_later(seconds, self.admit)
                return
            passed = next((each for each in queue if self.waiting[each].urgency > highest), None)
            self._passed_over = self._passed_over + 1 if passed else 0
            if passed and self._passed_over >= LESS_URGENT_GET_ONE_TURN_IN:
                chosen, self._passed_over = passed, 0
            level = self.waiting.pop(chosen).urgency
            self.running[level] += 1
            chosen.set_result((level, self.budget.start()))


Turn = Callable[[], AbstractAsyncContextManager[None]]

# One question may take several requests, and it is requests that a server feels.
REQUEST_TURN: ContextVar[Turn] = ContextVar("request_turn", default=nullcontext)


def request_turn() -> AbstractAsyncContextManager[None]:
    """A client holds this around each request, for the source whose question it is answering.
    Where a client doesn't, each question counts as one request."""
    return REQUEST_TURN.get()()
