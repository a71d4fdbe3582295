"""How much work one worker may give a source.

Work is the time that requests take, so a source that slows is sent fewer. The budget pays for a
few requests at once without end. What is not spent is saved up, and pays for a short burst.
"""

import asyncio
import math
from bisect import bisect_right
from collections import deque
from collections.abc import Collection

from integrations.shares import Part, Share
from integrations.urgency import Urgency

STEADY_SHARE = 1 / 4  # of the concurrency
BURST_SECONDS = 0.5  # of work that can be saved up, for each request of the concurrency
LONGEST_ROUND_TRIP = 0.25  # up to this much of a request is taken to be the network's time
SLOW_SECONDS, SLOW_TIMES_USUAL = 5.0, 4  # a request that passes both is a sign of strain
STUCK_SECONDS = 2.0  # with SLOW_TIMES_USUAL: from then on, an awaited read may pass it
LEAST_PACE = 1 / 8
RECOVERY_SECONDS = 10.0  # in which the pace doubles again
LONGEST_REST = 1.0


class Budget:
    def __init__(self, concurrency: int, per_second: int, share: Share) -> None:
        self._concurrency, self._per_second, self.share = concurrency, per_second, share
        self._settled_at = -math.inf
        self._saved = 0.0
        self._running: list[float] = []  # when each began
        self._starts: deque[float] = deque(maxlen=per_second)
        self._round_trip = LONGEST_ROUND_TRIP
        self._usual_seconds = math.inf
        self._pace, self._backed_off_at = 1.0, -math.inf
        self._rests_until = 0.0
        self.requests, self.answers, self.back_offs, self.work_seconds = 0, 0, 0, 0.0

    @property
    def ceiling(self) -> int:
        return max(int(round(self._concurrency * self.share.size.at_once, 3)), 1)

    @property
    def in_use(self) -> Part:
        starts = self._starts
        lately = len(starts) - bisect_right(starts, asyncio.get_running_loop().time() - 1)
        return Part(len(self._running) / self._concurrency, lately / self._per_second)

    @property
    def left(self) -> float:
        """The share of the savings."""
        self._settle()
        return self._saved / self._most_saved

    def allowed(self, is_awaited: bool = True) -> float:
        """How many requests may run at once. Half of the savings are kept for awaited reads."""
        self._settle()
        spare = self._saved - (0 if is_awaited else self._most_saved / 2)
        return min(self._steady + max(spare, 0) / BURST_SECONDS, self.ceiling)

    def delay(self, urgency: Urgency, running: Collection[Urgency]) -> float:
        """The seconds until a request may start: infinite if another must end first."""
        has_room = len(self._running) < max(int(self.allowed(urgency.is_awaited)), 1)
        if len(self._running) >= self.ceiling:
            return math.inf
        # Slow reads that matter less must not shut it out, nor a few that hang.
        if has_room or all(urgency < each for each in running):
            room_at = 0.0
        elif urgency.is_awaited and len(self._running) + 1 < self.ceiling:  # one is kept for worse
            stuck_after = max(STUCK_SECONDS, SLOW_TIMES_USUAL * self._usual_seconds) / self._pace
            room_at = self._running[-1] + stuck_after
        else:
            return math.inf
        most = max(int(round(self._per_second * self._pace * self.share.size.per_second, 3)), 1)
        second_ends = self._starts[-most] + 1 if len(self._starts) >= most else 0
        rests_until = self._rests_until if self.allowed() < 1 else 0  # its share may have grown
        return max(room_at, second_ends, rests_until) - self._settled_at

    def start(self) -> float:
        self._starts.append(now := self._settle())
        self._running.append(now)
        self.requests += 1
        return now

    def end(self, started_at: float, seconds: float, *, is_answered: bool) -> None:
        now = self._settle()
        self._running.remove(started_at)
        if seconds > max(SLOW_SECONDS, SLOW_TIMES_USUAL * self._usual_seconds):
            self.back_off()
        if is_answered:
            self.answers += 1
            self._round_trip = min(self._round_trip, seconds)
            usual = self._usual_seconds
            self._usual_seconds = seconds if usual == math.inf else 0.95 * usual + 0.05 * seconds
        work = max(seconds - self._round_trip, 0)
        self.work_seconds += work
        self._saved = min(self._saved + seconds - work, self._most_saved)
        if (allowed := self.allowed()) < 1:
            self._rests_until = now + min(work * (1 / allowed - 1), LONGEST_REST)

    def back_off(self) -> None:
        """Requests that fail together are one sign of strain."""
        now = self._settle()
        if now - self._backed_off_at >= 1:
            self._pace, self._backed_off_at = max(self._pace / 2, LEAST_PACE), now
            self._saved = 0.0
            self.back_offs += 1

    @property
    def _steady(self) -> float:
        return max(self._concurrency * STEADY_SHARE, 1) * self._pace * self.share.size.at_once

    @property
    def _most_saved(self) -> float:
        """Savings are never lent, or each worker in turn could spend the same burst."""
        return self._concurrency * BURST_SECONDS * self.share.equal

    def _settle(self) -> float:
        """Requests are paid for as they run, so that one which hangs counts before it ends."""
        now = asyncio.get_running_loop().time()
        passed, self._settled_at = now - self._settled_at, now
        self._pace = min(self._pace * 2 ** min(passed / RECOVERY_SECONDS, 10), 1.0)
        saved = self._saved + (self._steady - len(self._running)) * passed
        self._saved = min(max(saved, 0.0), self._most_saved if self._pace == 1 else 0.0)
        return now
