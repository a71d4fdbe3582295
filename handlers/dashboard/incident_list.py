"""The list of incidents: what its search form asks for, and its rows."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from fastapi import HTTPException

from incidents.incident import Incident
from incidents.search import Search
from incidents.storage.database import Connection
from messages import account
from messages.account import Account

_FIELDS = ("q", "service", "severity", "from", "to")
_LONGEST = 200
_MOST_WORDS = 10
_YEARS = range(1971, 9999)


def typed(query: Mapping[str, str]) -> dict[str, str]:
    """The fields that were filled in."""
    fields = {name: query.get(name, "").replace("\0", "").strip() for name in _FIELDS}
    if max(map(len, fields.values())) > _LONGEST or len(fields["q"].split()) > _MOST_WORDS:
        raise HTTPException(400, f"Search for up to {_MOST_WORDS} words and {_LONGEST} characters.")
    return {name: text for name, text in fields.items() if text}


def search_for(fields: Mapping[str, str], zone: str) -> Search:
    first, last = (_midnight(fields.get(name), zone) for name in ("from", "to"))
    return Search(
        words=tuple(fields.get("q", "").split()),
        service=fields.get("service", ""),
        severity=fields.get("severity", "").upper(),
        opened_from=first,
        opened_before=last and last + timedelta(days=1),
    )


async def rows(connection: Connection, found: Sequence[Incident]) -> list[Account]:
    return await account.load_each(connection, found)


def _midnight(day: str | None, zone: str) -> datetime | None:
    if day is None:
        return None
    try:
        if (parsed := date.fromisoformat(day)).year in _YEARS:
            return datetime.combine(parsed, time(), ZoneInfo(zone))
    except ValueError:
        pass
    raise HTTPException(400, "Give a date as year, month and day, such as 2026-03-04.")
