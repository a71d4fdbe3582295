"""The audit log: each entry's hash covers the entry and the hash before it.

It covers an entry's words through their salted digest, the seal, so a purge can erase the words
and leave the chain as it was. Schema 0011 hashed the words themselves. Once those are erased, the
purge's own entry vouches for what is left.
"""

import hashlib
import json
import secrets
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import sqlalchemy as sa
from pydantic import Json

from incidents.actions.plans import Principal
from incidents.migrations import append_only
from incidents.storage.database import Connection, upsert
from incidents.tables.actions import audit, audit_head
from incidents.values.record import Record

P = ParamSpec("P")
T = TypeVar("T")

_HASHED = ("number", "at", "principal_kind", "principal", "event", "details")
_START = (0, "0" * 64)
_PAGE = 1000
_PURGED = "purged"
_OUTLIVE_A_PURGE = ("incident", "attempt", "tool")


class ChainCheck(Record):
    entries: int  # that were found whole
    head: str  # "NUMBER:HASH" of the last of them, to keep somewhere else
    problem: str | None = None
    vouched: int = 0  # entries without a seal that a purge erased, which no earlier head proves


class AuditEntry(Record):
    number: int
    at: str
    principal_kind: str
    principal: str
    event: str
    details: Json[dict[str, Any]]
    hash: str


async def latest(connection: Connection, limit: int) -> list[AuditEntry]:
    """The oldest first."""
    query = sa.select(audit).order_by(audit.c.number.desc()).limit(limit)
    found = [AuditEntry.model_validate(row) for row in (await connection.execute(query)).mappings()]
    for entry in found:
        entry.details.pop("salt", None)
    return found[::-1]


async def append(
    connection: Connection, event: str, by: Principal, now: datetime, details: Mapping[str, Any]
) -> None:
    # Going on from the head keeps a cut tail in sight, as a gap.
    number, previous = max(await _end(connection, audit), await _end(connection, audit_head))
    entry: dict[str, Any] = {
        "number": number + 1,
        "at": now.astimezone(UTC).isoformat(),
        "principal_kind": by.kind,
        "principal": by.name,
        "event": event,
        "details": json.dumps({**details, "salt": secrets.token_hex(16)}, sort_keys=True),
    }
    head = {"number": number + 1, "hash": _hash(previous, entry)}
    await connection.execute(sa.insert(audit), entry | head)
    statement = upsert(connection, audit_head).values(id=1, **head)
    await connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=head))


async def erase(connection: Connection, incident_id: int, by: Principal, now: datetime) -> None:
    """The words of the incident's entries. Who did what, and when, stays."""
    query = sa.select(audit).where(audit.c.details.contains(f'"incident": {incident_id}'))
    erased: list[int] = []
    vouched: dict[str, str] = {}
    await connection.run_sync(append_only.allow_updates)
    for row in (await connection.execute(query.order_by("number"))).mappings().all():
        details = _details(row)
        if details.get("incident") != incident_id or "seal" in details or row["event"] == _PURGED:
            continue
        before = sa.select(audit.c.hash).filter_by(number=row["number"] - 1)
        previous = await connection.scalar(before) or _START[1]
        left = {**row, "details": _sealed({"salt": secrets.token_hex(16)} | details)}
        # An entry that was tampered with is erased too, but nothing covers that up.
        if row["hash"] == _hash(previous, row):
            erased.append(row["number"])
            if "salt" not in details:
                vouched[str(row["number"])] = _remains(previous, left)
        statement = sa.update(audit).filter_by(number=row["number"])
        await connection.execute(statement.values(details=left["details"]))
    await connection.run_sync(append_only.protect)
    said = {"incident": incident_id, "erased": erased, "vouched": vouched}
    await append(connection, _PURGED, by, now, said)


async def length(connection: Connection) -> int:
    return (await _end(connection, audit_head))[0]


async def has_a_purge_since(connection: Connection, length: int) -> bool:
    """Work that read before a purge and writes after it would bring back what was erased."""
    later = sa.exists().where(audit.c.number > length, audit.c.event == _PURGED)
    return bool(await connection.scalar(sa.select(later)))


class _Purged(Exception):
    pass


async def start_over_if_purged(connection: Connection, length: int) -> None:
    """For work under `redone_after_a_purge`, before it writes."""
    if await has_a_purge_since(connection, length):
        raise _Purged


def redone_after_a_purge(work: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @wraps(work)
    async def until_done(*args: P.args, **kwargs: P.kwargs) -> T:
        while True:
            with suppress(_Purged):
                return await work(*args, **kwargs)

    return until_done


async def verify(connection: Connection, anchor: str | None = None) -> ChainCheck:
    """`anchor` is an earlier verdict's `head`, which the log must still pass through."""
    # The head is read first, so that entries added meanwhile are only more of the same chain.
    stored = "{}:{}".format(*await _end(connection, audit_head))
    number, previous = _START
    unmet = {stored, anchor or stored} - {f"{number}:{previous}"}
    vouched, has_met_a_seal = 0, False

    def verdict(problem: str | None) -> ChainCheck:
        head = f"{number}:{previous}"
        return ChainCheck(entries=number, head=head, problem=problem, vouched=vouched)

    erased: dict[int, str | None] = {}
    query = sa.select(audit).order_by(audit.c.number).limit(_PAGE)
    page = query
    while rows := (await connection.execute(page)).mappings().all():
        for row in rows:
            if row["number"] != number + 1:
                return verdict(f"Entry {number + 1} is missing or out of place.")
            details = _details(row)
            if "seal" in details and row["number"] not in erased:
                erased = await _erased(connection)  # again, since a purge may have just run
                if row["number"] not in erased:
                    return verdict(f"Entry {number + 1} was edited: no purge erased its words.")
            if row["hash"] == _hash(previous, row):
                has_met_a_seal |= "seal" in details or "salt" in details
            elif not has_met_a_seal and erased.get(row["number"]) == _remains(previous, row):
                vouched += 1
            else:
                return verdict(f"Entry {number + 1} was edited.")
            number, previous = row["number"], row["hash"]
            unmet.discard(f"{number}:{previous}")
        page = query.where(audit.c.number > number)
    if stored in unmet:
        return verdict(f"The log should reach entry {stored.split(':')[0]}: its end was changed.")
    if (await _end(connection, audit_head))[0] < number:
        return verdict("The record of where the log ends was changed, or entries were added.")
    if unmet:
        return verdict("The log no longer holds the head that you gave: it was cut or rewritten.")
    return verdict(None)


async def _end(connection: Connection, table: sa.Table) -> tuple[int, str]:
    query = sa.select(table.c.number, table.c.hash).order_by(table.c.number.desc()).limit(1)
    row = (await connection.execute(query)).first()
    return (row.number, row.hash) if row else _START


async def _erased(connection: Connection) -> dict[int, str | None]:
    """The entries that purges name, each with what is vouched for, if it had no seal."""
    rows = await connection.execute(sa.select(audit).filter_by(event=_PURGED))
    try:
        return {
            number: said["vouched"].get(str(number))
            for said in map(_details, rows.mappings())
            for number in said["erased"]
        }
    except (AttributeError, KeyError, TypeError):
        return {}  # a purge's entry was edited


def _details(entry: Mapping[Any, Any]) -> dict[str, Any]:
    """Empty for any text but what `append` would write."""
    try:
        details = json.loads(entry["details"])
    except (TypeError, ValueError):
        return {}
    is_ours = isinstance(details, dict) and json.dumps(details, sort_keys=True) == entry["details"]
    return details if is_ours else {}


def _sealed(details: Mapping[str, Any]) -> str:
    kept = {name: details[name] for name in _OUTLIVE_A_PURGE if name in details}
    return json.dumps(kept | {"seal": _sha256(details)}, sort_keys=True)


def _hash(previous: str, entry: Mapping[Any, Any]) -> str:
    if "salt" in (details := _details(entry)):
        entry = {**entry, "details": _sealed(details)}
    return _sha256([previous, *(entry[name] for name in _HASHED)])


def _remains(previous: str, entry: Mapping[Any, Any]) -> str:
    return _sha256([_hash(previous, entry), entry["hash"]])


def _sha256(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=repr, sort_keys=True).encode()).hexdigest()
