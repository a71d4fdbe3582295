"""How the workers divide a source's budget: equally, until one has a more severe incident.

Each tells the others how urgent its waiting reads are, and how much it holds. One grows only into
what the others have let go, so a claim that is late or lost leaves the shares equal.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import NamedTuple, Protocol

from pydantic import ValidationError

from incidents.values.record import Record
from integrations.urgency import Urgency

_NO_CLAIM = Urgency.WATCH  # what no incident waits for is not worth taking a share away for
_LINGER_SECONDS = 0.5  # a wave pauses between its rounds of reads
_REVIEW_SECONDS = 0.25
_REPEAT_SECONDS, _BELIEVED_SECONDS = 1.5, 5.0


class Part(NamedTuple):
    """Of a source's two limits, each from 0 to 1."""

    at_once: float
    per_second: float


class Claim(Record):
    worker: str
    source: str
    urgency: Urgency
    held: Part


class Queue(Protocol):
    def urgencies(self) -> Collection[Urgency]:
        """Of the reads that wait. One that is running needs no more."""

    def in_use(self) -> Part: ...

    def admit(self) -> None: ...


class Share:
    """One worker's part of one source's budget."""

    def __init__(self, shares: "Shares", source: str, concurrency: int, queue: Queue) -> None:
        self._shares, self._source, self._concurrency = shares, source, concurrency
        self.queue = queue
        self.heard: dict[str, tuple[Claim, float]] = {}
        self._wanted_at: dict[Urgency, float] = {}
        self.size = Part(self.equal, self.equal)
        self.claim = self._unless_it_says(shares.worker)

    @property
    def equal(self) -> float:
        return 1 / (1 + len(self._shares.others()))

    def review(self) -> None:
        if not (names := self._shares.others()):
            self.size = Part(1.0, 1.0)
            return
        now = asyncio.get_running_loop().time()
        self._wanted_at |= dict.fromkeys(self.queue.urgencies(), now)
        lately = (each for each, at in self._wanted_at.items() if now - at < _LINGER_SECONDS)
        ours = min([_NO_CLAIM, *lately])
        self.heard = {
            name: it for name, it in self.heard.items() if now - it[1] < _BELIEVED_SECONDS
        }
        others = [
            self.heard[it][0] if it in self.heard else self._unless_it_says(it) for it in names
        ]
        # Each keeps one request, so that none starves, and a new incident starts at once.
        least = min(1 / self._concurrency, self.equal)
        peers = sum(each.urgency == ours for each in others)
        due = (1 - least * (len(others) - peers)) / (1 + peers)
        if any(each.urgency < ours for each in others):
            due = least
        taken = map(sum, zip(*(each.held for each in others), strict=True))
        # Or a rounding error would be news, and be told back and forth for ever.
        room = (due if 1 - each > due - 1e-6 else max(round(1 - each, 6), least) for each in taken)
        self.size = Part(*room)
        # What it has let go is still held until its requests have ended, or are a second old.
        held = Part(*map(max, self.size, map(min, self.queue.in_use(), self.claim.held)))
        if (ours, held) != (self.claim.urgency, self.claim.held):
            self.claim = self.claim.model_copy(update={"urgency": ours, "held": held})
            self._shares.changed.set()

    @property
    def goes_without_saying(self) -> bool:
        return self.claim.urgency == _NO_CLAIM and all(
            math.isclose(each, self.equal) for each in self.claim.held
        )

    def _unless_it_says(self, worker: str) -> Claim:
        held = Part(self.equal, self.equal)
        return Claim(worker=worker, source=self._source, urgency=_NO_CLAIM, held=held)


class Shares:
    """Those of one worker. `others` names the rest that are alive."""

    def __init__(self, worker: str = "", others: Callable[[], Collection[str]] = tuple) -> None:
        self.worker, self.others = worker, others
        self.changed = asyncio.Event()
        self._of: dict[str, Share] = {}

    def of(self, source: str, concurrency: int, queue: Queue) -> Share:
        self._of[source] = Share(self, source, concurrency, queue)
        return self._of[source]

    def hear(self, text: str) -> None:
        with suppress(ValidationError):  # a newer release may speak otherwise
            claim = Claim.model_validate_json(text)
            if claim.worker != self.worker and (share := self._of.get(claim.source)):
                share.heard[claim.worker] = (claim, asyncio.get_running_loop().time())
                share.queue.admit()

    async def keep_telling(self, tell: Callable[[str], Awaitable[None]]) -> None:
        clock = asyncio.get_running_loop().time
        told: dict[str, tuple[Claim, float]] = {}
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_REVIEW_SECONDS):
                    await self.changed.wait()
            for share in self._of.values():
                share.queue.admit()  # claims fade, and workers come and go
            self.changed.clear()
            for source, share in list(self._of.items()) if self.others() else ():
                last, at = told.get(source, (None, -math.inf))
                is_fading = clock() - at > _REPEAT_SECONDS and not share.goes_without_saying
                if share.claim != last or is_fading:
                    told[source] = (share.claim, clock())
                    await tell(share.claim.model_dump_json())
