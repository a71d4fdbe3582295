"""Who blocks whom. The session to blame is at the head of a queue, and waits for nobody."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from incidents.diagnosis.diagnosis import Blocker
from integrations.databases.server import Session, one_line, queries, span
from integrations.protocol.databases import BLOCKED, DatabaseFault

HELD_LONG = 5.0  # seconds. Shorter waits are how a busy database works
_AVOID = "Don't restart the database or the apps. Waiting queries go on once the lock is gone."


@dataclass(frozen=True)
class Queue:
    head: Session | None  # None: the server doesn't show who it is
    waiting: Sequence[Session]

    @property
    def longest(self) -> Session:
        return max(self.waiting, key=lambda each: each.seconds)

    @property
    def held_seconds(self) -> float:
        """At most. A lock may be held outside any transaction."""
        if self.head and self.head.transaction_seconds is not None:
            return self.head.transaction_seconds
        return max(self.longest.seconds, self.head.seconds if self.head else 0)

    @property
    def holds_up_clients(self) -> bool:
        """An index that is built concurrently waits for older transactions, and stops nobody."""
        return any(each.is_client and each.waits_for != "transaction" for each in self.waiting)

    @property
    def waits(self) -> str:
        count, longest = len(self.waiting), self.longest
        have = "has waited" if count == 1 else "have waited up to"
        kind = f"{'an' if longest.waits_for[:1] in 'aeiou' else 'a'} {longest.waits_for}"
        return f"{queries(count)} {have} {span(longest.seconds)} for {kind} lock"


def queues(sessions: Sequence[Session]) -> list[Queue]:
    """The longest first."""
    behind = defaultdict(list)
    for each in sessions:
        for holder in each.blocked_by:
            behind[holder].append(each)
    found = []
    for head in (each for each in sessions if each.id in behind and not each.waits_for):
        waiting: dict[int, Session] = {}
        ahead = [head.id]
        for holder in ahead:
            new = {each.id: each for each in behind.get(holder, ()) if each.id not in waiting}
            waiting |= new
            ahead += new
        found.append(Queue(head, list(waiting.values())))
    if not found and (unexplained := [each for each in sessions if each.waits_for]):
        found.append(Queue(None, unexplained))
    return sorted(found, key=lambda it: (-len(it.waiting), -it.held_seconds))


def faults(sessions: Sequence[Session], now: datetime) -> Iterator[DatabaseFault]:
    stuck = [it for it in queues(sessions) if it.held_seconds >= HELD_LONG and it.holds_up_clients]
    # Standbys wait on an advisory lock by design, to learn when their leader is gone.
    stuck.sort(key=lambda it: it.longest.waits_for == "advisory")
    for queue in stuck[:1]:
        certainty = 0.95 if len(queue.waiting) > 1 else 0.7
        if queue.longest.waits_for == "advisory" or queue.longest.seconds < 1:
            certainty = 0.6 if len(queue.waiting) > 2 else 0.3
        names = (name for each in queue.waiting for name in (each.application, each.user))
        fault = _named(queue, queue.head) if queue.head else _nameless(queue, sessions)
        yield fault.model_copy(
            update={
                "certainty": certainty,
                "not_before": now - timedelta(seconds=queue.held_seconds),
                "not_after": now - timedelta(seconds=queue.longest.seconds),
                "clients": tuple(dict.fromkeys(filter(None, names)))[:20],
            }
        )


def _named(queue: Queue, head: Session) -> DatabaseFault:
    where = f" from {head.host}" if head.host else ""
    return DatabaseFault(
        mode=BLOCKED,
        cause=f"is blocked by a lock that {head.name} holds",
        evidence=f"{queue.waits}. Session {head.id} has been {head.activity}",
        next_check=f"Find out whose job session {head.id}{where} is, and whether it can be rerun.",
        remedy=(
            f"End session {head.id}. If it is a migration, ask its owner first."
            if head.is_client
            else "It is the server's own worker. Let it finish, or stop what queues behind it."
        ),
        avoid=_AVOID,
        blocker=Blocker(id=head.id, mark=head.mark) if head.is_client else None,
    )


def _nameless(queue: Queue, sessions: Sequence[Session]) -> DatabaseFault:
    """A guess is worth telling, but never worth ending a session for."""
    older = [
        each
        for each in sessions
        if not each.waits_for and (each.transaction_seconds or 0) >= queue.longest.seconds
    ]
    oldest = max(older, key=lambda each: each.transaction_seconds or 0, default=None)
    guess = (
        f"Look first at {oldest.name}, whose transaction is older than the waits. "
        if oldest
        else ""
    )
    return DatabaseFault(
        mode=BLOCKED,
        cause="is blocked by a lock, and doesn't show who holds it",
        evidence=f"{queue.waits}, such as {one_line(queue.longest.statement, 120)}",
        next_check=f"{guess}Look for a migration, a backup or a prepared transaction.",
        remedy="End the session that holds the lock. If it is a migration, ask its owner first.",
        avoid=_AVOID,
    )


def lines(sessions: Sequence[Session]) -> Iterator[str]:
    found = queues(sessions)
    if not found:
        yield "No session waits for a lock"
    for queue in found[:3]:
        head = queue.head
        holder = f"{head.name}, which has been {head.activity}" if head else "an unseen holder"
        yield f"{queue.waits}, behind {holder}"
        for each in sorted(queue.waiting, key=lambda it: -it.seconds)[:3]:
            yield f"Waiting: {each.name}, {each.activity}"
