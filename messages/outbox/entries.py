"""The outbox's rows."""

import secrets
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, Self

import sqlalchemy as sa

from incidents.storage.database import Connection
from incidents.tables import outbox
from incidents.values.record import Moment, Record
from messages.outbox.writes import Deletion, Message, OnCall, Page, PageNote, PageStatus, Write

_LATE = timedelta(minutes=10)

_INSERT = sa.insert(outbox).returning(outbox)
_UPDATE = sa.update(outbox).where(outbox.c.id == sa.bindparam("entry")).returning(outbox)


class OutboxEntry(Record):
    id: int
    incident_id: int | None
    key: str
    nonce: str  # travels with a message, so that we can recognise it in Slack after a crash
    write: Write
    version: int
    state: Literal["pending", "done", "failed"]
    failures: int
    in_doubt_since: Moment | None  # when a call began whose outcome we never learned
    result: str | None
    error: str | None
    put_at: Moment | None = None
    question_id: int | None = None

    @property
    def is_late(self) -> bool:
        return self.put_at is not None and datetime.now(UTC) - self.put_at > _LATE

    @property
    def name(self) -> str:
        return f"{self.key} of incident {self.incident_id}" if self.incident_id else self.key

    @property
    def calls_pagerduty(self) -> bool:
        return isinstance(self.write, OnCall | PageStatus | Page | PageNote)


class Outbox:
    """The entries of one incident, of one question or of neither, within one transaction."""

    def __init__(
        self,
        connection: Connection,
        incident_id: int | None,
        entries: list[OutboxEntry],
        now: datetime,
        question_id: int | None = None,
    ) -> None:
        self._question_id = question_id
        self._connection = connection
        self._incident_id = incident_id
        self._entries = {entry.key: entry for entry in entries}
        self._now = now

    @classmethod
    async def of(
        cls,
        connection: Connection,
        incident_id: int | None,
        now: datetime,
        *,
        question_id: int | None = None,
    ) -> Self:
        query = sa.select(outbox).filter_by(incident_id=incident_id, question_id=question_id)
        found = map(OutboxEntry.model_validate, (await connection.execute(query)).mappings())
        return cls(connection, incident_id, list(found), now, question_id)

    def get(self, key: str) -> OutboxEntry | None:
        return self._entries.get(key)

    def entries(self) -> list[OutboxEntry]:
        return sorted(self._entries.values(), key=lambda entry: entry.id)

    async def put(self, key: str, write: Write, lane: str | None = None) -> OutboxEntry:
        """Entries of one lane go out one at a time, in order. A message's lane is its channel."""
        known = self._entries.get(key)
        if (
            known
            and known.result
            and isinstance(known.write, Message)
            and isinstance(write, Message)
        ):
            write = write.model_copy(update={"perishable": known.write.perishable})
        if known and isinstance(known.write, Message) and isinstance(write, Message):
            write = write.without(self._unshared(write, known.write))
        if known and (known.write == write or _is_posted_elsewhere(known, write)):
            return known
        values: dict[str, Any] = {"write": write.model_dump(mode="json"), "state": "pending"}
        statement: sa.Executable
        if known:
            values |= {"version": known.version + 1, "failures": 0}
            values |= {"lane": lane} if isinstance(write, Deletion) else {}
            statement, values["entry"] = _UPDATE, known.id
        else:
            nonce = secrets.token_hex(12)
            values |= {
                "incident_id": self._incident_id,
                "question_id": self._question_id,
                "key": key,
                "lane": lane or (write.channel if isinstance(write, Message) else nonce),
                "nonce": nonce,
                "version": 1,
                "failures": 0,
                "not_before": self._now,
                "put_at": datetime.now(UTC),
            }
            statement = _INSERT
        row = await self._connection.execute(statement, values)
        self._entries[key] = OutboxEntry.model_validate(row.mappings().one())
        return self._entries[key]

    async def put_once(self, key: str, write: Write, lane: str | None = None) -> OutboxEntry:
        return self.get(key) or await self.put(key, write, lane)

    async def delete(self, entry: OutboxEntry, after: OutboxEntry) -> None:
        """Takes a message down, once another has had its edit."""
        if isinstance(was := entry.write, Message):
            deletion = Deletion(channel=was.channel, thread_ts=was.thread_ts)
            await self.put(entry.key, deletion, lane=after.nonce)

    def _unshared(self, edit: Message, earlier: Message) -> set[str]:
        """Only a post shares a file, and Slack draws one that an edit adds as a broken image."""
        if not (added := edit.images - earlier.images):
            return added
        shares = (each.write for each in self._entries.values() if each.state == "done")
        return added.difference(
            *(
                share.images
                for share in shares
                if isinstance(share, Message) and share.only_shares
                if share.channel == edit.channel
            )
        )

    async def try_again(self, entry: OutboxEntry) -> None:
        """For one that was refused, once the reason has gone."""
        again = {"entry": entry.id, "state": "pending", "error": None}
        row = await self._connection.execute(_UPDATE, again)
        self._entries[entry.key] = OutboxEntry.model_validate(row.mappings().one())


def _is_posted_elsewhere(known: OutboxEntry, write: Write) -> bool:
    """When an incident moves, what was said stays behind and is not said again."""
    was = known.write
    if not (known.result and isinstance(was, Message) and isinstance(write, Message)):
        return False
    return (was.channel, was.thread_ts) != (write.channel, write.thread_ts)
