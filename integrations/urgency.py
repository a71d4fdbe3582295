"""Who is waiting for a read, which decides its place in a source's queue."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from enum import IntEnum
from typing import Any, Generic, TypeVar

from incidents.alerts.alert import Severity
from integrations.protocol.questions import Question
from integrations.protocol.source import Answer, Reader, Source

T = TypeVar("T")


class Urgency(IntEnum):
    """Sorts with the most urgent first. Someone awaits a first wave, or an answer."""

    SEV1_AWAITED = 1
    SEV1_LATER = 2
    SEV2_AWAITED = 3
    SEV2_LATER = 4
    SEV3_AWAITED = 5  # and whatever a person asks outside an incident
    SEV3_LATER = 6
    SEV4_AWAITED = 7
    SEV4_LATER = 8
    WATCH = 9
    BACKGROUND = 10

    @classmethod
    def at(cls, severity: Severity, *, is_awaited: bool) -> "Urgency":
        return cls[f"{severity}_{'AWAITED' if is_awaited else 'LATER'}"]

    @property
    def is_awaited(self) -> bool:
        return self.name.endswith("AWAITED")


class Demand:
    """One piece of work's claim. Of two as urgent, the older is served, and so done, first."""

    def __init__(self, urgency: Urgency, since: float | None = None) -> None:
        self.rank = (urgency, time.monotonic() if since is None else since)
        self._awaited: list[Demand] = []

    @property
    def urgency(self) -> Urgency:
        return self.rank[0]

    def wait_for(self, other: "Demand") -> None:
        """What an urgent read waits for is urgent too."""
        self._awaited.append(other)
        other._raise_to(self.rank)

    def _raise_to(self, rank: tuple[Urgency, float]) -> None:
        if rank < self.rank:
            self.rank = rank
            for other in self._awaited:
                other._raise_to(rank)


_DEMAND: ContextVar[Demand | None] = ContextVar("demand", default=None)


def current() -> Demand:
    return _DEMAND.get() or Demand(Urgency.SEV3_AWAITED)


def of(urgency: Urgency) -> AbstractContextManager[None]:
    """For the reads inside the block, and those of the tasks that it starts."""
    return _demanded(Demand(urgency))


def urged(source: Source, demand: Demand) -> Source:
    async def ask(read: Reader, question: Question[Any]) -> Answer[Any]:
        with _demanded(demand):
            return await read(question)

    return source.wrapped(ask)


@contextmanager
def _demanded(demand: Demand) -> Iterator[None]:
    previous = _DEMAND.set(demand)
    try:
        yield
    finally:
        _DEMAND.reset(previous)


class SharedRead(Generic[T]):
    """One read for several askers, as urgent as the most urgent of them."""

    def __init__(self, read: Callable[[], Awaitable[T]]) -> None:
        self._demand = Demand(*current().rank)
        self._askers = 0
        self.is_abandoned = False
        with _demanded(self._demand):
            self.task = asyncio.ensure_future(read())
        # Nobody may be waiting when it fails.
        self.task.add_done_callback(lambda done: done.cancelled() or done.exception())

    async def result(self, *, or_abandon: bool = True) -> T:
        """With `or_abandon`, the read ends when its last asker stops waiting."""
        if not self.task.done():
            current().wait_for(self._demand)
        self._askers += 1
        try:
            return await asyncio.shield(self.task)
        finally:
            self._askers -= 1
            if or_abandon and not self._askers:
                self.is_abandoned = self.task.cancel()

    @property
    def is_under_way(self) -> bool:
        return not (self.is_abandoned or self.task.done())
